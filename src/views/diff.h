/* The one view of two profiles. */
#pragma once

#include "views/views.h"

/* Fills the empty `result`, which must be freed even on failure, and before the profiles. */
bool ss_view_diff(const ss_profile *before, const ss_profile *after, const ss_query *query, ss_result *result,
                  ss_error *err);
