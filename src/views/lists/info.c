/* The files behind the profile, what was left out of them, and its devices, kinds of call and processes. */
#include <math.h>

#include "base/units.h"
#include "model/device.h"
#include "views/views.h"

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

typedef struct {
    const char *device, *kind;
    int64_t executions;
} device_row;

static const ss_column device_columns[] = {
    SS_COLUMN(device_row, device, SS_TYPE_TEXT, SS_SHOWN, "Device", "TensorFlow's name for it"),
    SS_COLUMN(device_row, kind, SS_TYPE_TEXT, SS_SHOWN, "Kind", "cpu or gpu"),
    SS_COLUMN(device_row, executions, SS_TYPE_COUNT, SS_SHOWN, "Executions", "In all steps"),
};
static const ss_schema device_schema = {SS_SCHEMA("devices", device_row, device_columns)};

typedef struct {
    const char *kind, *run, *line, *fetches;
    int64_t calls, steps, parameters, inter_op_threads, intra_op_threads;
    bool main;
} kind_row;

static const ss_column kind_columns[] = {
    SS_COLUMN(kind_row, kind, SS_TYPE_TEXT, SS_SHOWN, "Kind", "The name that --kind takes"),
    SS_COLUMN(kind_row, main, SS_TYPE_FLAG, SS_SHOWN, "Main", "Whether aggregates cover it by default"),
    SS_COLUMN(kind_row, calls, SS_TYPE_COUNT, SS_SHOWN, "Calls", "Calls made, traced or not; only in recordings"),
    SS_COLUMN(kind_row, steps, SS_TYPE_COUNT, SS_SHOWN, "Steps", "Traced steps"),
    SS_COLUMN(kind_row, parameters, SS_TYPE_COUNT, SS_SHOWN, "Parameters", "Trainable parameters of its graph"),
    SS_COLUMN(kind_row, run, SS_TYPE_TEXT, SS_HIDDEN, "Run", "The recording or the folder that it is in"),
    SS_COLUMN(kind_row, line, SS_TYPE_TEXT, SS_IF_ROOM, "Called at", "Where the program makes the call"),
    SS_COLUMN(kind_row, inter_op_threads, SS_TYPE_COUNT, SS_IF_ROOM, "Inter-op",
              "From the ConfigProto; 0 lets TensorFlow choose"),
    SS_COLUMN(kind_row, intra_op_threads, SS_TYPE_COUNT, SS_IF_ROOM, "Intra-op",
              "From the ConfigProto; 0 lets TensorFlow choose"),
    SS_COLUMN(kind_row, fetches, SS_TYPE_TEXT, SS_IF_ROOM, "Fetches", "The first few of what the call asks for"),
};
static const ss_schema kind_schema = {SS_SCHEMA("kinds", kind_row, kind_columns)};

typedef struct {
    const char *process, *fact, *value;
} fact_row;

static const ss_column fact_columns[] = {
    SS_COLUMN(fact_row, process, SS_TYPE_TEXT, SS_SHOWN, "Process", "The recorded process"),
    SS_COLUMN(fact_row, fact, SS_TYPE_TEXT, SS_SHOWN, "Fact", "Something about it or its machine"),
    SS_COLUMN(fact_row, value, SS_TYPE_TEXT, SS_SHOWN, "Value", "As text"),
};
static const ss_schema fact_schema = {SS_SCHEMA("facts", fact_row, fact_columns)};

typedef struct {
    const char *run;
    double cores, flops_per_second, cache_bytes_per_second, memory_bytes_per_second;
} limit_row;

static const ss_column limit_columns[] = {
    SS_COLUMN(limit_row, run, SS_TYPE_TEXT, SS_HIDDEN, "Run", "The recording"),
    SS_COLUMN(limit_row, cores, SS_TYPE_EXACT_REAL, SS_SHOWN, "Cores", "One, or all that were usable"),
    SS_COLUMN(limit_row, flops_per_second, SS_TYPE_FLOP_RATE, SS_SHOWN, "FLOP/s", "Of float32"),
    SS_COLUMN(limit_row, cache_bytes_per_second, SS_TYPE_BYTE_RATE, SS_SHOWN, "Cache B/s",
              "Read and written in the cores' own caches"),
    SS_COLUMN(limit_row, memory_bytes_per_second, SS_TYPE_BYTE_RATE, SS_SHOWN, "Memory B/s",
              "Read and written in main memory"),
};
static const ss_schema limit_schema = {SS_SCHEMA("limits", limit_row, limit_columns)};

enum { USUAL_SKIPPED_ROWS = 10, USUAL_FACT_ROWS = 30 };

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
        rows[i].skipped = ss_skipped_records(source);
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

