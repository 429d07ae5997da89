/* The one-screen answer. */
#include "advise/text/contention.h"
#include "advise/text/gpus.h"
#include "analyze/measures.h"
#include "analyze/ops/gpu_work.h"
#include "base/units.h"
#include "model/tasks.h"
#include "views/advice/table.h"
#include "views/memory/bad_end.h"
#include "views/memory/host.h"
#include "views/memory/tables.h"
#include "views/ops/model.h"
#include "views/ops/notes.h"
#include "views/ops/table.h"
#include "views/report/job.h"
#include "views/run/phases.h"
#include "views/run/tables.h"
#include "views/time/tables.h"
#include "views/views.h"

typedef struct {
    const char *kind, *headline;
    int64_t wall_ns, steps, calls, span_ns, period_ns, untraced_wall_ns, traced_wall_ns, parameters, flops,
        max_concurrency;
    double mean_concurrency;
} summary_row;

#define COLUMN(...) SS_COLUMN(summary_row, __VA_ARGS__)
static const ss_column columns[] = {
    COLUMN(kind, SS_TYPE_TEXT, SS_SHOWN, "Kind", "The kind of call that the report is about"),
    COLUMN(wall_ns, SS_TYPE_DURATION, SS_SHOWN, "Wall", "The whole run, from the start of Python to its end"),
    COLUMN(steps, SS_TYPE_COUNT, SS_SHOWN, "Steps", "The selected steps"),
    COLUMN(calls, SS_TYPE_COUNT, SS_SHOWN, "Calls", "The calls of that kind, traced or not"),
    COLUMN(span_ns, SS_TYPE_DURATION, SS_SHOWN, "Span", "Median span of the steps"),
    COLUMN(period_ns, SS_TYPE_DURATION, SS_SHOWN, "Period", "Median time from one call's start to the next"),
    COLUMN(untraced_wall_ns, SS_TYPE_DURATION, SS_SHOWN, "Untraced", "Median time of an untraced call"),
    COLUMN(traced_wall_ns, SS_TYPE_DURATION, SS_SHOWN, "Traced", "Median time of a traced call"),
    COLUMN(parameters, SS_TYPE_COUNT, SS_SHOWN, "Parameters", "Trainable parameters"),
    COLUMN(flops, SS_TYPE_FLOPS, SS_SHOWN, "FLOPs",
           "Of one step, in the ops that could be counted; null if a product could not"),
    COLUMN(mean_concurrency, SS_TYPE_REAL, SS_SHOWN, "Concurrency", "Ops running at once, averaged over the spans"),
    COLUMN(max_concurrency, SS_TYPE_COUNT, SS_SHOWN, "At most", "The most ops that ran at once"),
    COLUMN(headline, SS_TYPE_TEXT, SS_IF_ROOM, "Headline", "The report in one sentence"),
};
static const ss_schema schema = {SS_SCHEMA("summary", summary_row, columns), .single = true};

enum { HOTSPOTS_KEPT = 10, HOTSPOTS_SHOWN = 4, PHASES_SHOWN = 5, ALLOCATORS_SHOWN = 2, FINDINGS_SHOWN = 3 };
/* Past these, op times alone would mislead, so the report says so. */
static const double notable_share_outside = 0.3;
static const double notable_slowdown = 2;
static const double notable_mean = 1.5;

typedef struct {
    const ss_selection *selection;
    ss_result *result;
    uint32_t kind;
    ss_measures measures;
    ss_run_phases phases;
    const char *verdict;                   /* Its sentence, if there is no finding for it to stand over. */
    const ss_ops_row *top_type, *top_line; /* NULL where there is none. */
} report;

static const char *write_caption(const report *state) {
    const ss_profile *profile = state->selection->profile;
    if (state->kind == SS_NONE) return NULL;
    const ss_kind *kind = &profile->kinds.items[state->kind];
    ss_text text = {0};
    ss_text_put(&text, ss_describe_selection(state->selection, state->result));
    if (kind->call_count && state->selection->kind == state->kind && state->selection->companions.count == 0) {
        ss_text_format(&text, ", traced out of %s", ss_plural_phrase(kind->call_count, "call").text);
        if (kind->frame != SS_NONE) ss_text_format(&text, " at %s", ss_line_text(state->result, profile, kind->frame));
    }
    if (kind->parameters != SS_UNKNOWN)
        ss_text_format(&text, " · %s", ss_plural_phrase(kind->parameters, "parameter").text);
    int64_t processes = 0;
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        if (profile->processes.items[i].run != kind->run || processes++ > 0) continue;
        const char *version = ss_process_fact(profile, i, "tensorflow");
        const char *cores = ss_process_fact(profile, i, "usable_cores");
        if (version) ss_text_format(&text, " · TensorFlow %s", version);
        if (cores) ss_text_format(&text, " · %s core%s", cores, strcmp(cores, "1") == 0 ? "" : "s");
    }
    if (processes > 1) ss_text_format(&text, " · %s processes", ss_count_phrase(processes).text);
    return ss_result_take(state->result, &text);
}

