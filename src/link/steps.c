/* Order and extent in time: of records within a step, of steps, and of the whole input. */
#include "base/sort.h"
#include "base/threads.h"
#include "link/passes.h"

/* Each step is two items, so that even one step keeps two threads busy. */
static bool sort_half_step(void *context, uint32_t item, uint32_t worker) {
    (void)worker;
    ss_profile *profile = context;
    const ss_step *step = &profile->steps.items[item / 2];
    if (item % 2 == 0)
        return !step->executions.count || ss_sort_rows(profile->executions.items + step->executions.first,
                                                       step->executions.count, sizeof(ss_execution), NULL);
    return !step->activities.count || ss_sort_rows(profile->activities.items + step->activities.first,
                                                   step->activities.count, sizeof(ss_activity), NULL);
}

bool ss_link_sort_records(ss_profile *profile) {
    const uint32_t threads = ss_threads_for(profile, (int64_t)profile->executions.count + profile->activities.count);
    return ss_parallel_for(threads, 2 * profile->steps.count, sort_half_step, profile);
}

/* Sets the step's start and span. Returns a fingerprint of its ops that is the same in every file that holds it. */
static uint64_t measure(const ss_profile *profile, ss_step *step) {
    int64_t start = INT64_MAX;
    int64_t end = 0;
    uint64_t fingerprint = 0;
    SS_EACH(i, step->executions) {
        const ss_execution *execution = &profile->executions.items[i];
        start = ss_min(start, execution->start_ns);
        end = ss_max(end, execution->start_ns + execution->duration_ns);
        fingerprint += ss_mix(ss_op_of(profile, i)->name);
    }
    SS_EACH(i, step->activities) {
        const ss_activity *activity = &profile->activities.items[i];
        if (step->executions.count > 0 && !ss_is_gpu_work(activity)) continue;
        start = ss_min(start, activity->start_ns);
        end = ss_max(end, activity->start_ns + activity->duration_ns);
        if (step->executions.count == 0 && activity->role != SS_ACTIVITY_MIRROR) fingerprint += ss_mix(activity->name);
    }
    step->start_ns = start;
    step->span_ns = end - start;
    return fingerprint;
}

static int detail_of(const ss_profile *profile, const ss_step *step) {
    bool has_threads = false;
    bool has_shapes = false;
    bool has_nanoseconds = false;
    bool has_partitions = step->executions.count > 0;
    SS_EACH(i, step->executions) {
        const ss_execution *execution = &profile->executions.items[i];
        has_threads |= execution->thread != SS_NONE;
        has_shapes |= execution->outputs != 0;
        has_nanoseconds |= execution->start_ns % 1000 != 0;
        has_partitions &= ss_op_of(profile, i)->described;
    }
    const char *format = profile->sources.items[step->source].format;
    const bool is_export = strcmp(format, "stepscope-export") == 0;
    const bool is_original = !is_export && !strstr(format, "timeline") && strcmp(format, "profiler-trace") != 0;
    const bool recorded = profile->folders.items[step->folder].process != SS_NONE && !is_export;
    return SS_PRIORITY(!step->partial, recorded, has_nanoseconds, is_original, step->activities.count > 0,
                       step->allocations.count > 0, has_shapes, has_threads, has_partitions, !strstr(format, "proto-"));
}

/* Formats round to the microsecond in different ways. */
enum { ROUNDING_NS = 2000 };

/* Ranks in lockstep can start and end within a microsecond of each other. */
static bool are_of_two_members(const ss_profile *profile, const ss_step *a, const ss_step *b) {
    const bool are_alike = (profile->folders.items[a->folder].process == SS_NONE) ==
                           (profile->folders.items[b->folder].process == SS_NONE);
    return are_alike && a->member && b->member && a->member != b->member;
}

/* The latest of the `kept` steps that is the same as `step`, or SS_NONE. A file that is cut off has only part of it. */
static uint32_t find_duplicate(const ss_profile *profile, const uint64_t *fingerprints, uint32_t kept,
                               const ss_step *step, uint64_t fingerprint) {
    const ss_step *steps = profile->steps.items;
    for (uint32_t i = kept; i-- > 0;) {
        const bool partial =
            (step->partial || steps[i].partial) && step->source != steps[i].source && step->folder == steps[i].folder;
        const int64_t gap_ns = step->start_ns - steps[i].start_ns;
        if (gap_ns > ss_max(ROUNDING_NS, partial ? steps[i].span_ns : 0)) break;
        if (step->outside == steps[i].outside && !are_of_two_members(profile, step, &steps[i]) &&
            (partial || (fingerprints[i] == fingerprint && llabs(step->span_ns - steps[i].span_ns) <= ROUNDING_NS)))
            return i;
    }
    return SS_NONE;
}

