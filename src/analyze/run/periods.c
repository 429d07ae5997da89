#include "analyze/run/periods.h"

#include <math.h>

#include "analyze/run/iteration.h"
#include "model/kind.h"

/* A one-off is a period this many times as long as any other, among at least so many. One checkpoint would else skew
 * the mean, and among fewer it cannot be told from a pattern. */
enum { ONE_OFF_FACTOR = 3, FEWEST_FOR_ONE_OFF = 5 };
/* The iteration after a traced one finds cold caches and fresh pages, and takes up to a fifth longer. Early in a run,
 * most untraced ones are such. They are left out where there are so many others. */
enum { FEWEST_SETTLED = 8 };

/* An iteration, between two positions in the order of calls. */
typedef struct {
    uint32_t first, last;
    int64_t length_ns;  /* SS_UNKNOWN if a period in it is. */
    int64_t foreign_ns; /* Not in the length. */
    int64_t running_ns; /* From its start until the last of the kind's calls that are under way returns. */
    bool is_disturbed;  /* As the recorder saw it. */
    bool is_traced, follows_trace, is_shared, is_thinned, is_warm;
} candidate;

typedef struct {
    const ss_profile *profile;
    const ss_selection *selection; /* May be NULL. */
    ss_iteration iteration;
    bool *is_foreign; /* By position. */
    SS_VECTOR(candidate) candidates;
    ss_periods *periods;
} search;

static const ss_call *call_at(const search *state, uint32_t position) {
    return &state->profile->calls.items[state->iteration.order.items[position].value];
}

static bool is_background(const search *state, uint32_t position) {
    return state->iteration.is_background[call_at(state, position)->kind];
}

/* To read a batch is part of the call that follows. */
static void find_foreign_calls(search *state) {
    bool next_is_foreign = false;
    for (uint32_t i = state->iteration.order.count; i-- > 0;) {
        const uint32_t kind = call_at(state, i)->kind;
        if (is_background(state, i)) continue;
        if (kind == state->iteration.kind || !ss_has_role(state->profile, kind, "input"))
            next_is_foreign = state->iteration.calls[kind] == 0;
        state->is_foreign[i] = next_is_foreign && state->iteration.calls[kind] == 0;
    }
}

/* The next run of foreign calls from `*position` on, which it moves past that. Empty if there is none. */
static ss_period next_foreign_stretch(const search *state, uint32_t *position, uint32_t last) {
    while (*position < last && !state->is_foreign[*position]) ++*position;
    ss_period stretch = {call_at(state, *position)->start_ns, call_at(state, *position)->start_ns, 0};
    for (; *position < last && (state->is_foreign[*position] || is_background(state, *position)); ++*position) {
        if (state->is_foreign[*position])
            stretch.end_ns = ss_max(stretch.end_ns, ss_end_of_call(call_at(state, *position)));
    }
    stretch.end_ns = ss_min(stretch.end_ns, call_at(state, last)->start_ns);
    return stretch;
}

/* `running_until_ns` is when the last to end of the kind's calls does, among those that have started with this one. */
static candidate describe(const search *state, uint32_t first, uint32_t last, int64_t running_until_ns) {
    const ss_call *opening = call_at(state, first);
    candidate found = {.first = first,
                       .last = last,
                       .running_ns = running_until_ns - opening->start_ns,
                       .is_traced = opening->traced,
                       .is_warm = !opening->cold && !opening->failed};
    for (uint32_t i = first + 1; i <= last; i++) {
        const ss_call *call = call_at(state, i);
        found.is_warm &= !call->cold || is_background(state, i);
        found.is_shared |= state->is_foreign[i];
        if (call->kind != state->iteration.kind) continue;
        const bool is_known = found.length_ns != SS_UNKNOWN && call->period_ns != SS_UNKNOWN;
        found.length_ns = is_known ? ss_add(found.length_ns, call->period_ns) : SS_UNKNOWN;
        found.is_disturbed |= call->period_disturbed;
        found.is_thinned |= call->left_out > 0;
    }
    found.is_traced |= found.is_disturbed;
    for (uint32_t i = first; found.length_ns != SS_UNKNOWN && !found.is_thinned && i < last;) {
        const ss_period stretch = next_foreign_stretch(state, &i, last);
        const int64_t foreign_ns = ss_min(stretch.end_ns - stretch.start_ns, found.length_ns);
        found.foreign_ns += foreign_ns;
        found.length_ns -= foreign_ns;
    }
    return found;
}

