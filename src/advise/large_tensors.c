/* dense-gradient and big-temporary: many ops are slow because one tensor is far larger than it need be. */
#include "advise/rules.h"
#include "model/op.h"

enum { LEAST_TABLE = 200000, SPARSITY = 8, LEAST_TEMPORARY = 1000000, EXPANSION = 12 };
static const double saving = 0.9;

static bool is_backward(const ss_inquiry *state, uint32_t op) {
    return ss_contains_any(ss_name_of(state, op), SS_NAMES("gradients", "/update", "training/", "global_norm")) ||
           ss_type_is_update(ss_type_of(state, op));
}

/* Chooses the ops that read or write a tensor of this size. */
static void choose_by_size(ss_inquiry *state, int64_t elements) {
    for (uint32_t i = 0; i < state->profile->ops.count; i++) {
        bool touches = ss_output_elements(state, i) == elements;
        for (size_t input = 0; input < SS_INPUT_SHAPES_KEPT; input++)
            touches |= state->totals[i].seen && ss_shape_elements(state->totals[i].inputs[input]) == elements;
        /* Updates of resource variables have only handles among their first inputs. */
        SS_EACH(edge, ss_type_is_update(ss_type_of(state, i)) ? state->profile->ops.items[i].inputs : (ss_range){0})
            touches |= ss_contains(ss_bytes_at(state->profile, state->profile->edges.items[edge].producer),
                                   "UnsortedSegmentSum");
        state->chosen[i] |= touches && ss_is_open(state, i) &&
                            !ss_contains_any(ss_type_of(state, i), SS_NAMES("Gather", "Scatter", "SparseApply"));
    }
}

/* The size of the table of which `op` looks up a small part, or 0. */
static int64_t table_behind(const ss_inquiry *state, uint32_t op) {
    const ss_bytes type = ss_type_of(state, op);
    const int64_t input = state->totals[op].seen ? ss_shape_elements(state->totals[op].inputs[0]) : 0;
    const int64_t output = ss_output_elements(state, op);
    if (ss_starts_with(type, "Gather") && output > 0 && input / SPARSITY > output) return input;
    if (ss_is(type, "UnsortedSegmentSum") && input > 0 && output / SPARSITY > input) return output;
    /* An optimizer that decays a whole slot scatters into it afterwards. */
    return ss_starts_with(type, "Scatter") && ss_contains(ss_name_of(state, op), "/update") ? ss_max(output, 0) : 0;
}

/* An op of the user's that reads the whole table is the cause. Failing that, the optimizer is. */
static uint32_t blame(const ss_inquiry *state, const ss_suspects *ops) {
    uint32_t forward = SS_NONE;
    for (uint32_t i = 0; i < state->profile->ops.count; i++) {
        const bool reads_only = ss_type_is_variable(ss_type_of(state, i)) ||
                                ss_is_any(ss_type_of(state, i), SS_NAMES("Identity", "ReadVariableOp", "Const"));
        /* The loss itself may be pruned, but its gradient has its line. */
        const bool has_forward_line =
            !is_backward(state, i) || (ss_contains(ss_name_of(state, i), "_grad/") &&
                                       !ss_contains_any(ss_name_of(state, i), SS_NAMES("embedding_lookup", "Gather")));
        if (!state->chosen[i] || reads_only || !has_forward_line || state->profile->ops.items[i].frame == SS_NONE)
            continue;
        if (forward == SS_NONE || state->totals[i].amounts.total_ns > state->totals[forward].amounts.total_ns)
            forward = i;
    }
    return forward == SS_NONE ? ops->frame : state->profile->ops.items[forward].frame;
}

