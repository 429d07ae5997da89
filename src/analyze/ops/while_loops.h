/* The graph's own loops, and whether their iterations depend on each other. */
#pragma once

#include "analyze/ops/dataflow.h"

/* A loop is known by its LoopCond op. */
typedef struct {
    uint32_t *loop_of; /* By op: the innermost loop that it is in, or SS_NONE. */
    uint32_t *outer;   /* By loop: the one around it, or SS_NONE. */
    bool *is_ordered;  /* By loop: an iteration needs an earlier one's result, or has side effects. */
} ss_while_loops;

/* Free them even on failure. */
bool ss_find_while_loops(const ss_dataflow *flow, const ss_op_total *totals, ss_while_loops *loops);
/* Marks, by op, those in a loop that compute the same in each of its rounds. */
bool ss_mark_loop_invariants(const ss_dataflow *flow, const ss_while_loops *loops, bool *is_invariant);
void ss_while_loops_free(ss_while_loops *loops);