static void write_hotspot(ss_text *text, const report *state) {
    const ss_ops_row *top = state->top_line ? state->top_line : state->top_type;
    const ss_part part = ss_leading_part(&state->measures.usage);
    if (part == SS_PART_COMPUTE ? ss_is_mostly_launching(&state->measures.usage.occupancy) : part != SS_PART_CALL) {
        ss_text_put(text, "; ");
        ss_write_part(text, &state->measures.usage, part);
        return;
    }
    if (!top) return;
    const bool waits = top->wait_ns > top->total_ns / 2;
    ss_text_format(text, "; %s of op time goes to ", ss_share_phrase(top->share).text);
    if (state->top_line) {
        ss_text_format(text, "%s, mostly %s%s", top->name, waits ? "waiting in " : "", top->type);
    } else {
        ss_text_format(text, "%s%s", waits ? "waiting in " : "", top->name);
    }
}

/* Among a few uneven calls on one thread, the median call can be longer than the median period too. Thinning may have
 * left out the calls that overlap, but then there are enough for the medians to be trusted. */
static bool calls_may_overlap(const ss_profile *profile, uint32_t kind) {
    for (uint32_t process = 0; process < profile->processes.count; process++) {
        int64_t end_ns = INT64_MIN;
        SS_EACH_CALL(i, profile, process) {
            const ss_call *call = &profile->calls.items[i];
            if (call->kind != kind) continue;
            if (call->start_ns < end_ns || call->left_out > 0) return true;
            end_ns = ss_end_of_call(call);
        }
    }
    return false;
}

static void write_period(ss_text *text, const report *state, const ss_spread *period, const ss_spread *wall) {
    const ss_selection *selection = state->selection;
    double calls = selection->calls;
    for (uint32_t i = 0; i < selection->companions.count; i++) calls += selection->companions.items[i].calls;
    const double outside = 1 - ss_share_of(wall->median, period->median);
    if (outside <= -notable_share_outside && calls_may_overlap(selection->profile, state->measures.usage.kind)) {
        ss_text_format(text, "A call takes %s, and overlapping threads start one every %s",
                       ss_duration_phrase(wall->median).text, ss_duration_phrase(period->median).text);
    } else if (selection->companions.count) {
        ss_text_format(text, "An iteration of %s takes %s", ss_plural_phrase(ss_round(calls), "call").text,
                       ss_duration_phrase(period->median).text);
        if (ss_share_of(period->mean, period->median) >= notable_mean)
            ss_text_format(text, ", but a few slow ones raise the mean to %s", ss_duration_phrase(period->mean).text);
    } else if (ss_share_of(period->mean, period->median) >= notable_mean) {
        ss_text_format(text, "A typical step takes %s, but a few slow ones raise the mean to %s",
                       ss_duration_phrase(period->median).text, ss_duration_phrase(period->mean).text);
    } else {
        ss_text_format(text, "A step takes %s", ss_duration_phrase(period->median).text);
    }
}

/* In a bare trace, a call that only launches its kernels says little of the step. */
static bool returns_early(const report *state, const ss_spread *wall) {
    const ss_spread *span = &state->measures.usage.timing.span;
    return state->selection->profile->calls.count == 0 && span->count && span->median > wall->median;
}

static const char *write_headline(const report *state) {
    const ss_timing *timing = &state->measures.usage.timing;
    const ss_spread *wall = timing->untraced_wall.count ? &timing->untraced_wall : &timing->traced_wall;
    ss_text text = {0};
    if (timing->period.count && !timing->period_includes_tracing) {
        write_period(&text, state, &timing->period, wall);
    } else if (wall->count && !returns_early(state, wall)) {
        ss_text_format(&text, "A %scall takes %s", wall == &timing->traced_wall ? "traced " : "",
                       ss_duration_phrase(wall->median).text);
    } else if (timing->span.count) {
        ss_text_format(&text, "A traced step spans %s", ss_duration_phrase(timing->span.median).text);
    } else {
        ss_text_put(&text, "There are no steps to report on");
    }
    const ss_breakdown *breakdown = &state->measures.usage.breakdown;
    if (breakdown->device_ns > breakdown->total_ns / 2) ss_text_put(&text, ", mostly as a wait for the device");
    const char *untraced = ss_list_untraced_gpus(state->selection, state->result);
    const bool only_launches = untraced && ss_lacks_all_kernels(state->selection) &&
                               ss_leading_part(&state->measures.usage) >= SS_PART_COMPUTE;
    if (!only_launches) write_hotspot(&text, state);
    ss_text_put(&text, ".");
    if (untraced) ss_text_format(&text, " GPU time is unknown on %s, whose kernels were not traced.", untraced);
    return ss_result_take(state->result, &text);
}

