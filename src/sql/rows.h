/* The answer to a statement, as a table like any view's. */
#pragma once

#include <sqlite3.h>

#include "views/views.h"

/* Runs `statement` to its end, and adds the table `rows`, which borrows nothing. */
bool ss_collect_rows(sqlite3_stmt *statement, ss_result *result, ss_error *err);
/* Applies --table, --sort and --top to it. */
bool ss_arrange_rows(ss_result *result, const ss_query *query, ss_error *err);
