/* GPU rows list each kernel and copy twice: on its own stream, and on a row that sums up all streams or all copies. */
#include "link/owners.h"
#include "link/passes.h"
#include "model/device.h"
#include "model/op.h"

static bool is_on_gpu_row(const ss_activity *activity) { return activity->role == SS_ACTIVITY_KERNEL; }

static ss_key moment_of(const ss_activity *activity) {
    return ss_wide_key((uint64_t)activity->start_ns ^ ss_mix((uint64_t)activity->duration_ns), activity->name);
}

static bool names_a_copy(const ss_profile *profile, const ss_activity *activity) {
    static const char *const marks[] = {"MEMCPY", "::Memcpy", ":Memcpy", "<Memcpy", NULL};
    return ss_contains_any(ss_bytes_at(profile, activity->name), marks) ||
           ss_contains_any(ss_bytes_at(profile, profile->tracks.items[activity->track].name), marks);
}

/* Keeps the record on the stream, which says where the work ran, and learns from its twin whether it is a copy. */
static bool drop_mirrors(ss_profile *profile, const ss_step *step) {
    ss_map on_stream = {0};
    bool ok = true;
    ss_activity *activities = profile->activities.items;
    SS_EACH(i, step->activities) {
        if (is_on_gpu_row(&activities[i]) && profile->tracks.items[activities[i].track].role == SS_TRACK_STREAM) {
            ok = ok && ss_map_put(&on_stream, moment_of(&activities[i]), i);
        }
    }
    SS_EACH(i, step->activities) {
        if (!is_on_gpu_row(&activities[i])) continue;
        const ss_track_role role = profile->tracks.items[activities[i].track].role;
        const uint32_t twin = role == SS_TRACK_STREAM ? SS_NONE : ss_map_get(&on_stream, moment_of(&activities[i]));
        if (role == SS_TRACK_ALL_COPIES || names_a_copy(profile, &activities[i])) {
            activities[twin == SS_NONE ? i : twin].role = SS_ACTIVITY_COPY;
        }
        if (twin != SS_NONE) activities[i].role = SS_ACTIVITY_MIRROR;
    }
    ss_map_free(&on_stream);
    return ok;
}

/* The executor's name for the GPU that `track` is on, or a name of our own if nothing was launched there. */
static bool find_device(ss_profile *profile, const ss_step *step, uint32_t track, uint32_t *device) {
    ss_device_name row;
    ss_device_name_parse(ss_bytes_at(profile, profile->tracks.items[track].name), &row);
    for (*device = 0; *device < profile->devices.count; ++*device) {
        const ss_device *candidate = &profile->devices.items[*device];
        if (candidate->kind != SS_GPU || candidate->number != row.number) continue;
        SS_EACH(i, step->executions) {
            if (ss_op_of(profile, i)->device == *device) return true;
        }
    }
    ss_string name;
    return ss_intern_format(profile, &name, "/device:GPU:%lld", (long long)row.number) &&
           ss_profile_device(profile, ss_bytes_at(profile, name), device);
}

static bool find_unknown_op(ss_profile *profile, const ss_step *step, uint32_t device, uint32_t *op) {
    const ss_bytes unknown = ss_bytes_of("unknown");
    const ss_op_identity identity = {.folder = step->folder, .device = device, .definition = unknown};
    *op = ss_op_find(profile, identity);
    return *op != SS_NONE || ss_op_add(profile, identity, unknown, unknown, op);
}

static bool adopt(ss_profile *profile, ss_owners *owners, const ss_step *step, ss_activity *work) {
    uint32_t *device = &profile->tracks.items[work->track].device;
    if (*device == SS_NONE && !find_device(profile, step, work->track, device)) return false;
    work->execution = ss_owners_find(owners, work);
    if (work->execution == SS_NONE)
        return work->role == SS_ACTIVITY_COPY || find_unknown_op(profile, step, *device, &work->op);
    ss_execution *launch = &profile->executions.items[work->execution];
    work->op = launch->op;
    if (work->role == SS_ACTIVITY_KERNEL) launch->gpu_ns = ss_add(ss_max(launch->gpu_ns, 0), work->duration_ns);
    return true;
}

static bool link_step(ss_profile *profile, ss_owners *owners, ss_step *step) {
    if (!drop_mirrors(profile, step)) return false;
    bool traced_gpu = false;
    ss_owners_enter(owners, step);
    SS_EACH(i, step->activities) {
        ss_activity *activity = &profile->activities.items[i];
        if (!ss_is_gpu_work(activity)) continue;
        traced_gpu = true;
        if (!adopt(profile, owners, step, activity)) return false;
    }
    SS_EACH(i, step->executions) {
        step->lacks_kernels |= !traced_gpu && profile->devices.items[ss_op_of(profile, i)->device].kind == SS_GPU;
    }
    return true;
}

static bool has_gpu(const ss_profile *profile) {
    for (uint32_t i = 0; i < profile->devices.count; i++) {
        if (profile->devices.items[i].kind == SS_GPU) return true;
    }
    for (uint32_t i = 0; i < profile->tracks.count; i++) {
        if (profile->tracks.items[i].role >= SS_TRACK_STREAM) return true;
    }
    return false;
}

bool ss_link_gpu(ss_profile *profile) {
    if (!has_gpu(profile)) return true;
    ss_owners owners;
    bool ok = ss_owners_open(&owners, profile);
    for (uint32_t i = 0; ok && i < profile->steps.count; i++)
        ok = link_step(profile, &owners, &profile->steps.items[i]);
    ss_owners_free(&owners);
    return ok;
}
