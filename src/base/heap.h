/* A binary heap with the lowest key first. A zeroed vector is an empty one. */
#pragma once

#include "base/sort.h"

static inline bool ss_heap_push(ss_keyed_vector *heap, ss_keyed item) {
    if (!SS_PUSH(*heap, item)) return false;
    uint32_t at = heap->count - 1;
    for (; at > 0 && heap->items[(at - 1) / 2].key > item.key; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
    return true;
}

/* The heap must not be empty. */
static inline ss_keyed ss_heap_pop(ss_keyed_vector *heap) {
    const ss_keyed lowest = heap->items[0];
    const ss_keyed moved = heap->items[--heap->count];
    uint32_t at = 0;
    for (uint32_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].key < heap->items[child].key;
        if (heap->items[child].key >= moved.key) break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = moved;
    return lowest;
}
