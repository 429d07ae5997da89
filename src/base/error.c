#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool ss_fail(ss_error *err, ss_error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    err->kind = kind;
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return false;
}

const char *ss_error_message(const ss_error *err) { return err->kind == SS_NO_MEMORY ? "out of memory" : err->message; }
