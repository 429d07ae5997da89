/* The profile: flat arrays of fixed-size rows that refer to each other by index. Readers append, linking completes it,
 * and from then on it is constant. A zeroed profile is empty.
 *
 * Reach executions, activities and allocations through their steps: those of a dropped step stay in the arrays. */
#pragma once

#include "base/files/overwrite.h"
#include "base/map.h"
#include "base/pool.h"
#include "model/datasets.h"
#include "model/graph.h"
#include "model/program.h"
#include "model/sampling.h"
#include "model/shortage.h"
#include "model/source.h"
#include "model/trace.h"

typedef struct {
    ss_pool strings, outputs;
    ss_arena arena;

    ss_paths files_read; /* On disk, whether they were used or not, but for exports that were passed over. */
    SS_VECTOR(ss_source) sources;
    SS_VECTOR(ss_folder) folders;
    SS_VECTOR(ss_message) messages;

    SS_VECTOR(ss_graph) graphs;
    SS_VECTOR(ss_node) nodes;
    SS_VECTOR(ss_edge) edges;
    SS_VECTOR(ss_setting) settings;
    SS_VECTOR(ss_function) functions;
    SS_VECTOR(ss_frame) frames;

    SS_VECTOR(ss_device) devices;
    SS_VECTOR(ss_track) tracks;
    SS_VECTOR(ss_allocator) allocators;
    SS_VECTOR(ss_op) ops;
    SS_VECTOR(ss_step) steps;
    SS_VECTOR(ss_execution) executions;
    SS_VECTOR(ss_activity) activities;
    SS_VECTOR(ss_allocation) allocations;
    SS_VECTOR(ss_cause) causes;
    ss_indices untraced_gpus; /* Devices. */

    SS_VECTOR(ss_run) runs;
    SS_VECTOR(ss_process) processes;
    SS_VECTOR(ss_fact) facts;
    SS_VECTOR(ss_kind) kinds;
    SS_VECTOR(ss_call) calls;
    SS_VECTOR(ss_sample) samples;
    SS_VECTOR(ss_gauge) gauges;

    SS_VECTOR(ss_recorded_pipeline) pipelines;
    SS_VECTOR(ss_dataset) datasets;
    SS_VECTOR(ss_dataset_op) dataset_ops;
    SS_VECTOR(ss_stage_reading) stage_readings;

    SS_VECTOR(ss_sampled_process) sampled; /* After linking, in order of start. */
    SS_VECTOR(ss_context) contexts;
    SS_VECTOR(ss_look) looks;
    SS_VECTOR(ss_machine_load) loads;
    SS_VECTOR(ss_stack_sample) stack_samples;
    SS_VECTOR(ss_site) sites;
    SS_VECTOR(ss_heap_source) heap_sources;
    SS_VECTOR(ss_snapshot) snapshots;
    SS_VECTOR(ss_heap_change) heap_changes;
    SS_VECTOR(struct ss_status *) statuses; /* See status.h. */
    SS_VECTOR(ss_room_reading) room_readings;
    SS_VECTOR(ss_memory_error) memory_errors;

    ss_numbers nested_ns; /* The time that an execution spends in others, found through the map. */
    ss_map nested_by_execution;

    ss_model model;
    uint32_t step_count;   /* Of `steps`, those that are not `outside`. */
    uint32_t main_kind;    /* SS_NONE if there are no kinds. */
    int64_t origin_ns;     /* Time zero, since the epoch. */
    bool has_sampled_runs; /* Some execution has `untraced_runs`. */
    uint32_t threads;      /* How many a piece of work on it may use. */

    /* By name: the first node outside a function. Names are mostly looked up in their own order, which suits the cache
     * as a hash table does not. `node_by_name` has the other nodes. */
    SS_VECTOR(ss_node_place) first_nodes;
    ss_map node_by_name, op_by_identity, device_by_name, track_by_name, allocator_by_name, folder_by_path, kind_by_key;
    ss_map string_by_hash; /* Of activities' names. */
} ss_profile;

void ss_profile_free(ss_profile *profile);

