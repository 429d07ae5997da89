/* The one-screen answer: step time, hotspots and concurrency. */
#pragma once

#include "views/views.h"

bool ss_view_report(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
