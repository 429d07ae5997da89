/* The ops that a rule has chosen: what they cost, and what it would gain to speed them up. */
#pragma once

#include "advise/rule.h"

enum { SS_MANY_EXECUTIONS = 400 }; /* A small network's own step has fewer. */

typedef struct {
    int64_t count, executions, total_ns;
    double share;       /* Of op time. */
    double limit_share; /* NAN if not known, */
    ss_bound bound;     /* and then SS_BOUND_COUNT. */
    uint32_t heaviest;  /* SS_NONE if there are none. */
    uint32_t frame;     /* The line with most of their time. */
    const char *names;  /* Of the slowest few. */
} ss_chosen_ops;

/* Adds the unexplained gradient ops of the lines that the chosen ops are on. */
bool ss_choose_gradients(ss_rule_context *context);
bool ss_sum_chosen(ss_rule_context *context, ss_chosen_ops *ops);
/* The gain if they lost this share of their time. Without a forecast, it goes by their share of op time. */
bool ss_predict_saving(const ss_rule_context *context, const ss_chosen_ops *ops, double saving, double *speedup);
/* The same if this share of their executions went away, and took their scheduling with them. */
bool ss_predict_fusion(const ss_rule_context *context, const ss_chosen_ops *ops, double saving, double *speedup);

/* The op must have run. */
static inline bool ss_is_tiny(const ss_rule_context *context, uint32_t op) {
    return context->totals[op].amounts.total_ns / context->totals[op].amounts.executions < SS_TINY_OP_NS;
}
static inline bool ss_runs_on_gpu(const ss_rule_context *context, uint32_t op) {
    return context->profile->devices.items[context->profile->ops.items[op].device].kind == SS_GPU;
}
/* The elements of the largest of its first inputs, or 0. */
int64_t ss_largest_input(const ss_rule_context *context, uint32_t op);
/* It is an update, or part of one that an optimizer spells out. */
bool ss_is_in_optimizer(const ss_rule_context *context, uint32_t op);
/* It computes a gradient, clips it or applies it. */
bool ss_is_backward(const ss_rule_context *context, uint32_t op);
/* A line that called the timed function whose name ends so, or SS_NONE. */
uint32_t ss_line_that_called(const ss_rule_context *context, const char *function);

extern const char ss_fused_lstm_fix[], ss_fused_lstm_caution[];
