/* Tries changes on a program that is not edited, and keeps those that make it faster. docs/tuning.md has the method. */
#pragma once

#include "table/result.h"

typedef struct {
    char *const *command; /* Ends with NULL. */
    const char *folder;   /* NULL for a new, dated one. */
    double budget_seconds;
    void (*tell)(const char *message); /* What is going on. */
} ss_tune_request;

/* Needs a single-threaded caller that has no child process. Free `result` even on failure. `*interrupted` is the signal
 * that ended it, or 0. */
bool ss_tune(const ss_tune_request *request, ss_result *result, int *interrupted, ss_error *err);
