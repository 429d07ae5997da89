#include "views/run/phases.h"

#include "advise/text/contention.h"
#include "base/units.h"
#include "model/tasks.h"
#include "views/views.h"

typedef struct {
    const char *phase, *line, *inside, *code, *headline;
    int64_t count, total_ns, wall_ns;
    double share;
} run_row;

#define COLUMN(...) SS_COLUMN(run_row, __VA_ARGS__)
static const ss_column summary_columns[] = {
    COLUMN(wall_ns, SS_TYPE_DURATION, SS_SHOWN, "Wall", "From the start of Python to its end"),
    COLUMN(headline, SS_TYPE_TEXT, SS_IF_ROOM, "Headline", "The run in one sentence"),
};
static const ss_schema summary_schema = {SS_SCHEMA("summary", run_row, summary_columns), .single = true};

static const ss_column phase_columns[] = {
    COLUMN(phase, SS_TYPE_TEXT, SS_SHOWN, "Phase", "What the time was for"),
    COLUMN(total_ns, SS_TYPE_DURATION, SS_SHOWN, "Time", "Its part of the wall time"),
    COLUMN(share, SS_TYPE_SHARE_BAR, SS_SHOWN, "Share", "The same as a share; they sum to 1"),
    COLUMN(line, SS_TYPE_TEXT, SS_SHOWN, "Mostly at", "The source line that takes most of it"),
    COLUMN(code, SS_TYPE_TEXT, SS_IF_ROOM, "Code", "That line's statement"),
};
static const ss_schema phase_schema = {SS_SCHEMA("phases", run_row, phase_columns)};

static const ss_column line_columns[] = {
    COLUMN(line, SS_TYPE_TEXT, SS_SHOWN, "Line", "The innermost line of the program's own"),
    COLUMN(inside, SS_TYPE_TEXT, SS_SHOWN, "Inside", "The library function that it called, if that is in Python"),
    COLUMN(phase, SS_TYPE_TEXT, SS_SHOWN, "Phase", "What the time was for"),
    COLUMN(count, SS_TYPE_COUNT, SS_SHOWN, "Count", "How often it was entered, if it was timed and not only sampled"),
    COLUMN(total_ns, SS_TYPE_DURATION, SS_SHOWN, "Time", "Its wall time"),
    COLUMN(share, SS_TYPE_SHARE_BAR, SS_SHOWN, "Share", "The same as a share of the run"),
    COLUMN(code, SS_TYPE_TEXT, SS_IF_ROOM, "Code", "The line's statement"),
};
static const ss_schema line_schema = {SS_SCHEMA("lines", run_row, line_columns)};
static const ss_schema beside_schema = {SS_SCHEMA("beside", run_row, line_columns)};

enum { LINES_SHOWN = 15, BESIDE_SHOWN = 5, PHASES_NAMED = 3 };
/* Of the run. Less is within what samples can tell, and is not worth a word. */
static const double notable_share = 0.02;

static const char *code_of(const ss_profile *profile, uint32_t frame) {
    return frame == SS_NONE ? NULL : ss_text_or_null(profile, profile->frames.items[frame].code);
}

/* A line can have several rows, each inside another function. It is SS_NONE if the time with no line is larger. */
static bool find_main_line(const ss_run_phases *phases, ss_phase phase, uint32_t *frame) {
    ss_map row_by_frame = {0};
    ss_numbers sums = {0};
    int64_t most_ns = 0;
    bool ok = true;
    *frame = SS_NONE;
    for (const ss_site_time *site = phases->sites.items; ok && site != SS_END(phases->sites); site++) {
        if (site->phase != phase) continue;
        uint32_t row = ss_map_get(&row_by_frame, SS_KEY(site->frame, 0, 0));
        if (row >= sums.count)
            ok = ss_map_put(&row_by_frame, SS_KEY(site->frame, 0, 0), row = sums.count) && SS_PUSH(sums, 0);
        if (!ok || (sums.items[row] = ss_add(sums.items[row], site->total_ns)) <= most_ns) continue;
        most_ns = sums.items[row];
        *frame = site->frame;
    }
    ss_map_free(&row_by_frame);
    free(sums.items);
    return ok;
}

