/* A streaming JSON parser: yajl, with the place and cause of a fault. */
#pragma once

#include <yajl/yajl_parse.h>

#include "base/bytes.h"

typedef struct {
    yajl_handle handle;
    size_t offset;   /* Of what has been parsed, or of the fault. */
    bool stopped;    /* By a fault, or by a callback. */
    char fault[160]; /* Empty unless the JSON is at fault. */
} ss_json;

bool ss_json_open(ss_json *json, const yajl_callbacks *callbacks, void *context);
/* False once parsing has stopped. */
bool ss_json_feed(ss_json *json, ss_bytes piece);
void ss_json_close(ss_json *json);

/* Where the JSON starts in `head`, past a byte-order mark and any lines of a log. `head.size` if there is none. */
size_t ss_json_start(ss_bytes head);