static ss_table *add_hotspots(const report *state, ss_grouping by, const char *title) {
    static const char *const left_to_ops[] = {"executions", "median_ns", "p95_ns",  "flops",
                                              "cpu_ns",     "gpu_ns",    "wait_ns", "shapes"};
    ss_table *table =
        ss_tabulate_ops(state->selection, state->measures.totals, (ss_grouping_options){.by = by}, state->result);
    if (!table) return NULL;
    table->title = title;
    table->usual_rows = HOTSPOTS_SHOWN;
    table->hides_omitted_count = true;
    for (size_t i = 0; i < SS_COUNT(left_to_ops); i++) ss_table_show(table, left_to_ops[i], SS_HIDDEN, NULL);
    return table;
}

static const ss_ops_row *leading_line(const ss_table *lines) {
    for (uint32_t i = 0; i < lines->count; i++) {
        const ss_ops_row *row = ss_table_row(lines, i);
        if (row->line) return row;
    }
    return NULL;
}

static bool add_tables(report *state, ss_table **types, ss_table **lines) {
    ss_table *breakdown = ss_tabulate_timing(&state->measures.usage.timing, state->result)
                              ? ss_tabulate_breakdown(&state->measures.usage, state->result)
                              : NULL;
    if (!breakdown) return false;
    breakdown->amount = "per_step_ns";
    *lines = add_hotspots(state, SS_BY_LINE, "Slowest source lines, gradients included");
    *types = add_hotspots(state, SS_BY_TYPE, "Slowest op types");
    if (!*lines || !*types) return false;
    (*lines)->name = "lines";
    ss_table_show(*lines, "flops_per_second", SS_HIDDEN, NULL);
    ss_table_show(*lines, "type", SS_HIDDEN, NULL);
    state->top_line = leading_line(*lines);
    if (!state->top_line) {
        (*lines)->count = 0;
        ss_table_show(*types, "shapes", SS_IF_ROOM, NULL);
    }
    state->top_type = (*types)->count ? ss_table_row(*types, 0) : NULL;
    ss_table *concurrency =
        ss_tabulate_concurrency(state->selection->profile, &state->measures.usage.occupancy, false, state->result);
    if (concurrency) concurrency->quiet = true;
    return concurrency != NULL;
}

static bool add_allocators(const ss_memory *memory, const char *title, ss_result *result) {
    ss_table *allocators = ss_tabulate_allocators(memory, result);
    if (!allocators) return false;
    allocators->title = title;
    allocators->usual_rows = ALLOCATORS_SHOWN;
    ss_table_show(allocators, "allocated_bytes", SS_HIDDEN, NULL);
    ss_table_keep_top(allocators, HOTSPOTS_KEPT);
    return true;
}

/* After a bad end, what counts is the last step that there is. */
static bool add_last_memory(const report *state) {
    ss_selection last = *state->selection;
    if (last.step_count > 0) {
        last.steps.items += last.step_count - 1;
        last.steps.count = last.step_count = 1;
    }
    ss_memory memory;
    const bool ok = ss_measure_memory(&last, &state->measures.usage.machine, 0, &memory) &&
                    add_allocators(&memory, "Memory in the last traced step", state->result);
    ss_table *holders =
        ok ? ss_tabulate_holders(&memory, (ss_grouping_options){.by = SS_BY_NAME}, state->result) : NULL;
    ss_memory_free(&memory);
    if (!holders) return false;
    holders->usual_rows = HOTSPOTS_SHOWN;
    ss_table_keep_top(holders, HOTSPOTS_KEPT);
    return true;
}

/* The process's lines are shown where the steps say nothing of its peak. */
static bool add_memory(const report *state) {
    const ss_memory *memory = &state->measures.memory;
    const bool ended_badly = ss_note_bad_end(memory, state->result);
    ss_table *host = ss_tabulate_host(memory, state->result);
    if (!host) return false;
    host->title = ss_describe_host(memory, state->result);
    host->quiet = !ended_badly && !memory->peaks_outside_steps && memory->leading != SS_NONE;
    host->usual_rows = ALLOCATORS_SHOWN;
    host->hides_omitted_count = true;
    ss_table_keep_top(host, HOTSPOTS_KEPT);
    return ended_badly ? add_last_memory(state)
                       : add_allocators(memory, host->quiet ? host->title : NULL, state->result);
}

