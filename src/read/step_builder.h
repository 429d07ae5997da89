/* Builds one step from the rows and records of a StepStats, whichever file they came from. */
#pragma once

#include "read/reading.h"

typedef enum { SS_ROW_UNKNOWN, SS_ROW_EXECUTOR, SS_ROW_HOST, SS_ROW_GPU } ss_row_role;

typedef struct {
    ss_row_role role;
    uint32_t device;
    uint32_t track; /* Where its activities go. SS_NONE for an executor row. */
} ss_row;

typedef struct {
    ss_bytes name, label;
    int64_t start_ns, duration_ns;
    int64_t first_output_bytes;
    uint32_t queued_ns;
} ss_record;

typedef struct {
    ss_reading *reading;
    ss_step step;
    bool has_undescribed_ops;

    /* The caller fills these before it adds an execution, which empties them. */
    ss_numbers outputs;
    uint32_t first_pending_allocation;
} ss_step_builder;

ss_row_role ss_row_role_of(ss_bytes name);
/* A host row names no task, so it takes `nearest_executor`: the name of the executor row that it belongs with. */
bool ss_row_open(ss_profile *profile, ss_bytes name, ss_bytes nearest_executor, ss_row *row);

ss_step_builder ss_step_begin(ss_reading *reading, int64_t label, ss_string tag);
/* Adds an execution or an activity, or counts the record as skipped. */
bool ss_step_add(ss_step_builder *builder, const ss_row *row, const ss_record *record);
/* Adds the step to the profile if `keep` and it holds anything; otherwise takes its records back out. */
bool ss_step_end(ss_step_builder *builder, bool keep);
