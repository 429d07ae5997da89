/* Everything about one event of the run, and which events are on a critical path. */
#include "model/shape.h"
#include "simulate/release.h"
#include "viewer_data/places.h"
#include "viewer_data/routes.h"

typedef struct {
    const char *name, *type, *role, *device, *line, *shapes, *kernel, *relation, *function, *code, *op, *awaited,
        *awaited_line, *next_op;
    int64_t id, track, step, start_ns, duration_ns, own_ns, gpu_ns, queued_ns, slack_ns, size_bytes, output_bytes,
        temporary_bytes, persistent_bytes;
} event_row;

#define FIELD(...) SS_FIELD(event_row, __VA_ARGS__)
#define SHARED_FIELDS                                                                                        \
    FIELD(id, SS_TYPE_ID), FIELD(track, SS_TYPE_ID), FIELD(name, SS_TYPE_TEXT), FIELD(type, SS_TYPE_TEXT),   \
        FIELD(start_ns, SS_TYPE_INSTANT), FIELD(duration_ns, SS_TYPE_DURATION), FIELD(shapes, SS_TYPE_TEXT), \
        FIELD(kernel, SS_TYPE_TEXT)
static const ss_column event_columns[] = {
    SHARED_FIELDS,
    FIELD(role, SS_TYPE_TEXT),
    FIELD(device, SS_TYPE_TEXT),
    FIELD(line, SS_TYPE_TEXT),
    FIELD(op, SS_TYPE_TEXT),
    FIELD(awaited, SS_TYPE_TEXT),
    FIELD(awaited_line, SS_TYPE_TEXT),
    FIELD(next_op, SS_TYPE_TEXT),
    FIELD(step, SS_TYPE_ID),
    FIELD(own_ns, SS_TYPE_DURATION),
    FIELD(gpu_ns, SS_TYPE_DURATION),
    FIELD(queued_ns, SS_TYPE_DURATION),
    FIELD(slack_ns, SS_TYPE_DURATION),
    FIELD(size_bytes, SS_TYPE_BYTES),
    FIELD(output_bytes, SS_TYPE_BYTES),
    FIELD(temporary_bytes, SS_TYPE_BYTES),
    FIELD(persistent_bytes, SS_TYPE_BYTES),
};
static const ss_schema event_schema = {SS_SCHEMA("event", event_row, event_columns)};
static const ss_column link_columns[] = {SHARED_FIELDS, FIELD(relation, SS_TYPE_TEXT)};
static const ss_schema link_schema = {SS_SCHEMA("links", event_row, link_columns)};
static const ss_column frame_columns[] = {FIELD(line, SS_TYPE_TEXT), FIELD(function, SS_TYPE_TEXT),
                                          FIELD(code, SS_TYPE_TEXT)};
static const ss_schema frame_schema = {SS_SCHEMA("stack", event_row, frame_columns)};

enum { MOST_LINKS = 60, MOST_FRAMES = 200, ROUNDING_NS = 1000 };

static uint32_t event_of_task(const ss_explorer *explorer, const ss_dependencies *graph, uint32_t task) {
    const uint32_t activity = graph->tasks.items[task].activity;
    return activity == SS_NONE ? explorer->event_of_execution[graph->execution_of[task]]
                               : explorer->event_of_activity[activity];
}

/* Marks a task of the studied step, and the work of another worker that it waited for. */
static bool mark_task(ss_explorer *explorer, uint32_t task, uint32_t *marks) {
    ss_step_analysis *analysis = &explorer->analysis;
    const ss_task *own = &analysis->graph.tasks.items[task];
    const uint32_t event = event_of_task(explorer, &analysis->graph, task);
    if (event != SS_NONE) marks[event] = 1;
    ss_release release;
    const bool ok = ss_find_release(&analysis->producers, analysis->step, own, &release);
    for (uint32_t i = 0; ok && i < release.chain.count; i++) {
        const ss_task *other = &release.graph.tasks.items[release.chain.items[i]];
        const uint32_t awaited = event_of_task(explorer, &release.graph, release.chain.items[i]);
        if (awaited != SS_NONE && other->start_ns + other->duration_ns > own->start_ns) marks[awaited] = 1;
    }
    ss_release_free(&release);
    return ok;
}

