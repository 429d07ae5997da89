/* Each round races some candidates, each on top of what is kept so far, and keeps the best if it is clearly faster. */
#include <math.h>

#include "tune/tuning.h"

enum { RUNS_BETWEEN_BASELINES = 3, MOST_RUNS = 5, RUNS_TO_KEEP = 2, RUNS_TO_KEEP_UNDIAGNOSED = 3 };
/* Of the runs that the budget has room for, these are kept back for the confirmation. A diagnosed change is the
 * likelier gain, so the search for others stops sooner. */
static const double share_to_confirm = 0.4;
static const double share_to_confirm_undiagnosed = 0.55;
static const double most_runs_to_confirm = 16;
/* A diagnosed change that does no more harm than this gets a second chance. */
static const double harmless = 0.9;

typedef struct {
    ss_tuning *tuning;
    ss_error *err;
    double began, reserved_share;
    ss_variant base;                       /* What is kept so far, with the runs of this round alone. */
    ss_variant rivals[SS_MOST_CANDIDATES]; /* In this round. */
    ss_run_noise earlier_noise;
    double work_gain;       /* Of `base`. */
    ss_change_set fallback; /* It looked good, though not clearly. */
    double fallback_gain;
} search;

static ss_run_noise noise_of(const search *state) {
    ss_run_noise noise = state->earlier_noise;
    ss_add_to_noise(&noise, &state->base.times);
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) ss_add_to_noise(&noise, &state->rivals[i].times);
    return noise;
}

static bool can_afford(const search *state, int runs) {
    const ss_tuning *tuning = state->tuning;
    const double all = (tuning->trials.deadline - state->began) / tuning->run_seconds;
    return ss_runs_left(tuning) >= runs + fmin(fmax(state->reserved_share * all, 2), most_runs_to_confirm);
}

static ss_interval work_gain_of(const search *state, size_t index) {
    const ss_variant *rival = &state->rivals[index];
    if (rival->rejection) return (ss_interval){NAN, NAN, NAN};
    if (rival->times.works.count == 0) return rival->switched_gain;
    return ss_work_gain(&state->base.times, &rival->times, noise_of(state));
}

static ss_interval gain_of(const search *state, size_t index) {
    return ss_overall_gain(work_gain_of(state, index), &state->base.times, &state->rivals[index].times, noise_of(state),
                           !state->tuning->window.last);
}

static bool is_promising(const search *state, size_t index) {
    return work_gain_of(state, index).value >= SS_LEAST_WORK_GAIN &&
           gain_of(state, index).value >= ss_least_gain_for(state->tuning, ss_change_at(index));
}

/* The machine's speed drifts, so one run proves nothing, however far ahead it is. */
static bool is_clear(const search *state, size_t index) {
    const ss_variant *rival = &state->rivals[index];
    const int64_t runs = ss_min(rival->times.works.count, state->base.times.works.count);
    const int least_runs = state->tuning->candidates[index].finding ? RUNS_TO_KEEP : RUNS_TO_KEEP_UNDIAGNOSED;
    return gain_of(state, index).low > 1 && (runs >= least_runs || rival->switched_gain.low > 1);
}

/* SS_NONE if none is promising. */
static size_t leader_of(const search *state) {
    size_t best = SS_NONE;
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        if (is_promising(state, i) && (best == SS_NONE || gain_of(state, i).value > gain_of(state, best).value))
            best = i;
    }
    return best;
}

static bool can_repeat(const search *state, size_t index) {
    const ss_variant *rival = &state->rivals[index];
    return rival->changes && !rival->rejection && rival->times.works.count < MOST_RUNS &&
           isnan(rival->switched_gain.value);
}

/* Who would tell most by running again, or SS_NONE. */
static size_t next_to_repeat(const search *state) {
    const size_t leader = leader_of(state);
    if (leader != SS_NONE && can_repeat(state, leader) && !is_clear(state, leader)) return leader;
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        if (!can_repeat(state, i) || state->rivals[i].times.works.count > 1) continue;
        const ss_interval gain = gain_of(state, i);
        const bool may_lead = leader != SS_NONE && is_promising(state, i) && gain.high > gain_of(state, leader).value;
        const bool may_be_unlucky = leader == SS_NONE && state->tuning->candidates[i].finding &&
                                    gain.value > harmless &&
                                    gain.high > ss_least_gain_for(state->tuning, ss_change_at(i));
        if (isnan(gain.value) || may_lead || may_be_unlucky) return i;
    }
    return SS_NONE;
}

