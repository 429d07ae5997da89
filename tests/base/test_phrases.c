#include <stdio.h>

#include "base/escape.h"
#include "base/units.h"
#include "support/unit.h"

static void units_roll_over_where_rounding_would(void **state) {
    (void)state;
    assert_string_equal(ss_duration_phrase(0).text, "0 ns");
    assert_string_equal(ss_duration_phrase(999).text, "999 ns");
    assert_string_equal(ss_duration_phrase(9996).text, "10.0 µs");
    assert_string_equal(ss_duration_phrase(999600).text, "1.00 ms");
    assert_string_equal(ss_duration_phrase(INT64_C(1800000000000)).text, "30.0 min");
    assert_string_equal(ss_duration_phrase(INT64_C(36000000000000)).text, "10.0 h");
    assert_string_equal(ss_scaled_phrase(52690944, "B").text, "52.7 MB");
    assert_string_equal(ss_scaled_phrase(12, "").text, "12");
    assert_string_equal(ss_count_phrase(-203530).text, "-203,530");
    assert_string_equal(ss_plural_phrase(1, "step").text, "1 step");
}

static void a_share_is_not_rounded_to_none_or_all_too_soon(void **state) {
    (void)state;
    assert_string_equal(ss_share_phrase(0).text, "0%");
    assert_string_equal(ss_share_phrase(0.0001).text, "<0.1%");
    assert_string_equal(ss_share_phrase(0.034).text, "3.4%");
    assert_string_equal(ss_share_phrase(0.997).text, "99.7%");
    assert_string_equal(ss_share_phrase(1).text, "100%");
}

static int64_t size_of(const char *text) {
    int64_t bytes = -1;
    ss_parse_size(text, &bytes);
    return bytes;
}

static void sizes_are_read_as_people_write_them(void **state) {
    (void)state;
    assert_int_equal(size_of("500M"), 500000000);
    assert_int_equal(size_of("1.5gb"), 1500000000);
    assert_int_equal(size_of("64 KiB"), 65536);
    assert_int_equal(size_of("4096"), 4096);
    assert_true(size_of("-1") == -1 && size_of("5X") == -1 && size_of("1e30") == -1 && size_of("") == -1);
}

static void check_escape(void (*escape)(ss_text *, ss_bytes), const char *text, const char *expected) {
    ss_text out = {0};
    escape(&out, ss_bytes_of(text));
    assert_string_equal(ss_text_string(&out), expected);
    ss_text_free(&out);
}

static void names_stay_text(void **state) {
    (void)state;
    check_escape(ss_escape_json, "a\"b\\\n\xff é", "a\\\"b\\\\\\u000a\\ufffd é");
    check_escape(ss_escape_json, "\xed\xa0\x80\xc0\xaf", "\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd");
    check_escape(ss_escape_terminal, "\033[2J\xc2\x9b\xff é", "\\x1b[2J\\u009b\\xff é");
    check_escape(ss_escape_shell, "runs/a-1", "runs/a-1");
    check_escape(ss_escape_shell, "it's $HOME", "'it'\\''s $HOME'");
}

static void integers_are_written_as_printf_does(void **state) {
    (void)state;
    ss_text out = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t power = 1;
        for (int k = 0; k < i / 4 % 19; k++) power *= 10;
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        const int64_t choices[] = {(int64_t)power, 1 - (int64_t)power, (int64_t)seed >> i % 61, INT64_MIN + i / 4};
        char expected[32];
        snprintf(expected, sizeof expected, "%lld", (long long)choices[i % 4]);
        out.size = 0;
        ss_text_integer(&out, choices[i % 4]);
        assert_string_equal(ss_text_string(&out), expected);
    }
    ss_text_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_roll_over_where_rounding_would),
        cmocka_unit_test(a_share_is_not_rounded_to_none_or_all_too_soon),
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(integers_are_written_as_printf_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
