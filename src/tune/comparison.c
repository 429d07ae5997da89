#include "tune/comparison.h"

#include <math.h>

static const double negligible = 1e-6;
static const double exact_tolerance = 1e-3;
/* A few baselines show only part of what runs can differ by. */
static const double noise_allowance = 4;
/* Beyond this, that allowance would let wrong results through. */
static const double most_noise = 0.05;

static double difference_of(const ss_step_result *a, const ss_step_result *b) {
    if (a->count != b->count) return 1;
    double apart = 0;
    double sizes[2] = {0};
    for (uint32_t i = 0; i < a->count; i++) {
        apart = hypot(apart, a->values[i] - b->values[i]);
        sizes[0] = hypot(sizes[0], a->values[i]);
        sizes[1] = hypot(sizes[1], b->values[i]);
    }
    return apart > negligible ? apart / fmax(sizes[0], sizes[1]) : 0;
}

static double noise_of(const ss_step_result *first, const ss_trial_report *baselines, size_t count) {
    double most = 0;
    for (size_t i = 1; i < count; i++) {
        const ss_step_result *other = ss_find_step_result(&baselines[i], first->name);
        if (other) most = fmax(most, difference_of(first, other));
    }
    return most;
}

ss_result_match ss_compare_results(const ss_trial_report *trial, const ss_trial_report *baselines, size_t count,
                                   bool may_round) {
    double early_noise = 0;
    for (uint32_t i = 0; i < baselines->results.count; i++) {
        const ss_step_result *result = &baselines->results.items[i];
        if (result->is_early) early_noise = fmax(early_noise, noise_of(result, baselines, count));
    }
    if (early_noise > most_noise) return (ss_result_match){.agreement = SS_TOO_NOISY};
    /* Training blows any difference up, so later steps count only for as long as the baselines are the same. */
    bool is_exact = !may_round && early_noise <= negligible;
    ss_result_match found = {.agreement = SS_NO_RESULTS};
    for (uint32_t i = 0; i < baselines->results.count; i++) {
        const ss_step_result *expected = &baselines->results.items[i];
        const ss_step_result *given = ss_find_step_result(trial, expected->name);
        is_exact &= noise_of(expected, baselines, count) <= negligible;
        if (!given || (!expected->is_early && !is_exact)) continue;
        const double difference = difference_of(expected, given);
        if (difference > (is_exact ? exact_tolerance : expected->tolerance) + noise_allowance * early_noise)
            return (ss_result_match){.agreement = SS_OTHER_RESULTS, .name = expected->name, .difference = difference};
        found.agreement = SS_SAME_RESULTS;
    }
    found.is_whole = is_exact && found.agreement == SS_SAME_RESULTS;
    if (baselines->misses_main_kind && !is_exact) found.agreement = SS_NO_RESULTS;
    return found;
}
