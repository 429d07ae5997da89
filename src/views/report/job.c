#include "views/report/job.h"

#include "advise/registry.h"
#include "advise/rules/straggler.h"
#include "analyze/job/ops.h"
#include "analyze/run/hangs/hang.h"
#include "analyze/run/phases.h"
#include "base/stats.h"
#include "views/advice/table.h"
#include "views/job/tables.h"
#include "views/job/text.h"
#include "views/ops/notes.h"
#include "views/ops/table.h"

enum { ROWS_KEPT = 10, WORKERS_SHOWN = 6 };

/* How the rows that the workers have for one thing become one row. */
typedef enum { MEDIANS, MEAN_TIME, TOTAL_TIME, GREATEST } merge_method;

typedef struct {
    const char *table;
    merge_method how;
    const char *key, *subkey, *weight; /* Columns. */
    const char *title;                 /* For MEAN_TIME. The sum follows it. */
} merge_rule;

static const merge_rule merge_rules[] = {
    {"summary", MEDIANS, "", "", "steps", NULL},
    {"timing", MEDIANS, "measure", "", "count", NULL},
    {"phases", MEAN_TIME, "phase", "", "total_ns", "The phases of a mean worker's run of"},
    {"breakdown", MEAN_TIME, "part", "", "per_step_ns", "The parts of a mean worker's step of"},
    {"concurrency", TOTAL_TIME, "at_least", "", "total_ns", NULL},
    {"allocators", GREATEST, "device", "allocator", "peak_bytes", NULL},
    {"advice", GREATEST, "rule", "line", "saved_ns", NULL},
};

enum { ADVICE_RULE = SS_COUNT(merge_rules) - 1 };

static ss_cell cell_of(const ss_table *table, uint32_t row, const char *column) {
    return ss_table_has_column(table, column) ? ss_table_cell(table, row, ss_table_column(table, column))
                                              : (ss_cell){0};
}

static void set(ss_table *table, uint32_t row, const char *column, ss_cell cell) {
    ss_table_set(table, row, ss_table_column(table, column), cell);
}

/* Measures and parts keep their usual order, since keys are sorted. */
static const char *key_of(ss_cell cell, ss_result *result) {
    static const char order[] =
        " period untraced call traced call span python call-overhead input compute transfer idle unknown ";
    if (!cell.text) return ss_result_format(result, "%lld", (long long)cell.integer);
    const char *place = strstr(order, ss_result_format(result, " %s ", cell.text));
    return ss_result_format(result, "%td %s", place ? place - order : 0, cell.text);
}

static bool add_report_rows(ss_job *job, const merge_rule *rule, const char *origin, ss_result *own) {
    const ss_table *table = ss_result_table(own, rule->table);
    ss_text packed = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && table && i < table->count; i++) {
        ss_cell weight = cell_of(table, i, rule->weight);
        /* A finding in bare traces has only the gain of a step. */
        if (!weight.known && rule->how == GREATEST) weight = cell_of(table, i, "speedup");
        packed.size = 0;
        ss_row_pack(table, i, &packed);
        ok = ss_job_add(job, SS_JOB_REPORT_ROWS,
                        &(ss_report_row){.table = rule->table,
                                         .key = key_of(cell_of(table, i, rule->key), own),
                                         .subkey = rule->how == MEDIANS ? origin : cell_of(table, i, rule->subkey).text,
                                         .workers = 1,
                                         .amount = ss_max(weight.integer, 0),
                                         .weight = weight.real > 0 ? ss_round(weight.real * 1e6) : weight.integer,
                                         .worker = origin,
                                         .packed = ss_text_string(&packed)});
    }
    return ss_text_free(&packed) && ok;
}

