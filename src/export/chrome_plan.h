/* Decides, a part at a time, which events the Chrome export has for the steps, and on which lanes. All that depends on
 * earlier events is settled here, so that any thread can turn a part into text. */
#pragma once

#include "analyze/selection.h"
#include "base/sort.h"
#include "export/lanes.h"
#include "simulate/producers.h"

typedef enum {
    SS_PLAN_STEP,
    SS_PLAN_OP, /* `index` is an op that has not come up before. */
    SS_PLAN_EXECUTION,
    SS_PLAN_ACTIVITY,
    SS_PLAN_ARROW,       /* From execution `index` to the latest execution or activity. `value` is its id. */
    SS_PLAN_COUNTER,     /* After allocation `index`, its allocator holds `value` bytes. */
    SS_PLAN_ALLOCATIONS, /* `value` of them, from `index` on. */
} ss_plan_sort;

typedef struct {
    ss_plan_sort sort;
    uint32_t step, index;
    uint32_t group; /* Of a step or a counter. */
    int64_t value;
    ss_bytes lane; /* Its "pid" and "tid". */
} ss_planned_event;

typedef SS_VECTOR(ss_planned_event) ss_planned_events;

typedef struct {
    const ss_selection *selection;
    const ss_profile *profile;
    ss_lanes lanes;
    /* Text that repeats is escaped once, before the first part that needs it is handed out, and never moves. */
    ss_bytes *op_text, *outputs_text, *allocator_text;
    SS_VECTOR(ss_bytes) lane_text;
    ss_arena arena;
    ss_text scratch;

    uint32_t steps_done, section, items_done;
    uint32_t step_group; /* That of its marker. */
    bool is_in_step;
    ss_planned_events *events; /* The part at hand. */
    size_t weight;             /* About how many events' worth of text it is. */
    int64_t arrows;
    ss_producers producers;
    ss_indices lane_of; /* By execution within the step; SS_NONE if it is not exported. */
    ss_keyed_vector allocations_in_order;
    int64_t *live_bytes; /* By allocator. */
} ss_chrome_plan;

/* Free it even on failure. */
bool ss_chrome_plan_open(ss_chrome_plan *plan, const ss_selection *selection);
/* Comes before the first part. */
bool ss_chrome_plan_start(ss_chrome_plan *plan);
/* Replaces `events` with the next part, which is empty after the last. */
bool ss_chrome_plan_next(ss_chrome_plan *plan, ss_planned_events *events);
void ss_chrome_plan_free(ss_chrome_plan *plan);

/* Whether its event has the id of its op. Any other kernel finds the op again by name. */
static inline bool ss_chrome_names_op(const ss_activity *activity) {
    return activity->role == SS_ACTIVITY_KERNEL && (activity->launch || activity->execution == SS_NONE);
}
