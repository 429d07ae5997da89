#include "base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct ss_map_slot {
    ss_key key;
    uint32_t value_plus_one; /* 0 marks an empty slot. */
};

uint64_t ss_hash(ss_bytes bytes) { return XXH3_64bits(bytes.data, bytes.size); }

static struct ss_map_slot *locate(const ss_map *map, ss_key key) {
    for (size_t at = ss_mix(((uint64_t)key.a << 32 | key.b) + key.c * 0xd6e8feb86659fd93U);; at++) {
        struct ss_map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (!slot->value_plus_one || (slot->key.a == key.a && slot->key.b == key.b && slot->key.c == key.c)) {
            return slot;
        }
    }
}

static bool grow(ss_map *map) {
    ss_map grown = {.slot_count = map->slot_count ? map->slot_count * 2 : 64, .count = map->count};
    grown.slots = calloc(grown.slot_count, sizeof *grown.slots);
    if (!grown.slots) return false;
    for (size_t i = 0; i < map->slot_count; i++) {
        if (map->slots[i].value_plus_one) *locate(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = grown;
    return true;
}

uint32_t ss_map_get(const ss_map *map, ss_key key) {
    return map->slot_count ? locate(map, key)->value_plus_one - 1 : SS_NONE;
}

bool ss_map_put(ss_map *map, ss_key key, uint32_t value) {
    if (map->count >= map->slot_count / 2 && !grow(map)) return false;
    struct ss_map_slot *slot = locate(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct ss_map_slot){key, value + 1};
    return true;
}

void ss_map_free(ss_map *map) {
    free(map->slots);
    *map = (ss_map){0};
}
