/* cpu-fallback, gpu-copies and gpu-idle: what keeps a GPU waiting. */
#include "advise/rules.h"

static const double least_share = 0.1;
static const double least_busy = 0.6;

static bool is_on_gpu(const ss_inquiry *state, uint32_t op) {
    return state->profile->devices.items[state->profile->ops.items[op].device].kind == SS_GPU;
}

/* The GPU that is busy for longest, or NULL. */
static const ss_device_use *busiest_gpu(const ss_inquiry *state) {
    const ss_occupancy *occupancy = &state->usage->occupancy;
    const ss_device_use *busiest = NULL;
    for (uint32_t i = 0; i < occupancy->device_count; i++) {
        const ss_device_use *use = &occupancy->devices[i];
        if (state->profile->devices.items[i].kind == SS_GPU && use->is_used && !use->lacks_kernels &&
            (!busiest || use->concurrency.busy_ns > busiest->concurrency.busy_ns))
            busiest = use;
    }
    return busiest;
}

/* The share of an iteration that these nanoseconds of the traced spans are. */
static double share_of_iteration(const ss_inquiry *state, int64_t ns) {
    const ss_breakdown *breakdown = &state->usage->breakdown;
    return fmin(ss_share_of(ns, state->usage->occupancy.span_ns) * breakdown->traced_span_ns / breakdown->total_ns, 1);
}

bool ss_rule_cpu_fallback(ss_inquiry *state) {
    if (!busiest_gpu(state) || state->forecast.count == 0) return true;
    const ss_dependencies *graph = &state->forecast.steps[0].replay.graph;
    for (uint32_t task = 0; task < graph->tasks.count; task++) {
        const uint32_t op = graph->tasks.items[task].op;
        if (graph->tasks.items[task].role != SS_TASK_OP || is_on_gpu(state, op) || !ss_is_open(state, op) ||
            ss_starts_with_any(ss_type_of(state, op), SS_NAMES("_", "NoOp", "Identity")))
            continue;
        SS_EACH(i, ss_links_of(graph, task)) {
            const uint32_t from = graph->tasks.items[graph->links.items[i].from].op;
            state->chosen[op] |= graph->links.items[i].sort == SS_LINK_DATA && from != SS_NONE &&
                                 (is_on_gpu(state, from) || state->chosen[from]);
        }
    }
    ss_suspects ops;
    double speedup;
    if (!ss_round_up(state, &ops) || !ss_price_chosen(state, &ops, 0.9, &speedup)) return false;
    return ops.share < least_share ||
           ss_report(state, (ss_finding){
                                SS_FINDING("cpu-fallback"),
                                .evidence = ss_result_format(
                                    state->result,
                                    "%s on the CPU work on what the GPU made, mostly %s. They take %s, %s of op time.",
                                    ss_plural_phrase(ops.count, "op").text, ss_type_of(state, ops.heaviest).data,
                                    ss_step_phrase(state, ops.total_ns).text, ss_share_phrase(ops.share).text),
                                .fix = "Build them under `with tf.device('/gpu:0')`, with allow_soft_placement off, so "
                                       "that TensorFlow names what has no GPU kernel. A tf.cast from int32 or float64 "
                                       "often cures that. The gain is for making them ten times as fast.",
                                .ops = ops.names, .frame = ops.frame, .speedup = speedup});
}

bool ss_rule_gpu_copies(ss_inquiry *state) {
    const ss_device_use *gpu = busiest_gpu(state);
    const double share = gpu ? share_of_iteration(state, gpu->copy_ns - gpu->hidden_copy_ns) : 0;
    if (!gpu || !(share >= least_share) || ss_has_finding(state, SS_NAMES("cpu-fallback"))) return true;
    const ss_dependencies *graph = &state->forecast.steps[0].replay.graph;
    for (uint32_t i = 0; state->forecast.count && i < graph->tasks.count; i++) {
        const ss_task *task = &graph->tasks.items[i];
        if (task->role == SS_TASK_COPY && task->op != SS_NONE && task->duration_ns > graph->step->span_ns / 100)
            state->chosen[task->op] = true;
    }
    ss_suspects ops;
    if (!ss_round_up(state, &ops)) return false;
    memset(state->chosen, 0, state->profile->ops.count);
    return ss_report(
        state,
        (ss_finding){
            SS_FINDING("gpu-copies"),
            .evidence = ss_result_format(
                state->result,
                "The GPU does nothing but copy for %s a step, %s of the time. `stepscope transfers` lists the tensors.",
                ss_step_phrase(state, gpu->copy_ns - gpu->hidden_copy_ns).text, ss_share_phrase(share).text),
            .fix = "Keep what does not change in a tf.Variable on the GPU, fetch only small results, and copy batches "
                   "ahead with dataset.apply(tf.data.experimental.prefetch_to_device('/gpu:0')).",
            .ops = ops.names, .frame = ops.frame, .speedup = 1 / (1 - 0.9 * share)});
}

/* A file does not say whether untraced steps ran between its steps, so this is evidence but no part of the gain. */
static const char *describe_gaps(const ss_inquiry *state, const ss_device_use *gpu) {
    const ss_selection *selection = state->usage->selection;
    if (selection->step_count < 2 || state->profile->calls.count > 0) return "";
    const double apart_ns = ((double)ss_selected_step(selection, selection->step_count - 1)->start_ns -
                             (double)ss_selected_step(selection, 0)->start_ns) /
                            (selection->step_count - 1);
    if (apart_ns < 1.2 * state->usage->breakdown.total_ns) return "";
    return ss_result_format(state->result,
                            " The steps start %s apart; if no others ran between them, it is busy for %s.",
                            ss_time_phrase(apart_ns).text,
                            ss_share_phrase((double)ss_per_step(selection, gpu->concurrency.busy_ns) / apart_ns).text);
}

/* Next to nothing means that the host's side of most ops was not traced. */
static const char *describe_launches(const ss_inquiry *state, const ss_device_use *gpu) {
    if (gpu->launch_ns < gpu->concurrency.busy_ns / 100) return "";
    return ss_result_format(state->result, " Launching its ops takes the host %s.",
                            ss_step_phrase(state, gpu->launch_ns).text);
}

bool ss_rule_gpu_idle(ss_inquiry *state) {
    const ss_device_use *gpu = busiest_gpu(state);
    const double busy = gpu ? share_of_iteration(state, gpu->concurrency.busy_ns) : NAN;
    if (!gpu || !(busy < least_busy) ||
        ss_has_finding(state, SS_NAMES("input", "python", "slow-feed", "graph-growth", "cpu-fallback", "gpu-copies")))
        return true;
    return ss_report(
        state,
        (ss_finding){SS_FINDING("gpu-idle"),
                     .evidence = ss_result_format(
                         state->result, "The GPU runs kernels for %s a step, only %s of the time.%s%s",
                         ss_step_phrase(state, gpu->concurrency.busy_ns).text, ss_share_phrase(busy).text,
                         describe_launches(state, gpu), describe_gaps(state, gpu)),
                     .fix = "Give each launch more work: use a larger batch, or fuse ops with "
                            "config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1. The "
                            "gain is for halving the idle time.",
                     .caution = "A larger batch changes how the model trains.",
                     .frame = state->profile->kinds.items[state->usage->kind].frame, .speedup = 2 / (1 + busy)});
}
