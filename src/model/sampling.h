/* The whole run of each Python process, from its start to its end: exact totals, and samples that share them out. */
#pragma once

#include "model/graph.h"
#include "model/heap.h"
#include "model/phases.h"

enum { SS_ANCESTORS = 6 };

/* Any Python process of a recording. Those that made calls are also an `ss_process`. */
typedef struct {
    ss_string name, host;
    ss_string tensorflow, keras; /* Their versions, if it is known to have imported them. */
    uint32_t run, folder;
    uint32_t pid, ancestors[SS_ANCESTORS]; /* Its parent's id first. */
    int64_t start_ns, end_ns;
    bool has_ended; /* Otherwise it was killed or still runs, and `end_ns` is the last that is known. */
    ss_range contexts, looks, loads;
    ss_bytes file; /* All of it, for exports to carry. In the arena. */
    ss_heap heap;

    uint32_t process; /* After linking, as is the next. Either may be SS_NONE. */
    uint32_t parent;  /* Its nearest ancestor that was sampled. */
} ss_sampled_process;

/* What time is charged to: a line of the user's, the library function that it was inside, and what that was for. */
typedef struct {
    uint32_t frame;   /* SS_NONE if no line of the user's was running. */
    ss_string inside; /* Empty for the line's own Python, and for native code. */
    ss_phase phase;
    uint32_t kind; /* Of the calls that were timed here, or SS_NONE. */
} ss_site;

/* An entry point or a kind of call, entered from one line inside another context. A process's first two are what is
 * outside all others: on its main thread, and on the rest. */
typedef struct {
    uint32_t parent, frame; /* Either may be SS_NONE. */
    ss_string name;
    ss_string identity; /* Of the kind, for a call. */
    uint32_t kind;      /* After linking: that kind, or SS_NONE. */
    ss_phase phase;     /* Undecided for a call. */
    int64_t count;
    int64_t self_ns; /* Exact, and without the contexts inside it. */

    uint32_t site; /* After linking, as is the next. */
    bool is_on_main_thread;
} ss_context;

/* One moment at which the sampler looked at a process. They are in time order. */
typedef struct {
    int64_t time_ns;
    int64_t resident_bytes; /* SS_UNKNOWN if it could not be read. */
    int64_t peak_bytes;     /* The most that had been resident so far, between looks too. */
    int64_t cpu_ns;
    ss_range samples;
} ss_look;

/* What the kernel counted over a stretch of a process's life. From `cpu_ns` on, each may be SS_UNKNOWN. */
typedef struct {
    int64_t until_ns, length_ns;     /* The first counts from the start of the process. */
    uint64_t cores;                  /* Those that its active threads may use. Core n is bit n % 64. */
    int64_t cpu_ns, children_cpu_ns; /* The second is that of all its descendants. */
    int64_t queued_ns;               /* Its threads' waits for a core, summed. */
    int64_t held_up_ns;              /* The CPU time of the threads that had such waits. */
    int64_t busy_ns, stolen_ns;      /* Of those cores: with any program, and taken away by a hypervisor. */
    int64_t throttled_ns;            /* Of its control groups, summed over cores. */
    int64_t major_faults;
    int64_t swapped_pages, stalled_ns; /* Of the whole machine: read from swap, and waiting for memory. */
    int64_t disk_bytes;                /* What it read that was not in the system's cache. */
} ss_machine_load;

/* What a thread was doing, beyond what its site says. */
typedef enum {
    SS_THREAD_WORKS,
    SS_THREAD_WAITS,       /* For another thread or process. */
    SS_THREAD_RUNS_PY_FUNC /* Python that TensorFlow called, such as a dataset's generator. */
} ss_thread_state;

/* What one look found one thread in. */
typedef struct {
    /* For the main thread, its exact time in this context since the last sample there. Else the time since the last
     * look. */
    int64_t weight_ns;
    uint32_t thread; /* 0 for the main one. */
    uint32_t context;
    uint32_t frame; /* The innermost, or SS_NONE. */

    uint32_t site; /* After linking, as is the next. */
    ss_thread_state state;
} ss_stack_sample;
