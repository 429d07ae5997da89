/* A file that is written whole or not at all, and gzipped if its name ends in .gz. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct ss_output ss_output;

/* Borrows `path`; "-" is standard output. With `background`, a second thread compresses and writes. */
ss_output *ss_output_open(const char *path, bool background, ss_error *err);
/* Takes the contents of `text` and leaves it empty. False once anything has failed; `ss_output_finish` says why. */
bool ss_output_write(ss_output *output, ss_text *text);
/* Puts the file in place if `complete` and nothing failed, else leaves the path as it was. Frees `output`. */
bool ss_output_finish(ss_output *output, bool complete, ss_error *err);

/* Writes all of `bytes` to a descriptor. On failure, errno says why. */
bool ss_write_all(int file, ss_bytes bytes);
