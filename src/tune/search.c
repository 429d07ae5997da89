/* Each round races some candidates, each on top of what is kept so far, and keeps the best if it is clearly faster.
 * The best of many noisy runs flatters itself, so what is kept in the end is measured again, in runs of its own. */
#include <math.h>

#include "base/units.h"
#include "tune/tuning.h"

enum { RUNS_BETWEEN_BASELINES = 3, MOST_RUNS = 4, LEAST_PAIRS = 3, MOST_PAIRS = 10, MOST_RESERVED_PAIRS = 5 };
static const double share_to_confirm = 0.4;
/* Smaller gains are not worth a change, and a rerun would hardly show them. */
static const double least_work_gain = 1.05;
static const double least_diagnosed_gain = 1.02;
static const double least_other_gain = 1.05;
/* A diagnosed change that does no more harm than this gets a second chance. */
static const double harmless = 0.9;

typedef struct {
    ss_tuning *tuning;
    ss_error *err;
    ss_variant plain, kept;                /* The latter is unused while nothing is kept. */
    ss_run_noise settled;                  /* Of the variants that are gone. */
    ss_variant rivals[SS_MOST_CANDIDATES]; /* In this round. */
    double reserved_pairs;
    ss_change_set fallback; /* It looked good, though not clearly. */
    double fallback_gain;
} search;

static ss_variant *base_of(search *state) { return state->kept.changes ? &state->kept : &state->plain; }

static ss_run_noise noise_of(const search *state) {
    ss_run_noise noise = state->settled;
    ss_add_to_noise(&noise, &state->plain.times);
    ss_add_to_noise(&noise, &state->kept.times);
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) ss_add_to_noise(&noise, &state->rivals[i].times);
    return noise;
}

static double runs_left(const ss_tuning *tuning) {
    return tuning->is_out_of_budget ? 0 : (tuning->trials.deadline - ss_seconds_now()) / tuning->run_seconds;
}

static bool can_afford(const search *state, int runs) {
    return runs_left(state->tuning) >= runs + 2 * state->reserved_pairs;
}

static ss_interval work_gain_of(search *state, size_t index) {
    const ss_variant *rival = &state->rivals[index];
    if (rival->rejection) return (ss_interval){NAN, NAN, NAN};
    return rival->times.works.count ? ss_work_gain(&base_of(state)->times, &rival->times, noise_of(state))
                                    : rival->switched_gain;
}

static ss_interval gain_of(search *state, size_t index) {
    return ss_overall_gain(work_gain_of(state, index), &base_of(state)->times, &state->rivals[index].times,
                           noise_of(state), !state->tuning->window.last);
}

static double least_gain_for(const ss_tuning *tuning, ss_change_set changes) {
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if ((changes & ss_change_at(i)) && tuning->candidates[i].finding) return least_diagnosed_gain;
    }
    return least_other_gain;
}

static bool is_promising(search *state, size_t index) {
    return work_gain_of(state, index).value >= least_work_gain &&
           gain_of(state, index).value >= least_gain_for(state->tuning, ss_change_at(index));
}

/* SS_NONE if none is promising. */
static size_t leader_of(search *state) {
    size_t best = SS_NONE;
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        if (is_promising(state, i) && (best == SS_NONE || gain_of(state, i).value > gain_of(state, best).value))
            best = i;
    }
    return best;
}

/* Who would tell most by running again, or SS_NONE. */
static size_t next_to_repeat(search *state) {
    const size_t leader = leader_of(state);
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        const ss_variant *rival = &state->rivals[i];
        const uint32_t runs = rival->times.works.count;
        if (!rival->changes || rival->rejection || runs >= MOST_RUNS || rival->switched_gain.low > 0) continue;
        const ss_interval gain = gain_of(state, i);
        const bool may_lead = leader != SS_NONE && is_promising(state, i) && gain.high > gain_of(state, leader).value;
        const bool may_be_unlucky = leader == SS_NONE && state->tuning->candidates[i].finding &&
                                    gain.value > harmless && gain.high > least_diagnosed_gain;
        if (runs == 0 || (runs == 1 && (may_lead || may_be_unlucky)) || (i == leader && !(gain.low > 1))) return i;
    }
    return SS_NONE;
}