static bool race(search *state, ss_change_set field) {
    ss_tuning *tuning = state->tuning;
    ss_variant *base = &state->base;
    bool ok = true;
    for (size_t i = 0, runs = 0; ok && i < tuning->candidate_count; i++) {
        if (!(field & ss_change_at(i)) || !can_afford(state, runs ? 1 : 2)) continue;
        if (!runs || (runs % RUNS_BETWEEN_BASELINES == 0 && can_afford(state, 2)))
            ok = ss_run_variant(tuning, base, 0, state->err);
        if (!ok || base->rejection || tuning->is_out_of_budget) break;
        runs++;
        state->rivals[i] = ss_new_variant(base->changes | ss_change_at(i));
        const ss_change_set switched = tuning->candidates[i].offer->alternates ? ss_change_at(i) : 0;
        ok = ss_run_variant(tuning, &state->rivals[i], switched, state->err);
    }
    for (size_t next; ok && !base->rejection && can_afford(state, 1) && (next = next_to_repeat(state)) != SS_NONE;) {
        const bool is_base_behind = base->times.works.count < state->rivals[next].times.works.count;
        ok = ss_run_variant(tuning, is_base_behind ? base : &state->rivals[next], 0, state->err);
    }
    return ok;
}

/* A candidate's row is of its first round, unless a later one kept it. */
static void note_outcome(const search *state, size_t index, bool is_kept) {
    const ss_variant *rival = &state->rivals[index];
    ss_candidate *candidate = &state->tuning->candidates[index];
    const ss_interval gain = gain_of(state, index);
    if ((candidate->is_tried && !is_kept) || (!rival->rejection && isnan(gain.value))) return;
    candidate->is_tried = true;
    candidate->is_on_top = state->base.changes != 0;
    candidate->gain = gain;
    candidate->rejection = rival->rejection;
    candidate->agreement = rival->agreement;
    candidate->moves_draws = rival->moves_draws;
}

/* A stage of a pipeline may gain only once another is out of its way. */
static bool deserves_next_round(const search *state, size_t index) {
    const ss_candidate *candidate = &state->tuning->candidates[index];
    return is_promising(state, index) ||
           (candidate->finding && candidate->offer->has_site && gain_of(state, index).value > harmless);
}

static void retire(search *state, ss_variant *variant, ss_change_set next) {
    ss_add_to_noise(&state->earlier_noise, &variant->times);
    ss_run_times_free(&variant->times);
    *variant = ss_new_variant(next);
}

/* Returns those who go on to another round. */
static ss_change_set end_round(search *state) {
    const size_t leader = leader_of(state);
    const bool is_kept = leader != SS_NONE && is_clear(state, leader);
    const double work_gain = leader == SS_NONE ? 0 : work_gain_of(state, leader).value;
    ss_change_set field = 0;
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        note_outcome(state, i, is_kept && i == leader);
        if (is_kept && deserves_next_round(state, i)) field |= ss_change_at(i);
    }
    if (leader != SS_NONE && !state->base.changes && !state->fallback) {
        state->fallback = ss_change_at(leader);
        state->fallback_gain = work_gain;
    }
    if (is_kept) state->work_gain *= work_gain;
    retire(state, &state->base, state->base.changes | (is_kept ? ss_change_at(leader) : 0));
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) retire(state, &state->rivals[i], 0);
    return field;
}

ss_change_set ss_without_alternatives(const ss_tuning *tuning, ss_change_set field, ss_change_set kept) {
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        for (size_t j = 0; (kept & ss_change_at(i)) && j < tuning->candidate_count; j++) {
            if (strcmp(tuning->candidates[i].offer->group, tuning->candidates[j].offer->group) == 0)
                field &= ~ss_change_at(j);
        }
    }
    return field;
}

static bool run_rounds(search *state, bool is_diagnosed) {
    ss_change_set field = 0;
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        if ((state->tuning->candidates[i].finding != NULL) == is_diagnosed) field |= ss_change_at(i);
    }
    state->reserved_share = !is_diagnosed && state->fallback ? share_to_confirm_undiagnosed : share_to_confirm;
    while (!state->base.rejection && (field = ss_without_alternatives(state->tuning, field, state->base.changes))) {
        if (!race(state, field)) return false;
        if (!state->base.rejection) field = end_round(state);
    }
    return true;
}

bool ss_search(ss_tuning *tuning, ss_error *err) {
    search state = {.tuning = tuning, .err = err, .began = ss_seconds_now(), .base = ss_new_variant(0), .work_gain = 1};
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) state.rivals[i] = ss_new_variant(0);
    tuning->gain = (ss_interval){1, 1, 1};
    bool ok = run_rounds(&state, true);
    /* A diagnosed change that looked good is settled before any other is looked for. */
    if (ok && state.fallback && !state.base.changes) {
        ok = ss_confirm(tuning, state.fallback, state.fallback_gain, noise_of(&state), err);
        state.fallback = 0;
    }
    ok = ok && (tuning->kept || run_rounds(&state, false));
    if (ok && state.base.rejection) {
        ss_reject(tuning, &state.base);
    } else if (ok && state.base.changes) {
        ok = ss_confirm(tuning, state.base.changes, state.work_gain, noise_of(&state), err);
    } else if (ok && state.fallback) {
        ok = ss_confirm(tuning, state.fallback, state.fallback_gain, noise_of(&state), err);
    }
    ss_run_times_free(&state.base.times);
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) ss_run_times_free(&state.rivals[i].times);
    return ok;
}
