/* Our own Chrome export. Its metadata events hold what a timeline has no place for; export/chrome_metadata.c writes
 * them. */
#include "model/device.h"
#include "model/op.h"
#include "model/shape.h"
#include "read/chrome_document.h"
#include "read/step_plan.h"

/* The export's ids are the writer's own, so each sort of thing is found again through `known`. */
typedef enum { RUN, PROCESS, KIND, OP, STEP } sort;

typedef struct {
    const ss_chrome_document *document;
    const ss_chrome_event *event; /* The one at hand. */
    ss_profile *profile;
    ss_step_builder builder;
    ss_step_plan plan;
    ss_map known;
    int64_t origin_ns;
} reader;

static ss_bytes text(const reader *state, const char *key) {
    return ss_chrome_argument_text(state->document, state->event, key);
}
static int64_t number(const reader *state, const char *key) {
    return ss_chrome_argument_number(state->document, state->event, key);
}
static bool flag(const reader *state, const char *key) { return number(state, key) == 1; }
static bool intern(const reader *state, const char *key, ss_string *id) {
    return ss_intern(state->profile, text(state, key), id);
}

static uint32_t look_up(const reader *state, sort which, const char *key) {
    return ss_map_get(&state->known, ss_wide_key((uint64_t)number(state, key), which));
}

static bool remember(reader *state, sort which, const char *key, uint32_t index) {
    return ss_map_put(&state->known, ss_wide_key((uint64_t)number(state, key), which), index);
}

static bool reject(const reader *state) {
    ss_reading_skip(state->builder.reading, SS_SKIP_UNKNOWN_RECORD);
    return true;
}

static bool read_frame(reader *state, uint32_t *index) {
    const ss_bytes line = text(state, "line");
    const ss_bytes file = ss_without_number(line, ":");
    ss_frame frame = {.caller = SS_NONE};
    int64_t line_number;
    *index = SS_NONE;
    if (!ss_parse_count(ss_after(line, file.size + 1), &line_number)) return true;
    frame.line = (int32_t)ss_min(line_number, INT32_MAX);
    *index = state->profile->frames.count;
    return ss_intern(state->profile, file, &frame.file) && intern(state, "code", &frame.code) &&
           SS_PUSH(state->profile->frames, frame);
}

static bool read_origin(reader *state) {
    state->origin_ns = ss_max(number(state, "origin_ns"), 0);
    return true;
}

static bool read_run(reader *state) {
    ss_run run = {0};
    return intern(state, "name", &run.name) && remember(state, RUN, "id", state->profile->runs.count) &&
           SS_PUSH(state->profile->runs, run);
}

static bool read_process(reader *state) {
    ss_profile *profile = state->profile;
    ss_process process = {.run = look_up(state, RUN, "run"), .facts.first = profile->facts.count};
    if (process.run == SS_NONE) return reject(state);
    SS_EACH(i, state->event->arguments) {
        const ss_chrome_argument argument = state->document->arguments.items[i];
        const ss_bytes key = ss_chrome_text(state->document, argument.key);
        if (!ss_starts_with(key, "fact:")) continue;
        ss_fact fact;
        if (!ss_intern(profile, ss_after(key, strlen("fact:")), &fact.name) ||
            !ss_intern(profile, ss_chrome_text(state->document, argument.value), &fact.value) ||
            !SS_PUSH(profile->facts, fact)) {
            return false;
        }
        process.facts.count++;
    }
    return intern(state, "name", &process.name) && remember(state, PROCESS, "id", profile->processes.count) &&
           SS_PUSH(profile->processes, process);
}

static bool read_kind(reader *state) {
    ss_kind kind = {.run = look_up(state, RUN, "run"),
                    .auxiliary = flag(state, "auxiliary"),
                    .is_marked = flag(state, "marked"),
                    .inter_op_threads = number(state, "inter_op_threads"),
                    .intra_op_threads = number(state, "intra_op_threads"),
                    .parameters = number(state, "parameters"),
                    .parameters_used = number(state, "parameters_used"),
                    .parameters_inferred = flag(state, "parameters_inferred")};
    if (kind.run == SS_NONE) return reject(state);
    return intern(state, "name", &kind.name) && intern(state, "fetches", &kind.fetches) &&
           read_frame(state, &kind.frame) && remember(state, KIND, "id", state->profile->kinds.count) &&
           SS_PUSH(state->profile->kinds, kind);
}

