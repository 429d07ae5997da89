#include "sql/sql.h"

#include "sql/module.h"
#include "sql/rows.h"

struct ss_database {
    sqlite3 *connection;
    ss_catalog catalog;
    uint32_t declared; /* How many of the catalog's entries SQLite knows. */

    bool is_declaring;
    /* What the statement at hand does. */
    bool reads_schema, is_refused, is_out_of_memory;
    SS_VECTOR(const ss_result *) views_read;
};

static bool note_reading(ss_database *database, const char *table, const char *column) {
    /* SQLite itself reads the row ids of its schema, whenever it sets up a function such as `json_each`. */
    if (ss_starts_with_any(ss_bytes_of(table), SS_NAMES("sqlite_", "pragma_")))
        database->reads_schema |= strcmp(column, "ROWID") != 0;
    const ss_catalog_entry *entry = ss_catalog_find(&database->catalog, table);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): it holds pointers. */
    database->is_out_of_memory |= entry && entry->result && !SS_PUSH(database->views_read, entry->result);
    return !database->is_out_of_memory;
}

static bool is_one_of(const char *word, const char *const *words) {
    while (*words && sqlite3_stricmp(word, *words) != 0) words++;
    return *words != NULL;
}

/* Whatever is not known to be reading is refused. */
static bool is_allowed(ss_database *database, int action, const char *first, const char *second) {
    switch (action) {
        case SQLITE_SELECT:
        case SQLITE_RECURSIVE: return true;
        case SQLITE_READ: return note_reading(database, first, second ? second : "");
        case SQLITE_FUNCTION: return !is_one_of(second, SS_NAMES("load_extension", "fts3_tokenizer"));
        case SQLITE_PRAGMA:
            database->reads_schema = true;
            return is_one_of(first, SS_NAMES("table_info", "table_xinfo", "table_list"));
        /* That setting up also asks for this. A statement of the user's that did it would not be read-only. */
        case SQLITE_UPDATE: return strcmp(first, "sqlite_master") == 0;
        default: return false;
    }
}

static int authorize(void *context, int action, const char *first, const char *second, const char *schema,
                     const char *trigger) {
    (void)schema, (void)trigger;
    ss_database *database = context;
    if (database->is_declaring || is_allowed(database, action, first, second)) return SQLITE_OK;
    database->is_refused = true;
    return SQLITE_DENY;
}

static bool fail_in_sqlite(const ss_database *database, ss_error *err) {
    if (sqlite3_errcode(database->connection) == SQLITE_NOMEM) return false;
    return ss_fail(err, SS_BAD_USAGE, "SQL: %s", sqlite3_errmsg(database->connection));
}

static bool declare_new_tables(ss_database *database, ss_error *err) {
    bool ok = true;
    database->is_declaring = true;
    for (; ok && database->declared < database->catalog.entries.count; database->declared += ok) {
        char *statement = sqlite3_mprintf("CREATE VIRTUAL TABLE \"%w\" USING stepscope",
                                          database->catalog.entries.items[database->declared]->relation.name);
        ok = statement && (sqlite3_exec(database->connection, statement, NULL, NULL, NULL) == SQLITE_OK ||
                           fail_in_sqlite(database, err));
        sqlite3_free(statement);
    }
    database->is_declaring = false;
    return ok;
}

/* No file is ever opened, even to sort. Sorting in pieces fits the caches and is up to three times as fast, and a
 * recent SQLite can keep those pieces in files that lie in memory. */
static bool connect_in_memory(sqlite3 **connection) {
    const bool has_files = sqlite3_libversion_number() >= 3040000 && sqlite3_vfs_find("memdb");
    const char *setting = has_files ? "PRAGMA temp_store = FILE" : "PRAGMA temp_store = MEMORY";
    return sqlite3_open_v2(":memory:", connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                           has_files ? "memdb" : NULL) == SQLITE_OK &&
           sqlite3_exec(*connection, setting, NULL, NULL, NULL) == SQLITE_OK;
}

ss_database *ss_database_open(const ss_profile *profile, const ss_query *query, ss_error *err) {
    ss_database *database = calloc(1, sizeof *database);
    if (!database) return NULL;
    sqlite3 **connection = &database->connection;
    const bool ok = ss_catalog_open(&database->catalog, profile, query, err) && connect_in_memory(connection) &&
                    sqlite3_create_module(*connection, "stepscope", &ss_sql_module, &database->catalog) == SQLITE_OK &&
                    sqlite3_set_authorizer(*connection, authorize, database) == SQLITE_OK &&
                    declare_new_tables(database, err);
    if (!ok) {
        ss_database_close(database);
        return NULL;
    }
    sqlite3_limit(*connection, SQLITE_LIMIT_ATTACHED, 0);
    return database;
}

