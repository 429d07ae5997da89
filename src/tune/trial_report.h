/* What the Python in a trial has to tell: one JSON object on each line. python/stepscope_recorder/tuning writes it. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/pool.h"

/* One way to make a change at one place. tuning/change.py says what the members mean. */
typedef struct {
    const char *id, *group; /* Offers of one group exclude each other. */
    const char *change, *title, *edit, *hook;
    const char *line;               /* NULL if it has none. */
    const char *first_rule, *rules; /* The latter as `ss_lists_word` takes them. */
    const char *json;               /* All of it, as `apply` is given it. */
    bool has_site, rounds, is_general, alternates, reorders_draws, needs_finding, needs_comparison;
    int64_t extra_bytes;
    int64_t step; /* How many had been made when the program came to it. */
} ss_offer;

typedef struct {
    const char *change, *line, *rule, *reason;
} ss_unfit;

enum { SS_MOST_RESULT_VALUES = 16 };

typedef struct {
    uint32_t name; /* In the pool that all trials share. */
    uint32_t count;
    double values[SS_MOST_RESULT_VALUES], tolerance;
    bool is_early;
} ss_step_result;

typedef struct {
    ss_arena arena;
    SS_VECTOR(ss_offer) offers;
    SS_VECTOR(ss_unfit) unfit;
    SS_VECTOR(ss_step_result) results;
    ss_map result_by_name;
    SS_VECTOR(const char *) made;           /* The ids of offers. */
    const char *left_out, *refusal, *fault; /* The first of each, or NULL. */
    bool saves_iterator;
    bool misses_main_kind; /* Its first steps came too late to count as early. */
} ss_trial_report;

/* Skips a line that it cannot use, such as a last one that was cut off. A zeroed report is empty. */
bool ss_parse_trial_report(ss_bytes lines, ss_pool *names, ss_trial_report *report);
/* NULL if it has none of that name. */
const ss_step_result *ss_find_step_result(const ss_trial_report *report, uint32_t name);
bool ss_was_made(const ss_trial_report *report, const ss_offer *offer);
void ss_trial_report_free(ss_trial_report *report);
