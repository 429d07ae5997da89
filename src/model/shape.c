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

void ss_outputs_write(ss_text *out, const ss_profile *profile, ss_outputs outputs) {
    if (outputs == 0) return;
    const ss_bytes bytes = ss_pool_get(&profile->outputs, outputs);
    const int64_t *first = (const void *)bytes.data;
    int64_t expected_slot = 0;
    for (const int64_t *at = first; at < first + bytes.size / sizeof *at; at += 2 + ss_max(at[1], 0)) {
        if (at != first) ss_text_put(out, " ");
        if (at[0] != expected_slot) ss_text_format(out, "%lld:", (long long)at[0]);
        ss_shape_write(out, (ss_shape){at + 2, at[1]});
        expected_slot = ss_add(at[0], 1);
    }
}

bool ss_outputs_parse(ss_bytes text, ss_numbers *encoded) {
    for (int64_t slot = 0; text.size > 0; slot = ss_add(slot, 1)) {
        ss_bytes word = ss_head(text, ss_find(text, " "));
        text = ss_after(text, word.size + 1);
        if (ss_parse_integer(ss_head(word, ss_find(word, ":")), &slot)) word = ss_after(word, ss_find(word, ":") + 1);
        if (!SS_PUSH(*encoded, slot) || !SS_PUSH(*encoded, ss_starts_with(word, "[") ? 0 : -1)) return false;
        const uint32_t rank_at = encoded->count - 1;
        for (word = ss_after(ss_head(word, ss_find(word, "]")), 1); word.size > 0 && encoded->items[rank_at] >= 0;
             word = ss_after(word, ss_find(word, ",") + 1)) {
            int64_t size = -1;
            ss_parse_count(ss_head(word, ss_find(word, ",")), &size);
            if (!SS_PUSH(*encoded, size)) return false;
            encoded->items[rank_at]++;
        }
    }
    return true;
}
