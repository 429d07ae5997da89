/* Counting a model's trainable parameters. */
#pragma once

#include "model/profile.h"

/* The elements of the trainable variables of `graph`, or SS_UNKNOWN. `log` may be SS_NONE. Where neither says which
 * variables are trained, it is inferred from the optimizer's ops. */
bool ss_count_parameters(const ss_profile *profile, uint32_t graph, uint32_t log, int64_t *count, bool *inferred);
