#include "table/result.h"

#include <assert.h>

#include "base/suggest.h"

ss_table *ss_result_add_table(ss_result *result, const ss_schema *schema) {
    assert(result->table_count < SS_MOST_TABLES && schema->column_count <= SS_MOST_COLUMNS);
    ss_table *table = &result->tables[result->table_count++];
    ss_table_init(table, schema);
    return table;
}

ss_table *ss_result_table(ss_result *result, const char *name) {
    for (size_t i = 0; i < result->table_count; i++) {
        if (strcmp(result->tables[i].name, name) == 0) return &result->tables[i];
    }
    return NULL;
}

bool ss_result_find_table(ss_result *result, const char *name, ss_table **table, ss_error *err) {
    *table = ss_result_table(result, name);
    if (*table) return true;
    ss_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < result->table_count; i++) ss_suggestion_offer(&suggestion, result->tables[i].name);
    return ss_suggestion_fail(&suggestion, "table", err);
}

static const char *kept(ss_result *result, const char *text) {
    result->failed |= !text;
    return text ? text : "";
}

const char *ss_result_format(ss_result *result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = ss_arena_vformat(&result->arena, format, arguments);
    va_end(arguments);
    return kept(result, text);
}

const char *ss_result_take(ss_result *result, ss_text *text) {
    const char *copy = text->size ? kept(result, ss_arena_copy(&result->arena, ss_text_bytes(text))) : NULL;
    result->failed |= !ss_text_free(text);
    return copy;
}

bool ss_result_keep_texts(ss_result *result) {
    for (ss_table *table = result->tables; table < result->tables + result->table_count; table++) {
        for (size_t column = 0; column < table->schema->column_count; column++) {
            for (uint32_t row = 0; ss_type_is_text(table->schema->columns[column].type) && row < table->count; row++) {
                ss_cell cell = ss_table_cell(table, row, column);
                if (cell.text) cell.text = kept(result, ss_arena_copy(&result->arena, ss_bytes_of(cell.text)));
                ss_table_set(table, row, column, cell);
            }
        }
    }
    return !result->failed;
}

void ss_names_add(ss_text *names, const char *name) {
    if (names->size) ss_text_put(names, SS_NAME_SEPARATOR);
    for (; *name; name++)
        ss_text_add(names, *name == *SS_NAME_SEPARATOR ? ss_bytes_of("\xef\xbf\xbd") : (ss_bytes){name, 1});
}

void ss_result_note(ss_result *result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = kept(result, ss_arena_vformat(&result->arena, format, arguments));
    va_end(arguments);
    if (!SS_PUSH(result->notes, (ss_note){.text = text})) result->failed = true;
}

void ss_result_free(ss_result *result) {
    for (size_t i = 0; i < result->table_count; i++) free(result->tables[i].rows);
    free(result->notes.items);
    ss_arena_free(&result->arena);
    *result = (ss_result){0};
}
