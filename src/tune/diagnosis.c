#include <math.h>

#include "base/units.h"
#include "read/load/open.h"
#include "record/recording.h"
#include "tune/tuning.h"
#include "views/views.h"

enum { LEAST_STEPS = 3, RANKS_FOR_FINDING = 4, UNDIAGNOSED_RANK = 1000 };
/* Shares of the budget. A program whose work ends within the first is always run whole. */
static const double share_for_recording = 1.0 / 12;
static const double share_for_window = 1.0 / 60;
/* After this, no time would be left for a baseline, a change, and a pair to confirm it. */
static const double share_at_most = 1.0 / 3;

typedef struct {
    const char *rule, *line;
    bool is_low;
} finding;

typedef struct {
    SS_VECTOR(finding) findings;
    bool is_healthy;
} advice;

static bool record(ss_tuning *tuning, ss_recording *recording, ss_error *err) {
    ss_record_options options = SS_DEFAULT_RECORD_OPTIONS;
    options.folder = ss_result_format(tuning->result, "%s/recording", ss_text_string(&tuning->trials.workspace.output));
    options.command = tuning->trials.command;
    if (tuning->result->failed || !ss_recording_create(recording, &options, err)) return false;
    ss_tell(tuning, "recording the program");
    const ss_trial_request request = {.recording = recording->real_folder,
                                      .work_seconds = tuning->budget * share_for_recording,
                                      .most_seconds = tuning->budget * share_at_most,
                                      .most_bytes = INT64_MAX};
    ss_tuning_trial *trial = &tuning->recorded;
    if (!ss_run_tuning_trial(&tuning->trials, &request, trial, err)) return false;
    if (trial->end == SS_TRIAL_OVERDUE && ss_steps_made(trial->timeline) >= LEAST_STEPS) trial->end = SS_TRIAL_CUT;
    if (trial->end == SS_TRIAL_OVERDUE)
        return ss_fail(err, SS_BAD_INPUT,
                       "the program %s, since that is a third of the budget. Give it a larger --budget", trial->cause);
    if (trial->end > SS_TRIAL_CUT) return ss_fail_for_program(trial, err);
    ss_recording_add_limits(recording);
    if (trial->end == SS_TRIAL_FINISHED) ss_recording_mark_ended(recording);
    return true;
}

static const char *text_in(ss_tuning *tuning, const ss_table *table, uint32_t row, const char *column) {
    const ss_cell cell = ss_table_cell(table, row, ss_table_column(table, column));
    return cell.known ? ss_result_format(tuning->result, "%s", cell.text) : NULL;
}

static bool read_advice(ss_tuning *tuning, const char *folder, advice *found, ss_error *err) {
    ss_profile profile = {0};
    ss_result result = {0};
    bool ok = ss_open(&profile, &(ss_load_options){.paths = &folder, .path_count = 1}, false, err) &&
              ss_view_run(ss_view_find("advise"), &profile, &(ss_query){.has_top = true}, &result, err);
    const ss_table *table = ok ? ss_result_table(&result, "advice") : NULL;
    for (uint32_t row = 0; ok && row < table->count; row++) {
        ok =
            SS_PUSH(found->findings, (finding){text_in(tuning, table, row, "rule"), text_in(tuning, table, row, "line"),
                                               strcmp(text_in(tuning, table, row, "severity"), "low") == 0});
    }
    found->is_healthy =
        ok && strcmp(text_in(tuning, ss_result_table(&result, "summary"), 0, "verdict"), "healthy") == 0;
    ss_result_free(&result);
    ss_profile_free(&profile);
    return ok;
}

static bool is_same_text(const char *a, const char *b) { return a && b && strcmp(a, b) == 0; }

/* Its rank is negative if it is not worth a trial. */
static ss_candidate candidate_for(const ss_offer *offer, const advice *found) {
    ss_candidate candidate = {.offer = offer, .line = offer->line, .gain = {NAN, NAN, NAN}};
    for (uint32_t i = 0; i < found->findings.count; i++) {
        const finding *one = &found->findings.items[i];
        const bool fits_best = is_same_text(one->rule, offer->first_rule);
        const bool is_here = is_same_text(one->line, offer->line);
        if (!ss_lists_word(offer->rules, ss_bytes_of(one->rule)) || (offer->needs_finding && !(fits_best && is_here)))
            continue;
        candidate.finding = one->rule;
        candidate.rank = (int)i * RANKS_FOR_FINDING + 2 * !fits_best + !is_here;
        if (!offer->has_site && one->line && ss_ends_with(ss_bytes_of(one->rule), "-threads"))
            candidate.line = one->line;
        return candidate;
    }
    /* The rules can miss a cause, so only a healthy verdict rules the others out. */
    const bool may_help = offer->is_general || (!found->is_healthy && !offer->needs_finding);
    candidate.rank = may_help ? UNDIAGNOSED_RANK + !offer->has_site : -1;
    return candidate;
}

