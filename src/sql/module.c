#include "sql/module.h"

enum { MOST_BOUNDS = 4, MOST_SORT_KEYS = 4, NO_COLUMN = -1 };

/* How to read a table. SQLite checks each row again, so a search may give too many but never too few. */
typedef struct {
    int searched; /* A column, or NO_COLUMN. */
    int bound_count, operators[MOST_BOUNDS];
    int key_count, keys[MOST_SORT_KEYS], descending[MOST_SORT_KEYS];
} plan;

typedef struct {
    sqlite3_vtab base;
    ss_relation *relation;
    SS_VECTOR(plan) plans;
} table;

typedef struct {
    sqlite3_vtab_cursor base;
    ss_relation *relation;
    ss_slice rows;
    ss_indices sorted;
    uint32_t position;
} cursor;

void ss_write_declaration(ss_text *out, const ss_relation *relation, bool keyed) {
    const ss_schema *schema = relation->schema;
    ss_text_format(out, "CREATE TABLE \"%s\" ( -- %s\n", relation->name, relation->meaning);
    for (size_t i = 0; i < schema->column_count; i++) {
        const ss_column *column = &schema->columns[i];
        ss_text_format(out, "  \"%s\" %s%s%s -- %s\n", column->name, ss_sql_type(column->type),
                       keyed && strcmp(column->name, "id") == 0 ? " PRIMARY KEY" : "",
                       i + 1 < schema->column_count ? "," : "", column->meaning);
    }
    ss_text_put(out, ")");
}

static int connect_table(sqlite3 *database, void *catalog, int count, const char *const *words, sqlite3_vtab **made,
                         char **message) {
    (void)count, (void)message;
    ss_catalog_entry *entry = ss_catalog_find(catalog, words[2]);
    if (!entry) return SQLITE_ERROR;
    ss_text declaration = {0};
    ss_write_declaration(&declaration, &entry->relation, false);
    const int status = declaration.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(database, ss_text_string(&declaration));
    ss_text_free(&declaration);
    table *self = status == SQLITE_OK ? calloc(1, sizeof *self) : NULL;
    if (!self) return status == SQLITE_OK ? SQLITE_NOMEM : status;
    self->relation = &entry->relation;
    *made = &self->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base) {
    free(((table *)base)->plans.items);
    free(base);
    return SQLITE_OK;
}

/* A guess at the share of the rows that a constraint leaves; 1 if it cannot be searched for. */
static double share_left(const ss_relation *relation, sqlite3_index_info *info, int index) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
    if (!constraint->usable || constraint->iColumn < 0) return 1;
    const ss_column *column = &relation->schema->columns[constraint->iColumn];
    const bool is_key = column->type == SS_TYPE_ID || column->type == SS_TYPE_INSTANT;
    if (ss_type_is_real(column->type) || column->type == SS_TYPE_FLAG) return 1;
    switch (constraint->op) {
        case SQLITE_INDEX_CONSTRAINT_EQ:
            if (sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0) return 1;
            return strcmp(column->name, "id") == 0 ? 0 : is_key || strcmp(column->name, "name") == 0 ? 0.002 : 0.05;
        case SQLITE_INDEX_CONSTRAINT_GT:
        case SQLITE_INDEX_CONSTRAINT_GE:
        case SQLITE_INDEX_CONSTRAINT_LT:
        case SQLITE_INDEX_CONSTRAINT_LE: return is_key ? 0.1 : 1;
        default: return 1;
    }
}

/* Chooses the column whose constraints leave least, and returns that share. */
static double plan_search(const ss_relation *relation, sqlite3_index_info *info, plan *chosen) {
    double least = 1;
    for (int column = 0; column < (int)relation->schema->column_count; column++) {
        double share = 1;
        for (int i = 0; i < info->nConstraint; i++)
            share *= info->aConstraint[i].iColumn == column ? share_left(relation, info, i) : 1;
        if (share >= least) continue;
        least = share;
        chosen->searched = column;
    }
    for (int i = 0; i < info->nConstraint && chosen->bound_count < MOST_BOUNDS; i++) {
        if (info->aConstraint[i].iColumn != chosen->searched || share_left(relation, info, i) == 1) continue;
        chosen->operators[chosen->bound_count++] = info->aConstraint[i].op;
        info->aConstraintUsage[i].argvIndex = chosen->bound_count;
    }
    return least;
}

/* Sorting numbers of rows by interned names is several times as fast as SQLite's sorting of copies of the rows. */
static void plan_order(sqlite3_index_info *info, plan *chosen) {
    if (info->nOrderBy == 0 || info->nOrderBy > MOST_SORT_KEYS) return;
    for (int i = 0; i < info->nOrderBy; i++) {
        if (info->aOrderBy[i].iColumn < 0) return;
        chosen->keys[i] = info->aOrderBy[i].iColumn;
        chosen->descending[i] = info->aOrderBy[i].desc;
    }
    chosen->key_count = info->nOrderBy;
    info->orderByConsumed = true;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    table *self = (table *)base;
    ss_relation *relation = self->relation;
    if (!ss_relation_open(relation)) return SQLITE_NOMEM;
    plan chosen = {.searched = NO_COLUMN};
    const double rows = 1 + plan_search(relation, info, &chosen) * relation->count;
    plan_order(info, &chosen);
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = rows;
    uint32_t number = 0;
    while (number < self->plans.count && memcmp(&self->plans.items[number], &chosen, sizeof chosen) != 0) number++;
    if (number == self->plans.count && !SS_PUSH(self->plans, chosen)) return SQLITE_NOMEM;
    info->idxNum = (int)number;
    /* EXPLAIN QUERY PLAN shows this. */
    if (chosen.searched != NO_COLUMN) info->idxStr = (char *)relation->schema->columns[chosen.searched].name;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **made) {
    cursor *self = calloc(1, sizeof *self);
    if (!self) return SQLITE_NOMEM;
    self->relation = ((table *)base)->relation;
    *made = &self->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    free(((cursor *)base)->sorted.items);
    free(base);
    return SQLITE_OK;
}

