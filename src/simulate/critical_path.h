/* The longest chain of tasks in a step: how long it would take with threads and cores to spare. */
#pragma once

#include "simulate/dependencies.h"

typedef struct {
    int64_t path_ns, work_ns;
    ss_indices tasks;  /* From first to last. */
    int64_t *slack_ns; /* By task: how much longer it could take without lengthening the path. */
} ss_critical_path;

/* Free it even on failure. */
bool ss_find_critical_path(const ss_dependencies *graph, ss_critical_path *path);
void ss_critical_path_free(ss_critical_path *path);

/* How long `to` had to wait for `from` once that had begun. An op hands on its outputs a little before it ends. */
static inline int64_t ss_lag_ns(const ss_task *from, const ss_task *to) {
    return ss_max(ss_min(from->duration_ns, to->start_ns - from->start_ns), 0);
}
