/* The registers and the memory of a thread that is stopped at a system call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { SS_CALL_ARGUMENTS = 6 };

typedef struct {
    uint64_t number, arguments[SS_CALL_ARGUMENTS];
    uint64_t instruction, stack;
    int64_t result;
} ss_registers;

/* Whether these know this processor. */
bool ss_can_trace(void);
bool ss_get_registers(pid_t thread, ss_registers *registers);
bool ss_set_arguments(pid_t thread, const uint64_t arguments[SS_CALL_ARGUMENTS]);
/* The call is not made, and gives `result`. */
bool ss_skip_call(pid_t thread, int64_t result);

bool ss_read_tracee(pid_t thread, uint64_t address, void *bytes, size_t size);
/* Returns 0 or an errno. */
int ss_read_tracee_string(pid_t thread, uint64_t address, char *text, size_t capacity);
bool ss_write_tracee(pid_t thread, uint64_t address, const void *bytes, size_t size);
/* Puts bytes below what is in use of the stack, and lowers `registers->stack` to match. Returns their address, or 0. */
uint64_t ss_push_bytes(pid_t thread, ss_registers *registers, const void *bytes, size_t size);
