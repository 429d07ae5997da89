/* hot-op: ops with a cheaper form, and lines that are far from what the machine can do. */
#include "advise/chosen_ops.h"
#include "advise/gpu_time.h"
#include "advise/op_causes.h"
#include "advise/rules/unneeded/repeated_feeds.h"
#include "analyze/ops/invariants.h"
#include "analyze/ops/while_loops.h"

enum {
    MOST_CANDIDATES = 5000, /* An op with less than one such part of op time is not looked at for a cause. */
    OPS_WITH_GRADIENTS = 3,
};
/* Of op time. A line with less is one cost among several. */
static const double least_hot_share = 0.4;
/* The slowest op and its gradients must have this much, or the line merely builds a whole network. */
static const double least_core_share = 0.3;
/* Of op time, in ops that give the same result in every call. */
static const double least_invariant_share = 0.25;
/* Of the machine's limit. The products of healthy programs reach 5% to 35% on TensorFlow 1.14.
 * Arithmetic on each element reaches 8% to 25% of the memory's. */
static const double far_for_products = 0.015;
static const double far_for_others = 0.08;
/* Of op time. So much that could not be checked may hide a fault. */
static const double most_unchecked_share = 0.35;
/* Of the run's work. Ops that take less cannot hide a notable gain. */
static const double least_checked_share = 0.2;
/* Of the run's work, for one line whose ops are fine. Less than a second is no time to go looking for. */
static const double least_leading_share = 0.4;
static const double least_leading_ns = 1e9;

static const char *describe(const ss_rule_context *context, const ss_chosen_ops *ops, const char *cause) {
    static const char *const limits[] = {[SS_BOUND_COMPUTE] = "arithmetic", [SS_BOUND_MEMORY] = "memory bandwidth"};
    const ss_amounts *heaviest = &context->totals[ops->heaviest].amounts;
    ss_text text = {0};
    ss_text_format(&text, "%s %s a step, %s of op time. The slowest is %s",
                   ops->frame == SS_NONE ? "These ops take" : "The ops of this line take",
                   ss_step_phrase(context, ops->total_ns).text, ss_share_phrase(ops->share).text,
                   ss_name_of(context, ops->heaviest).data);
    if (!ss_contains(ss_name_of(context, ops->heaviest), ss_type_of(context, ops->heaviest).data))
        ss_text_format(&text, ", of type %s", ss_type_of(context, ops->heaviest).data);
    const ss_string origin = context->profile->ops.items[ops->heaviest].origin;
    const char *relation = context->profile->ops.items[ops->heaviest].is_compiled ? "XLA compiled from" : "includes";
    if (origin) ss_text_format(&text, ", which %s %s", relation, ss_text_at(context->profile, origin));
    if (!cause && ss_main_bound(heaviest) < SS_BOUND_OVERHEAD) {
        ss_text_format(&text, ", at %s of the machine's %s", ss_share_phrase(ss_limit_share(heaviest)).text,
                       limits[ss_main_bound(heaviest)]);
    } else if (!cause && heaviest->flops > 0 && heaviest->arithmetic_ns > 0) {
        ss_text_format(&text, ", at %s",
                       ss_scaled_phrase(ss_share_of(heaviest->flops, heaviest->arithmetic_ns) * 1e9, "FLOP/s").text);
    }
    ss_text_format(&text, ".%s%s", cause ? " " : "", cause ? cause : "");
    return ss_result_take(context->result, &text);
}

/* A cause's fix does less work, so the limit does not bound its gain. Any other can at best reach the limit. */
static bool report(ss_rule_context *context, const ss_chosen_ops *ops, const char *cause, ss_finding finding) {
    finding.evidence = describe(context, ops, cause);
    finding.ops = ops->names;
    finding.frame = ops->frame;
    return ss_predict_saving(context, ops, cause ? 1 : 1 - fmax(ops->limit_share, 0), &finding.speedup) &&
           ss_add_finding(context, finding);
}

/* A variable whose gradient becomes sparse is also updated faster. */
static void choose_updates(ss_rule_context *context, const ss_dataflow *flow) {
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        if (!context->chosen[i] || !ss_traits_of(context, i).is_product) continue;
        SS_EACH(place, ss_readers_of(flow, i)) {
            const uint32_t reader = flow->readers[place];
            context->chosen[reader] |= ss_traits_of(context, reader).is_update && ss_is_unexplained(context, reader);
        }
    }
}

