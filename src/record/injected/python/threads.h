/* How a new thread of ours comes to run Python. */
#pragma once

#include <stdbool.h>

#include "record/injected/python/abi.h"

/* Whether `PyGILState_Ensure` is safe. It allocates the thread's state without the interpreter's lock. tracemalloc's
 * hook then waits for that lock, and crashes if the program stops tracemalloc meanwhile. */
bool ss_can_enter_from_outside(void);
/* Has Python start a thread, which is safe at any time. Hold the interpreter's lock. */
bool ss_start_python_thread(PyMethodDef *function);
