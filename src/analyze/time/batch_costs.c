#include "analyze/time/batch_costs.h"

#include "analyze/ops/flops.h"
#include "analyze/ops/totals.h"

/* What any op takes when traced, however small its tensors. */
static const double op_overhead_ns = 4000;
/* oneDNN's kernels also look up their plans, and reorder their operands. */
static const double onednn_overhead_ns = 200000;
/* The least that an op takes for each element, beyond that. */
static const double element_ns = 0.1;
/* A product reads and repacks its weights, which takes as long as multiplying so many rows by them. */
static const double rows_for_weights = 16;
/* An op much shorter than the first is not yet at its full speed. As it grows, its work takes the ratio of the sizes
 * to a power that is the second below 1. */
static const double efficient_op_ns = 5e6;
static const double short_op_economy = 0.1;
/* Of op time. With more in ops of unknown shapes, the prediction would be a guess. */
static const double most_shapeless_share = 0.5;

/* Converting a feed takes at most this long for an element, as it does from lists, and the second from an array. */
static const double most_feeding_ns = 50;
static const double least_feeding_ns = 1;
/* What a call does before its first op whatever it is fed; and the same for a turn of a loop in Python. */
static const double usual_lead_ns = 400000;
static const double usual_python_ns = 150000;
/* A larger step leaves colder caches for the Python of the next call, whose time goes with the ratio of the sizes to
 * the first power. An overhead beyond the second has some other cause, which stays. */
static const double overhead_power = 0.22;
static const double most_cached_overhead_ns = 2e6;

typedef struct {
    const ss_profile *profile;
    int64_t size;
    double ratio; /* Of the new size to that. */
    double speed; /* Of the intra-op pool. */
    ss_producers producers;
    const ss_flop_rule **rules;
    double *before_ns, *after_ns; /* By op, as are the rules. */
    double all_ns, shapeless_ns;
} resizing;

static double growing_share(const resizing *state, uint32_t index, const ss_operands *operands) {
    if (operands->fixed_elements == 0) return 1;
    const uint32_t op = state->profile->executions.items[index].op;
    const int64_t flops = state->profile->ops.items[op].traits.is_product
                              ? ss_count_flops(state->rules[op], &state->producers, index)
                              : 0;
    if (flops > 0) {
        const double rows = (double)flops / 2 / operands->fixed_elements;
        return rows / (rows + rows_for_weights);
    }
    /* A lookup reads only the rows that it needs of its table. */
    if (operands->batch_elements == 0 ||
        ss_contains_any(ss_bytes_at(state->profile, state->profile->ops.items[op].type), SS_NAMES("Gather", "Scatter")))
        return 1;
    return operands->batch_elements / (operands->batch_elements + operands->fixed_elements);
}

static double resized_ns(const resizing *state, uint32_t index, const ss_operands *operands, double ns) {
    const ss_op *op = ss_op_of(state->profile, index);
    if (op->waits_for == SS_WAITS_FOR_INPUT) return ns + fmax(ns - usual_python_ns, 0) * (state->ratio - 1);
    if (op->waits_for || !operands->has_batch) return ns;
    const bool is_on_cpu = state->profile->devices.items[op->device].kind == SS_CPU;
    const double speed = is_on_cpu && !op->traits.runs_python ? state->speed : 1;
    const bool is_onednn = ss_starts_with(ss_bytes_at(state->profile, op->type), "_Mkl");
    const double set_up_ns = is_onednn ? fmin(onednn_overhead_ns, ns / 2) : 0;
    const double one_thread_ns = ss_unshared_op_ns(ns - set_up_ns, speed);
    /* A shorter op only passes its tensor on. */
    const double least_work_ns = ns < op_overhead_ns / 2 ? 0 : fmin(operands->batch_elements * element_ns, ns / 2);
    const double work_ns = fmax(one_thread_ns - op_overhead_ns, least_work_ns);
    const double economy = state->ratio > 1 ? short_op_economy * fmax(1 - ns / efficient_op_ns, 0) : 0;
    const double added_ns = work_ns * growing_share(state, index, operands) * (pow(state->ratio, 1 - economy) - 1);
    return set_up_ns + ss_shared_op_ns(one_thread_ns + added_ns, speed);
}