static bool read_op(reader *state) {
    ss_profile *profile = state->profile;
    ss_text definition = {0};
    ss_text_format(&definition, "%u %lld", state->builder.step.source, (long long)number(state, "id"));
    ss_op_identity identity = {.folder = state->builder.step.folder, .definition = ss_text_bytes(&definition)};
    uint32_t id = 0;
    const bool added = ss_profile_device(profile, text(state, "device"), &identity.device) &&
                       ss_op_add(profile, identity, text(state, "name"), text(state, "op"), &id);
    if (!ss_text_free(&definition) || !added) return false;
    ss_op *op = &profile->ops.items[id];
    op->attributes.window = ss_max(number(state, "window"), 0);
    op->in_function = flag(state, "in_function");
    for (ss_bytes rest = text(state, "inputs"); rest.size > 0; rest = ss_after(rest, ss_find(rest, " ") + 1)) {
        const ss_bytes input = ss_head(rest, ss_find(rest, " "));
        const bool unknown_slot = ss_ends_with(input, ":?");
        if (!ss_edge_add(profile, ss_head(input, input.size - (unknown_slot ? 2 : 0)), &op->inputs)) return false;
        if (unknown_slot) SS_LAST(profile->edges)->slot = SS_UNKNOWN_SLOT;
    }
    return intern(state, "fused_ops", &op->attributes.fused_ops) && read_frame(state, &op->frame) &&
           remember(state, OP, "id", id);
}

/* A folder is what ties a step to its run and process. */
static bool find_folder(reader *state, uint32_t run, uint32_t process, uint32_t *folder) {
    ss_profile *profile = state->profile;
    const ss_bytes path = ss_bytes_at(profile, profile->sources.items[state->builder.step.source].path);
    ss_string key;
    if (!ss_intern_format(profile, &key, "%s#%u#%u", path.data, run, process) ||
        !ss_profile_folder(profile, path, ss_bytes_at(profile, key), folder))
        return false;
    profile->folders.items[*folder].run = run;
    profile->folders.items[*folder].process = process;
    return true;
}

static bool read_step(reader *state) {
    ss_step step = state->builder.step;
    step.kind = look_up(state, KIND, "kind");
    step.label = number(state, "label");
    step.wall_ns = number(state, "wall_ns") < 0 ? SS_UNKNOWN : number(state, "wall_ns");
    step.cold = flag(state, "cold");
    step.outside = flag(state, "outside");
    step.partial = false;
    if (step.kind == SS_NONE) return reject(state);
    return intern(state, "step", &step.tag) &&
           find_folder(state, state->profile->kinds.items[step.kind].run, look_up(state, PROCESS, "process"),
                       &step.folder) &&
           remember(state, STEP, "step", state->plan.steps.count) && SS_PUSH(state->plan.steps, step);
}

static bool read_call(reader *state) {
    const uint32_t step = look_up(state, STEP, "step");
    const ss_call call = {.start_ns = ss_add(state->event->start_ns, state->origin_ns),
                          .wall_ns = number(state, "wall_ns"),
                          .period_ns = number(state, "period_ns") < 0 ? SS_UNKNOWN : number(state, "period_ns"),
                          .index = number(state, "index"),
                          .kind = look_up(state, KIND, "kind"),
                          .process = look_up(state, PROCESS, "process"),
                          .folder = step == SS_NONE ? SS_NONE : state->plan.steps.items[step].folder,
                          .tag = step == SS_NONE ? 0 : state->plan.steps.items[step].tag,
                          .traced = flag(state, "traced"),
                          .cold = flag(state, "cold"),
                          .failed = flag(state, "failed"),
                          .period_disturbed = flag(state, "disturbed")};
    if (call.kind == SS_NONE || call.process == SS_NONE || call.start_ns < 0 || call.wall_ns < 0 || call.index < 0)
        return reject(state);
    state->builder.reading->found_something = true;
    return SS_PUSH(state->profile->calls, call);
}

/* Lanes of ops on unknown threads are no track. Threads are called "NAME ID". */
static bool find_track(reader *state, ss_track_role role, uint32_t device, uint32_t *track) {
    const ss_bytes lane = ss_chrome_thread_name(state->document, state->event);
    const ss_bytes name = ss_without_number(lane, " ");
    int64_t id = 0;
    const bool is_thread = role == SS_TRACK_HOST && ss_parse_count(ss_after(lane, name.size + 1), &id);
    ss_track wanted = {.role = is_thread ? SS_TRACK_THREAD : role, .device = device, .thread_id = (uint32_t)id};
    const ss_bytes unnumbered =
        ss_ends_with(lane, ")") && !ss_contains(lane, "Stream") ? ss_head(lane, ss_find_last(lane, " (")) : lane;
    return ss_intern(state->profile,
                     is_thread                 ? name
                     : role == SS_TRACK_STREAM ? lane
                                               : unnumbered,
                     &wanted.name) &&
           ss_profile_track(state->profile, wanted, track);
}

