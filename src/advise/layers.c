/* unfused-batch-norm and data-format: layers that have a faster form. */
#include "advise/rules.h"

bool ss_rule_unfused_batch_norm(ss_inquiry *state) {
    bool is_on_images = false;
    for (uint32_t i = 0; i < state->profile->ops.count; i++) {
        const bool is_old_op = ss_starts_with(ss_type_of(state, i), "BatchNormWithGlobal");
        state->chosen[i] =
            ss_is_open(state, i) &&
            (is_old_op || (ss_contains_any(ss_name_of(state, i), SS_NAMES("batchnorm/", "moments/")) &&
                           !ss_contains_any(ss_name_of(state, i), SS_NAMES("LayerNorm", "layer_norm", "nstance"))));
        is_on_images |=
            state->chosen[i] && (is_old_op || ss_output_shape(state->profile, state->totals[i].outputs, 0).rank == 4);
    }
    ss_suspects ops;
    double speedup;
    return !is_on_images ||
           (ss_round_up(state, &ops) && ss_price_chosen(state, &ops, 0.6, &speedup) &&
            ss_report(
                state,
                (ss_finding){
                    SS_FINDING("unfused-batch-norm"),
                    .evidence =
                        ss_result_format(state->result, "Batch normalisation runs as %s, which take %s, %s of op time.",
                                         ss_plural_phrase(ops.count, "separate op").text,
                                         ss_step_phrase(state, ops.total_ns).text, ss_share_phrase(ops.share).text),
                    .fix = "Use tf.layers.batch_normalization(..., fused=True) or tf.nn.fused_batch_norm. The gain is "
                           "for saving 60% of that time.",
                    .caution = "The fused op's moving variance has Bessel's correction, so inference differs slightly.",
                    .ops = ops.names, .frame = ops.frame, .speedup = speedup}));
}

/* cuDNN wants channels first. Otherwise TensorFlow transposes, inside the op or in ops of its own. */
static bool transposes(const ss_inquiry *state, const ss_activity *kernel) {
    const ss_bytes type = ss_type_of(state, kernel->op);
    return ss_contains(ss_name_of(state, kernel->op), "LayoutOptimizer") ||
           (ss_contains_any(type, SS_NAMES("Conv", "Pool", "BatchNorm")) &&
            ss_contains(ss_bytes_at(state->profile, kernel->label), "SwapDimension1And2"));
}

bool ss_rule_data_format(ss_inquiry *state) {
    const ss_selection *selection = state->usage->selection;
    int64_t total_ns = 0;
    for (uint32_t s = 0; s < selection->steps.count; s++) {
        SS_EACH(i, ss_selected_step(selection, s)->activities) {
            const ss_activity *kernel = &state->profile->activities.items[i];
            if (kernel->role != SS_ACTIVITY_KERNEL || !transposes(state, kernel)) continue;
            total_ns = ss_add(total_ns, kernel->duration_ns);
            state->chosen[kernel->op] = true;
        }
    }
    ss_suspects ops;
    double speedup;
    if (total_ns == 0) return true;
    if (!ss_round_up(state, &ops) ||
        !ss_price_chosen(state, &ops, fmin(ss_share_of(total_ns, ops.total_ns), 1), &speedup))
        return false;
    memset(state->chosen, 0, state->profile->ops.count);
    return ss_report(
        state, (ss_finding){
                   SS_FINDING("data-format"),
                   .evidence = ss_result_format(
                       state->result, "Kernels that only turn NHWC into NCHW and back take %s a step, %s of op time.",
                       ss_step_phrase(state, total_ns).text, ss_share_phrase(ss_share_of(total_ns, state->op_ns)).text),
                   .fix = "Give the layers data_format='channels_first', and transpose the images once, with "
                          "tf.transpose(images, [0, 3, 1, 2]).",
                   .caution = "The model then no longer runs on most CPUs, and a dense layer after a flatten needs its "
                              "weights permuted.",
                   .ops = ops.names, .frame = ops.frame, .speedup = speedup});
}
