#include "export/text.h"

#include "base/escape.h"
#include "wire/encode.h"

ss_bytes ss_valid_utf8(ss_bytes text, ss_text *scratch) {
    size_t copied = 0;
    scratch->size = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        uint32_t code;
        const bool is_ascii = (signed char)text.data[at] >= 0;
        size = is_ascii ? 1 : ss_utf8_decode(ss_after(text, at), &code);
        if (is_ascii || size > 1) continue;
        ss_text_add(scratch, ss_after(ss_head(text, at), copied));
        ss_text_put(scratch, "\ufffd");
        copied = at + 1;
    }
    if (copied == 0) return text;
    ss_text_add(scratch, ss_after(text, copied));
    return ss_text_bytes(scratch);
}

void ss_encode_string(ss_text *out, uint64_t tag, ss_bytes text) {
    ss_text scratch = {0};
    ss_encode_bytes(out, tag, ss_valid_utf8(text, &scratch));
    out->failed |= !ss_text_free(&scratch);
}
