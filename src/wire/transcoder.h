/* Turns protobuf's text and JSON forms into its binary one, so that each message needs only one reader. Fields that
 * the schema does not list are left out. */
#pragma once

#include "base/text.h"

typedef struct ss_field_spec ss_field_spec;

typedef enum {
    SS_INTEGER_FIELD,
    SS_TEXT_FIELD,
    SS_BYTES_FIELD,
    SS_DTYPE_FIELD,
    SS_MESSAGE_FIELD,
    SS_MAP_FIELD
} ss_field_type;

/* A message is a list of these that ends with a NULL name. A map's message has its key first and its value second. */
struct ss_field_spec {
    const char *name;
    uint32_t number;
    ss_field_type type;
    const ss_field_spec *message;
    bool is_record; /* It is of no use unless whole. */
};

typedef struct {
    const ss_field_spec *fields; /* NULL inside an unknown message. */
    size_t tag_at, contents_at;
    bool is_record;
    bool in_list;                    /* In text: a list of values is being read, */
    const ss_field_spec *list_field; /* for this field, or an unknown one. */
} ss_open_message;

typedef struct {
    ss_text out;
    ss_open_message *open;
    size_t depth, deepest;

    const char *fault; /* Why the input stopped making sense, or NULL. */
    size_t fault_offset;
} ss_transcoder;

/* `fields` are those of the outermost message. Free `open` and `out` afterwards, also on failure. */
bool ss_transcoder_open(ss_transcoder *state, const ss_field_spec *fields, int64_t limit_factor);
/* Sets `fault`, and returns false. */
bool ss_transcoder_refuse_depth(ss_transcoder *state);
/* A field of the open message, by its name or its camelCase one. NULL if unknown. */
const ss_field_spec *ss_transcoder_field(const ss_transcoder *state, ss_bytes name);
/* `field` may be NULL. These set `fault` and return false on a value that does not suit the field. */
bool ss_transcoder_begin(ss_transcoder *state, const ss_field_spec *field);
bool ss_transcoder_scalar(ss_transcoder *state, const ss_field_spec *field, ss_bytes value);
void ss_transcoder_end(ss_transcoder *state);
/* After a fault: drops the unfinished record, and closes the messages around it. */
void ss_transcoder_salvage(ss_transcoder *state);

/* These fail only for lack of memory. */
bool ss_transcode_text(ss_transcoder *state, ss_bytes text);
bool ss_transcode_json(ss_transcoder *state, ss_bytes text);
