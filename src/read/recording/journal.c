/* The journal of one recorded process: its calls, their kinds, and the stacks of its ops. See docs/recording-format.md;
 * python/stepscope_recorder/storage/journal.py writes it. */
#include "base/sort.h"
#include "base/text.h"
#include "read/readers.h"
#include "read/recording/framing.h"
#include "read/recording/journal_format.h"
#include "read/recording/pipelines.h"
#include "wire/tensorflow.h"

enum { MOST_FACTS = 1024 }; /* Each new one is compared with all before it. */

typedef struct {
    ss_reading *reading;
    ss_profile *profile;
    uint32_t process, first_call;
    ss_indices strings, frames, kinds; /* The journal's numbers count from 1; these give the profile's. */
    ss_keyed_vector open_traces;       /* The kind and index of each that has begun and not ended. */
    bool malformed;
} journal;

int ss_journal_probe(ss_bytes head) {
    return ss_starts_with(head, "stepscope calls\n") ? SS_PROBE_CERTAIN : SS_PROBE_NO;
}

static uint32_t look_up(journal *in, const ss_indices *table, uint64_t number, uint32_t if_zero) {
    in->malformed |= number > table->count;
    return number == 0 || number > table->count ? if_zero : table->items[number - 1];
}

static bool intern_field(journal *in, const ss_wire *wire, ss_bytes message, uint64_t tag, ss_string *id) {
    return ss_intern(in->profile, ss_wire_find(wire, message, tag).bytes, id);
}

static bool read_process(journal *in, ss_wire wire, ss_bytes message) {
    ss_profile *profile = in->profile;
    ss_folder *folder = &profile->folders.items[in->reading->folder];
    ss_process process = {.facts.first = profile->facts.count, .failure_frame = SS_NONE};
    if (!intern_field(in, &wire, message, JOURNAL_PROCESS_NAME, &process.name) ||
        !ss_profile_recording(profile, ss_wire_find(&wire, message, JOURNAL_PROCESS_RECORDING).number, folder->path,
                              &process.run)) {
        return false;
    }
    for (ss_field field; ss_wire_next(&wire, &field);) {
        if (field.tag != JOURNAL_PROCESS_FACT) continue;
        ss_fact fact;
        if (!intern_field(in, &wire, field.bytes, JOURNAL_FACT_NAME, &fact.name) ||
            !intern_field(in, &wire, field.bytes, JOURNAL_FACT_VALUE, &fact.value) || !SS_PUSH(profile->facts, fact)) {
            return false;
        }
        process.facts.count++;
    }
    in->process = folder->process = profile->processes.count;
    folder->run = process.run;
    in->reading->found_something = true;
    return SS_PUSH(profile->processes, process);
}

/* One that was learnt later. Only this journal has added facts since its process's, so those stay together. */
static bool read_fact(journal *in, ss_wire wire, ss_bytes message) {
    ss_profile *profile = in->profile;
    ss_range *facts = &profile->processes.items[in->process].facts;
    ss_fact fact;
    if (!intern_field(in, &wire, message, JOURNAL_FACT_NAME, &fact.name) ||
        !intern_field(in, &wire, message, JOURNAL_FACT_VALUE, &fact.value))
        return false;
    SS_EACH(i, *facts) {
        if (profile->facts.items[i].name != fact.name) continue;
        profile->facts.items[i] = fact;
        return true;
    }
    in->malformed |= facts->count >= MOST_FACTS;
    if (in->malformed) return true;
    if (!SS_PUSH(profile->facts, fact)) return false;
    facts->count++;
    return true;
}

static bool read_frame(journal *in, ss_wire wire) {
    ss_frame frame = {.caller = SS_NONE};
    for (ss_field field; ss_wire_next(&wire, &field);) {
        if (field.tag == JOURNAL_FRAME_CALLER) frame.caller = look_up(in, &in->frames, field.number, SS_NONE);
        if (field.tag == JOURNAL_FRAME_FILE) frame.file = look_up(in, &in->strings, field.number, 0);
        if (field.tag == JOURNAL_FRAME_FUNCTION) frame.function = look_up(in, &in->strings, field.number, 0);
        if (field.tag == JOURNAL_FRAME_CODE) frame.code = look_up(in, &in->strings, field.number, 0);
        if (field.tag == JOURNAL_FRAME_LINE) frame.line = (int32_t)field.number;
    }
    return SS_PUSH(in->frames, in->profile->frames.count) && SS_PUSH(in->profile->frames, frame);
}

