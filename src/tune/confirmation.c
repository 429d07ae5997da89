/* The best of many noisy runs flatters itself, so what the search chose is measured again, in runs of its own. */
#include <math.h>

#include "base/units.h"
#include "tune/tuning.h"

enum { LEAST_PAIRS = 3, MOST_PAIRS = 10 };
/* Each look at the runs so far has one chance in 40 of showing a gain that is not there. */
enum { MOST_LOOKS = 3 };
/* Smaller gains are not worth a change, and a rerun would hardly show them. */
static const double least_diagnosed_gain = 1.02;
static const double least_other_gain = 1.05;

double ss_least_gain_for(const ss_tuning *tuning, ss_change_set changes) {
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if ((changes & ss_change_at(i)) && tuning->candidates[i].finding) return least_diagnosed_gain;
    }
    return least_other_gain;
}

void ss_reject(ss_tuning *tuning, const ss_variant *variant) {
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if (!(variant->changes & ss_change_at(i))) continue;
        tuning->candidates[i].rejection = variant->rejection;
        tuning->candidates[i].agreement = variant->agreement;
    }
}

static ss_interval gain_between(ss_tuning *tuning, const ss_run_times *plain, const ss_run_times *changed,
                                ss_run_noise earlier) {
    tuning->confirming_pairs = ss_min(plain->works.count, changed->works.count);
    /* A few runs tell too little of the noise, which the earlier ones know without favouring any. */
    ss_run_noise noise = tuning->confirming_pairs < LEAST_PAIRS ? earlier : (ss_run_noise){0};
    ss_add_to_noise(&noise, plain);
    ss_add_to_noise(&noise, changed);
    return ss_overall_gain(ss_work_gain(plain, changed, noise), plain, changed, noise, !tuning->window.last);
}

static void conclude(ss_tuning *tuning, ss_change_set changes, ss_interval gain) {
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if (changes == ss_change_at(i) && !isnan(gain.value)) tuning->candidates[i].gain = gain;
    }
    const char *names = ss_describe_changes(tuning, changes);
    if (gain.low > 1 && gain.value >= ss_least_gain_for(tuning, changes)) {
        tuning->kept = changes;
        tuning->gain = gain;
    } else if (isnan(gain.value)) {
        tuning->unconfirmed =
            ss_result_format(tuning->result, "%s looked faster, but the budget left no time to confirm that", names);
    } else {
        tuning->unconfirmed =
            ss_result_format(tuning->result, "%s looked faster, but %s of fresh runs gave %.2f (%.2f to %.2f)", names,
                             ss_plural_phrase(tuning->confirming_pairs, "pair").text, gain.value, gain.low, gain.high);
    }
}

bool ss_confirm(ss_tuning *tuning, ss_change_set changes, double work_gain, ss_run_noise noise, ss_error *err) {
    ss_variant sides[] = {ss_new_variant(0), ss_new_variant(changes)};
    const double wanted =
        fmin(fmax(ss_pairs_needed(fmax(work_gain, SS_LEAST_WORK_GAIN), noise), LEAST_PAIRS), MOST_PAIRS);
    ss_interval gain = {NAN, NAN, NAN};
    bool ok = true;
    for (int look = 0, run = 0; ok && look < MOST_LOOKS && !sides[1].rejection; look++) {
        const int pairs = (int)fmin(wanted, fmax(ss_runs_left(tuning) / 2, look == 0));
        if (pairs == 0) break;
        ss_tell(tuning, "confirming in %s of fresh runs", ss_plural_phrase(pairs, look ? "more pair" : "pair").text);
        /* A B B A, so that a drift falls on both sides. */
        for (const int end = run + 2 * pairs; ok && run < end && !sides[1].rejection && !tuning->is_out_of_budget;
             run++)
            ok = ss_run_variant(tuning, &sides[(run + 1) / 2 % 2], 0, err);
        gain = gain_between(tuning, &sides[0].times, &sides[1].times, noise);
        if (gain.low > 1 || !(gain.value >= ss_least_gain_for(tuning, changes))) break;
    }
    if (ok && sides[1].rejection) ss_reject(tuning, &sides[1]);
    if (ok && !sides[1].rejection) conclude(tuning, changes, gain);
    for (size_t i = 0; i < SS_COUNT(sides); i++) ss_run_times_free(&sides[i].times);
    return ok;
}
