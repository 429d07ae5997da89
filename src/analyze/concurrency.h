/* How many ops run at once during the selected steps. Ops that only wait do not count; GPU kernels do. */
#pragma once

#include "analyze/selection.h"

typedef struct {
    ss_numbers ns_at_level; /* By the number of ops running, from 0. The sum is that of the spans. */
    double mean;            /* Over the spans, idle time included. NAN if there are none. */
    int64_t highest;
} ss_concurrency;

/* The caller frees `ns_at_level.items`, also on failure. */
bool ss_measure_concurrency(const ss_selection *selection, ss_concurrency *concurrency);
/* Adds the table "concurrency". */
bool ss_tabulate_concurrency(const ss_concurrency *concurrency, ss_result *result);
