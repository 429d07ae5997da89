#include "analyze/time/forecast.h"

#include "analyze/ops/totals.h"
#include "base/stats.h"
#include "base/threads.h"

enum {
    MOST_EXECUTIONS = 100000, /* More are not worth replaying for the sake of a median. */
    STEPS_FOR_FITTING = 3,    /* Beside a single selected step. The fewest whose median ignores an odd one. */
    SMALL_OP_NS = 20000,      /* Up to this, an op's time is mostly that of running any op. */
    MANY_OPS = 1000,          /* With fewer, the dispatch is too small a part of the span to matter. */
};
/* The time from one op to the next, where nothing better is known. */
static const double usual_dispatch_ns = 2000;
/* A fit that needs more is covering for something that was not traced. */
static const double most_dispatch_ns = 100000;
/* Small ops and their dispatch take some time even untraced. */
static const double most_untraced_share = 0.9;
/* A replay that is further off than this share of the span would bury the gain of most changes. */
static const double worst_error = 0.25;
/* Of an iteration. A longer wait behind a prefetch is more than handing over a batch, so the reader is the limit. */
static const double input_bound_share = 0.1;
/* Against real reruns, the time saved is known to about this share. */
static const double saving_uncertainty = 0.3;
/* Small ops that run side by side contend for the executor, so that together they take longer than one after another
 * would, by up to this share. */
static const double handover_share = 0.35;
/* What a step pays to wake a second thread and to wait for it at the end, and the most of its span that this can be. */
static const double waking_ns = 45000;
static const double most_waking_share = 0.25;
/* Each doubling of the threads beyond the cores adds this share to small ops, which then wake a thread that slept. */
static const double crowding_share = 0.2;
/* The pieces of one op wait for the slowest, so they get this much of what separate ops gain from a core. */
static const double intra_op_share = 0.85;

static double median_of(const double *values, size_t count) {
    enum { SCALE = 1000000 };
    int64_t scaled[SS_MOST_REPLAYS];
    for (size_t i = 0; i < count; i++) scaled[i] = ss_round(fmin(fmax(values[i], 0), 1e12) * SCALE);
    return count ? (double)ss_quantile(scaled, count, 0.5) / SCALE : NAN;
}

/* The main thread runs Python, and the rest of the CPU time is that of the ops. */
static double cores_while_computing(const ss_usage *usage) {
    const double ops_ns = (usage->machine.cores_used - fmax(usage->machine.main_cores, 0)) * usage->periods.period_ns;
    return ops_ns / usage->breakdown.ns[SS_PART_COMPUTE];
}

/* TensorFlow makes a thread for each core that it may run on, whatever its quota. */
static int64_t likely_threads(int64_t most_at_once, double cores) {
    return most_at_once > 1 ? ss_max(most_at_once, ss_round(ceil(cores))) : 1;
}

static ss_machine describe_machine(ss_forecast *forecast) {
    const ss_usage *usage = forecast->usage;
    const ss_profile *profile = usage->selection->profile;
    const int64_t configured = forecast->pools.inter_op.threads;
    for (uint32_t i = 0; i < profile->devices.count; i++) {
        const ss_device_use *use = &usage->occupancy.devices[i];
        const bool is_cpu = profile->devices.items[i].kind == SS_CPU;
        const int64_t seen = is_cpu ? use->concurrency.highest : usage->occupancy.concurrency.highest;
        forecast->threads[i] = is_cpu && configured ? configured : likely_threads(seen, forecast->cores);
        if (is_cpu && use->is_used) forecast->cpu_threads = ss_max(forecast->cpu_threads, forecast->threads[i]);
    }
    if (isnan(forecast->cores)) return (ss_machine){forecast->threads, INFINITY, 1, 1};
    const int64_t intra_op_threads = forecast->pools.intra_op.threads;
    const double widest = intra_op_threads ? fmin((double)intra_op_threads, forecast->cores) : forecast->cores;
    return (ss_machine){forecast->threads, forecast->cores, fmax(fmin(cores_while_computing(usage), widest), 1),
                        forecast->core_gain.share};
}

