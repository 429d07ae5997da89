#include "wire/encode.h"

void ss_encode_bytes(ss_text *out, uint64_t tag, ss_bytes bytes) {
    ss_encode_varint(out, tag);
    ss_encode_varint(out, bytes.size);
    ss_text_add(out, bytes);
}

void ss_encode_packed(ss_text *out, uint64_t tag, const int64_t *values, size_t count) {
    if (count == 0) return;
    const size_t mark = ss_encode_begin(out, tag);
    for (size_t i = 0; i < count; i++) ss_encode_varint(out, (uint64_t)values[i]);
    ss_encode_end(out, mark);
}

/* Most messages are short, so the length gets one byte, and longer contents move up to make room. */
size_t ss_encode_begin(ss_text *out, uint64_t tag) {
    ss_encode_varint(out, tag);
    ss_encode_varint(out, 0);
    return out->size;
}

void ss_encode_end(ss_text *out, size_t mark) {
    const size_t size = out->size - mark;
    size_t extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7) extra++;
    if (out->failed || !ss_text_grow(out, extra)) return;
    if (extra) memmove(out->data + mark + extra, out->data + mark, size);
    out->size += extra;
    for (size_t i = 0; i <= extra; i++)
        out->data[mark - 1 + i] = (char)((size >> 7 * i & 0x7f) | (i < extra ? 0x80 : 0));
}
