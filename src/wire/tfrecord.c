#include "wire/tfrecord.h"

#include <isa-l/crc.h>

#include "wire/encode.h"

enum { LENGTH_BYTES = 8, CRC_BYTES = 4, HEADER_BYTES = LENGTH_BYTES + CRC_BYTES, LARGEST_CRC_CHUNK = 1 << 30 };

uint32_t ss_masked_crc(ss_bytes bytes) {
    uint32_t crc = UINT32_MAX;
    for (; bytes.size > 0; bytes = ss_after(bytes, LARGEST_CRC_CHUNK)) {
        crc = crc32_iscsi((unsigned char *)bytes.data, (int)ss_head(bytes, LARGEST_CRC_CHUNK).size, crc);
    }
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

bool ss_tfrecord_has_header(ss_bytes bytes) {
    return bytes.size >= HEADER_BYTES &&
           ss_masked_crc(ss_head(bytes, LENGTH_BYTES)) == ss_load32(bytes.data + LENGTH_BYTES);
}

ss_record_state ss_tfrecord_next(ss_bytes *rest, ss_bytes *record) {
    if (rest->size >= HEADER_BYTES && !ss_tfrecord_has_header(*rest)) {
        while (rest->size > 0 && !ss_tfrecord_has_header(*rest)) *rest = ss_after(*rest, 1);
        return SS_RECORD_DAMAGED;
    }
    if (rest->size < HEADER_BYTES + CRC_BYTES || ss_load64(rest->data) > rest->size - HEADER_BYTES - CRC_BYTES) {
        *rest = ss_after(*rest, rest->size);
        return SS_RECORD_CUT_OFF;
    }
    *record = (ss_bytes){rest->data + HEADER_BYTES, (size_t)ss_load64(rest->data)};
    *rest = ss_after(*rest, HEADER_BYTES + record->size + CRC_BYTES);
    return ss_masked_crc(*record) == ss_load32(record->data + record->size) ? SS_RECORD_WHOLE : SS_RECORD_DAMAGED;
}

void ss_tfrecord_add(ss_text *out, ss_bytes record) {
    const size_t start = out->size;
    ss_put_little_endian(out, record.size, LENGTH_BYTES);
    ss_put_little_endian(out, ss_masked_crc(ss_after(ss_text_bytes(out), start)), sizeof(uint32_t));
    ss_text_add(out, record);
    ss_put_little_endian(out, ss_masked_crc(record), sizeof(uint32_t));
}