static bool read_execution(reader *state, int64_t start_ns) {
    ss_profile *profile = state->profile;
    ss_execution execution = {
        .start_ns = start_ns,
        .duration_ns = state->event->duration_ns,
        .gpu_ns = SS_UNKNOWN,
        .op = look_up(state, OP, "id"),
        .queued_ns = number(state, "queued_ns") < 0 ? SS_NONE : (uint32_t)number(state, "queued_ns")};
    if (execution.op == SS_NONE) return reject(state);
    ss_op *op = &profile->ops.items[execution.op];
    state->builder.outputs.count = 0;
    if (!ss_outputs_parse(text(state, "outputs"), &state->builder.outputs) ||
        !ss_outputs_intern(profile, &state->builder.outputs, op->latest_outputs, &execution.outputs) ||
        !find_track(state, SS_TRACK_HOST, op->device, &execution.thread)) {
        return false;
    }
    op->latest_outputs = execution.outputs;
    if (profile->tracks.items[execution.thread].role != SS_TRACK_THREAD) execution.thread = SS_NONE;
    return SS_PUSH(profile->executions, execution);
}

static bool read_activity(reader *state, ss_bytes category, int64_t start_ns) {
    ss_activity activity = {.start_ns = start_ns,
                            .duration_ns = state->event->duration_ns,
                            .size_bytes = number(state, "size_bytes"),
                            .op = SS_NONE,
                            .execution = SS_NONE};
    activity.role = ss_is(category, "Kernel")     ? SS_ACTIVITY_KERNEL
                    : ss_is(category, "Copy")     ? SS_ACTIVITY_COPY
                    : ss_is(category, "Transfer") ? SS_ACTIVITY_TRANSFER
                                                  : SS_ACTIVITY_HOST;
    for (ss_direction direction = 0; direction < SS_DIRECTION_COUNT; direction++) {
        if (ss_is(text(state, "direction"), ss_direction_text(direction))) activity.direction = direction & 0xff;
    }
    const ss_track_role role = ss_is_gpu_work(&activity)               ? SS_TRACK_STREAM
                               : activity.role == SS_ACTIVITY_TRANSFER ? SS_TRACK_NETWORK
                                                                       : SS_TRACK_HOST;
    uint32_t device = SS_NONE;
    if (text(state, "device").size == 0 && role != SS_TRACK_HOST) return reject(state);
    return (text(state, "device").size == 0 || ss_profile_device(state->profile, text(state, "device"), &device)) &&
           find_track(state, role, device, &activity.track) &&
           ss_intern(state->profile, ss_chrome_text(state->document, state->event->name), &activity.name) &&
           intern(state, "label", &activity.label) && SS_PUSH(state->profile->activities, activity);
}

static bool read_timed(reader *state) {
    const uint32_t step = look_up(state, STEP, "step");
    const ss_bytes category = ss_chrome_text(state->document, state->event->category);
    const int64_t start_ns = ss_add(state->event->start_ns, state->origin_ns);
    if (step == SS_NONE || !ss_is_possible_time(start_ns, state->event->duration_ns)) return reject(state);
    return (ss_is(category, "Op") ? read_execution(state, start_ns) : read_activity(state, category, start_ns)) &&
           ss_plan_assign_latest(&state->plan, &state->builder, step);
}

bool ss_read_own_export(const ss_chrome_document *document) {
    /* In this order, since each refers to those before it. */
    static const struct {
        char phase;
        const char *name;
        bool (*read)(reader *state);
    } passes[] = {
        {'M', "stepscope_export", read_origin},   {'M', "stepscope_run", read_run},
        {'M', "stepscope_process", read_process}, {'M', "stepscope_kind", read_kind},
        {'M', "stepscope_op", read_op},           {'b', NULL, read_step},
        {'M', "stepscope_call", read_call},       {'X', NULL, read_timed},
    };
    reader state = {.document = document,
                    .profile = document->reading->profile,
                    .builder = ss_step_begin(document->reading, SS_UNKNOWN, 0)};
    bool ok = true;
    for (size_t pass = 0; pass < SS_COUNT(passes); pass++) {
        for (uint32_t i = 0; ok && i < document->events.count; i++) {
            state.event = &document->events.items[i];
            if (state.event->phase != passes[pass].phase ||
                (passes[pass].name && !ss_is(ss_chrome_text(document, state.event->name), passes[pass].name)))
                continue;
            ok = passes[pass].read(&state);
        }
    }
    ss_map_free(&state.known);
    return ss_steps_follow_plan(&state.builder, &state.plan, ok) && ok;
}
