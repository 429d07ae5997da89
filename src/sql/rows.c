/* In SQLite each value has a type, and in a table each column. So a column starts as integers, and widens to reals and
 * then to text as its values demand. */
#include "sql/rows.h"

#include "base/escape.h"
#include "base/units.h"

/* A query that never ends is stopped here, and not by the system when memory is gone. */
static const int64_t largest_answer_bytes = INT64_C(4000000000);

typedef union {
    int64_t integer;
    double real;
    const char *text;
} slot;

typedef struct {
    sqlite3_stmt *statement;
    ss_result *result;
    ss_table *table;
    ss_column *columns;
    size_t column_count;
    ss_text scratch;
    int64_t size_bytes;
} collector;

static slot *slot_at(const collector *state, uint32_t row, size_t column) {
    return (slot *)ss_table_edit(state->table, row) + column;
}

static const char *keep_scratch(collector *state) {
    const char *copy = ss_arena_copy(&state->result->arena, ss_text_bytes(&state->scratch));
    state->result->failed |= !copy || state->scratch.failed;
    state->size_bytes += (int64_t)state->scratch.size;
    state->scratch.size = 0;
    return copy ? copy : "";
}

static bool is_taken(const collector *state, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(state->columns[i].name, name) == 0) return true;
    }
    return false;
}

/* The keys of a JSON object must differ, so a second `name` becomes `name:1`, as it does in a subquery. */
static void declare_columns(collector *state) {
    for (size_t i = 0; i < state->column_count; i++) {
        const char *given = sqlite3_column_name(state->statement, (int)i);
        const char *name = ss_result_format(state->result, "%s", given ? given : "");
        for (int copy = 1; is_taken(state, i, name) && !state->result->failed; copy++)
            name = ss_result_format(state->result, "%s:%d", given ? given : "", copy);
        ss_escape_terminal(&state->scratch, ss_bytes_of(name));
        state->columns[i] =
            (ss_column){.name = name, .offset = i * sizeof(slot), .type = SS_TYPE_ID, .heading = keep_scratch(state)};
    }
}

/* Converts the rows so far. */
static void widen(collector *state, size_t column, ss_column_type type) {
    for (uint32_t row = 0; row < state->table->count; row++) {
        const ss_cell cell = ss_table_cell(state->table, row, column);
        const bool is_integer = state->columns[column].type == SS_TYPE_ID;
        if (type != SS_TYPE_TEXT) {
            slot_at(state, row, column)->real = cell.known ? (double)cell.integer : NAN;
            continue;
        }
        if (cell.known && is_integer) ss_text_integer(&state->scratch, cell.integer);
        if (cell.known && !is_integer) ss_text_format(&state->scratch, "%.15g", cell.real);
        slot_at(state, row, column)->text = cell.known ? keep_scratch(state) : NULL;
    }
    state->columns[column].type = type;
}

/* A blob is given in hexadecimal. A NUL would end the text early, so it becomes U+FFFD. */
static const char *read_text(collector *state, size_t column, bool is_blob) {
    const char *data = sqlite3_column_blob(state->statement, (int)column);
    const ss_bytes bytes = {data ? data : "", (size_t)sqlite3_column_bytes(state->statement, (int)column)};
    if (!is_blob && !memchr(bytes.data, 0, bytes.size)) {
        const char *above = state->table->count ? slot_at(state, state->table->count - 1, column)->text : NULL;
        if (above && ss_is(bytes, above)) return above;
        ss_text_add(&state->scratch, bytes);
        return keep_scratch(state);
    }
    for (size_t i = 0; i < bytes.size; i++) {
        if (is_blob) ss_text_format(&state->scratch, "%02X", (unsigned char)bytes.data[i]);
        if (!is_blob)
            ss_text_add(&state->scratch, bytes.data[i] ? (ss_bytes){bytes.data + i, 1} : ss_bytes_of("\ufffd"));
    }
    return keep_scratch(state);
}

