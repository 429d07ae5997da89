/* Chrome's trace event format, which Perfetto reads too. docs/exports.md describes what goes where. */
#include "base/threads.h"
#include "export/chrome_metadata.h"
#include "export/chrome_plan.h"
#include "export/chrome_text.h"
#include "export/exports.h"
#include "model/device.h"
#include "wire/export_signatures.h"

enum { FLUSH_BYTES = 1 << 20 };

typedef struct {
    ss_text out;
    int64_t event_count;
    ss_planned_events planned;
    const ss_planned_event *target; /* Where arrows lead, until `arrow_head` has been written for it. */
    int64_t target_ns;
    ss_text arrow_head;
} part;

/* What a part's text is made from. Each thread copies it, to stay off the cache lines that planning writes to. */
typedef struct {
    const ss_profile *profile;
    const ss_bytes *op_text, *outputs_text, *allocator_text;
} shared_texts;

typedef struct {
    shared_texts from;
    ss_output *output;
    ss_export_totals *totals;
    ss_chrome_plan *plan;
    bool plan_failed;
} writer;

static bool flush(writer *state, part *text, size_t at_least) {
    text->out.failed |= text->arrow_head.failed;
    if (text->out.size < at_least && !text->out.failed) return true;
    state->totals->size_bytes += (int64_t)text->out.size;
    state->totals->events += text->event_count;
    text->event_count = 0;
    return ss_output_write(state->output, &text->out);
}

static inline void put(part *text, const char *string) { ss_text_put(&text->out, string); }