static bool add_hotspots(const ss_job_worker *worker, ss_job *job) {
    const ss_selection *selection = worker->selection;
    ss_op_total *totals = ss_sum_ops(selection);
    const bool ok = totals && ss_job_add_ops(job, selection, totals, (ss_grouping_options){.by = SS_BY_TYPE}) &&
                    ss_job_add_ops(job, selection, totals, (ss_grouping_options){.by = SS_BY_LINE});
    if (ok) {
        ss_note_untraced_gpus(selection, worker->notes);
        ss_note_lines(selection, totals, worker->notes);
    }
    free(totals);
    return ok;
}

/* A worker that waits for a peer does not hang while another is still at work, which only the whole job shows. */
static bool add_waits(const ss_job_worker *worker, ss_stall stall, ss_job *job) {
    const ss_profile *profile = worker->selection->profile;
    const char *state = NULL;
    if (stall.verdict == SS_HANG && stall.cause == SS_HANG_PEER) state = "awaits peer";
    if (stall.verdict == SS_HANG && !ss_awaits_another(stall.cause)) state = "hangs itself";
    if (profile->statuses.count == 1 && ss_keeps_peers_waiting(profile, profile->statuses.items[0])) state = "at work";
    return !state ||
           ss_job_add(job, SS_JOB_REPORT_ROWS,
                      &(ss_report_row){.table = state, .key = worker->origin, .workers = 1, .worker = worker->origin});
}

/* In the order of a merged table. A `wanted` row with no key fits every row of its table. */
static int compare_rows(const void *wanted, const void *row) {
    const ss_report_row *a = wanted;
    const ss_report_row *b = row;
    const int order = strverscmp(a->table, b->table);
    return order || !a->key ? order : strverscmp(a->key, b->key);
}

/* Of any worker, if `origin` is NULL. The job has some rows. */
static bool has_state(const ss_job *job, const char *state, const char *origin) {
    return bsearch(&(ss_report_row){.table = state, .key = origin}, ss_job_row(job, SS_JOB_REPORT_ROWS, 0),
                   ss_job_row_count(job, SS_JOB_REPORT_ROWS), sizeof(ss_report_row), compare_rows) != NULL;
}

static bool summarise_worker(const ss_job_worker *worker, ss_job *job) {
    const ss_profile *profile = worker->selection->profile;
    const ss_query query = {.filter = worker->query->filter, .has_top = true};
    if (profile->runs.items[ss_run_in_focus(worker->selection)].was_killed)
        ss_result_note(worker->notes, "A member of the job was killed with SIGKILL.");
    ss_result own = {0};
    ss_error err = {0};
    bool ok = add_hotspots(worker, job) && add_waits(worker, ss_find_stall(profile, SS_NONE), job) &&
              ss_view_run(worker->view, profile, &query, &own, &err);
    for (size_t i = 0; ok && i < SS_COUNT(merge_rules); i++)
        ok = add_report_rows(job, &merge_rules[i], worker->origin, &own);
    ok = ok && !own.failed;
    ss_result_free(&own);
    return ok;
}

/* One that hangs or ran out of memory before its first call is why the job stopped. */
static bool summarise_idle(const ss_job_worker *worker, ss_job *job) {
    const ss_profile *profile = worker->selection->profile;
    ss_shortage shortage;
    bool ok = ss_measure_shortage(profile, ss_run_in_focus(worker->selection), SS_NONE, 0, &shortage);
    free(shortage.holdings.items);
    const ss_stall stall = ss_find_stall(profile, SS_NONE);
    ok = ok && add_waits(worker, stall, job);
    if (!ok || !(ss_is_fatal(&shortage) || stall.verdict == SS_HANG)) return ok;
    ss_result own = {0};
    ss_error err = {0};
    ok = ss_view_run(worker->view, profile, &(ss_query){.has_top = true}, &own, &err);
    ss_table *advice = ss_result_table(&own, "advice");
    if (advice) ss_table_keep_top(advice, 1);
    ok = ok && add_report_rows(job, &merge_rules[ADVICE_RULE], worker->origin, &own) && !own.failed;
    ss_result_free(&own);
    return ok;
}

