/* Order and extent in time: of records within a step, of steps, and of the whole input. */
#include "base/sort.h"
#include "link/passes.h"

static bool sort_step(ss_profile *profile, const ss_step *step) {
    const ss_range range = step->executions;
    uint32_t *moved_to = SS_NEW_ARRAY(uint32_t, range.count);
    const bool ok = moved_to &&
                    (!range.count || ss_sort_rows(profile->executions.items + range.first, range.count,
                                                  sizeof(ss_execution), moved_to)) &&
                    (!step->activities.count || ss_sort_rows(profile->activities.items + step->activities.first,
                                                             step->activities.count, sizeof(ss_activity), NULL));
    for (uint32_t i = 0; ok && i < step->allocations.count; i++) {
        uint32_t *execution = &profile->allocations.items[step->allocations.first + i].execution;
        *execution = range.first + moved_to[*execution - range.first];
    }
    free(moved_to);
    return ok;
}

bool ss_link_sort_records(ss_profile *profile) {
    for (uint32_t i = 0; i < profile->steps.count; i++) {
        if (!sort_step(profile, &profile->steps.items[i])) return false;
    }
    return true;
}

/* Sets the step's start and span. Returns a fingerprint that is the same in every file that holds this step. */
static uint64_t measure(const ss_profile *profile, ss_step *step) {
    int64_t start = INT64_MAX;
    int64_t end = 0;
    uint64_t fingerprint = 0;
    SS_EACH(i, step->executions) {
        const ss_execution *execution = &profile->executions.items[i];
        start = ss_min(start, execution->start_ns);
        end = ss_max(end, execution->start_ns + execution->duration_ns);
        fingerprint += ss_mix((uint64_t)(execution->start_ns / 1000) + ((uint64_t)ss_op_of(profile, i)->name << 40));
    }
    SS_EACH(i, step->activities) {
        const ss_activity *activity = &profile->activities.items[i];
        if (step->executions.count > 0 && !ss_is_gpu_work(activity)) continue;
        start = ss_min(start, activity->start_ns);
        end = ss_max(end, activity->start_ns + activity->duration_ns);
        if (step->executions.count == 0) fingerprint += ss_mix((uint64_t)activity->start_ns);
    }
    step->start_ns = start;
    step->span_ns = end - start;
    return fingerprint;
}

static int richness(const ss_profile *profile, const ss_step *step) {
    bool has_threads = false;
    bool has_partitions = step->executions.count > 0;
    SS_EACH(i, step->executions) {
        has_threads |= profile->executions.items[i].thread != SS_NONE;
        has_partitions &= ss_op_of(profile, i)->described;
    }
    const bool recorded = profile->folders.items[step->folder].process != SS_NONE;
    return recorded * 16 + (step->activities.count > 0) * 8 + (step->allocations.count > 0) * 4 + has_threads * 2 +
           has_partitions;
}

bool ss_link_steps(ss_profile *profile) {
    ss_map kept_by_fingerprint = {0};
    ss_step *steps = profile->steps.items;
    uint32_t kept = 0;
    bool ok = true;
    for (uint32_t i = 0; ok && i < profile->steps.count; i++) {
        const ss_key key = ss_wide_key(measure(profile, &steps[i]), steps[i].executions.count);
        const uint32_t twin = ss_map_get(&kept_by_fingerprint, key);
        if (twin == SS_NONE) {
            ok = ss_map_put(&kept_by_fingerprint, key, kept);
            steps[kept++] = steps[i];
            continue;
        }
        const bool richer = richness(profile, &steps[i]) > richness(profile, &steps[twin]);
        const ss_step dropped = steps[richer ? twin : i];
        profile->sources.items[dropped.source].skipped[SS_SKIP_DUPLICATE_STEP]++;
        if (richer) steps[twin] = steps[i];
        if (steps[twin].label == SS_UNKNOWN) steps[twin].label = dropped.label;
    }
    ss_map_free(&kept_by_fingerprint);
    profile->steps.count = kept;
    return ok && ss_sort_rows(steps, kept, sizeof *steps, NULL);
}

bool ss_link_origin(ss_profile *profile) {
    int64_t origin = profile->calls.count ? profile->calls.items[0].start_ns : INT64_MAX;
    if (profile->steps.count) origin = ss_min(origin, profile->steps.items[0].start_ns);
    if (origin == INT64_MAX) return true;
    profile->origin_ns = origin;
    for (uint32_t i = 0; i < profile->calls.count; i++) profile->calls.items[i].start_ns -= origin;
    for (uint32_t i = 0; i < profile->steps.count; i++) profile->steps.items[i].start_ns -= origin;
    for (uint32_t i = 0; i < profile->executions.count; i++) profile->executions.items[i].start_ns -= origin;
    for (uint32_t i = 0; i < profile->activities.count; i++) profile->activities.items[i].start_ns -= origin;
    for (uint32_t i = 0; i < profile->allocations.count; i++) profile->allocations.items[i].time_ns -= origin;
    return true;
}