static bool add_length(search *state, const ss_call *closing, int64_t length_ns, bool is_disturbed) {
    const ss_selection *selection = state->selection;
    if (length_ns == SS_UNKNOWN || !selection || closing->start_ns < selection->from_ns ||
        closing->start_ns > selection->to_ns)
        return true;
    /* A call that is not like those that thinning left out stands only for itself. */
    const ss_keyed length = {length_ns, ss_call_is_ordinary(closing) ? closing->weight : 1};
    return SS_PUSH(state->periods->all_lengths, length) &&
           (is_disturbed || SS_PUSH(state->periods->clean_lengths, length));
}

static bool add_warm_stretches(search *state, const candidate *found) {
    ss_period own = {call_at(state, found->first)->start_ns, 0, call_at(state, found->first)->process};
    for (uint32_t i = found->first; i < found->last;) {
        const ss_period foreign = next_foreign_stretch(state, &i, found->last);
        own.end_ns = foreign.start_ns;
        if (!SS_PUSH(state->periods->warm, own)) return false;
        own.start_ns = foreign.end_ns;
    }
    own.end_ns = call_at(state, found->last)->start_ns;
    state->periods->warm_count++;
    return own.start_ns >= own.end_ns || SS_PUSH(state->periods->warm, own);
}

static bool add_candidate(search *state, const candidate *found) {
    if (found->is_shared && !state->profile->kinds.items[state->iteration.kind].leads_run) {
        state->periods->are_all_shared = true;
        return true;
    }
    /* A thinned call still has its own period, but those of several calls no longer add up to an iteration's. */
    if (found->is_thinned && state->iteration.outer_kind != SS_NONE) return true;
    if (!add_length(state, call_at(state, found->last), found->length_ns, found->is_disturbed)) return false;
    return !found->is_warm || found->is_thinned || found->length_ns == SS_UNKNOWN ||
           (SS_PUSH(state->candidates, *found) && add_warm_stretches(state, found));
}

static bool find_candidates(search *state) {
    const ss_iteration *iteration = &state->iteration;
    uint32_t first = SS_NONE;
    int64_t running_until_ns = 0;
    bool is_complete = false;
    bool follows_trace = false;
    for (uint32_t i = 0; i < iteration->order.count; i++) {
        const ss_call *call = call_at(state, i);
        if (i > 0 && call->process != call_at(state, i - 1)->process) {
            first = SS_NONE;
            running_until_ns = 0;
            is_complete = follows_trace = false;
        }
        is_complete |= iteration->outer_kind == SS_NONE || call->kind == iteration->outer_kind;
        if (call->kind != iteration->kind || !is_complete) continue;
        if (first != SS_NONE) {
            candidate found = describe(state, first, i, running_until_ns);
            found.follows_trace = follows_trace;
            follows_trace = call_at(state, first)->traced;
            if (!add_candidate(state, &found)) return false;
        } else if (iteration->outer_kind == SS_NONE &&
                   !add_length(state, call, call->period_ns, call->period_disturbed)) {
            return false;
        }
        running_until_ns = ss_max(running_until_ns, ss_end_of_call(call));
        first = i;
        is_complete = false;
    }
    state->periods->are_all_shared &= state->candidates.count == 0;
    return true;
}

static void keep_comparable(search *state, ss_periods *periods) {
    candidate *candidates = state->candidates.items;
    uint32_t settled = 0;
    for (uint32_t i = 0; i < state->candidates.count; i++)
        settled += !candidates[i].is_traced && !candidates[i].follows_trace;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->candidates.count; i++) {
        if (!candidates[i].is_traced && !(candidates[i].follows_trace && settled >= FEWEST_SETTLED))
            candidates[kept++] = candidates[i];
    }
    periods->are_traced = kept == 0 && state->candidates.count > 0;
    if (kept > 0) state->candidates.count = kept;
    uint32_t longest = 0;
    int64_t second_ns = 0;
    for (uint32_t i = 1; i < state->candidates.count; i++) {
        second_ns = ss_max(second_ns, ss_min(candidates[i].length_ns, candidates[longest].length_ns));
        if (candidates[i].length_ns > candidates[longest].length_ns) longest = i;
    }
    if (state->candidates.count < FEWEST_FOR_ONE_OFF || candidates[longest].length_ns / ONE_OFF_FACTOR <= second_ns)
        return;
    periods->left_out_ns = candidates[longest].length_ns;
    candidates[longest] = candidates[--state->candidates.count];
}

