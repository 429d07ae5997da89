/* The arithmetic behind `tune`'s verdicts. */
#include <math.h>

#include "base/text.h"
#include "support/unit.h"
#include "tune/comparison.h"
#include "tune/gains.h"

/* Each run has two early losses and a late one. The last of them is the trial. */
static ss_agreement compare(const double (*runs)[3], size_t count, bool may_round) {
    ss_pool names = {0};
    ss_trial_report reports[4] = {0};
    for (size_t run = 0; run < count; run++) {
        ss_text lines = {0};
        for (int i = 0; i < 3; i++)
            ss_text_format(&lines,
                           "{\"result\": \"loss %d\", \"values\": [%.9f], \"tolerance\": 0.001, \"is_early\": %s}\n", i,
                           runs[run][i], i < 2 ? "true" : "false");
        ss_text_put(&lines, "{\"result\": \"cut o");
        assert_true(ss_parse_trial_report(ss_text_bytes(&lines), &names, &reports[run]));
        ss_text_free(&lines);
    }
    const ss_agreement found = ss_compare_results(&reports[count - 1], reports, count - 1, may_round).agreement;
    for (size_t run = 0; run < count; run++) ss_trial_report_free(&reports[run]);
    ss_pool_free(&names);
    return found;
}

#define COMPARE(may_round, ...) compare((const double[][3]){__VA_ARGS__}, 3, may_round)

static void rounding_passes_and_a_real_difference_does_not(void **state) {
    (void)state;
    assert_int_equal(COMPARE(true, {2, 1, 0.5}, {2, 1, 0.5}, {2.0001, 1.0001, 0.4}), SS_SAME_RESULTS);
    assert_int_equal(COMPARE(true, {2, 1, 0.5}, {2, 1, 0.5}, {2, 1.01, 0.5}), SS_OTHER_RESULTS);
    assert_int_equal(COMPARE(false, {2, 1, 0.5}, {2, 1, 0.5}, {2, 1, 0.4}), SS_OTHER_RESULTS);
}

static void what_the_baselines_differ_by_is_allowed_for(void **state) {
    (void)state;
    assert_int_equal(COMPARE(false, {2, 1, 0.5}, {2.02, 1, 0.3}, {2, 1.02, 0.9}), SS_SAME_RESULTS);
    assert_int_equal(COMPARE(false, {2, 1, 0.5}, {2.02, 1, 0.3}, {2, 1.1, 0.5}), SS_OTHER_RESULTS);
    assert_int_equal(COMPARE(false, {2, 1, 0.5}, {3, 1, 0.5}, {2, 1, 0.5}), SS_TOO_NOISY);
}

static ss_interval gain_of(double start_after, double work_after, bool counts_start) {
    ss_run_times before = {0};
    ss_run_times after = {0};
    for (int i = 0; i < 5; i++)
        assert_true(ss_add_run_time(&before, 2, 4) && ss_add_run_time(&after, start_after, work_after));
    ss_run_noise noise = {0};
    ss_add_to_noise(&noise, &before);
    ss_add_to_noise(&noise, &after);
    const ss_interval gain =
        ss_overall_gain(ss_work_gain(&before, &after, noise), &before, &after, noise, counts_start);
    ss_run_times_free(&before);
    ss_run_times_free(&after);
    return gain;
}

static void a_gain_is_of_the_whole_run_and_pays_for_a_slower_start(void **state) {
    (void)state;
    assert_true(fabs(gain_of(2, 1, true).value - 6.0 / 3) < 1e-9);
    assert_true(fabs(gain_of(2, 1, false).value - 4) < 1e-9);
    assert_true(fabs(gain_of(5, 1, true).value - 1) < 1e-9);
    /* Runs that agree exactly do not make a gain of 1% certain. */
    assert_true(gain_of(2, 3.96, true).low < 1);
}

static void a_window_begins_after_the_steps_have_settled(void **state) {
    (void)state;
    ss_step_timeline *timeline = calloc(1, sizeof *timeline);
    assert_non_null(timeline);
    timeline->count = 3000;
    for (int i = 1; i < 3000; i++) timeline->ends[i] = timeline->ends[i - 1] + (i < 10 ? 0.5 : 0.01);
    const ss_step_window window = ss_steady_window(timeline, 1);
    assert_in_range(window.first, 50, 51);
    assert_int_equal(window.last, 3 * window.first);
    assert_int_equal(ss_steady_window(timeline, INFINITY).last, 3000);
    free(timeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_passes_and_a_real_difference_does_not),
        cmocka_unit_test(what_the_baselines_differ_by_is_allowed_for),
        cmocka_unit_test(a_gain_is_of_the_whole_run_and_pays_for_a_slower_start),
        cmocka_unit_test(a_window_begins_after_the_steps_have_settled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
