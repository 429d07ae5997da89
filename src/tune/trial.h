/* One run of the program, in a sandbox, with some changes or none. */
#pragma once

#include <signal.h>

#include "record/recorder.h"
#include "tune/timeline.h"
#include "tune/trial_report.h"
#include "tune/workspace.h"

/* What all trials share. */
typedef struct {
    char *const *command;
    ss_workspace workspace;
    ss_recorder recorder;
    ss_pool result_names;
    sigset_t signal_mask; /* As we were started with. */
    double deadline;      /* Of the budget. All times are seconds, and instants are on the monotonic clock. */
    int interrupted;      /* By this signal, or 0. */
    int64_t runs;
} ss_trials;

typedef struct {
    const ss_offer *const *offers;
    size_t offer_count;
    const char *recording; /* Unless NULL, it is recorded there, and collects offers. */
    bool alternates;
    int64_t last_step;   /* It is ended after this one; 0 for never. */
    double work_seconds; /* Or this long after its first step began, once it has made a few; 0 for never. */
    double most_seconds; /* After which it counts as hung. */
    int64_t most_bytes;  /* In one process. */
} ss_trial_request;

typedef enum {
    SS_TRIAL_FINISHED,
    SS_TRIAL_CUT, /* As it was asked to be. */
    SS_TRIAL_FAILED,
    SS_TRIAL_OVERDUE,
    SS_TRIAL_SWELLED,
    SS_TRIAL_REFUSED, /* It was about to do what no sandbox can contain. */
    SS_TRIAL_OUT_OF_BUDGET,
} ss_trial_end;

typedef struct {
    ss_trial_end end;
    char cause[1024]; /* Unless it finished or was cut. It follows "the program", as in "exited with status 1". */
    double launched, ended;
    int64_t peak_bytes;
    ss_step_timeline *timeline;
    ss_trial_report report;
} ss_tuning_trial;

double ss_seconds_now(void);
/* Fails if it could not be run, or we were interrupted. Free `trial` either way. */
bool ss_run_tuning_trial(ss_trials *trials, const ss_trial_request *request, ss_tuning_trial *trial, ss_error *err);
void ss_tuning_trial_free(ss_tuning_trial *trial);