static void sum_up(const search *state, ss_periods *periods) {
    periods->count = state->candidates.count;
    const double count = (double)periods->count;
    for (const candidate *period = state->candidates.items; period != SS_END(state->candidates); period++) {
        double outside_ns = (double)period->length_ns;
        periods->period_ns += outside_ns / count;
        periods->foreign_ns += (double)period->foreign_ns / count;
        for (uint32_t i = period->first; i < period->last; i++) {
            const ss_call *call = call_at(state, i);
            if (is_background(state, i) || state->is_foreign[i]) continue;
            /* Calls from several threads can outlast the period. Then none of it is known to be Python's. */
            const double inside_ns =
                fmin(outside_ns, (double)(i == period->first ? period->running_ns : call->wall_ns));
            periods->wall_ns[call->kind] += inside_ns / count;
            periods->calls[call->kind]++;
            outside_ns -= inside_ns;
        }
        periods->between_ns += outside_ns / count;
    }
    for (uint32_t i = 0; periods->count && i < state->profile->kinds.count; i++) periods->calls[i] /= count;
}

static bool measure(const ss_profile *profile, const ss_selection *selection, uint32_t kind, ss_periods *periods) {
    *periods = (ss_periods){.wall_ns = SS_NEW_ARRAY(double, profile->kinds.count),
                            .calls = SS_NEW_ARRAY(double, profile->kinds.count)};
    search state = {.profile = profile,
                    .selection = selection,
                    .is_foreign = SS_NEW_ARRAY(bool, profile->calls.count),
                    .periods = periods};
    bool ok = ss_find_iteration(profile, kind, selection && selection->is_alone, &state.iteration) &&
              periods->wall_ns && periods->calls && state.is_foreign;
    if (ok) find_foreign_calls(&state);
    ok = ok && find_candidates(&state);
    if (ok) {
        keep_comparable(&state, periods);
        sum_up(&state, periods);
    }
    ss_iteration_free(&state.iteration);
    free(state.is_foreign);
    free(state.candidates.items);
    return ok;
}

bool ss_measure_periods(const ss_profile *profile, uint32_t kind, ss_periods *periods) {
    return measure(profile, NULL, kind, periods);
}

bool ss_measure_selected_periods(const ss_selection *selection, uint32_t kind, ss_periods *periods) {
    return measure(selection->profile, selection, kind, periods);
}

void ss_periods_free(ss_periods *periods) {
    free(periods->warm.items);
    free(periods->clean_lengths.items);
    free(periods->all_lengths.items);
    free(periods->wall_ns);
    free(periods->calls);
}

/* How many periods are of an earlier process, or of this one and start by `time_ns`. */
static uint32_t count_up_to(const ss_periods *periods, uint32_t process, int64_t time_ns) {
    uint32_t low = 0;
    for (uint32_t high = periods->warm.count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        const ss_period *period = &periods->warm.items[middle];
        if (period->process < process || (period->process == process && period->start_ns <= time_ns)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool ss_periods_hold(const ss_periods *periods, uint32_t process, int64_t time_ns) {
    const uint32_t count = count_up_to(periods, process, time_ns);
    return count > 0 && periods->warm.items[count - 1].process == process &&
           time_ns < periods->warm.items[count - 1].end_ns;
}

ss_period ss_periods_extent(const ss_periods *periods, uint32_t process) {
    const uint32_t first = count_up_to(periods, process, INT64_MIN);
    const uint32_t end = count_up_to(periods, process, INT64_MAX);
    return first == end
               ? (ss_period){0}
               : (ss_period){periods->warm.items[first].start_ns, periods->warm.items[end - 1].end_ns, process};
}
