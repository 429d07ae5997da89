/* The views that put several analyses together. Each has a file of its own. */
#pragma once

#include "views/views.h"

bool ss_view_report(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_ops(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_usage(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_memory(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_leaks(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_path(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_whatif(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
bool ss_view_advise(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err);