static bool add_packed(ss_table *table, const ss_report_row *reported, ss_result *result) {
    void *row = calloc(1, table->schema->row_size);
    ss_bytes packed = ss_bytes_of(reported->packed);
    const bool ok = row && ss_row_unpack(table->schema, &packed, &result->arena, row) && ss_table_add(table, row);
    free(row);
    return ok;
}

/* Leaves in the row `first` the sum of each count, and the median of each other number, of the rows from there on. */
static bool keep_medians(ss_table *table, uint32_t first) {
    int64_t *values = SS_NEW_ARRAY(int64_t, table->count - first);
    for (size_t column = 0; values && column < table->schema->column_count; column++) {
        const ss_column *declared = &table->schema->columns[column];
        const bool is_real = ss_type_is_real(declared->type);
        size_t count = 0;
        int64_t sum = 0;
        for (uint32_t row = first; !ss_type_is_text(declared->type) && row < table->count; row++) {
            const ss_cell cell = ss_table_cell(table, row, column);
            if (cell.known)
                sum = ss_add(sum, values[count++] = ss_max(is_real ? ss_round(cell.real * 1e9) : cell.integer, 0));
        }
        if (count == 0) continue;
        const bool is_summed = ss_lists_word(" steps calls count ", ss_bytes_of(declared->name));
        const bool is_highest = strcmp(declared->name, "max_concurrency") == 0;
        const int64_t value = is_summed ? sum : ss_quantile(values, count, is_highest ? 1 : 0.5);
        ss_table_set(table, first, column, (ss_cell){.integer = value, .real = (double)value / 1e9});
    }
    table->count = first + 1;
    free(values);
    return values != NULL;
}

/* Returns the sum of the times. */
static int64_t set_shares(ss_table *table, const char *time_column) {
    int64_t all_ns = 0;
    for (uint32_t i = 0; i < table->count; i++) all_ns = ss_add(all_ns, cell_of(table, i, time_column).integer);
    for (uint32_t i = 0; i < table->count; i++)
        set(table, i, "share", (ss_cell){.real = ss_share_of(cell_of(table, i, time_column).integer, all_ns)});
    return all_ns;
}

/* What a worker's own report says of the ops that the straggler's finding explains would only mislead. */
static bool is_explained(const ss_worker_comparison *comparison, const ss_table *advice, uint32_t row) {
    const ss_slow_op *slow_op = ss_main_slow_op(comparison);
    const ss_cost *const costs[] = {slow_op ? slow_op->cost : NULL, comparison->barrier};
    const ss_rule *rule = ss_rule_find(cell_of(advice, row, "rule").text);
    /* One worker's report cannot speak for the job. */
    if (!rule || rule->subject == SS_SUBJECT_WORKERS) return true;
    const char *line = cell_of(advice, row, "line").text;
    const char *ops = cell_of(advice, row, "ops").text;
    const ss_bytes first_op = ops ? (ss_bytes){ops, strcspn(ops, SS_NAME_SEPARATOR)} : SS_NO_BYTES;
    const bool waits_in_python = comparison->worst && comparison->barrier && ss_is_between_calls(comparison->barrier);
    bool is_same = waits_in_python && strcmp(rule->name, "python-gap") == 0;
    for (size_t i = 0; i < 2; i++)
        is_same |= costs[i] &&
                   (ss_is(first_op, costs[i]->name) || (line && costs[i]->line && strcmp(line, costs[i]->line) == 0));
    return is_same && !rule->can_end_run;
}

static bool move_to_front(ss_table *table, uint32_t row) {
    ss_keyed *order = SS_NEW_ARRAY(ss_keyed, table->count);
    for (uint32_t i = 0; order && i < table->count; i++) order[i] = (ss_keyed){i != row, i};
    const bool ok = order && ss_sort_rows_by(order, table->rows, table->count, table->schema->row_size);
    free(order);
    return ok;
}

