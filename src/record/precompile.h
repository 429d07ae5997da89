/* Compiles the unpacked recorder in a second Python, on a spare core, while the program is still importing TensorFlow.
 * Bytecode differs between versions of Python, so the build cannot make it. A file that is not ready in time is
 * compiled by the program, like any other module. */
#pragma once

#include <sys/types.h>

/* Returns the second Python's id, or 0 if there is none: `program` must itself be an interpreter. */
pid_t ss_start_precompiling(const char *program, const char *recorder_folder);
void ss_stop_precompiling(pid_t compiler);
