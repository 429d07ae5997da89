#include "base/pool.h"

#include "base/map.h"

struct ss_pool_slot {
    uint32_t hash, id; /* SS_NONE marks an empty slot. */
};

static uint32_t hash_of(ss_bytes bytes) { return (uint32_t)ss_hash(bytes); }

/* The slot that holds `bytes`, or the empty one where they belong. */
static struct ss_pool_slot *locate(const ss_pool *pool, ss_bytes bytes, uint32_t hash) {
    for (size_t at = hash;; at++) {
        struct ss_pool_slot *slot = &pool->slots[at & (pool->slot_count - 1)];
        if (slot->id == SS_NONE || (slot->hash == hash && ss_same(ss_pool_get(pool, slot->id), bytes))) return slot;
    }
}

static bool grow(ss_pool *pool) {
    const size_t count = pool->slot_count ? pool->slot_count * 2 : 256;
    struct ss_pool_slot *slots = ss_new_vacant(count, sizeof *slots);
    if (!slots) return false;
    for (size_t i = 0; i < pool->slot_count; i++) {
        if (pool->slots[i].id == SS_NONE) continue;
        size_t at = pool->slots[i].hash & (count - 1);
        while (slots[at].id != SS_NONE) at = (at + 1) & (count - 1);
        slots[at] = pool->slots[i];
    }
    free(pool->slots);
    pool->slots = slots;
    pool->slot_count = count;
    return true;
}

static inline bool add(ss_pool *pool, ss_bytes bytes, bool copies, uint32_t *id) {
    if (bytes.size == 0) {
        *id = 0;
        return true;
    }
    if (pool->entries.count >= pool->slot_count / 2 && !grow(pool)) return false;
    const uint32_t hash = hash_of(bytes);
    struct ss_pool_slot *slot = locate(pool, bytes, hash);
    if (slot->id == SS_NONE) {
        const char *copy = copies ? ss_arena_copy(&pool->arena, bytes) : bytes.data;
        if (!copy || !SS_PUSH(pool->entries, (ss_bytes){copy, bytes.size})) return false;
        *slot = (struct ss_pool_slot){hash, pool->entries.count};
    }
    *id = slot->id;
    return true;
}

bool ss_pool_add(ss_pool *pool, ss_bytes bytes, uint32_t *id) { return add(pool, bytes, true, id); }
bool ss_pool_borrow(ss_pool *pool, ss_bytes bytes, uint32_t *id) { return add(pool, bytes, false, id); }

uint32_t ss_pool_find(const ss_pool *pool, ss_bytes bytes) {
    if (bytes.size == 0) return 0;
    return pool->slot_count ? locate(pool, bytes, hash_of(bytes))->id : SS_NONE;
}

void ss_pool_free(ss_pool *pool) {
    ss_arena_free(&pool->arena);
    free(pool->entries.items);
    free(pool->slots);
    *pool = (ss_pool){0};
}