static void add_step(ss_forecast *forecast, const ss_step *step, bool is_selected) {
    forecast->steps[forecast->count++] = (ss_model_step){.step = step};
    forecast->selected_count += is_selected;
}

static void choose_steps(ss_forecast *forecast) {
    const ss_selection *selection = forecast->usage->selection;
    const ss_profile *profile = selection->profile;
    const int64_t affordable = ss_max(MOST_EXECUTIONS / ss_max(ss_selected_step(selection, 0)->executions.count, 1), 1);
    const uint32_t wanted = (uint32_t)ss_min(ss_min(affordable, SS_MOST_REPLAYS), selection->step_count);
    for (uint64_t i = 0; i < wanted; i++) {
        const uint32_t middle_of_part = (uint32_t)((2 * i + 1) * selection->step_count / wanted / 2);
        add_step(forecast, ss_selected_step(selection, middle_of_part), true);
    }
    const ss_step *own = forecast->steps[0].step;
    for (uint32_t i = 0;
         wanted == 1 && i < profile->step_count && forecast->count < ss_min(affordable, STEPS_FOR_FITTING + 1); i++) {
        const ss_step *step = &profile->steps.items[i];
        if (step != own && step->kind == own->kind && !step->cold) add_step(forecast, step, false);
    }
}

/* Does `body` for each of the first `count` steps. */
static bool for_steps(const ss_forecast *forecast, uint32_t count, ss_loop_body *body, void *context) {
    const int64_t executions = (int64_t)count * forecast->steps[0].step->executions.count;
    return ss_parallel_for(ss_threads_for(forecast->usage->selection->profile, executions), count, body, context);
}

static bool replay(const ss_model_step *step, ss_change change, double *ns) {
    const int64_t span_ns = ss_replay_run(&step->replay, &change);
    *ns = (double)span_ns;
    return span_ns != SS_UNKNOWN;
}

/* When a machine is slow for a while, its small ops and the time between them are slow alike. */
static double mean_small_op_ns(const ss_model_step *step) {
    const ss_dependencies *graph = &step->replay.graph;
    double sum_ns = 1;
    for (uint32_t i = 0; i < graph->tasks.count; i++)
        sum_ns += (double)ss_min(graph->tasks.items[i].duration_ns, SMALL_OP_NS);
    return sum_ns / fmax(graph->tasks.count, 1);
}

/* The span is nearly linear in the dispatch, so two replays find the one that fits. */
static bool fit_dispatch(ss_model_step *step) {
    double without_ns;
    double with_ns;
    if (!replay(step, (ss_change){0}, &without_ns) ||
        !replay(step, (ss_change){.dispatch_ns = 2 * usual_dispatch_ns}, &with_ns))
        return false;
    const double share = ((double)step->step->span_ns - without_ns) / (with_ns - without_ns);
    step->own_dispatch_ns =
        with_ns > without_ns ? fmin(fmax(share * 2 * usual_dispatch_ns, 0), most_dispatch_ns) : usual_dispatch_ns;
    return true;
}

typedef struct {
    ss_forecast *forecast;
    ss_machine machine;
    ss_producers producers[SS_MOST_REPLAYS]; /* By worker. */
} preparation;

static bool prepare_step(void *context, uint32_t item, uint32_t worker) {
    preparation *state = context;
    ss_model_step *step = &state->forecast->steps[item];
    ss_producers *producers = &state->producers[worker];
    return (producers->profile || ss_producers_open(producers, state->forecast->usage->selection->profile)) &&
           ss_replay_open(&step->replay, producers, step->step, state->machine) &&
           (state->forecast->count == 1 || fit_dispatch(step));
}

static bool measure_core_gain(ss_forecast *forecast) {
    const ss_selection *selection = forecast->usage->selection;
    const ss_step *steps[SS_MOST_REPLAYS] = {ss_selected_step(selection, 0)};
    for (uint32_t i = 0; i < forecast->count; i++) steps[i] = forecast->steps[i].step;
    return ss_measure_core_gain(selection->profile, steps, forecast->count, forecast->cores, &forecast->core_gain);
}

static bool prepare_steps(ss_forecast *forecast) {
    preparation state = {.forecast = forecast, .machine = describe_machine(forecast)};
    const bool ok = for_steps(forecast, forecast->count, prepare_step, &state);
    for (size_t i = 0; i < SS_MOST_REPLAYS; i++) ss_producers_free(&state.producers[i]);
    return ok;
}

