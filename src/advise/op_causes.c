#include "advise/op_causes.h"

#include "advise/chosen_ops.h"
#include "model/op.h"

static bool has_type(const ss_rule_context *context, uint32_t op, const char *types) {
    return op != SS_NONE && ss_lists_word(types, ss_plain_type(ss_type_of(context, op)));
}

static bool has_operand(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op, const char *types) {
    return has_type(context, ss_source_op(flow, op, 0), types) || has_type(context, ss_source_op(flow, op, 1), types);
}

/* The one forward op that computes with the result, or SS_NONE. */
static uint32_t only_reader(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    uint32_t found = SS_NONE;
    SS_EACH(i, ss_readers_of(flow, op)) {
        const uint32_t reader = flow->readers[i];
        if (ss_traits_of(context, reader).is_gradient || has_type(context, reader, " Shape ShapeN ")) continue;
        if (found != SS_NONE) return SS_NONE;
        found = reader;
    }
    return found;
}

static bool is_forward(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    (void)flow;
    return !ss_traits_of(context, op).is_gradient;
}

static bool multiplies_one_hot(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    return has_operand(context, flow, op, " OneHot ");
}
static bool multiplies_diagonal(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    return has_operand(context, flow, op, " Diag MatrixDiag MatrixDiagV2 MatrixDiagV3 ");
}
static bool multiplies_copies(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    return !ss_traits_of(context, op).is_gradient && !ss_traits_of(context, op).is_convolution &&
           has_operand(context, flow, op, " Tile BroadcastTo ");
}

static bool gives_only_diagonal(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    return has_type(context, only_reader(context, flow, op),
                    " DiagPart MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 ");
}

/* The FLOPs of one run of a product of matrices for each element of `op`'s result, halved: a size of its operands. */
static double size_behind(const ss_rule_context *context, uint32_t product, uint32_t op) {
    const ss_amounts *amounts = &context->totals[product].amounts;
    return ss_share_of(amounts->flops, amounts->executions) / 2 / (double)ss_output_elements(context, op);
}

/* An m×k times k×n product meets a matrix of r rows or columns. From that end it would take r·k·(m + n). */
static bool starts_at_wide_end(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    enum { LEAST_GAIN = 4 };
    const uint32_t next = only_reader(context, flow, op);
    const ss_shape result = ss_output_shape(context->profile, context->totals[op].outputs, 0);
    if (!has_type(context, op, " MatMul BatchMatMul BatchMatMulV2 ") || ss_traits_of(context, op).is_gradient ||
        !has_type(context, next, " MatMul FusedMatMul BatchMatMul BatchMatMulV2 ") || result.rank < 2 ||
        ss_shape_elements(result) <= 0)
        return false;
    const double m = (double)result.dims[result.rank - 2];
    const double n = (double)result.dims[result.rank - 1];
    const double k = size_behind(context, op, op);
    const double r = size_behind(context, next, op);
    return r > 0 && LEAST_GAIN * r * k * (m + n) < m * n * (k + r);
}

/* Its result passes element by element to a slice, which keeps little of it. */
static bool is_mostly_sliced_off(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    enum { LONGEST_CHAIN = 6, LEAST_RATIO = 8 };
    const int64_t elements = ss_output_elements(context, op);
    if (ss_traits_of(context, op).is_gradient || ss_traits_of(context, op).is_convolution) return false;
    uint32_t next = only_reader(context, flow, op);
    for (int i = 0; i < LONGEST_CHAIN &&
                    has_type(context, next, " BiasAdd Add AddV2 Reshape Identity Relu Tanh Sigmoid Softmax ") &&
                    ss_output_elements(context, next) == elements;
         i++)
        next = only_reader(context, flow, next);
    if (!has_type(context, next, " StridedSlice Slice Gather GatherV2 ") ||
        ss_shape_elements(context->totals[next].inputs[0]) != elements ||
        context->totals[next].amounts.executions > context->totals[op].amounts.executions)
        return false;
    /* A softmax needs all of its last axis, so only a slice of the others is sure to have no use for the rest. */
    const ss_shape whole = context->totals[next].inputs[0];
    const ss_shape kept = ss_output_shape(flow->profile, context->totals[next].outputs, 0);
    return whole.rank >= 2 && kept.rank >= 1 && kept.dims[kept.rank - 1] == whole.dims[whole.rank - 1] &&
           ss_shape_elements(kept) > 0 && ss_shape_elements(kept) <= elements / LEAST_RATIO;
}

