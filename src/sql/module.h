/* Shows the catalog's relations to SQLite as virtual tables, and does their searching and sorting for it. */
#pragma once

#include <sqlite3.h>

#include "sql/catalog.h"

/* Its client data is the `ss_catalog`, and a table shows the relation of its own name. */
extern const sqlite3_module ss_sql_module;

/* Writes "CREATE TABLE ...", with each column's meaning as a comment. With `keyed`, `id` is the primary key. */
void ss_write_declaration(ss_text *out, const ss_relation *relation, bool keyed);