/* The machine's speed drifts, so the base is run now and then too. */
static bool race(search *state, ss_change_set field) {
    ss_tuning *tuning = state->tuning;
    ss_variant *base = base_of(state);
    bool ok = true;
    for (size_t i = 0, runs = 0; ok && i < tuning->candidate_count; i++) {
        if (!(field & ss_change_at(i)) || !can_afford(state, base->times.works.count ? 1 : 2)) continue;
        const bool is_due = runs++ % RUNS_BETWEEN_BASELINES == RUNS_BETWEEN_BASELINES - 1 && can_afford(state, 3);
        if (!base->times.works.count || is_due) ok = ss_run_variant(tuning, base, 0, state->err);
        if (!ok || base->rejection || tuning->is_out_of_budget) break;
        state->rivals[i] = ss_new_variant(base->changes | ss_change_at(i));
        ok = ss_run_variant(tuning, &state->rivals[i], tuning->candidates[i].offer->alternates ? ss_change_at(i) : 0,
                            state->err);
    }
    for (size_t next; ok && !base->rejection && can_afford(state, 1) && (next = next_to_repeat(state)) != SS_NONE;) {
        const bool is_base_behind =
            base->times.works.count < state->rivals[next].times.works.count + 1 && can_afford(state, 2);
        ok = ss_run_variant(tuning, is_base_behind ? base : &state->rivals[next], 0, state->err);
    }
    return ok;
}

static void note_outcome(search *state, size_t index) {
    const ss_variant *rival = &state->rivals[index];
    ss_candidate *candidate = &state->tuning->candidates[index];
    const ss_interval gain = gain_of(state, index);
    if (!rival->rejection && isnan(gain.value)) return;
    candidate->is_tried = true;
    candidate->is_on_top = state->kept.changes != 0;
    candidate->gain = gain;
    candidate->rejection = rival->rejection;
    candidate->agreement = rival->agreement;
    candidate->moves_draws = rival->moves_draws;
}

/* A stage of a pipeline may gain only once another is out of its way. */
static bool deserves_next_round(search *state, size_t index) {
    const ss_candidate *candidate = &state->tuning->candidates[index];
    return is_promising(state, index) ||
           (candidate->finding && candidate->offer->has_site && gain_of(state, index).value > harmless);
}

/* Returns those who go on to another round. */
static ss_change_set end_round(search *state) {
    const size_t leader = leader_of(state);
    const ss_interval gain = leader == SS_NONE ? (ss_interval){0} : gain_of(state, leader);
    const bool is_kept = gain.low > 1 && !state->kept.rejection;
    ss_change_set field = 0;
    for (size_t i = 0; i < state->tuning->candidate_count; i++) {
        note_outcome(state, i);
        if (is_kept && deserves_next_round(state, i)) field |= ss_change_at(i);
    }
    if (!is_kept && !state->kept.changes && gain.value > state->fallback_gain) {
        state->fallback = ss_change_at(leader);
        state->fallback_gain = gain.value;
    }
    if (is_kept) {
        const ss_variant former = state->kept;
        state->kept = state->rivals[leader];
        state->rivals[leader] = former;
    }
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) {
        ss_add_to_noise(&state->settled, &state->rivals[i].times);
        ss_run_times_free(&state->rivals[i].times);
        state->rivals[i] = ss_new_variant(0);
    }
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
    while (!state->kept.rejection && (field = ss_without_alternatives(state->tuning, field, state->kept.changes))) {
        if (!race(state, field)) return false;
        field = end_round(state);
    }
    return true;
}