static inline void put_number(part *text, const char *key, int64_t value) {
    put(text, key);
    ss_text_integer(&text->out, value);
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

/* Any event but the first, which is the header. */
static inline void begin(part *text, const char *opening) {
    text->event_count++;
    put(text, ",\n");
    put(text, opening);
}

static inline void begin_event(part *text, const char *opening, uint32_t group) {
    begin(text, opening);
    put_number(text, ",\"pid\":", (int64_t)group + 1);
}

__attribute__((always_inline)) static inline void begin_on_lane(part *text, const char *opening, ss_bytes lane,
                                                                int64_t time_ns) {
    begin(text, opening);
    ss_text_add(&text->out, lane);
    put_microseconds(&text->out, ",\"ts\":", time_ns);
}

static void write_execution(part *text, const shared_texts *from, const ss_planned_event *event) {
    const ss_execution *execution = &from->profile->executions.items[event->index];
    begin_on_lane(text, "{\"ph\":\"X\",\"cat\":\"Op\"", event->lane, execution->start_ns);
    put_microseconds(&text->out, ",\"dur\":", execution->duration_ns);
    ss_text_add(&text->out, from->op_text[execution->op]);
    ss_text_add(&text->out, from->outputs_text[execution->outputs]);
    if (execution->queued_ns != SS_NONE) put_number(text, ",\"queued_ns\":", execution->queued_ns);
    if (execution->cleanup_ns >= SS_NOTABLE_CLEANUP_NS) put_number(text, ",\"cleanup_ns\":", execution->cleanup_ns);
    if (execution->untraced_runs) put_number(text, ",\"untraced_runs\":", execution->untraced_runs);
    put_number(text, ",\"step\":", event->step);
    put(text, "}}");
    text->target = event;
    text->target_ns = execution->start_ns;
}

static void write_activity(part *text, const ss_profile *profile, const ss_planned_event *event) {
    static const char *const openings[] = {
        [SS_ACTIVITY_HOST] = "{\"ph\":\"X\",\"cat\":\"Host\"",
        [SS_ACTIVITY_KERNEL] = "{\"ph\":\"X\",\"cat\":\"Kernel\"",
        [SS_ACTIVITY_COPY] = "{\"ph\":\"X\",\"cat\":\"Copy\"",
        [SS_ACTIVITY_TRANSFER] = "{\"ph\":\"X\",\"cat\":\"Transfer\"",
        [SS_ACTIVITY_LAUNCH] = "{\"ph\":\"X\",\"cat\":\"Launch\"",
    };
    const ss_activity *activity = &profile->activities.items[event->index];
    begin_on_lane(text, openings[activity->role], event->lane, activity->start_ns);
    put_microseconds(&text->out, ",\"dur\":", activity->duration_ns);
    ss_chrome_put_string(&text->out, ",\"name\":", ss_bytes_at(profile, activity->name));
    ss_chrome_put_string(&text->out, ",\"args\":{\"label\":", ss_bytes_at(profile, activity->label));
    ss_chrome_put_number(&text->out, ",\"size_bytes\":", activity->size_bytes);
    if (activity->direction)
        ss_chrome_put_string(&text->out, ",\"direction\":", ss_bytes_of(ss_direction_text(activity->direction)));
    if (activity->launch) put_number(text, ",\"launch\":", activity->launch);
    if (ss_chrome_names_op(activity)) put_number(text, ",\"id\":", activity->op);
    const uint32_t device = profile->tracks.items[activity->track].device;
    if (device != SS_NONE)
        ss_chrome_put_string(&text->out, ",\"device\":", ss_bytes_at(profile, profile->devices.items[device].name));
    put_number(text, ",\"step\":", event->step);
    put(text, "}}");
    text->target = event;
    text->target_ns = activity->start_ns;
}

/* Arrows are most of the events, and those into one event end alike, so their head is written once. */
static void aim_arrows(part *text) {
    ss_text *head = &text->arrow_head;
    head->size = 0;
    /* DevTools draws an arrow only if it has its event's category and start. Arrows have their own, so that a script
     * that picks "Op" gets only ops. */
    ss_text_put(head, "},\n{\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"Flow\",\"name\":\"input\"");
    ss_text_add(head, text->target->lane);
    put_microseconds(head, ",\"ts\":", text->target_ns);
    text->target = NULL;
}

/* Viewers tie each end of an arrow to the event that encloses it, so it leaves from just inside its source. */
static void write_arrow(part *text, const ss_profile *profile, const ss_planned_event *event) {
    enum { ID_ROOM = 32 };
    if (text->target) aim_arrows(text);
    const ss_execution *source = &profile->executions.items[event->index];
    const int64_t from_ns =
        ss_max(source->start_ns, ss_min(source->start_ns + source->duration_ns - 1, text->target_ns));
    ss_text *out = &text->out;
    begin_on_lane(text, "{\"ph\":\"s\",\"cat\":\"Flow\",\"name\":\"input\"", event->lane, from_ns);
    const size_t id_start = out->size;
    put_number(text, ",\"id\":", event->value);
    char id[ID_ROOM];
    const size_t id_size = out->size - id_start;
    if (id_size) memcpy(id, out->data + id_start, id_size);
    ss_text_add(out, ss_text_bytes(&text->arrow_head));
    ss_text_add(out, (ss_bytes){id, id_size});
    put(text, "}");
    text->event_count++;
}

static void write_counter(part *text, const shared_texts *from, const ss_planned_event *event) {
    const ss_allocation *allocation = &from->profile->allocations.items[event->index];
    begin_event(text, "{\"ph\":\"C\",\"cat\":\"Memory\",\"tid\":0", event->group);
    put_microseconds(&text->out, ",\"ts\":", allocation->time_ns);
    ss_text_add(&text->out, from->allocator_text[allocation->allocator]);
    put_number(text, ",\"args\":{\"bytes\":", event->value);
    put(text, "}}");
}

/* Steps of different threads can overlap, so they are asynchronous events and get a row of their own. */
static void write_step_marker(part *text, const ss_profile *profile, const ss_planned_event *event, bool is_end) {
    const ss_step *step = &profile->steps.items[event->step];
    begin_event(text, is_end ? "{\"ph\":\"e\",\"cat\":\"Step\",\"tid\":0" : "{\"ph\":\"b\",\"cat\":\"Step\",\"tid\":0",
                event->group);
    put_microseconds(&text->out, ",\"ts\":", step->start_ns + (is_end ? step->span_ns : 0));
    put_number(text, ",\"id\":", (int64_t)event->step + 1);
    ss_chrome_put_string(
        &text->out, ",\"name\":",
        step->outside ? ss_bytes_of("outside any step") : ss_bytes_at(profile, profile->kinds.items[step->kind].name));
    put_number(text, ",\"args\":{\"step\":", event->step);
    ss_chrome_put_number(&text->out, ",\"label\":", step->label);
    ss_chrome_put_number(&text->out, ",\"wall_ns\":", step->wall_ns);
    ss_chrome_put_number(&text->out, ",\"kind\":", step->kind);
    const uint32_t process = profile->folders.items[step->folder].process;
    if (process != SS_NONE) ss_chrome_put_number(&text->out, ",\"process\":", process);
    if (step->profiled) put_number(text, ",\"profiled\":", step->profiled);
    SS_EACH(i, step->untraced_gpus) {
        put_number(text, ",\"untraced_gpu_", i - step->untraced_gpus.first);
        ss_chrome_put_string(&text->out,
                             "\":", ss_bytes_at(profile, profile->devices.items[profile->untraced_gpus.items[i]].name));
    }
    if (step->outside) put(text, ",\"outside\":true");
    put(text, step->cold ? ",\"cold\":true}}" : "}}");
}

static bool plan_part(void *context, void *slot) {
    writer *state = context;
    part *text = slot;
    state->plan_failed = !ss_chrome_plan_next(state->plan, &text->planned);
    return !state->plan_failed && text->planned.count > 0;
}

static void write_part(void *context, void *slot) {
    const shared_texts own = ((const writer *)context)->from;
    const shared_texts *from = &own;
    part *text = slot;
    for (const ss_planned_event *event = text->planned.items; event < SS_END(text->planned); event++) {
        switch (event->sort) {
            case SS_PLAN_STEP:
                write_step_marker(text, from->profile, event, false);
                write_step_marker(text, from->profile, event, true);
                break;
            case SS_PLAN_EXECUTION: write_execution(text, from, event); break;
            case SS_PLAN_ACTIVITY: write_activity(text, from->profile, event); break;
            case SS_PLAN_ARROW: write_arrow(text, from->profile, event); break;
            case SS_PLAN_COUNTER: write_counter(text, from, event); break;
            case SS_PLAN_OP:
                begin(text, "");
                ss_chrome_write_op(&text->out, from->profile, event->index);
                break;
            case SS_PLAN_ALLOCATIONS:
                begin(text, "");
                ss_chrome_write_allocations(&text->out, from->profile, event->step,
                                            (ss_range){event->index, (uint32_t)event->value});
                break;
        }
    }
}

static bool flush_part(void *state, void *text) { return flush(state, text, 0); }

static void free_part(void *slot) {
    part *text = slot;
    ss_text_free(&text->out);
    ss_text_free(&text->arrow_head);
    free(text->planned.items);
}

static bool write_steps(writer *state) {
    const ss_selection *selection = state->plan->selection;
    int64_t records = 0;
    for (uint32_t i = 0; i < selection->steps.count; i++)
        records += (int64_t)ss_selected_step(selection, i)->executions.count +
                   ss_selected_step(selection, i)->activities.count;
    const ss_parallel_stream stream = {.context = state,
                                       .slot_size = sizeof(part),
                                       .take = plan_part,
                                       .work = write_part,
                                       .finish = flush_part,
                                       .free_slot = free_part};
    return ss_run_parallel_stream(&stream, ss_threads_for(selection->profile, records)) && !state->plan_failed;
}

static void end_with_name(part *text, ss_text *name) {
    ss_chrome_put_string(&text->out, ",\"args\":{\"name\":", ss_text_bytes(name));
    put(text, "}}");
    name->size = 0;
}

static bool write_names(part *text, const ss_chrome_plan *plan) {
    const ss_lanes *lanes = &plan->lanes;
    ss_text name = {0};
    for (uint32_t group = 0; group < lanes->groups.count; group++) {
        begin_event(text, "{\"ph\":\"M\",\"name\":\"process_name\",\"tid\":0,\"ts\":0", group);
        ss_lanes_write_group_name(&name, lanes, group);
        end_with_name(text, &name);
    }
    for (uint32_t lane = 0; lane < lanes->lanes.count; lane++) {
        begin_on_lane(text, "{\"ph\":\"M\",\"name\":\"thread_name\"", plan->lane_text.items[lane], 0);
        ss_lanes_write_name(&name, lanes, lane);
        end_with_name(text, &name);
        /* Real threads first, then the lanes of ops on unknown ones. */
        begin_on_lane(text, "{\"ph\":\"M\",\"name\":\"thread_sort_index\"", plan->lane_text.items[lane], 0);
        put_number(text, ",\"args\":{\"sort_index\":",
                   lane + (lanes->lanes.items[lane].track == SS_NONE ? lanes->lanes.count : 0));
        put(text, "}}");
    }
    return ss_text_free(&name);
}

static bool write_each(writer *state, part *text, uint32_t count,
                       void (*write)(ss_text *, const ss_profile *, uint32_t)) {
    for (uint32_t i = 0; i < count; i++) {
        begin(text, "");
        write(&text->out, state->from.profile, i);
        if (!flush(state, text, FLUSH_BYTES)) return false;
    }
    return true;
}

/* Those of a sampled process are derived again when the export is read. */
static bool write_samples(writer *state, part *text) {
    const ss_profile *profile = state->from.profile;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        if (profile->processes.items[profile->samples.items[i].process].is_sampled) continue;
        begin(text, "");
        ss_chrome_write_sample(&text->out, profile, i);
        if (!flush(state, text, FLUSH_BYTES)) return false;
    }
    return true;
}

