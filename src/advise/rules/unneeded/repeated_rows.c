/* repeated-rows: the same rows of a table are looked up and put through the same layers again and again. */
#include "advise/chosen_ops.h"
#include "analyze/ops/invariants.h"

/* How often the mean row must come up. A program that scores its table once or twice gains little by keeping it. */
static const double least_repeats = 3;
/* Of op time. */
static const double least_share = 0.4;
/* One product after a lookup is how any model of words begins. */
enum { FEWEST_LAYERS = 2, FEWEST_LOOKUPS = 16, MOST_SIZES = 5, MOST_READERS = 16 };

/* Of an op each of whose rows depends on one row of a lookup, and else only on weights. */
typedef struct {
    bool is_by_row;
    uint32_t lookup;
    int64_t layers; /* The products on the longest path from that. */
} lineage;

typedef struct {
    ss_rule_context *context;
    ss_dataflow flow;
    bool *is_invariant;
    lineage *lineages;
    uint32_t *waiting;
} search;

static int64_t rows_of(const ss_rule_context *context, uint32_t lookup) {
    return ss_shape_elements(context->totals[lookup].inputs[1]);
}

/* Its output's first axes, but not all of them, have so many together. */
static bool has_rows(const ss_rule_context *context, uint32_t op, uint32_t lookup) {
    const ss_shape shape = ss_output_shape(context->profile, context->totals[op].outputs, 0);
    for (int64_t axes = 1; axes < shape.rank && axes <= context->totals[lookup].inputs[1].rank; axes++) {
        if (ss_shape_elements((ss_shape){shape.dims, axes}) == rows_of(context, lookup)) return true;
    }
    return false;
}

static bool looks_rows_up(const ss_rule_context *context, uint32_t op) {
    return context->totals[op].seen && rows_of(context, op) >= FEWEST_LOOKUPS &&
           ss_is_any(ss_type_of(context, op), SS_NAMES("Gather", "GatherV2", "ResourceGather")) &&
           has_rows(context, op, op);
}

static bool is_bias(ss_shape shape) { return shape.rank > 0 && ss_shape_elements(shape) == shape.dims[shape.rank - 1]; }

/* With several ids for an example, other ops can mix its rows or add their positions. */
static bool keeps_rows_apart(const ss_rule_context *context, uint32_t op, uint32_t lookup) {
    const ss_bytes type = ss_type_of(context, op);
    return context->totals[lookup].inputs[1].rank == 1 || ss_contains(type, "MatMul") ||
           ss_lists_word(" Reshape Identity BiasAdd Relu Relu6 LeakyRelu Elu Selu Tanh Sigmoid ", type) ||
           (ss_lists_word(" Add AddV2 ", type) && is_bias(context->totals[op].inputs[1]));
}

static ss_shape table_of(const search *state, uint32_t lookup) {
    const ss_profile *profile = state->context->profile;
    const uint32_t source = ss_input_op(&state->flow, lookup, 0);
    const ss_shape read = state->context->totals[lookup].inputs[0];
    return read.rank > 0 || source == SS_NONE
               ? read
               : ss_output_shape(profile, profile->ops.items[source].attributes.shape, 0);
}

/* A tensor that a tf.function captured comes in as an argument, like those that it is fed. */
static bool has_fixed_table(const search *state, uint32_t lookup) {
    const ss_rule_context *context = state->context;
    const ss_feeds *feeds = &context->profile->kinds.items[context->usage->kind].feeds;
    const uint32_t source = ss_source_op(&state->flow, lookup, 0);
    return source != SS_NONE &&
           (state->is_invariant[source] || (ss_is(ss_type_of(context, source), "_Arg") && feeds->looks > 0 &&
                                            feeds->fed_bytes < ss_shape_elements(table_of(state, lookup))));
}

/* The rows that are looked up in its table while that stays the same: in the whole run, or else in one call. */
static double count_lookups(const search *state, uint32_t lookup) {
    const ss_rule_context *context = state->context;
    const int64_t calls = ss_max(context->profile->kinds.items[context->usage->kind].call_count, 1);
    const uint32_t table = ss_input_op(&state->flow, lookup, 0);
    double rows = (double)rows_of(context, lookup);
    SS_EACH(i, table == SS_NONE ? (ss_range){0} : ss_readers_of(&state->flow, table)) {
        const uint32_t other = state->flow.readers[i];
        if (i - ss_readers_of(&state->flow, table).first == MOST_READERS) break;
        if (other != lookup && looks_rows_up(context, other)) rows += (double)rows_of(context, other);
    }
    return rows * (has_fixed_table(state, lookup) ? (double)calls : 1);
}

static bool repeats(const search *state, uint32_t lookup) {
    const ss_shape table = table_of(state, lookup);
    const ss_op_total *total = &state->context->totals[lookup];
    /* A gather with batch_dims has fewer axes, and takes each example's rows from a table of its own. */
    const int64_t rank = ss_output_shape(state->context->profile, total->outputs, 0).rank;
    return table.rank >= 2 && table.dims[0] > 0 && rank == total->inputs[1].rank + table.rank - 1 &&
           count_lookups(state, lookup) >= least_repeats * (double)table.dims[0];
}

/* Such as the sizes that a reshape is given. */
static bool is_list_of_sizes(const ss_rule_context *context, uint32_t op) {
    const ss_shape shape = ss_output_shape(context->profile, context->totals[op].outputs, 0);
    return shape.rank == 1 && shape.dims[0] <= MOST_SIZES;
}

