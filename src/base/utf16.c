#include "base/utf16.h"

enum { LETTERS_CHECKED = 8 };

static bool is_big_endian(ss_bytes bytes) { return bytes.data[0] == '\0' || ss_starts_with(bytes, "\xfe\xff"); }

static uint32_t unit_at(ss_bytes bytes, size_t offset) {
    const unsigned char *pair = (const unsigned char *)bytes.data + offset;
    return is_big_endian(bytes) ? (uint32_t)pair[0] << 8 | pair[1] : (uint32_t)pair[1] << 8 | pair[0];
}

bool ss_is_utf16(ss_bytes bytes) {
    if (bytes.size < 2 * LETTERS_CHECKED) return false;
    for (size_t i = 0; unit_at(bytes, 0) != 0xfeff && i < LETTERS_CHECKED; i++) {
        if (unit_at(bytes, 2 * i) < '\t' || unit_at(bytes, 2 * i) > '~') return false;
    }
    return true;
}

void ss_utf8_encode(ss_text *out, uint32_t code) {
    static const unsigned leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    const size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    char encoded[4] = {0};
    for (size_t i = size - 1; i > 0; i--, code >>= 6) encoded[i] = (char)(0x80 | (code & 0x3f));
    encoded[0] = (char)(leads[size] | code);
    ss_text_add(out, (ss_bytes){encoded, size});
}

void ss_utf16_to_utf8(ss_text *out, ss_bytes bytes) {
    for (size_t at = 0; at + 2 <= bytes.size; at += 2) {
        uint32_t code = unit_at(bytes, at);
        if ((code & 0xfc00) == 0xd800 && at + 4 <= bytes.size && (unit_at(bytes, at + 2) & 0xfc00) == 0xdc00) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(bytes, at) & 0x3ff));
        }
        ss_utf8_encode(out, code);
    }
}
