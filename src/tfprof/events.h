/* Chrome trace events, one to a line. */
#pragma once

#include "base/text.h"

typedef struct {
    int64_t pid, tid, micros;
} ss_event_place;

void ss_events_begin(ss_text *out);
void ss_events_end(ss_text *out);
void ss_event_process(ss_text *out, int64_t pid, const char *before, ss_bytes name, const char *after);

/* Opens an event. Add any fields, then any arguments after `ss_event_arguments`, and a brace for each of the two. */
void ss_event_begin(ss_text *out, char phase, const char *category, ss_bytes name, ss_event_place place);
void ss_event_arguments(ss_text *out);
void ss_event_number(ss_text *out, ss_bytes key, int64_t value);
void ss_event_text(ss_text *out, const char *key, ss_bytes value);

/* An op, with `name` as its first argument. Needs the two braces. */
void ss_event_begin_op(ss_text *out, ss_bytes title, ss_bytes name, ss_event_place place, int64_t micros);
void ss_event_flow(ss_text *out, ss_bytes name, ss_event_place from, ss_event_place to, int64_t id);
void ss_event_counter(ss_text *out, ss_bytes name, ss_event_place place, ss_bytes key, int64_t value);