/* Fitting a step on itself would hide a bad replay. In real steps of many ops, the dispatch takes about as long as a
 * small op. */
static double guess_dispatch(const ss_model_step *step) {
    static const double share_of_small_op = 0.9;
    return step->replay.graph.tasks.count < MANY_OPS ? usual_dispatch_ns : share_of_small_op * mean_small_op_ns(step);
}

static bool calibrate(void *context, uint32_t item, uint32_t worker) {
    (void)worker;
    ss_forecast *forecast = context;
    ss_model_step *step = &forecast->steps[item];
    double others[SS_MOST_REPLAYS];
    size_t count = 0;
    for (size_t i = 0; i < forecast->count; i++) {
        if (&forecast->steps[i] != step)
            others[count++] = forecast->steps[i].own_dispatch_ns / mean_small_op_ns(&forecast->steps[i]);
    }
    step->unchanged.dispatch_ns = count ? median_of(others, count) * mean_small_op_ns(step) : guess_dispatch(step);
    if (!replay(step, step->unchanged, &step->replayed_ns)) return false;
    step->untraced_ns = step->replayed_ns;
    const ss_breakdown *breakdown = &forecast->usage->breakdown;
    /* What a traced span has beyond an untraced one is taken off the small ops and the dispatch. */
    const double excess_ns = step->replayed_ns * (1 - breakdown->own_span_ns / breakdown->traced_span_ns);
    if (!(excess_ns > 0)) return true;
    double bare_ns;
    if (!replay(step, (ss_change){.dispatch_ns = step->unchanged.dispatch_ns, .untraced_share = 1}, &bare_ns))
        return false;
    step->unchanged.untraced_share =
        bare_ns < step->replayed_ns ? fmin(excess_ns / (step->replayed_ns - bare_ns), most_untraced_share) : 0;
    return replay(step, step->unchanged, &step->untraced_ns);
}

static bool measure_replay_error(ss_forecast *forecast) {
    double spans[SS_MOST_REPLAYS];
    double replays[SS_MOST_REPLAYS];
    double errors[SS_MOST_REPLAYS];
    const uint32_t count = forecast->selected_count;
    if (!for_steps(forecast, count, calibrate, forecast)) return false;
    for (uint32_t i = 0; i < count; i++) {
        const ss_model_step *step = &forecast->steps[i];
        spans[i] = (double)step->step->span_ns;
        replays[i] = step->replayed_ns;
        errors[i] = spans[i] > 0 ? fabs(replays[i] / spans[i] - 1) : 0;
        if (!step->replay.graph.knows_inputs) forecast->flaw = SS_FLAW_NO_INPUTS;
        if (step->step->lacks_kernels) forecast->flaw = SS_FLAW_NO_KERNELS;
    }
    forecast->measured_ns = median_of(spans, count);
    forecast->replayed_ns = median_of(replays, count);
    forecast->error = median_of(errors, count);
    if (!forecast->flaw && forecast->error > worst_error) forecast->flaw = SS_FLAW_LARGE_ERROR;
    return true;
}

/* Only one kind's steps are replayed. The spans of the others are shared out to their ops, by time. */
static bool share_other_spans(ss_forecast *forecast) {
    const ss_selection *selection = forecast->usage->selection;
    const ss_profile *profile = selection->profile;
    if (selection->companions.count == 0) return true;
    forecast->other_ns = SS_NEW_ARRAY(double, profile->ops.count);
    if (!forecast->other_ns) return false;
    double all_ns = 0;
    for (const ss_companion *one = selection->companions.items; one != SS_END(selection->companions); one++) {
        for (uint32_t s = 0; s < one->steps.count; s++) {
            SS_EACH(i, profile->steps.items[one->steps.items[s]].executions) {
                const double ns = (double)ss_weighted_ns(profile, i) * one->calls / one->steps.count;
                forecast->other_ns[profile->executions.items[i].op] += ns;
                all_ns += ns;
            }
        }
    }
    /* Gaps between ops stay as they are. */
    const ss_breakdown *breakdown = &forecast->usage->breakdown;
    const double scale = breakdown->other_span_ns / fmax(fmax(all_ns, breakdown->other_traced_span_ns), 1);
    for (uint32_t i = 0; i < profile->ops.count; i++) forecast->other_ns[i] *= scale;
    return true;
}