static lineage lineage_of(const search *state, uint32_t op, uint32_t lookup) {
    const ss_rule_context *context = state->context;
    const ss_range inputs = context->profile->ops.items[op].inputs;
    const bool is_product = ss_traits_of(context, op).is_product;
    int64_t layers = 0;
    if (!has_rows(context, op, lookup) || !keeps_rows_apart(context, op, lookup) || !ss_is_unexplained(context, op) ||
        ss_traits_of(context, op).runs_python)
        return (lineage){0};
    for (uint32_t i = 0; i < inputs.count; i++) {
        if (context->profile->edges.items[inputs.first + i].slot == SS_CONTROL_SLOT) continue;
        const uint32_t from = ss_input_op(&state->flow, op, i);
        if (from == SS_NONE) return (lineage){0};
        if (state->is_invariant[from] || is_list_of_sizes(context, from)) continue;
        /* A product with the rows as its second operand mixes them. */
        if (!state->lineages[from].is_by_row || state->lineages[from].lookup != lookup || (is_product && i > 0))
            return (lineage){0};
        layers = ss_max(layers, state->lineages[from].layers);
    }
    return (lineage){.is_by_row = true, .lookup = lookup, .layers = layers + is_product};
}

/* Chooses the ops that work on its rows one by one, if they are a network. Returns their time. */
static int64_t follow_rows(search *state, uint32_t lookup) {
    uint32_t count = 0;
    int64_t layers = 0;
    state->lineages[lookup] = (lineage){.is_by_row = true, .lookup = lookup};
    state->waiting[count++] = lookup;
    for (uint32_t next = 0; next < count; next++) {
        SS_EACH(i, ss_readers_of(&state->flow, state->waiting[next])) {
            const uint32_t reader = state->flow.readers[i];
            if (state->lineages[reader].is_by_row) continue;
            state->lineages[reader] = lineage_of(state, reader, lookup);
            if (state->lineages[reader].is_by_row) state->waiting[count++] = reader;
            layers = ss_max(layers, state->lineages[reader].layers);
        }
    }
    int64_t ns = 0;
    for (uint32_t i = 0; layers >= FEWEST_LAYERS && i < count; i++) {
        state->context->chosen[state->waiting[i]] = true;
        ns = ss_add(ns, state->context->totals[state->waiting[i]].amounts.total_ns);
    }
    return ns;
}

static bool report(search *state) {
    ss_rule_context *context = state->context;
    uint32_t slowest = SS_NONE;
    int64_t most_ns = 0;
    for (uint32_t op = 0; op < context->profile->ops.count; op++) {
        if (!looks_rows_up(context, op) || state->is_invariant[op] || state->lineages[op].is_by_row ||
            !repeats(state, op))
            continue;
        const int64_t ns = follow_rows(state, op);
        if (ns > most_ns) slowest = op;
        most_ns = ss_max(most_ns, ns);
    }
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    if (slowest == SS_NONE || ops.share < least_share) return true;
    const uint32_t frame = context->profile->ops.items[slowest].frame;
    ss_finding finding = {
        .evidence = ss_result_format(
            context->result,
            "The program looks up %s in %s, from a table of only %s. Each then goes through the same layers, whose "
            "weights never change. That takes %s a step, %s of op time.",
            ss_plural_phrase(ss_round(count_lookups(state, slowest)), "row").text,
            has_fixed_table(state, slowest) ? "the run" : "a call",
            ss_count_phrase(table_of(state, slowest).dims[0]).text, ss_step_phrase(context, ops.total_ns).text,
            ss_share_phrase(ops.share).text),
        .ops = ops.names,
        .frame = frame == SS_NONE ? ops.frame : frame};
    return ss_predict_saving(context, &ops, 1, &finding.speedup) && ss_add_finding(context, finding);
}

static bool check(ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    bool has_lookup = false;
    for (uint32_t op = 0; op < profile->ops.count; op++) {
        if (profile->ops.items[op].traits.is_gradient && context->totals[op].amounts.executions) return true;
        has_lookup = has_lookup || looks_rows_up(context, op);
    }
    if (!has_lookup) return true;
    search state = {.context = context,
                    .is_invariant = SS_NEW_ARRAY(bool, profile->ops.count),
                    .lineages = SS_NEW_ARRAY(lineage, profile->ops.count),
                    .waiting = SS_NEW_ARRAY(uint32_t, profile->ops.count)};
    const bool ok = state.is_invariant && state.lineages && state.waiting &&
                    ss_dataflow_open(&state.flow, profile, context->totals) &&
                    ss_mark_invariants(&state.flow, context->totals, context->usage->kind, NULL, state.is_invariant) &&
                    report(&state);
    ss_dataflow_free(&state.flow);
    free(state.is_invariant);
    free(state.lineages);
    free(state.waiting);
    return ok;
}

const ss_rule ss_rule_repeated_rows = {
    .name = "repeated-rows",
    .finds = "The same rows of a table go through the same layers again and again, as when all pairs are compared",
    .subject = SS_SUBJECT_OPS,
    .precedence = SS_PRECEDENCE_TENSORS,
    .check = check,
    .claims_ops = true,
    .gives_bound = true,
    .fix = "Put the whole table through those layers once, before the loop, and keep the result. Then look up in that: "
           "`tf.gather(embedding_table, row_ids)`.",
    .caution = "The result must be computed again if the weights or the table change.",
};