/* A cause that shows only in forward products also removes their gradients, of which each has two. */
static double share_with_gradients(const ss_rule_context *context, const ss_chosen_ops *core) {
    int64_t gradients_ns = 0;
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        if (!ss_traits_of(context, i).is_gradient || !ss_traits_of(context, i).is_product) continue;
        if (context->chosen[i]) return core->share;
        if (ss_same_line(context->profile, context->profile->ops.items[i].frame, core->frame))
            gradients_ns = ss_add(gradients_ns, context->totals[i].amounts.total_ns);
    }
    return fmin(core->share + ss_share_of(gradients_ns, context->op_ns), core->share * OPS_WITH_GRADIENTS);
}

/* Adds what the fix would take with it: the rest of the line, and what makes the operands. */
static bool report_cause(ss_rule_context *context, const ss_dataflow *flow, const ss_op_cause *cause) {
    ss_chosen_ops core;
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &core)) return false;
    for (uint32_t input = 0; !cause->types && input < 2; input++) {
        const uint32_t source = ss_source_op(flow, core.heaviest, input);
        if (source == SS_NONE || !ss_is_unexplained(context, source) ||
            !ss_contains_any(ss_type_of(context, source), SS_NAMES("OneHot", "Diag", "Tile", "BroadcastTo")))
            continue;
        context->chosen[source] = true;
        core.share += ss_share_of(context->totals[source].amounts.total_ns, context->op_ns);
    }
    if (core.share < cause->major_share / OPS_WITH_GRADIENTS) return true;
    const double with_gradients = cause->types ? core.share : share_with_gradients(context, &core);
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        context->chosen[i] |= ss_is_unexplained(context, i) &&
                              (!cause->types || !ss_traits_of(context, i).is_product) &&
                              ss_same_line(context->profile, context->profile->ops.items[i].frame, core.frame);
    }
    choose_updates(context, flow);
    if (!ss_sum_chosen(context, &ops)) return false;
    ops.heaviest = core.heaviest;
    ops.frame = core.frame;
    return report(
        context, &ops, cause->evidence,
        (ss_finding){.fix = cause->fix, .caution = cause->caution, .is_minor = with_gradients < cause->major_share});
}

typedef struct {
    uint32_t op;
    const ss_op_cause *cause;
} candidate;

static bool is_candidate(const ss_rule_context *context, uint32_t op) {
    return context->totals[op].amounts.total_ns > context->op_ns / MOST_CANDIDATES && ss_is_unexplained(context, op);
}

static bool check_causes(ss_rule_context *context, const ss_dataflow *flow) {
    const uint32_t count = context->profile->ops.count;
    SS_VECTOR(candidate) found = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        if (!is_candidate(context, i)) continue;
        const ss_op_cause *cause = ss_cause_of(context, flow, i);
        ok = !cause || SS_PUSH(found, (candidate){i, cause});
    }
    for (size_t index = 0; ok && found.count && ss_op_cause_at(index); index++) {
        bool is_any = false;
        memset(context->chosen, 0, count);
        for (const candidate *one = found.items; one != SS_END(found); one++) {
            context->chosen[one->op] = one->cause == ss_op_cause_at(index) && ss_is_unexplained(context, one->op);
            is_any |= context->chosen[one->op];
        }
        ok = !is_any || report_cause(context, flow, ss_op_cause_at(index));
    }
    free(found.items);
    return ok;
}

static bool check_invariants(ss_rule_context *context, const ss_dataflow *flow) {
    memset(context->chosen, 0, context->profile->ops.count);
    if (!ss_mark_invariants(flow, context->totals, context->usage->kind, NULL, context->chosen)) return false;
    for (uint32_t i = 0; i < context->profile->ops.count; i++)
        context->chosen[i] = context->chosen[i] && ss_is_unexplained(context, i) && !ss_is_tiny(context, i);
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    return ops.share < least_invariant_share ||
           report(
               context, &ops, "They read only constants and variables that do not change between these calls.",
               (ss_finding){.fix = "Compute the result once, before the loop, and keep it in a variable, as in "
                                   "`tf.Variable(tf.math.l2_normalize(weight_matrix, 1), trainable=False)`.",
                            .caution = "It must be computed again whenever those variables are trained or restored."});
}

static bool runs_in_rounds(const ss_rule_context *context, uint32_t op) {
    enum { FEWEST_ROUNDS = 4 };
    return ss_is_unexplained(context, op) && !ss_is_tiny(context, op) &&
           ss_per_step(context->usage->selection, context->totals[op].amounts.executions) >= FEWEST_ROUNDS;
}