bool ss_forecast_open(ss_forecast *forecast, const ss_usage *usage) {
    *forecast = (ss_forecast){.usage = usage,
                              .threads = SS_NEW_ARRAY(int64_t, usage->selection->profile->devices.count),
                              .cores = usage->machine.cores_available,
                              .core_gain.share = 1,
                              .measured_ns = NAN,
                              .replayed_ns = NAN,
                              .error = NAN};
    if (usage->kind != SS_NONE) forecast->pools = ss_thread_pools_of(usage->selection->profile, usage->kind);
    if (usage->selection->step_count == 0 || usage->breakdown.total_ns <= 0) {
        forecast->flaw = SS_FLAW_NO_STEPS;
        return true;
    }
    if (usage->occupancy.is_estimate) {
        forecast->flaw = SS_FLAW_SAMPLED;
        return measure_core_gain(forecast);
    }
    choose_steps(forecast);
    return forecast->threads && measure_core_gain(forecast) && prepare_steps(forecast) &&
           measure_replay_error(forecast) && share_other_spans(forecast);
}

void ss_forecast_free(ss_forecast *forecast) {
    for (size_t i = 0; i < forecast->count; i++) ss_replay_free(&forecast->steps[i].replay);
    free(forecast->threads);
    free(forecast->other_ns);
}

double ss_cpu_floor_ns(const ss_usage *usage) {
    return fmin(fmax(usage->machine.cores_used / usage->machine.cores_available, 0), 1) * usage->breakdown.total_ns;
}

double ss_spread_floor_ns(const ss_forecast *forecast) {
    const double gain = forecast->core_gain.share;
    const double share =
        ss_speed_of_cores(forecast->usage->machine.cores_used, gain) / ss_speed_of_cores(forecast->cores, gain);
    return fmin(fmax(share, 0), 1) * forecast->usage->breakdown.total_ns;
}

double ss_intra_op_speed(const ss_forecast *forecast, int64_t threads) {
    if (isnan(forecast->cores)) return 1;
    const double cores = threads ? fmin((double)threads, forecast->cores) : forecast->cores;
    return ss_speed_of_cores(fmax(cores, 1), intra_op_share * forecast->core_gain.share);
}

bool ss_pipeline_is_prefetched(const ss_usage *usage) {
    for (uint32_t i = 0; i < usage->pipeline.stages.count; i++) {
        if (ss_starts_with(usage->pipeline.stages.items[i].name, "Prefetch")) return true;
    }
    return false;
}

typedef struct {
    const ss_forecast *forecast;
    ss_change change;
    double shares[SS_MOST_REPLAYS];
} trial;

/* How many times as long small ops take as on one thread, where `parallelism` ops run at once in such a pool. */
static double handover_factor(const ss_forecast *forecast, double parallelism, int64_t threads) {
    const double crowding = fmax(log2((double)threads / fmax(forecast->cores, 1)), 0);
    return parallelism * (1 + handover_share * fmin(2 * (parallelism - 1), 1)) *
           (1 + (isnan(forecast->cores) ? 0 : crowding_share * crowding));
}

/* Completes `change` for this step. The traced times have the handovers of the pool that there was. */
static bool fit_change(const ss_forecast *forecast, const ss_model_step *step, ss_change *change) {
    change->dispatch_ns = step->unchanged.dispatch_ns;
    change->untraced_share = step->unchanged.untraced_share;
    const int64_t threads = change->threads ? change->threads : forecast->cpu_threads;
    if (threads == forecast->cpu_threads || forecast->cpu_threads == 0) return true;
    ss_change resized = step->unchanged;
    ss_change serial = step->unchanged;
    resized.threads = threads;
    serial.threads = 1;
    double resized_ns = step->untraced_ns;
    double serial_ns = step->untraced_ns;
    if ((forecast->cpu_threads > 1 && !replay(step, serial, &serial_ns)) ||
        (threads > 1 && !replay(step, resized, &resized_ns)))
        return false;
    const double after = handover_factor(forecast, threads > 1 ? fmax(serial_ns / resized_ns, 1) : 1, threads);
    const double before = handover_factor(forecast, fmax(serial_ns / step->untraced_ns, 1), forecast->cpu_threads);
    change->added_handover = isfinite(after / before) ? after / before - 1 : 0;
    return true;
}

