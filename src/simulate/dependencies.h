/* One step as a graph of tasks: executions, kernels and copies, each after the ones that it needs. */
#pragma once

#include "simulate/producers.h"

typedef enum {
    SS_TASK_OP,   /* It holds a thread of its device. */
    SS_TASK_WAIT, /* It only takes time. */
    SS_TASK_KERNEL,
    SS_TASK_COPY,
} ss_task_role;

typedef struct {
    int64_t start_ns, duration_ns;
    uint32_t op;         /* SS_NONE for a copy of something unknown. */
    uint32_t activity;   /* SS_NONE for an execution. */
    uint32_t first_link; /* Its links end where the next task's begin. */
    ss_task_role role;
} ss_task;

typedef enum {
    SS_LINK_DATA, /* Also from a launch to its kernel. */
    SS_LINK_CONTROL,
    SS_LINK_USERS_CONTROL, /* One that TensorFlow itself does not seem to have added. */
    SS_LINK_STREAM,
} ss_link_sort;

typedef struct {
    uint32_t from;
    ss_link_sort sort;
} ss_link_from;

typedef struct {
    const ss_profile *profile;
    const ss_step *step;
    SS_VECTOR(ss_task) tasks; /* In order of start, so a link is always from a lower number. */
    SS_VECTOR(ss_link_from) links;
    uint32_t *execution_of;  /* By task: its own, or the one that a kernel or a copy belongs to; or SS_NONE. */
    bool knows_inputs;       /* False if the file does not say what most ops read. */
    bool has_users_controls; /* Some link is an SS_LINK_USERS_CONTROL. */
} ss_dependencies;

/* Free them even on failure. */
bool ss_find_dependencies(ss_producers *producers, const ss_step *step, ss_dependencies *graph);
void ss_dependencies_free(ss_dependencies *graph);

/* The same links, by the task that they leave. */
typedef struct {
    uint32_t *first; /* By task: where its own begin in the other two. They end where the next task's begin. */
    uint32_t *tasks; /* Those that they lead to. */
    uint8_t *sorts;  /* Each is an ss_link_sort. */
} ss_consumers;

/* Free them even on failure. */
bool ss_find_consumers(const ss_dependencies *graph, ss_consumers *consumers);
void ss_consumers_free(ss_consumers *consumers);

static inline ss_range ss_links_of(const ss_dependencies *graph, uint32_t task) {
    const uint32_t first = graph->tasks.items[task].first_link;
    return (ss_range){
        first, (task + 1 < graph->tasks.count ? graph->tasks.items[task + 1].first_link : graph->links.count) - first};
}