/* `workers` is the number of reports. */
static bool fill(const ss_worker_comparison *comparison, const merge_rule *rule, int64_t workers, ss_table *table,
                 ss_result *result) {
    const ss_job *job = comparison->job;
    const bool is_advice = strcmp(rule->table, "advice") == 0;
    const uint32_t count = ss_job_row_count(job, SS_JOB_REPORT_ROWS);
    bool ok = true;
    for (uint32_t i = 0, first = table->count; ok && i < count; i++) {
        const ss_report_row *reported = ss_job_row(job, SS_JOB_REPORT_ROWS, i);
        if (strcmp(reported->table, rule->table) != 0) continue;
        if (!add_packed(table, reported, result)) return false;
        const uint32_t row = table->count - 1;
        const ss_rule *finder = is_advice ? ss_rule_find(cell_of(table, row, "rule").text) : NULL;
        const bool is_hang = finder && finder->stop == SS_STOP_STUCK;
        const bool awaits_peer = is_hang && has_state(job, "awaits peer", reported->worker);
        if ((awaits_peer && has_state(job, "at work", NULL)) || (is_advice && is_explained(comparison, table, row))) {
            table->count--;
            continue;
        }
        if (rule->how == MEAN_TIME || rule->how == TOTAL_TIME)
            set(table, row, rule->weight,
                (ss_cell){.integer = reported->amount / (rule->how == MEAN_TIME ? workers : 1)});
        if (is_advice)
            set(table, row, "evidence",
                (ss_cell){.text = ss_result_format(result, "On %lld of %lld workers. In %s: %s",
                                                   (long long)reported->workers,
                                                   (long long)ss_max(workers, reported->workers), reported->worker,
                                                   cell_of(table, row, "evidence").text)});
        /* The hang that is nearest the cause comes first. */
        if (is_hang && has_state(job, "hangs itself", reported->worker)) ok = move_to_front(table, row);
        /* These count from the start of one worker's recording. */
        if (rule->how == GREATEST) {
            set(table, row, "time_ns", (ss_cell){.integer = SS_UNKNOWN});
            set(table, row, "step", (ss_cell){.integer = SS_UNKNOWN});
        }
        const bool is_last_of_key =
            i + 1 == count || reported[1].table != reported->table || reported[1].key != reported->key;
        if (rule->how == MEDIANS && is_last_of_key) ok = keep_medians(table, first++);
    }
    return ok;
}

static bool rank_advice(const ss_worker_comparison *comparison, ss_table *advice, ss_result *result) {
    if (comparison->worst) {
        ss_finding finding = ss_straggler_finding(comparison, result);
        finding.gain = finding.speedup;
        finding.saved_ns = NAN;
        if (!ss_add_advice_row(advice, &finding, SS_UNKNOWN)) return false;
    }
    if (!ss_order_advice(advice)) return false;
    ss_abridge_advice(advice, NULL, result);
    ss_table_keep_top(advice, ROWS_KEPT);
    return true;
}

static bool fill_ops(const ss_job *job, ss_grouping by, const ss_query *query, ss_table *table, ss_error *err) {
    const bool sorts = query->sort && !query->table && ss_table_has_column(table, query->sort);
    ss_amounts all;
    return ss_fill_job_ops(job, by, table, &all) && (!sorts || ss_table_sort(table, query->sort, err));
}

static bool fill_hotspots(const ss_job *job, const ss_query *query, ss_result *result, ss_error *err) {
    ss_table *lines = ss_result_table(result, "lines");
    ss_table *types = ss_result_table(result, "ops");
    if (!fill_ops(job, SS_BY_LINE, query, lines, err) || !fill_ops(job, SS_BY_TYPE, query, types, err)) return false;
    bool has_lines = false;
    for (uint32_t i = 0; i < lines->count; i++) has_lines |= cell_of(lines, i, "line").known;
    if (has_lines) {
        ss_table_show(types, "shapes", SS_HIDDEN, NULL);
    } else {
        lines->count = 0;
    }
    if (!query->has_top) {
        ss_table_keep_top(lines, ROWS_KEPT);
        ss_table_keep_top(types, ROWS_KEPT);
    }
    return true;
}