static bool add_phases(report *state) {
    const ss_profile *profile = state->selection->profile;
    ss_table *table = ss_measure_phases(profile, ss_run_in_focus(state->selection), &state->phases)
                          ? ss_tabulate_phases(profile, &state->phases, state->result)
                          : NULL;
    if (!table) return false;
    table->leads = true;
    table->usual_rows = PHASES_SHOWN;
    table->hides_omitted_count = true;
    return true;
}

/* With no calls there is no step to show, and the run's lines take its room. */
static bool add_run_lines(const report *state) {
    if (state->kind != SS_NONE || state->phases.wall_ns == SS_UNKNOWN) return true;
    ss_table *table = ss_tabulate_run_lines(state->selection->profile, &state->phases, state->result);
    if (!table) return false;
    table->name = "run_lines";
    ss_table_keep_top(table, HOTSPOTS_KEPT);
    return true;
}

static void make_room_for_run(ss_result *result) {
    enum { TIMINGS_LEFT = 2, HOTSPOTS_LEFT = 3 };
    ss_table *timing = ss_result_table(result, "timing");
    timing->usual_rows = TIMINGS_LEFT;
    timing->hides_omitted_count = true;
    ss_result_table(result, "lines")->usual_rows = ss_result_table(result, "ops")->usual_rows = HOTSPOTS_LEFT;
}

/* The run's sentence opens the text, and the step's then heads the tables about it. Returns the summary's. */
static const char *write_headlines(const report *state) {
    ss_result *result = state->result;
    const char *of_step = write_headline(state);
    const char *of_run = ss_describe_run(state->selection->profile, &state->phases, result);
    result->headline = of_run ? of_run : of_step;
    if (!of_run || state->kind == SS_NONE) return result->headline;
    if (state->verdict) result->headline = ss_result_format(result, "%s %s", of_run, state->verdict);
    ss_result_table(result, "timing")->title = of_step;
    make_room_for_run(result);
    return ss_result_format(result, "%s %s", of_step, of_run);
}

static bool add_advice(report *state) {
    ss_verdict_row verdict;
    ss_table *advice = ss_tabulate_advice(&state->measures, state->result, &verdict);
    if (!advice) return false;
    ss_abridge_advice(advice, verdict.headline, state->result);
    if (advice->count == 0) state->verdict = verdict.headline;
    advice->usual_rows = FINDINGS_SHOWN;
    advice->leads = state->phases.wall_ns != SS_UNKNOWN;
    ss_table_keep_top(advice, HOTSPOTS_KEPT);
    return true;
}

static void add_notes(const report *state) {
    const ss_profile *profile = state->selection->profile;
    ss_result *result = state->result;
    if (state->selection->steps.count == 0) return;
    const ss_kind *kind = &profile->kinds.items[state->kind];
    if (ss_tracing_slowdown(&state->measures.usage.timing) >= notable_slowdown) {
        ss_result_note(result,
                       "Tracing costs time for each op, so small ops look heavier here than they are untraced.");
    }
    if (state->selection->kind == SS_NONE && kind->call_count) {
        ss_result_note(result, "The steps are of several kinds. The period and the calls are those of '%s'.",
                       ss_text_at(profile, kind->name));
    }
    if (ss_all_amounts(profile, state->measures.totals).gpu_ns) {
        ss_result_note(result, "An op that launched GPU kernels counts their time, not that of the launch. `stepscope "
                               "kernels` lists them.");
    }
    ss_note_untraced_gpus(state->selection, result);
    ss_note_lines(state->selection, state->measures.totals, result);
    if (kind->parameters == SS_UNKNOWN) {
        ss_result_note(result, "The number of parameters is unknown. Pass the model's graph with the trace.");
    } else if (kind->parameters_used < kind->parameters) {
        ss_result_note(result, "These steps use %s of the graph's parameters.",
                       ss_count_phrase(kind->parameters_used).text);
    }
    if (kind->parameters_inferred) {
        ss_result_note(result, "Parameters are inferred from the graph, which does not list its trainable variables.");
    }
}

