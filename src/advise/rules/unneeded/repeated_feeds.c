#include "advise/rules/unneeded/repeated_feeds.h"

#include "advise/chosen_ops.h"
#include "analyze/ops/invariants.h"
#include "model/op.h"

/* Of op time. One side of a pair has just under half. */
static const double least_share = 0.3;
/* With fewer, a value that is set for each epoch or each query would seem never to change. */
enum { FEWEST_LOOKS = 4 };

typedef struct {
    bool is_within_call;
    const char *evidence, *fix, *caution;
} repetition;

static const repetition same_value = {
    .evidence = "has the same value in each call that was looked at",
    .fix = "Split the model where the inputs meet. Put this input through its layers once, before the loop, keep the "
           "result, and give that to the rest in each call.",
    .caution = "The result must be computed again if the weights or this input change."};

static const repetition copied_rows = {
    .is_within_call = true,
    .evidence = "is a batch of copies of one row",
    .fix = "Split the model where the inputs meet. Put the one row through its layers, and repeat the result in place "
           "of the input. If each such row meets the same other rows, put those through their layers once too, before "
           "the loop; that gains more than is counted here.",
    .caution = "An op that mixes the rows of a batch, such as a sum over them, still needs all the copies."};

static ss_bytes fed_name(const ss_rule_context *context, uint32_t op) {
    const ss_bytes name = ss_name_of(context, op);
    return ss_starts_with(name, "_arg_") ? ss_name_before_rewrite(name) : name;
}

/* Returns the largest of them, or SS_NONE. */
static uint32_t mark_feeds(const ss_rule_context *context, const char *names, bool *is_fed) {
    uint32_t largest = SS_NONE;
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        is_fed[i] = context->totals[i].amounts.executions && ss_is(ss_type_of(context, i), "_Arg") &&
                    ss_lists_word(names, fed_name(context, i));
        if (is_fed[i] && (largest == SS_NONE || ss_output_elements(context, i) > ss_output_elements(context, largest)))
            largest = i;
    }
    return largest;
}

static int64_t rows_of(const ss_rule_context *context, uint32_t op) {
    const ss_shape shape = ss_output_shape(context->profile, context->totals[op].outputs, 0);
    return shape.rank >= 2 ? shape.dims[0] : SS_UNKNOWN;
}

/* Copies stop being copies where they meet a table with a row for each. */
static bool drop_distinct_rows(ss_rule_context *context, const ss_dataflow *flow, const bool *is_reached,
                               int64_t rows) {
    const uint32_t count = context->profile->ops.count;
    bool *is_distinct = SS_NEW_ARRAY(bool, count);
    for (uint32_t i = 0; is_distinct && i < count; i++) {
        if (is_reached[i] || !context->totals[i].amounts.executions || rows_of(context, i) != rows) continue;
        SS_EACH(place, ss_readers_of(flow, i)) {
            const uint32_t reader = flow->readers[place];
            is_distinct[reader] |= is_reached[reader] && !ss_traits_of(context, reader).is_product;
        }
    }
    const bool ok = is_distinct && ss_mark_downstream(flow, is_distinct);
    for (uint32_t i = 0; ok && i < count; i++) context->chosen[i] &= !is_distinct[i];
    free(is_distinct);
    return ok;
}

/* `is_reached` begins as the feeds. */
static bool choose_ops(ss_rule_context *context, const ss_dataflow *flow, const repetition *kind, uint32_t largest,
                       bool *is_reached) {
    memset(context->chosen, 0, context->profile->ops.count);
    const bool ok = ss_mark_invariants(flow, context->totals, context->usage->kind, is_reached, context->chosen) &&
                    ss_mark_downstream(flow, is_reached) &&
                    (!kind->is_within_call || drop_distinct_rows(context, flow, is_reached, rows_of(context, largest)));
    for (uint32_t i = 0; i < context->profile->ops.count; i++) {
        context->chosen[i] =
            context->chosen[i] && is_reached[i] && ss_is_unexplained(context, i) && !ss_is_tiny(context, i);
    }
    return ok;
}

static bool check_repetition(ss_rule_context *context, const ss_dataflow *flow, const repetition *kind,
                             ss_string names) {
    if (!names) return true;
    bool *is_fed = SS_NEW_ARRAY(bool, context->profile->ops.count);
    if (!is_fed) return false;
    const uint32_t largest = mark_feeds(context, ss_text_at(context->profile, names), is_fed);
    ss_chosen_ops ops = {0};
    const bool ok =
        largest == SS_NONE || (choose_ops(context, flow, kind, largest, is_fed) && ss_sum_chosen(context, &ops));
    free(is_fed);
    if (!ok || !(ops.share >= least_share)) return ok;
    const ss_bytes name = fed_name(context, largest);
    ss_finding finding = {
        .evidence = ss_result_format(context->result,
                                     "The input '%.*s' %s. The ops that depend only on it and on weights that stay the "
                                     "same take %s a step, %s of op time.",
                                     (int)name.size, name.data, kind->evidence,
                                     ss_step_phrase(context, ops.total_ns).text, ss_share_phrase(ops.share).text),
        .fix = kind->fix,
        .caution = kind->caution,
        .ops = ops.names,
        .frame = context->profile->kinds.items[context->usage->kind].frame};
    return ss_predict_saving(context, &ops, 1, &finding.speedup) && ss_add_finding(context, finding);
}

bool ss_check_repeated_feeds(ss_rule_context *context, const ss_dataflow *flow) {
    const ss_feeds *feeds = &context->profile->kinds.items[context->usage->kind].feeds;
    return (feeds->looks < FEWEST_LOOKS || check_repetition(context, flow, &same_value, feeds->same_names)) &&
           check_repetition(context, flow, &copied_rows, feeds->copied_names);
}
