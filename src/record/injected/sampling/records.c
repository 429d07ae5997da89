#include "record/injected/sampling/records.h"

enum { HEAD_BYTES = 5 };

/* zlib's checksum. This library links nothing, since a second zlib could clash with the program's. */
static uint32_t crc_tables[4][256]; /* For a byte that is followed by none, one, two or three others. */

__attribute__((constructor)) static void fill_crc_tables(void) {
    for (uint32_t i = 0; i < SS_COUNT(*crc_tables); i++) {
        uint32_t value = i;
        for (size_t table = 0; table < SS_COUNT(crc_tables); table++) {
            for (int bit = 0; bit < 8; bit++) value = value & 1 ? value >> 1 ^ 0xedb88320 : value >> 1;
            crc_tables[table][i] = value;
        }
    }
}

static uint32_t checksum(const char *at, const char *end) {
    uint32_t crc = UINT32_MAX;
    for (; end - at >= 4; at += 4) {
        crc ^= ss_load32(at);
        crc = crc_tables[3][crc & 0xff] ^ crc_tables[2][crc >> 8 & 0xff] ^ crc_tables[1][crc >> 16 & 0xff] ^
              crc_tables[0][crc >> 24];
    }
    for (; at < end; at++) crc = crc_tables[0][(crc ^ (uint8_t)*at) & 0xff] ^ crc >> 8;
    return ~crc;
}

size_t ss_record_begin(ss_text *out, int type) {
    const size_t start = out->size;
    ss_text_add(out, (ss_bytes){(const char[HEAD_BYTES]){(char)type}, HEAD_BYTES});
    return start;
}

void ss_record_end(ss_text *out, size_t start) {
    if (out->failed) return;
    const uint32_t size = (uint32_t)(out->size - start - HEAD_BYTES);
    memcpy(out->data + start + 1, &size, sizeof size);
    ss_record_add32(out, checksum(out->data + start, out->data + out->size));
}