static bool merge_reports(const ss_worker_comparison *comparison, ss_result *result) {
    int64_t workers = 0;
    for (uint32_t i = 0; i < ss_job_row_count(comparison->job, SS_JOB_REPORT_ROWS); i++)
        workers +=
            strcmp(((const ss_report_row *)ss_job_row(comparison->job, SS_JOB_REPORT_ROWS, i))->table, "summary") == 0;
    bool ok = true;
    for (size_t i = 0; ok && workers && i < SS_COUNT(merge_rules); i++) {
        ss_table *table = ss_result_table(result, merge_rules[i].table);
        table->count = 0;
        ok = fill(comparison, &merge_rules[i], workers, table, result);
        if (merge_rules[i].how != MEAN_TIME && merge_rules[i].how != TOTAL_TIME) continue;
        const int64_t all_ns = set_shares(table, merge_rules[i].weight);
        if (merge_rules[i].how == MEAN_TIME)
            table->title = ss_result_format(result, "%s %s", merge_rules[i].title, ss_duration_phrase(all_ns).text);
    }
    ok = ok && ss_table_order(ss_result_table(result, "phases"), "total_ns");
    ss_table *timing = ss_result_table(result, "timing");
    timing->title = "The median over the workers of each figure";
    ss_table_show(timing, "meaning", SS_HIDDEN, NULL);
    ss_table *allocators = ss_result_table(result, "allocators");
    ok = ok && ss_table_order(allocators, "peak_bytes");
    ss_table_keep_top(allocators, ROWS_KEPT);
    return ok && rank_advice(comparison, ss_result_table(result, "advice"), result);
}

static bool present_job(const ss_job *job, const ss_view *report, const ss_query *query, ss_result *result,
                        ss_error *err) {
    ss_worker_comparison comparison = {0};
    const bool ok = ss_add_empty_tables(report, query, result) && ss_compare_workers(job, &comparison) &&
                    merge_reports(&comparison, result) && fill_hotspots(job, query, result, err);
    ss_table *workers = ok ? ss_tabulate_workers(&comparison, result) : NULL;
    if (workers) {
        ss_table *summary = ss_result_table(result, "summary");
        const ss_cell period = cell_of(summary, 0, "period_ns");
        const ss_cell time = period.known ? period : cell_of(summary, 0, "span_ns");
        const char *sentence = ss_describe_comparison(&comparison, result);
        result->caption = ss_describe_job(&comparison, result);
        result->headline = !time.known ? sentence
                                       : ss_result_format(result, "A %s %s on the median worker. %s",
                                                          period.known ? "step takes" : "traced step spans",
                                                          ss_duration_phrase(time.integer).text, sentence);
        result->headline = ss_lead_with_stop(result->headline, result);
        ss_table *advice = ss_result_table(result, "advice");
        advice->leads |= ss_stop_in_advice(advice) != SS_NO_STOP;
        set(summary, 0, "headline", (ss_cell){.text = result->headline});
        workers->leads = true;
        workers->usual_rows = WORKERS_SHOWN;
        result->failed |= workers->count > WORKERS_SHOWN && !ss_table_order(workers, "straggler");
        if (!query->has_top) ss_table_keep_top(workers, ROWS_KEPT);
        ss_result_note(result, "`stepscope workers` has the servers, the traffic and the clocks.");
    }
    ss_worker_comparison_free(&comparison);
    return workers != NULL;
}

const ss_job_hooks ss_report_job_hooks = {
    .summarise = summarise_worker, .summarise_idle = summarise_idle, .present = present_job};