bool ss_mark_critical(ss_explorer *explorer) {
    if (explorer->critical.before) return true;
    const ss_timeline *run = &explorer->run;
    const ss_step_analysis *analysis = &explorer->analysis;
    uint32_t *before = SS_NEW_ARRAY(uint32_t, run->events.count);
    bool ok = before != NULL;
    for (uint32_t i = 0; ok && i < run->events.count; i++) {
        const ss_event *span = &run->events.items[i];
        if (ss_label_of(run, span)->role != SS_ROLE_STEP || run->profile->steps.items[span->step].is_sampled) continue;
        ok = ss_analyze_step(&explorer->analysis, run->profile, &run->profile->steps.items[span->step]);
        for (uint32_t k = 0; ok && k < analysis->path.tasks.count; k++)
            ok = mark_task(explorer, analysis->path.tasks.items[k], before + 1);
    }
    for (uint32_t i = 0; ok && i < run->events.count; i++) before[i + 1] += before[i];
    if (!ok) free(before);
    explorer->critical.before = ok ? before : NULL;
    return ok;
}

static event_row describe(const ss_route_call *asked, uint32_t id) {
    const ss_timeline *run = asked->timeline;
    const ss_profile *profile = run->profile;
    const ss_event *event = &run->events.items[id];
    const ss_label *label = ss_label_of(run, event);
    event_row row = {.name = label->name,
                     .type = label->type,
                     .role = ss_role_name(label->role),
                     .device = label->device,
                     .line = label->line,
                     .id = id,
                     .track = ss_track_of_event(run, id),
                     .step = event->step < profile->step_count ? event->step : SS_UNKNOWN,
                     .start_ns = event->start_ns,
                     .duration_ns = event->duration_ns,
                     .own_ns = run->busy_before[id + 1] - run->busy_before[id]};
    row.gpu_ns = row.queued_ns = row.slack_ns = row.size_bytes = row.output_bytes = row.temporary_bytes =
        row.persistent_bytes = SS_UNKNOWN;
    uint32_t execution = ss_role_is_execution(label->role) ? event->record : SS_NONE;
    if (ss_role_is_activity(label->role)) {
        const ss_activity *activity = &profile->activities.items[event->record];
        row.kernel = ss_text_or_null(profile, activity->label);
        row.size_bytes = activity->size_bytes;
        execution = activity->execution;
        if (activity->op != SS_NONE) row.op = ss_text_at(profile, profile->ops.items[activity->op].name);
    }
    if (ss_role_is_execution(label->role)) {
        row.op = label->name;
    } else {
        row.own_ns = ss_own_time(run, (uint32_t)row.track, id, (ss_window){event->start_ns, ss_end_of(event), 0});
    }
    ss_text shapes = {0};
    if (execution != SS_NONE) ss_outputs_write(&shapes, profile, profile->executions.items[execution].outputs);
    row.shapes = ss_result_take(asked->result, &shapes);
    return row;
}

static void measure_execution(const ss_step_analysis *analysis, const ss_profile *profile, uint32_t id,
                              event_row *row) {
    const ss_execution *execution = &profile->executions.items[id];
    const ss_keyed_vector *order = &analysis->allocations;
    row->gpu_ns = execution->gpu_ns;
    if (execution->queued_ns != SS_NONE) row->queued_ns = execution->queued_ns;
    if (order->count == 0) return;
    row->output_bytes = row->temporary_bytes = 0;
    for (size_t i = ss_count_up_to(order->items, order->count, sizeof(ss_keyed), execution->start_ns - ROUNDING_NS);
         i < order->count && order->items[i].key <= execution->start_ns + execution->duration_ns; i++) {
        const ss_allocation *record = &profile->allocations.items[order->items[i].value];
        int64_t *sum = record->role == SS_MEMORY_TEMPORARY ? &row->temporary_bytes : &row->output_bytes;
        if (record->op == execution->op && record->size_bytes > 0) *sum = ss_add(*sum, record->size_bytes);
    }
    row->persistent_bytes = analysis->persistent_bytes[execution->op];
}

