/* unused-result: ops whose result a branch or a select then drops, and gradients that nothing applies. */
#include "advise/chosen_ops.h"
#include "advise/rules/unneeded/unused_gradients.h"
#include "analyze/ops/dataflow.h"

/* Of op time. With less, nothing notable is gained; with the second, about a half. */
static const double least_share = 0.1;
static const double major_share = 0.3;
static const double least_side_share = 0.01;
/* A program can pick each branch in turn, so several steps are looked at, unless they are large. */
enum { MOST_STEPS = 16, MOST_EXECUTIONS = 200000, MOST_ROW_SELECTS = 64 };
/* The inputs of a Switch and of a Select. */
enum { SWITCH_PREDICATE = 1, SELECT_CONDITION = 0, SELECT_THEN = 1, SELECT_ELSE = 2 };

/* In place of the count of a Switch that had no reader to begin with. */
#define UNREAD UINT32_MAX

typedef struct {
    ss_rule_context *context;
    ss_dataflow flow;
    bool *ran; /* By op, in the step at hand, as are the next two. */
    ss_outputs *outputs;
    uint32_t *readers; /* Those that ran and whose own result may be used. */
    uint32_t *waiting;
    double dropped_ns; /* Summed over the selection, as if each step were like the one at hand. */
    double most_ns;    /* That one Switch or Select dropped, */
    uint32_t frame;    /* and its line. */
} search;

/* Of a Switch, which loops and their gradients have too. */
static bool is_branch(const ss_rule_context *context, uint32_t id) {
    const ss_profile *profile = context->profile;
    const ss_range inputs = profile->ops.items[id].inputs;
    return context->totals[id].amounts.executions && inputs.count > SWITCH_PREDICATE &&
           !ss_contains_any(ss_bytes_at(profile, profile->edges.items[inputs.first + SWITCH_PREDICATE].producer),
                            SS_NAMES("LoopCond", "/b_count"));
}

static bool selects_whole_tensor(const ss_rule_context *context, uint32_t op) {
    return context->totals[op].seen && ss_shape_elements(context->totals[op].inputs[SELECT_CONDITION]) == 1 &&
           ss_shape_elements(context->totals[op].inputs[SELECT_THEN]) > 1;
}

/* A recurrent layer has these in its loop, to keep the state of sequences that have ended. */
static bool selects_rows(const ss_rule_context *context, uint32_t op) {
    const ss_op_total *total = &context->totals[op];
    const ss_shape condition = total->inputs[SELECT_CONDITION];
    const ss_shape side = total->inputs[SELECT_THEN];
    return total->seen && total->amounts.executions <= context->usage->selection->step_count && side.rank > 1 &&
           side.dims[0] > 1 && ss_shape_elements(side) > side.dims[0] && condition.rank > 0 &&
           condition.dims[0] == side.dims[0] && ss_shape_elements(condition) == side.dims[0];
}

static bool only_computes(const ss_rule_context *context, uint32_t op) {
    return ss_is_unexplained(context, op) && !ss_traits_of(context, op).runs_python && !ss_assigns(context, op);
}

static void count_readers(search *state) {
    for (uint32_t op = 0; op < state->context->profile->ops.count; op++) {
        state->readers[op] = 0;
        SS_EACH(i, ss_readers_of(&state->flow, op)) state->readers[op] += state->ran[state->flow.readers[i]];
    }
}

static void stop_reading(search *state, uint32_t op, uint32_t input, uint32_t *waiting_count) {
    const uint32_t from = ss_input_op(&state->flow, op, input);
    if (from != SS_NONE && state->ran[from] && state->readers[from] > 0 && state->readers[from] != UNREAD &&
        --state->readers[from] == 0 && only_computes(state->context, from))
        state->waiting[(*waiting_count)++] = from;
}

/* Chooses all that ran only for that input. */
static void drop_input(search *state, uint32_t dropper, uint32_t input) {
    const ss_op *ops = state->context->profile->ops.items;
    uint32_t count = 0;
    double ns = 0;
    stop_reading(state, dropper, input, &count);
    while (count > 0) {
        const uint32_t op = state->waiting[--count];
        state->context->chosen[op] = true;
        ns += (double)state->context->totals[op].amounts.total_ns;
        for (uint32_t i = 0; i < ops[op].inputs.count; i++) stop_reading(state, op, i, &count);
    }
    state->dropped_ns += ns;
    if (ns <= state->most_ns) return;
    state->most_ns = ns;
    state->frame = ops[dropper].frame;
}