/* Largest first. Returns how many have any time. */
static size_t order_phases(const ss_run_phases *phases, ss_phase order[SS_PHASE_COUNT]) {
    size_t count = 0;
    for (ss_phase phase = 0; phase < SS_PHASE_COUNT; phase++) {
        if (phases->phase_ns[phase] == 0) continue;
        size_t place = count++;
        for (; place > 0 && phases->phase_ns[order[place - 1]] < phases->phase_ns[phase]; place--)
            order[place] = order[place - 1];
        order[place] = phase;
    }
    return count;
}

static void note_limits(const ss_profile *profile, const ss_run_phases *phases, ss_result *result) {
    if (phases->wall_ns == SS_UNKNOWN) {
        /* `stepscope run` leaves the fact "model", and has no program whose run could be known. */
        if (profile->calls.count && !ss_process_fact(profile, 0, "model"))
            ss_result_note(result, "This recording has only the calls and the Python between them, so the rest of the "
                                   "run is unknown: imports, loading, building, saving and the process's peak. Record "
                                   "it again with `stepscope record` for those.");
        return;
    }
    if (ss_share_of(phases->between_ns, phases->wall_ns) >= notable_share)
        ss_result_note(result, "%s passed between one Python process and the next. It counts as load, with no line.",
                       ss_duration_phrase(phases->between_ns).text);
    if (ss_share_of(phases->unsampled_ns, phases->wall_ns) >= notable_share)
        ss_result_note(result,
                       "%s was not sampled, so its lines and phases are unknown. It counts as python, with no line.",
                       ss_duration_phrase(phases->unsampled_ns).text);
    if (phases->rival_count)
        ss_result_note(
            result, "The phases are those of %s, and not of the %s that made calls beside it.",
            ss_text_at(profile, profile->sampled.items[phases->main_process].name),
            phases->rival_count == 1 ? "process" : ss_result_format(result, "%u processes", phases->rival_count));
}

ss_table *ss_tabulate_phases(const ss_profile *profile, const ss_run_phases *phases, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &phase_schema);
    ss_phase order[SS_PHASE_COUNT];
    const size_t count = order_phases(phases, order);
    for (size_t i = 0; i < count; i++) {
        uint32_t frame;
        if (!find_main_line(phases, order[i], &frame)) return NULL;
        if (order[i] == SS_PHASE_STEPSCOPE) frame = SS_NONE;
        const run_row row = {.phase = ss_phase_name(order[i]),
                             .total_ns = phases->phase_ns[order[i]],
                             .share = ss_share_of(phases->phase_ns[order[i]], phases->wall_ns),
                             .line = ss_line_text(result, profile, frame),
                             .code = code_of(profile, frame)};
        if (!ss_table_add(table, &row)) return NULL;
    }
    note_limits(profile, phases, result);
    return table;
}

static const char *words_before_time(const ss_profile *profile, const ss_run_phases *phases) {
    if (!phases->has_ended) return "The run is recorded for";
    const uint32_t run = profile->sampled.items[phases->main_process].run;
    return profile->runs.items[run].is_joined ? "The stretch that was recorded took" : "The run took";
}

const char *ss_describe_run(const ss_profile *profile, const ss_run_phases *phases, ss_result *result) {
    static const char *const meanings[SS_PHASE_COUNT] = {
        [SS_PHASE_IMPORT] = "importing",   [SS_PHASE_LOAD] = "loading",         [SS_PHASE_BUILD] = "building",
        [SS_PHASE_SET_UP] = "setting up",  [SS_PHASE_TRAIN] = "training",       [SS_PHASE_EVALUATE] = "evaluating",
        [SS_PHASE_PREDICT] = "predicting", [SS_PHASE_CALLS] = "in other calls", [SS_PHASE_SAVE] = "saving",
        [SS_PHASE_PYTHON] = "in Python",   [SS_PHASE_STEPSCOPE] = "recording"};
    if (phases->wall_ns == SS_UNKNOWN) return NULL;
    ss_phase order[SS_PHASE_COUNT];
    const size_t count = order_phases(phases, order);
    ss_text text = {0};
    ss_text_format(&text, "%s %s", words_before_time(profile, phases), ss_duration_phrase(phases->wall_ns).text);
    for (size_t i = 0; i < count && i < PHASES_NAMED; i++) {
        const double share = ss_share_of(phases->phase_ns[order[i]], phases->wall_ns);
        uint32_t frame = SS_NONE;
        if (i > 0 && share < notable_share) break;
        ss_text_format(&text, "%s %s %s", i ? "," : ":", ss_share_phrase(share).text, meanings[order[i]]);
        result->failed |= i == 0 && !find_main_line(phases, order[i], &frame);
        if (frame != SS_NONE) ss_text_format(&text, " (mostly at %s)", ss_line_text(result, profile, frame));
    }
    ss_text_put(&text, ".");
    return ss_result_take(result, &text);
}

