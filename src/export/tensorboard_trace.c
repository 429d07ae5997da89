/* The Trace message, which TensorBoard's profile page shows as a timeline. It has the lanes of the Chrome export. */
#include "export/lanes.h"
#include "export/tensorflow_protos.h"
#include "export/text.h"
#include "model/frame.h"
#include "model/shape.h"
#include "wire/encode.h"
#include "wire/tensorflow.h"

typedef struct {
    ss_text *out;
    const ss_profile *profile;
    const ss_step *step;
    int64_t zero_ns;
    ss_lanes lanes;
    ss_text scratch;
} writer;

static size_t begin_event(writer *state, uint32_t lane, ss_string name, int64_t start_ns, int64_t duration_ns) {
    const size_t mark = ss_encode_begin(state->out, PB_TRACE_EVENT);
    ss_encode_number(state->out, PB_TRACED_DEVICE, state->lanes.lanes.items[lane].group + 1);
    ss_encode_number(state->out, PB_TRACED_RESOURCE, lane + 1);
    ss_encode_string(state->out, PB_TRACED_NAME, ss_bytes_at(state->profile, name));
    ss_encode_number(state->out, PB_TRACED_START, ss_multiply(start_ns - state->zero_ns, 1000));
    ss_encode_number(state->out, PB_TRACED_DURATION, ss_multiply(duration_ns, 1000));
    return mark;
}

/* Takes its value from the scratch text, and leaves out an empty one. */
static void write_argument(writer *state, const char *key) {
    if (state->scratch.size == 0) return;
    const size_t mark = ss_encode_begin(state->out, PB_TRACED_ARGUMENT);
    ss_encode_bytes(state->out, PB_ENTRY_NAME, ss_bytes_of(key));
    ss_encode_string(state->out, PB_ENTRY_VALUE, ss_text_bytes(&state->scratch));
    ss_encode_end(state->out, mark);
    state->scratch.size = 0;
}

static bool write_execution(writer *state, const ss_execution *execution) {
    const ss_op *op = &state->profile->ops.items[execution->op];
    uint32_t lane;
    if (!ss_lanes_place_execution(&state->lanes, state->step, execution, &lane)) return false;
    const size_t mark = begin_event(state, lane, op->type, execution->start_ns, execution->duration_ns);
    ss_text_add(&state->scratch, ss_bytes_at(state->profile, op->name));
    write_argument(state, "name");
    ss_outputs_write(&state->scratch, state->profile, execution->outputs);
    write_argument(state, "outputs");
    if (op->frame != SS_NONE) ss_frame_write(&state->scratch, state->profile, op->frame);
    write_argument(state, "line");
    ss_encode_end(state->out, mark);
    return true;
}

static bool write_activity(writer *state, const ss_activity *activity) {
    uint32_t lane;
    if (!ss_lanes_place_activity(&state->lanes, state->step, activity, &lane)) return false;
    const size_t mark = begin_event(state, lane, activity->name, activity->start_ns, activity->duration_ns);
    ss_text_add(&state->scratch, ss_bytes_at(state->profile, activity->label));
    write_argument(state, "label");
    if (activity->size_bytes != SS_UNKNOWN) ss_text_integer(&state->scratch, activity->size_bytes);
    write_argument(state, "size_bytes");
    ss_encode_end(state->out, mark);
    return true;
}

typedef struct {
    size_t entry, value;
} open_entry;

/* Begins a device or a resource, whose name is the scratch text. */
static open_entry begin_entry(writer *state, uint64_t tag, uint32_t id) {
    open_entry marks = {.entry = ss_encode_begin(state->out, tag)};
    ss_encode_number(state->out, PB_ENTRY_NUMBER, id);
    marks.value = ss_encode_begin(state->out, PB_ENTRY_VALUE);
    ss_encode_string(state->out, PB_DEVICE_NAME, ss_text_bytes(&state->scratch));
    ss_encode_number(state->out, PB_DEVICE_ID, id);
    state->scratch.size = 0;
    return marks;
}

static void end_entry(writer *state, open_entry marks) {
    ss_encode_end(state->out, marks.value);
    ss_encode_end(state->out, marks.entry);
}

/* No name here starts with a slash, so that our readers pass this file over and do not count its step twice. */
static void write_device(writer *state, uint32_t group) {
    ss_text_put(&state->scratch, "Ops of ");
    ss_lanes_write_group_name(&state->scratch, &state->lanes, group);
    const open_entry device = begin_entry(state, PB_TRACE_DEVICE, group + 1);
    for (uint32_t lane = 0; lane < state->lanes.lanes.count; lane++) {
        if (state->lanes.lanes.items[lane].group != group) continue;
        ss_lanes_write_name(&state->scratch, &state->lanes, lane);
        end_entry(state, begin_entry(state, PB_DEVICE_RESOURCE, lane + 1));
    }
    end_entry(state, device);
}

bool ss_encode_trace(ss_text *out, const ss_selection *selection, const ss_step *step, int64_t *events) {
    const ss_profile *profile = selection->profile;
    writer state = {.out = out, .profile = profile, .step = step, .zero_ns = step->start_ns, .lanes.profile = profile};
    /* Times are unsigned, and the runtime can begin before the first op. */
    SS_EACH(i, step->activities) state.zero_ns = ss_min(state.zero_ns, profile->activities.items[i].start_ns);
    bool ok = true;
    SS_EACH(i, step->executions) {
        if (!ok || !ss_selects_execution(selection, i)) continue;
        ok = write_execution(&state, &profile->executions.items[i]);
        ++*events;
    }
    SS_EACH(i, step->activities) {
        if (!ok || !ss_selects_activity(selection, &profile->activities.items[i])) continue;
        ok = write_activity(&state, &profile->activities.items[i]);
        ++*events;
    }
    for (uint32_t group = 0; ok && group < state.lanes.groups.count; group++) write_device(&state, group);
    ss_lanes_free(&state.lanes);
    return ss_text_free(&state.scratch) && ok;
}
