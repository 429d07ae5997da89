/* Chrome's trace event format, which Perfetto reads too. docs/exports.md describes what goes where. */
#include "base/escape.h"
#include "base/sort.h"
#include "export/chrome_metadata.h"
#include "export/exports.h"
#include "export/lanes.h"
#include "model/device.h"
#include "model/frame.h"
#include "model/shape.h"
#include "simulate/producers.h"

enum { FLUSH_BYTES = 1 << 20, ALLOCATIONS_PER_EVENT = 1000 };

typedef struct {
    const ss_selection *selection;
    const ss_profile *profile;
    ss_output *output;
    ss_export_totals *totals;
    ss_text out, scratch, arrow_head;
    ss_lanes lanes;
    ss_producers producers;
    ss_indices lane_of; /* By execution within the step; SS_NONE if it is not exported. */
    int64_t arrows;
    /* Text that repeats in every step is escaped once. */
    ss_arena arena;
    ss_bytes *op_text, *outputs_text, *allocator_text;
    SS_VECTOR(ss_bytes) lane_text;
    int64_t *live_bytes; /* By allocator. */
} writer;

static bool flush(writer *state, size_t at_least) {
    if (state->out.size < at_least && !state->out.failed) return true;
    state->totals->size_bytes += (int64_t)state->out.size;
    return ss_output_write(state->output, &state->out);
}

static inline void put(writer *state, const char *text) { ss_text_put(&state->out, text); }

static inline void put_number(writer *state, const char *key, int64_t value) {
    put(state, key);
    ss_text_integer(&state->out, value);
}

