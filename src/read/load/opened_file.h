/* What can be done with a file before its turn comes. It touches no profile, so any thread can do it. */
#pragma once

#include "read/load/walk.h"
#include "read/readers.h"
#include "read/steps/record_batch.h"

/* A zeroed one is closed. */
typedef struct {
    ss_input input;
    ss_error err; /* Why it is not open. */
    bool is_open;
    ss_detection detected;
    ss_record_batch decoded;
} ss_opened_file;

bool ss_needs_opening(const ss_found_file *found);
/* `file` may still be open with an earlier one, whose room it then takes over. */
void ss_file_open(ss_opened_file *file, const ss_found_file *found, ss_file_access access, int64_t limit_factor);
/* If it is a trace of a few megabytes at most. */
void ss_file_decode(ss_opened_file *file);
/* Keeps the room in `decoded` for the next file. */
void ss_file_close(ss_opened_file *file);
void ss_file_free(ss_opened_file *file);
