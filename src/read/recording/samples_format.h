/* The records of a process's samples file, as docs/recording-format.md has them. They are framed as a journal's are. */
#pragma once

#define SS_SAMPLES_NAME "samples.stepscope"
#define SS_SAMPLES_MAGIC "stepscope stacks"

enum {
    SAMPLES_PROCESS = 1,
    SAMPLES_STRING = 2,
    SAMPLES_FUNCTION = 3,
    SAMPLES_FRAME = 4,
    SAMPLES_CONTEXT = 5,
    SAMPLES_TOTALS = 6,
    SAMPLES_LOOK = 7,
    SAMPLES_SOURCE = 8,
    SAMPLES_CLASS = 9,
    SAMPLES_END = 10,
    SAMPLES_NOTE = 11,
    SAMPLES_EARLIER_MEMORY = 12,
    SAMPLES_HEAP_SOURCE = 13,
    SAMPLES_SNAPSHOT = 14,
    SAMPLES_VERSIONS = 15,
    SAMPLES_LOAD = 20,
    SAMPLES_STATUS = 21, /* The record of a status file. An export carries it among the samples. */
    SAMPLES_ROOM = 24,
    SAMPLES_MEMORY_ERROR = 25,
};

/* The two contexts that every file begins with: outside any entry point, on the main thread and on the others. */
enum { SAMPLES_MAIN_CONTEXT = 1, SAMPLES_OTHERS_CONTEXT = 2 };
enum { SAMPLES_ANCESTORS = 6 };
/* Python and NumPy hand blocks below this size from one line to the next without freeing them. */
enum { SAMPLES_SMALL_BLOCK_BYTES = 1024, SAMPLES_MOST_SOURCES = 1 << 16 };
