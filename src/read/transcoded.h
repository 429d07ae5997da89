/* A text or JSON proto as binary, for callers that read it themselves. */
#pragma once

#include "wire/transcoder.h"

typedef struct {
    ss_text binary;
    const ss_field_spec *fields; /* The list in schemas.h that it matches, or NULL. */
    const char *fault;           /* Unless this is NULL, `binary` is unusable. */
    size_t fault_line;
} ss_binary_proto;

/* Fills the zeroed `proto`. Free its `binary`, also on failure. */
bool ss_proto_to_binary(ss_bytes data, int64_t limit_factor, ss_binary_proto *proto);
