#include "read/steps/step_builder.h"

#include "model/device.h"
#include "model/op.h"
#include "model/shape.h"
#include "read/steps/gpu_names.h"
#include "wire/dtype.h"

/* With these bounds, a start plus a duration, and the difference of any two times, cannot overflow. */
static const int64_t latest_start_ns = INT64_C(1) << 62;
static const int64_t longest_duration_ns = INT64_C(1) << 51; /* 26 days. */

bool ss_is_possible_time(int64_t start_ns, int64_t duration_ns) {
    return start_ns >= 0 && start_ns < latest_start_ns && duration_ns >= 0 && duration_ns < longest_duration_ns;
}

ss_row_role ss_row_role_of(ss_bytes name) {
    ss_device_name device;
    if (ss_starts_with(name, "/host:")) return SS_ROW_HOST;
    if (!ss_device_name_parse(name, &device)) return SS_ROW_UNKNOWN;
    if (device.rest.size == 0) return SS_ROW_EXECUTOR;
    const bool is_gpu_work = ss_contains(device.rest, "stream") || ss_contains(device.rest, "Stream") ||
                             ss_ends_with(device.rest, "/memcpy");
    return device.kind == SS_GPU && is_gpu_work ? SS_ROW_GPU : SS_ROW_UNKNOWN;
}

static ss_track_role track_role_of(ss_row_role role, ss_bytes name) {
    if (role == SS_ROW_HOST) return SS_TRACK_HOST;
    if (ss_ends_with(name, "/stream:all")) return SS_TRACK_ALL_STREAMS;
    return ss_ends_with(name, "/memcpy") ? SS_TRACK_ALL_COPIES : SS_TRACK_STREAM;
}

bool ss_row_open(ss_profile *profile, ss_bytes name, ss_bytes nearest_executor, ss_stats_row *row) {
    *row = (ss_stats_row){.role = ss_row_role_of(name), .device = SS_NONE, .track = SS_NONE};
    if (row->role == SS_ROW_UNKNOWN) return true;
    if (row->role == SS_ROW_EXECUTOR) return ss_profile_device(profile, name, &row->device);
    /* A GPU row's device is only known from the ops that launched its kernels, so linking sets it. */
    if (row->role == SS_ROW_HOST && nearest_executor.size &&
        !ss_profile_device(profile, nearest_executor, &row->device)) {
        return false;
    }
    ss_track track = {.role = track_role_of(row->role, name), .device = row->device};
    return ss_intern(profile, name, &track.name) && ss_profile_track(profile, track, &row->track);
}

ss_step_builder ss_step_begin(ss_reading *reading, int64_t label, ss_string tag) {
    const ss_profile *profile = reading->profile;
    const ss_step step = {
        .label = label,
        .wall_ns = SS_UNKNOWN,
        .partial = reading->partial,
        .tag = tag,
        .source = reading->source,
        .folder = reading->folder,
        .kind = SS_NONE,
        .call = SS_NONE,
        .graph = SS_NONE,
        .log = SS_NONE,
        .executions.first = profile->executions.count,
        .activities.first = profile->activities.count,
        .allocations.first = profile->allocations.count,
    };
    return (ss_step_builder){
        .reading = reading, .step = step, .earliest_ns = INT64_MAX, .first_pending_allocation = step.allocations.first};
}

/* From "[cpu 0.1MB 0.1MB] name = Type(input, ^control)", the part from the name on. Just the name if it is not so. */
static ss_bytes definition_in(const ss_record *record) {
    ss_bytes label = record->label;
    while (label.size && label.data[0] == '[') {
        const char *close = memchr(label.data, ']', label.size);
        label = ss_after(label, close ? (size_t)(close - label.data) + 2 : label.size);
    }
    const bool defines = ss_same(ss_head(label, record->name.size), record->name) &&
                         ss_starts_with(ss_after(label, record->name.size), " = ");
    return defines ? label : record->name;
}

void ss_record_digest(ss_record *record, ss_row_role role) {
    record->is_transfer = role == SS_ROW_EXECUTOR && ss_is(record->name, "RecvTensor");
    if (role == SS_ROW_EXECUTOR && !record->is_transfer) {
        record->label = definition_in(record);
        record->hash = ss_hash(record->label);
    } else if (role != SS_ROW_GPU) {
        /* Nearly half of all records can be the host row's, whose label is only the step's id. */
        if (ss_is(ss_without_number(record->label, "="), "id")) record->label = SS_NO_BYTES;
        record->hash = ss_hash(record->name);
    }
}

