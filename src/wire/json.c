#include "wire/json.h"

#include <ctype.h>
#include <stdio.h>

enum { LONGEST_LOG = 200000 };

bool ss_json_open(ss_json *json, const yajl_callbacks *callbacks, void *context) {
    *json = (ss_json){.handle = yajl_alloc(callbacks, NULL, context)};
    /* Names are escaped on their way out, so any bytes will do. */
    return json->handle && yajl_config(json->handle, yajl_dont_validate_strings, 1) &&
           yajl_config(json->handle, yajl_allow_multiple_values, 1);
}

bool ss_json_feed(ss_json *json, ss_bytes piece) {
    if (json->stopped) return false;
    const yajl_status status = yajl_parse(json->handle, (const unsigned char *)piece.data, piece.size);
    json->stopped = status != yajl_status_ok;
    json->offset += json->stopped ? yajl_get_bytes_consumed(json->handle) : piece.size;
    unsigned char *message = status == yajl_status_error ? yajl_get_error(json->handle, 0, NULL, 0) : NULL;
    if (message) {
        snprintf(json->fault, sizeof json->fault, "the JSON has a %.*s", (int)strcspn((const char *)message, ".\n"),
                 message);
        yajl_free_error(json->handle, message);
    }
    return !json->stopped;
}

void ss_json_close(ss_json *json) {
    if (json->handle) yajl_free(json->handle);
}

static ss_bytes skip_spaces(ss_bytes text) {
    while (text.size > 0 && isspace((unsigned char)text.data[0])) text = ss_after(text, 1);
    return text;
}

/* Two tokens are enough to tell JSON from a log line such as "[INFO] ...". */
static bool starts_json(ss_bytes text) {
    const ss_bytes second = skip_spaces(ss_after(text, 1));
    return (ss_starts_with(text, "{") && ss_starts_with(second, "\"")) ||
           (ss_starts_with(text, "[") && ss_starts_with(second, "{")) ||
           (ss_starts_with(text, "\"") && ss_starts_with(second, "{"));
}

size_t ss_json_start(ss_bytes head) {
    ss_bytes rest = ss_starts_with(head, "\xef\xbb\xbf") ? ss_after(head, 3) : head;
    while ((rest = skip_spaces(rest)).size > 0 && head.size - rest.size < LONGEST_LOG && !starts_json(rest)) {
        const ss_bytes line = ss_head(rest, ss_find(ss_head(rest, LONGEST_LOG), "\n"));
        if (memchr(line.data, '\0', line.size)) return head.size;
        rest = ss_after(rest, line.size);
    }
    return starts_json(rest) ? head.size - rest.size : head.size;
}
