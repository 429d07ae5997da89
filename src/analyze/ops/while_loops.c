#include "analyze/ops/while_loops.h"

enum { LONGEST_CHAIN = 6 };

static bool has_type(const ss_dataflow *flow, uint32_t op, const char *types) {
    return op != SS_NONE && ss_lists_word(types, ss_bytes_at(flow->profile, flow->profile->ops.items[op].type));
}

static uint32_t root_of(uint32_t *parent, uint32_t op) {
    while (parent[op] != op) op = parent[op] = parent[parent[op]];
    return op;
}

/* Data enters and leaves a loop only through Enter and Exit, so with those edges cut, each loop hangs together. */
static bool find_members(const ss_dataflow *flow, const ss_op_total *totals, ss_while_loops *loops) {
    const uint32_t count = flow->profile->ops.count;
    uint32_t *parent = SS_NEW_ARRAY(uint32_t, count);
    if (!parent) return false;
    for (uint32_t op = 0; op < count; op++) parent[op] = op;
    for (uint32_t op = 0; op < count; op++) {
        SS_EACH(i, has_type(flow, op, " Exit RefExit ") ? (ss_range){0} : ss_readers_of(flow, op)) {
            if (has_type(flow, flow->readers[i], " Enter RefEnter ")) continue;
            const uint32_t root = root_of(parent, flow->readers[i]);
            parent[root] = root_of(parent, op);
        }
    }
    for (uint32_t op = 0; op < count; op++) {
        if (totals[op].amounts.executions && has_type(flow, op, " LoopCond ")) loops->loop_of[root_of(parent, op)] = op;
    }
    for (uint32_t op = 0; op < count; op++) loops->loop_of[op] = loops->loop_of[root_of(parent, op)];
    free(parent);
    return true;
}

/* The op that makes a loop variable's next value. */
static uint32_t update_of(const ss_dataflow *flow, uint32_t merge) {
    uint32_t op = ss_input_op(flow, merge, 1);
    for (int i = 0; i < LONGEST_CHAIN && has_type(flow, op, " NextIteration Identity "); i++)
        op = ss_input_op(flow, op, 0);
    return op;
}

static bool stays_the_same(const ss_dataflow *flow, uint32_t merge) {
    const uint32_t update = update_of(flow, merge);
    return has_type(flow, update, " Const Enter ") ||
           (has_type(flow, update, " Switch ") && ss_input_op(flow, update, 0) == merge);
}

/* TensorFlow 2 passes even a constant round as a loop variable. */
static bool is_constant(const ss_dataflow *flow, uint32_t op) {
    for (int i = 0; i < LONGEST_CHAIN && has_type(flow, op, " Switch Identity "); i++) op = ss_input_op(flow, op, 0);
    return op == SS_NONE || has_type(flow, op, " Const HostConst Enter ") ||
           (has_type(flow, op, " Merge ") && stays_the_same(flow, op));
}

/* The same, but not behind a branch, nor for want of a trace. */
static bool is_known_constant(const ss_dataflow *flow, uint32_t op) {
    if (has_type(flow, op, " Switch ") && has_type(flow, ss_input_op(flow, op, 1), " LoopCond "))
        return has_type(flow, ss_input_op(flow, op, 0), " Merge ") && is_constant(flow, op);
    return has_type(flow, op, " Const HostConst Enter ");
}

/* It goes up or down by a constant. */
static bool is_counter(const ss_dataflow *flow, const ss_op_total *totals, uint32_t update) {
    const uint8_t dtype = flow->profile->ops.items[update].attributes.dtype;
    if (!has_type(flow, update, " Add AddV2 Sub ") || (dtype && dtype != SS_DTYPE_INT32 && dtype != SS_DTYPE_INT64) ||
        ss_output_shape(flow->profile, totals[update].outputs, 0).rank > 0)
        return false;
    return is_constant(flow, ss_input_op(flow, update, 0)) || is_constant(flow, ss_input_op(flow, update, 1));
}

/* Whether any op but `allowed` computes with the value of `op`. `*budget` bounds the ops that are looked at. */
/* NOLINTNEXTLINE(misc-no-recursion): the budget bounds its depth too. */
static bool is_used(const ss_dataflow *flow, uint32_t op, uint32_t allowed, int *budget) {
    SS_EACH(i, ss_readers_of(flow, op)) {
        const uint32_t reader = flow->readers[i];
        if (--*budget < 0) return true;
        if (reader == allowed ||
            has_type(flow, reader,
                     " Exit NextIteration Shape ShapeN Size TensorListLength TensorListElementShape StackPushV2 "))
            continue;
        if (!has_type(flow, reader, " Switch Identity ") || is_used(flow, reader, allowed, budget)) return true;
    }
    return false;
}