static bool check_loop_invariants(ss_rule_context *context, const ss_dataflow *flow) {
    uint32_t first = 0;
    while (first < context->profile->ops.count && !runs_in_rounds(context, first)) first++;
    if (first == context->profile->ops.count) return true;
    memset(context->chosen, 0, context->profile->ops.count);
    ss_while_loops loops;
    const bool ok =
        ss_find_while_loops(flow, context->totals, &loops) && ss_mark_loop_invariants(flow, &loops, context->chosen);
    ss_while_loops_free(&loops);
    for (uint32_t i = 0; i < context->profile->ops.count; i++)
        context->chosen[i] = context->chosen[i] && runs_in_rounds(context, i);
    ss_chosen_ops ops;
    if (!ok || !ss_sum_chosen(context, &ops)) return false;
    return ops.share < least_invariant_share ||
           report(
               context, &ops, "They run in each round of a loop in the graph, and read nothing that the loop changes.",
               (ss_finding){.fix = "Compute the result once, just before that loop, and use it in the loop's body."});
}

/* `jacobian` vectorises its gradients, and names each op that it makes for that. */
static bool check_jacobians(ss_rule_context *context, const ss_dataflow *flow) {
    uint32_t diagonal = SS_NONE;
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        context->chosen[i] = ss_is_unexplained(context, i) && ss_contains(ss_name_of(context, i), "/pfor/");
        const uint32_t source = ss_contains(ss_type_of(context, i), "DiagPart") ? ss_source_op(flow, i, 0) : SS_NONE;
        if (source != SS_NONE && ss_contains(ss_name_of(context, source), "/pfor/")) diagonal = i;
    }
    ss_chosen_ops ops;
    if (diagonal == SS_NONE || !ss_sum_chosen(context, &ops)) return diagonal == SS_NONE;
    ops.frame = context->profile->ops.items[diagonal].frame;
    return ops.share < least_core_share ||
           report(context, &ops, "They compute a whole Jacobian, of which only the diagonal is used.",
                  (ss_finding){.fix = "Ask the tape for the gradient of the outputs in place of their Jacobian. For "
                                      "several outputs of each example, ask for its batch Jacobian.",
                               .caution = "That is the same only if each output depends on its own example alone."});
}

/* What layers, losses and optimizers consist of, besides products. TensorFlow has no faster form of these. */
static bool is_ordinary(const ss_rule_context *context, uint32_t op) {
    return ss_is_in_optimizer(context, op) ||
           ss_contains_any(ss_type_of(context, op), SS_NAMES("BatchNorm", "LayerNorm", "Pool", "LSTM", "RNN", "GRU",
                                                             "Softmax", "BiasAdd", "Relu", "NoOp", "unknown")) ||
           ss_contains_any(ss_name_of(context, op), SS_NAMES("dropout", "batchnorm/", "moments/", "normalization",
                                                             "LayerNorm", "lstm", "gru", "embedding"));
}

/* XLA's instructions do not say what they compute. */
static bool is_compiled(const ss_rule_context *context, uint32_t op) {
    const ss_bytes type = ss_type_of(context, op);
    return ss_contains(type, "Xla") || (type.size > 0 && type.data[0] >= 'a' && type.data[0] <= 'z');
}

static bool is_product(const ss_rule_context *context, uint32_t op) { return ss_traits_of(context, op).is_product; }

/* No kernel does well with so few terms in each sum, and a first layer or a depthwise one cannot have more. */
static bool is_narrow_convolution(const ss_rule_context *context, uint32_t op) {
    enum { FEW_TERMS = 100 };
    const ss_op_total *total = &context->totals[op];
    if (!ss_traits_of(context, op).is_convolution || total->amounts.flops <= 0) return false;
    const int64_t sums = ss_contains(ss_type_of(context, op), "Backprop") ? ss_shape_elements(total->inputs[2])
                                                                          : ss_output_elements(context, op);
    return total->amounts.flops / total->amounts.executions / (2 * FEW_TERMS) <= sums;
}

static bool can_be_fast(const ss_rule_context *context, uint32_t op) {
    return is_product(context, op) && !is_narrow_convolution(context, op);
}

static bool is_unusual(const ss_rule_context *context, uint32_t op) {
    return !is_product(context, op) && !is_compiled(context, op) && !is_ordinary(context, op);
}

typedef bool op_test(const ss_rule_context *context, uint32_t op);