static bool list_devices(const ss_selection *selection, ss_result *result) {
    const ss_profile *profile = selection->profile;
    ss_table *table = ss_result_add_table(result, &device_schema);
    table->title = "Devices";
    int64_t *executions = SS_NEW_ARRAY(int64_t, profile->devices.count);
    bool ok = executions != NULL;
    for (uint32_t step = 0; ok && step < profile->steps.count; step++) {
        SS_EACH(i, profile->steps.items[step].executions) {
            executions[ss_op_of(profile, i)->device] += ss_runs_of(&profile->executions.items[i]);
        }
    }
    for (uint32_t i = 0; ok && i < profile->devices.count; i++) {
        const ss_device *device = &profile->devices.items[i];
        const device_row row = {.device = ss_text_at(profile, device->name),
                                .kind = ss_device_kind_text(device->kind),
                                .executions = executions[i]};
        ok = !selection->devices[i] || ss_table_add(table, &row);
    }
    free(executions);
    return ok;
}

static bool list_kinds(const ss_profile *profile, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &kind_schema);
    table->title = "Kinds of call";
    if (profile->runs.count > 1) ss_table_show(table, "run", SS_SHOWN, NULL);
    for (uint32_t i = 0; i < profile->kinds.count; i++) {
        const ss_kind *kind = &profile->kinds.items[i];
        const kind_row row = {
            .kind = ss_text_at(profile, kind->name),
            .main = i == profile->main_kind,
            .run = ss_text_at(profile, profile->runs.items[kind->run].name),
            .line = ss_line_text(result, profile, kind->frame),
            .fetches = ss_text_or_null(profile, kind->fetches),
            .calls = kind->call_count ? kind->call_count : SS_UNKNOWN,
            .steps = kind->step_count,
            .parameters = kind->parameters,
            .inter_op_threads = kind->inter_op_threads,
            .intra_op_threads = kind->intra_op_threads,
        };
        if (!ss_table_add(table, &row)) return false;
    }
    return true;
}

static bool list_facts(const ss_profile *profile, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &fact_schema);
    table->title = "Processes";
    table->usual_rows = USUAL_FACT_ROWS;
    for (uint32_t p = 0; p < profile->processes.count; p++) {
        const ss_process *process = &profile->processes.items[p];
        SS_EACH(i, process->facts) {
            const fact_row row = {.process = ss_text_at(profile, process->name),
                                  .fact = ss_text_at(profile, profile->facts.items[i].name),
                                  .value = ss_text_at(profile, profile->facts.items[i].value)};
            if (!ss_table_add(table, &row)) return false;
        }
    }
    return true;
}

static bool add_limit(ss_table *table, const char *run, double cores, const double *rates) {
    return ss_table_add(table, &(limit_row){.run = run,
                                            .cores = cores,
                                            .flops_per_second = rates[SS_LIMIT_FLOPS],
                                            .cache_bytes_per_second = rates[SS_LIMIT_CACHE],
                                            .memory_bytes_per_second = rates[SS_LIMIT_MEMORY]});
}

static bool list_limits(const ss_profile *profile, ss_result *result) {
    static const double unknown[SS_LIMIT_COUNT] = {NAN, NAN, NAN};
    ss_table *table = ss_result_add_table(result, &limit_schema);
    table->title = "The machine's limits";
    if (profile->runs.count > 1) ss_table_show(table, "run", SS_SHOWN, NULL);
    for (const ss_run *run = profile->runs.items; run != SS_END(profile->runs); run++) {
        const ss_machine_limits *limits = &run->limits;
        const char *name = ss_text_at(profile, run->name);
        if (!ss_has_limits(limits)) continue;
        if (limits->cores > 1 && !add_limit(table, name, 1, limits->one_core)) return false;
        const double *rates = ss_lacks_all_cores(limits) ? unknown : limits->all_cores;
        if (!add_limit(table, name, limits->cores, rates)) return false;
    }
    return true;
}

static bool view_info(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err) {
    (void)query, (void)err;
    const ss_profile *profile = selection->profile;
    return list_read(profile, result) && list_skipped(profile, result) && list_devices(selection, result) &&
           list_kinds(profile, result) && list_facts(profile, result) && list_limits(profile, result);
}

const ss_view ss_info_view = {
    .name = "info",
    .summary = "The files, devices, kinds of call and machines in the input",
    .description = "Shows what was read, what was skipped and why, and what the input is a profile of.",
    .examples = "stepscope info my-recording\nstepscope info --table kinds --csv my-recording\n",
    .uses = SS_USES_DEVICE,
    .coverage = SS_LIST,
    .main_table = "inputs",
    .run = view_info,
    .lists_skipped = true,
};
