/* Has Python look up the text of sampled lines, which must be masked, and the classes of sampled functions. That needs
 * the interpreter's lock, so it is done on a thread that nothing waits for while the program runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "record/injected/python/abi.h"

/* `describe(path, line, wants_class)` gives a str, or None if it is too early to ask. */
void ss_set_source_reader(PyObject *describe);
/* For the sampler's thread. Starts that thread if there are requests or the status has questions, and it is not
 * running. */
void ss_request_source(bool has_questions);
/* Since when that thread has waited for the interpreter's lock, or 0. */
int64_t ss_lock_wanted_since_ns(void);
/* For another thread of ours that waits for it, while there is no source reader. */
void ss_note_lock_wanted(int64_t since_ns);
/* Call these once the sampler's thread has ended: the first without the interpreter's lock, the second with it. */
void ss_await_source(void);
void ss_answer_source_requests(void);
/* In the child of a fork, which has no such thread. */
void ss_forget_source_thread(void);
/* Of all those threads that have ended. */
int64_t ss_source_cpu_ns(void);
