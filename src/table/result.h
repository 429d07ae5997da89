/* What a view answers: tables and notes. It borrows texts from the profile, so free it first. A zeroed one is empty. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "table/table.h"

enum { SS_MOST_TABLES = 12 };

typedef struct {
    const char *text;
    bool is_warning;
} ss_note;

typedef struct {
    ss_table tables[SS_MOST_TABLES];
    size_t table_count;
    SS_VECTOR(ss_note) notes;
    const char *caption, *headline; /* Printed above the tables in text. Either may be NULL. */
    ss_arena arena;
    bool check_failed; /* One that the query asked for. */
    bool failed;       /* Memory ran out while a text or a note was added. */
} ss_result;

/* The table stays where it is for the life of the result. */
ss_table *ss_result_add_table(ss_result *result, const ss_schema *schema);
/* NULL if there is none. */
ss_table *ss_result_table(ss_result *result, const char *name);
/* Fails with a usage error that lists the tables. */
bool ss_result_find_table(ss_result *result, const char *name, ss_table **table, ss_error *err);

/* These keep a text for as long as the result. When memory runs out they set `failed` and return "". */
const char *ss_result_format(ss_result *result, const char *format, ...) SS_PRINTF(2, 3);
/* Frees `text`. Returns NULL if it was empty. */
const char *ss_result_take(ss_result *result, ss_text *text);

/* Copies the texts of every table, so that what they were borrowed from may be freed. */
bool ss_result_keep_texts(ss_result *result);

/* Adds a name to the text of an SS_TYPE_NAMES cell. */
void ss_names_add(ss_text *names, const char *name);

void ss_result_note(ss_result *result, const char *format, ...) SS_PRINTF(2, 3);
void ss_result_free(ss_result *result);
