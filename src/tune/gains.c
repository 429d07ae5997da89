#include "tune/gains.h"

#include <math.h>

/* A few runs can agree by chance, so the noise includes two assumed runs that are 6% off. */
enum { ASSUMED_RUNS = 2, LEAST_SWITCHED_CALLS = 4 };
static const double assumed_spread = 0.06;

bool ss_add_run_time(ss_run_times *times, double start, double work) {
    static const double least = 1e-6; /* So that each has a logarithm. */
    return SS_PUSH(times->starts, fmax(start, least)) && SS_PUSH(times->works, fmax(work, least));
}

void ss_run_times_free(ss_run_times *times) {
    free(times->starts.items);
    free(times->works.items);
}

static ss_log_sample starts_of(const ss_run_times *times) {
    return ss_log_sample_of(times->starts.items, times->starts.count);
}

static ss_log_sample works_of(const ss_run_times *times) {
    return ss_log_sample_of(times->works.items, times->works.count);
}

void ss_add_to_noise(ss_run_noise *noise, const ss_run_times *times) {
    if (times->works.count == 0) return;
    noise->start_squares += starts_of(times).squares;
    noise->work_squares += works_of(times).squares;
    noise->degrees_of_freedom += (int)times->works.count - 1;
}

static double variance_of(double squares, ss_run_noise noise) {
    return (squares + ASSUMED_RUNS * assumed_spread * assumed_spread) / (noise.degrees_of_freedom + ASSUMED_RUNS);
}

static ss_interval ratio_of(ss_log_sample above, ss_log_sample below, double squares, ss_run_noise noise) {
    if (above.count < 1 || below.count < 1) return (ss_interval){NAN, NAN, NAN};
    const double error = sqrt(variance_of(squares, noise) * (1 / above.count + 1 / below.count));
    const double margin = exp(error * ss_standard_errors_for(noise.degrees_of_freedom + ASSUMED_RUNS, 1));
    const double value = exp(above.mean - below.mean);
    return (ss_interval){value, value / margin, value * margin};
}

ss_interval ss_work_gain(const ss_run_times *before, const ss_run_times *after, ss_run_noise noise) {
    return ratio_of(works_of(before), works_of(after), noise.work_squares, noise);
}

static ss_log_sample sample_of(ss_switched_side side) {
    const double mean = side.logarithms / side.calls;
    return (ss_log_sample){side.calls, mean, fmax(side.squares - side.calls * mean * mean, 0)};
}

ss_interval ss_switched_gain(const ss_step_timeline *timeline, double seconds) {
    const ss_switched_side plain = timeline->plain;
    const ss_switched_side changed = timeline->changed;
    if (!(plain.calls >= LEAST_SWITCHED_CALLS && changed.calls >= LEAST_SWITCHED_CALLS))
        return (ss_interval){NAN, NAN, NAN};
    const double calls = plain.calls + changed.calls;
    const ss_interval each = ss_ratio_interval(sample_of(plain), sample_of(changed), assumed_spread,
                                               ss_standard_errors_for((int)fmin(calls - 1, 100), 1));
    /* Had every call been plain. */
    const double in_calls = plain.seconds / plain.calls * calls;
    const double rest = fmax(seconds - plain.seconds - changed.seconds, 0);
    return (ss_interval){(rest + in_calls) / (rest + in_calls / each.value),
                         (rest + in_calls) / (rest + in_calls / each.low),
                         (rest + in_calls) / (rest + in_calls / each.high)};
}

ss_interval ss_overall_gain(ss_interval work_gain, const ss_run_times *before, const ss_run_times *after,
                            ss_run_noise noise, bool counts_start) {
    const ss_interval slower_start = ratio_of(starts_of(after), starts_of(before), noise.start_squares, noise);
    const double own_start = ss_geometric_mean(starts_of(before));
    const double added = slower_start.low > 1 ? own_start * (slower_start.value - 1) : 0;
    const double start = counts_start ? own_start : 0;
    const double work = ss_geometric_mean(works_of(before));
    return (ss_interval){(start + work) / (start + added + work / work_gain.value),
                         (start + work) / (start + added + work / work_gain.low),
                         (start + work) / (start + added + work / work_gain.high)};
}

double ss_pairs_needed(double work_gain, ss_run_noise noise) {
    /* The normal quantiles for 97.5% and for 90%, added, and a little more for a small sample. */
    static const double standard_errors = 3.6;
    return ceil(2 * variance_of(noise.work_squares, noise) * pow(standard_errors / log(work_gain), 2));
}
