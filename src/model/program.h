/* The profiled program: its runs, processes, kinds of call, and calls. */
#pragma once

#include "model/graph.h"

/* One recording, or one folder of bare traces. */
typedef struct {
    ss_string name;
    uint64_t recording_id; /* 0 for bare traces. */
    ss_string command;
} ss_run;

/* A named fact about a process or its machine. */
typedef struct {
    ss_string name, value;
} ss_fact;

typedef struct {
    ss_string name;
    uint32_t run;
    ss_range facts;
} ss_process;

/* Calls that do the same job. */
typedef struct {
    ss_string name; /* Unique after linking. */
    ss_string fetches;
    uint32_t run;
    uint32_t frame; /* The call site, or SS_NONE. */
    bool auxiliary; /* It sets up, saves or fills a queue, which is never the program's main job. */
    bool is_marked; /* The file itself says that these are steps, so even one is no one-off. */
    int64_t inter_op_threads, intra_op_threads; /* From the ConfigProto, where 0 lets TensorFlow choose. */

    int64_t call_count, step_count;
    int64_t warm_ns;
    int64_t parameters;
    int64_t parameters_used;  /* Those of the variables that its steps touch. */
    bool parameters_inferred; /* From the optimizer's ops, for want of a list of trainable variables. */
} ss_kind;

typedef struct {
    int64_t start_ns, wall_ns;
    int64_t period_ns; /* Since the start of the kind's previous call in this process, or SS_UNKNOWN. */
    int64_t index;     /* Among the kind's calls in this process. */
    int64_t weight;    /* The calls that it stands for: more than 1 once the recording was thinned. */
    uint32_t kind, process;
    uint32_t folder; /* With `tag`, where its trace is. SS_NONE if none was saved. */
    ss_string tag;
    bool traced, cold, failed;
    bool period_disturbed; /* Tracing or a cold call lies within the period. */
} ss_call;