void ss_step_expect(const ss_step_builder *builder, const ss_stats_row *row, const ss_record *record) {
    const ss_profile *profile = builder->reading->profile;
    if (row->role == SS_ROW_EXECUTOR)
        ss_map_prefetch(&profile->op_by_identity, ss_op_key(builder->step.folder, row->device, record->hash));
    if (row->role == SS_ROW_HOST) ss_map_prefetch(&profile->string_by_hash, ss_wide_key(record->hash, 0));
}

static bool add_op(ss_profile *profile, ss_op_identity identity, ss_bytes name, uint32_t *op) {
    const ss_bytes call = ss_after(identity.definition, name.size + strlen(" = "));
    const ss_bytes type = ss_head(call, ss_find(call, "("));
    if (!ss_op_add(profile, identity, name, type, op)) return false;
    /* The brackets of a transfer hold a tensor's name and a device, not inputs. */
    ss_bytes inputs = ss_contains(call, " @") ? SS_NO_BYTES : ss_after(call, type.size + 1);
    inputs = ss_head(inputs, ss_find_last(inputs, ")"));
    while (inputs.size > 0) {
        const ss_bytes input = ss_head(inputs, ss_find(inputs, ", "));
        if (!ss_edge_add(profile, input, &profile->ops.items[*op].inputs)) return false;
        inputs = ss_after(inputs, input.size + 2);
    }
    return true;
}

/* Marks a free that came before the op's end, and the allocation of that size before it. */
static void mark_temporary(ss_allocation *first, ss_allocation *freed) {
    enum { LOOK_BACK = 32 };
    for (ss_allocation *made = freed; made > first && freed - made < LOOK_BACK;) {
        made--;
        if (made->role != SS_MEMORY_OUTPUT || made->size_bytes <= 0 || made->size_bytes + freed->size_bytes != 0)
            continue;
        made->role = freed->role = SS_MEMORY_TEMPORARY;
        return;
    }
}

static void claim_allocations(ss_step_builder *builder, const ss_execution *execution) {
    ss_profile *profile = builder->reading->profile;
    for (uint32_t i = builder->first_pending_allocation; i < profile->allocations.count; i++) {
        ss_allocation *allocation = &profile->allocations.items[i];
        if (!ss_is_memory_change(allocation->role)) allocation->time_ns = execution->start_ns;
        if (ss_memory_has_op(allocation->role)) allocation->op = execution->op;
        if (allocation->size_bytes < 0 && allocation->time_ns <= execution->start_ns + execution->duration_ns)
            mark_temporary(&profile->allocations.items[builder->first_pending_allocation], allocation);
    }
    builder->first_pending_allocation = profile->allocations.count;
}

static bool add_execution(ss_step_builder *builder, const ss_stats_row *row, const ss_record *record,
                          const ss_numbers *outputs) {
    ss_profile *profile = builder->reading->profile;
    const ss_op_identity identity = {
        .folder = builder->step.folder, .device = row->device, .definition = record->label};
    const ss_key key = ss_op_key(identity.folder, identity.device, record->hash);
    ss_execution execution = {.start_ns = record->start_ns,
                              .duration_ns = record->duration_ns,
                              .gpu_ns = SS_UNKNOWN,
                              .op = ss_map_get(&profile->op_by_identity, key),
                              .queued_ns = record->queued_ns,
                              .cleanup_ns = record->cleanup_ns,
                              .untraced_runs = record->untraced_runs,
                              .thread = record->thread};
    if (execution.op == SS_NONE && !add_op(profile, identity, record->name, &execution.op)) return false;

    ss_op *op = &profile->ops.items[execution.op];
    if (!ss_outputs_intern(profile, outputs, op->latest_outputs, &execution.outputs)) return false;
    op->latest_outputs = execution.outputs;
    builder->has_undescribed_ops |= !op->described;
    if (!op->attributes.element_bytes)
        op->attributes.element_bytes = (int8_t)ss_dtype_bytes(record->first_output_dtype);
    if (!op->attributes.dtype) op->attributes.dtype = ss_plain_dtype(record->first_output_dtype);
    profile->has_sampled_runs |= execution.untraced_runs > 0;
    claim_allocations(builder, &execution);
    return SS_PUSH(profile->executions, execution);
}

/* As with ops, the hash stands in for the text. */
static bool intern_name(ss_profile *profile, const ss_record *record, ss_string *name) {
    const ss_key key = ss_wide_key(record->hash, 0);
    *name = ss_map_get(&profile->string_by_hash, key);
    return *name != SS_NONE ||
           (ss_intern(profile, record->name, name) && ss_map_put(&profile->string_by_hash, key, *name));
}

