/* Workers that each run a graph of their own are in no step together, yet wait for each other. This finds the work of
 * another worker that such a wait was for. */
#pragma once

#include "simulate/dependencies.h"

typedef struct {
    ss_dependencies graph; /* Of the other worker's step. */
    ss_indices chain; /* Its tasks up to the one that ended the wait, from last to first. Empty if none is known. */
} ss_release;

/* `wait` is a task of `step`. Moves `producers` on to another step. Free the release even on failure. */
bool ss_find_release(ss_producers *producers, const ss_step *step, const ss_task *wait, ss_release *release);
void ss_release_free(ss_release *release);
