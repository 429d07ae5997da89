/* Whether a trial's steps gave what those of the unchanged program do. */
#pragma once

#include "tune/trial_report.h"

typedef enum { SS_NO_RESULTS, SS_TOO_NOISY, SS_SAME_RESULTS, SS_OTHER_RESULTS } ss_agreement;

typedef struct {
    ss_agreement agreement;
    bool is_whole;     /* The results were the same up to the end, and not only at first. */
    uint32_t name;     /* Of the first result that differs. */
    double difference; /* Its distance from the baseline's, as a share of the larger. */
} ss_result_match;

/* There is at least one baseline. If the changes can alter rounding, only the first steps are compared. */
ss_result_match ss_compare_results(const ss_trial_report *trial, const ss_trial_report *baselines, size_t count,
                                   bool may_round);