static bool add_activity(ss_profile *profile, uint32_t track, ss_activity_role role, const ss_record *record) {
    ss_activity activity = {.start_ns = record->start_ns,
                            .duration_ns = record->duration_ns,
                            .size_bytes = role == SS_ACTIVITY_TRANSFER ? record->first_output_bytes : SS_UNKNOWN,
                            .track = track,
                            .op = SS_NONE,
                            .execution = SS_NONE,
                            .role = role & 0xf,
                            .direction = role == SS_ACTIVITY_TRANSFER ? SS_TASK_TO_TASK : SS_DIRECTION_UNKNOWN};
    if (role == SS_ACTIVITY_KERNEL)
        return ss_gpu_names_parse(profile, record, &activity) && SS_PUSH(profile->activities, activity);
    return intern_name(profile, record, &activity.name) &&
           (record->label.size == 0 || ss_intern(profile, record->label, &activity.label)) &&
           SS_PUSH(profile->activities, activity);
}

static bool add_transfer(ss_profile *profile, uint32_t receiver, const ss_record *record) {
    ss_track network = {.role = SS_TRACK_NETWORK, .device = receiver};
    uint32_t track;
    return ss_intern(profile, ss_bytes_of("Transfers"), &network.name) && ss_profile_track(profile, network, &track) &&
           add_activity(profile, track, SS_ACTIVITY_TRANSFER, record);
}

static bool add_record(ss_step_builder *builder, const ss_stats_row *row, const ss_record *record,
                       const ss_numbers *outputs) {
    ss_profile *profile = builder->reading->profile;
    const bool possible = ss_is_possible_time(record->start_ns, record->duration_ns);
    if (row->role == SS_ROW_UNKNOWN || !possible) {
        ss_reading_skip(builder->reading, possible ? SS_SKIP_UNKNOWN_ROW : SS_SKIP_BAD_TIME);
        return true;
    }
    builder->earliest_ns = ss_min(builder->earliest_ns, record->start_ns);
    builder->latest_ns = ss_max(builder->latest_ns, record->start_ns);
    if (row->role != SS_ROW_EXECUTOR) {
        builder->has_gpu_work |= row->role == SS_ROW_GPU;
        return add_activity(profile, row->track, row->role == SS_ROW_HOST ? SS_ACTIVITY_HOST : SS_ACTIVITY_KERNEL,
                            record);
    }
    return record->is_transfer ? add_transfer(profile, row->device, record)
                               : add_execution(builder, row, record, outputs);
}

bool ss_step_add_digested(ss_step_builder *builder, const ss_stats_row *row, const ss_record *record,
                          const ss_numbers *outputs) {
    const bool ok = add_record(builder, row, record, outputs);
    builder->reading->profile->allocations.count = builder->first_pending_allocation;
    return ok;
}

bool ss_step_add(ss_step_builder *builder, const ss_stats_row *row, const ss_record *record) {
    ss_record digested = *record;
    ss_record_digest(&digested, row->role);
    const bool ok = ss_step_add_digested(builder, row, &digested, &builder->outputs);
    builder->outputs.count = 0;
    return ok;
}

bool ss_step_add_op(ss_step_builder *builder, const ss_stats_row *row, ss_record record, ss_bytes type,
                    ss_bytes inputs) {
    ss_text *label = &builder->scratch;
    label->size = 0;
    if (type.size) {
        const ss_bytes parts[] = {record.name, ss_bytes_of(" = "), type, ss_bytes_of("("), inputs, ss_bytes_of(")")};
        for (size_t i = 0; i < SS_COUNT(parts); i++) ss_text_add(label, parts[i]);
    }
    record.label = ss_text_bytes(label);
    return !label->failed && ss_step_add(builder, row, &record);
}

void ss_step_measure(ss_step_builder *builder) {
    const ss_profile *profile = builder->reading->profile;
    ss_step *step = &builder->step;
    step->executions.count = profile->executions.count - step->executions.first;
    step->activities.count = profile->activities.count - step->activities.first;
    step->allocations.count = profile->allocations.count - step->allocations.first;
}

void ss_step_close(ss_step_builder *builder, bool kept) {
    ss_profile *profile = builder->reading->profile;
    free(builder->outputs.items);
    ss_text_free(&builder->scratch);
    if (kept) return;
    profile->executions.count = builder->step.executions.first;
    profile->activities.count = builder->step.activities.first;
    profile->allocations.count = builder->step.allocations.first;
}