static slot read_value(collector *state, size_t column) {
    sqlite3_stmt *statement = state->statement;
    const int given = sqlite3_column_type(statement, (int)column);
    /* The lowest integer stands for NULL, and JSON has no infinity. */
    const bool needs_text = given == SQLITE_TEXT || given == SQLITE_BLOB ||
                            (given == SQLITE_INTEGER && sqlite3_column_int64(statement, (int)column) == SS_UNKNOWN) ||
                            (given == SQLITE_FLOAT && isinf(sqlite3_column_double(statement, (int)column)));
    const ss_column_type *type = &state->columns[column].type;
    if (needs_text && *type != SS_TYPE_TEXT) widen(state, column, SS_TYPE_TEXT);
    if (given == SQLITE_FLOAT && *type == SS_TYPE_ID) widen(state, column, SS_TYPE_EXACT_REAL);
    const bool is_null = given == SQLITE_NULL;
    if (*type == SS_TYPE_TEXT) return (slot){.text = is_null ? NULL : read_text(state, column, given == SQLITE_BLOB)};
    if (*type == SS_TYPE_ID)
        return (slot){.integer = is_null ? SS_UNKNOWN : sqlite3_column_int64(statement, (int)column)};
    return (slot){.real = is_null ? NAN : sqlite3_column_double(statement, (int)column)};
}

static bool read_rows(collector *state, ss_error *err) {
    int status;
    while ((status = sqlite3_step(state->statement)) == SQLITE_ROW) {
        slot row[SS_MOST_COLUMNS];
        for (size_t i = 0; i < state->column_count; i++) row[i] = read_value(state, i);
        if (state->result->failed || !ss_table_add(state->table, row)) return false;
        state->size_bytes += (int64_t)state->table->schema->row_size;
        if (state->size_bytes > largest_answer_bytes) {
            return ss_fail(err, SS_BAD_USAGE, "SQL: the answer is over %s after %s. Add a LIMIT, or export to sqlite",
                           ss_scaled_phrase((double)largest_answer_bytes, "B").text,
                           ss_plural_phrase(state->table->count, "row").text);
        }
    }
    if (status == SQLITE_DONE || status == SQLITE_NOMEM) return status == SQLITE_DONE;
    if (status == SQLITE_FULL)
        return ss_fail(err, SS_BAD_USAGE, "SQL: the query sorts or keeps over 1 GB. Narrow it, or export to sqlite");
    return ss_fail(err, SS_BAD_USAGE, "SQL: %s", sqlite3_errmsg(sqlite3_db_handle(state->statement)));
}

/* As text, a table has no column for what is never there. */
static void explain_gaps(collector *state) {
    for (size_t i = 0; i < state->column_count; i++) {
        uint32_t row = 0;
        for (; row < state->table->count; row++) {
            const ss_cell cell = ss_table_cell(state->table, row, i);
            if (cell.known && (!cell.text || *cell.text)) break;
        }
        if (row == state->table->count) ss_text_list(&state->scratch, state->columns[i].name);
    }
    if (state->table->count == 0) {
        state->result->caption = "No rows.";
    } else if (state->scratch.size) {
        state->result->caption =
            ss_result_format(state->result, "NULL or empty in every row: %s", ss_text_string(&state->scratch));
    }
}

bool ss_collect_rows(sqlite3_stmt *statement, ss_result *result, ss_error *err) {
    const size_t count = (size_t)sqlite3_column_count(statement);
    if (count == 0 || count > SS_MOST_COLUMNS)
        return ss_fail(err, SS_BAD_USAGE, "SQL: an answer has 1 to %d columns, and this has %zu", SS_MOST_COLUMNS,
                       count);
    collector state = {.statement = statement,
                       .result = result,
                       .columns = ss_arena_alloc(&result->arena, count * sizeof(ss_column)),
                       .column_count = count};
    ss_schema *schema = ss_arena_alloc(&result->arena, sizeof *schema);
    if (!state.columns || !schema) return false;
    declare_columns(&state);
    *schema =
        (ss_schema){.name = "rows", .columns = state.columns, .column_count = count, .row_size = count * sizeof(slot)};
    state.table = ss_result_add_table(result, schema);
    const bool ok = read_rows(&state, err);
    if (ok) explain_gaps(&state);
    return ss_text_free(&state.scratch) && ok && !result->failed;
}

bool ss_arrange_rows(ss_result *result, const ss_query *query, ss_error *err) {
    const char *sort = query->sort;
    ss_table *table;
    if (!ss_result_find_table(result, query->table ? query->table : "rows", &table, err)) return false;
    /* Integers are shown as ids, digit for digit, but sort as amounts. */
    ss_column *column = sort && ss_table_has_column(table, sort)
                            ? (ss_column *)&table->schema->columns[ss_table_column(table, sort)]
                            : NULL;
    const bool is_integer = column && column->type == SS_TYPE_ID;
    if (is_integer) column->type = SS_TYPE_COUNT;
    const bool ok = !sort || ss_table_sort(table, sort, err);
    if (is_integer) column->type = SS_TYPE_ID;
    if (query->top) ss_table_keep_top(table, query->top);
    return ok;
}