bool ss_rule_dense_gradient(ss_inquiry *state) {
    int64_t largest = 0;
    for (uint32_t i = 0; i < state->profile->ops.count; i++)
        largest = ss_is_open(state, i) ? ss_max(largest, table_behind(state, i)) : largest;
    if (largest < LEAST_TABLE) return true;
    choose_by_size(state, largest);
    bool trains = false;
    for (uint32_t i = 0; i < state->profile->ops.count; i++) {
        /* A table that is also a layer's weights has a dense gradient by rights. */
        if (state->chosen[i] && ss_contains(ss_type_of(state, i), "MatMul")) return true;
        trains |= state->chosen[i] && is_backward(state, i);
    }
    ss_suspects ops;
    double speedup;
    if (!ss_round_up(state, &ops) || !ss_price_chosen(state, &ops, saving, &speedup)) return false;
    return !trains ||
           ss_report(
               state,
               (ss_finding){
                   SS_FINDING("dense-gradient"),
                   .evidence = ss_result_format(
                       state->result,
                       "A step looks up a few rows of a table of %s, but %s go through all of it. They take %s, %s of "
                       "op time.",
                       ss_plural_phrase(largest, "element").text, ss_plural_phrase(ops.count, "op").text,
                       ss_step_phrase(state, ops.total_ns).text, ss_share_phrase(ops.share).text),
                   .fix = "Keep the gradient a tf.IndexedSlices: call tf.nn.embedding_lookup on the variable itself, "
                          "and scale, clip or regularise only the rows that it returns. If the optimizer is Adam, use "
                          "tf.contrib.opt.LazyAdamOptimizer or tf.train.AdagradOptimizer.",
                   .caution =
                       "Rows that are not in the batch are then no longer decayed or regularised, so training changes.",
                   .ops = ops.names, .frame = blame(state, &ops), .speedup = speedup});
}

static bool expands(const ss_inquiry *state, uint32_t op) {
    const int64_t output = ss_output_elements(state, op);
    int64_t largest_input = 0;
    for (size_t i = 0; i < SS_INPUT_SHAPES_KEPT; i++)
        largest_input = ss_max(largest_input, ss_shape_elements(state->totals[op].inputs[i]));
    return output >= LEAST_TEMPORARY && largest_input > 0 && output / EXPANSION > largest_input &&
           !is_backward(state, op) &&
           !ss_contains_any(ss_type_of(state, op), SS_NAMES("Conv", "MatMul", "Random", "Normal", "Fill", "Const",
                                                            "Gather", "Concat", "Pack", "TensorArray", "Resize"));
}

bool ss_rule_big_temporary(ss_inquiry *state) {
    uint32_t origin = SS_NONE;
    for (uint32_t i = 0; i < state->profile->ops.count; i++) {
        if (ss_is_open(state, i) && state->totals[i].seen && expands(state, i) &&
            (origin == SS_NONE || ss_output_elements(state, i) > ss_output_elements(state, origin)))
            origin = i;
    }
    if (origin == SS_NONE) return true;
    const int64_t elements = ss_output_elements(state, origin);
    choose_by_size(state, elements);
    ss_suspects ops;
    double speedup;
    ss_text shape = {0};
    if (!ss_round_up(state, &ops) || !ss_price_chosen(state, &ops, saving, &speedup)) return false;
    ss_shape_write(&shape, ss_output_shape(state->profile, state->totals[origin].outputs, 0));
    const double bytes = (double)elements * fmax(state->profile->ops.items[origin].attributes.element_bytes, 1);
    return ss_report(
        state,
        (ss_finding){
            SS_FINDING("big-temporary"),
            .evidence = ss_result_format(state->result,
                                         "%s blows its inputs up to %s, or %s. The %s that make, read and free tensors "
                                         "of that size take %s, %s of op time.",
                                         ss_name_of(state, origin).data, ss_result_take(state->result, &shape),
                                         ss_scaled_phrase(bytes, "B").text, ss_plural_phrase(ops.count, "op").text,
                                         ss_step_phrase(state, ops.total_ns).text, ss_share_phrase(ops.share).text),
            .fix =
                "Do not build it. A sum over a broadcast product is a tf.matmul or a tf.einsum, squared distances are "
                "|a|^2 - 2 * tf.matmul(a, b, transpose_b=True) + |b|^2, and a product with tf.one_hot is a tf.gather.",
            .caution = "The order of the sums changes, and with it the last digits.", .ops = ops.names,
            .frame = state->profile->ops.items[origin].frame, .speedup = speedup});
}