static bool write_program(writer *state, part *text) {
    const ss_profile *profile = state->from.profile;
    text->event_count++;
    ss_chrome_write_header(&text->out, profile);
    uint32_t *step_of_call = ss_steps_by_call(profile);
    bool ok = step_of_call && write_each(state, text, profile->runs.count, ss_chrome_write_run) &&
              write_each(state, text, profile->processes.count, ss_chrome_write_process) &&
              write_each(state, text, profile->kinds.count, ss_chrome_write_kind) &&
              write_each(state, text, profile->allocators.count, ss_chrome_write_allocator) &&
              write_each(state, text, profile->sampled.count, ss_chrome_write_sampled_process) &&
              write_samples(state, text) && write_each(state, text, profile->gauges.count, ss_chrome_write_gauge);
    for (uint32_t i = 0; ok && i < profile->calls.count; i++) {
        if (!ss_selects_call(state->plan->selection, &profile->calls.items[i])) continue;
        begin(text, "");
        ss_chrome_write_call(&text->out, &profile->calls.items[i], step_of_call[i]);
        ok = flush(state, text, FLUSH_BYTES);
    }
    for (uint32_t i = 0; ok && i < profile->pipelines.count; i++) {
        begin(text, "");
        ss_chrome_write_pipeline(&text->out, profile, i, step_of_call);
        ok = flush(state, text, FLUSH_BYTES);
    }
    free(step_of_call);
    return ok && flush(state, text, 0);
}

bool ss_export_chrome(const ss_selection *selection, ss_output *output, ss_export_totals *totals) {
    ss_chrome_plan plan;
    part text = {0};
    bool ok = ss_chrome_plan_open(&plan, selection);
    writer state = {.from = {selection->profile, plan.op_text, plan.outputs_text, plan.allocator_text},
                    .output = output,
                    .totals = totals,
                    .plan = &plan};
    put(&text, SS_CHROME_EXPORT_START "\"traceEvents\":[\n");
    ok = ok && write_program(&state, &text) && ss_chrome_plan_start(&plan) && write_steps(&state) &&
         write_names(&text, &plan);
    put(&text, "\n]}\n");
    ok = ok && flush(&state, &text, 0);
    free_part(&text);
    ss_chrome_plan_free(&plan);
    return ok;
}
