/* JSON and CSV: every column, with raw numbers. */
#include "base/escape.h"
#include "render/render.h"
#include "render/terminal.h"

/* A number, true or false. Reals get the fewest digits that read back the same. */
static void write_plain(ss_text *out, ss_column_type type, ss_cell cell) {
    if (type == SS_TYPE_FLAG) {
        ss_text_put(out, cell.integer ? "true" : "false");
    } else if (ss_type_is_real(type)) {
        char digits[32];
        for (int precision = 15; precision <= 17; precision++) {
            snprintf(digits, sizeof digits, "%.*g", precision, cell.real);
            if (strtod(digits, NULL) == cell.real) break;
        }
        ss_text_put(out, digits);
    } else {
        ss_text_integer(out, cell.integer);
    }
}

static void write_json_string(ss_text *out, const char *text) {
    ss_text_put(out, "\"");
    ss_escape_json(out, ss_bytes_of(text));
    ss_text_put(out, "\"");
}

static void write_json_names(ss_text *out, const char *names) {
    ss_text_put(out, "[");
    for (ss_bytes rest = ss_bytes_of(names ? names : ""); rest.size > 0;) {
        const ss_bytes name = ss_head(rest, ss_find(rest, SS_NAME_SEPARATOR));
        rest = ss_after(rest, name.size + 1);
        ss_text_put(out, "\"");
        ss_escape_json(out, name);
        ss_text_put(out, rest.size ? "\", " : "\"");
    }
    ss_text_put(out, "]");
}

static void write_json_cell(ss_text *out, const ss_table *table, uint32_t row, size_t column) {
    const ss_column_type type = table->schema->columns[column].type;
    const ss_cell cell = ss_table_cell(table, row, column);
    if (type == SS_TYPE_NAMES) {
        write_json_names(out, cell.text);
    } else if (!cell.known) {
        ss_text_put(out, "null");
    } else if (type == SS_TYPE_TEXT) {
        write_json_string(out, cell.text);
    } else {
        write_plain(out, type, cell);
    }
}

/* What comes before each cell of a row. A query's columns can be called anything, so their names are escaped. */
typedef struct {
    ss_text text;
    size_t starts[SS_MOST_COLUMNS + 1];
} row_keys;

static void spell_keys(row_keys *keys, const ss_schema *schema) {
    for (size_t i = 0; i < schema->column_count; i++) {
        ss_text_put(&keys->text, i ? ", " : "{");
        write_json_string(&keys->text, schema->columns[i].name);
        ss_text_put(&keys->text, ": ");
        keys->starts[i + 1] = keys->text.size;
    }
}

static void write_json_row(ss_text *out, const row_keys *keys, const ss_table *table, uint32_t row) {
    for (size_t i = 0; i < table->schema->column_count; i++) {
        ss_text_add(out, ss_after(ss_head(ss_text_bytes(&keys->text), keys->starts[i + 1]), keys->starts[i]));
        write_json_cell(out, table, row, i);
    }
    ss_text_put(out, "}");
}

static void write_json_rows(FILE *file, ss_text *out, const row_keys *keys, const ss_table *table) {
    ss_text_put(out, "[");
    for (uint32_t row = 0; row < table->count; row++) {
        ss_text_put(out, row ? ",\n    " : "\n    ");
        write_json_row(out, keys, table, row);
        ss_flush(file, out);
    }
    ss_text_put(out, table->count ? "\n  ]" : "]");
}

static void write_json_table(FILE *file, ss_text *out, const ss_table *table) {
    row_keys keys = {0};
    spell_keys(&keys, table->schema);
    out->failed |= keys.text.failed;
    ss_text_format(out, "  \"%s\": ", table->name);
    if (table->schema->single) {
        write_json_row(out, &keys, table, 0);
    } else {
        write_json_rows(file, out, &keys, table);
    }
    ss_text_free(&keys.text);
}

bool ss_render_json(FILE *file, const ss_result *result, const ss_table *only) {
    ss_text out = {0};
    ss_text_put(&out, "{\n");
    for (size_t i = 0; i < result->table_count; i++) {
        if (only && only != &result->tables[i]) continue;
        write_json_table(file, &out, &result->tables[i]);
        ss_text_put(&out, ",\n");
    }
    ss_text_put(&out, "  \"notes\": [");
    for (uint32_t i = 0; i < result->notes.count; i++) {
        ss_text_put(&out, i ? ",\n    " : "\n    ");
        write_json_string(&out, result->notes.items[i].text);
    }
    ss_text_put(&out, result->notes.count ? "\n  ]\n}\n" : "]\n}\n");
    ss_flush(file, &out);
    return ss_text_free(&out);
}

static void write_member(ss_text *out, const char *opening, const char *text) {
    ss_text_put(out, opening);
    write_json_string(out, text ? text : "");
}

