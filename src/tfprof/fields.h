/* Short ways to read protos, and the tags of ExecMemory. */
#pragma once

#include "wire/tensorflow.h"

/* The four sums from MEMORY_SUMS on are numbered as the first four figures are. */
enum {
    MEMORY_MICROS = SS_VARINT(1),
    MEMORY_HOST_TEMPORARY = SS_VARINT(2),
    MEMORY_HOST_PERSISTENT = SS_VARINT(3),
    MEMORY_ACCELERATOR_TEMPORARY = SS_VARINT(4),
    MEMORY_ACCELERATOR_PERSISTENT = SS_VARINT(5),
    MEMORY_SUMS = 6,
    MEMORY_IN_USE = SS_VARINT(10),
    MEMORY_OUTPUT = SS_LENGTH(11),
};

/* The value of an integer field, or 0; the contents of another, or nothing. */
static inline int64_t number_in(const ss_wire *in, ss_bytes message, uint64_t tag) {
    return (int64_t)ss_wire_find(in, message, tag).number;
}

static inline ss_bytes bytes_in(const ss_wire *in, ss_bytes message, uint64_t tag) {
    return ss_wire_find(in, message, tag).bytes;
}

/* Like `ss_wire_next`, but passes over the fields with another tag. */
static inline bool next_with(ss_wire *in, uint64_t tag, ss_field *field) {
    while (ss_wire_next(in, field)) {
        if (field->tag == tag) return true;
    }
    return false;
}
