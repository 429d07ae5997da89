/* Finds the execution that an activity repeats or was launched by, while sweeping through a step in time order. */
#pragma once

#include "model/profile.h"

typedef struct {
    ss_profile *profile;
    uint32_t string_count;
    uint32_t *node_name; /* By an activity's name: the node's name within it, once known. */
    uint32_t *latest;    /* By a node's name: its latest execution in the sweep. */
    ss_range executions;
    uint32_t next;
} ss_owners;

/* Free it even on failure. */
bool ss_owners_open(ss_owners *owners, ss_profile *profile);
void ss_owners_enter(ss_owners *owners, const ss_step *step);
/* The last execution of the activity's node that started before it, or SS_NONE. Ask in order of start. */
uint32_t ss_owners_find(ss_owners *owners, const ss_activity *activity);
void ss_owners_free(ss_owners *owners);