/* Where the cores are unknown, gains from threads are upper bounds. */
static double added_waking_ns(const ss_forecast *forecast, const ss_model_step *step, int64_t threads) {
    if (!threads || isnan(forecast->cores)) return 0;
    return ((threads > 1) - (forecast->cpu_threads > 1)) * fmin(waking_ns, most_waking_share * step->untraced_ns);
}

static bool try_on_step(void *context, uint32_t item, uint32_t worker) {
    (void)worker;
    trial *state = context;
    const ss_model_step *step = &state->forecast->steps[item];
    ss_change change = state->change;
    double ns;
    if (!fit_change(state->forecast, step, &change) || !replay(step, change, &ns)) return false;
    ns = fmax(ns + added_waking_ns(state->forecast, step, change.threads), ns / 2);
    state->shares[item] = step->untraced_ns > 0 ? ns / step->untraced_ns : 1;
    return true;
}

/* The changed span as a share of the unchanged one, among the steps. */
typedef struct {
    double median, lowest, highest;
} span_shares;

static bool replay_change(const ss_forecast *forecast, ss_change change, span_shares *shares) {
    trial state = {.forecast = forecast, .change = change};
    if (!for_steps(forecast, forecast->selected_count, try_on_step, &state)) return false;
    *shares = (span_shares){.median = median_of(state.shares, forecast->selected_count), .lowest = INFINITY};
    for (uint32_t i = 0; i < forecast->selected_count; i++) {
        shares->lowest = fmin(shares->lowest, state.shares[i]);
        shares->highest = fmax(shares->highest, state.shares[i]);
    }
    return true;
}

/* With a prefetch nothing is waited for, but a reader in Python keeps an inter-op thread to itself, even asleep. */
static double *savings_with_prefetch(const ss_forecast *forecast, ss_change *change) {
    const ss_profile *profile = forecast->usage->selection->profile;
    double *savings = SS_NEW_ARRAY(double, profile->ops.count);
    for (uint32_t i = 0; savings && i < profile->ops.count; i++)
        savings[i] = profile->ops.items[i].waits_for == SS_WAITS_FOR_INPUT ? 1
                     : change->savings                                     ? change->savings[i]
                                                                           : 0;
    change->savings = savings;
    if (ss_slowest_python(&forecast->usage->python, SS_PYTHON_IN_PY_FUNC))
        change->threads = ss_max((change->threads ? change->threads : forecast->cpu_threads) - 1, 1);
    return savings;
}

static double saved_in_other_kinds(const ss_forecast *forecast, ss_scenario scenario) {
    const ss_profile *profile = forecast->usage->selection->profile;
    double ns = 0;
    for (uint32_t i = 0; forecast->other_ns && scenario.step.savings && i < profile->ops.count; i++) {
        const bool is_prefetched = scenario.prefetches && profile->ops.items[i].waits_for == SS_WAITS_FOR_INPUT;
        ns += is_prefetched ? 0 : forecast->other_ns[i] * scenario.step.savings[i];
    }
    return ns;
}

static double batch_ratio(ss_scenario scenario) { return scenario.batch.ratio > 0 ? scenario.batch.ratio : 1; }

/* A change that saves no work cannot beat the CPU time divided by the cores. Fewer threads save the handovers. */
static double floor_for(const ss_forecast *forecast, ss_scenario scenario) {
    if (scenario.spreads_ops) return ss_spread_floor_ns(forecast);
    if (scenario.step.savings || (scenario.step.threads && scenario.step.threads < forecast->cpu_threads)) return 0;
    return scenario.prefetches ? ss_cpu_floor_ns(forecast->usage) : ss_spread_floor_ns(forecast);
}