/* Borrowed from the profile. */
static inline ss_bytes ss_bytes_at(const ss_profile *profile, ss_string id) {
    return ss_pool_get(&profile->strings, id);
}
static inline const char *ss_text_at(const ss_profile *profile, ss_string id) { return ss_bytes_at(profile, id).data; }
static inline const char *ss_text_or_null(const ss_profile *profile, ss_string id) {
    return id ? ss_text_at(profile, id) : NULL;
}

/* A NUL inside `text` becomes U+FFFD, so that every name is also a whole C string. */
bool ss_intern(ss_profile *profile, ss_bytes text, ss_string *id);
bool ss_intern_format(ss_profile *profile, ss_string *id, const char *format, ...) SS_PRINTF(3, 4);

/* Notes and warnings about the input, shown with every result. */
bool ss_profile_note(ss_profile *profile, const char *format, ...) SS_PRINTF(2, 3);
bool ss_profile_warn(ss_profile *profile, const char *format, ...) SS_PRINTF(2, 3);

/* These find a row, or add it. */
bool ss_profile_folder(ss_profile *profile, ss_bytes path, ss_bytes real_path, uint32_t *folder);
bool ss_profile_allocator(ss_profile *profile, uint32_t device, ss_bytes name, uint32_t *allocator);
bool ss_profile_track(ss_profile *profile, ss_track wanted, uint32_t *track);
bool ss_profile_recording(ss_profile *profile, uint64_t recording_id, ss_string name, uint32_t *run);

/* SS_NONE if `graph` is SS_NONE or has no such node outside its functions. */
uint32_t ss_graph_find(const ss_profile *profile, uint32_t graph, ss_string name);
/* The first node of that name and type in any of the graph's functions, or SS_NONE. */
uint32_t ss_graph_find_in_functions(const ss_profile *profile, uint32_t graph, ss_string name, ss_string type);
/* The graph's rows in `functions`. */
ss_range ss_functions_of(const ss_profile *profile, uint32_t graph);
/* Adds to the newest graph. Where a name repeats, the first node keeps it. */
bool ss_graph_add_node(ss_profile *profile, ss_node node);
bool ss_graph_begin(ss_profile *profile, uint32_t source, bool is_log);

/* For each call, its step or SS_NONE. The caller frees the array. */
uint32_t *ss_steps_by_call(const ss_profile *profile);

#define SS_EACH_STEP_OF_KIND(i, profile, kind) \
    for (uint32_t i = (profile)->kinds.items[kind].first_step; i != SS_NONE; i = (profile)->steps.items[i].next_of_kind)

/* How many threads are worth starting for a pass over so many records. */
static inline uint32_t ss_threads_for(const ss_profile *profile, int64_t records) {
    enum { RECORDS_PER_THREAD = 4096 };
    return (uint32_t)ss_max(ss_min(profile->threads, records / RECORDS_PER_THREAD), 1);
}

static inline const ss_op *ss_op_of(const ss_profile *profile, uint32_t execution) {
    return &profile->ops.items[profile->executions.items[execution].op];
}

/* Its duration, less that of the executions inside it. */
static inline int64_t ss_self_ns(const ss_profile *profile, uint32_t execution) {
    const uint32_t nested = ss_op_of(profile, execution)->has_nested
                                ? ss_map_get(&profile->nested_by_execution, SS_KEY(execution, 0, 0))
                                : SS_NONE;
    return ss_max(
        profile->executions.items[execution].duration_ns - (nested == SS_NONE ? 0 : profile->nested_ns.items[nested]),
        0);
}

/* That of the op that launched a kernel, since old traces call every GPU number 0. May be SS_NONE. */
static inline uint32_t ss_device_of_activity(const ss_profile *profile, const ss_activity *activity) {
    const uint32_t launched_on =
        activity->role == SS_ACTIVITY_KERNEL ? profile->ops.items[activity->op].device : SS_NONE;
    return launched_on != SS_NONE && profile->devices.items[launched_on].kind == SS_GPU
               ? launched_on
               : profile->tracks.items[activity->track].device;
}

static inline bool ss_is_untraced_in(const ss_profile *profile, const ss_step *step, uint32_t device) {
    SS_EACH(i, step->untraced_gpus) {
        if (profile->untraced_gpus.items[i] == device) return true;
    }
    return false;
}

static inline bool ss_is_gpu_work(const ss_activity *activity) {
    return activity->role == SS_ACTIVITY_KERNEL || activity->role == SS_ACTIVITY_COPY;
}
