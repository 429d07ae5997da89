#include "analyze/job/ops.h"
#include "base/units.h"
#include "views/job/hooks.h"
#include "views/job/text.h"
#include "views/ops/model.h"
#include "views/ops/notes.h"
#include "views/ops/table.h"
#include "views/views.h"

typedef struct {
    int64_t steps, executions, total_ns, flops;
    double flops_coverage;
} ops_summary;

static const ss_column ops_summary_columns[] = {
    SS_COLUMN(ops_summary, steps, SS_TYPE_COUNT, SS_SHOWN, "Steps", "The selected steps"),
    SS_COLUMN(ops_summary, executions, SS_TYPE_COUNT, SS_SHOWN, "Executions", "Of all ops together"),
    SS_COLUMN(ops_summary, total_ns, SS_TYPE_DURATION, SS_SHOWN, "Total", "Of all ops together"),
    SS_COLUMN(ops_summary, flops, SS_TYPE_FLOPS, SS_SHOWN, "FLOPs",
              "Of all ops where they are known; null if a product is not among those"),
    SS_COLUMN(ops_summary, flops_coverage, SS_TYPE_SHARE, SS_SHOWN, "Covered",
              "The share of total_ns whose FLOPs are known"),
};
static const ss_schema ops_summary_schema = {SS_SCHEMA("summary", ops_summary, ops_summary_columns), .single = true};

static bool add_summary(ss_table *table, int64_t steps, const ss_amounts *all) {
    return ss_table_add(table, &(ops_summary){.steps = steps,
                                              .executions = all->executions,
                                              .total_ns = all->total_ns,
                                              .flops = ss_known_flops(all),
                                              .flops_coverage = ss_share_of(all->counted_ns, all->total_ns)});
}

static bool summarise_ops(const ss_selection *selection, const ss_op_total *totals, ss_result *result) {
    const ss_amounts all = ss_all_amounts(selection->profile, totals);
    if (selection->step_count) {
        result->caption =
            ss_result_format(result, "%s · %s of op time per step", ss_describe_selection(selection, result),
                             ss_duration_phrase(all.total_ns / selection->step_count).text);
    }
    ss_table *table = ss_result_add_table(result, &ops_summary_schema);
    table->quiet = true;
    return add_summary(table, selection->step_count, &all);
}

static bool view_model_ops(const ss_profile *profile, const ss_query *query, ss_result *result, ss_error *err) {
    ss_model_totals totals;
    if (!ss_tabulate_model(profile, query, &query->grouping, result, &totals, err)) return false;
    result->caption = ss_describe_model(profile, totals, result);
    ss_table *table = ss_result_add_table(result, &ops_summary_schema);
    table->quiet = true;
    return ss_table_add(table, &(ops_summary){.total_ns = SS_UNKNOWN, .flops = totals.flops, .flops_coverage = NAN});
}

static bool view_ops(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err) {
    if (selection->profile->model.graph != SS_NONE) return view_model_ops(selection->profile, query, result, err);
    ss_op_total *totals = ss_sum_ops(selection);
    const bool ok = totals && ss_tabulate_ops(selection, totals, query->grouping, result) &&
                    summarise_ops(selection, totals, result) && ss_note_flops(selection, totals, result);
    if (ok) ss_note_untraced_gpus(selection, result);
    if (ok) ss_note_estimated_limits(selection, result);
    if (ok && query->grouping.by == SS_BY_LINE) ss_note_lines(selection, totals, result);
    free(totals);
    return ok;
}

static bool summarise_worker(const ss_job_worker *worker, ss_job *job) {
    const ss_selection *selection = worker->selection;
    ss_op_total *totals = ss_sum_ops(selection);
    const bool ok = totals && ss_job_add_ops(job, selection, totals, worker->query->grouping);
    if (ok) ss_note_untraced_gpus(selection, worker->notes);
    if (ok && worker->query->grouping.by == SS_BY_LINE) ss_note_lines(selection, totals, worker->notes);
    free(totals);
    return ok;
}

static bool present_job(const ss_job *job, const ss_view *view, const ss_query *query, ss_result *result,
                        ss_error *err) {
    (void)err;
    const int64_t steps = ss_job_counter(job, SS_COUNTER_STEPS);
    ss_amounts all;
    ss_worker_comparison comparison = {0};
    const bool ok = ss_add_empty_tables(view, query, result) &&
                    ss_fill_job_ops(job, query->grouping.by, ss_result_table(result, "ops"), &all) &&
                    ss_compare_workers(job, &comparison);
    if (ok) {
        ss_table *summary = ss_result_table(result, "summary");
        summary->count = 0;
        ss_show_amounts(ss_result_table(result, "ops"), &all);
        result->failed |= !add_summary(summary, steps, &all);
        result->caption = ss_result_format(result, "%s · %s of op time per step", ss_describe_job(&comparison, result),
                                           ss_duration_phrase(all.total_ns / ss_max(steps, 1)).text);
        ss_result_note(result, "The medians and percentiles of a job's ops are estimates, to within 1%%.");
        if (all.total_ns)
            ss_result_note(result, "FLOPs cover %s of op time.",
                           ss_share_phrase(ss_share_of(all.counted_ns, all.total_ns)).text);
    }
    ss_worker_comparison_free(&comparison);
    return ok;
}

static const ss_job_hooks job_hooks = {.summarise = summarise_worker, .present = present_job};

const ss_view ss_ops_view = {
    .name = "ops",
    .summary = "Time and FLOPs by type, name, scope, line or device",
    .description =
        "Sums op time over the warm steps of the main kind, slowest first. Runs and FLOPs are totals over those "
        "steps. If an iteration has calls of other kinds too, they count as often as they are made. A gradient op "
        "counts toward the source line of its forward op.",
    .examples = "stepscope ops --by line my-recording\nstepscope ops --by scope --depth 2 my-recording\n"
                "stepscope ops --by name --step 3 --sort flops --top 10 my-recording\n"
                "stepscope ops --device '.*task:1.*' --csv logs > ops.csv\n",
    .uses = SS_USES_STEPS | SS_USES_DEVICE | SS_USES_GROUPING | SS_USES_BATCH_SIZE | SS_USES_SHAPES,
    .coverage = SS_ITERATION,
    .main_table = "ops",
    .run = view_ops,
    .job = &job_hooks,
    .in_page = SS_PAGE_EACH_GROUPING,
};