/* A variable that only counts, stays as it is, or collects results which nothing in the loop reads, carries none. */
static bool carries_state(const ss_dataflow *flow, const ss_op_total *totals, uint32_t merge) {
    static const char collectors[] = " TensorArrayWriteV3 TensorListSetItem TensorListPushBack Add AddV2 AddN Sub "
                                     "Maximum Minimum ConcatV2 TensorScatterUpdate TensorScatterAdd ";
    const uint32_t update = update_of(flow, merge);
    if (update == SS_NONE) return true;
    if (stays_the_same(flow, merge) || is_counter(flow, totals, update)) return false;
    int budget = 32;
    return !has_type(flow, update, collectors) || is_used(flow, merge, update, &budget) ||
           is_used(flow, update, SS_NONE, &budget);
}

/* A Merge also ends a tf.cond. */
static bool is_loop_variable(const ss_dataflow *flow, uint32_t op) {
    return has_type(flow, op, " Merge ") && has_type(flow, ss_input_op(flow, op, 1), " NextIteration ");
}

static bool has_side_effect(const ss_profile *profile, const ss_op *op) {
    return op->traits.is_update || op->traits.runs_python || op->waits_for == SS_WAITS_FOR_INPUT ||
           ss_contains_any(ss_bytes_at(profile, op->type), SS_NAMES("Assign", "ResourceScatter", "ScatterUpdate",
                                                                    "ScatterAdd", "ScatterSub", "QueueEnqueue"));
}

bool ss_find_while_loops(const ss_dataflow *flow, const ss_op_total *totals, ss_while_loops *loops) {
    const ss_profile *profile = flow->profile;
    *loops = (ss_while_loops){.loop_of = ss_new_indices(profile->ops.count),
                              .outer = ss_new_indices(profile->ops.count),
                              .is_ordered = SS_NEW_ARRAY(bool, profile->ops.count)};
    if (!loops->loop_of || !loops->outer || !loops->is_ordered || !find_members(flow, totals, loops)) return false;
    bool *has_variable = SS_NEW_ARRAY(bool, profile->ops.count);
    if (!has_variable) return false;
    for (uint32_t op = 0; op < profile->ops.count; op++) {
        const uint32_t loop = loops->loop_of[op];
        if (loop == SS_NONE) continue;
        const uint32_t outside = has_type(flow, op, " Enter ") ? ss_input_op(flow, op, 0) : SS_NONE;
        if (outside != SS_NONE && loops->loop_of[outside] != SS_NONE && loops->loop_of[outside] != loop)
            loops->outer[loop] = loops->loop_of[outside];
        const bool is_variable = is_loop_variable(flow, op);
        has_variable[loop] |= is_variable;
        loops->is_ordered[loop] |=
            has_side_effect(profile, &profile->ops.items[op]) || (is_variable && carries_state(flow, totals, op));
    }
    /* A trace that lacks a loop's variables says nothing of its iterations. */
    for (uint32_t op = 0; op < profile->ops.count; op++) loops->is_ordered[op] |= !has_variable[op];
    free(has_variable);
    return true;
}

/* Its result follows from its inputs, and those are known to be the same in each round. */
static bool repeats_result(const ss_dataflow *flow, uint32_t op, const bool *is_invariant) {
    const ss_op *own = &flow->profile->ops.items[op];
    if (own->waits_for ||
        ss_contains_any(ss_bytes_at(flow->profile, own->type),
                        SS_NAMES("Random", "Normal", "Multinomial", "Sample", "Rng", "Stack", "TensorArray", "Lookup",
                                 "Call", "If", "Case", "While", "Merge", "Switch", "Enter", "Exit", "NextIteration")))
        return false;
    for (uint32_t i = 0; i < own->inputs.count; i++) {
        const uint32_t from = ss_input_op(flow, op, i);
        if (flow->profile->edges.items[own->inputs.first + i].slot != SS_CONTROL_SLOT &&
            (from == SS_NONE || !is_invariant[from]))
            return false;
    }
    return true;
}

bool ss_mark_loop_invariants(const ss_dataflow *flow, const ss_while_loops *loops, bool *is_invariant) {
    const ss_profile *profile = flow->profile;
    for (uint32_t op = 0; op < profile->ops.count; op++) {
        if (loops->loop_of[op] != SS_NONE && has_side_effect(profile, &profile->ops.items[op])) return true;
    }
    uint32_t *waiting = SS_NEW_ARRAY(uint32_t, profile->ops.count);
    if (!waiting) return false;
    uint32_t count = 0;
    for (uint32_t op = 0; op < profile->ops.count; op++) {
        is_invariant[op] = loops->loop_of[op] != SS_NONE && is_known_constant(flow, op);
        if (is_invariant[op]) waiting[count++] = op;
    }
    while (count > 0) {
        const ss_range readers = ss_readers_of(flow, waiting[--count]);
        SS_EACH(i, readers) {
            const uint32_t reader = flow->readers[i];
            if (is_invariant[reader] || !repeats_result(flow, reader, is_invariant)) continue;
            is_invariant[reader] = true;
            waiting[count++] = reader;
        }
    }
    free(waiting);
    return true;
}

void ss_while_loops_free(ss_while_loops *loops) {
    free(loops->loop_of);
    free(loops->outer);
    free(loops->is_ordered);
}