/* How many values of each image a reshape puts in a row, or takes out of one. 0 for any other op. */
static int64_t flattened_size(const ss_rule_context *context, uint32_t op) {
    enum { MAPS_RANK = 4 };
    if (!has_type(context, op, " Reshape ")) return 0;
    const ss_shape from = context->totals[op].inputs[0];
    const ss_shape to = ss_output_shape(context->profile, context->totals[op].outputs, 0);
    if (ss_traits_of(context, op).is_gradient) return from.rank == 2 && to.rank >= MAPS_RANK ? from.dims[1] : 0;
    return from.rank >= MAPS_RANK && to.rank == 2 && to.dims[0] == from.dims[0] ? to.dims[1] : 0;
}

/* The dense layers of well-known networks read up to 25,088 values, and take little time beside their convolutions. */
static bool reads_whole_maps(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    enum { FEWEST_VALUES = 20000, FEWEST_WEIGHTS = 2000000 };
    if (!has_type(context, op, " MatMul FusedMatMul ")) return false;
    /* A model that begins with a dense layer has no maps to pool. */
    const uint32_t source = ss_source_op(flow, op, 0);
    if (source == SS_NONE || has_type(context, source, " _Arg IteratorGetNext ")) return false;
    int64_t values = flattened_size(context, ss_input_op(flow, op, 0));
    SS_EACH(i, ss_traits_of(context, op).is_gradient ? ss_readers_of(flow, op) : (ss_range){0})
        values = ss_max(values, flattened_size(context, flow->readers[i]));
    return values >= FEWEST_VALUES &&
           ss_max(ss_shape_elements(context->totals[op].inputs[1]), ss_output_elements(context, op)) >= FEWEST_WEIGHTS;
}

/* 16-bit kernels that reach this much of the limit are tuned for the dtype. Integers can reach a fifth of it, and still
 * take 2 to 7 times as long as float32 in a large product. */
static const double tuned_share = 0.05;

static bool has_untuned_dtype(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    const ss_attributes *attributes = &flow->profile->ops.items[op].attributes;
    if (attributes->dtype == SS_DTYPE_INT32 || attributes->dtype == SS_DTYPE_INT64) return !ss_is_tiny(context, op);
    return attributes->element_bytes == 2 && ss_limit_share(&context->totals[op].amounts) < tuned_share;
}

static bool has_one_row(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    const ss_amounts *amounts = &context->totals[op].amounts;
    const ss_shape result = ss_output_shape(flow->profile, context->totals[op].outputs, 0);
    const bool is_outer_product = amounts->flops / amounts->executions == ss_multiply(ss_shape_elements(result), 2);
    /* The gradient that a layer of one unit passes back is an outer product too, and has a row for each example. */
    const ss_shape first = context->totals[op].inputs[0];
    if (ss_traits_of(context, op).is_gradient && first.rank == 2 && first.dims[0] > 1) return false;
    return !context->is_partly_explained && has_type(context, op, " MatMul FusedMatMul ") && result.rank == 2 &&
           (result.dims[0] == 1 || (ss_traits_of(context, op).is_gradient && is_outer_product && result.dims[1] > 1));
}

static bool has_small_exponent(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    return flow->profile->ops.items[op].attributes.small_integer > 0 && !ss_is_tiny(context, op);
}

static bool keeps_most(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    const int64_t input = ss_shape_elements(context->totals[op].inputs[0]);
    return input > 0 && ss_output_elements(context, op) >= input / 2 && is_forward(context, flow, op);
}

static bool is_multiplied(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    SS_EACH(i, ss_readers_of(flow, op)) {
        if (ss_traits_of(context, flow->readers[i]).is_product) return true;
    }
    return false;
}

/* Its result is its own input in the next iteration, of the graph's loop or of Python's. */
static bool appends(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    uint32_t next = only_reader(context, flow, op);
    for (int i = 0; i < 3 && has_type(context, next, " Identity "); i++) next = only_reader(context, flow, next);
    return has_type(context, next, " NextIteration ") ||
           (has_type(context, next, " ConcatV2 ") && flow->profile->ops.items[op].frame != SS_NONE &&
            flow->profile->ops.items[next].frame == flow->profile->ops.items[op].frame);
}

static bool pads_small_slice(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    enum { LEAST_SLICES = 8 };
    const uint32_t slice = ss_input_op(flow, op, 4);
    return slice != SS_NONE && ss_output_elements(context, slice) > 0 &&
           ss_output_elements(context, op) / LEAST_SLICES >= ss_output_elements(context, slice);
}

