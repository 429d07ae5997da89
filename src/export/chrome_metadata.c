#include "export/chrome_metadata.h"

#include "model/frame.h"

void ss_chrome_write_number(ss_json_writer *json, const char *key, int64_t value) {
    if (value != SS_UNKNOWN) ss_json_integer(json, key, value);
}

static void write_text(ss_json_writer *json, const char *key, ss_bytes value) {
    if (value.size > 0) ss_json_bytes(json, key, value);
}

static void write_flag(ss_json_writer *json, const char *key, bool value) {
    if (value) ss_json_integer(json, key, 1);
}

void ss_chrome_begin_metadata(ss_json_writer *json, ss_text *out, const char *name, int64_t time_ns, int64_t id) {
    ss_json_writer_init(json, out);
    ss_json_begin_object(json, NULL);
    ss_json_string(json, "ph", "M");
    ss_json_integer(json, "pid", 1);
    ss_json_integer(json, "tid", 0);
    ss_text_format(ss_json_raw_value(json, "ts"), "%lld.%03d", (long long)(time_ns / 1000), (int)(time_ns % 1000));
    ss_json_string(json, "name", name);
    ss_json_begin_object(json, "args");
    ss_json_integer(json, "id", id);
}

void ss_chrome_end_metadata(ss_json_writer *json) {
    ss_json_end_object(json);
    ss_json_end_object(json);
}

void ss_chrome_write_frame(ss_json_writer *json, const ss_profile *profile, uint32_t frame) {
    if (frame == SS_NONE) return;
    ss_text line = {0};
    ss_frame_write(&line, profile, frame);
    ss_json_take_text(json, "line", &line);
    write_text(json, "function", ss_bytes_at(profile, profile->frames.items[frame].function));
    write_text(json, "code", ss_bytes_at(profile, profile->frames.items[frame].code));
}

/* The origin is a string, since tools that rewrite the file keep numbers as doubles. */
void ss_chrome_write_header(ss_text *out, const ss_profile *profile) {
    ss_json_writer json;
    ss_chrome_begin_metadata(&json, out, "stepscope_export", 0, 0);
    ss_json_quoted_integer(&json, "origin_ns", profile->origin_ns);
    ss_chrome_end_metadata(&json);
}

static void write_limits(ss_json_writer *json, const ss_machine_limits *limits) {
    if (!ss_has_limits(limits)) return;
    ss_json_integer(json, "core_percent", ss_round(limits->cores * 100));
    for (ss_limit i = 0; i < SS_LIMIT_COUNT; i++) {
        ss_json_integer(json, ss_limit_key(i, false), ss_round(limits->one_core[i]));
        ss_json_integer(json, ss_limit_key(i, true), ss_round(limits->all_cores[i]));
    }
}

void ss_chrome_write_run(ss_text *out, const ss_profile *profile, uint32_t run) {
    ss_json_writer json;
    ss_chrome_begin_metadata(&json, out, "stepscope_run", 0, run);
    write_text(&json, "name", ss_bytes_at(profile, profile->runs.items[run].name));
    write_flag(&json, "killed", profile->runs.items[run].was_killed);
    write_flag(&json, "failed", profile->runs.items[run].has_failed);
    write_flag(&json, "stopped_early", profile->runs.items[run].stopped_early);
    const ss_run_ending *ending = &profile->runs.items[run].ending;
    if (ending->exit_status) ss_json_integer(&json, "exit_status", ending->exit_status);
    if (ending->memory_kill) ss_json_integer(&json, "memory_kill", ending->memory_kill);
    if (ending->memory_kill) ss_json_integer(&json, "killed_pid", ending->pid);
    write_limits(&json, &profile->runs.items[run].limits);
    ss_chrome_end_metadata(&json);
}

