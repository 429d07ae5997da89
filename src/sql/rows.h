/* The answer to a statement, as a table like any view's. */
#pragma once

#include <sqlite3.h>

#include "views/views.h"

/* Runs `statement` to its end, and adds the table `rows`, which borrows nothing. */
bool ss_collect_rows(sqlite3_stmt *statement, ss_result *result, ss_error *err);
/* Applies --table, --sort and --top to it. */
bool ss_arrange_rows(ss_result *result, const ss_query *query, ss_error *err);
/* JSON and CSV write the names of columns as they are, and a query's can hold anything. This gives the table a new
 * schema. */
void ss_escape_column_names(ss_result *result, bool for_json);
