/* While TensorFlow sets a program up, its prefetch fills. The first steps live on that, and wait for no input however
 * slow the reader is. Since most traces are of early calls, they would hide the stall, and the worker that has it. */
#include "base/sort.h"
#include "base/stats.h"
#include "link/passes.h"

enum { FEWEST_UNTRACED_CALLS = 5 };
/* Shares of the usual untraced call. A traced one has no other cause to be quicker. */
static const double quick_share = 0.9;
static const double least_missing_wait = 0.25;

/* For input and for other workers. SS_UNKNOWN if the step takes no input from a pipeline. */
static int64_t wait_in(const ss_profile *profile, const ss_step *step) {
    int64_t wait_ns = 0;
    bool reads = false;
    SS_EACH(i, step->executions) {
        const ss_op *op = ss_op_of(profile, i);
        reads |= op->waits_for == SS_WAITS_FOR_INPUT;
        if (op->waits_for == SS_WAITS_FOR_INPUT || op->waits_for == SS_WAITS_FOR_REMOTE)
            wait_ns = ss_add(wait_ns, profile->executions.items[i].duration_ns);
    }
    return reads ? wait_ns : SS_UNKNOWN;
}

/* `steps` are the warm ones of one kind in one process, in order. Returns whether any had a head start. */
static bool mark_steps(ss_profile *profile, const ss_indices *steps, double usual_ns) {
    ss_step *all = profile->steps.items;
    uint32_t settled = steps->count;
    while (settled > 0 && (double)all[steps->items[settled - 1]].wall_ns < quick_share * usual_ns) settled--;
    if (settled == 0 || (double)all[steps->items[0]].wall_ns >= quick_share * usual_ns) return false;
    const int64_t later_wait_ns = wait_in(profile, &all[steps->items[settled - 1]]);
    uint32_t count = 0;
    for (uint32_t i = 0; later_wait_ns != SS_UNKNOWN && (double)all[steps->items[i]].wall_ns < quick_share * usual_ns;
         i++) {
        const int64_t wait_ns = wait_in(profile, &all[steps->items[i]]);
        if (wait_ns != SS_UNKNOWN && (double)(later_wait_ns - wait_ns) >= least_missing_wait * usual_ns) count = i + 1;
    }
    for (uint32_t i = 0; i < count; i++) all[steps->items[i]].cold = true;
    return count > 0;
}

static bool mark_loops(ss_profile *profile, const ss_keyed *by_loop, const uint32_t *step_of_call, bool *any) {
    ss_numbers walls = {0};
    ss_indices steps = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < profile->calls.count; i++) {
        const ss_call *call = &profile->calls.items[by_loop[i].value];
        const uint32_t step = step_of_call[by_loop[i].value];
        if (!call->cold && !call->failed)
            ok = (call->traced || SS_PUSH(walls, call->wall_ns)) && (step == SS_NONE || SS_PUSH(steps, step));
        if (i + 1 < profile->calls.count && by_loop[i + 1].key == by_loop[i].key) continue;
        if (ok && walls.count >= FEWEST_UNTRACED_CALLS)
            *any |= mark_steps(profile, &steps, (double)ss_quantile(walls.items, walls.count, 0.5));
        walls.count = steps.count = 0;
    }
    free(walls.items);
    free(steps.items);
    return ok;
}

bool ss_link_head_start(ss_profile *profile) {
    ss_keyed *by_loop = SS_NEW_ARRAY(ss_keyed, profile->calls.count);
    uint32_t *step_of_call = ss_steps_by_call(profile);
    for (uint32_t i = 0; by_loop && i < profile->calls.count; i++) {
        const ss_call *call = &profile->calls.items[i];
        by_loop[i] = (ss_keyed){(int64_t)call->process * profile->kinds.count + call->kind, i};
    }
    bool any = false;
    const bool ok = by_loop && step_of_call && ss_sort_keyed(by_loop, profile->calls.count) &&
                    mark_loops(profile, by_loop, step_of_call, &any);
    free(by_loop);
    free(step_of_call);
    return ok && (!any || ss_profile_note(profile, "The first traced steps count as cold, because their input had been "
                                                   "prefetched while the program set up. Later steps wait for it."));
}
