/* Read-only SQL over a profile. docs/sql.md describes the tables. */
#pragma once

#include "sql/catalog.h"

typedef struct ss_database ss_database;

/* Borrows the profile and the texts of `query`, whose options shape the tables. NULL on failure. */
ss_database *ss_database_open(const ss_profile *profile, const ss_query *query, ss_error *err);
/* Runs one statement, and adds the table `rows` to the empty `result`, which must be freed even on failure. Views and
 * indexes are kept for the next statement. */
bool ss_database_run(ss_database *database, const char *statement, ss_result *result, ss_error *err);
void ss_database_close(ss_database *database);