static void describe_columns(ss_text *out, const ss_table *table) {
    static const char *const types[] = {[SS_TYPE_TEXT] = "text",           [SS_TYPE_NAMES] = "names",
                                        [SS_TYPE_FLAG] = "flag",           [SS_TYPE_ID] = "id",
                                        [SS_TYPE_INSTANT] = "instant",     [SS_TYPE_COUNT] = "count",
                                        [SS_TYPE_DURATION] = "duration",   [SS_TYPE_BYTES] = "bytes",
                                        [SS_TYPE_FLOPS] = "flops",         [SS_TYPE_SHARE] = "share",
                                        [SS_TYPE_SHARE_BAR] = "bar",       [SS_TYPE_REAL] = "real",
                                        [SS_TYPE_FLOP_RATE] = "flop_rate", [SS_TYPE_BYTE_RATE] = "byte_rate",
                                        [SS_TYPE_EXACT_REAL] = "real"};
    write_member(out, ",\"title\":", table->title);
    for (size_t i = 0; i < table->schema->column_count; i++) {
        const ss_column *column = &table->schema->columns[i];
        write_member(out, i ? ",{\"name\":" : ",\"columns\":[{\"name\":", column->name);
        write_member(out, ",\"type\":", types[column->type]);
        write_member(out, ",\"heading\":", table->headings[i]);
        write_member(out, ",\"meaning\":", column->meaning);
        ss_text_put(out, table->visibility[i] == SS_HIDDEN ? ",\"hidden\":true}" : "}");
    }
    ss_text_put(out, "]");
}

static void write_columns(ss_text *out, const ss_table *table) {
    ss_text_format(out, "\"%s\":{\"count\":%u,\"omitted\":%u,\"cells\":{", table->name, table->count, table->omitted);
    for (size_t i = 0; i < table->schema->column_count; i++) {
        ss_text_format(out, "%s\"%s\":[", i ? "," : "", table->schema->columns[i].name);
        for (uint32_t row = 0; row < table->count; row++) {
            if (row) ss_text_put(out, ",");
            write_json_cell(out, table, row, i);
        }
        ss_text_put(out, "]");
    }
    ss_text_put(out, "}");
}

void ss_render_columns(ss_text *out, const ss_result *result, bool described) {
    write_member(out, "{\"caption\":", result->caption);
    write_member(out, ",\"headline\":", result->headline);
    ss_text_put(out, ",\"notes\":[");
    for (uint32_t i = 0; i < result->notes.count; i++) {
        write_member(out, i ? ",{\"text\":" : "{\"text\":", result->notes.items[i].text);
        ss_text_put(out, result->notes.items[i].is_warning ? ",\"warning\":true}" : "}");
    }
    ss_text_put(out, "],\"tables\":{");
    for (size_t i = 0; i < result->table_count; i++) {
        if (i) ss_text_put(out, ",");
        write_columns(out, &result->tables[i]);
        if (described) describe_columns(out, &result->tables[i]);
        ss_text_put(out, "}");
    }
    ss_text_put(out, "}}");
}

/* A spreadsheet runs a cell that starts like a formula, even a quoted one, unless an apostrophe comes first. */
static void write_csv_text(ss_text *out, ss_text *scratch, ss_column_type type, const char *text) {
    scratch->size = 0;
    if (*text && strchr("=+-@", text[strspn(text, " ")])) ss_text_put(scratch, "'");
    ss_add_cell_text(scratch, (ss_style){.unicode = true}, type, text);
    const char *safe = ss_text_string(scratch);
    const bool quoted = strpbrk(safe, ",;\"") != NULL;
    ss_text_put(out, quoted ? "\"" : "");
    for (; *safe; safe++) ss_text_add(out, *safe == '"' ? ss_bytes_of("\"\"") : (ss_bytes){safe, 1});
    ss_text_put(out, quoted ? "\"" : "");
}

bool ss_render_csv(FILE *file, const ss_table *table) {
    const ss_schema *schema = table->schema;
    ss_text out = {0};
    ss_text scratch = {0};
    for (size_t i = 0; i < schema->column_count; i++) {
        if (i) ss_text_put(&out, ",");
        write_csv_text(&out, &scratch, SS_TYPE_TEXT, schema->columns[i].name);
    }
    ss_text_put(&out, "\n");
    for (uint32_t row = 0; row < table->count; row++) {
        for (size_t i = 0; i < schema->column_count; i++) {
            const ss_cell cell = ss_table_cell(table, row, i);
            if (i) ss_text_put(&out, ",");
            if (cell.known && ss_type_is_text(schema->columns[i].type)) {
                write_csv_text(&out, &scratch, schema->columns[i].type, cell.text);
            } else if (cell.known) {
                write_plain(&out, schema->columns[i].type, cell);
            }
        }
        ss_text_put(&out, "\n");
        ss_flush(file, &out);
    }
    ss_flush(file, &out);
    const bool ok = ss_text_free(&scratch);
    return ss_text_free(&out) && ok;
}
