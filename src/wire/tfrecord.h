/* TFRecord framing: a length, its checksum, the data, and the data's checksum. */
#pragma once

#include "base/text.h"

typedef enum { SS_RECORD_WHOLE, SS_RECORD_DAMAGED, SS_RECORD_CUT_OFF } ss_record_state;

/* CRC-32C, masked as TensorFlow does. */
uint32_t ss_masked_crc(ss_bytes bytes);
bool ss_tfrecord_has_header(ss_bytes bytes);
/* Takes one record off the non-empty `*rest`. After a damaged header, skips to the next sound one. */
ss_record_state ss_tfrecord_next(ss_bytes *rest, ss_bytes *record);
void ss_tfrecord_add(ss_text *out, ss_bytes record);