/* A Merge runs whichever of its inputs comes, so it reads a Switch only if that gave the output which leads to it. */
static bool reads(const search *state, uint32_t reader, uint32_t op) {
    const ss_profile *profile = state->context->profile;
    if (!state->ran[reader]) return false;
    if (!state->outputs[op] || !ss_is(ss_type_of(state->context, reader), "Merge")) return true;
    SS_EACH(i, profile->ops.items[reader].inputs) {
        const ss_edge edge = profile->edges.items[i];
        if (edge.producer == profile->ops.items[op].name &&
            (edge.slot == SS_UNKNOWN_SLOT || ss_outputs_have(profile, state->outputs[op], edge.slot)))
            return true;
    }
    return false;
}

static void drop_at_branches(search *state, const ss_step *step, const ss_indices *branches) {
    const ss_profile *profile = state->context->profile;
    memset(state->ran, 0, profile->ops.count);
    SS_EACH(i, step->executions) {
        const ss_execution *execution = &profile->executions.items[i];
        /* In a loop, each round can take another branch. */
        state->outputs[execution->op] = state->ran[execution->op] ? 0 : execution->outputs;
        state->ran[execution->op] = true;
    }
    count_readers(state);
    for (const uint32_t *op = branches->items; op != SS_END(*branches); op++) {
        state->readers[*op] = 0;
        SS_EACH(i, ss_readers_of(&state->flow, *op)) state->readers[*op] += reads(state, state->flow.readers[i], *op);
        if (state->readers[*op] == 0) state->readers[*op] = UNREAD;
    }
    for (const uint32_t *op = branches->items; op != SS_END(*branches); op++) {
        if (state->ran[*op] && state->readers[*op] == UNREAD) drop_input(state, *op, 0);
    }
}

/* A batch norm that is told at run time whether it trains always computes the statistics of its batch. Every such
 * model does, so that is a hint and no fault. */
static void allow_for_batch_norm(const ss_rule_context *context, uint32_t heaviest, ss_finding *finding) {
    if (!ss_contains_any(ss_name_of(context, heaviest), SS_NAMES("batch_norm", "BatchNorm", "batchnorm/", "moments/")))
        return;
    finding->is_minor = true;
    finding->fix = context->framework.api == SS_API_KERAS && context->framework.major < 2
                       ? "These are the statistics for training. In a program that only predicts, call "
                         "`{keras}.backend.set_learning_phase(0)` before the model is made or loaded."
                       : "These are the statistics for training. For predicting, build the layers again on the same "
                         "variables, with training as Python's False and not as a tensor.";
}

static bool check_branches(search *state, const ss_indices *branches) {
    ss_rule_context *context = state->context;
    const ss_selection *selection = context->usage->selection;
    int steps = 0;
    int64_t executions = 0;
    for (uint32_t i = 0; i < selection->step_count && steps < MOST_STEPS && executions < MOST_EXECUTIONS; i++) {
        const ss_step *step = ss_selected_step(selection, i);
        if (step->is_sampled || step->partial) continue;
        drop_at_branches(state, step, branches);
        executions += step->executions.count + context->profile->ops.count;
        steps++;
    }
    if (steps == 0 || state->dropped_ns / steps < least_share * (double)context->op_ns) return true;
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    const double ns = fmin(state->dropped_ns / steps, (double)ops.total_ns);
    ss_finding finding = {
        .evidence = ss_result_format(context->result,
                                     "Ops that take %s a step, %s of op time, feed only branches that are not taken. "
                                     "They were made outside those branches, mostly at %s, so they always run.",
                                     ss_step_phrase(context, ss_round(ns)).text,
                                     ss_share_phrase(ns / (double)context->op_ns).text,
                                     ss_line_in_words(context->result, context->profile, ops.frame)),
        .ops = ops.names,
        .frame = state->frame == SS_NONE ? ops.frame : state->frame,
        .is_minor = ns < major_share * (double)context->op_ns};
    allow_for_batch_norm(context, ops.heaviest, &finding);
    return ss_predict_saving(context, &ops, ns / (double)ops.total_ns, &finding.speedup) &&
           ss_add_finding(context, finding);
}

/* The time behind that input of the selects alone. */
static double drop_at_selects(search *state, const ss_indices *selects, uint32_t input) {
    for (uint32_t op = 0; op < state->context->profile->ops.count; op++)
        state->ran[op] = state->context->totals[op].amounts.executions > 0;
    count_readers(state);
    state->dropped_ns = 0;
    for (const uint32_t *op = selects->items; op != SS_END(*selects); op++) drop_input(state, *op, input);
    return state->dropped_ns;
}

/* Leaves out masks: those with a side that costs next to nothing. */
static void keep_two_sided(search *state, ss_indices *selects) {
    const double least_ns = least_side_share * (double)state->context->op_ns;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < selects->count && i < MOST_ROW_SELECTS; i++) {
        const ss_indices one = {.items = &selects->items[i], .count = 1};
        if (drop_at_selects(state, &one, SELECT_THEN) >= least_ns &&
            drop_at_selects(state, &one, SELECT_ELSE) >= least_ns)
            selects->items[kept++] = selects->items[i];
    }
    selects->count = kept;
}

