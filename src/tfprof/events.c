#include "tfprof/events.h"

#include "base/escape.h"

/* A comma, unless a list or an object has just been opened. */
static void separate(ss_text *out) {
    if (out->size > 0 && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[') ss_text_put(out, ",");
}

void ss_events_begin(ss_text *out) { ss_text_put(out, "{\"traceEvents\":["); }
void ss_events_end(ss_text *out) { ss_text_put(out, "\n]}\n"); }

void ss_event_process(ss_text *out, int64_t pid, const char *before, ss_bytes name, const char *after) {
    separate(out);
    ss_text_put(out, "\n{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":");
    ss_text_integer(out, pid);
    ss_text_format(out, ",\"args\":{\"name\":\"%s", before);
    ss_escape_json(out, name);
    ss_text_format(out, "%s\"}}", after);
}

void ss_event_begin(ss_text *out, char phase, const char *category, ss_bytes name, ss_event_place place) {
    separate(out);
    ss_text_put(out, "\n{\"ph\":\"");
    ss_text_add(out, (ss_bytes){&phase, 1});
    ss_text_put(out, "\",\"cat\":\"");
    ss_text_put(out, category);
    ss_text_put(out, "\",\"name\":\"");
    ss_escape_json(out, name);
    ss_text_put(out, "\",\"pid\":");
    ss_text_integer(out, place.pid);
    ss_text_put(out, ",\"tid\":");
    ss_text_integer(out, place.tid);
    ss_text_put(out, ",\"ts\":");
    ss_text_integer(out, place.micros);
}

void ss_event_arguments(ss_text *out) { ss_text_put(out, ",\"args\":{"); }

void ss_event_number(ss_text *out, ss_bytes key, int64_t value) {
    separate(out);
    ss_text_put(out, "\"");
    ss_escape_json(out, key);
    ss_text_put(out, "\":");
    ss_text_integer(out, value);
}

void ss_event_text(ss_text *out, const char *key, ss_bytes value) {
    separate(out);
    ss_text_put(out, "\"");
    ss_text_put(out, key);
    ss_text_put(out, "\":\"");
    ss_escape_json(out, value);
    ss_text_put(out, "\"");
}

void ss_event_begin_op(ss_text *out, ss_bytes title, ss_bytes name, ss_event_place place, int64_t micros) {
    ss_event_begin(out, 'X', "Op", title, place);
    ss_event_number(out, ss_bytes_of("dur"), micros);
    ss_event_arguments(out);
    ss_event_text(out, "name", name);
}

void ss_event_flow(ss_text *out, ss_bytes name, ss_event_place from, ss_event_place to, int64_t id) {
    for (int end = 0; end < 2; end++) {
        ss_event_begin(out, end ? 't' : 's', "DataFlow", name, end ? to : from);
        ss_event_number(out, ss_bytes_of("id"), id);
        ss_text_put(out, "}");
    }
}

void ss_event_counter(ss_text *out, ss_bytes name, ss_event_place place, ss_bytes key, int64_t value) {
    ss_event_begin(out, 'C', "Memory", name, place);
    ss_event_arguments(out);
    ss_event_number(out, key, value);
    ss_text_put(out, "}}");
}
