#include "base/vector.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

/* Page faults are a fifth of the time for a large trace. The advice covers the whole block, because realloc cannot move
 * a mapping that has been split. On a block in the ordinary heap it outlasts `free`, at no cost but larger pages. */
static void *favour_huge_pages(void *block, size_t size) {
    enum { WORTHWHILE_BYTES = 4 << 20 };
    if (!block || size < WORTHWHILE_BYTES) return block;
    const size_t before = (size_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    return block;
}

bool ss_vector_grow(void *items_address, uint32_t *capacity, size_t wanted, size_t item_size) {
    if (wanted >= SS_NONE) return false;
    size_t grown = *capacity ? (size_t)*capacity * 2 : 16;
    if (grown < wanted || grown >= SS_NONE) grown = wanted;

    void *items;
    memcpy(&items, items_address, sizeof items);
    items = favour_huge_pages(realloc(items, grown * item_size), grown * item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = (uint32_t)grown;
    return true;
}

void *ss_new_vacant(size_t count, size_t item_size) {
    void *items = favour_huge_pages(malloc(count * item_size), count * item_size);
    return items ? memset(items, 0xff, count * item_size) : NULL;
}

uint32_t *ss_new_indices(size_t count) { return ss_new_vacant(count + 1, sizeof(uint32_t)); }
