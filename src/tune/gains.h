/* How much faster one set of runs is than another.
 *
 * Starting Python and importing TensorFlow vary by more than most changes gain, and no change is aimed at them. So
 * sets are compared by their work, and both are given the same start, unless one clearly starts more slowly. */
#pragma once

#include "base/interval.h"
#include "base/vector.h"
#include "tune/timeline.h"

typedef struct {
    SS_VECTOR(double) starts, works; /* In seconds, for each run. */
} ss_run_times;

/* How much the logarithms of runs of one and the same program scatter. A zeroed one has seen none. */
typedef struct {
    double start_squares, work_squares;
    int degrees_of_freedom;
} ss_run_noise;

bool ss_add_run_time(ss_run_times *times, double start, double work);
void ss_run_times_free(ss_run_times *times);
void ss_add_to_noise(ss_run_noise *noise, const ss_run_times *times);

/* Of the work alone, with a 95% interval. */
ss_interval ss_work_gain(const ss_run_times *before, const ss_run_times *after, ss_run_noise noise);
/* The same, from one run of `seconds` in which a change was switched on and off. Unknown if it had too few calls. */
ss_interval ss_switched_gain(const ss_step_timeline *timeline, double seconds);
/* What that comes to for the user: of the whole run, or with `counts_start` false of the steps. */
ss_interval ss_overall_gain(ss_interval work_gain, const ss_run_times *before, const ss_run_times *after,
                            ss_run_noise noise, bool counts_start);
/* How many pairs of runs would show such a gain nine times in ten. */
double ss_pairs_needed(double work_gain, ss_run_noise noise);