/* Chooses such ops on the line where they take most time, or of one type where there are no lines. NULL takes all. */
static bool choose_hottest(ss_rule_context *context, op_test *test, ss_chosen_ops *ops) {
    const ss_profile *profile = context->profile;
    for (uint32_t i = 0; i < profile->ops.count; i++)
        context->chosen[i] = ss_is_unexplained(context, i) && (!test || (!ss_is_tiny(context, i) && test(context, i)));
    if (!ss_sum_chosen(context, ops) || ops->count == 0) return ops->count == 0;
    for (uint32_t i = 0; i < profile->ops.count; i++) {
        const ss_op *op = &profile->ops.items[i];
        context->chosen[i] &= ops->frame == SS_NONE ? op->type == profile->ops.items[ops->heaviest].type
                                                    : ss_same_line(profile, op->frame, ops->frame);
    }
    return ss_sum_chosen(context, ops);
}

/* Many ops of one type count as one. */
static bool stands_out(const ss_rule_context *context, const ss_chosen_ops *ops) {
    if (ops->count == 0 || ops->share < least_hot_share) return false;
    int64_t type_ns = 0;
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        if (context->chosen[i] &&
            context->profile->ops.items[i].type == context->profile->ops.items[ops->heaviest].type)
            type_ns = ss_add(type_ns, context->totals[i].amounts.total_ns);
    }
    const double slowest_share = ss_share_of(context->totals[ops->heaviest].amounts.total_ns, context->op_ns);
    return fmax(slowest_share * (double)ss_min(ops->count, OPS_WITH_GRADIENTS), ss_share_of(type_ns, context->op_ns)) >=
           least_core_share;
}

static bool check_unusual(ss_rule_context *context) {
    ss_chosen_ops ops;
    if (!choose_hottest(context, is_unusual, &ops)) return false;
    /* Copying is as fast as TensorFlow does it, and the shapes do not say whether it is needed. */
    const bool is_fair_copy = ops.count && ops.limit_share >= 2 * far_for_others &&
                              ss_is_any(ss_type_of(context, ops.heaviest), SS_NAMES("StridedSlice", "Slice", "Pad"));
    if (is_fair_copy && stands_out(context, &ops))
        ss_add_doubt(context, "much of a step goes to slicing or padding, which may or may not be needed");
    return !stands_out(context, &ops) || report(context, &ops, NULL, (ss_finding){.is_minor = is_fair_copy});
}

static bool check_products(ss_rule_context *context) {
    ss_chosen_ops ops;
    if (!choose_hottest(context, can_be_fast, &ops)) return false;
    if (ops.share < least_hot_share || !(ops.limit_share < far_for_products) || ops.bound == SS_BOUND_OVERHEAD)
        return true;
    const char *fix =
        ss_traits_of(context, ops.heaviest).is_convolution
            ? "TensorFlow's CPU kernel does badly on this convolution, as it does on few filters, large "
              "windows and 3-D ones. Try another shape for the layer, such as a row and then a column in place of a "
              "large square. `stepscope ops --by name` shows the shapes."
            : "TensorFlow's kernel does badly on these shapes, as it does on many small or thin matrices. "
              "Fold the batch into one large product, or for single rows use "
              "`tf.reduce_sum(batch_rows * other_rows, axis=-1)`. `stepscope ops --by name` shows them.";
    return report(context, &ops, NULL, (ss_finding){.fix = fix});
}

/* The fused op has the same products, and any LSTM is like this, so it is a hint and no fault. */
static bool check_lstm_cells(ss_rule_context *context) {
    if (context->framework.major != 1 || context->framework.api == SS_API_KERAS) return true;
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        context->chosen[i] = ss_is_unexplained(context, i) && !is_product(context, i) &&
                             ss_contains(ss_name_of(context, i), "lstm_cell") && !ss_is_in_optimizer(context, i) &&
                             !ss_contains(ss_type_of(context, i), "LSTM");
    }
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    return ops.share < least_core_share ||
           report(context, &ops, "They are the gates of an LSTM cell, which run as separate ops.",
                  (ss_finding){.fix = ss_fused_lstm_fix, .caution = ss_fused_lstm_caution, .is_minor = true});
}

static bool is_shown_useful(const ss_rule_context *context, uint32_t op) {
    const ss_amounts *amounts = &context->totals[op].amounts;
    if (ss_is_tiny(context, op) || ss_main_bound(amounts) == SS_BOUND_OVERHEAD) return true; /* See tiny-ops. */
    if (ss_contains(ss_type_of(context, op), "Summary")) return true; /* See frequent-summaries. */
    if (is_product(context, op)) return ss_limit_share(amounts) >= (can_be_fast(context, op) ? far_for_products : 0);
    return ss_limit_share(amounts) >= far_for_others ||
           (!ss_runs_on_gpu(context, op) && !is_compiled(context, op) && is_ordinary(context, op));
}

