#include "sql/relation.h"

#include "base/sort.h"

bool ss_relation_open(ss_relation *relation) {
    if (relation->indexes) return true;
    if (relation->base) {
        if (!relation->latest.rows) {
            ss_table_init(&relation->latest, relation->schema);
            relation->latest.rows = malloc(relation->schema->row_size);
        }
        relation->references.count = 0;
        if (!relation->latest.rows || !relation->base->list(relation->records, &relation->references)) return false;
    }
    const char *costly = relation->base ? relation->base->costly_column : NULL;
    relation->unprepared_column = costly ? ss_table_column(&relation->latest, costly) : SIZE_MAX;
    relation->latest_row = SS_NONE;
    relation->count = relation->base ? relation->references.count : relation->table->count;
    relation->indexes = SS_NEW_ARRAY(ss_index, relation->schema->column_count);
    return relation->indexes != NULL;
}

bool ss_relation_prepare(ss_relation *relation, size_t column) {
    if (column != relation->unprepared_column) return true;
    if (!relation->base->prepare(relation->records)) return false;
    relation->unprepared_column = SIZE_MAX;
    relation->latest_row = SS_NONE;
    return true;
}

ss_cell ss_relation_cell(ss_relation *relation, uint32_t row, size_t column) {
    if (!relation->base) return ss_table_cell(relation->table, row, column);
    if (row != relation->latest_row)
        relation->base->fill(relation->records, relation->references.items[row], row, relation->latest.rows);
    relation->latest_row = row;
    return ss_table_cell(&relation->latest, 0, column);
}

void ss_relation_look_ahead(const ss_relation *relation, ss_slice slice, uint32_t position) {
    enum { AHEAD = 8 };
    if (!slice.order || !relation->base || !relation->base->prefetch || slice.places.count - position <= 2 * AHEAD)
        return;
    const ss_reference *references = relation->references.items;
    __builtin_prefetch(&references[ss_slice_row(slice, position + 2 * AHEAD)]);
    relation->base->prefetch(relation->records->profile, references[ss_slice_row(slice, position + AHEAD)].index);
}

void ss_relation_free(ss_relation *relation) {
    for (size_t i = 0; relation->indexes && i < relation->schema->column_count; i++) free(relation->indexes[i].rows);
    free(relation->indexes);
    free(relation->references.items);
    free(relation->latest.rows);
}

/* An integer that sorts as the number does. */
static int64_t key_of_real(double real) {
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

typedef struct {
    const char *text;
    uint32_t first_seen;
} distinct_text;

typedef SS_VECTOR(distinct_text) distinct_texts;

static int compare_texts(const void *a, const void *b) {
    return strcmp(((const distinct_text *)a)->text, ((const distinct_text *)b)->text);
}

/* Replaces each key, the number of its text among `texts`, with that text's rank. */
static bool rank_texts(distinct_texts *texts, ss_keyed *keyed, uint32_t count) {
    if (texts->count == 0) return true;
    uint32_t *ranks = SS_NEW_ARRAY(uint32_t, texts->count);
    if (!ranks) return false;
    qsort(texts->items, texts->count, sizeof *texts->items, compare_texts);
    for (uint32_t i = 0, rank = 0; i < texts->count; i++) {
        rank += i > 0 && compare_texts(&texts->items[i - 1], &texts->items[i]) != 0;
        ranks[texts->items[i].first_seen] = rank;
    }
    for (uint32_t i = 0; i < count; i++) {
        keyed[i].key = keyed[i].key == SS_UNKNOWN ? -1 : (int64_t)ranks[keyed[i].key];
    }
    free(ranks);
    return true;
}

/* Names are interned, so a million rows have few addresses between them, and only those are compared as text. */
static bool make_keys(ss_relation *relation, size_t column, const uint32_t *rows, ss_keyed *keyed, uint32_t count) {
    const bool is_real = ss_type_is_real(relation->schema->columns[column].type);
    distinct_texts texts = {0};
    ss_map by_address = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        ss_relation_look_ahead(relation, (ss_slice){rows, {0, count}}, i);
        const ss_cell cell = ss_relation_cell(relation, rows[i], column);
        keyed[i] = (ss_keyed){!cell.known ? SS_UNKNOWN : is_real ? key_of_real(cell.real) : cell.integer, rows[i]};
        if (!cell.text) continue;
        const ss_key address = ss_wide_key((uintptr_t)cell.text, 0);
        uint32_t number = ss_map_get(&by_address, address);
        if (number == SS_NONE) {
            number = texts.count;
            ok = SS_PUSH(texts, (distinct_text){cell.text, number}) && ss_map_put(&by_address, address, number);
        }
        keyed[i].key = number;
    }
    ok = ok && rank_texts(&texts, keyed, count);
    free(texts.items);
    ss_map_free(&by_address);
    return ok;
}

