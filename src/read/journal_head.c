#include "read/journal_head.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "read/journal_format.h"
#include "read/readers.h"

enum { RECORD_AT = JOURNAL_HEADER_BYTES, CONTENTS_AT = RECORD_AT + JOURNAL_FRAME_HEAD_BYTES, MOST_BYTES = 16384 };

bool ss_journal_peek(const char *path, ss_arena *arena, ss_journal_head *head) {
    *head = (ss_journal_head){0};
    char start[MOST_BYTES];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return true;
    const ssize_t got = read(file, start, sizeof start);
    close(file);
    if (got < CONTENTS_AT || ss_journal_probe((ss_bytes){start, (size_t)got}) == SS_PROBE_NO) return true;
    const size_t end = CONTENTS_AT + (size_t)ss_load32(start + RECORD_AT + 1);
    if (end + JOURNAL_CRC_BYTES > (size_t)got ||
        crc32_z(0, (const Bytef *)start + RECORD_AT, end - RECORD_AT) != ss_load32(start + end))
        return true;
    ss_wire_fault fault;
    ss_wire in = ss_wire_open((ss_bytes){start + CONTENTS_AT, end - CONTENTS_AT}, &fault);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == JOURNAL_PROCESS_RECORDING) head->recording_id = field.number;
        if (field.tag == JOURNAL_PROCESS_FACT &&
            ss_is(ss_wire_find(&in, field.bytes, JOURNAL_FACT_NAME).bytes, "job") &&
            !(head->job = ss_arena_copy(arena, ss_wire_find(&in, field.bytes, JOURNAL_FACT_VALUE).bytes)))
            return false;
    }
    return true;
}
