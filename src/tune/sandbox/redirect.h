/* Decides what becomes of a system call at which a trial has stopped. */
#pragma once

#include "tune/sandbox/overlay.h"
#include "tune/sandbox/system_calls.h"
#include "tune/sandbox/tracee.h"

typedef struct {
    bool is_skipped;
    int64_t result; /* Of one that is skipped, as the kernel gives it. */
} ss_redirection;

/* Points the paths among `registers->arguments` at the trial's own files. A call that cannot be made safe is skipped.
 */
ss_redirection ss_redirect(ss_overlay *overlay, pid_t thread, const ss_system_call *call, ss_registers *registers);

/* Whether a program has its work done by a process that it did not start, which no trial can contain. */
bool ss_hands_work_away(const char *program);
