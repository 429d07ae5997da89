/* tiny-ops: a step's time goes to scheduling its ops. */
#include "advise/chosen_ops.h"

/* With less of op time, the large ops are what to look at. */
static const double least_share = 0.2;
/* Any model has tiny ops around its large ones, and would gain the first without them. They are a fault only where
 * they are most of what there is, and in a recurrent layer, which cannot do without them, more. */
static const double usual_bound = 1.35;
static const double major_bound = 2;
static const double major_share = 0.5;
static const double major_recurrent_share = 0.65;

static bool is_mostly_in(const ss_rule_context *context, const ss_chosen_ops *ops, const char *const *scopes) {
    int64_t ns = 0;
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        if (context->chosen[i] && ss_contains_any(ss_name_of(context, i), scopes))
            ns = ss_add(ns, context->totals[i].amounts.total_ns);
    }
    return ns > ops->total_ns / 2;
}

static bool has_lstm_cell(const ss_rule_context *context) {
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        if (context->chosen[i] && ss_contains(ss_name_of(context, i), "lstm_cell")) return true;
    }
    return false;
}

#define LARGER_BATCH "Each time step of a recurrent layer is many ops. Use a larger batch, so that each does more."

static void choose_fix(const ss_rule_context *context, const ss_chosen_ops *ops, ss_finding *finding) {
    const ss_framework framework = context->framework;
    const bool is_recurrent =
        is_mostly_in(context, ops, SS_NAMES("rnn", "lstm", "gru", "LSTM", "GRU", "bidirectional"));
    const bool has_cells = framework.major < 2 && framework.api != SS_API_KERAS;
    finding->is_minor =
        !(finding->speedup >= major_bound) || ops->share < (is_recurrent ? major_recurrent_share : major_share);
    if (is_recurrent && !has_cells) {
        finding->is_minor = true; /* Keras has no fused layer for a CPU. */
        finding->fix = is_mostly_in(context, ops, SS_NAMES("while")) ? LARGER_BATCH
                           " For short sequences, unroll the layer, as in `{keras}.layers.LSTM(64, "
                           "unroll=True)`."
                                                                     : LARGER_BATCH;
    } else if (is_recurrent && has_lstm_cell(context)) {
        finding->fix = ss_fused_lstm_fix;
        finding->caution = ss_fused_lstm_caution;
    } else if (framework.api == SS_API_FUNCTION && ss_is_at_least(framework, 2, 5)) {
        finding->fix = "Have XLA fuse them: `tf.function(row_function, jit_compile=True)`, for the function that makes "
                       "a step. Or work on whole tensors in place of their parts, with a larger batch.";
        finding->caution = "XLA compiles again for each new shape, and rounds differently.";
    }
}

static bool check(ss_rule_context *context) {
    for (uint32_t i = 0; i < context->profile->ops.count; i++)
        context->chosen[i] = ss_is_unexplained(context, i) && ss_is_tiny(context, i);
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    const int64_t per_step = ss_per_step(context->usage->selection, ops.executions);
    if (per_step < SS_MANY_EXECUTIONS || ops.share < least_share) return true;
    ss_finding finding = {
        .evidence = ss_result_format(context->result,
                                     "A step runs %s of under 20 µs each. They are %s of op time, and each costs "
                                     "TensorFlow about as much to schedule.",
                                     ss_plural_phrase(per_step, "op").text, ss_share_phrase(ops.share).text),
        .ops = ops.names,
        .frame = ops.frame};
    if (!ss_predict_fusion(context, &ops, 1, &finding.speedup)) return false;
    choose_fix(context, &ops, &finding);
    return finding.speedup < usual_bound || ss_add_finding(context, finding);
}

const ss_rule ss_rule_tiny_ops = {
    .name = "tiny-ops",
    .finds = "A step runs hundreds of ops that take longer to schedule than to compute",
    .subject = SS_SUBJECT_OPS,
    .precedence = SS_PRECEDENCE_SYMPTOM,
    .check = check,
    .claims_ops = true,
    .gives_bound = true,
    .fix = "Work on whole tensors in place of their parts: one `tf.matmul(batch_rows, weight_matrix)` for many small "
           "products, or `tf.cumsum(batch_rows)` for a running sum. A larger batch makes each op worth more.",
    .fix_for[SS_API_KERAS] = "Make each op worth more with a larger batch, as in `model.fit(x, y, batch_size=256)`. In "
                             "a layer or a loss of your own, work on whole tensors in place of their parts.",
};
