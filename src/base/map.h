/* A hash map from up to three ids to an index. A zeroed map is empty. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint32_t a, b, c;
} ss_key;

#define SS_KEY(first, second, third) ((ss_key){(first), (second), (third)})

typedef struct {
    struct ss_map_slot *slots;
    size_t slot_count, count;
} ss_map;

/* SS_NONE if the key is absent. */
uint32_t ss_map_get(const ss_map *map, ss_key key);
/* Starts to bring the key's place into the cache, for a lookup that comes soon. */
void ss_map_prefetch(const ss_map *map, ss_key key);
/* Adds or replaces. `value` must not be SS_NONE. */
bool ss_map_put(ss_map *map, ss_key key, uint32_t value);
void ss_map_free(ss_map *map);

uint64_t ss_hash(ss_bytes bytes);

/* Spreads the bits of `value`, so that sums of results make a fingerprint of a set. */
static inline uint64_t ss_mix(uint64_t value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9U;
    return value ^ value >> 32;
}

static inline ss_key ss_wide_key(uint64_t wide, uint32_t id) {
    return SS_KEY((uint32_t)wide, (uint32_t)(wide >> 32), id);
}
