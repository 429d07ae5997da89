#include <math.h>

#include "base/escape.h"
#include "base/units.h"
#include "tune/tuning.h"

typedef struct {
    double speedup, speedup_low, speedup_high;
    const char *measured, *folder, *headline;
    int64_t runs;
} summary_row;

#define SUMMARY(...) SS_COLUMN(summary_row, __VA_ARGS__)
static const ss_column summary_columns[] = {
    SUMMARY(speedup, SS_TYPE_REAL, SS_SHOWN, "Speed-up",
            "Of the kept changes together, in fresh runs; 1 if there are none"),
    SUMMARY(speedup_low, SS_TYPE_REAL, SS_SHOWN, "From", "The low end of its 95% interval"),
    SUMMARY(speedup_high, SS_TYPE_REAL, SS_SHOWN, "To", "The high end"),
    SUMMARY(measured, SS_TYPE_TEXT, SS_SHOWN, "Measured", "run, for the whole run; or steps, if trials were cut short"),
    SUMMARY(runs, SS_TYPE_COUNT, SS_SHOWN, "Runs", "How often the program was started"),
    SUMMARY(folder, SS_TYPE_TEXT, SS_SHOWN, "Folder", "What to give `apply`"),
    SUMMARY(headline, SS_TYPE_TEXT, SS_IF_ROOM, "Headline", "The result in a sentence"),
};
static const ss_schema summary_schema = {SS_SCHEMA("summary", summary_row, summary_columns), .single = true};

typedef struct {
    const char *change, *setting, *line, *finding, *results, *rejection, *edit;
    double speedup, speedup_low, speedup_high;
    bool kept, on_top;
} trial_row;

#define TRIAL(...) SS_COLUMN(trial_row, __VA_ARGS__)
static const ss_column trial_columns[] = {
    TRIAL(change, SS_TYPE_TEXT, SS_SHOWN, "Change", "Its name"),
    TRIAL(setting, SS_TYPE_TEXT, SS_SHOWN, "Setting", "What it was set to"),
    TRIAL(speedup, SS_TYPE_REAL, SS_SHOWN, "Speed-up", "What it gained; unknown if it was rejected"),
    TRIAL(speedup_low, SS_TYPE_REAL, SS_SHOWN, "From", "The low end of its 95% interval"),
    TRIAL(speedup_high, SS_TYPE_REAL, SS_SHOWN, "To", "The high end"),
    TRIAL(on_top, SS_TYPE_FLAG, SS_SHOWN, "On top",
          "That is on top of changes that were kept before it, and not alone"),
    TRIAL(kept, SS_TYPE_FLAG, SS_SHOWN, "Kept", "Whether `apply` makes it"),
    TRIAL(results, SS_TYPE_TEXT, SS_IF_ROOM, "Results", "same, different, or not compared"),
    TRIAL(line, SS_TYPE_TEXT, SS_SHOWN, "Line", "Where to edit"),
    TRIAL(finding, SS_TYPE_TEXT, SS_HIDDEN, "Finding", "The rule that suggested it"),
    TRIAL(rejection, SS_TYPE_TEXT, SS_BELOW, "Rejected", "Why a trial of it failed"),
    TRIAL(edit, SS_TYPE_TEXT, SS_BELOW, "Edit", "How to make it permanent"),
};
static const ss_schema trial_schema = {SS_SCHEMA("trials", trial_row, trial_columns)};

static bool add_trial(const ss_tuning *tuning, size_t index, ss_table *table) {
    const ss_candidate *one = &tuning->candidates[index];
    const ss_interval gain = one->rejection ? (ss_interval){NAN, NAN, NAN} : one->gain;
    const char *results = one->agreement == SS_SAME_RESULTS    ? "same"
                          : one->agreement == SS_OTHER_RESULTS ? "different"
                                                               : "not compared";
    return ss_table_add(table, &(trial_row){.change = one->offer->change,
                                            .setting = one->offer->title,
                                            .line = one->line,
                                            .finding = one->finding,
                                            .results = results,
                                            .rejection = one->rejection,
                                            .edit = one->offer->edit,
                                            .speedup = gain.value,
                                            .speedup_low = gain.low,
                                            .speedup_high = gain.high,
                                            .kept = tuning->kept & ss_change_at(index),
                                            .on_top = one->is_on_top});
}

