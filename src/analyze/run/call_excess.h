/* What the calls of a kind took beyond warm, untraced ones. That is not the kind's own time. */
#pragma once

#include "model/profile.h"

/* Shares of the time that was measured in the kind's calls. */
typedef struct {
    double cold, traced;
} ss_call_excess;

/* By kind. The caller frees the array. NULL when memory runs out. */
ss_call_excess *ss_measure_call_excess(const ss_profile *profile);

/* The phase of a sample. As in the totals, a first call that is slower than the rest counts as setting up. `*call`
 * starts as the process's first call or SS_NONE, and moves on as its samples are asked about in order of time. */
ss_phase ss_phase_at(const ss_profile *profile, const ss_call_excess *excess, const ss_stack_sample *sample,
                     int64_t time_ns, uint32_t *call);
