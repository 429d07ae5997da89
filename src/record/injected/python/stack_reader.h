/* Reads the Python stack of any thread without the interpreter's lock, so that native code which holds that lock is
 * seen like any other. Memory is read through /proc/self/mem, where a stale pointer is an error and not a crash. */
#pragma once

#include "base/text.h"
#include "model/ownership.h"
#include "record/injected/python/layout.h"
#include "record/injected/sampling/kept_file.h"

enum { SS_DEEPEST_STACK = 512, SS_PAGE_BYTES = 4096, SS_COPIED_PAGES = 4 };

/* A code object. It is borrowed until the next stack is read. */
typedef struct {
    uintptr_t address, file_at, name_at, lines_at;
    int32_t first_line;
    ss_text file, name, lines; /* The last is read on first use. */
    ss_ownership ownership;
    bool is_lasting, is_generator, is_of_kernel; /* See kernel_frames.h. */
    uint32_t sightings;                          /* In stacks, since it was read. */
    uint32_t function;                           /* For the caller to keep a number in. 0 at first. */
} ss_python_code;

typedef struct {
    ss_python_code *code;
    int64_t position;
} ss_python_place;

/* Zero it, and set the first two. */
typedef struct {
    const ss_python_layout *layout;
    void *interpreter;
    ss_kept_file memory;
    struct ss_code_cache *cache;
    ss_python_place places[SS_DEEPEST_STACK]; /* Of the latest stack, innermost first. */
    size_t depth;
    struct {
        uintptr_t address;
        char bytes[SS_PAGE_BYTES];
    } pages[SS_COPIED_PAGES]; /* Copied since the latest thread was read. */
    size_t pages_copied;
} ss_stack_reader;

typedef struct {
    uintptr_t next, id, frame; /* The second is its pthread_t. */
} ss_python_thread;

bool ss_read_own_memory(ss_stack_reader *reader, uintptr_t address, void *out, size_t size);
uintptr_t ss_first_thread(const ss_stack_reader *reader);
/* False if it has ended meanwhile. */
bool ss_read_thread(ss_stack_reader *reader, uintptr_t address, ss_python_thread *thread);
bool ss_holds_interpreter_lock(ss_stack_reader *reader, uintptr_t thread);
/* Sets `places` and `depth`. False if the stack changed under it, or memory ran out. */
bool ss_read_stack(ss_stack_reader *reader, const ss_python_thread *thread);
int32_t ss_line_of_place(ss_stack_reader *reader, ss_python_place place);
void ss_stack_reader_free(ss_stack_reader *reader);
