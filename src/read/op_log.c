/* OpLogProto, from tf.profiler.write_op_log: each node's Python stack, and which variables are trained. */
#include "read/node_def.h"
#include "read/readers.h"

enum { LOG_ENTRY = SS_LENGTH(1), LOG_STRING = SS_LENGTH(2), STRING_ID = SS_VARINT(1), STRING_TEXT = SS_LENGTH(2) };
enum { ENTRY_NAME = SS_LENGTH(1), ENTRY_FLOPS = SS_VARINT(2), ENTRY_TYPE = SS_LENGTH(3), ENTRY_CODE = SS_LENGTH(4) };
enum {
    CODE_FRAME = SS_LENGTH(1),
    FRAME_FILE = SS_LENGTH(1),
    FRAME_LINE = SS_VARINT(2),
    FRAME_FUNCTION = SS_LENGTH(3),
    FRAME_CODE = SS_LENGTH(4),
    FRAME_FILE_ID = SS_VARINT(6),
    FRAME_FUNCTION_ID = SS_VARINT(7),
    FRAME_CODE_ID = SS_VARINT(8),
};

typedef struct {
    ss_profile *profile;
    ss_map string_by_id, frame_by_place;
} op_log;

int ss_op_log_probe(ss_bytes head) {
    ss_field entry;
    while (ss_wire_peek(&head, &entry) && entry.tag == LOG_ENTRY) {
        bool named = false;
        bool described = false;
        for (ss_field field; ss_wire_peek(&entry.bytes, &field);) {
            if (field.tag == ENTRY_NAME) {
                named = ss_looks_like_node_name(field.bytes);
            } else if (field.tag == ENTRY_FLOPS || field.tag == ENTRY_TYPE || field.tag == ENTRY_CODE) {
                described = true;
            } else {
                return SS_PROBE_NO;
            }
        }
        if (!named) break;
        if (described) return SS_PROBE_MAYBE;
    }
    return SS_PROBE_NO;
}

static bool read_strings(op_log *log, ss_wire in) {
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag != LOG_STRING) continue;
        const uint64_t id = ss_wire_find(&in, field.bytes, STRING_ID).number;
        ss_string text;
        /* String 0 is the word "none", which stands for no text. */
        if (id != 0 && (!ss_intern(log->profile, ss_wire_find(&in, field.bytes, STRING_TEXT).bytes, &text) ||
                        !ss_map_put(&log->string_by_id, ss_wide_key(id, 0), text))) {
            return false;
        }
    }
    return true;
}

/* Old logs hold the text in each frame, and newer ones its number. */
static bool read_string(op_log *log, const ss_field *field, ss_string *text) {
    if (field->bytes.size) return ss_intern(log->profile, field->bytes, text);
    const uint32_t found = ss_map_get(&log->string_by_id, ss_wide_key(field->number, 0));
    if (found != SS_NONE) *text = found;
    return true;
}

/* Replaces `*innermost` with the frame that it called. */
static bool read_frame(op_log *log, ss_wire in, uint32_t *innermost) {
    ss_frame frame = {.caller = *innermost};
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        if (field.tag == FRAME_LINE) frame.line = (int32_t)field.number;
        if (field.tag == FRAME_FILE || field.tag == FRAME_FILE_ID) ok = read_string(log, &field, &frame.file);
        if (field.tag == FRAME_FUNCTION || field.tag == FRAME_FUNCTION_ID)
            ok = read_string(log, &field, &frame.function);
        if (field.tag == FRAME_CODE || field.tag == FRAME_CODE_ID) ok = read_string(log, &field, &frame.code);
    }
    if (!ok || frame.line <= 0) return ok;
    const ss_key place = {frame.caller, frame.file, (uint32_t)frame.line};
    *innermost = ss_map_get(&log->frame_by_place, place);
    if (*innermost != SS_NONE) return true;
    *innermost = log->profile->frames.count;
    return SS_PUSH(log->profile->frames, frame) && ss_map_put(&log->frame_by_place, place, *innermost);
}

static bool read_stack(op_log *log, ss_wire in, uint32_t *innermost) {
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == CODE_FRAME && !read_frame(log, ss_wire_enter(&in, field.bytes), innermost)) return false;
    }
    return true;
}

static bool read_entry(op_log *log, ss_wire in) {
    ss_node node = {.frame = SS_NONE};
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == ENTRY_NAME && !ss_intern(log->profile, field.bytes, &node.name)) return false;
        if (field.tag == ENTRY_CODE && !read_stack(log, ss_wire_enter(&in, field.bytes), &node.frame)) return false;
        if (field.tag == ENTRY_TYPE && ss_is(field.bytes, "_trainable_variables")) node.trainable = true;
    }
    SS_LAST(log->profile->graphs)->knows_trainable |= node.trainable;
    return ss_graph_add_node(log->profile, node);
}

bool ss_op_log_read(ss_reading *reading, ss_bytes data) {
    op_log log = {.profile = reading->profile};
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    bool ok = ss_graph_begin(log.profile, reading->source, true) && read_strings(&log, in);
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        if (field.tag == LOG_ENTRY) ok = read_entry(&log, ss_wire_enter(&in, field.bytes));
    }
    ss_map_free(&log.string_by_id);
    ss_map_free(&log.frame_by_place);
    reading->found_something = !fault.at;
    if (!ok || !fault.at) return ok;
    SS_LAST(log.profile->graphs)->nodes.count = 0;
    return ss_reading_fault(reading, &fault, "the op log");
}
