/* Many small allocations that never move and end together. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>

#include "base/bytes.h"

typedef struct {
    struct ss_arena_block *blocks;
    char *next;
    size_t room;
} ss_arena;

/* These return NULL when memory runs out. Results are aligned to 8 bytes, and copies end with a NUL. */
void *ss_arena_alloc(ss_arena *arena, size_t size);
char *ss_arena_copy(ss_arena *arena, ss_bytes bytes);
char *ss_arena_vformat(ss_arena *arena, const char *format, va_list arguments) SS_PRINTF(2, 0);
char *ss_arena_format(ss_arena *arena, const char *format, ...) SS_PRINTF(2, 3);
void ss_arena_free(ss_arena *arena);