/* For keys from `lowest` to `lowest + range`, as those of names and steps are. */
static bool sort_by_counting(const ss_keyed *keyed, uint32_t count, int64_t lowest, uint32_t range, uint32_t *rows) {
    uint32_t *places = SS_NEW_ARRAY(uint32_t, (size_t)range + 1);
    if (!places) return false;
    for (uint32_t i = 0; i < count; i++) places[keyed[i].key - lowest + 1]++;
    for (uint32_t key = 0; key < range; key++) places[key + 1] += places[key];
    for (uint32_t i = 0; i < count; i++) rows[places[keyed[i].key - lowest]++] = (uint32_t)keyed[i].value;
    free(places);
    return true;
}

static bool sort_by_keys(ss_keyed *keyed, uint32_t count, bool descending, uint32_t *rows) {
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        if (descending) keyed[i].key = ~keyed[i].key;
        lowest = ss_min(lowest, keyed[i].key);
        highest = ss_max(highest, keyed[i].key);
    }
    const uint64_t range = (uint64_t)highest - (uint64_t)lowest;
    if (range < count) return sort_by_counting(keyed, count, lowest, (uint32_t)range, rows);
    if (!ss_sort_keyed(keyed, count)) return false;
    for (uint32_t i = 0; i < count; i++) rows[i] = (uint32_t)keyed[i].value;
    return true;
}

bool ss_relation_sort(ss_relation *relation, size_t column, bool descending, uint32_t *rows, uint32_t count) {
    ss_keyed *keyed = SS_NEW_ARRAY(ss_keyed, count);
    const bool ok = keyed && ss_relation_prepare(relation, column) && make_keys(relation, column, rows, keyed, count) &&
                    sort_by_keys(keyed, count, descending, rows);
    free(keyed);
    return ok;
}

/* For texts and integers. */
static int compare_cells(ss_cell a, ss_cell b) {
    if (!a.known || !b.known) return a.known - b.known;
    return a.text && b.text ? strcmp(a.text, b.text) : (a.integer > b.integer) - (a.integer < b.integer);
}

static bool make_index(ss_relation *relation, size_t column, ss_index *index) {
    if (!ss_relation_prepare(relation, column)) return false;
    ss_cell before = {0};
    uint32_t in_order = 0;
    for (index->is_position = true; in_order < relation->count; in_order++) {
        const ss_cell cell = ss_relation_cell(relation, in_order, column);
        index->is_position &= !cell.text && cell.known && cell.integer == in_order;
        if (compare_cells(before, cell) > 0) break;
        before = cell;
    }
    if (in_order < relation->count) {
        free(index->rows);
        index->rows = SS_NEW_ARRAY(uint32_t, relation->count);
        for (uint32_t i = 0; index->rows && i < relation->count; i++) index->rows[i] = i;
        if (!index->rows || !ss_relation_sort(relation, column, false, index->rows, relation->count)) return false;
    }
    index->is_made = true;
    return true;
}

/* The first place from `low` on whose value is above `bound`, or with `or_equal` not below it. */
static uint32_t find_place(ss_relation *relation, size_t column, uint32_t low, ss_cell bound, bool or_equal) {
    const ss_index *index = &relation->indexes[column];
    if (index->is_position) return (uint32_t)ss_max(low, ss_min(ss_add(bound.integer, !or_equal), relation->count));
    for (uint32_t high = relation->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        const int order =
            compare_cells(ss_relation_cell(relation, index->rows ? index->rows[middle] : middle, column), bound);
        if (order > 0 || (or_equal && order == 0)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

bool ss_relation_search(ss_relation *relation, size_t column, ss_cell lowest, ss_cell highest, ss_slice *found) {
    ss_index *index = &relation->indexes[column];
    if (!index->is_made && !make_index(relation, column, index)) return false;
    const uint32_t first = find_place(relation, column, 0, lowest, true);
    *found = (ss_slice){index->rows, {first, find_place(relation, column, first, highest, false) - first}};
    return true;
}
