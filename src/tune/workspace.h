/* The two folders of `tune`: the one that it leaves for `apply`, and a temporary one for all that trials write. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    ss_text output;
    char scratch[PATH_MAX / 2]; /* Absolute, with no link. Empty until it exists. */
    int cleaner;                /* A descriptor, or 0. When it closes, as it does if we are killed, the scratch goes. */
} ss_workspace;

/* Close it even on failure. */
bool ss_workspace_open(ss_workspace *workspace, ss_error *err);
/* `output` is NULL for a new, dated one. It must be absent or empty; the recording will make it. */
bool ss_workspace_name_output(ss_workspace *workspace, const char *output, ss_error *err);
int64_t ss_workspace_free_bytes(const ss_workspace *workspace);
void ss_workspace_close(ss_workspace *workspace);