static bool add_sites(const ss_profile *profile, const ss_site_times *sites, int64_t wall_ns, ss_table *table,
                      ss_result *result) {
    for (const ss_site_time *site = sites->items; site != SS_END(*sites); site++) {
        const run_row row = {.line = ss_line_text(result, profile, site->frame),
                             .inside = ss_text_or_null(profile, site->inside),
                             .phase = ss_phase_name(site->phase),
                             .count = site->count,
                             .total_ns = site->total_ns,
                             .share = ss_share_of(site->total_ns, wall_ns),
                             .code = code_of(profile, site->frame)};
        if (!ss_table_add(table, &row)) return false;
    }
    return true;
}

ss_table *ss_tabulate_run_lines(const ss_profile *profile, const ss_run_phases *phases, ss_result *result) {
    ss_table *table = ss_result_add_table(result, &line_schema);
    table->title = "Slowest lines. Those with a count were timed, and the others are estimated from samples";
    table->usual_rows = LINES_SHOWN;
    return add_sites(profile, &phases->sites, phases->wall_ns, table, result) ? table : NULL;
}

static bool tabulate(const ss_profile *profile, const ss_run_phases *phases, ss_result *result) {
    ss_table *summary = ss_result_add_table(result, &summary_schema);
    ss_table *by_phase = ss_tabulate_phases(profile, phases, result);
    if (!by_phase || !ss_tabulate_run_lines(profile, phases, result)) return false;
    ss_table *beside = ss_result_add_table(result, &beside_schema);
    result->headline = ss_describe_run(profile, phases, result);
    if (!result->headline) result->headline = "Where the run's time went is unknown.";
    if (phases->wall_ns == SS_UNKNOWN && profile->calls.count == 0 && profile->sampled.count == 0)
        ss_result_note(result,
                       "Only a recording has the whole run. Make one with `stepscope record -- python YOUR_PROGRAM`.");
    summary->quiet = true;
    ss_table_show(by_phase, "code", SS_HIDDEN, NULL);
    beside->title = "Beside that, in other threads and processes";
    beside->usual_rows = BESIDE_SHOWN;
    beside->amount = "total_ns";
    beside->least_amount = ss_round(notable_share * (double)ss_max(phases->wall_ns, 0));
    beside->quiet = phases->beside.count == 0 || phases->beside.items[0].total_ns < beside->least_amount;
    return add_sites(profile, &phases->beside, phases->wall_ns, beside, result) &&
           ss_table_add(summary, &(run_row){.wall_ns = phases->wall_ns, .headline = result->headline});
}

static bool view_phases(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err) {
    (void)query;
    (void)err;
    ss_run_phases phases;
    const bool ok = ss_measure_phases(selection->profile, ss_run_in_focus(selection), &phases) &&
                    tabulate(selection->profile, &phases, result);
    ss_note_contention(selection->profile, ss_run_in_focus(selection), ss_kind_in_focus(selection), result);
    ss_phases_free(&phases);
    return ok;
}

const ss_view ss_phases_view = {
    .name = "phases",
    .summary = "Where the whole run's time went, by phase and by line",
    .description = "Accounts for every second from the start of Python to its end: importing, loading, building, "
                   "training, evaluating, saving and the rest, each with its source lines. Where the program waits for "
                   "a thread or a process, the time goes to the line that one was running.",
    .examples = "stepscope phases my-recording\nstepscope phases --table lines --top 40 my-recording\n",
    .uses = SS_USES_KIND,
    .coverage = SS_WHOLE_RUN,
    .main_table = "lines",
    .run = view_phases,
    .in_page = SS_PAGE_MANY_ROWS,
};