static bool add_doubts(ss_rule_context *context) {
    const double ops_ns = context->loop_ns * ss_part_share(&context->usage->breakdown, SS_PART_COMPUTE);
    if (context->op_ns <= 0 || ops_ns < least_checked_share * context->run->work_ns) return true;
    if (!ss_limits_of_kind(context->profile, context->usage->kind)) {
        ss_add_doubt(context, "the machine's limits were not measured, so its ops could not be held against them. A "
                              "new `stepscope record` measures them");
        return true;
    }
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        context->chosen[i] = context->totals[i].amounts.executions && !context->profile->ops.items[i].waits_for &&
                             !is_shown_useful(context, i);
    }
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    if (ops.share >= most_unchecked_share)
        ss_add_doubt(context,
                     ss_result_format(context->result,
                                      "%s of op time, led by %s, could not be shown to be near the machine's "
                                      "limit. `stepscope ops --by line` has the lines",
                                      ss_share_phrase(ops.share).text, ss_type_of(context, ops.heaviest).data));
    return true;
}

/* Following the edges is dear in a graph of very many ops, none of which then matters. Feeds come last, since they
 * may be stand-ins, and a fault in the graph holds for any data. */
static bool check_dataflow(ss_rule_context *context) {
    uint32_t first = 0;
    while (first < context->profile->ops.count && !is_candidate(context, first)) first++;
    if (first == context->profile->ops.count) return true;
    ss_dataflow flow;
    const bool ok = ss_dataflow_open(&flow, context->profile, context->totals) && check_jacobians(context, &flow) &&
                    check_causes(context, &flow) && check_invariants(context, &flow) &&
                    check_loop_invariants(context, &flow) && ss_check_repeated_feeds(context, &flow);
    ss_dataflow_free(&flow);
    return ok;
}

static bool check(ss_rule_context *context) {
    return check_dataflow(context) && check_unusual(context) && check_products(context) && check_lstm_cells(context) &&
           add_doubts(context);
}

/* Work that is done well may still not be needed. One line is worth a look if it has much of the whole run. */
static bool report_leading_line(ss_rule_context *context, const ss_chosen_ops *ops) {
    const double ns = context->loop_ns * ss_part_share(&context->usage->breakdown, SS_PART_COMPUTE) * ops->share;
    if (ops->frame == SS_NONE || ns < fmax(least_leading_ns, least_leading_share * context->run->work_ns)) return true;
    return report(context, ops, "They run well, so the only way to gain is to need fewer of them.",
                  (ss_finding){.fix = "stepscope knows of nothing wrong with these ops. Check that all of this work is "
                                      "needed: that each result is used, that no input comes twice, and that the "
                                      "shapes in `stepscope ops --by name` are those that you meant."});
}

/* Where the ops could not be shown to be useful, the line with most of their time is the place to start. */
static bool report_hottest(ss_rule_context *context) {
    ss_chosen_ops ops;
    if (!choose_hottest(context, NULL, &ops)) return false;
    if (ops.count == 0) return true;
    if (ss_limits_of_kind(context->profile, context->usage->kind) && is_shown_useful(context, ops.heaviest))
        return report_leading_line(context, &ops);
    const char *fix = ss_fix_for_gpu_op(context, ops.heaviest);
    return report(
        context, &ops, NULL,
        (ss_finding){.fix = fix ? fix
                                : "This is where the compute goes, and stepscope knows of nothing wrong with it. "
                                  "It takes less only with smaller tensors or fewer calls."});
}

const ss_rule ss_rule_hot_op = {
    .name = "hot-op",
    .finds = "One line takes much of the op time, with ops that have a cheaper form, repeat their result, or are far "
             "from the machine's limit",
    .subject = SS_SUBJECT_OPS,
    .precedence = SS_PRECEDENCE_SYMPTOM,
    .check = check,
    .fallback = report_hottest,
    .claims_ops = true,
    .gives_bound = true,
    .after = SS_NAMES("tiny-ops"),
    .partly_yields_to = SS_NAMES("small-calls"),
    .fix = "stepscope knows no cheaper form of these ops. Ask whether they must run in every step and on so much data, "
           "and whether one of TensorFlow's own ops does the same job.",
};
