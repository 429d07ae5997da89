/* The ops of a step whose results are the same in every call. */
#pragma once

#include "analyze/ops/dataflow.h"

/* Marks, by op, those that depend on nothing but constants, variables and the feeds that `is_given` marks, which may
 * be NULL. It marks none if the weights may change between the calls of `kind`, or if nothing in the step varies, as in
 * a benchmark. */
bool ss_mark_invariants(const ss_dataflow *flow, const ss_op_total *totals, uint32_t kind, const bool *is_given,
                        bool *is_invariant);
