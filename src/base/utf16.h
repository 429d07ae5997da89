/* UTF-16, which is what a PowerShell redirect writes. */
#pragma once

#include "base/text.h"

/* By its byte-order mark, or by starting with ASCII in two bytes a letter. */
bool ss_is_utf16(ss_bytes bytes);
void ss_utf16_to_utf8(ss_text *out, ss_bytes bytes);
void ss_utf8_encode(ss_text *out, uint32_t code);
