/* Growable arrays. A zeroed one is empty; free it with `free(vector.items)`. Growing may move the items. */
#pragma once

#include <stdlib.h>

#include "base/bytes.h"

#define SS_VECTOR(type)           \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }

/* Makes room for `wanted` items in all. */
#define SS_RESERVE(vector, wanted)                                \
    (((size_t)(wanted) <= (vector).capacity && (vector).items) || \
     ss_vector_grow(&(vector).items, &(vector).capacity, (wanted), sizeof *(vector).items))

#define SS_PUSH(vector, ...) \
    (SS_RESERVE(vector, (size_t)(vector).count + 1) && ((vector).items[(vector).count++] = (__VA_ARGS__), true))

#define SS_LAST(vector) (&(vector).items[(vector).count - 1])
/* Past the last item. C17 does not allow adding even 0 to the null pointer of an empty vector. */
#define SS_END(vector) ((vector).count ? (vector).items + (vector).count : (vector).items)

/* A zeroed array to free with `free`. NULL means that memory ran out, also when `count` is 0. */
#define SS_NEW_ARRAY(type, count) ((type *)calloc((size_t)(count) + 1, sizeof(type)))

typedef SS_VECTOR(uint32_t) ss_indices;
typedef SS_VECTOR(int64_t) ss_numbers;

/* Some consecutive items of a vector. */
typedef struct {
    uint32_t first, count;
} ss_range;

#define SS_EACH(index, range) for (uint32_t index = (range).first; index < (range).first + (range).count; index++)

bool ss_vector_grow(void *items_address, uint32_t *capacity, size_t wanted, size_t item_size);
/* An array with every bit set, to free with `free`. It suits hash tables better than calloc, whose pages fault once
 * when they are read and again when they are written. */
void *ss_new_vacant(size_t count, size_t item_size);
/* An array of `count` times SS_NONE, to free with `free`. */
uint32_t *ss_new_indices(size_t count);
