/* Which execution produced each input of an execution.
 *
 * A trace names an op's inputs but not the loop iteration that they came from, and iterations overtake each other.
 * Where both ops ran equally often, the k-th run to become ready is paired with the producer's k-th run to end. That is
 * exact for the input that arrived last. Otherwise a run is paired with the producer's last one to end before it. */
#pragma once

#include "base/sort.h"
#include "model/profile.h"

typedef struct {
    const ss_profile *profile;
    ss_range executions;
    uint32_t *op_by_name;  /* For the step at hand. */
    ss_range *runs;        /* Two lists per op, in `by_op`: a Switch has one for each of its outputs. */
    uint8_t *control_flow; /* By op. */
    bool *is_shuffled;     /* By op: its runs become ready, or end, out of order. */
    ss_indices ops;        /* Those that ran in the step. */
    ss_indices by_op;      /* The step's executions, grouped, each list in order of end. */
    ss_indices turn;       /* By execution within the step: how often its op became ready before. */
    ss_keyed_vector order; /* Scratch space for sorting. */
} ss_producers;

/* Free it even on failure. */
bool ss_producers_open(ss_producers *producers, const ss_profile *profile);
/* Prepares for questions about `step`, in time proportional to its size. */
bool ss_producers_enter(ss_producers *producers, const ss_step *step);
/* SS_NONE if the producer left no record, as for a fed tensor or the input of a Merge that was not taken. */
uint32_t ss_producer_of(const ss_producers *producers, uint32_t execution, uint32_t input);
/* The first execution in the step of the op with this name, or SS_NONE. */
uint32_t ss_first_run_of(const ss_producers *producers, ss_string name);
/* Whether the op of `execution` ran before in this step. */
bool ss_is_repeat(const ss_producers *producers, uint32_t execution);
/* How often the op of `execution` ran in this step. */
uint32_t ss_run_count(const ss_producers *producers, uint32_t execution);
void ss_producers_free(ss_producers *producers);