static bool fail_to_write(ss_error *err) {
    return ss_fail(err, SS_BAD_USAGE,
                   "SQL: a query can only read, with SELECT. `stepscope export --to sqlite` makes a database that you "
                   "can change");
}

/* As in the shells of SQLite, PostgreSQL and MySQL. */
static bool asks_for_schema(const char *text) {
    static const char *const openings[] = {".tab", ".schema", "\\d", "show ", "desc ", "describe "};
    for (size_t i = 0; i < SS_COUNT(openings); i++) {
        if (sqlite3_strnicmp(text, openings[i], (int)strlen(openings[i])) == 0) return true;
    }
    return false;
}

static const char *hint_for(const char *text, ss_bytes message) {
    if (ss_starts_with(message, "no such column")) return ". `SELECT * FROM columns` lists them";
    if (asks_for_schema(text)) return ". `SELECT * FROM tables` and `SELECT * FROM columns` describe what there is";
    return strchr(text, ' ') ? "" : ". The query comes first, in quotes";
}

static bool fail_to_prepare(const ss_database *database, const char *text, ss_error *err) {
    const ss_bytes message = ss_bytes_of(sqlite3_errmsg(database->connection));
    if (database->is_out_of_memory || sqlite3_errcode(database->connection) == SQLITE_NOMEM) return false;
    if (database->is_refused || ss_contains(message, "may not be")) return fail_to_write(err);
    ss_text place = {0};
#if SQLITE_VERSION_NUMBER >= 3038000
    const int offset = sqlite3_error_offset(database->connection);
    if (offset >= 0) ss_text_format(&place, ", byte %d", offset + 1);
#endif
    ss_fail(err, SS_BAD_USAGE, "SQL%s: %s%s", ss_text_string(&place), message.data, hint_for(text, message));
    ss_text_free(&place);
    return false;
}

/* Which tables a view has depends on the input, so a view is run when SQLite misses one of them. */
static bool add_missing_table(ss_database *database, const char *text, ss_error *err) {
    static const char complaint[] = "no such table: ";
    const ss_bytes message = ss_bytes_of(sqlite3_errmsg(database->connection));
    if (!ss_starts_with(message, complaint)) return fail_to_prepare(database, text, err);
    ss_bytes name = ss_after(message, strlen(complaint));
    if (ss_starts_with(name, "main.")) name = ss_after(name, strlen("main."));
    if (ss_catalog_find(&database->catalog, name.data)) return fail_to_prepare(database, text, err);
    const bool added = ss_catalog_add(&database->catalog, name.data, err);
    return declare_new_tables(database, err) && added;
}

static bool prepare(ss_database *database, const char *text, sqlite3_stmt **statement, const char **rest,
                    ss_error *err) {
    for (;;) {
        database->reads_schema = database->is_refused = database->is_out_of_memory = false;
        database->views_read.count = 0;
        if (sqlite3_prepare_v2(database->connection, text, -1, statement, rest) != SQLITE_OK) {
            if (!add_missing_table(database, text, err)) return false;
        } else if (database->reads_schema && !ss_catalog_find(&database->catalog, "tables")) {
            sqlite3_finalize(*statement);
            *statement = NULL;
            if (!ss_catalog_add_all(&database->catalog, err) || !declare_new_tables(database, err)) return false;
        } else {
            return true;
        }
    }
}

static bool check_alone(ss_database *database, const char *rest, ss_error *err) {
    sqlite3_stmt *next = NULL;
    const bool alone = sqlite3_prepare_v2(database->connection, rest, -1, &next, NULL) == SQLITE_OK && !next;
    sqlite3_finalize(next);
    return alone || ss_fail(err, SS_BAD_USAGE, "SQL: give one statement at a time; WITH names the parts of a query");
}

bool ss_database_run(ss_database *database, const char *text, ss_result *result, ss_error *err) {
    sqlite3_stmt *statement = NULL;
    const char *rest;
    bool ok = prepare(database, text, &statement, &rest, err) &&
              (statement || ss_fail(err, SS_BAD_USAGE, "SQL: the query is empty")) &&
              (sqlite3_stmt_readonly(statement) || fail_to_write(err)) && check_alone(database, rest, err) &&
              (!sqlite3_bind_parameter_count(statement) ||
               ss_fail(err, SS_BAD_USAGE, "SQL: a query takes no parameters; write the values into it")) &&
              ss_collect_rows(statement, result, err) && ss_arrange_rows(result, &database->catalog.query, err) &&
              ss_merge_notes(result, &database->catalog.records.kept);
    for (uint32_t i = 0; ok && i < database->views_read.count; i++)
        ok = ss_merge_notes(result, database->views_read.items[i]);
    sqlite3_finalize(statement);
    return ok;
}

void ss_database_close(ss_database *database) {
    if (!database) return;
    sqlite3_close(database->connection);
    ss_catalog_free(&database->catalog);
    free(database->views_read.items);
    free(database);
}