static bool read_frames(journal *in, ss_wire wire) {
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&wire, &field);) {
        ss_string text;
        if (field.tag == JOURNAL_FRAMES_STRING)
            ok = ss_intern(in->profile, field.bytes, &text) && SS_PUSH(in->strings, text);
        if (field.tag == JOURNAL_FRAMES_FRAME) ok = read_frame(in, ss_wire_enter(&wire, field.bytes));
    }
    return ok;
}

/* The processes of one recording share a kind if they give it the same identity. */
static bool read_kind(journal *in, ss_wire wire, ss_bytes message) {
    ss_profile *profile = in->profile;
    const ss_bytes config = ss_wire_find(&wire, message, JOURNAL_KIND_CONFIG).bytes;
    ss_kind kind = {
        .run = profile->processes.items[in->process].run,
        .frame = look_up(in, &in->frames, ss_wire_find(&wire, message, JOURNAL_KIND_FRAME).number, SS_NONE),
        .session_frame =
            look_up(in, &in->frames, ss_wire_find(&wire, message, JOURNAL_KIND_SESSION_FRAME).number, SS_NONE),
        .parameters = SS_UNKNOWN,
        .auxiliary = ss_wire_find(&wire, message, JOURNAL_KIND_AUXILIARY).number != 0,
        .inter_op_threads = (int32_t)ss_wire_find(&wire, config, PB_CONFIG_INTER_OP).number,
        .intra_op_threads = (int32_t)ss_wire_find(&wire, config, PB_CONFIG_INTRA_OP).number,
    };
    const ss_bytes gpu_options = ss_wire_find(&wire, config, PB_CONFIG_GPU_OPTIONS).bytes;
    ss_string *visible_gpus = &profile->processes.items[in->process].visible_gpus;
    if (!*visible_gpus && !intern_field(in, &wire, gpu_options, PB_GPU_VISIBLE_DEVICES, visible_gpus)) return false;
    ss_key key = {.a = kind.run};
    if (!intern_field(in, &wire, message, JOURNAL_KIND_IDENTITY, &key.b) ||
        !intern_field(in, &wire, message, JOURNAL_KIND_NAME, &kind.name) ||
        !intern_field(in, &wire, message, JOURNAL_KIND_ROLE, &kind.role) ||
        !intern_field(in, &wire, message, JOURNAL_KIND_FETCHES, &kind.fetches)) {
        return false;
    }
    const uint32_t known = ss_map_get(&profile->kind_by_key, key);
    if (known != SS_NONE) return SS_PUSH(in->kinds, known);
    const uint32_t added = profile->kinds.count;
    return SS_PUSH(profile->kinds, kind) && ss_map_put(&profile->kind_by_key, key, added) && SS_PUSH(in->kinds, added);
}

static bool read_call(journal *in, ss_bytes record) {
    in->malformed |= record.size < JOURNAL_CALL_GRAPH_NODES;
    if (in->malformed) return true;
    const char flags = record.data[JOURNAL_CALL_FLAGS];
    const int64_t period_ns = (int64_t)ss_load64(record.data + JOURNAL_CALL_PERIOD);
    const uint32_t nodes =
        record.size < JOURNAL_CALL_GRAPH_NODES + 4 ? 0 : ss_load32(record.data + JOURNAL_CALL_GRAPH_NODES);
    const ss_call call = {
        .start_ns = (int64_t)ss_load64(record.data + JOURNAL_CALL_START),
        .wall_ns = (int64_t)ss_load64(record.data + JOURNAL_CALL_WALL),
        .period_ns = period_ns < 0 ? SS_UNKNOWN : period_ns,
        .index = (int64_t)ss_load64(record.data + JOURNAL_CALL_INDEX),
        .kind = look_up(in, &in->kinds, ss_load32(record.data + JOURNAL_CALL_KIND), SS_NONE),
        .graph_nodes = nodes ? (int64_t)nodes : SS_UNKNOWN,
        .process = in->process,
        .folder = SS_NONE,
        .traced = flags & JOURNAL_FLAG_TRACED,
        .cold = flags & JOURNAL_FLAG_COLD,
        .failed = flags & JOURNAL_FLAG_FAILED,
        .period_disturbed = flags & JOURNAL_FLAG_DISTURBED,
    };
    in->malformed |= !ss_call_is_valid(&call);
    return in->malformed || SS_PUSH(in->profile->calls, call);
}

