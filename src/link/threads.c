/* The host row repeats most executions, and is the only place that has their threads. */
#include "link/owners.h"
#include "link/passes.h"

/* Iterations of a loop can run one op on two threads at once. Then the latest execution may be taken already, and the
 * one that is meant started shortly before it. */
enum { LOOK_BACK = 64 };

static uint32_t unclaimed_twin(const ss_profile *profile, const ss_step *step, const bool *claimed, uint32_t latest,
                               int64_t time_ns) {
    const ss_execution *executions = profile->executions.items;
    for (uint32_t back = 0; back < LOOK_BACK && back <= latest - step->executions.first; back++) {
        const uint32_t i = latest - back;
        if (executions[i].op == executions[latest].op && !claimed[i] &&
            time_ns <= executions[i].start_ns + executions[i].duration_ns) {
            return i;
        }
    }
    return SS_NONE;
}

/* Returns whether the step has such a row. */
static bool claim_executions(ss_profile *profile, ss_owners *owners, const ss_step *step, bool *claimed) {
    bool any = false;
    ss_owners_enter(owners, step);
    SS_EACH(i, step->activities) {
        ss_activity *activity = &profile->activities.items[i];
        const uint32_t latest = activity->role == SS_ACTIVITY_HOST ? ss_owners_find(owners, activity) : SS_NONE;
        if (latest == SS_NONE || !ss_contains(ss_bytes_at(profile, activity->name), ":")) continue;
        any = true;
        activity->role = SS_ACTIVITY_MIRROR;
        activity->execution = unclaimed_twin(profile, step, claimed, latest, activity->start_ns);
        if (activity->execution == SS_NONE) continue;
        claimed[activity->execution] = true;
        if (profile->tracks.items[activity->track].role == SS_TRACK_THREAD) {
            profile->executions.items[activity->execution].thread = activity->track;
        }
    }
    return any;
}

/* An asynchronous op only begins on its thread: the thread goes on to other ops while this one lasts. */
static void release_asynchronous(ss_profile *profile, const ss_step *step, uint32_t *latest_on_thread) {
    ss_execution *executions = profile->executions.items;
    SS_EACH(i, step->executions) {
        if (executions[i].thread == SS_NONE) continue;
        const uint32_t previous = latest_on_thread[executions[i].thread];
        latest_on_thread[executions[i].thread] = i;
        if (previous != SS_NONE && previous >= step->executions.first &&
            executions[previous].start_ns + executions[previous].duration_ns > executions[i].start_ns) {
            executions[previous].thread = SS_NONE;
        }
    }
}

bool ss_link_threads(ss_profile *profile) {
    ss_owners owners;
    bool *claimed = SS_NEW_ARRAY(bool, profile->executions.count);
    uint32_t *latest_on_thread = ss_new_indices(profile->tracks.count);
    const bool ok = ss_owners_open(&owners, profile) && claimed && latest_on_thread;
    for (uint32_t i = 0; ok && i < profile->steps.count; i++) {
        const ss_step *step = &profile->steps.items[i];
        if (claim_executions(profile, &owners, step, claimed)) release_asynchronous(profile, step, latest_on_thread);
    }
    ss_owners_free(&owners);
    free(claimed);
    free(latest_on_thread);
    return ok;
}
