/* Who wrote a journal, from its first record alone. */
#pragma once

#include "base/arena.h"

#define SS_JOURNAL_NAME "calls.stepscope"

typedef struct {
    uint64_t recording_id; /* 0 if the record cannot be read. */
    const char *job;       /* NULL for a process that is no member of one. */
} ss_journal_head;

/* Keeps the text in `arena`. */
bool ss_journal_peek(const char *path, ss_arena *arena, ss_journal_head *head);