/* The subfolder with the events file of the graph that `message` names. */
static bool graph_folder(journal *in, const ss_wire *wire, ss_bytes message, uint32_t *folder) {
    ss_profile *profile = in->profile;
    const ss_folder own = profile->folders.items[in->reading->folder];
    const unsigned number = (unsigned)ss_wire_find(wire, message, JOURNAL_GRAPH_NUMBER).number;
    ss_text path = {0};
    ss_text real_path = {0};
    ss_text_format(&path, "%s/graph-%u", ss_text_at(profile, own.path), number);
    ss_text_format(&real_path, "%s/graph-%u", ss_text_at(profile, own.real_path), number);
    bool ok = ss_profile_folder(profile, ss_text_bytes(&path), ss_text_bytes(&real_path), folder);
    if (ok) {
        profile->folders.items[*folder].run = own.run;
        profile->folders.items[*folder].process = own.process;
    }
    ok = ss_text_free(&path) && ok;
    return ss_text_free(&real_path) && ok;
}

/* Says where the trace of the call before it is. */
static bool read_trace(journal *in, ss_wire wire, ss_bytes message) {
    in->malformed |= in->profile->calls.count == in->first_call;
    if (in->malformed) return true;
    ss_call *call = SS_LAST(in->profile->calls);
    return graph_folder(in, &wire, message, &call->folder) &&
           intern_field(in, &wire, message, JOURNAL_TRACE_TAG, &call->tag);
}

static bool read_nodes(journal *in, ss_wire wire, ss_bytes message) {
    ss_profile *profile = in->profile;
    if (!ss_graph_begin(profile, in->reading->source, true) ||
        !graph_folder(in, &wire, message, &SS_LAST(profile->graphs)->folder)) {
        return false;
    }
    uint32_t control_frame = SS_NONE;
    for (ss_field field; ss_wire_next(&wire, &field);) {
        if (field.tag == JOURNAL_NODES_NODE) {
            control_frame = look_up(in, &in->frames,
                                    ss_wire_find(&wire, field.bytes, JOURNAL_NODE_CONTROL_FRAME).number, control_frame);
            ss_node node = {.frame = look_up(in, &in->frames,
                                             ss_wire_find(&wire, field.bytes, JOURNAL_NODE_FRAME).number, SS_NONE)};
            node.control_frame = control_frame + 1;
            if (!intern_field(in, &wire, field.bytes, JOURNAL_NODE_NAME, &node.name) ||
                !ss_graph_add_node(profile, node))
                return false;
        } else if (field.tag == JOURNAL_NODES_TRAINABLE) {
            const uint32_t node =
                ss_graph_find(profile, profile->graphs.count - 1, ss_pool_find(&profile->strings, field.bytes));
            if (node == SS_NONE) continue;
            profile->nodes.items[node].trainable = true;
            SS_LAST(profile->graphs)->knows_trainable = true;
        }
    }
    return true;
}

static bool skip_unknown(journal *in) {
    ss_reading_skip(in->reading, SS_SKIP_UNKNOWN_RECORD);
    return true;
}

static bool read_sample(journal *in, ss_bytes record) {
    in->malformed |= record.size < JOURNAL_SAMPLE_BYTES;
    if (in->malformed) return true;
    const ss_sample sample = {.time_ns = (int64_t)ss_load64(record.data),
                              .weight_ns = (int64_t)ss_load64(record.data + JOURNAL_SAMPLE_WEIGHT),
                              .activity = (unsigned char)record.data[JOURNAL_SAMPLE_ACTIVITY],
                              .frame = look_up(in, &in->frames, ss_load32(record.data + JOURNAL_SAMPLE_FRAME), SS_NONE),
                              .process = in->process};
    return ss_sample_is_valid(&sample) ? SS_PUSH(in->profile->samples, sample) : skip_unknown(in);
}

