/* A growing string. A zeroed one is empty. Once memory runs out, additions do nothing and `failed` stays set. */
#pragma once

#include "base/bytes.h"

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} ss_text;

bool ss_text_grow(ss_text *text, size_t extra);

static inline void ss_text_add(ss_text *text, ss_bytes bytes) {
    if (text->capacity - text->size <= bytes.size && !ss_text_grow(text, bytes.size)) return;
    memcpy(text->data + text->size, bytes.data, bytes.size);
    text->size += bytes.size;
}

static inline void ss_text_put(ss_text *text, const char *string) { ss_text_add(text, ss_bytes_of(string)); }

static inline ss_bytes ss_text_bytes(const ss_text *text) {
    return text->data ? (ss_bytes){text->data, text->size} : SS_NO_BYTES;
}

void ss_text_format(ss_text *text, const char *format, ...) SS_PRINTF(2, 3);
void ss_text_integer(ss_text *text, int64_t value);
void ss_text_repeat(ss_text *text, const char *string, size_t times);
/* Adds `item`, after a comma unless the text is empty. */
void ss_text_list(ss_text *text, const char *item);
/* The contents with a final NUL, borrowed until the next addition. */
const char *ss_text_string(ss_text *text);
/* Returns whether every addition succeeded. */
bool ss_text_free(ss_text *text);
