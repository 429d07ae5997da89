/* Protobuf's strings and SQLite's must be valid UTF-8, and a name from a damaged trace need not be. */
#pragma once

#include "base/text.h"

/* `text` itself if it is valid, and otherwise a copy in `scratch` with U+FFFD for each stray byte. */
ss_bytes ss_valid_utf8(ss_bytes text, ss_text *scratch);
/* Adds a string field to a message. */
void ss_encode_string(ss_text *out, uint64_t tag, ss_bytes text);
