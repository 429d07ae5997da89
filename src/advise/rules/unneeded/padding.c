/* padding: the sequences of a batch are mostly filler, and ops work through all of it. */
#include "advise/chosen_ops.h"
#include "advise/habits.h"

/* Of the width. Up to the first, a shorter width is the whole fix. Up to the second, it pays to sort by length. */
static const double most_longest_share = 0.6;
static const double most_mean_share = 0.25;
/* Of op time. With less, the model does not work step by step on this input. */
static const double least_share = 0.25;
/* Of the width. Convolutions trim a few steps, and the counts of a call that was traced in part are estimates. */
static const double width_tolerance = 0.2;
/* Pooling leaves fewer steps. With so many times the longest sequence's, the model has not cut the padding off. */
static const double least_pooled_ratio = 2;

/* Beside the steps, a tensor of rank 4 has one of so few: heads, or the height of a convolution. */
enum { MOST_HEADS = 16 };

/* A recurrent layer that is told the lengths stops at the longest, and so has fewer. */
static bool counts_padding(int64_t steps, const ss_feeds *feeds) {
    const double width = (double)feeds->padded_length;
    return (double)steps <= (1 + width_tolerance) * width &&
           (double)steps >= fmin((1 - width_tolerance) * width, least_pooled_ratio * (double)feeds->longest_sequence);
}

static bool is_feature_map(ss_shape shape) {
    return shape.rank > 4 ||
           (shape.rank == 4 && ss_min(shape.dims[1], shape.dims[2]) > MOST_HEADS && shape.dims[3] > 1);
}

/* The last axis has features, and the first is the batch's unless it has the width itself. */
static bool has_steps(ss_shape shape, const ss_feeds *feeds) {
    if (shape.rank == 2) return feeds->rows > 1 && shape.dims[0] == ss_multiply(feeds->rows, feeds->padded_length);
    if (is_feature_map(shape)) return false;
    for (int64_t i = 1; i + 1 < shape.rank; i++) {
        if (counts_padding(shape.dims[i], feeds)) return true;
    }
    return shape.rank > 2 && shape.dims[0] == feeds->padded_length && shape.dims[0] != feeds->rows;
}

static bool grows_with_steps(const ss_rule_context *context, uint32_t op, const ss_feeds *feeds) {
    const ss_op_total *total = &context->totals[op];
    const int64_t rounds = ss_per_step(context->usage->selection, total->amounts.executions);
    if (rounds > 1) return counts_padding(rounds, feeds);
    for (size_t i = 0; total->seen && i < SS_COUNT(total->inputs); i++) {
        if (has_steps(total->inputs[i], feeds)) return true;
    }
    return has_steps(ss_output_shape(context->profile, total->outputs, 0), feeds);
}

/* SS_NONE if the run shows none. */
static uint32_t find_padding_line(const ss_rule_context *context) {
    const uint32_t called = ss_line_that_called(context, "pad_sequences");
    const ss_site_times *rows = &context->run->phases.sites;
    for (const ss_site_time *row = rows->items; called == SS_NONE && row != SS_END(*rows); row++) {
        if ((row->phase == SS_PHASE_LOAD || row->phase == SS_PHASE_PYTHON) &&
            ss_contains_any(ss_statement_at(context, row->frame), SS_NAMES("pad(", "pad_", "padded", "PAD")))
            return row->frame;
    }
    return called;
}

static bool check(ss_rule_context *context) {
    const ss_kind *kind = &context->profile->kinds.items[context->usage->kind];
    const ss_feeds *feeds = &kind->feeds;
    if (feeds->mean_sequence <= 0 || feeds->mean_sequence > feeds->longest_sequence ||
        feeds->longest_sequence > feeds->padded_length)
        return true;
    for (uint32_t i = 0; i < context->profile->ops.count; i++)
        context->chosen[i] = ss_is_unexplained(context, i) && grows_with_steps(context, i, feeds);
    ss_chosen_ops ops;
    if (!ss_sum_chosen(context, &ops)) return false;
    if (!(ops.share >= least_share)) return true;
    const double longest_share = (double)feeds->longest_sequence / (double)feeds->padded_length;
    const double mean_share = (double)feeds->mean_sequence / (double)feeds->padded_length;
    ss_finding finding = {
        .evidence = ss_result_format(
            context->result,
            "Sequences are padded to %s, but those that were looked at have %s on average and %s at most. Ops that go "
            "through all of the steps take %s, %s of op time.",
            ss_plural_phrase(feeds->padded_length, "step").text, ss_count_phrase(feeds->mean_sequence).text,
            ss_count_phrase(feeds->longest_sequence).text, ss_step_phrase(context, ops.total_ns).text,
            ss_share_phrase(ops.share).text),
        .ops = ops.names,
        .frame = ss_first_known(find_padding_line(context), kind->frame),
        .is_minor = longest_share > most_longest_share && mean_share > most_mean_share};
    /* Attention grows with the square of the length. */
    return ss_predict_fusion(context, &ops, 1 - mean_share * mean_share, &finding.speedup) &&
           ss_add_finding(context, finding);
}

const ss_rule ss_rule_padding = {
    .name = "padding",
    .finds = "Sequences are padded far beyond their length, and ops work through the padding",
    .subject = SS_SUBJECT_OPS,
    .precedence = SS_PRECEDENCE_TENSORS,
    .check = check,
    .claims_ops = true,
    .gives_bound = true,
    .fix = "Pad only as far as the longest sequence, as `{keras}.preprocessing.sequence.pad_sequences(token_lists)` "
           "does with no maxlen, and give the model that length. If a few are far longer than the rest, leave the "
           "model's length open, sort the sequences by length, and pad each batch by itself.",
    .caution = "A model that does not mask its padding gives other results, and one whose weights depend on the length "
               "must be trained again.",
};
