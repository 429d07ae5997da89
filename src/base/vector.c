#include "base/vector.h"

bool ss_vector_grow(void *items_address, uint32_t *capacity, size_t wanted, size_t item_size) {
    if (wanted >= SS_NONE) return false;
    size_t grown = *capacity ? (size_t)*capacity * 2 : 16;
    if (grown < wanted || grown >= SS_NONE) grown = wanted;

    void *items;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, grown * item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = (uint32_t)grown;
    return true;
}

uint32_t *ss_new_indices(size_t count) {
    uint32_t *indices = malloc((count + 1) * sizeof *indices);
    if (indices) memset(indices, 0xff, (count + 1) * sizeof *indices);
    return indices;
}