void ss_chrome_write_process(ss_text *out, const ss_profile *profile, uint32_t process) {
    const ss_process *written = &profile->processes.items[process];
    ss_json_writer json;
    ss_chrome_begin_metadata(&json, out, "stepscope_process", 0, process);
    write_text(&json, "name", ss_bytes_at(profile, written->name));
    ss_chrome_write_number(&json, "run", written->run);
    if (written->clock_offset_ns) ss_json_quoted_integer(&json, "clock_offset_ns", written->clock_offset_ns);
    write_text(&json, "failure", ss_bytes_at(profile, written->failure));
    ss_chrome_write_frame(&json, profile, written->failure_frame);
    SS_EACH(i, written->facts) {
        ss_text key = {0};
        ss_text_put(&key, "fact:");
        ss_text_add(&key, ss_bytes_at(profile, profile->facts.items[i].name));
        ss_json_take_text(&json, NULL, &key);
        ss_json_bytes(&json, NULL, ss_bytes_at(profile, profile->facts.items[i].value));
    }
    ss_chrome_end_metadata(&json);
}

static void write_feeds(ss_json_writer *json, const ss_profile *profile, const ss_feeds *feeds) {
    if (feeds->looks == 0) return;
    for (unsigned i = 0; i < SS_FEED_NUMBER_COUNT; i++)
        ss_chrome_write_number(json, ss_feed_numbers[i].name, ss_feed_number(feeds, i));
    write_text(json, "constant_feed", ss_bytes_at(profile, feeds->constant_name));
    write_text(json, "converted_feed", ss_bytes_at(profile, feeds->converted_name));
    write_text(json, "same_feeds", ss_bytes_at(profile, feeds->same_names));
    write_text(json, "copied_feeds", ss_bytes_at(profile, feeds->copied_names));
}

void ss_chrome_write_kind(ss_text *out, const ss_profile *profile, uint32_t kind) {
    const ss_kind *written = &profile->kinds.items[kind];
    ss_json_writer json;
    ss_chrome_begin_metadata(&json, out, "stepscope_kind", 0, kind);
    write_text(&json, "name", ss_bytes_at(profile, written->name));
    write_text(&json, "fetches", ss_bytes_at(profile, written->fetches));
    if (written->role) write_text(&json, "role", ss_bytes_at(profile, written->role));
    ss_chrome_write_frame(&json, profile, written->frame);
    write_flag(&json, "auxiliary", written->auxiliary);
    write_flag(&json, "marked", written->is_marked);
    write_flag(&json, "parameters_inferred", written->parameters_inferred);
    ss_chrome_write_number(&json, "run", written->run);
    ss_chrome_write_number(&json, "parameters", written->parameters);
    ss_chrome_write_number(&json, "parameters_used", written->parameters_used);
    ss_chrome_write_number(&json, "inter_op_threads", written->inter_op_threads);
    ss_chrome_write_number(&json, "intra_op_threads", written->intra_op_threads);
    write_text(&json, "refusal", ss_bytes_at(profile, written->refusal));
    write_feeds(&json, profile, &written->feeds);
    if (written->retraces) {
        ss_chrome_write_number(&json, "retraces", written->retraces);
        ss_chrome_write_number(&json, "retrace_ns", written->retrace_ns);
        write_text(&json, "retrace_cause", ss_bytes_at(profile, written->retrace_cause));
    }
    ss_chrome_end_metadata(&json);
}

void ss_chrome_write_call(ss_text *out, const ss_call *call, uint32_t step) {
    ss_json_writer json;
    ss_chrome_begin_metadata(&json, out, "stepscope_call", call->start_ns, 0);
    ss_chrome_write_number(&json, "kind", call->kind);
    ss_chrome_write_number(&json, "process", call->process);
    ss_chrome_write_number(&json, "index", call->index);
    ss_chrome_write_number(&json, "wall_ns", call->wall_ns);
    ss_chrome_write_number(&json, "period_ns", call->period_ns);
    ss_chrome_write_number(&json, "graph_nodes", call->graph_nodes);
    if (step != SS_NONE) ss_chrome_write_number(&json, "step", step);
    write_flag(&json, "traced", call->traced);
    write_flag(&json, "cold", call->cold);
    write_flag(&json, "failed", call->failed);
    write_flag(&json, "disturbed", call->period_disturbed);
    ss_chrome_end_metadata(&json);
}
