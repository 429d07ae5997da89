#include "analyze/run/call_excess.h"

#include "base/stats.h"

typedef struct {
    ss_numbers ordinary, traced;        /* The wall times of its warm calls. */
    double usual_ns;                    /* NAN if not known. */
    double timed_ns;                    /* In its contexts, which leave out the tracing of a tf.function. */
    double warm_ns, traced_ns, cold_ns; /* The last two are excesses. */
} kind_times;

/* Without an untraced call, a traced one is the best there is. With only cold calls, their ops are. */
static bool find_usual(const ss_profile *profile, uint32_t kind, kind_times *times) {
    ss_numbers *known = times->ordinary.count ? &times->ordinary : &times->traced;
    if (known->count == 0) {
        SS_EACH_STEP_OF_KIND(i, profile, kind) {
            if (!SS_PUSH(*known, profile->steps.items[i].span_ns)) return false;
        }
    }
    times->usual_ns = known->count ? (double)ss_quantile(known->items, known->count, 0.5) : NAN;
    return true;
}

static bool collect(const ss_profile *profile, kind_times *times) {
    for (const ss_call *call = profile->calls.items; call != SS_END(profile->calls); call++) {
        kind_times *own = &times[call->kind];
        if (!call->cold && !call->failed && !SS_PUSH(*(call->traced ? &own->traced : &own->ordinary), call->wall_ns))
            return false;
    }
    for (uint32_t i = 0; i < profile->kinds.count; i++) {
        if (!find_usual(profile, i, &times[i])) return false;
    }
    for (const ss_call *call = profile->calls.items; call != SS_END(profile->calls); call++) {
        kind_times *own = &times[call->kind];
        const bool is_special = (call->cold || call->traced) && !call->failed;
        const double excess_ns =
            is_special && (double)call->wall_ns > own->usual_ns ? (double)call->wall_ns - own->usual_ns : 0;
        *(call->cold ? &own->cold_ns : &own->traced_ns) += excess_ns;
        own->warm_ns += (double)call->wall_ns * (double)(ss_call_is_ordinary(call) ? call->weight : 1) - excess_ns;
    }
    for (const ss_sampled_process *process = profile->sampled.items; process != SS_END(profile->sampled); process++) {
        SS_EACH(i, process->contexts) {
            const uint32_t kind = profile->sites.items[profile->contexts.items[i].site].kind;
            if (kind != SS_NONE) times[kind].timed_ns += (double)profile->contexts.items[i].self_ns;
        }
    }
    return true;
}

ss_call_excess *ss_measure_call_excess(const ss_profile *profile) {
    kind_times *times = SS_NEW_ARRAY(kind_times, profile->kinds.count);
    ss_call_excess *excess =
        times && collect(profile, times) ? SS_NEW_ARRAY(ss_call_excess, profile->kinds.count) : NULL;
    for (uint32_t i = 0; times && i < profile->kinds.count; i++) {
        const kind_times *own = &times[i];
        if (excess && own->timed_ns > 0) {
            const double traced_ns = own->ordinary.count ? fmin(own->traced_ns, own->timed_ns) : 0;
            const double cold_ns = fmax(fmin(own->cold_ns, own->timed_ns - own->warm_ns - own->traced_ns), 0);
            excess[i] = (ss_call_excess){cold_ns / own->timed_ns, traced_ns / own->timed_ns};
        }
        free(own->ordinary.items);
        free(own->traced.items);
    }
    free(times);
    return excess;
}

ss_phase ss_phase_at(const ss_profile *profile, const ss_call_excess *excess, const ss_stack_sample *sample,
                     int64_t time_ns, uint32_t *call) {
    const ss_call *calls = profile->calls.items;
    while (*call != SS_NONE && ss_end_of_call(&calls[*call]) < time_ns) *call = calls[*call].next;
    const ss_site *site = &profile->sites.items[sample->site];
    if (*call == SS_NONE || site->phase < SS_PHASE_TRAIN || site->phase > SS_PHASE_CALLS) return site->phase;
    const ss_call *own = &calls[*call];
    const bool is_cold = own->cold && own->kind == site->kind && own->start_ns <= time_ns;
    return is_cold && excess[own->kind].cold > 0 ? SS_PHASE_SET_UP : site->phase;
}