/* `*left` is how many more of its sort may be listed. */
static bool add_link(const ss_route_call *asked, ss_table *table, uint32_t event, const char *relation,
                     uint32_t *left) {
    if (event == SS_NONE) return true;
    for (uint32_t i = 0; *left && i < table->count; i++) {
        if (((const event_row *)ss_table_row(table, i))->id == event) return true;
    }
    table->omitted += *left == 0;
    if (*left == 0) return true;
    --*left;
    event_row row = describe(asked, event);
    row.relation = relation;
    return ss_table_add(table, &row);
}

static bool add_consumers(const ss_route_call *asked, ss_table *table, uint32_t task, uint32_t *left) {
    const ss_step_analysis *analysis = &asked->explorer->analysis;
    bool ok = true;
    for (uint32_t i = analysis->consumers.first[task]; ok && i < analysis->consumers.first[task + 1]; i++) {
        const ss_link_sort sort = analysis->consumers.sorts[i];
        ok = sort == SS_LINK_STREAM ||
             add_link(asked, table, event_of_task(asked->explorer, &analysis->graph, analysis->consumers.tasks[i]),
                      sort == SS_LINK_DATA ? "consumer" : "control consumer", left);
    }
    return ok;
}

static bool add_neighbours(const ss_route_call *asked, ss_table *table, uint32_t task) {
    const ss_dependencies *graph = &asked->explorer->analysis.graph;
    uint32_t inputs = MOST_LINKS;
    uint32_t consumers = MOST_LINKS;
    SS_EACH(i, ss_links_of(graph, task)) {
        const ss_link_from link = graph->links.items[i];
        if (link.sort != SS_LINK_STREAM && !add_link(asked, table, event_of_task(asked->explorer, graph, link.from),
                                                     link.sort == SS_LINK_DATA ? "input" : "control input", &inputs))
            return false;
    }
    return add_consumers(asked, table, task, &consumers);
}

static bool add_kernels(const ss_route_call *asked, ss_table *table, uint32_t execution) {
    const ss_activity *activities = asked->timeline->profile->activities.items;
    uint32_t left = MOST_LINKS;
    SS_EACH(i, asked->explorer->analysis.step->activities) {
        if (activities[i].execution == execution && ss_is_gpu_work(&activities[i]) &&
            !add_link(asked, table, asked->explorer->event_of_activity[i], "kernel", &left))
            return false;
    }
    return true;
}

/* From the host's call to the work that it started, or back; and from either to the op that made the call. */
static bool add_launch_links(const ss_route_call *asked, ss_table *table, const ss_activity *own) {
    const ss_activity *activities = asked->timeline->profile->activities.items;
    const bool is_call = own->role == SS_ACTIVITY_LAUNCH;
    uint32_t left = MOST_LINKS;
    SS_EACH(i, own->launch ? asked->explorer->analysis.step->activities : (ss_range){0}) {
        const bool is_other_end = is_call ? ss_is_gpu_work(&activities[i]) : activities[i].role == SS_ACTIVITY_LAUNCH;
        if (activities[i].launch == own->launch && is_other_end &&
            !add_link(asked, table, asked->explorer->event_of_activity[i], is_call ? "kernel" : "launch", &left))
            return false;
    }
    left = 1;
    return own->execution == SS_NONE ||
           add_link(asked, table, asked->explorer->event_of_execution[own->execution], "launch", &left);
}

