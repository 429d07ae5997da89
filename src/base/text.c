#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool ss_text_grow(ss_text *text, size_t extra) {
    if (text->capacity - text->size > extra) return true;
    const size_t capacity = text->capacity * 2 + extra + 64;
    char *data = text->failed ? NULL : realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void ss_text_format(ss_text *text, const char *format, ...) {
    for (size_t room = 64; ss_text_grow(text, room);) {
        va_list arguments;
        va_start(arguments, format);
        const int size = vsnprintf(text->data + text->size, text->capacity - text->size, format, arguments);
        va_end(arguments);
        if (size < 0) {
            text->failed = true;
            return;
        }
        room = (size_t)size;
        if (room < text->capacity - text->size) {
            text->size += room;
            return;
        }
    }
}

enum { EIGHT_DIGITS = 100000000 };

/* Splits the number in two, then each half, then each quarter, all within one word. The first digit is its low byte. */
static uint64_t eight_digits(uint64_t value) {
    const uint64_t fours = value / 10000 | value % 10000 << 32;
    const uint64_t high_twos = fours * 10486 >> 20 & 0x7f0000007fU;
    const uint64_t twos = high_twos | (fours - 100 * high_twos) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

static char *write_digits(char *at, uint64_t value, bool pads) {
    const uint64_t digits = eight_digits(value);
    const int zeros = pads ? 0 : __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    const uint64_t letters = (digits | 0x3030303030303030U) >> 8 * zeros;
    memcpy(at, &letters, sizeof letters);
    return at + 8 - zeros;
}

/* Exports write millions of numbers, for which printf is ten times slower. */
void ss_text_integer(ss_text *text, int64_t value) {
    enum { ROOM = 24 };
    if (text->capacity - text->size <= ROOM && !ss_text_grow(text, ROOM)) return;
    char *at = text->data + text->size;
    if (value < 0) *at++ = '-';
    const uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    const uint64_t upper = size / EIGHT_DIGITS;
    if (upper >= EIGHT_DIGITS) at = write_digits(at, upper / EIGHT_DIGITS, false);
    if (upper) at = write_digits(at, upper % EIGHT_DIGITS, upper >= EIGHT_DIGITS);
    text->size = (size_t)(write_digits(at, size % EIGHT_DIGITS, upper > 0) - text->data);
}

void ss_text_repeat(ss_text *text, const char *string, size_t times) {
    for (size_t i = 0; i < times; i++) ss_text_put(text, string);
}

void ss_text_list(ss_text *text, const char *item) {
    if (text->size) ss_text_put(text, ", ");
    ss_text_put(text, item);
}

const char *ss_text_string(ss_text *text) {
    if (!text->data) return "";
    text->data[text->size] = '\0';
    return text->data;
}

bool ss_text_free(ss_text *text) {
    const bool ok = !text->failed;
    free(text->data);
    *text = (ss_text){0};
    return ok;
}
