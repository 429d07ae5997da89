/* Keeps each distinct run of bytes once. Lookups may run concurrently; additions may not. A zeroed pool is empty. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

typedef struct {
    ss_arena arena;
    SS_VECTOR(ss_bytes) entries;
    struct ss_pool_slot *slots;
    size_t slot_count;
} ss_pool;

/* Copies `bytes` if they are new. Ids count up from 1; 0 is always the empty string. */
bool ss_pool_add(ss_pool *pool, ss_bytes bytes, uint32_t *id);
/* The same, without a copy, so `bytes` must outlast the pool. Such an entry need not be aligned, or end with a NUL. */
bool ss_pool_borrow(ss_pool *pool, ss_bytes bytes, uint32_t *id);
/* SS_NONE if `bytes` were never added. */
uint32_t ss_pool_find(const ss_pool *pool, ss_bytes bytes);
void ss_pool_free(ss_pool *pool);

/* Borrowed from the pool: aligned to 8 bytes, followed by a NUL, and never moved. */
static inline ss_bytes ss_pool_get(const ss_pool *pool, uint32_t id) {
    return id ? pool->entries.items[id - 1] : SS_NO_BYTES;
}

/* One more than the highest id. */
static inline uint32_t ss_pool_size(const ss_pool *pool) { return pool->entries.count + 1; }
