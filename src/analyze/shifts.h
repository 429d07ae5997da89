/* What each worker did in each selected step: the one sweep behind a job's summary. */
#pragma once

#include "analyze/selection.h"
#include "base/sort.h"

/* Each includes the one before. */
typedef enum { SS_COMPUTING, SS_WITH_INPUT, SS_WITH_REMOTE, SS_ENGAGEMENT_COUNT } ss_engagement;

/* One worker's part in one step. */
typedef struct {
    int64_t span_ns;
    int64_t engaged_ns[SS_ENGAGEMENT_COUNT], until_ns[SS_ENGAGEMENT_COUNT];
    int64_t executions, updates, variables;
    bool has_gradients, is_server;
    uint32_t tasks, workers; /* In the step. */
    uint32_t step;
} ss_shift;

/* One task or rank, in the steps of one process. */
typedef struct {
    ss_string worker, member;
    uint32_t process, kind; /* Either may be SS_NONE. */
    SS_VECTOR(ss_shift) shifts;
} ss_crew;

/* The ops of one crew that count as the same, whichever worker's copy of the model they are in. */
typedef struct {
    uint32_t crew, key;
    uint32_t op; /* That of the longest execution. */
    int64_t longest_ns;
    int64_t end_ns; /* From the start of its latest step. */
    uint32_t step, sample;
} ss_chore;

typedef struct {
    SS_VECTOR(ss_crew) crews;
    SS_VECTOR(ss_chore) chores;
    ss_keyed_vector samples; /* A chore, and its time in one step. */
    ss_pool keys;
    ss_map crew_by_name;
} ss_roster;

/* Free the roster even on failure. */
bool ss_measure_shifts(const ss_selection *selection, ss_roster *roster);
/* Finds the crew, or adds it. */
bool ss_roster_crew(ss_roster *roster, ss_crew wanted, uint32_t *crew);
void ss_roster_free(ss_roster *roster);
