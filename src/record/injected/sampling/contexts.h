/* Exact times and counts of entry points and calls. A context is one of those, entered from one line of the user's,
 * inside another context. Each moment of a thread belongs to the innermost one that it is in. */
#pragma once

#include <pthread.h>

#include "base/text.h"
#include "model/phases.h"

/* What a hook enters. It outlasts recordings. `kind` is the identity of a kind of call, or empty. Returns 0 when
 * memory runs out. Hold the interpreter's lock, as for the next two. */
uint32_t ss_new_entry_point(const char *name, ss_phase phase, const char *kind);

/* `line` is that of ss_caller. Returns what `ss_leave_context` needs. */
uint64_t ss_enter_context(uint32_t entry_point, uint64_t line, int64_t now_ns);
void ss_leave_context(uint64_t outer, int64_t now_ns);

typedef struct {
    uint32_t entry_point; /* That of its kind. 0 for no call. */
    int flags;            /* As in the journal. */
    int64_t index, began_ns;
} ss_open_call;

/* The same for a call, which is then in progress until its context is left. */
uint64_t ss_enter_call(ss_open_call call, uint64_t line);

/* The thread `main` has been in `entry_point` since `start_ns`, unless that is 0. */
void ss_contexts_start(uint32_t entry_point, int64_t start_ns, pthread_t main);
void ss_contexts_stop(void);
/* Around a fork. In the child, contexts are stopped. */
void ss_contexts_lock(void);
void ss_contexts_unlock(bool is_child);

typedef struct {
    uint32_t context;
    bool is_main, is_in_call;
} ss_thread_context;

ss_thread_context ss_context_of_thread(uintptr_t thread);

typedef struct {
    uint64_t entries;  /* Into any context, so far. */
    ss_open_call call; /* The outermost. */
    ss_phase phase;    /* Of the innermost entry point that has one. */
    bool is_main;
} ss_thread_progress;

ss_thread_progress ss_progress_of_thread(uintptr_t thread);
/* What native threads are working for: the main thread's context, or if it is in none, that of the only thread which
 * is. Otherwise the root of the other threads. */
uint32_t ss_context_at_work(void);
/* The time in a context of the main thread's since this was last asked. */
int64_t ss_take_unsampled_ns(uint32_t context);
/* A record of the totals that have changed, of the first `most` contexts. */
void ss_add_totals(ss_text *out, int64_t to_epoch_ns, uint32_t most);
uint32_t ss_context_count(void);
