/* Runs a set of changes once, and judges the run. */
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "tune/tuning.h"

/* A run with changes is ended at twice the usual time and memory, plus these. */
static const double spare_seconds = 2;
static const int64_t spare_bytes = 500000000;
/* Calls that a timer starts, as for logging, make the number of steps vary a little. */
static const double step_tolerance = 0.02;

void ss_tell(const ss_tuning *tuning, const char *format, ...) {
    char message[2048];
    const int size = snprintf(message, sizeof message, "[%3.0f s] ", ss_seconds_now() - tuning->began);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + size, sizeof message - (size_t)size, format, arguments);
    va_end(arguments);
    tuning->tell(message);
}

bool ss_fail_for_program(const ss_tuning_trial *trial, ss_error *err) {
    if (trial->end == SS_TRIAL_REFUSED)
        return ss_fail(err, SS_BAD_INPUT,
                       "this program cannot be tuned: %s. It was stopped before that, and your files are as they were",
                       trial->cause);
    return ss_fail(err, SS_BAD_INPUT, "with no change, the program %s", trial->cause);
}

ss_variant ss_new_variant(ss_change_set changes) {
    return (ss_variant){.changes = changes, .switched_gain = {NAN, NAN, NAN}};
}

static bool has_namesake(const ss_tuning *tuning, const ss_offer *offer) {
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        const ss_offer *other = tuning->candidates[i].offer;
        if (other != offer && strcmp(other->change, offer->change) == 0 && strcmp(other->title, offer->title) == 0)
            return true;
    }
    return false;
}

const char *ss_describe_changes(ss_tuning *tuning, ss_change_set changes) {
    ss_text text = {0};
    for (size_t i = 0; changes; i++) {
        if (!(changes & ss_change_at(i))) continue;
        changes &= ~ss_change_at(i);
        const ss_offer *offer = tuning->candidates[i].offer;
        ss_text_format(&text, "%s%s (%s)", !text.size ? "" : changes ? ", " : " and ", offer->change, offer->title);
        if (offer->line && has_namesake(tuning, offer)) ss_text_format(&text, " at %s", offer->line);
    }
    const char *taken = ss_result_take(tuning->result, &text);
    return taken ? taken : "no change";
}

/* The traits of all the offers together. */
static ss_offer gather(const ss_tuning *tuning, ss_change_set changes, const ss_offer **offers, size_t *count) {
    ss_offer all = {0};
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if (!(changes & ss_change_at(i))) continue;
        const ss_offer *offer = offers[(*count)++] = tuning->candidates[i].offer;
        all.rounds |= offer->rounds;
        all.reorders_draws |= offer->reorders_draws;
        all.needs_comparison |= offer->needs_comparison && !(tuning->verified & ss_change_at(i));
        all.extra_bytes = ss_add(all.extra_bytes, offer->extra_bytes);
    }
    return all;
}

static double work_of(const ss_tuning *tuning, const ss_tuning_trial *trial, double *start) {
    const ss_step_timeline *timeline = trial->timeline;
    const ss_step_window window = tuning->window;
    const double began = window.last ? timeline->ends[window.first - 1] : fmax(timeline->began, trial->launched);
    const double ended = window.last ? timeline->ends[window.last - 1] : trial->ended - timeline->paused;
    *start = began - trial->launched;
    /* A program may stop by the clock, or by chance. */
    const int64_t steps = ss_steps_made(timeline);
    const int64_t usual_steps = ss_steps_made(tuning->recorded.timeline);
    return (ended - began) * (!window.last && steps && usual_steps ? (double)usual_steps / (double)steps : 1);
}

static bool add_time(const ss_tuning *tuning, const ss_tuning_trial *trial, ss_variant *variant) {
    double start;
    const double work = work_of(tuning, trial, &start);
    return ss_add_run_time(&variant->times, start, work);
}

static bool add_baseline(ss_tuning *tuning, ss_tuning_trial *trial, ss_error *err) {
    const int64_t steps = ss_steps_made(trial->timeline);
    if (trial->end > SS_TRIAL_CUT) return ss_fail_for_program(trial, err);
    if (steps < tuning->window.last)
        return ss_fail(err, SS_BAD_INPUT,
                       "the program ended after %s, though it had made more before, so its runs cannot be compared",
                       ss_plural_phrase(steps, "step").text);
    const double runs = tuning->baselines.count;
    tuning->run_seconds = (tuning->run_seconds * runs + trial->ended - trial->launched) / (runs + 1);
    tuning->peak_bytes = ss_max(tuning->peak_bytes, trial->peak_bytes);
    tuning->least_steps = runs > 0 ? ss_min(tuning->least_steps, steps) : steps;
    tuning->most_steps = ss_max(tuning->most_steps, steps);
    if (!SS_PUSH(tuning->baselines, trial->report)) return false;
    trial->report = (ss_trial_report){0};
    return true;
}

static ss_phrase duration_of(const ss_tuning_trial *trial) {
    return ss_duration_phrase(ss_round((trial->ended - trial->launched - trial->timeline->paused) * 1e9));
}

static bool run_baseline(ss_tuning *tuning, ss_variant *variant, ss_error *err) {
    const ss_trial_request request = {
        .last_step = tuning->window.last, .most_seconds = INFINITY, .most_bytes = INT64_MAX};
    ss_tuning_trial trial;
    bool ok = ss_run_tuning_trial(&tuning->trials, &request, &trial, err);
    tuning->is_out_of_budget |= trial.end == SS_TRIAL_OUT_OF_BUDGET;
    if (ok && !tuning->is_out_of_budget) {
        ok = add_baseline(tuning, &trial, err) && add_time(tuning, &trial, variant);
        if (ok) ss_tell(tuning, "no change: %s", duration_of(&trial).text);
    }
    ss_tuning_trial_free(&trial);
    return ok;
}