static void insert(ss_tuning *tuning, ss_candidate candidate) {
    size_t at = tuning->candidate_count;
    while (at > 0 && tuning->candidates[at - 1].rank > candidate.rank) at--;
    if (at == SS_MOST_CANDIDATES) return;
    if (tuning->candidate_count < SS_MOST_CANDIDATES) tuning->candidate_count++;
    memmove(&tuning->candidates[at + 1], &tuning->candidates[at],
            (tuning->candidate_count - 1 - at) * sizeof candidate);
    tuning->candidates[at] = candidate;
}

static void choose_candidates(ss_tuning *tuning, const advice *found) {
    const ss_trial_report *report = &tuning->recorded.report;
    size_t worthy = 0;
    for (uint32_t i = 0; i < report->offers.count; i++) {
        const ss_offer *offer = &report->offers.items[i];
        const ss_candidate candidate = candidate_for(offer, found);
        const bool changes_pipeline =
            ss_is_any(ss_bytes_of(offer->hook), SS_NAMES("datasets", "restarts", "last_stages"));
        if (candidate.rank < 0 || (changes_pipeline && report->saves_iterator)) continue;
        insert(tuning, candidate);
        worthy++;
    }
    if (worthy > SS_MOST_CANDIDATES)
        ss_result_note(tuning->result, "Of %zu possible changes, only the likeliest %d were considered.", worthy,
                       SS_MOST_CANDIDATES);
    if (report->saves_iterator)
        ss_result_note(tuning->result,
                       "The program saves an iterator in its checkpoints, so its pipelines were left as they are.");
    if (report->fault) ss_result_note(tuning->result, "%s.", report->fault);
}

static void note_what_is_left(ss_tuning *tuning, const advice *found) {
    const ss_trial_report *report = &tuning->recorded.report;
    for (uint32_t i = 0; i < found->findings.count && !found->findings.items[i].is_low; i++) {
        const finding *one = &found->findings.items[i];
        if (is_same_text(one->rule, "cpu-contention")) {
            ss_result_note(tuning->result, "Other work held the cores, so an idle machine may give other gains.");
        } else if (!tuning->first_finding) {
            tuning->first_finding = ss_result_format(tuning->result, "%s%s%s", one->rule, one->line ? " at " : "",
                                                     one->line ? one->line : "");
        }
        for (uint32_t j = 0; j < report->unfit.count; j++) {
            const ss_unfit *unfit = &report->unfit.items[j];
            if (!is_same_text(unfit->rule, one->rule)) continue;
            ss_result_note(tuning->result, "%s was not tried at %s: %s.", unfit->change, unfit->line, unfit->reason);
            break;
        }
    }
}

/* A cache gains only from the second epoch, and any change only from where the program comes to it. */
static void choose_window(ss_tuning *tuning) {
    const ss_tuning_trial *trial = &tuning->recorded;
    tuning->run_seconds = trial->ended - trial->launched;
    tuning->peak_bytes = trial->peak_bytes;
    if (trial->end == SS_TRIAL_FINISHED) return;
    const double start = trial->timeline->began - trial->launched;
    tuning->window = ss_steady_window(trial->timeline, fmax(tuning->budget * share_for_window, start / 2));
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        const ss_candidate *one = &tuning->candidates[i];
        if (one->finding && (one->offer->step > tuning->window.first || is_same_text(one->finding, "input-cache")))
            tuning->window = ss_steady_window(trial->timeline, INFINITY);
    }
    tuning->run_seconds = trial->timeline->ends[tuning->window.last - 1] + trial->timeline->paused - trial->launched;
}

bool ss_diagnose(ss_tuning *tuning, ss_error *err) {
    ss_recording recording = {0};
    advice found = {0};
    const bool ok =
        record(tuning, &recording, err) && read_advice(tuning, ss_text_string(&recording.folder), &found, err);
    if (ok) {
        choose_candidates(tuning, &found);
        note_what_is_left(tuning, &found);
        choose_window(tuning);
        ss_tell(tuning, "%s%s; %s to try",
                tuning->first_finding ? "the first finding is " : "there is no large finding",
                tuning->first_finding ? tuning->first_finding : "",
                ss_plural_phrase((int64_t)tuning->candidate_count, "change").text);
    }
    free(found.findings.items);
    ss_recording_free(&recording);
    return ok && !tuning->result->failed;
}
