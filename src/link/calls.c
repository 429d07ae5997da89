/* What the recorder saw of each call, joined with the traces that it saved. */
#include "base/sort.h"
#include "link/passes.h"

/* A copy of a recording beside the original holds the same calls again. Equal starts are neighbours by now. */
static void drop_repeats(ss_profile *profile) {
    ss_call *calls = profile->calls.items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->calls.count; i++) {
        const ss_call *last = kept ? &calls[kept - 1] : NULL;
        const bool repeats =
            last && last->start_ns == calls[i].start_ns && last->wall_ns == calls[i].wall_ns &&
            last->kind == calls[i].kind && last->index == calls[i].index &&
            profile->processes.items[last->process].member == profile->processes.items[calls[i].process].member;
        if (!repeats) calls[kept++] = calls[i];
    }
    profile->calls.count = kept;
}

/* A gap in a kind's numbering is calls that thinning left out. The call after the gap stands for them. */
static bool weigh(ss_profile *profile) {
    ss_map highest = {0}; /* By process and kind: the call with the highest index so far. */
    bool ok = true;
    for (uint32_t i = 0; ok && i < profile->calls.count; i++) {
        ss_call *call = &profile->calls.items[i];
        const ss_key key = {.a = call->process, .b = call->kind};
        const uint32_t previous = ss_map_get(&highest, key);
        /* Threads can number their calls in another order than they start them; those weigh 0 and 2. */
        call->weight = ss_max(
            previous == SS_NONE ? ss_add(call->index, 1) : call->index - profile->calls.items[previous].index, 0);
        ok = call->weight == 0 || ss_map_put(&highest, key, i);
    }
    ss_map_free(&highest);
    return ok;
}

static bool join_steps(ss_profile *profile) {
    ss_map call_by_tag = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < profile->calls.count; i++) {
        const ss_call *call = &profile->calls.items[i];
        ok = call->folder == SS_NONE || ss_map_put(&call_by_tag, SS_KEY(call->folder, call->tag, 0), i);
    }
    for (uint32_t i = 0; ok && i < profile->steps.count; i++) {
        ss_step *step = &profile->steps.items[i];
        step->call = ss_map_get(&call_by_tag, SS_KEY(step->folder, step->tag, 0));
        if (step->call == SS_NONE) continue;
        const ss_call *call = &profile->calls.items[step->call];
        step->kind = call->kind;
        step->cold = call->cold;
        step->wall_ns = call->wall_ns;
        step->label = call->index;
    }
    ss_map_free(&call_by_tag);
    return ok;
}

static void chain_gauges(ss_profile *profile) {
    for (uint32_t i = 0; i < profile->processes.count; i++) profile->processes.items[i].first_gauge = SS_NONE;
    for (uint32_t i = profile->gauges.count; i-- > 0;) {
        uint32_t *first = &profile->processes.items[profile->gauges.items[i].process].first_gauge;
        profile->gauges.items[i].next = *first;
        *first = i;
    }
}

bool ss_link_calls(ss_profile *profile) {
    if (!ss_sort_rows(profile->calls.items, profile->calls.count, sizeof(ss_call), NULL) ||
        !ss_sort_rows(profile->samples.items, profile->samples.count, sizeof(ss_sample), NULL) ||
        !ss_sort_rows(profile->gauges.items, profile->gauges.count, sizeof(ss_gauge), NULL))
        return false;
    drop_repeats(profile);
    chain_gauges(profile);
    return weigh(profile) && join_steps(profile);
}