/* Narrows the range by one bound. A real number is given room for its rounding, and text bounds nothing. */
static void narrow(int comparison, sqlite3_value *value, int64_t *lowest, int64_t *highest) {
    const int type = sqlite3_value_numeric_type(value);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return;
    const int64_t bound = sqlite3_value_int64(value);
    const int64_t room = type == SQLITE_FLOAT;
    if (comparison != SQLITE_INDEX_CONSTRAINT_LT && comparison != SQLITE_INDEX_CONSTRAINT_LE)
        *lowest = ss_max(*lowest, ss_add(bound, -room));
    if (comparison != SQLITE_INDEX_CONSTRAINT_GT && comparison != SQLITE_INDEX_CONSTRAINT_GE)
        *highest = ss_min(*highest, ss_add(bound, room));
}

static bool search(cursor *self, const plan *chosen, sqlite3_value **values) {
    const size_t column = (size_t)chosen->searched;
    for (int i = 0; i < chosen->bound_count; i++) {
        if (sqlite3_value_type(values[i]) != SQLITE_NULL) continue;
        self->rows.places.count = 0;
        return true;
    }
    if (ss_type_is_text(self->relation->schema->columns[column].type)) {
        if (sqlite3_value_type(values[0]) != SQLITE_TEXT) return true;
        const ss_cell text = {.known = true, .text = (const char *)sqlite3_value_text(values[0])};
        return text.text && ss_relation_search(self->relation, column, text, text, &self->rows);
    }
    ss_cell lowest = {.known = true, .integer = -INT64_MAX};
    ss_cell highest = {.known = true, .integer = INT64_MAX};
    for (int i = 0; i < chosen->bound_count; i++) {
        /* A copy, since finding its numeric type converts it. */
        sqlite3_value *bound = sqlite3_value_type(values[i]) == SQLITE_TEXT ? sqlite3_value_dup(values[i]) : values[i];
        if (!bound) return false;
        narrow(chosen->operators[i], bound, &lowest.integer, &highest.integer);
        if (bound != values[i]) sqlite3_value_free(bound);
    }
    return ss_relation_search(self->relation, column, lowest, highest, &self->rows);
}

static bool sort(cursor *self, const plan *chosen) {
    const uint32_t count = self->rows.places.count;
    if (!SS_RESERVE(self->sorted, count)) return false;
    for (uint32_t i = 0; i < count; i++) self->sorted.items[i] = ss_slice_row(self->rows, i);
    self->rows = (ss_slice){self->sorted.items, {0, count}};
    for (int i = chosen->key_count; i-- > 0;) {
        if (!ss_relation_sort(self->relation, (size_t)chosen->keys[i], chosen->descending[i], self->sorted.items,
                              count))
            return false;
    }
    return true;
}

static int begin(sqlite3_vtab_cursor *base, int number, const char *name, int count, sqlite3_value **values) {
    (void)name, (void)count;
    cursor *self = (cursor *)base;
    const plan *chosen = &((table *)base->pVtab)->plans.items[number];
    self->position = 0;
    self->rows = (ss_slice){.places.count = self->relation->count};
    const bool ok =
        (chosen->searched == NO_COLUMN || search(self, chosen, values)) && (!chosen->key_count || sort(self, chosen));
    return ok ? SQLITE_OK : SQLITE_NOMEM;
}

static int advance(sqlite3_vtab_cursor *base) {
    cursor *self = (cursor *)base;
    ss_relation_look_ahead(self->relation, self->rows, self->position++);
    return SQLITE_OK;
}

static int is_done(sqlite3_vtab_cursor *base) {
    return ((cursor *)base)->position >= ((cursor *)base)->rows.places.count;
}

static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    cursor *self = (cursor *)base;
    if (!ss_relation_prepare(self->relation, (size_t)column)) return SQLITE_NOMEM;
    const ss_cell cell = ss_relation_cell(self->relation, ss_slice_row(self->rows, self->position), (size_t)column);
    if (!cell.known) {
        sqlite3_result_null(context);
    } else if (cell.text) {
        sqlite3_result_text(context, cell.text, -1, SQLITE_STATIC);
    } else if (ss_type_is_real(self->relation->schema->columns[column].type)) {
        sqlite3_result_double(context, cell.real);
    } else {
        sqlite3_result_int64(context, cell.integer);
    }
    return SQLITE_OK;
}

static int give_row_number(sqlite3_vtab_cursor *base, sqlite3_int64 *number) {
    *number = ss_slice_row(((cursor *)base)->rows, ((cursor *)base)->position);
    return SQLITE_OK;
}

/* It differs from `connect_table` so that the module is not itself a table. */
static int create_table(sqlite3 *database, void *catalog, int count, const char *const *words, sqlite3_vtab **made,
                        char **message) {
    return connect_table(database, catalog, count, words, made, message);
}

const sqlite3_module ss_sql_module = {
    .xCreate = create_table,
    .xConnect = connect_table,
    .xBestIndex = choose_plan,
    .xDisconnect = disconnect_table,
    .xDestroy = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = begin,
    .xNext = advance,
    .xEof = is_done,
    .xColumn = give_cell,
    .xRowid = give_row_number,
};
