#include "base/trend.h"
#include "support/unit.h"

static void points_out_of_order_leave_the_slope_alone(void **state) {
    (void)state;
    enum { COUNT = 40 };
    const int64_t strays[] = {INT64_MIN, -1000, 0, 110, 1000, INT64_MAX};
    for (size_t stray = 0; stray < sizeof strays / sizeof *strays; stray++) {
        ss_keyed points[COUNT];
        for (int64_t i = 0; i < COUNT; i++) points[i] = (ss_keyed){100 + i, 3 * i};
        points[25] = (ss_keyed){strays[stray], -5000};
        const ss_trend trend = ss_find_trend(points, COUNT);
        assert_true(trend.grows);
        assert_true(trend.slope == 3);
        assert_true(trend.noise == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(points_out_of_order_leave_the_slope_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
