/* A table as SQL sees it, whether its rows lie in the profile or in a view's result, with searching and sorting. */
#pragma once

#include "sql/base_tables.h"

/* The rows in the order of one column, unknown ones first. Made on the first search of that column. */
typedef struct {
    bool is_made;
    bool is_position; /* Each value is its row's number. */
    uint32_t *rows;   /* NULL if the table is in this order already. */
} ss_index;

typedef struct {
    const char *name, *meaning;
    const ss_schema *schema;
    uint32_t count; /* Known once it is open. */

    const ss_table *table; /* Of a view. Otherwise the rest is used. */
    const ss_base_table *base;
    ss_records *records;
    ss_references references;
    ss_table latest; /* Holds one row, that at `latest_row`. */
    uint32_t latest_row;
    size_t unprepared_column;

    ss_index *indexes; /* By column. NULL until it is open. */
} ss_relation;

/* These may be called again, and do their work once. Reading needs the first, and the second for that column. */
bool ss_relation_open(ss_relation *relation);
bool ss_relation_prepare(ss_relation *relation, size_t column);
/* Its text lasts as long as the relation. */
ss_cell ss_relation_cell(ss_relation *relation, uint32_t row, size_t column);
void ss_relation_free(ss_relation *relation);

/* Some rows: those at `places` in `order`, or the rows with those very numbers if `order` is NULL. */
typedef struct {
    const uint32_t *order;
    ss_range places;
} ss_slice;

static inline uint32_t ss_slice_row(ss_slice slice, uint32_t position) {
    return slice.order ? slice.order[slice.places.first + position] : slice.places.first + position;
}

/* Says that the rows from `position` on will be read in turn. Sorted rows lie all over memory. */
void ss_relation_look_ahead(const ss_relation *relation, ss_slice slice, uint32_t position);
/* The rows whose text or integer in `column` is from `lowest` to `highest`, inclusive. */
bool ss_relation_search(ss_relation *relation, size_t column, ss_cell lowest, ss_cell highest, ss_slice *found);
/* Sorts `rows` as SQLite would, and keeps the order of ties. */
bool ss_relation_sort(ss_relation *relation, size_t column, bool descending, uint32_t *rows, uint32_t count);