static bool resize_step(resizing *state, const ss_step *step) {
    const ss_profile *profile = state->profile;
    if (!ss_producers_enter(&state->producers, step)) return false;
    ss_operands *operands = ss_follow_batch(&state->producers, state->size);
    for (uint32_t i = 0; operands && i < step->executions.count; i++) {
        const uint32_t index = step->executions.first + i;
        const uint32_t op = profile->executions.items[index].op;
        const double ns = (double)ss_total_ns(profile, index);
        state->before_ns[op] += ns;
        state->after_ns[op] += resized_ns(state, index, &operands[i], ns);
        if (profile->ops.items[op].waits_for) continue;
        state->all_ns += ns;
        state->shapeless_ns += operands[i].has_shapes || ns < op_overhead_ns ? 0 : ns;
    }
    const bool ok = operands != NULL;
    free(operands);
    return ok;
}

static bool resize_steps(resizing *state, const ss_forecast *forecast, const ss_batch *batch) {
    const ss_selection *selection = forecast->usage->selection;
    bool ok = resize_step(state, batch->step);
    for (const ss_companion *one = selection->companions.items; ok && one != SS_END(selection->companions); one++)
        ok = one->steps.count == 0 || resize_step(state, &state->profile->steps.items[one->steps.items[0]]);
    return ok;
}

static double beyond(double ns, double usual_ns) { return ns > usual_ns ? ns - usual_ns : 0; }

/* As the time that would make the same change if it grew in proportion. */
static double growing_overhead_ns(const ss_breakdown *breakdown, double ratio) {
    const double ns = fmin(beyond(breakdown->ns[SS_PART_CALL_OVERHEAD], 0), most_cached_overhead_ns);
    return ratio == 1 ? 0 : ns * (pow(ratio, overhead_power) - 1) / (ratio - 1);
}

/* Of the time outside the steps' spans. */
static double growing_outside_ns(const ss_usage *usage, const ss_batch *batch, double ratio) {
    const ss_breakdown *breakdown = &usage->breakdown;
    const double converting_ns = fmin(beyond(breakdown->lead_ns, usual_lead_ns), batch->fed_elements * most_feeding_ns);
    const double copying_ns = fmin(batch->fed_elements * least_feeding_ns, fmax(breakdown->lead_ns / 2, 0));
    const double reading_ns = usage->feeder == SS_NONE ? 0 : beyond(breakdown->ns[SS_PART_INPUT], usual_python_ns);
    return fmax(fmax(converting_ns, copying_ns), growing_overhead_ns(breakdown, ratio)) + reading_ns;
}

bool ss_resize_batch(const ss_forecast *forecast, int64_t new_size, double *savings, ss_scenario *scenario,
                     ss_batch *batch) {
    const ss_usage *usage = forecast->usage;
    const ss_profile *profile = usage->selection->profile;
    *batch = ss_find_batch(usage->selection);
    if (batch->flaw) return true;
    resizing state = {.profile = profile,
                      .size = batch->size,
                      .ratio = (double)new_size / (double)batch->size,
                      .speed = ss_intra_op_speed(forecast, forecast->pools.intra_op.threads),
                      .rules = ss_flop_rules_by_op(profile),
                      .before_ns = SS_NEW_ARRAY(double, profile->ops.count),
                      .after_ns = SS_NEW_ARRAY(double, profile->ops.count)};
    const bool ok = state.rules && state.before_ns && state.after_ns && ss_producers_open(&state.producers, profile) &&
                    resize_steps(&state, forecast, batch);
    if (state.shapeless_ns > most_shapeless_share * state.all_ns) batch->flaw = SS_BATCH_NO_SHAPES;
    for (uint32_t i = 0; ok && !batch->flaw && i < profile->ops.count; i++) {
        if (state.before_ns[i] > 0) savings[i] = 1 - (1 - savings[i]) * state.after_ns[i] / state.before_ns[i];
    }
    if (!batch->flaw) {
        scenario->step.savings = savings;
        scenario->batch = (ss_batch_change){.ratio = state.ratio,
                                            .outside_ns = growing_outside_ns(usage, batch, state.ratio),
                                            .python_ns = beyond(usage->breakdown.ns[SS_PART_PYTHON], usual_python_ns)};
    }
    ss_producers_free(&state.producers);
    free(state.rules);
    free(state.before_ns);
    free(state.after_ns);
    return ok;
}