/* Measured on 1.14, where a step takes 1.6 times as long as with separate ops. */
static bool is_on_cpu_of_version_1(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    (void)flow;
    return context->framework.major == 1 && !ss_runs_on_gpu(context, op);
}

/* Over a few channels, as in a first layer, a large window is usual and cheap. */
static bool has_large_window(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    enum { FILTER_RANK = 4, LEAST_SIDE = 9, LEAST_CHANNELS = 16 };
    const ss_op_total *total = &context->totals[op];
    const ss_shape filter = ss_contains(ss_type_of(context, op), "BackpropFilter")
                                ? ss_output_shape(flow->profile, total->outputs, 0)
                                : total->inputs[1];
    return ss_traits_of(context, op).is_convolution && !ss_contains(ss_type_of(context, op), "Depthwise") &&
           filter.rank == FILTER_RANK && filter.dims[0] >= LEAST_SIDE && filter.dims[1] >= LEAST_SIDE &&
           filter.dims[2] >= LEAST_CHANNELS;
}

static const char last_digits[] = "The order of the arithmetic changes, and with it the last digits.";

static const ss_op_cause causes[] = {
    {.applies = multiplies_one_hot,
     .major_share = 0.2,
     .evidence = "It multiplies a matrix by one-hot rows, so nearly every term is zero.",
     .fix = "Look the rows up: `tf.gather(embedding_table, row_ids)`. To add rows up by id, use "
            "`tf.math.unsorted_segment_sum(batch_rows, row_ids, 10)`."},
    {.applies = multiplies_diagonal,
     .major_share = 0.2,
     .evidence = "It multiplies by a diagonal matrix, so nearly every term is zero.",
     .fix = "Scale by the vector itself: `batch_rows * row_scales[:, None]` scales the rows, and without the new axis, "
            "the columns."},
    {.applies = gives_only_diagonal,
     .major_share = 0.2,
     .evidence = "It computes a whole product, of which only the diagonal is used.",
     .fix = "Multiply the matching rows alone: `tf.reduce_sum(batch_rows * other_rows, axis=1)`.",
     .caution = last_digits},
    {.applies = starts_at_wide_end,
     .major_share = 0.2,
     .evidence = "It makes a large product, only to multiply that by a narrow matrix.",
     .fix = "Multiply the chain from its narrow end, as in `batch_rows @ (weight_matrix @ narrow_matrix)`.",
     .caution = last_digits},
    {.applies = is_mostly_sliced_off,
     .major_share = 0.25,
     .evidence = "It computes many rows, of which a slice then keeps an eighth or less.",
     .fix = "Take the slice first, and multiply only that, as in `batch_rows[-1:] @ weight_matrix`."},
    {.applies = reads_whole_maps,
     .major_share = 0.4,
     .evidence = "It is a dense layer on whole feature maps, so it has millions of weights.",
     .fix = "Shrink the maps before flattening them, as with `{keras}.layers.MaxPooling2D(4)`, or put "
            "`{keras}.layers.GlobalAveragePooling2D()` in place of the flattening.",
     .caution = "It is then another model, which must be trained again."},
    {.applies = multiplies_copies,
     .major_share = 0.4,
     .evidence = "It multiplies by a tensor that was tiled, one copy at a time.",
     .fix = "Do not tile it. Fold the batch into the rows of one product, as `tf.tensordot(batch_rows[None], "
            "weight_matrix, 1)` does."},
    {.applies = has_untuned_dtype,
     .major_share = 0.3,
     .evidence = "It multiplies integers or 16-bit floats, for which TensorFlow has no fast kernel on this CPU.",
     .fix = "Compute in float32, with `tf.cast(batch_rows, tf.float32)`, and use mixed precision only on a GPU.",
     .caution = "A float32 holds integers exactly only up to 16 million."},
    {.applies = has_one_row,
     .major_share = 0.5,
     .evidence = "It multiplies one row at a time, so each weight is read from memory for a single use.",
     .fix = "Give each call a batch of rows, as from `np.stack([x[0], x[1]])`, in place of one example.",
     .caution = "A larger batch changes how a model trains, and a request waits for its batch."},
    {.applies = has_large_window,
     .major_share = 0.6,
     .evidence = "Its window is 9 by 9 or more, and a convolution's work grows with the window's area.",
     .fix = "Use a small window. For a wide view, dilate it, as in `{keras}.layers.Conv2D(32, 3, dilation_rate=4)`, or "
            "pool first.",
     .caution = "It is then another model, which must be trained again."},
    {.types = " Pow ",
     .applies = has_small_exponent,
     .major_share = 0.15,
     .evidence = "It computes a general power for each element, though the exponent is a small whole number.",
     .fix = "Multiply instead: `batch_rows * batch_rows * batch_rows` for a cube, and `tf.square(batch_rows)` for a "
            "square.",
     .caution = last_digits},
    {.types = " TopKV2 TopK ",
     .applies = keeps_most,
     .major_share = 0.25,
     .evidence = "It sorts whole rows.",
     .fix = "If only the best few are used, ask for those alone: `tf.math.top_k(batch_rows, k=3)`, or "
            "`tf.argmax(batch_rows, axis=1)` for one."},
    {.types = " MatrixInverse ",
     .applies = is_multiplied,
     .major_share = 0.25,
     .evidence = "It inverts a matrix, only to multiply by the inverse.",
     .fix = "Solve the system: `tf.linalg.solve(weight_matrix, narrow_matrix)`, or for a positive definite matrix "
            "`tf.linalg.cholesky_solve(tf.linalg.cholesky(weight_matrix), narrow_matrix)`.",
     .caution = last_digits},
    {.types = " ConcatV2 ",
     .applies = appends,
     .major_share = 0.15,
     .evidence = "It appends to a tensor in a loop, which copies all that came before each time.",
     .fix = "Collect the pieces in a list, or in a `tf.TensorArray(tf.float32, size=8)` inside tf.while_loop, and join "
            "them once at the end."},
    {.types = " StridedSliceGrad ",
     .applies = pads_small_slice,
     .major_share = 0.2,
     .evidence = "The gradient of each small slice is a tensor of zeros as large as the whole.",
     .fix = "Take all the slices at once, with `tf.unstack(batch_rows, axis=1)`."},
    {.types = " Tile BroadcastTo ",
     .applies = is_forward,
     .major_share = 0.25,
     .evidence = "It makes copies of a tensor.",
     .fix = "Do not tile it. Arithmetic broadcasts over an axis of size 1, as in `batch_rows[:, None] * "
            "other_rows[None]`."},
    {.types = " Transpose ConjugateTranspose ",
     .major_share = 0.35,
     .evidence = "Each transpose copies its tensor out of order.",
     .fix = "Keep the data in one layout, and convert it once, before the loop. A product can transpose for free, as "
            "in `tf.matmul(batch_rows, other_rows, transpose_b=True)`, and a reduction takes any axis."},
    {.types = " FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3 ",
     .applies = is_on_cpu_of_version_1,
     .major_share = 1, /* It is the default, and so no fault. */
     .evidence = "On a CPU, this version's fused batch norm is slower than separate ops.",
     .fix = "Give the layer fused=False, as in `tf.keras.layers.BatchNormalization(fused=False)`."},
    {.types = " HistogramSummary ImageSummary WriteHistogramSummary WriteImageSummary ",
     .major_share = 0.25,
     .evidence = "It summarises a whole tensor in every step.",
     .fix = "Fetch the summaries only now and then, such as in every hundredth step."},
    {.types = " CheckNumerics CheckNumericsV2 DebugNumericSummaryV2 ",
     .major_share = 0.15,
     .evidence = "It checks every element for NaN and infinity.",
     .fix = "Check only the loss, with `tf.debugging.check_numerics(tf.reduce_sum(batch_rows), 'loss')`, and turn the "
            "other checks on when that fails."},
    {.types = " StringSplit StringSplitV2 StringToNumber StringJoin ReduceJoin StringLower StringStrip Substr AsString "
              "RegexReplace StaticRegexReplace RegexFullMatch StaticRegexFullMatch StringNGrams UnicodeDecode "
              "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong DecodeCSV ",
     .major_share = 0.3,
     .evidence = "It works on strings, one at a time and on one core, while the rest of the step waits.",
     .fix = "Turn the text into numbers once, before the loop, and feed those. With tf.data, do it in a map that is "
            "followed by `dataset.cache()`, if the result is the same in each epoch and fits in memory."},
};

const ss_op_cause *ss_op_cause_at(size_t index) { return index < SS_COUNT(causes) ? &causes[index] : NULL; }

const ss_op_cause *ss_cause_of(const ss_rule_context *context, const ss_dataflow *flow, uint32_t op) {
    for (const ss_op_cause *cause = causes; cause < causes + SS_COUNT(causes); cause++) {
        const bool fits = cause->types ? has_type(context, op, cause->types) : ss_traits_of(context, op).is_product;
        if (fits && (!cause->applies || cause->applies(context, flow, op))) return cause;
    }
    return NULL;
}
