/* When a trial's steps ended, in seconds on the monotonic clock. The trial writes this file as it runs; see
 * python/stepscope_recorder/tuning/trial/clock.py. */
#pragma once

#include "base/error.h"

enum { SS_MOST_TRIAL_STEPS = 1 << 20 };

/* The calls of one side, where a change is switched on and off within the trial. */
typedef struct {
    double calls, seconds, logarithms, squares;
} ss_switched_side;

typedef struct {
    double count;
    double paused; /* While results were looked at. The times below leave that out. */
    double began;  /* The first step, or 0. */
    ss_switched_side plain, changed;
    double ends[SS_MOST_TRIAL_STEPS];
} ss_step_timeline;

/* The steps that are timed, of a program that is not left to end. */
typedef struct {
    int64_t first, last; /* Each counts the steps up to it. `last` is 0 for the whole run. */
} ss_step_window;

/* NULL on failure. */
ss_step_timeline *ss_step_timeline_create(const char *path, ss_error *err);
void ss_step_timeline_free(ss_step_timeline *timeline);
int64_t ss_steps_made(const ss_step_timeline *timeline);
/* The earliest window of steady steps that lasts so long, or else the last two thirds. There are 3 steps or more. */
ss_step_window ss_steady_window(const ss_step_timeline *timeline, double seconds);
