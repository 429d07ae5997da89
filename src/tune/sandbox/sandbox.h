/* Runs a program so that whatever it writes goes to an overlay. It needs no privilege and no mount: only ptrace and a
 * seccomp filter, which Linux has had since 3.8. If we die, the kernel kills the program and all that it started.
 *
 * This keeps an ordinary program from doing harm. It is no defence against one that tries to get out. */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "tune/sandbox/overlay.h"
#include "tune/sandbox/tracee.h"

typedef struct {
    pid_t id;
    bool is_process;
    bool must_restore, has_entered; /* It is in a call whose arguments we changed. */
    ss_registers before;
} ss_traced_thread;

typedef struct {
    ss_overlay overlay;
    pid_t first;
    bool has_ended;
    int status; /* Of the first process, as `wait` gives it. */
    SS_VECTOR(ss_traced_thread) threads;
} ss_sandbox;

/* Blocks SIGCHLD and the signals that ask us to end, as the rest needs. Returns the mask as it was. */
sigset_t ss_hold_signals(void);
/* One of those that has come, or 0. */
int ss_pending_stop(void);

/* Set the overlay's public members first, and end the sandbox even on failure. `run` is called in the new process,
 * which has a session of its own, and returns its exit status. */
bool ss_sandbox_start(ss_sandbox *sandbox, int (*run)(void *context), void *context, ss_error *err);
/* Answers its system calls until that time on the monotonic clock, or until the first process ends. */
void ss_sandbox_serve(ss_sandbox *sandbox, int64_t until_ns);
/* The resident memory of its largest process. */
int64_t ss_sandbox_memory_bytes(const ss_sandbox *sandbox);
/* Kills all its processes, and waits for them. */
void ss_sandbox_end(ss_sandbox *sandbox);

/* Tries a sandbox out in `folder`, which is ours. Says why if this system cannot keep a write from a real file. */
bool ss_check_sandbox(const char *folder, ss_error *err);