/* NULL if it did all that it should. */
static const char *check_run(ss_tuning *tuning, const ss_tuning_trial *trial, const ss_trial_request *request) {
    ss_result *result = tuning->result;
    if (trial->end > SS_TRIAL_CUT)
        return ss_result_format(result, "%s%s", trial->end == SS_TRIAL_REFUSED ? "" : "the program ", trial->cause);
    for (size_t i = 0; i < request->offer_count; i++) {
        if (ss_was_made(&trial->report, request->offers[i])) continue;
        return trial->report.left_out ? ss_result_format(result, "it could not be made: %s", trial->report.left_out)
                                      : "the trial did not reach it";
    }
    const int64_t steps = ss_steps_made(trial->timeline);
    const int64_t usual = ss_steps_made(tuning->recorded.timeline);
    const bool is_fixed = tuning->least_steps == usual && tuning->most_steps == usual;
    const bool is_off = tuning->window.last
                            ? steps < tuning->window.last
                            : is_fixed && fabs((double)(steps - usual)) > step_tolerance * (double)usual;
    return is_off ? ss_result_format(result, "the program ended after %s, unlike without it",
                                     ss_plural_phrase(steps, "step").text)
                  : NULL;
}

/* Trials get fixed seeds, and the recorded run does not. If the two agree, the program fixes its own. */
static bool is_repeatable(const ss_tuning *tuning) {
    const ss_result_match found =
        ss_compare_results(&tuning->recorded.report, tuning->baselines.items, tuning->baselines.count, true);
    return found.agreement == SS_SAME_RESULTS;
}

static bool check_results(ss_tuning *tuning, const ss_tuning_trial *trial, const ss_offer *all, ss_variant *variant,
                          ss_error *err) {
    ss_result_match found =
        ss_compare_results(&trial->report, tuning->baselines.items, tuning->baselines.count, all->rounds);
    if (found.agreement == SS_OTHER_RESULTS && tuning->baselines.count < 2) {
        ss_variant second = ss_new_variant(0);
        const bool ok = run_baseline(tuning, &second, err);
        ss_run_times_free(&second.times);
        if (!ok) return false;
        found = ss_compare_results(&trial->report, tuning->baselines.items, tuning->baselines.count, all->rounds);
    }
    if (found.agreement == SS_OTHER_RESULTS && all->reorders_draws && !is_repeatable(tuning)) {
        variant->moves_draws = true;
        found.agreement = SS_TOO_NOISY;
    }
    variant->agreement = found.agreement;
    if (found.is_whole) tuning->verified |= variant->changes;
    if (found.agreement == SS_OTHER_RESULTS) {
        variant->rejection =
            ss_result_format(tuning->result, "its results were not those of unchanged runs: %s differed by %s",
                             ss_pool_get(&tuning->trials.result_names, found.name).data,
                             ss_share_phrase(fmin(found.difference, 1)).text);
    } else if (!found.is_whole && all->needs_comparison) {
        variant->agreement = SS_NO_RESULTS;
        variant->rejection =
            "only equal results in later epochs could show it to be safe, and they could not be compared";
    }
    return true;
}

static bool judge_trial(ss_tuning *tuning, const ss_tuning_trial *trial, const ss_trial_request *request,
                        const ss_offer *all, ss_variant *variant, ss_error *err) {
    variant->rejection = check_run(tuning, trial, request);
    if (!variant->rejection && !check_results(tuning, trial, all, variant, err)) return false;
    const char *changes = ss_describe_changes(tuning, variant->changes);
    if (variant->rejection) {
        ss_tell(tuning, "%s: rejected, since %s", changes, variant->rejection);
        return true;
    }
    ss_tell(tuning, "%s%s: %s", changes, request->alternates ? ", on and off" : "", duration_of(trial).text);
    if (!request->alternates) return add_time(tuning, trial, variant);
    const ss_step_timeline *timeline = trial->timeline;
    variant->switched_gain = ss_switched_gain(timeline, trial->ended - timeline->paused - timeline->began);
    return true;
}

bool ss_run_variant(ss_tuning *tuning, ss_variant *variant, ss_change_set switched, ss_error *err) {
    if (!variant->changes) return run_baseline(tuning, variant, err);
    const ss_offer *offers[SS_MOST_CANDIDATES];
    ss_trial_request request = {.offers = offers,
                                .alternates = switched != 0,
                                .last_step = tuning->window.last,
                                .most_seconds = 2 * tuning->run_seconds + spare_seconds};
    const ss_offer all = gather(tuning, variant->changes, offers, &request.offer_count);
    request.most_bytes = ss_add(2 * tuning->peak_bytes + spare_bytes, all.extra_bytes);
    ss_tuning_trial trial;
    bool ok = ss_run_tuning_trial(&tuning->trials, &request, &trial, err);
    tuning->is_out_of_budget |= trial.end == SS_TRIAL_OUT_OF_BUDGET;
    ok = ok && (tuning->is_out_of_budget || judge_trial(tuning, &trial, &request, &all, variant, err));
    ss_tuning_trial_free(&trial);
    return ok && !tuning->result->failed;
}