static inline void put_microseconds(ss_text *out, const char *key, int64_t ns) {
    ss_text_put(out, key);
    if (ns < 0) ss_text_put(out, "-");
    const int64_t size = ns < 0 ? -ns : ns;
    const int rest = (int)(size % 1000);
    const char fraction[] = {'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10), (char)('0' + rest % 10)};
    ss_text_integer(out, size / 1000);
    if (rest) ss_text_add(out, (ss_bytes){fraction, sizeof fraction});
}

static bool keep_scratch(writer *state, ss_bytes *kept) {
    *kept = (ss_bytes){ss_arena_copy(&state->arena, ss_text_bytes(&state->scratch)), state->scratch.size};
    state->scratch.size = 0;
    return kept->data && !state->scratch.failed;
}

static inline void begin(writer *state, const char *opening) {
    if (state->totals->events++) put(state, ",\n");
    put(state, opening);
}

static inline void begin_event(writer *state, const char *opening, uint32_t group) {
    begin(state, opening);
    put_number(state, ",\"pid\":", (int64_t)group + 1);
}

static bool prepare_new_lanes(writer *state) {
    for (uint32_t lane = state->lane_text.count; lane < state->lanes.lanes.count; lane++) {
        ss_text_format(&state->scratch, ",\"pid\":%u,\"tid\":%u", state->lanes.lanes.items[lane].group + 1, lane + 1);
        ss_bytes text;
        if (!keep_scratch(state, &text) || !SS_PUSH(state->lane_text, text)) return false;
    }
    return true;
}

__attribute__((always_inline)) static inline void begin_on_lane(writer *state, const char *opening, uint32_t lane,
                                                                int64_t time_ns) {
    begin(state, opening);
    ss_text_add(&state->out, state->lane_text.items[lane]);
    put_microseconds(&state->out, ",\"ts\":", time_ns);
}

/* As in timeline.py, the event is named after the type, and the node's name is an argument. */
static bool prepare_op_text(writer *state, uint32_t id) {
    const ss_profile *profile = state->profile;
    const ss_op *op = &profile->ops.items[id];
    begin(state, "");
    ss_chrome_write_op(&state->out, profile, id);
    ss_chrome_write_string(&state->scratch, ",\"name\":", ss_bytes_at(profile, op->type));
    ss_chrome_write_string(&state->scratch, ",\"args\":{\"name\":", ss_bytes_at(profile, op->name));
    ss_chrome_write_string(&state->scratch, ",\"op\":", ss_bytes_at(profile, op->type));
    ss_chrome_write_number(&state->scratch, "id", id);
    ss_text line = {0};
    if (op->frame != SS_NONE) ss_frame_write(&line, profile, op->frame);
    if (line.size) ss_chrome_write_string(&state->scratch, ",\"line\":", ss_text_bytes(&line));
    return ss_text_free(&line) && keep_scratch(state, &state->op_text[id]);
}

static bool prepare_outputs_text(writer *state, ss_outputs outputs) {
    if (outputs) {
        ss_text_put(&state->scratch, ",\"outputs\":\"");
        ss_outputs_write(&state->scratch, state->profile, outputs);
        ss_text_put(&state->scratch, "\"");
    }
    return keep_scratch(state, &state->outputs_text[outputs]);
}

static bool write_execution(writer *state, const ss_execution *execution, uint32_t lane, uint32_t step) {
    if ((!state->op_text[execution->op].data && !prepare_op_text(state, execution->op)) ||
        (!state->outputs_text[execution->outputs].data && !prepare_outputs_text(state, execution->outputs))) {
        return false;
    }
    begin_on_lane(state, "{\"ph\":\"X\",\"cat\":\"Op\"", lane, execution->start_ns);
    put_microseconds(&state->out, ",\"dur\":", execution->duration_ns);
    ss_text_add(&state->out, state->op_text[execution->op]);
    ss_text_add(&state->out, state->outputs_text[execution->outputs]);
    if (execution->queued_ns != SS_NONE) put_number(state, ",\"queued_ns\":", execution->queued_ns);
    if (execution->cleanup_ns >= SS_NOTABLE_CLEANUP_NS) put_number(state, ",\"cleanup_ns\":", execution->cleanup_ns);
    put_number(state, ",\"step\":", step);
    put(state, "}}");
    return true;
}

/* Arrows are most of the events, and those into one event end alike, so their head is written once. */
static void aim_arrows(writer *state, uint32_t lane, int64_t time_ns) {
    ss_text *head = &state->arrow_head;
    head->size = 0;
    ss_text_put(head, "},\n{\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"Flow\",\"name\":\"input\"");
    ss_text_add(head, state->lane_text.items[lane]);
    put_microseconds(head, ",\"ts\":", time_ns);
}

/* Viewers tie each end of an arrow to the event that encloses it, so it leaves from just inside its source. */
static void write_arrow(writer *state, const ss_step *step, uint32_t from, int64_t to_ns) {
    enum { ID_ROOM = 32 };
    const ss_execution *source = &state->profile->executions.items[from];
    const uint32_t from_lane = state->lane_of.items[from - step->executions.first];
    if (from_lane == SS_NONE) return;
    const int64_t from_ns = ss_max(source->start_ns, ss_min(source->start_ns + source->duration_ns - 1, to_ns));
    ss_text *out = &state->out;
    begin_on_lane(state, "{\"ph\":\"s\",\"cat\":\"Flow\",\"name\":\"input\"", from_lane, from_ns);
    const size_t id_start = out->size;
    put_number(state, ",\"id\":", ++state->arrows);
    char id[ID_ROOM];
    const size_t id_size = out->size - id_start;
    if (id_size) memcpy(id, out->data + id_start, id_size);
    ss_text_add(out, ss_text_bytes(&state->arrow_head));
    ss_text_add(out, (ss_bytes){id, id_size});
    put(state, "}");
    state->totals->events++;
}

static void write_input_arrows(writer *state, const ss_step *step, uint32_t execution) {
    const uint32_t lane = state->lane_of.items[execution - step->executions.first];
    const int64_t start_ns = state->profile->executions.items[execution].start_ns;
    uint32_t previous = SS_NONE;
    for (uint32_t input = 0; input < ss_op_of(state->profile, execution)->inputs.count; input++) {
        const uint32_t producer = ss_producer_of(&state->producers, execution, input);
        if (producer == SS_NONE || producer == previous) continue;
        if (previous == SS_NONE) aim_arrows(state, lane, start_ns);
        previous = producer;
        /* A value made before a loop feeds every iteration; one arrow says so. */
        if (ss_is_repeat(&state->producers, execution) && ss_run_count(&state->producers, producer) == 1) continue;
        write_arrow(state, step, producer, start_ns);
    }
}

static bool write_executions(writer *state, const ss_step *step, uint32_t number) {
    if (!ss_producers_enter(&state->producers, step) || !SS_RESERVE(state->lane_of, step->executions.count))
        return false;
    SS_EACH(i, step->executions) {
        uint32_t *lane = &state->lane_of.items[i - step->executions.first];
        *lane = SS_NONE;
        if (ss_selects_execution(state->selection, i) &&
            !ss_lanes_place_execution(&state->lanes, step, &state->profile->executions.items[i], lane)) {
            return false;
        }
    }
    if (!prepare_new_lanes(state)) return false;
    SS_EACH(i, step->executions) {
        const uint32_t lane = state->lane_of.items[i - step->executions.first];
        if (lane == SS_NONE) continue;
        if (!write_execution(state, &state->profile->executions.items[i], lane, number)) return false;
        write_input_arrows(state, step, i);
        if (!flush(state, FLUSH_BYTES)) return false;
    }
    return true;
}

static bool write_activity(writer *state, const ss_step *step, const ss_activity *activity, uint32_t number) {
    static const char *const openings[] = {
        [SS_ACTIVITY_HOST] = "{\"ph\":\"X\",\"cat\":\"Host\"",
        [SS_ACTIVITY_KERNEL] = "{\"ph\":\"X\",\"cat\":\"Kernel\"",
        [SS_ACTIVITY_COPY] = "{\"ph\":\"X\",\"cat\":\"Copy\"",
        [SS_ACTIVITY_TRANSFER] = "{\"ph\":\"X\",\"cat\":\"Transfer\"",
    };
    uint32_t lane;
    if (!ss_lanes_place_activity(&state->lanes, step, activity, &lane) || !prepare_new_lanes(state)) return false;
    begin_on_lane(state, openings[activity->role], lane, activity->start_ns);
    put_microseconds(&state->out, ",\"dur\":", activity->duration_ns);
    ss_chrome_write_string(&state->out, ",\"name\":", ss_bytes_at(state->profile, activity->name));
    ss_chrome_write_string(&state->out, ",\"args\":{\"label\":", ss_bytes_at(state->profile, activity->label));
    ss_chrome_write_number(&state->out, "size_bytes", activity->size_bytes);
    if (activity->direction)
        ss_chrome_write_string(&state->out, ",\"direction\":", ss_bytes_of(ss_direction_text(activity->direction)));
    const uint32_t device = state->profile->tracks.items[activity->track].device;
    if (device != SS_NONE)
        ss_chrome_write_string(&state->out,
                               ",\"device\":", ss_bytes_at(state->profile, state->profile->devices.items[device].name));
    put_number(state, ",\"step\":", number);
    put(state, "}}");
    if (activity->execution != SS_NONE) {
        aim_arrows(state, lane, activity->start_ns);
        write_arrow(state, step, activity->execution, activity->start_ns);
    }
    return flush(state, FLUSH_BYTES);
}

static bool prepare_allocator_text(writer *state, uint32_t id) {
    const ss_profile *profile = state->profile;
    const ss_allocator *allocator = &profile->allocators.items[id];
    ss_text_put(&state->scratch, ",\"name\":\"");
    ss_escape_json(&state->scratch, ss_bytes_at(profile, allocator->name));
    ss_text_put(&state->scratch, " on ");
    ss_escape_json(&state->scratch, ss_base_name(ss_bytes_at(profile, profile->devices.items[allocator->device].name)));
    ss_text_put(&state->scratch, "\"");
    return keep_scratch(state, &state->allocator_text[id]);
}

static bool write_counter(writer *state, const ss_step *step, uint32_t id, int64_t time_ns) {
    uint32_t group;
    if (!ss_lanes_group(&state->lanes, step, state->profile->allocators.items[id].device, &group) ||
        (!state->allocator_text[id].data && !prepare_allocator_text(state, id))) {
        return false;
    }
    begin_event(state, "{\"ph\":\"C\",\"cat\":\"Memory\",\"tid\":0", group);
    put_microseconds(&state->out, ",\"ts\":", time_ns);
    ss_text_add(&state->out, state->allocator_text[id]);
    put_number(state, ",\"args\":{\"bytes\":", state->live_bytes[id]);
    put(state, "}}");
    return flush(state, FLUSH_BYTES);
}

/* The running sum of each allocator's records, from 0 at the start of the step. */
static bool write_memory(writer *state, const ss_step *step) {
    const ss_profile *profile = state->profile;
    ss_keyed *order = SS_NEW_ARRAY(ss_keyed, step->allocations.count);
    if (!order) return false;
    SS_EACH(i, step->allocations)
        order[i - step->allocations.first] = (ss_keyed){profile->allocations.items[i].time_ns, i};
    memset(state->live_bytes, 0, profile->allocators.count * sizeof *state->live_bytes);
    bool ok = ss_sort_keyed(order, step->allocations.count);
    for (uint32_t i = 0; ok && i < step->allocations.count; i++) {
        const ss_allocation *allocation = &profile->allocations.items[order[i].value];
        if (allocation->role > SS_MEMORY_TEMPORARY ||
            !state->selection->devices[profile->allocators.items[allocation->allocator].device])
            continue;
        state->live_bytes[allocation->allocator] =
            ss_add(state->live_bytes[allocation->allocator], allocation->size_bytes);
        ok = write_counter(state, step, allocation->allocator, allocation->time_ns);
    }
    free(order);
    return ok;
}

static bool write_allocations(writer *state, const ss_step *step, uint32_t number) {
    SS_EACH(i, step->allocations) {
        const uint32_t op = state->profile->allocations.items[i].op;
        if (op != SS_NONE && !state->op_text[op].data && !prepare_op_text(state, op)) return false;
    }
    for (uint32_t done = 0; done < step->allocations.count; done += ALLOCATIONS_PER_EVENT) {
        begin(state, "");
        const ss_range part = {step->allocations.first + done,
                               (uint32_t)ss_min(ALLOCATIONS_PER_EVENT, step->allocations.count - done)};
        ss_chrome_write_allocations(&state->out, state->profile, number, part);
        if (!flush(state, FLUSH_BYTES)) return false;
    }
    return true;
}

/* Steps of different threads can overlap, so they are asynchronous events and get a row of their own. */
static bool write_step_marker(writer *state, const ss_step *step, uint32_t number) {
    const ss_profile *profile = state->profile;
    uint32_t group;
    if (!ss_lanes_group(&state->lanes, step,
                        step->executions.count ? ss_op_of(profile, step->executions.first)->device : SS_NONE, &group)) {
        return false;
    }
    for (int end = 0; end < 2; end++) {
        begin_event(state,
                    end ? "{\"ph\":\"e\",\"cat\":\"Step\",\"tid\":0" : "{\"ph\":\"b\",\"cat\":\"Step\",\"tid\":0",
                    group);
        put_microseconds(&state->out, ",\"ts\":", step->start_ns + (end ? step->span_ns : 0));
        put_number(state, ",\"id\":", (int64_t)number + 1);
        ss_chrome_write_string(&state->out, ",\"name\":",
                               step->outside ? ss_bytes_of("outside any step")
                                             : ss_bytes_at(profile, profile->kinds.items[step->kind].name));
        put_number(state, ",\"args\":{\"step\":", number);
        ss_chrome_write_number(&state->out, "label", step->label);
        ss_chrome_write_number(&state->out, "wall_ns", step->wall_ns);
        ss_chrome_write_number(&state->out, "kind", step->kind);
        const uint32_t process = profile->folders.items[step->folder].process;
        if (process != SS_NONE) ss_chrome_write_number(&state->out, "process", process);
        if (step->outside) put(state, ",\"outside\":true");
        put(state, step->cold ? ",\"cold\":true}}" : "}}");
    }
    return true;
}

static bool write_step(writer *state, uint32_t number) {
    const ss_step *step = &state->profile->steps.items[number];
    if (!write_step_marker(state, step, number) || !write_executions(state, step, number)) return false;
    SS_EACH(i, step->activities) {
        const ss_activity *activity = &state->profile->activities.items[i];
        if (ss_selects_activity(state->selection, activity) && !write_activity(state, step, activity, number))
            return false;
    }
    return write_memory(state, step) && write_allocations(state, step, number);
}

static void end_with_name(writer *state) {
    ss_chrome_write_string(&state->out, ",\"args\":{\"name\":", ss_text_bytes(&state->scratch));
    put(state, "}}");
    state->scratch.size = 0;
}

static void write_names(writer *state) {
    for (uint32_t group = 0; group < state->lanes.groups.count; group++) {
        begin_event(state, "{\"ph\":\"M\",\"name\":\"process_name\",\"tid\":0,\"ts\":0", group);
        ss_lanes_write_group_name(&state->scratch, &state->lanes, group);
        end_with_name(state);
    }
    for (uint32_t lane = 0; lane < state->lanes.lanes.count; lane++) {
        begin_on_lane(state, "{\"ph\":\"M\",\"name\":\"thread_name\"", lane, 0);
        ss_lanes_write_name(&state->scratch, &state->lanes, lane);
        end_with_name(state);
        /* Real threads first, then the lanes of ops on unknown ones. */
        begin_on_lane(state, "{\"ph\":\"M\",\"name\":\"thread_sort_index\"", lane, 0);
        put_number(state, ",\"args\":{\"sort_index\":",
                   lane + (state->lanes.lanes.items[lane].track == SS_NONE ? state->lanes.lanes.count : 0));
        put(state, "}}");
    }
}

static bool write_each(writer *state, uint32_t count, void (*write)(ss_text *, const ss_profile *, uint32_t)) {
    for (uint32_t i = 0; i < count; i++) {
        begin(state, "");
        write(&state->out, state->profile, i);
        if (!flush(state, FLUSH_BYTES)) return false;
    }
    return true;
}

static bool write_program(writer *state) {
    const ss_profile *profile = state->profile;
    begin(state, "");
    ss_chrome_write_header(&state->out, profile);
    uint32_t *step_of_call = ss_steps_by_call(profile);
    bool ok = step_of_call && write_each(state, profile->runs.count, ss_chrome_write_run) &&
              write_each(state, profile->processes.count, ss_chrome_write_process) &&
              write_each(state, profile->kinds.count, ss_chrome_write_kind) &&
              write_each(state, profile->allocators.count, ss_chrome_write_allocator) &&
              write_each(state, profile->samples.count, ss_chrome_write_sample) &&
              write_each(state, profile->gauges.count, ss_chrome_write_gauge);
    for (uint32_t i = 0; ok && i < profile->calls.count; i++) {
        if (!ss_selects_call(state->selection, &profile->calls.items[i])) continue;
        begin(state, "");
        ss_chrome_write_call(&state->out, &profile->calls.items[i], step_of_call[i]);
        ok = flush(state, FLUSH_BYTES);
    }
    free(step_of_call);
    return ok;
}

bool ss_export_chrome(const ss_selection *selection, ss_output *output, ss_export_totals *totals) {
    const ss_profile *profile = selection->profile;
    writer state = {.selection = selection,
                    .profile = profile,
                    .output = output,
                    .totals = totals,
                    .lanes.profile = profile,
                    .op_text = SS_NEW_ARRAY(ss_bytes, profile->ops.count),
                    .outputs_text = SS_NEW_ARRAY(ss_bytes, ss_pool_size(&profile->outputs)),
                    .allocator_text = SS_NEW_ARRAY(ss_bytes, profile->allocators.count),
                    .live_bytes = SS_NEW_ARRAY(int64_t, profile->allocators.count)};
    bool ok = ss_producers_open(&state.producers, profile) && state.op_text && state.outputs_text &&
              state.allocator_text && state.live_bytes;
    put(&state, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"generator\":\"stepscope\"},\"traceEvents\":[\n");
    ok = ok && write_program(&state);
    for (uint32_t i = 0; ok && i < selection->steps.count; i++) ok = write_step(&state, selection->steps.items[i]);
    if (ok) write_names(&state);
    put(&state, "\n]}\n");
    ok = ok && !state.scratch.failed && !state.arrow_head.failed && flush(&state, 0);

    ss_text_free(&state.out);
    ss_text_free(&state.scratch);
    ss_text_free(&state.arrow_head);
    ss_lanes_free(&state.lanes);
    ss_producers_free(&state.producers);
    ss_arena_free(&state.arena);
    free(state.lane_of.items);
    free(state.op_text);
    free(state.outputs_text);
    free(state.allocator_text);
    free(state.lane_text.items);
    free(state.live_bytes);
    return ok;
}
