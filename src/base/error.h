/* Errors say where and what, once, and are passed up. Only the CLI prints them.
 *
 * A function that returns bool and takes no `ss_error` fails only when memory runs out. So does one that fails and
 * leaves its `ss_error` untouched; `ss_error_message` reads it that way. */
#pragma once

#include "base/bytes.h"

typedef enum { SS_NO_MEMORY, SS_BAD_USAGE, SS_BAD_INPUT, SS_BAD_OUTPUT } ss_error_kind;

typedef struct {
    ss_error_kind kind;
    char message[2048];
} ss_error;

/* Fills `err` and returns false. */
bool ss_fail(ss_error *err, ss_error_kind kind, const char *format, ...) SS_PRINTF(3, 4);
const char *ss_error_message(const ss_error *err);
