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

/* Exports write millions of numbers, for which printf is several times slower. */
void ss_text_integer(ss_text *text, int64_t value) {
    enum { ROOM = 24 };
    if (text->capacity - text->size <= ROOM && !ss_text_grow(text, ROOM)) return;
    char digits[2 * ROOM] = {0};
    char *const end = digits + ROOM;
    char *at = end;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0) *--at = '-';
    /* A copy of fixed size needs no call. */
    memcpy(text->data + text->size, at, ROOM);
    text->size += (size_t)(end - at);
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
