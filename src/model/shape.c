#include "model/shape.h"

bool ss_outputs_intern(ss_profile *profile, const ss_numbers *encoded, ss_outputs likely, ss_outputs *id) {
    const ss_bytes bytes = {(const char *)encoded->items, encoded->count * sizeof(int64_t)};
    *id = likely;
    return ss_same(bytes, ss_pool_get(&profile->outputs, likely)) || ss_pool_add(&profile->outputs, bytes, id);
}

/* Points at the rank of output `slot`, or is NULL. An unknown slot is found only if there is just one. */
static const int64_t *find_output(const ss_profile *profile, ss_outputs outputs, int64_t slot) {
    if (outputs == 0) return NULL;
    const ss_bytes bytes = ss_pool_get(&profile->outputs, outputs);
    const int64_t *at = (const void *)bytes.data;
    const int64_t *end = at + bytes.size / sizeof *at;
    if (slot == SS_UNKNOWN_SLOT) return at + 2 + ss_max(at[1], 0) == end ? at + 1 : NULL;
    for (; at < end; at += 2 + ss_max(at[1], 0)) {
        if (at[0] == slot) return at + 1;
    }
    return NULL;
}

bool ss_outputs_have(const ss_profile *profile, ss_outputs outputs, int64_t slot) {
    return find_output(profile, outputs, slot) != NULL;
}

ss_shape ss_output_shape(const ss_profile *profile, ss_outputs outputs, int64_t slot) {
    const int64_t *rank = find_output(profile, outputs, slot);
    return rank ? (ss_shape){rank + 1, *rank} : SS_NO_SHAPE;
}

int64_t ss_shape_elements(ss_shape shape) {
    int64_t elements = shape.rank < 0 ? SS_UNKNOWN : 1;
    for (int64_t i = 0; i < shape.rank; i++) {
        elements = shape.dims[i] < 0 ? SS_UNKNOWN : ss_multiply(elements, shape.dims[i]);
    }
    return elements;
}

bool ss_shapes_conflict(ss_shape a, ss_shape b) {
    if (a.rank < 0 || b.rank < 0) return false;
    if (a.rank != b.rank) return true;
    for (int64_t i = 0; i < a.rank; i++) {
        if (a.dims[i] >= 0 && b.dims[i] >= 0 && a.dims[i] != b.dims[i]) return true;
    }
    return false;
}

void ss_shape_write(ss_text *out, ss_shape shape) {
    ss_text_put(out, shape.rank < 0 ? "?" : "[");
    for (int64_t i = 0; i < shape.rank; i++) {
        if (i > 0) ss_text_put(out, ",");
        if (shape.dims[i] < 0) {
            ss_text_put(out, "?");
        } else {
            ss_text_integer(out, shape.dims[i]);
        }
    }
    if (shape.rank >= 0) ss_text_put(out, "]");
}
