#include "table/table.h"

#include "base/suggest.h"

void ss_table_init(ss_table *table, const ss_schema *schema) {
    *table = (ss_table){.schema = schema, .name = schema->name};
    for (size_t i = 0; i < schema->column_count; i++) {
        table->visibility[i] = schema->columns[i].visibility;
        table->headings[i] = schema->columns[i].heading;
    }
}

bool ss_table_add(ss_table *table, const void *row) {
    const size_t size = table->schema->row_size;
    if (table->count == table->capacity &&
        !ss_vector_grow(&table->rows, &table->capacity, (size_t)table->count + 1, size)) {
        return false;
    }
    memcpy(table->rows + table->count++ * size, row, size);
    return true;
}

const void *ss_table_row(const ss_table *table, uint32_t row) { return table->rows + row * table->schema->row_size; }

void *ss_table_edit(ss_table *table, uint32_t row) { return table->rows + row * table->schema->row_size; }

ss_cell ss_table_cell(const ss_table *table, uint32_t row, size_t column) {
    const ss_column *declared = &table->schema->columns[column];
    const void *at = (const char *)ss_table_row(table, row) + declared->offset;
    ss_cell cell = {.known = true};
    if (ss_type_is_text(declared->type)) {
        cell.text = *(const char *const *)at;
        cell.known = cell.text != NULL;
    } else if (declared->type == SS_TYPE_FLAG) {
        cell.integer = *(const bool *)at;
    } else if (ss_type_is_real(declared->type)) {
        cell.real = *(const double *)at;
        cell.known = isfinite(cell.real);
    } else {
        cell.integer = *(const int64_t *)at;
        cell.known = cell.integer != SS_UNKNOWN;
    }
    return cell;
}

void ss_table_set(ss_table *table, uint32_t row, size_t column, ss_cell cell) {
    if (column >= table->schema->column_count) return;
    const ss_column *declared = &table->schema->columns[column];
    void *at = table->rows + row * table->schema->row_size + declared->offset;
    if (ss_type_is_text(declared->type)) {
        *(const char **)at = cell.text;
    } else if (declared->type == SS_TYPE_FLAG) {
        *(bool *)at = cell.integer;
    } else if (ss_type_is_real(declared->type)) {
        *(double *)at = cell.real;
    } else {
        *(int64_t *)at = cell.integer;
    }
}

static size_t find_column(const ss_schema *schema, const char *name) {
    size_t column = 0;
    while (column < schema->column_count && strcmp(schema->columns[column].name, name) != 0) column++;
    return column;
}

size_t ss_table_column(const ss_table *table, const char *name) { return find_column(table->schema, name); }

void ss_table_show(ss_table *table, const char *name, ss_visibility visibility, const char *heading) {
    const size_t column = find_column(table->schema, name);
    if (column == table->schema->column_count) return;
    table->visibility[column] = visibility;
    if (heading) table->headings[column] = heading;
}

typedef struct {
    const ss_table *table;
    size_t column;
} ordering;

static int compare_cells(ss_column_type type, ss_cell a, ss_cell b) {
    if (!a.known || !b.known) return b.known - a.known;
    if (ss_type_is_text(type)) return strcmp(a.text, b.text);
    const int rising = ss_type_is_real(type) ? (a.real > b.real) - (a.real < b.real)
                                             : (a.integer > b.integer) - (a.integer < b.integer);
    return type == SS_TYPE_ID || type == SS_TYPE_INSTANT ? rising : -rising;
}

static int compare_rows(const void *left, const void *right, void *context) {
    const ordering *by = context;
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const int order = compare_cells(by->table->schema->columns[by->column].type,
                                    ss_table_cell(by->table, a, by->column), ss_table_cell(by->table, b, by->column));
    return order ? order : (a > b) - (a < b);
}

bool ss_table_sort(ss_table *table, const char *column_name, ss_error *err) {
    const ss_schema *schema = table->schema;
    ordering by = {table, find_column(schema, column_name)};
    if (by.column == schema->column_count) {
        ss_suggestion suggestion = {.typed = column_name};
        for (size_t i = 0; i < schema->column_count; i++) ss_suggestion_offer(&suggestion, schema->columns[i].name);
        return ss_suggestion_fail(&suggestion, "column", err);
    }
    uint32_t *order = SS_NEW_ARRAY(uint32_t, table->count);
    char *sorted = order ? calloc((size_t)table->count + 1, schema->row_size) : NULL;
    if (sorted) {
        for (uint32_t i = 0; i < table->count; i++) order[i] = i;
        qsort_r(order, table->count, sizeof *order, compare_rows, &by);
        for (uint32_t i = 0; i < table->count; i++)
            memcpy(sorted + i * schema->row_size, ss_table_row(table, order[i]), schema->row_size);
        free(table->rows);
        table->rows = sorted;
        table->capacity = table->count;
    }
    free(order);
    return sorted != NULL;
}

bool ss_table_order(ss_table *table, const char *column_name) {
    ss_error no_such_column;
    return ss_table_sort(table, column_name, &no_such_column);
}

void ss_table_keep_top(ss_table *table, int64_t count) {
    if (count >= table->count || table->schema->single) return;
    table->omitted += table->count - (uint32_t)count;
    table->count = (uint32_t)count;
}
