/* The state of one `tune`, which its stages share: the diagnosis, the search and the confirmation. */
#pragma once

#include "table/result.h"
#include "tune/comparison.h"
#include "tune/gains.h"
#include "tune/trial.h"

enum { SS_MOST_CANDIDATES = 64 };
#define SS_LEAST_WORK_GAIN 1.05 /* Of a run without its start. */

typedef uint64_t ss_change_set; /* A bit for each candidate. */

typedef struct {
    const ss_offer *offer;
    const char *line;         /* Where to edit. */
    const char *finding;      /* The rule that suggests it, or NULL. */
    int rank;                 /* The lowest is tried first. */
    bool is_tried, is_on_top; /* The latter if it was measured on top of others that were kept. */
    ss_interval gain;
    const char *rejection; /* NULL unless it failed a trial. */
    ss_agreement agreement;
    bool moves_draws; /* Its results differ, as those of any two runs of this program do. */
} ss_candidate;

/* The runs of one set of changes. */
typedef struct {
    ss_change_set changes;
    ss_run_times times;
    ss_interval switched_gain; /* Unknown unless a change was switched within a run. */
    const char *rejection;
    ss_agreement agreement;
    bool moves_draws;
} ss_variant;

typedef struct {
    ss_trials trials;
    double began, budget;
    void (*tell)(const char *message);
    ss_result *result; /* It also keeps the texts here. */

    ss_tuning_trial recorded;
    ss_step_window window;
    double run_seconds; /* Of a run with no change. */
    int64_t peak_bytes;
    int64_t least_steps, most_steps; /* That such a run has made. */
    SS_VECTOR(ss_trial_report) baselines;
    bool is_out_of_budget;

    ss_candidate candidates[SS_MOST_CANDIDATES];
    size_t candidate_count;
    const char *first_finding; /* "RULE at LINE", if there is one above `low`. */

    ss_change_set verified; /* Each gave the same results to the end of a trial. */
    ss_change_set kept;
    ss_interval gain; /* Of those, as it was confirmed. */
    int64_t confirming_pairs;
    const char *unconfirmed; /* Why the best set was not kept after all, or NULL. */
} ss_tuning;

static inline ss_change_set ss_change_at(size_t index) { return (ss_change_set)1 << index; }

static inline double ss_runs_left(const ss_tuning *tuning) {
    return tuning->is_out_of_budget ? 0 : (tuning->trials.deadline - ss_seconds_now()) / tuning->run_seconds;
}

/* diagnosis.c: records the program, and chooses the candidates and the window. */
bool ss_diagnose(ss_tuning *tuning, ss_error *err);

/* variant.c */
ss_variant ss_new_variant(ss_change_set changes);
/* Adds one run, or a rejection; or neither, if the budget ran out. `switched` is a change to alternate, or 0. */
bool ss_run_variant(ss_tuning *tuning, ss_variant *variant, ss_change_set switched, ss_error *err);
/* Such as "threads (2 inter-op, 1 intra-op) and prefetch (2 elements)". */
const char *ss_describe_changes(ss_tuning *tuning, ss_change_set changes);
/* Fails with what became of a run that had no change. */
bool ss_fail_for_program(const ss_tuning_trial *trial, ss_error *err);
void ss_tell(const ss_tuning *tuning, const char *format, ...) SS_PRINTF(2, 3);

/* search.c: tries the candidates, and sets `kept` and `gain`. */
bool ss_search(ss_tuning *tuning, ss_error *err);
/* Those of `field` that none of `kept` excludes. */
ss_change_set ss_without_alternatives(const ss_tuning *tuning, ss_change_set field, ss_change_set kept);

/* confirmation.c */
/* `work_gain` and `noise` are what the search saw, and decide the number of runs. */
bool ss_confirm(ss_tuning *tuning, ss_change_set changes, double work_gain, ss_run_noise noise, ss_error *err);
/* Passes a variant's rejection on to its candidates. */
void ss_reject(ss_tuning *tuning, const ss_variant *variant);
/* Of the whole run, for these to be worth making. */
double ss_least_gain_for(const ss_tuning *tuning, ss_change_set changes);

/* tables.c */
bool ss_tabulate_tuning(ss_tuning *tuning);