/* The process's own meters share one record, and the others have one each. */
static bool read_gauges(journal *in, ss_bytes record, bool of_process) {
    const size_t count = of_process ? SS_METER_PRIVATE_BYTES + 1 : 1;
    in->malformed |= record.size < JOURNAL_GAUGE_VALUE + 8 * count;
    for (size_t i = 0; !in->malformed && i < count; i++) {
        ss_gauge gauge = {.time_ns = (int64_t)ss_load64(record.data),
                          .value = (int64_t)ss_load64(record.data + JOURNAL_GAUGE_VALUE + 8 * i),
                          .process = in->process,
                          .meter = of_process ? (ss_meter)i : (unsigned char)record.data[JOURNAL_GAUGE_METER],
                          .after_call = of_process && record.data[JOURNAL_GAUGE_AFTER_CALL]};
        if (!ss_gauge_is_valid(&gauge)) return skip_unknown(in);
        if ((!of_process && !ss_intern(in->profile, ss_after(record, JOURNAL_GAUGE_SUBJECT), &gauge.subject)) ||
            !SS_PUSH(in->profile->gauges, gauge))
            return false;
    }
    return true;
}

static bool read_failure(journal *in, ss_wire wire, ss_bytes message) {
    ss_process *process = &in->profile->processes.items[in->process];
    process->failure_frame =
        look_up(in, &in->frames, ss_wire_find(&wire, message, JOURNAL_FAILURE_FRAME).number, SS_NONE);
    return intern_field(in, &wire, message, JOURNAL_FAILURE_TEXT, &process->failure);
}

static bool read_retraces(journal *in, ss_wire wire, ss_bytes message) {
    const uint32_t id = look_up(in, &in->kinds, ss_wire_find(&wire, message, JOURNAL_RETRACES_KIND).number, SS_NONE);
    const int64_t count = (int64_t)ss_wire_find(&wire, message, JOURNAL_RETRACES_COUNT).number;
    const int64_t ns = (int64_t)ss_wire_find(&wire, message, JOURNAL_RETRACES_NS).number;
    in->malformed |= id == SS_NONE || count < 0 || ns < 0;
    if (in->malformed) return true;
    ss_kind *kind = &in->profile->kinds.items[id];
    kind->retraces = ss_add(kind->retraces, count);
    kind->retrace_ns = ss_add(kind->retrace_ns, ns);
    return intern_field(in, &wire, message, JOURNAL_RETRACES_CAUSE, &kind->retrace_cause);
}

static bool read_refusal(journal *in, ss_wire wire, ss_bytes message) {
    const uint32_t kind = look_up(in, &in->kinds, ss_wire_find(&wire, message, JOURNAL_REFUSAL_KIND).number, SS_NONE);
    in->malformed |= kind == SS_NONE;
    return in->malformed ||
           intern_field(in, &wire, message, JOURNAL_REFUSAL_REASON, &in->profile->kinds.items[kind].refusal);
}

/* Each record sums up the looks so far, so the one with most stands for the kind. */
static bool read_feeds(journal *in, ss_wire wire, ss_bytes message) {
    const uint32_t kind = look_up(in, &in->kinds, ss_wire_find(&wire, message, JOURNAL_FEEDS_KIND).number, SS_NONE);
    in->malformed |= kind == SS_NONE;
    if (in->malformed) return true;
    ss_feeds feeds = {0};
    for (unsigned i = 0; i < SS_FEED_NUMBER_COUNT; i++) {
        const uint64_t number = ss_wire_find(&wire, message, SS_VARINT(JOURNAL_FEEDS_FIRST_NUMBER + i)).number;
        ss_set_feed_number(&feeds, i, (int64_t)number);
    }
    ss_feeds *kept = &in->profile->kinds.items[kind].feeds;
    if (feeds.looks < kept->looks) return true;
    *kept = feeds;
    return intern_field(in, &wire, message, JOURNAL_FEEDS_CONSTANT, &kept->constant_name) &&
           intern_field(in, &wire, message, JOURNAL_FEEDS_CONVERTED, &kept->converted_name) &&
           intern_field(in, &wire, message, JOURNAL_FEEDS_SAME, &kept->same_names) &&
           intern_field(in, &wire, message, JOURNAL_FEEDS_COPIED, &kept->copied_names);
}