static double iteration_for(const ss_forecast *forecast, ss_scenario scenario, double span_share) {
    const ss_usage *usage = forecast->usage;
    const ss_breakdown *breakdown = &usage->breakdown;
    const double ratio = batch_ratio(scenario);
    const double input_ns = breakdown->ns[SS_PART_INPUT];
    double ns = breakdown->total_ns + breakdown->own_span_ns * (span_share - 1) -
                saved_in_other_kinds(forecast, scenario) +
                (scenario.batch.outside_ns + scenario.batch.python_ns) * (ratio - 1);
    if (scenario.prefetches && usage->feeder != SS_NONE) ns -= input_ns * ratio;
    /* A reader is as slow as before, wherever it runs. */
    if (!scenario.changes_input && ss_pipeline_is_prefetched(usage) &&
        input_ns > input_bound_share * breakdown->total_ns)
        ns = fmax(ns, breakdown->total_ns * ratio);
    if (!scenario.changes_input && scenario.prefetches) ns = fmax(ns, input_ns * ratio);
    return fmax(ns, floor_for(forecast, scenario));
}

bool ss_predict(const ss_forecast *forecast, ss_scenario scenario, ss_prediction *prediction) {
    *prediction = (ss_prediction){NAN, NAN, NAN, NAN, NAN};
    if (forecast->flaw) return true;
    ss_change change = scenario.step;
    double *savings = scenario.prefetches ? savings_with_prefetch(forecast, &change) : NULL;
    span_shares shares;
    const bool ok = (savings || !scenario.prefetches) && replay_change(forecast, change, &shares);
    free(savings);
    if (!ok) return false;
    const ss_usage *usage = forecast->usage;
    const double now_ns = usage->breakdown.total_ns;
    const double ns = fmax(iteration_for(forecast, scenario, shares.median), 1);
    /* The range covers the doubt about the time saved, the replay's error, and the spread between steps. */
    const double margin_ns = fmin(fabs(now_ns - ns), ns) * (saving_uncertainty + forecast->error);
    /* The program's own Python may as well take the same time with any batch. */
    const double fixed_python_ns = ns - scenario.batch.python_ns * (batch_ratio(scenario) - 1);
    const double longest_ns =
        fmax(fmax(ns + margin_ns, fixed_python_ns), iteration_for(forecast, scenario, shares.highest));
    const double shortest_ns =
        fmin(fmin(ns - margin_ns, fixed_python_ns), iteration_for(forecast, scenario, shares.lowest));
    const double same_examples_ns = now_ns * batch_ratio(scenario);
    *prediction = (ss_prediction){.span_ns = forecast->replayed_ns * shares.median,
                                  .iteration_ns = ns,
                                  .speedup = same_examples_ns / ns,
                                  .low = same_examples_ns / longest_ns,
                                  .high = same_examples_ns / fmax(shortest_ns, 1)};
    return true;
}

const ss_model_step *ss_typical_replay(const ss_forecast *forecast) {
    const ss_model_step *best = forecast->steps;
    for (const ss_model_step *step = best; step < forecast->steps + forecast->selected_count; step++) {
        if (fabs((double)step->step->span_ns - forecast->measured_ns) <
            fabs((double)best->step->span_ns - forecast->measured_ns))
            best = step;
    }
    return best;
}

ss_slot *ss_predict_schedule(const ss_forecast *forecast, ss_scenario scenario, const ss_model_step *step) {
    ss_change change = scenario.step;
    double *savings = scenario.prefetches ? savings_with_prefetch(forecast, &change) : NULL;
    ss_slot *slots = change.schedule = SS_NEW_ARRAY(ss_slot, step->replay.graph.tasks.count);
    const bool ok = slots && (savings || !scenario.prefetches) && fit_change(forecast, step, &change) &&
                    ss_replay_run(&step->replay, &change) != SS_UNKNOWN;
    free(savings);
    const double scale = step->untraced_ns > 0 ? (double)step->step->span_ns / step->untraced_ns : 1;
    for (uint32_t i = 0; ok && i < step->replay.graph.tasks.count; i++)
        slots[i] = (ss_slot){ss_round((double)slots[i].start_ns * scale), ss_round((double)slots[i].end_ns * scale)};
    if (ok) return slots;
    free(slots);
    return NULL;
}