static bool explain(const ss_route_call *asked, const ss_event *event, event_row *row, ss_table *links) {
    const ss_profile *profile = asked->timeline->profile;
    const ss_step *step = &profile->steps.items[event->step];
    ss_step_analysis *analysis = &asked->explorer->analysis;
    if (!ss_analyze_step(analysis, profile, step)) return false;
    const bool is_execution = ss_role_is_execution(ss_label_of(asked->timeline, event)->role);
    const uint32_t execution = is_execution ? event->record : profile->activities.items[event->record].execution;
    const uint32_t task = is_execution ? analysis->task_of_execution[event->record - step->executions.first]
                                       : analysis->task_of_activity[event->record - step->activities.first];
    if (execution != SS_NONE) measure_execution(analysis, profile, execution, row);
    if (task != SS_NONE && analysis->graph.knows_inputs && !analysis->step->is_sampled)
        row->slack_ns = analysis->path.slack_ns[task];
    if (!analysis->graph.knows_inputs)
        ss_result_note(asked->result,
                       "This trace does not say what each op reads, so inputs, consumers and slack are unknown.");
    const bool is_on_gpu = ss_label_of(asked->timeline, event)->role == SS_ROLE_LAUNCH || row->gpu_ns != SS_UNKNOWN;
    const bool ok = is_execution ? !is_on_gpu || add_kernels(asked, links, execution)
                                 : add_launch_links(asked, links, &profile->activities.items[event->record]);
    return ok && (task == SS_NONE || add_neighbours(asked, links, task));
}

static bool add_stack(const ss_profile *profile, uint32_t frame, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &frame_schema);
    for (; frame != SS_NONE; frame = profile->frames.items[frame].caller) {
        const ss_frame *own = &profile->frames.items[frame];
        if (ss_is_hidden_file(ss_bytes_at(profile, own->file)) || ss_starts_thread(profile, own)) continue;
        const event_row row = {.line = ss_line_text(result, profile, frame),
                               .function = ss_text_or_null(profile, own->function),
                               .code = ss_text_or_null(profile, own->code)};
        if (!ss_table_add(table, &row)) return false;
    }
    ss_table_keep_top(table, MOST_FRAMES);
    return true;
}

static uint32_t frame_of(const ss_timeline *run, const ss_event *event) {
    const ss_label *label = ss_label_of(run, event);
    if (label->role == SS_ROLE_FUNCTION) return event->record;
    if (label->role == SS_ROLE_GAP) return run->gaps.items[event->record].frame;
    const bool is_sampled = label->role == SS_ROLE_PYTHON && event->record != SS_NONE;
    return is_sampled ? run->profile->samples.items[event->record].frame : label->frame;
}

static void describe_gap(const ss_route_call *asked, const ss_explained_gap *gap, event_row *row) {
    const ss_profile *profile = asked->timeline->profile;
    row->awaited = ss_text_or_null(profile, gap->op);
    row->awaited_line = ss_line_text(asked->result, profile, gap->frame);
    row->next_op = ss_text_or_null(profile, gap->next_op);
    if (gap->step != SS_NONE && profile->steps.items[gap->step].profiled &&
        profile->devices.items[gap->gap.device].kind == SS_CPU)
        ss_result_note(asked->result,
                       "This trace leaves cheap ops out, so the CPU may have been busier than it seems.");
}

bool ss_route_event(const ss_route_call *asked) {
    const ss_timeline *run = asked->timeline;
    const int64_t id = asked->request->id;
    if (id < 0 || id >= run->events.count) return ss_fail(asked->err, SS_BAD_USAGE, "this input has no such event");
    const ss_event *event = &run->events.items[id];
    const ss_label *label = ss_label_of(run, event);
    event_row row = describe(asked, (uint32_t)id);
    ss_table *links = ss_result_add_table(asked->result, &link_schema);
    if (label->role == SS_ROLE_GAP) describe_gap(asked, &run->gaps.items[event->record], &row);
    return (!ss_role_is_traced(label->role) || explain(asked, event, &row, links)) &&
           add_stack(run->profile, frame_of(run, event), asked->result) &&
           ss_table_add(ss_result_add_table(asked->result, &event_schema), &row);
}
