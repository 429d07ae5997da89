/* The text that a timeline shows for a tensor. */
#include <inttypes.h>

#include "tfprof/fields.h"
#include "tfprof/steps.h"
#include "wire/dtype.h"

enum { DEEPEST = 3 };

/* A list of these ends with a zeroed one. */
typedef struct layout {
    uint64_t tag;
    const char *name;
    enum { SIGNED, UNSIGNED, FLAG, DTYPE, TEXT, MESSAGE } kind;
    const struct layout *fields;
} layout;

static const layout dim[] = {{PB_DIM_SIZE, "size", SIGNED, NULL}, {PB_DIM_NAME, "name", TEXT, NULL}, {0}};
static const layout shape[] = {
    {PB_SHAPE_DIM, "dim", MESSAGE, dim}, {PB_SHAPE_UNKNOWN_RANK, "unknown_rank", FLAG, NULL}, {0}};
static const layout buffer[] = {{PB_BUFFER_REQUESTED, "requested_bytes", SIGNED, NULL},
                                {PB_BUFFER_ALLOCATED, "allocated_bytes", SIGNED, NULL},
                                {PB_BUFFER_ALLOCATOR, "allocator_name", TEXT, NULL},
                                {PB_BUFFER_ID, "allocation_id", SIGNED, NULL},
                                {PB_BUFFER_SINGLE_REFERENCE, "has_single_reference", FLAG, NULL},
                                {PB_BUFFER_ADDRESS, "ptr", UNSIGNED, NULL},
                                {0}};
static const layout tensor[] = {{PB_TENSOR_DTYPE, "dtype", DTYPE, NULL},
                                {PB_TENSOR_SHAPE, "shape", MESSAGE, shape},
                                {PB_DESCRIPTION_BUFFER, "allocation_description", MESSAGE, buffer},
                                {0}};

static void write_value(ss_text *out, const layout *known, ss_field field) {
    const char *dtype = known->kind == DTYPE ? ss_dtype_name(field.number) : NULL;
    if (dtype) {
        ss_text_put(out, dtype);
        if (ss_dtype_is_reference(field.number)) ss_text_put(out, "_REF");
    } else if (known->kind == TEXT) {
        ss_text_add(out, field.bytes);
    } else if (known->kind == FLAG) {
        ss_text_put(out, field.number ? "true" : "false");
    } else if (known->kind == UNSIGNED) {
        ss_text_format(out, "%" PRIu64, field.number);
    } else {
        ss_text_integer(out, (int64_t)field.number);
    }
}

void ss_tfprof_describe_tensor(ss_wire description, ss_text *out) {
    struct level {
        ss_wire in;
        const layout *fields;
    } open[DEEPEST] = {{description, tensor}};
    for (size_t depth = 0;;) {
        ss_field field;
        if (!ss_wire_next(&open[depth].in, &field)) {
            if (depth == 0) return;
            ss_text_repeat(out, "  ", --depth);
            ss_text_put(out, "}\n");
            continue;
        }
        const layout *known = open[depth].fields;
        while (known->name && known->tag != field.tag) known++;
        if (!known->name) continue;
        ss_text_repeat(out, "  ", depth);
        ss_text_put(out, known->name);
        ss_text_put(out, known->fields ? " {" : ": ");
        if (known->fields) {
            open[++depth] = (struct level){ss_wire_enter(&description, field.bytes), known->fields};
        } else {
            write_value(out, known, field);
        }
        ss_text_put(out, "\n");
    }
}
