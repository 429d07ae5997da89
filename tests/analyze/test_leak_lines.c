#include "analyze/memory/leaks/lines.h"
#include "support/unit.h"

enum { POINTS = 101, LINES = 2, SLOWS_AT = 60 };

/* Line 0 gains 6 MB a second and line 1 gains 1 MB. Later each goes on at its percentage of that. */
static ss_line_growth measure(int64_t main_percent, int64_t lesser_percent) {
    ss_snapshot snapshots[POINTS];
    ss_heap_change changes[POINTS * LINES];
    ss_heap_source sources[LINES] = {{.line = 0}, {.line = 1}};
    for (uint32_t i = 0; i < POINTS; i++) {
        snapshots[i] = (ss_snapshot){.time_ns = i * INT64_C(1000000000), .changes = {i * LINES, LINES}};
        changes[i * LINES] = (ss_heap_change){.source = 0, .bytes = 60000 * (i > SLOWS_AT ? main_percent : 100)};
        changes[i * LINES + 1] = (ss_heap_change){.source = 1, .bytes = 10000 * (i > SLOWS_AT ? lesser_percent : 100)};
    }
    const ss_profile profile = {.snapshots = {.items = snapshots, .count = POINTS},
                                .heap_changes = {.items = changes, .count = POINTS * LINES},
                                .heap_sources = {.items = sources, .count = LINES}};
    const ss_sampled_process process = {.heap = {.snapshots = {0, POINTS}, .sources = {0, LINES}}};
    ss_line_growth growth;
    assert_true(
        ss_measure_line_growth((ss_stretch){.profile = &profile, .process = &process, .to_ns = INT64_MAX}, &growth));
    return growth;
}

static void lines_that_slow_together_count_together(void **state) {
    (void)state;
    const ss_line_growth growth = measure(47, 53);
    assert_int_equal(growth.count, 2);
    assert_int_equal(growth.lines[0].frame, 0);
    assert_int_equal(measure(47, 47).count, 0);
}

static void a_cache_that_fills_is_not_counted_with_a_leak(void **state) {
    (void)state;
    const ss_line_growth growth = measure(20, 100);
    assert_int_equal(growth.count, 1);
    assert_int_equal(growth.lines[0].frame, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_that_slow_together_count_together),
                                       cmocka_unit_test(a_cache_that_fills_is_not_counted_with_a_leak)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