static void judge(search *state, const ss_variant *plain, const ss_variant *best) {
    ss_tuning *tuning = state->tuning;
    tuning->confirming_pairs = ss_min(plain->times.works.count, best->times.works.count);
    /* A few runs tell too little of the noise, which the earlier ones know without favouring any. */
    ss_run_noise noise = tuning->confirming_pairs < LEAST_PAIRS ? noise_of(state) : (ss_run_noise){0};
    ss_add_to_noise(&noise, &plain->times);
    ss_add_to_noise(&noise, &best->times);
    const ss_interval gain = ss_overall_gain(ss_work_gain(&plain->times, &best->times, noise), &plain->times,
                                             &best->times, noise, !tuning->window.last);
    const bool is_confirmed = !best->rejection && gain.low > 1 && gain.value >= least_gain_for(tuning, best->changes);
    if (is_confirmed) {
        tuning->kept = best->changes;
        tuning->gain = gain;
    }
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        ss_candidate *candidate = &tuning->candidates[i];
        if (best->changes == ss_change_at(i) && !isnan(gain.value)) candidate->gain = gain;
        if (best->changes & ss_change_at(i)) candidate->rejection = best->rejection;
    }
    if (is_confirmed || best->rejection) return;
    const char *changes = ss_describe_changes(tuning, best->changes);
    tuning->unconfirmed =
        isnan(gain.value)
            ? ss_result_format(tuning->result, "%s looked faster, but the budget left no time to confirm that", changes)
            : ss_result_format(tuning->result, "%s looked faster, but %s of fresh runs gave %.2f (%.2f to %.2f)",
                               changes, ss_plural_phrase(tuning->confirming_pairs, "pair").text, gain.value, gain.low,
                               gain.high);
}

/* The number of pairs is fixed beforehand, since stopping at a good moment would flatter too. */
static bool confirm(search *state, ss_change_set changes, double work_gain) {
    ss_tuning *tuning = state->tuning;
    ss_variant sides[] = {ss_new_variant(0), ss_new_variant(changes)};
    const double needed = ss_pairs_needed(fmax(work_gain, least_work_gain), noise_of(state));
    const int pairs = (int)fmin(fmin(fmax(needed, LEAST_PAIRS), MOST_PAIRS), fmax(runs_left(tuning) / 2, 1));
    ss_tell(tuning, "confirming in %s of fresh runs", ss_plural_phrase(pairs, "pair").text);
    bool ok = true;
    /* A B B A, so that a drift falls on both sides. */
    for (int run = 0; ok && run < 2 * pairs && !sides[1].rejection && !tuning->is_out_of_budget; run++)
        ok = ss_run_variant(tuning, &sides[(run + 1) / 2 % 2], 0, state->err);
    if (ok) judge(state, &sides[0], &sides[1]);
    for (size_t i = 0; i < SS_COUNT(sides); i++) ss_run_times_free(&sides[i].times);
    return ok;
}

bool ss_search(ss_tuning *tuning, ss_error *err) {
    search state = {.tuning = tuning, .err = err, .plain = ss_new_variant(0), .kept = ss_new_variant(0)};
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) state.rivals[i] = ss_new_variant(0);
    state.reserved_pairs = fmin(fmax(floor(share_to_confirm * runs_left(tuning) / 2), 1), MOST_RESERVED_PAIRS);
    tuning->gain = (ss_interval){1, 1, 1};
    bool ok = run_rounds(&state, true) && run_rounds(&state, false);
    if (ok && state.kept.rejection) {
        judge(&state, &state.plain, &state.kept);
    } else if (ok && state.kept.changes) {
        const ss_interval measured = ss_work_gain(&state.plain.times, &state.kept.times, noise_of(&state));
        ok = confirm(&state, state.kept.changes,
                     isnan(measured.value) ? state.kept.switched_gain.value : measured.value);
    } else if (ok && state.fallback) {
        ok = confirm(&state, state.fallback, state.fallback_gain);
    }
    ss_run_times_free(&state.plain.times);
    ss_run_times_free(&state.kept.times);
    for (size_t i = 0; i < SS_MOST_CANDIDATES; i++) ss_run_times_free(&state.rivals[i].times);
    return ok;
}
