#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 64 * 1024 };

struct ss_arena_block {
    struct ss_arena_block *previous;
    uint64_t data[];
};

void *ss_arena_alloc(ss_arena *arena, size_t size) {
    size = size ? (size + 7) & ~(size_t)7 : 8;
    if (size > arena->room) {
        const bool own_block = size > BLOCK_BYTES / 4;
        struct ss_arena_block *block = malloc(sizeof *block + (own_block ? size : BLOCK_BYTES));
        if (!block) return NULL;
        block->previous = arena->blocks;
        arena->blocks = block;
        if (own_block) return block->data;
        arena->next = (char *)block->data;
        arena->room = BLOCK_BYTES;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

char *ss_arena_copy(ss_arena *arena, ss_bytes bytes) {
    char *copy = ss_arena_alloc(arena, bytes.size + 1);
    if (!copy) return NULL;
    if (bytes.size) memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *ss_arena_vformat(ss_arena *arena, const char *format, va_list arguments) {
    char *text;
    const int size = vasprintf(&text, format, arguments);
    if (size < 0) return NULL;
    char *copy = ss_arena_copy(arena, (ss_bytes){text, (size_t)size});
    free(text);
    return copy;
}

char *ss_arena_format(ss_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = ss_arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void ss_arena_free(ss_arena *arena) {
    while (arena->blocks) {
        struct ss_arena_block *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    *arena = (ss_arena){0};
}