static void note_kept(ss_tuning *tuning, size_t index) {
    const ss_candidate *one = &tuning->candidates[index];
    for (size_t i = 0; i < index; i++) {
        const ss_candidate *earlier = &tuning->candidates[i];
        if ((tuning->kept & ss_change_at(i)) && strcmp(earlier->offer->change, one->offer->change) == 0 &&
            earlier->agreement == one->agreement && earlier->moves_draws == one->moves_draws)
            return;
    }
    const char *reason =
        one->moves_draws ? "it gives elements other random numbers, and the program sets no seeds that would fix them"
        : one->agreement == SS_TOO_NOISY ? "two runs with no change differ too much"
                                         : "no step of the program gave a value to compare";
    if (one->agreement != SS_SAME_RESULTS)
        ss_result_note(tuning->result, "The results with %s could not be compared, since %s.", one->offer->change,
                       reason);
    else if (one->offer->rounds)
        ss_result_note(tuning->result, "%s can change rounding. The first steps agree, but a long run may drift apart.",
                       one->offer->change);
}

static const char *headline_of(ss_tuning *tuning, int64_t tried) {
    ss_result *result = tuning->result;
    const ss_interval gain = tuning->gain;
    if (tuning->kept)
        return ss_result_format(
            result, "%s %.2f times as fast (%.2f to %.2f) with %s, as confirmed in %s of fresh runs.",
            tuning->window.last ? "The steps are" : "The whole run is", gain.value, gain.low, gain.high,
            ss_describe_changes(tuning, tuning->kept), ss_plural_phrase(tuning->confirming_pairs, "pair").text);
    if (tuning->unconfirmed) return ss_result_format(result, "Nothing was shown to help: %s.", tuning->unconfirmed);
    if (!tuning->candidate_count)
        return "Nothing was tried, since no change that can be made from outside fits this program.";
    if (!tried)
        return ss_result_format(result, "Nothing was tried: a run takes %s, and the budget must have room for five.",
                                ss_duration_phrase(ss_round(tuning->run_seconds * 1e9)).text);
    return ss_result_format(result, "Nothing helped: of %s tried, none was both safe and measurably faster.",
                            ss_plural_phrase(tried, "change").text);
}

static void add_notes(ss_tuning *tuning, const char *folder, ss_change_set untried) {
    ss_result *result = tuning->result;
    if (tuning->window.last)
        ss_result_note(result,
                       "Trials were ended after %s. Gains are those of the last two thirds of them, and leave out the "
                       "start of the program and whatever comes later.",
                       ss_plural_phrase(tuning->window.last, "step").text);
    else if (tuning->kept)
        ss_result_note(result, "Trials start more slowly than a real run, which can therefore gain more than this.");
    if (untried)
        ss_result_note(result, "The search ended before it came to %s. A larger --budget lets it go further.",
                       ss_describe_changes(tuning, untried));
    ss_text quoted = {0};
    ss_escape_shell(&quoted, ss_bytes_of(folder));
    if (tuning->kept)
        ss_result_note(result, "To run with the kept changes: `stepscope apply %s -- PROGRAM...`",
                       ss_text_string(&quoted));
    else if (tuning->first_finding)
        ss_result_note(result, "An edit may still help. The first finding is %s: see `stepscope advise %s/recording`.",
                       tuning->first_finding, ss_text_string(&quoted));
    result->failed |= !ss_text_free(&quoted);
}

bool ss_tabulate_tuning(ss_tuning *tuning) {
    ss_result *result = tuning->result;
    ss_table *trials = ss_result_add_table(result, &trial_schema);
    ss_change_set untried = 0;
    bool ok = true;
    for (int wants_kept = 1; wants_kept >= 0; wants_kept--) {
        for (size_t i = 0; ok && i < tuning->candidate_count; i++) {
            if (((tuning->kept & ss_change_at(i)) != 0) != wants_kept) continue;
            if (wants_kept) note_kept(tuning, i);
            if (!tuning->candidates[i].is_tried) untried |= ss_change_at(i);
            ok = !tuning->candidates[i].is_tried || add_trial(tuning, i, trials);
        }
    }
    const char *folder = ss_result_format(result, "%s", ss_text_string(&tuning->trials.workspace.output));
    add_notes(tuning, folder, ss_without_alternatives(tuning, untried, tuning->kept));
    result->headline = headline_of(tuning, trials->count);
    trials->quiet = trials->count == 0;
    ss_table *summary = ss_result_add_table(result, &summary_schema);
    summary->quiet = true;
    return ok && !result->failed &&
           ss_table_add(summary, &(summary_row){.speedup = tuning->gain.value,
                                                .speedup_low = tuning->gain.low,
                                                .speedup_high = tuning->gain.high,
                                                .measured = tuning->window.last ? "steps" : "run",
                                                .folder = folder,
                                                .headline = result->headline,
                                                .runs = tuning->trials.runs});
}