static bool summarise(const report *state, const char *headline, ss_table *table) {
    const ss_profile *profile = state->selection->profile;
    const ss_kind *kind = state->kind == SS_NONE ? NULL : &profile->kinds.items[state->kind];
    const ss_amounts all = ss_all_amounts(profile, state->measures.totals);
    const summary_row row = {
        .kind = state->selection->kind == SS_NONE
                    ? NULL
                    : ss_text_at(profile, profile->kinds.items[state->selection->kind].name),
        .headline = headline,
        .wall_ns = state->phases.wall_ns,
        .steps = state->selection->step_count,
        .flops = state->selection->step_count && ss_known_flops(&all) != SS_UNKNOWN
                     ? ss_per_step(state->selection, all.flops)
                     : SS_UNKNOWN,
        .calls = kind && kind->call_count ? kind->call_count : SS_UNKNOWN,
        .span_ns = state->measures.usage.timing.span.median,
        .period_ns = state->measures.usage.timing.period.median,
        .untraced_wall_ns = state->measures.usage.timing.untraced_wall.median,
        .traced_wall_ns = state->measures.usage.timing.traced_wall.median,
        .parameters = kind ? kind->parameters : SS_UNKNOWN,
        .mean_concurrency = state->measures.usage.occupancy.concurrency.mean,
        .max_concurrency = state->measures.usage.occupancy.concurrency.highest,
    };
    table->quiet = true;
    return ss_table_add(table, &row);
}

static bool report_on_model(const ss_profile *profile, const ss_query *query, ss_result *result, ss_error *err) {
    ss_table *summary = ss_result_add_table(result, &schema);
    ss_model_totals totals;
    if (!ss_tabulate_model(profile, query, NULL, result, &totals, err)) return false;
    if (!query->has_top && !query->sort) ss_table_keep_top(ss_result_table(result, "ops"), HOTSPOTS_KEPT);
    result->headline = ss_describe_model(profile, totals, result);
    summary->quiet = true;
    return ss_table_add(summary, &(summary_row){.headline = result->headline,
                                                .parameters = totals.parameters,
                                                .flops = totals.flops,
                                                .calls = SS_UNKNOWN,
                                                .wall_ns = SS_UNKNOWN,
                                                .span_ns = SS_UNKNOWN,
                                                .period_ns = SS_UNKNOWN,
                                                .untraced_wall_ns = SS_UNKNOWN,
                                                .traced_wall_ns = SS_UNKNOWN,
                                                .max_concurrency = SS_UNKNOWN,
                                                .mean_concurrency = NAN});
}

static bool view_report(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err) {
    if (selection->profile->model.graph != SS_NONE) return report_on_model(selection->profile, query, result, err);
    report state = {.selection = selection, .result = result, .kind = ss_kind_in_focus(selection)};
    ss_table *summary = ss_result_add_table(result, &schema);
    ss_table *types = NULL;
    ss_table *lines = NULL;
    bool ok = ss_measure_all(selection, 0, &state.measures) && add_phases(&state) && add_run_lines(&state) &&
              add_tables(&state, &types, &lines) && add_memory(&state) && add_advice(&state);
    if (ok) {
        result->caption = write_caption(&state);
        const char *headline = ss_lead_with_stop(write_headlines(&state), result);
        result->headline = ss_lead_with_stop(result->headline, result);
        ss_note_contention(selection->profile, ss_run_in_focus(selection), ss_kind_in_focus(selection), result);
        add_notes(&state);
        /* Sorted before they are cut, so that the top ten are the top ten by the chosen column. */
        ok = summarise(&state, headline, summary) &&
             (!query->sort || query->table || !ss_table_has_column(types, query->sort) ||
              (ss_table_sort(types, query->sort, err) && ss_table_sort(lines, query->sort, err)));
        if (!query->has_top) {
            ss_table_keep_top(types, HOTSPOTS_KEPT);
            ss_table_keep_top(lines, HOTSPOTS_KEPT);
        }
    }
    ss_measures_free(&state.measures);
    ss_phases_free(&state.phases);
    return ok;
}

const ss_view ss_report_view = {
    .name = "report",
    .summary = "The run, the findings and the step, on one screen",
    .description =
        "Shows where the run's time went and the top findings. Then it shows how long a step takes and how much that "
        "varies, its parts, the op types and source lines that take the time, and the peak of memory. With no input, "
        "it shows the built-in example.",
    .examples = "stepscope report my-recording\nstepscope report --kind evaluate my-recording\n"
                "stepscope report graph.pb step_1.run_metadata.pb tfprof_log\n",
    .uses = SS_USES_STEPS | SS_USES_DEVICE | SS_USES_BATCH_SIZE | SS_USES_SHAPES,
    .coverage = SS_ITERATION,
    .main_table = "ops",
    .run = view_report,
    .job = &ss_report_job_hooks,
    .in_page = SS_PAGE_DEFAULT,
};
