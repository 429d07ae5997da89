/* Our own Chrome export. Its metadata events hold what a timeline has no place for; export/chrome_metadata.c writes
 * them. */
#include "read/chrome/own_export.h"

#include "base/base64.h"
#include "model/device.h"
#include "model/op.h"
#include "model/shape.h"
#include "read/recording/pipelines.h"
#include "read/recording/samples.h"

typedef ss_own_reader reader;

static bool flag(const reader *state, const char *key) { return ss_own_number(state, key) == 1; }

static bool read_origin(reader *state) {
    state->origin_ns = ss_max(ss_own_number(state, "origin_ns"), 0);
    return true;
}

static ss_machine_limits read_limits(const reader *state) {
    ss_machine_limits limits = {.cores = (double)ss_own_number(state, "core_percent") / 100};
    for (ss_limit i = 0; i < SS_LIMIT_COUNT; i++) {
        limits.one_core[i] = (double)ss_own_number(state, ss_limit_key(i, false));
        limits.all_cores[i] = (double)ss_own_number(state, ss_limit_key(i, true));
    }
    return ss_has_limits(&limits) ? limits : (ss_machine_limits){0};
}

static ss_run_ending read_ending(const reader *state) {
    const int64_t kill = ss_own_number(state, "memory_kill");
    return (ss_run_ending){
        .exit_status = (uint8_t)ss_max(ss_own_number(state, "exit_status"), 0),
        .memory_kill = kill > 0 && kill < SS_MEMORY_KILL_COUNT ? (ss_memory_kill)kill : SS_NO_MEMORY_KILL,
        .pid = (uint16_t)ss_max(ss_own_number(state, "killed_pid"), 0)};
}

static bool read_run(reader *state) {
    ss_run run = {.was_killed = flag(state, "killed"),
                  .has_failed = flag(state, "failed") || flag(state, "killed"),
                  .stopped_early = flag(state, "stopped_early"),
                  .ending = read_ending(state),
                  .limits = read_limits(state)};
    return ss_own_intern(state, "name", &run.name) &&
           ss_own_remember(state, SS_OWN_RUN, "id", state->profile->runs.count) && SS_PUSH(state->profile->runs, run);
}

static bool read_process(reader *state) {
    ss_profile *profile = state->profile;
    ss_process process = {.run = ss_own_find(state, SS_OWN_RUN, "run"), .facts.first = profile->facts.count};
    if (process.run == SS_NONE) return ss_own_reject(state);
    const int64_t offset_ns = ss_own_number(state, "clock_offset_ns");
    if (offset_ns != SS_UNKNOWN) process.clock_offset_ns = offset_ns;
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
    return ss_own_intern(state, "name", &process.name) && ss_own_intern(state, "failure", &process.failure) &&
           ss_own_read_frame(state, &process.failure_frame) &&
           ss_own_remember(state, SS_OWN_PROCESS, "id", profile->processes.count) &&
           SS_PUSH(profile->processes, process);
}

static bool read_feeds(reader *state, ss_feeds *feeds) {
    for (unsigned i = 0; i < SS_FEED_NUMBER_COUNT; i++)
        ss_set_feed_number(feeds, i, ss_own_number(state, ss_feed_numbers[i].name));
    return ss_own_intern(state, "constant_feed", &feeds->constant_name) &&
           ss_own_intern(state, "converted_feed", &feeds->converted_name) &&
           ss_own_intern(state, "same_feeds", &feeds->same_names) &&
           ss_own_intern(state, "copied_feeds", &feeds->copied_names);
}

static bool read_kind(reader *state) {
    ss_kind kind = {.session_frame = SS_NONE,
                    .run = ss_own_find(state, SS_OWN_RUN, "run"),
                    .auxiliary = flag(state, "auxiliary"),
                    .is_marked = flag(state, "marked"),
                    .inter_op_threads = ss_own_number(state, "inter_op_threads"),
                    .intra_op_threads = ss_own_number(state, "intra_op_threads"),
                    .retraces = ss_max(ss_own_number(state, "retraces"), 0),
                    .retrace_ns = ss_max(ss_own_number(state, "retrace_ns"), 0),
                    .parameters = ss_own_number(state, "parameters"),
                    .parameters_used = ss_own_number(state, "parameters_used"),
                    .parameters_inferred = flag(state, "parameters_inferred")};
    if (kind.run == SS_NONE) return ss_own_reject(state);
    if (!read_feeds(state, &kind.feeds)) return false;
    return ss_own_intern(state, "name", &kind.name) && ss_own_intern(state, "fetches", &kind.fetches) &&
           ss_own_intern(state, "refusal", &kind.refusal) && ss_own_intern(state, "role", &kind.role) &&
           ss_own_intern(state, "retrace_cause", &kind.retrace_cause) && ss_own_read_frame(state, &kind.frame) &&
           ss_own_remember(state, SS_OWN_KIND, "id", state->profile->kinds.count) &&
           SS_PUSH(state->profile->kinds, kind);
}

