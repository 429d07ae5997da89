#include "read/journal_head.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "read/manifest.h"
#include "read/readers.h"

enum { RECORD_AT = SS_MAGIC_BYTES + 8, CONTENTS_AT = RECORD_AT + 5, CRC_BYTES = 4, MOST_BYTES = 16384 };
enum {
    PROCESS_RECORDING = SS_VARINT(1),
    PROCESS_FACT = SS_LENGTH(3),
    FACT_NAME = SS_LENGTH(1),
    FACT_VALUE = SS_LENGTH(2)
};

bool ss_journal_peek(const char *path, ss_arena *arena, ss_journal_head *head) {
    *head = (ss_journal_head){0};
    char start[MOST_BYTES];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return true;
    const ssize_t got = read(file, start, sizeof start);
    close(file);
    if (got < CONTENTS_AT || ss_journal_probe((ss_bytes){start, (size_t)got}) == SS_PROBE_NO) return true;
    const size_t end = CONTENTS_AT + (size_t)ss_load32(start + RECORD_AT + 1);
    if (end + CRC_BYTES > (size_t)got ||
        crc32_z(0, (const Bytef *)start + RECORD_AT, end - RECORD_AT) != ss_load32(start + end))
        return true;
    ss_wire_fault fault;
    ss_wire in = ss_wire_open((ss_bytes){start + CONTENTS_AT, end - CONTENTS_AT}, &fault);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PROCESS_RECORDING) head->recording_id = field.number;
        if (field.tag == PROCESS_FACT && ss_is(ss_wire_find(&in, field.bytes, FACT_NAME).bytes, "job") &&
            !(head->job = ss_arena_copy(arena, ss_wire_find(&in, field.bytes, FACT_VALUE).bytes)))
            return false;
    }
    return true;
}