static void drop_repeats(ss_profile *profile, uint64_t *fingerprints) {
    ss_step *steps = profile->steps.items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->steps.count; i++) {
        const uint32_t duplicate = find_duplicate(profile, fingerprints, kept, &steps[i], fingerprints[i]);
        if (duplicate == SS_NONE) {
            fingerprints[kept] = fingerprints[i];
            steps[kept++] = steps[i];
            continue;
        }
        const bool has_more_detail = detail_of(profile, &steps[i]) > detail_of(profile, &steps[duplicate]);
        const ss_step dropped = steps[has_more_detail ? duplicate : i];
        profile->sources.items[dropped.source].skipped[SS_SKIP_DUPLICATE_STEP] += !dropped.outside;
        if (has_more_detail) {
            steps[duplicate] = steps[i];
            fingerprints[duplicate] = fingerprints[i];
        }
        if (steps[duplicate].label == SS_UNKNOWN) steps[duplicate].label = dropped.label;
    }
    profile->steps.count = kept;
}

/* Keeps the order among the steps, and among what is outside them. */
static void move_outside_last(ss_profile *profile, uint32_t *moved_to) {
    uint32_t place = 0;
    for (int outside = 0; outside < 2; outside++) {
        for (uint32_t i = 0; i < profile->steps.count; i++) {
            if (profile->steps.items[i].outside == outside) moved_to[i] = place++;
        }
        if (!outside) profile->step_count = place;
    }
    ss_scatter_rows(profile->steps.items, profile->steps.count, sizeof(ss_step), moved_to);
}

bool ss_link_steps(ss_profile *profile) {
    const uint32_t count = profile->steps.count;
    uint64_t *fingerprints = SS_NEW_ARRAY(uint64_t, count);
    uint32_t *moved_to = ss_new_indices(count);
    for (uint32_t i = 0; fingerprints && i < count; i++) fingerprints[i] = measure(profile, &profile->steps.items[i]);
    bool ok = fingerprints && moved_to && ss_sort_rows(profile->steps.items, count, sizeof(ss_step), moved_to);
    if (ok) {
        ss_scatter_rows(fingerprints, count, sizeof *fingerprints, moved_to);
        drop_repeats(profile, fingerprints);
        ok = ss_sort_rows(profile->steps.items, profile->steps.count, sizeof(ss_step), NULL);
        move_outside_last(profile, moved_to);
    }
    free(fingerprints);
    free(moved_to);
    return ok;
}

enum { ROWS_PER_BLOCK = 1 << 15 };

static ss_range block_of(uint32_t rows, uint32_t block) {
    const int64_t first = ss_min((int64_t)block * ROWS_PER_BLOCK, rows);
    return (ss_range){(uint32_t)first, (uint32_t)ss_min(ROWS_PER_BLOCK, rows - first)};
}

static bool shift_block(void *context, uint32_t block, uint32_t worker) {
    (void)worker;
    ss_profile *profile = context;
    const int64_t origin = profile->origin_ns;
    const ss_range executions = block_of(profile->executions.count, block);
    const ss_range activities = block_of(profile->activities.count, block);
    const ss_range allocations = block_of(profile->allocations.count, block);
    SS_EACH(i, executions) profile->executions.items[i].start_ns -= origin;
    SS_EACH(i, activities) profile->activities.items[i].start_ns -= origin;
    SS_EACH(i, allocations) profile->allocations.items[i].time_ns -= origin;
    return true;
}

static bool shift_records(ss_profile *profile) {
    const int64_t rows =
        ss_max(ss_max(profile->executions.count, profile->activities.count), profile->allocations.count);
    return ss_parallel_for(ss_threads_for(profile, rows), (uint32_t)(rows / ROWS_PER_BLOCK + 1), shift_block, profile);
}

bool ss_link_origin(ss_profile *profile) {
    int64_t origin = profile->calls.count ? profile->calls.items[0].start_ns : INT64_MAX;
    for (uint32_t i = 0; i < profile->steps.count; i++) origin = ss_min(origin, profile->steps.items[i].start_ns);
    if (profile->sampled.count) origin = ss_min(origin, profile->sampled.items[0].start_ns);
    if (origin == INT64_MAX) return true;
    profile->origin_ns = origin;
    for (uint32_t i = 0; i < profile->calls.count; i++) profile->calls.items[i].start_ns -= origin;
    for (uint32_t i = 0; i < profile->steps.count; i++) profile->steps.items[i].start_ns -= origin;
    for (uint32_t i = 0; i < profile->samples.count; i++) profile->samples.items[i].time_ns -= origin;
    for (uint32_t i = 0; i < profile->gauges.count; i++) profile->gauges.items[i].time_ns -= origin;
    for (uint32_t i = 0; i < profile->looks.count; i++) profile->looks.items[i].time_ns -= origin;
    for (uint32_t i = 0; i < profile->snapshots.count; i++) profile->snapshots.items[i].time_ns -= origin;
    for (uint32_t i = 0; i < profile->sampled.count; i++) {
        profile->sampled.items[i].start_ns -= origin;
        profile->sampled.items[i].end_ns -= origin;
    }
    return shift_records(profile);
}
