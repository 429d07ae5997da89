#include "tune/sandbox/tracee.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

enum { RED_ZONE = 128, PAGE_BYTES = 4096, USUAL_PATH_BYTES = 256 };

#if defined(__x86_64__)
bool ss_can_trace(void) { return true; }

bool ss_get_registers(pid_t thread, ss_registers *registers) {
    struct user_regs_struct all;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &all) != 0) return false;
    *registers = (ss_registers){.number = all.orig_rax,
                                .arguments = {all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9},
                                .instruction = all.rip,
                                .stack = all.rsp - RED_ZONE,
                                .result = (int64_t)all.rax};
    return true;
}

bool ss_set_arguments(pid_t thread, const uint64_t arguments[SS_CALL_ARGUMENTS]) {
    struct user_regs_struct all;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &all) != 0) return false;
    all.rdi = arguments[0];
    all.rsi = arguments[1];
    all.rdx = arguments[2];
    all.r10 = arguments[3];
    all.r8 = arguments[4];
    all.r9 = arguments[5];
    return ptrace(PTRACE_SETREGS, thread, NULL, &all) == 0;
}

bool ss_skip_call(pid_t thread, int64_t result) {
    struct user_regs_struct all;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &all) != 0) return false;
    all.orig_rax = UINT64_MAX;
    all.rax = (uint64_t)result;
    return ptrace(PTRACE_SETREGS, thread, NULL, &all) == 0;
}
#else
bool ss_can_trace(void) { return false; }
bool ss_get_registers(pid_t thread, ss_registers *registers) { return (void)thread, (void)registers, false; }
bool ss_set_arguments(pid_t thread, const uint64_t arguments[SS_CALL_ARGUMENTS]) {
    return (void)thread, (void)arguments, false;
}
bool ss_skip_call(pid_t thread, int64_t result) { return (void)thread, (void)result, false; }
#endif

static void *as_pointer(uint64_t value) { return (void *)(uintptr_t)value; } /* NOLINT(performance-no-int-to-ptr) */

bool ss_read_tracee(pid_t thread, uint64_t address, void *bytes, size_t size) {
    const struct iovec here = {bytes, size};
    const struct iovec there = {as_pointer(address), size};
    return process_vm_readv(thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

int ss_read_tracee_string(pid_t thread, uint64_t address, char *text, size_t capacity) {
    for (size_t done = 0, size; done < capacity; done += size) {
        size = PAGE_BYTES - (address + done) % PAGE_BYTES; /* The next page may not be there. */
        if (size > USUAL_PATH_BYTES) size = USUAL_PATH_BYTES;
        if (size > capacity - done) size = capacity - done;
        if (!ss_read_tracee(thread, address + done, text + done, size)) return EFAULT;
        if (memchr(text + done, '\0', size)) return 0;
    }
    return ENAMETOOLONG;
}

/* Unlike process_vm_writev, ptrace grows a stack where it has to. */
bool ss_write_tracee(pid_t thread, uint64_t address, const void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        const size_t part = size - done < sizeof word ? size - done : sizeof word;
        if (part < sizeof word) word = (uint64_t)ptrace(PTRACE_PEEKDATA, thread, as_pointer(address + done), NULL);
        memcpy(&word, (const char *)bytes + done, part);
        if (ptrace(PTRACE_POKEDATA, thread, as_pointer(address + done), as_pointer(word)) != 0) return false;
    }
    return true;
}

uint64_t ss_push_bytes(pid_t thread, ss_registers *registers, const void *bytes, size_t size) {
    registers->stack = (registers->stack - size) / sizeof(uint64_t) * sizeof(uint64_t);
    return ss_write_tracee(thread, registers->stack, bytes, size) ? registers->stack : 0;
}