static bool read_tracing(journal *in, ss_wire wire, ss_bytes message) {
    const ss_keyed call = {look_up(in, &in->kinds, ss_wire_find(&wire, message, JOURNAL_TRACING_KIND).number, SS_NONE),
                           (int64_t)ss_wire_find(&wire, message, JOURNAL_TRACING_INDEX).number};
    in->malformed |= call.key == SS_NONE;
    if (in->malformed) return true;
    if (!ss_wire_find(&wire, message, JOURNAL_TRACING_IS_OVER).number) return SS_PUSH(in->open_traces, call);
    for (uint32_t i = in->open_traces.count; i-- > 0;) {
        ss_keyed *open = &in->open_traces.items[i];
        if (open->key != call.key || open->value != call.value) continue;
        *open = in->open_traces.items[--in->open_traces.count];
        break;
    }
    return true;
}

/* Where damage ended the reading, the end of the trace may lie beyond it. */
static void note_open_trace(const journal *in) {
    if (in->open_traces.count == 0 || in->malformed) return;
    ss_process *process = &in->profile->processes.items[in->process];
    process->ends_in_trace = true;
    process->unfinished_kind = (uint32_t)SS_LAST(in->open_traces)->key;
    process->unfinished_call = SS_LAST(in->open_traces)->value;
}

static bool read_record(journal *in, int type, ss_bytes record) {
    in->malformed |= (type == JOURNAL_PROCESS) != (in->process == SS_NONE);
    if (in->malformed) return true;
    ss_wire_fault fault;
    const ss_wire wire = ss_wire_open(record, &fault);
    bool ok = true;
    switch (type) {
        case JOURNAL_PROCESS: ok = read_process(in, wire, record); break;
        case JOURNAL_FRAMES: ok = read_frames(in, wire); break;
        case JOURNAL_KIND: ok = read_kind(in, wire, record); break;
        case JOURNAL_CALL: ok = read_call(in, record); break;
        case JOURNAL_TRACE: ok = read_trace(in, wire, record); break;
        case JOURNAL_NODES: ok = read_nodes(in, wire, record); break;
        case JOURNAL_NOTE:
            ok = ss_profile_note(in->profile, "%.*s", (int)ss_head(record, 4096).size, record.data);
            break;
        case JOURNAL_SAMPLE: ok = read_sample(in, record); break;
        case JOURNAL_PROCESS_GAUGES:
        case JOURNAL_GAUGE: ok = read_gauges(in, record, type == JOURNAL_PROCESS_GAUGES); break;
        case JOURNAL_FAILURE: ok = read_failure(in, wire, record); break;
        case JOURNAL_RETRACES: ok = read_retraces(in, wire, record); break;
        case JOURNAL_FACT: ok = read_fact(in, wire, record); break;
        case JOURNAL_REFUSAL: ok = read_refusal(in, wire, record); break;
        case JOURNAL_FEEDS: ok = read_feeds(in, wire, record); break;
        case JOURNAL_TRACING: ok = read_tracing(in, wire, record); break;
        case JOURNAL_PIPELINE: ok = ss_read_pipeline(in->profile, in->process, record, &in->malformed); break;
        default: ok = skip_unknown(in); break;
    }
    in->malformed |= fault.at != NULL;
    return ok;
}

static bool read_framed(void *context, int type, ss_bytes contents, bool *is_malformed) {
    journal *in = context;
    const bool ok = read_record(in, type, contents);
    *is_malformed = in->malformed;
    return ok;
}

bool ss_journal_read(ss_reading *reading, ss_bytes data) {
    journal in = {.reading = reading,
                  .profile = reading->profile,
                  .process = SS_NONE,
                  .first_call = reading->profile->calls.count};
    const bool ok = ss_read_framed(reading, data, read_framed, &in, &in.malformed);
    note_open_trace(&in);
    free(in.open_traces.items);
    free(in.strings.items);
    free(in.frames.items);
    free(in.kinds.items);
    return ok;
}