static int8_t small_number(const reader *state, const char *key) {
    return (int8_t)ss_min(ss_max(ss_own_number(state, key), 0), INT8_MAX);
}

static bool read_op(reader *state) {
    ss_profile *profile = state->profile;
    ss_text definition = {0};
    ss_text_format(&definition, "%u %lld", state->builder.step.source, (long long)ss_own_number(state, "id"));
    ss_op_identity identity = {.folder = state->builder.step.folder, .definition = ss_text_bytes(&definition)};
    uint32_t id = 0;
    const bool added = ss_profile_device(profile, ss_own_text(state, "device"), &identity.device) &&
                       ss_op_add(profile, identity, ss_own_text(state, "name"), ss_own_text(state, "op"), &id);
    if (!ss_text_free(&definition) || !added) return false;
    ss_op *op = &profile->ops.items[id];
    op->attributes.window = ss_max(ss_own_number(state, "window"), 0);
    op->attributes.element_bytes = small_number(state, "element_bytes");
    op->attributes.dtype = (uint8_t)small_number(state, "dtype");
    op->attributes.small_integer = (uint8_t)small_number(state, "exponent");
    op->in_function = flag(state, "in_function");
    op->is_compiled = flag(state, "compiled");
    profile->devices.items[op->device].compute_capability = (uint8_t)small_number(state, "compute_capability");
    for (ss_bytes rest = ss_own_text(state, "inputs"); rest.size > 0; rest = ss_after(rest, ss_find(rest, " ") + 1)) {
        const ss_bytes input = ss_head(rest, ss_find(rest, " "));
        const bool unknown_slot = ss_ends_with(input, ":?");
        if (!ss_edge_add(profile, ss_head(input, input.size - (unknown_slot ? 2 : 0)), &op->inputs)) return false;
        if (unknown_slot) SS_LAST(profile->edges)->slot = SS_UNKNOWN_SLOT;
    }
    state->builder.outputs.count = 0;
    return ss_outputs_parse(ss_own_text(state, "shape"), &state->builder.outputs) &&
           ss_outputs_intern(profile, &state->builder.outputs, 0, &op->attributes.shape) &&
           ss_own_intern(state, "origin", &op->origin) && ss_own_intern(state, "equation", &op->attributes.equation) &&
           ss_own_intern(state, "fused_ops", &op->attributes.fused_ops) && ss_own_read_frame(state, &op->frame) &&
           ss_own_remember(state, SS_OWN_OP, "id", id);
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

static bool read_sampled_process(reader *state) {
    const uint32_t run = ss_own_find(state, SS_OWN_RUN, "run");
    if (run == SS_NONE || ss_own_text(state, "name").size == 0) return ss_own_reject(state);
    ss_reading reading = *state->document->reading;
    ss_string name;
    ss_text file = {0};
    ss_base64_decode(&file, ss_own_text(state, "file"));
    const uint32_t first_context = state->profile->contexts.count;
    const bool ok = find_folder(state, run, ss_own_find(state, SS_OWN_PROCESS, "process"), &reading.folder) &&
                    ss_own_intern(state, "name", &name) &&
                    ss_samples_read_embedded(&reading, ss_text_bytes(&file), name);
    ss_bytes kinds = ss_own_text(state, "kinds");
    for (uint32_t i = first_context; i < state->profile->contexts.count; i++) {
        state->profile->contexts.items[i].kind =
            ss_map_get(&state->known, ss_wide_key((uint64_t)ss_own_take_number(&kinds), SS_OWN_KIND));
    }
    return ss_text_free(&file) && ok;
}

static bool read_pipeline(reader *state) {
    const uint32_t process = ss_own_find(state, SS_OWN_PROCESS, "process");
    if (process == SS_NONE) return ss_own_reject(state);
    ss_text record = {0};
    ss_base64_decode(&record, ss_own_text(state, "record"));
    bool is_malformed = false;
    const bool ok = ss_read_pipeline(state->profile, process, ss_text_bytes(&record), &is_malformed);
    if (!ss_text_free(&record) || !ok) return false;
    /* Here a step's tag is its number. */
    return is_malformed ? ss_own_reject(state) : ss_own_intern(state, "step", &SS_LAST(state->profile->pipelines)->tag);
}

static bool read_untraced_gpus(reader *state, ss_range *gpus) {
    ss_profile *profile = state->profile;
    *gpus = (ss_range){.first = profile->untraced_gpus.count};
    SS_EACH(i, state->event->arguments) {
        const ss_chrome_argument argument = state->document->arguments.items[i];
        if (!ss_starts_with(ss_chrome_text(state->document, argument.key), "untraced_gpu_")) continue;
        uint32_t device;
        if (!ss_profile_device(profile, ss_chrome_text(state->document, argument.value), &device) ||
            !SS_PUSH(profile->untraced_gpus, device))
            return false;
        gpus->count++;
    }
    return true;
}

static bool read_step(reader *state) {
    ss_step step = state->builder.step;
    step.kind = ss_own_find(state, SS_OWN_KIND, "kind");
    step.label = ss_own_number(state, "label");
    const int64_t wall_ns = ss_own_number(state, "wall_ns");
    step.wall_ns = ss_is_possible_stretch(0, wall_ns) ? wall_ns : SS_UNKNOWN;
    step.cold = flag(state, "cold");
    step.outside = flag(state, "outside");
    step.partial = false;
    step.profiled = (ss_profiled)ss_min(small_number(state, "profiled"), SS_PROFILED_COUNT - 1);
    if (step.kind == SS_NONE) return ss_own_reject(state);
    return read_untraced_gpus(state, &step.untraced_gpus) && ss_own_intern(state, "step", &step.tag) &&
           find_folder(state, state->profile->kinds.items[step.kind].run, ss_own_find(state, SS_OWN_PROCESS, "process"),
                       &step.folder) &&
           ss_own_remember(state, SS_OWN_STEP, "step", state->plan.steps.count) && SS_PUSH(state->plan.steps, step);
}

static bool read_call(reader *state) {
    const uint32_t step = ss_own_find(state, SS_OWN_STEP, "step");
    const ss_call call = {
        .start_ns = ss_add(state->event->start_ns, state->origin_ns),
        .wall_ns = ss_own_number(state, "wall_ns"),
        .period_ns = ss_own_number(state, "period_ns") < 0 ? SS_UNKNOWN : ss_own_number(state, "period_ns"),
        .index = ss_own_number(state, "index"),
        .graph_nodes = ss_own_number(state, "graph_nodes") < 0 ? SS_UNKNOWN : ss_own_number(state, "graph_nodes"),
        .kind = ss_own_find(state, SS_OWN_KIND, "kind"),
        .process = ss_own_find(state, SS_OWN_PROCESS, "process"),
        .folder = step == SS_NONE ? SS_NONE : state->plan.steps.items[step].folder,
        .tag = step == SS_NONE ? 0 : state->plan.steps.items[step].tag,
        .traced = flag(state, "traced"),
        .cold = flag(state, "cold"),
        .failed = flag(state, "failed"),
        .period_disturbed = flag(state, "disturbed")};
    if (!ss_call_is_valid(&call)) return ss_own_reject(state);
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

/* The profiler's threads are the host's, whichever devices their ops are on. */
static bool find_thread(reader *state, const ss_step *step, const ss_op *op, uint32_t *track) {
    uint32_t device = op->device;
    return (!step->profiled || ss_profile_device(state->profile, ss_bytes_of(SS_HOST_DEVICE), &device)) &&
           find_track(state, SS_TRACK_HOST, device, track);
}

static bool read_execution(reader *state, const ss_step *step, int64_t start_ns) {
    ss_profile *profile = state->profile;
    ss_execution execution = {
        .start_ns = start_ns,
        .duration_ns = state->event->duration_ns,
        .gpu_ns = SS_UNKNOWN,
        .cleanup_ns = (uint32_t)ss_min(ss_max(ss_own_number(state, "cleanup_ns"), 0),
                                       ss_min(state->event->duration_ns, UINT32_MAX)),
        .untraced_runs = (uint32_t)ss_min(ss_max(ss_own_number(state, "untraced_runs"), 0), UINT32_MAX),
        .op = ss_own_find(state, SS_OWN_OP, "id"),
        .queued_ns = ss_own_number(state, "queued_ns") < 0 ? SS_NONE : (uint32_t)ss_own_number(state, "queued_ns")};
    if (execution.op == SS_NONE) return ss_own_reject(state);
    profile->has_sampled_runs |= execution.untraced_runs > 0;
    ss_op *op = &profile->ops.items[execution.op];
    state->builder.outputs.count = 0;
    if (!ss_outputs_parse(ss_own_text(state, "outputs"), &state->builder.outputs) ||
        !ss_listed_inputs_parse(ss_own_text(state, "input_shapes"), &state->builder.outputs) ||
        !ss_outputs_intern(profile, &state->builder.outputs, op->latest_outputs, &execution.outputs) ||
        !find_thread(state, step, op, &execution.thread)) {
        return false;
    }
    op->latest_outputs = execution.outputs;
    if (profile->tracks.items[execution.thread].role != SS_TRACK_THREAD) execution.thread = SS_NONE;
    return SS_PUSH(profile->executions, execution);
}

static bool read_activity(reader *state, ss_bytes category, int64_t start_ns) {
    ss_activity activity = {.start_ns = start_ns,
                            .duration_ns = state->event->duration_ns,
                            .size_bytes = ss_own_number(state, "size_bytes"),
                            .op = SS_NONE,
                            .execution = SS_NONE};
    activity.role = ss_is(category, "Kernel")     ? SS_ACTIVITY_KERNEL
                    : ss_is(category, "Copy")     ? SS_ACTIVITY_COPY
                    : ss_is(category, "Transfer") ? SS_ACTIVITY_TRANSFER
                    : ss_is(category, "Launch")   ? SS_ACTIVITY_LAUNCH
                                                  : SS_ACTIVITY_HOST;
    activity.launch = (uint32_t)ss_max(ss_own_number(state, "launch"), 0) & SS_MOST_LAUNCHES;
    if (activity.role == SS_ACTIVITY_KERNEL) activity.op = ss_own_find(state, SS_OWN_OP, "id");
    for (ss_direction direction = 0; direction < SS_DIRECTION_COUNT; direction++) {
        if (ss_is(ss_own_text(state, "direction"), ss_direction_text(direction))) activity.direction = direction & 0xf;
    }
    const ss_track_role role = ss_is_gpu_work(&activity)               ? SS_TRACK_STREAM
                               : activity.role == SS_ACTIVITY_TRANSFER ? SS_TRACK_NETWORK
                                                                       : SS_TRACK_HOST;
    uint32_t device = SS_NONE;
    if (ss_own_text(state, "device").size == 0 && role != SS_TRACK_HOST) return ss_own_reject(state);
    return (ss_own_text(state, "device").size == 0 ||
            ss_profile_device(state->profile, ss_own_text(state, "device"), &device)) &&
           find_track(state, role, device, &activity.track) &&
           ss_intern(state->profile, ss_chrome_text(state->document, state->event->name), &activity.name) &&
           ss_own_intern(state, "label", &activity.label) && SS_PUSH(state->profile->activities, activity);
}

static bool read_timed(reader *state) {
    const uint32_t step = ss_own_find(state, SS_OWN_STEP, "step");
    const ss_bytes category = ss_chrome_text(state->document, state->event->category);
    const int64_t start_ns = ss_add(state->event->start_ns, state->origin_ns);
    if (step == SS_NONE || !ss_is_possible_time(start_ns, state->event->duration_ns)) return ss_own_reject(state);
    return (ss_is(category, "Op") ? read_execution(state, &state->plan.steps.items[step], start_ns)
                                  : read_activity(state, category, start_ns)) &&
           ss_plan_assign_latest(&state->plan, &state->builder, step);
}

/* With any of these, an export with no steps is of use too. */
static int64_t count_timings(const ss_profile *profile) {
    return (int64_t)profile->calls.count + profile->sampled.count;
}

bool ss_read_own_export(const ss_chrome_document *document) {
    /* In this order, since each refers to those before it. */
    static const struct {
        char phase;
        const char *name;
        bool (*read)(reader *state);
    } passes[] = {
        {'M', "stepscope_export", read_origin},
        {'M', "stepscope_run", read_run},
        {'M', "stepscope_process", read_process},
        {'M', "stepscope_kind", read_kind},
        {'M', "stepscope_sampled_process", read_sampled_process},
        {'M', "stepscope_pipeline", read_pipeline},
        {'M', "stepscope_op", read_op},
        {'b', NULL, read_step},
        {'M', "stepscope_call", read_call},
        {'X', NULL, read_timed},
        {'M', "stepscope_allocator", ss_own_read_allocator},
        {'M', "stepscope_allocations", ss_own_read_allocations},
        {'M', "stepscope_sample", ss_own_read_sample},
        {'M', "stepscope_gauge", ss_own_read_gauge},
    };
    reader state = {.document = document,
                    .profile = document->reading->profile,
                    .builder = ss_step_begin(document->reading, SS_UNKNOWN, 0)};
    const int64_t timings_before = count_timings(state.profile);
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
    const bool has_timings = count_timings(state.profile) > timings_before;
    document->reading->found_something |= has_timings;
    return ss_steps_follow_plan(&state.builder, &state.plan, ok && (state.plan.steps.count > 0 || !has_timings)) && ok;
}
