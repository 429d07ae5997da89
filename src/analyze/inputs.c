/* The files behind the profile, and what was left out of them. */
#include "analyze/lists.h"
#include "base/units.h"

typedef struct {
    const char *path, *format;
    int64_t size_bytes, steps, nodes, skipped;
} input_row;

static const ss_column input_columns[] = {
    SS_COLUMN(input_row, path, SS_TYPE_TEXT, SS_SHOWN, "Path", "The file"),
    SS_COLUMN(input_row, format, SS_TYPE_TEXT, SS_SHOWN, "Format", "What its contents were found to be"),
    SS_COLUMN(input_row, size_bytes, SS_TYPE_BYTES, SS_SHOWN, "Size", "Its size on disk"),
    SS_COLUMN(input_row, steps, SS_TYPE_COUNT, SS_SHOWN, "Steps", "The steps taken from it"),
    SS_COLUMN(input_row, nodes, SS_TYPE_COUNT, SS_SHOWN, "Nodes", "The nodes of its largest graph or log"),
    SS_COLUMN(input_row, skipped, SS_TYPE_COUNT, SS_SHOWN, "Skipped", "The records in it that were not used"),
};
static const ss_schema input_schema = {SS_SCHEMA("inputs", input_row, input_columns)};

typedef struct {
    const char *path, *reason;
    int64_t records;
} skipped_row;

static const ss_column skipped_columns[] = {
    SS_COLUMN(skipped_row, path, SS_TYPE_TEXT, SS_SHOWN, "Path", "The file"),
    SS_COLUMN(skipped_row, records, SS_TYPE_COUNT, SS_SHOWN, "Records", "How many were skipped; null for a whole file"),
    SS_COLUMN(skipped_row, reason, SS_TYPE_TEXT, SS_SHOWN, "Reason", "Why"),
};
static const ss_schema skipped_schema = {SS_SCHEMA("skipped", skipped_row, skipped_columns)};

enum { USUAL_SKIPPED_ROWS = 10 };

static int64_t skipped_in(const ss_source *source) {
    int64_t count = 0;
    for (int reason = 0; source->format && reason < SS_SKIP_REASON_COUNT; reason++) count += source->skipped[reason];
    return count;
}

static bool list_read(const ss_profile *profile, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &input_schema);
    table->title = "Inputs";
    input_row *rows = SS_NEW_ARRAY(input_row, profile->sources.count);
    if (!rows) return false;
    for (uint32_t i = 0; i < profile->step_count; i++) rows[profile->steps.items[i].source].steps++;
    for (uint32_t i = 0; i < profile->graphs.count; i++) {
        input_row *row = &rows[profile->graphs.items[i].source];
        row->nodes = ss_max(row->nodes, profile->graphs.items[i].nodes.count);
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < profile->sources.count; i++) {
        const ss_source *source = &profile->sources.items[i];
        rows[i].path = ss_text_at(profile, source->path);
        rows[i].format = source->format;
        rows[i].size_bytes = source->size_bytes;
        rows[i].skipped = skipped_in(source);
        ok = !source->format || ss_table_add(table, &rows[i]);
    }
    free(rows);
    return ok;
}

static bool list_skipped(const ss_profile *profile, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &skipped_schema);
    table->title = "Skipped";
    table->usual_rows = USUAL_SKIPPED_ROWS;
    for (uint32_t i = 0; i < profile->sources.count; i++) {
        const ss_source *source = &profile->sources.items[i];
        for (ss_skip_reason reason = 0; source->format && reason < SS_SKIP_REASON_COUNT; reason++) {
            const skipped_row row = {.path = ss_text_at(profile, source->path),
                                     .reason = ss_skip_reason_text(reason),
                                     .records = source->skipped[reason]};
            if (row.records && !ss_table_add(table, &row)) return false;
        }
    }
    for (uint32_t i = 0; i < profile->sources.count; i++) {
        const ss_source *source = &profile->sources.items[i];
        const skipped_row row = {.path = ss_text_at(profile, source->path),
                                 .reason = ss_text_at(profile, source->problem),
                                 .records = SS_UNKNOWN};
        if (!source->format && !ss_table_add(table, &row)) return false;
    }
    return true;
}

bool ss_list_inputs(const ss_profile *profile, ss_result *result) {
    return list_read(profile, result) && list_skipped(profile, result);
}

void ss_note_skipped(const ss_profile *profile, ss_result *result) {
    int64_t records = 0;
    int64_t files = 0;
    for (uint32_t i = 0; i < profile->sources.count; i++) {
        records += skipped_in(&profile->sources.items[i]);
        files += !profile->sources.items[i].format;
    }
    if (!records && !files) return;
    ss_result_note(result, "Skipped %s%s%s; `stepscope info` says why.",
                   records ? ss_plural_phrase(records, "record").text : "", records && files ? " and " : "",
                   files ? ss_plural_phrase(files, "other file").text : "");
}
