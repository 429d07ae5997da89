/* Writes protobuf's wire format. Tags are those of protobuf.h. */
#pragma once

#include "base/text.h"
#include "wire/protobuf.h"

static inline void ss_encode_varint(ss_text *out, uint64_t value) {
    enum { LONGEST = 10 };
    if (out->capacity - out->size <= LONGEST && !ss_text_grow(out, LONGEST)) return;
    for (; value >= 0x80; value >>= 7) out->data[out->size++] = (char)(value | 0x80);
    out->data[out->size++] = (char)value;
}

/* Leaves out a zero, as proto3 does. */
static inline void ss_encode_number(ss_text *out, uint64_t tag, int64_t value) {
    if (value == 0) return;
    ss_encode_varint(out, tag);
    ss_encode_varint(out, (uint64_t)value);
}

static inline void ss_put_little_endian(ss_text *out, uint64_t value, size_t size) {
    for (; size > 0; size--, value >>= 8) ss_text_add(out, (ss_bytes){&(char){(char)value}, 1});
}

void ss_encode_bytes(ss_text *out, uint64_t tag, ss_bytes bytes);
void ss_encode_packed(ss_text *out, uint64_t tag, const int64_t *values, size_t count);

/* What is added between these two becomes the contents of a field. `begin` gives the mark for `end`. */
size_t ss_encode_begin(ss_text *out, uint64_t tag);
void ss_encode_end(ss_text *out, size_t mark);
