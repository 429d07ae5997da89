/* The fields of the protos that more than one file here reads or writes. */
#pragma once

#include "wire/protobuf.h"

enum { ENTRY_NUMBER = SS_VARINT(1), ENTRY_NAME = SS_LENGTH(1) };
enum { ENTRY_VALUE = SS_LENGTH(2), ENTRY_NUMBER_VALUE = SS_VARINT(2) };

enum { SHAPE_DIM = SS_LENGTH(2), SHAPE_UNKNOWN_RANK = SS_VARINT(3), DIM_SIZE = SS_VARINT(1) };
enum { NODE_DEF_ATTRIBUTE = SS_LENGTH(5) };

enum { METADATA_STEP_STATS = SS_LENGTH(1) };
enum { STATS_ROW = SS_LENGTH(1), ROW_NAME = SS_LENGTH(1), ROW_RECORD = SS_LENGTH(2) };
enum {
    RECORD_NAME = SS_LENGTH(1),
    RECORD_START = SS_VARINT(2),
    RECORD_OP_END = SS_VARINT(4),
    RECORD_END = SS_VARINT(5),
    RECORD_ALLOCATOR = SS_LENGTH(6),
    RECORD_OUTPUT = SS_LENGTH(7),
    RECORD_LABEL = SS_LENGTH(8),
    RECORD_MEMORY_STATS = SS_LENGTH(12),
};
enum { OUTPUT_SLOT = SS_VARINT(1), OUTPUT_TENSOR = SS_LENGTH(3) };
enum { TENSOR_DTYPE = SS_VARINT(1), TENSOR_SHAPE = SS_LENGTH(2), TENSOR_BUFFER = SS_LENGTH(4) };
enum {
    BUFFER_REQUESTED = SS_VARINT(1),
    BUFFER_ALLOCATED = SS_VARINT(2),
    BUFFER_ALLOCATOR = SS_LENGTH(3),
    BUFFER_ID = SS_VARINT(4),
    BUFFER_SINGLE_REFERENCE = SS_VARINT(5),
    BUFFER_ADDRESS = SS_VARINT(6),
};
enum { ALLOCATION_MICROS = SS_VARINT(1), ALLOCATION_BYTES = SS_VARINT(2) };

enum { CODE_FRAME = SS_LENGTH(1) };
enum {
    FRAME_FILE = SS_LENGTH(1),
    FRAME_LINE = SS_VARINT(2),
    FRAME_FUNCTION = SS_LENGTH(3),
    FRAME_CODE = SS_LENGTH(4),
    FRAME_FUNCTION_LINE = SS_VARINT(5),
    FRAME_FILE_ID = SS_VARINT(6),
    FRAME_FUNCTION_ID = SS_VARINT(7),
    FRAME_CODE_ID = SS_VARINT(8),
};

enum {
    PROFILE_NODE = SS_LENGTH(1),
    PROFILE_HAS_STACKS = SS_VARINT(2),
    PROFILE_STEPS = 3,
    PROFILE_STRING = SS_LENGTH(4),
    PROFILE_MISSES_STREAMS = SS_VARINT(5),
};
enum {
    NODE_NAME = SS_LENGTH(1),
    NODE_INPUT = SS_LENGTH(2),
    NODE_SHAPE = 4,
    NODE_TYPE = SS_LENGTH(5),
    NODE_DEVICE = SS_LENGTH(6),
    NODE_HOST = SS_LENGTH(7),
    NODE_FLOAT_OPS = SS_VARINT(8),
    NODE_OP = SS_LENGTH(9),
    NODE_STACK = SS_LENGTH(10),
    NODE_ATTRIBUTE = SS_LENGTH(11),
    NODE_EXEC = SS_LENGTH(12),
    NODE_ID = SS_VARINT(13),
    NODE_SLOT = SS_LENGTH(14),
    NODE_OUTPUT_SHAPE = SS_LENGTH(15),
};
enum {
    EXEC_RUNS = SS_VARINT(1),
    EXEC_START = SS_VARINT(2),
    EXEC_END = SS_VARINT(3),
    EXEC_ON_STREAM = SS_LENGTH(4),
    EXEC_ON_EXECUTOR = SS_LENGTH(5),
    EXEC_ROW = SS_LENGTH(6),
    EXEC_MEMORY = SS_LENGTH(7),
    EXEC_ALLOCATION = SS_LENGTH(11),
};
enum { TIMES_TUPLE = SS_LENGTH(1), TUPLE_VALUES = 1 };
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
