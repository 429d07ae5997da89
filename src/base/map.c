#include "base/map.h"

#include "base/vector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct ss_map_slot {
    ss_key key;
    uint32_t value; /* SS_NONE marks an empty slot. */
};

uint64_t ss_hash(ss_bytes bytes) { return XXH3_64bits(bytes.data, bytes.size); }

static size_t home_of(ss_key key) { return ss_mix(((uint64_t)key.a << 32 | key.b) + key.c * 0xd6e8feb86659fd93U); }

static struct ss_map_slot *locate(const ss_map *map, ss_key key) {
    for (size_t at = home_of(key);; at++) {
        struct ss_map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (slot->value == SS_NONE || (slot->key.a == key.a && slot->key.b == key.b && slot->key.c == key.c)) {
            return slot;
        }
    }
}

static bool grow(ss_map *map) {
    ss_map grown = {.slot_count = map->slot_count ? map->slot_count * 2 : 64, .count = map->count};
    grown.slots = ss_new_vacant(grown.slot_count, sizeof *grown.slots);
    if (!grown.slots) return false;
    for (size_t i = 0; i < map->slot_count; i++) {
        if (map->slots[i].value != SS_NONE) *locate(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = grown;
    return true;
}

uint32_t ss_map_get(const ss_map *map, ss_key key) { return map->slot_count ? locate(map, key)->value : SS_NONE; }

void ss_map_prefetch(const ss_map *map, ss_key key) {
    if (map->slot_count) __builtin_prefetch(&map->slots[home_of(key) & (map->slot_count - 1)]);
}

bool ss_map_put(ss_map *map, ss_key key, uint32_t value) {
    if (map->count >= map->slot_count / 2 && !grow(map)) return false;
    struct ss_map_slot *slot = locate(map, key);
    map->count += slot->value == SS_NONE;
    *slot = (struct ss_map_slot){key, value};
    return true;
}

void ss_map_free(ss_map *map) {
    free(map->slots);
    *map = (ss_map){0};
}
