/* A zero-copy cursor over protobuf's wire format.
 *
 * Cursors over one buffer share a fault. After the first malformed byte every one of them is at its end, so nested
 * loops need no checks: look at the fault once, afterwards. */
#pragma once

#include "base/vector.h"

typedef struct {
    const char *at; /* The field that could not be read, or NULL. */
    bool cut_off;   /* It runs past the end of the buffer, as opposed to being malformed. */
    const char *buffer_end;
} ss_wire_fault;

typedef struct {
    const char *at, *end;
    ss_wire_fault *fault;
} ss_wire;

/* A field's number and wire type as one value, to switch on. A field of the wrong type is then just unknown. */
#define SS_VARINT(number) ((number) << 3)
#define SS_FIXED64(number) ((number) << 3 | 1)
#define SS_LENGTH(number) ((number) << 3 | 2)
#define SS_FIXED32(number) ((number) << 3 | 5)

typedef struct {
    uint64_t tag;
    uint64_t number; /* The value of a varint or fixed field; the declared size of a length-delimited one. */
    ss_bytes bytes;  /* The contents of a length-delimited field. */
} ss_field;

static inline ss_wire ss_wire_open(ss_bytes buffer, ss_wire_fault *fault) {
    if (!buffer.data) buffer = SS_NO_BYTES;
    *fault = (ss_wire_fault){.buffer_end = buffer.data + buffer.size};
    return (ss_wire){buffer.data, buffer.data + buffer.size, fault};
}

/* A cursor over `bytes`, which lie within the buffer of `parent`. */
static inline ss_wire ss_wire_enter(const ss_wire *parent, ss_bytes bytes) {
    return (ss_wire){bytes.data, bytes.data + bytes.size, parent->fault};
}

/* The low seven bits of each byte, side by side. */
static inline uint64_t ss_join_septets(uint64_t word) {
    word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
    word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
    return (word & 0x0fffffffU) | (word & 0x0fffffff00000000U) >> 4;
}

__attribute__((always_inline)) static inline bool ss_wire_varint(ss_wire *in, uint64_t *value) {
    if (__builtin_expect(in->at < in->end && (signed char)*in->at >= 0, 1)) {
        *value = (uint64_t)*in->at++;
        return true;
    }
    uint64_t total = 0;
    unsigned shift = 0;
    if (in->end - in->at >= 8) { /* Each record has several times, of 8 to 10 bytes. */
        const uint64_t word = ss_load64(in->at);
        const uint64_t stops = ~word & 0x8080808080808080U;
        total = ss_join_septets(word & (stops ^ (stops - 1)));
        in->at += stops ? __builtin_ctzll(stops) / 8 + 1 : 8;
        *value = total;
        if (stops) return true;
        shift = 56;
    }
    for (; shift < 64 && in->at < in->end; shift += 7) {
        const unsigned char byte = (unsigned char)*in->at++;
        total |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = total;
            return true;
        }
    }
    return false;
}

/* Records the fault and returns false. */
__attribute__((nonnull)) static inline bool ss_wire_reject(ss_wire in, const char *field_start, bool ran_out) {
    in.fault->at = field_start;
    in.fault->cut_off = ran_out && in.end == in.fault->buffer_end;
    return false;
}

/* False at the end of the message, or on a fault. */
__attribute__((always_inline)) static inline bool ss_wire_next(ss_wire *in, ss_field *field) {
    const char *start = in->at;
    if (start >= in->end || in->fault->at) return false;
    field->bytes = SS_NO_BYTES;
    if (!ss_wire_varint(in, &field->tag)) return ss_wire_reject(*in, start, in->at == in->end);
    const unsigned type = field->tag & 7;
    if (field->tag < 8) return ss_wire_reject(*in, start, false);
    if (type == 0 || type == 2) {
        if (!ss_wire_varint(in, &field->number)) return ss_wire_reject(*in, start, in->at == in->end);
        if (type == 0) return true;
        if (field->number > (uint64_t)(in->end - in->at)) return ss_wire_reject(*in, start, true);
        field->bytes = (ss_bytes){in->at, (size_t)field->number};
        in->at += field->number;
        return true;
    }
    if (type != 1 && type != 5) return ss_wire_reject(*in, start, false);
    const ptrdiff_t size = type == 1 ? 8 : 4;
    if (in->end - in->at < size) return ss_wire_reject(*in, start, true);
    field->number = type == 1 ? ss_load64(in->at) : ss_load32(in->at);
    in->at += size;
    return true;
}

/* The last field with `tag` in `message`. If there is none, its number is 0 and its bytes are empty. */
static inline ss_field ss_wire_find(const ss_wire *parent, ss_bytes message, uint64_t tag) {
    ss_field found = {.bytes = SS_NO_BYTES};
    ss_wire in = ss_wire_enter(parent, message);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == tag) found = field;
    }
    return found;
}

/* Appends the values of field `number`, packed or not. */
bool ss_collect_integers(ss_wire in, uint64_t number, ss_numbers *values);

/* For probes, which see only the start of a file: like `ss_wire_next`, but a field that runs past the end of `*rest`
 * is given as far as it goes. Advances `*rest`. */
bool ss_wire_peek(ss_bytes *rest, ss_field *field);
/* The first field with `tag` that `ss_wire_peek` reaches. */
bool ss_wire_peek_for(ss_bytes message, uint64_t tag, ss_field *field);