static const char fix_for_rows[] =
    "Give each side only its own rows. Split them, and their numbers, with tf.dynamic_partition; run each part through "
    "its side; and put the results back in order with tf.dynamic_stitch.";

/* A trace does not say which side was kept, so the cheaper one decides whether this is a fault. */
static bool check_selects(search *state, ss_indices *selects, bool is_by_row) {
    ss_rule_context *context = state->context;
    if (is_by_row) keep_two_sided(state, selects);
    memset(context->chosen, 0, context->profile->ops.count);
    state->most_ns = 0;
    const double then_ns = drop_at_selects(state, selects, SELECT_THEN);
    const double else_ns = drop_at_selects(state, selects, SELECT_ELSE);
    const bool is_minor = fmin(then_ns, else_ns) < major_share / 2 * (double)context->op_ns;
    if (fmax(then_ns, else_ns) < major_share * (double)context->op_ns || (is_by_row && is_minor)) return true;
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    ss_finding finding = {
        .evidence = ss_result_format(
            context->result, "%s The two take %s and %s a step, together %s of op time.",
            is_by_row ? "Each row is taken from one side here, and both sides are computed for all rows."
                      : "One condition picks a whole tensor here, and the other is computed all the same.",
            ss_step_phrase(context, ss_round(then_ns)).text, ss_step_phrase(context, ss_round(else_ns)).text,
            ss_share_phrase(ops.share).text),
        .ops = ops.names,
        .frame = state->frame == SS_NONE ? ops.frame : state->frame,
        .is_bound = true,
        .fix = is_by_row ? fix_for_rows : NULL,
        .is_minor = is_minor};
    return ss_predict_saving(context, &ops, 1, &finding.speedup) && ss_add_finding(context, finding);
}

static bool check_dropped(ss_rule_context *context, const ss_indices *branches, ss_indices *selects,
                          ss_indices *row_selects) {
    const uint32_t count = context->profile->ops.count;
    search state = {.context = context,
                    .ran = SS_NEW_ARRAY(bool, count),
                    .outputs = SS_NEW_ARRAY(ss_outputs, count),
                    .readers = SS_NEW_ARRAY(uint32_t, count),
                    .waiting = SS_NEW_ARRAY(uint32_t, count),
                    .frame = SS_NONE};
    const bool ok = state.ran && state.outputs && state.readers && state.waiting &&
                    ss_dataflow_open(&state.flow, context->profile, context->totals) &&
                    (branches->count == 0 || check_branches(&state, branches)) &&
                    (selects->count == 0 || check_selects(&state, selects, false)) &&
                    (row_selects->count == 0 || check_selects(&state, row_selects, true));
    ss_dataflow_free(&state.flow);
    free(state.ran);
    free(state.outputs);
    free(state.readers);
    free(state.waiting);
    return ok;
}

static bool check(ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    const ss_string types[] = {ss_pool_find(&profile->strings, ss_bytes_of("Switch")),
                               ss_pool_find(&profile->strings, ss_bytes_of("_SwitchN")),
                               ss_pool_find(&profile->strings, ss_bytes_of("Select")),
                               ss_pool_find(&profile->strings, ss_bytes_of("SelectV2"))};
    ss_indices branches = {0};
    ss_indices selects = {0};
    ss_indices row_selects = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < profile->ops.count; i++) {
        const ss_string type = profile->ops.items[i].type;
        if ((type == types[0] || type == types[1]) && is_branch(context, i)) ok = SS_PUSH(branches, i);
        const bool is_select = type == types[2] || type == types[3];
        if (is_select && selects_whole_tensor(context, i)) ok = SS_PUSH(selects, i);
        if (is_select && selects_rows(context, i)) ok = SS_PUSH(row_selects, i);
    }
    ok = ok && (branches.count + selects.count + row_selects.count == 0 ||
                check_dropped(context, &branches, &selects, &row_selects));
    free(branches.items);
    free(selects.items);
    free(row_selects.items);
    return ok && ss_check_unused_gradients(context);
}

const ss_rule ss_rule_unused_result = {
    .name = "unused-result",
    .finds = "Ops compute what a branch or tf.where then drops, or gradients that nothing applies",
    .subject = SS_SUBJECT_OPS,
    .precedence = SS_PRECEDENCE_TENSORS,
    .check = check,
    .claims_ops = true,
    .fix = "Only ops that are made inside a branch's function are skipped. Make each side there: "
           "`tf.cond(tf.reduce_sum(row_scales) > 0, lambda: batch_rows @ weight_matrix, lambda: other_rows @ "
           "weight_matrix)`. The same holds for tf.case. Variables can stay outside.",
};
