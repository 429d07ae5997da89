#include "analyze/leaks.h"

#include "analyze/timing.h"
#include "base/trend.h"
#include "base/units.h"
#include "views/pages.h"

typedef struct {
    const char *kind, *unit, *ops, *line, *process, *evidence, *fix;
    int64_t steps_left, time_left_ns;
    double growth_per_step;
} leak_row;

#define COLUMN(...) SS_COLUMN(leak_row, __VA_ARGS__)
static const ss_column columns[] = {
    COLUMN(kind, SS_TYPE_TEXT, SS_SHOWN, "Leak", "graph, tensor or process"),
    COLUMN(growth_per_step, SS_TYPE_REAL, SS_HIDDEN, "Per step", "The rate, in the unit"),
    COLUMN(unit, SS_TYPE_TEXT, SS_HIDDEN, "Unit", "nodes or bytes"),
    COLUMN(line, SS_TYPE_TEXT, SS_SHOWN, "Line", "Where the nodes or the op were made"),
    COLUMN(ops, SS_TYPE_NAMES, SS_SHOWN, "Ops", "Some new nodes, the op that grows, or suspects"),
    COLUMN(steps_left, SS_TYPE_COUNT, SS_HIDDEN, "Steps left", "An estimate of the steps until memory runs out"),
    COLUMN(time_left_ns, SS_TYPE_DURATION, SS_HIDDEN, "Time left", "The same as a time"),
    COLUMN(process, SS_TYPE_TEXT, SS_HIDDEN, "Process", "The recorded process"),
    COLUMN(evidence, SS_TYPE_TEXT, SS_BELOW, "", "What grows, in words"),
    COLUMN(fix, SS_TYPE_TEXT, SS_BELOW, "Fix", "What to change"),
};
static const ss_schema schema = {SS_SCHEMA("leaks", leak_row, columns)};

static leak_row describe(const ss_profile *profile, const ss_leak *leak, int64_t limit_bytes, int64_t period_ns,
                         ss_result *result) {
    static const char *const kinds[] = {
        [SS_LEAK_GRAPH] = "graph", [SS_LEAK_TENSOR] = "tensor", [SS_LEAK_PROCESS] = "process"};
    const double steps_left = ss_steps_left(profile, leak, limit_bytes);
    return (leak_row){
        .kind = kinds[leak->kind],
        .unit = leak->kind == SS_LEAK_GRAPH ? "nodes" : "bytes",
        .growth_per_step = leak->per_step,
        .ops = ss_leak_culprits(profile, leak, result),
        .line = ss_line_text(result, profile, leak->frame),
        .process = leak->process == SS_NONE ? NULL : ss_text_at(profile, profile->processes.items[leak->process].name),
        .steps_left = ss_round(steps_left),
        .time_left_ns = period_ns == SS_UNKNOWN ? SS_UNKNOWN : ss_round(steps_left * (double)period_ns),
        .evidence = ss_describe_leak(profile, leak, steps_left, period_ns, result),
        .fix = ss_leak_remedy(leak)};
}

static bool has_persistent_sizes(const ss_profile *profile) {
    for (uint32_t i = 0; i < profile->allocations.count; i++) {
        if (profile->allocations.items[i].role >= SS_MEMORY_PERSISTENT) return true;
    }
    return profile->calls.count > 0;
}

static void say_what_was_checked(const ss_profile *profile, const ss_leaks *leaks, ss_result *result) {
    const bool enough_calls = leaks->calls >= SS_FEWEST_CALLS;
    const bool enough_steps = leaks->steps >= SS_FEWEST_POINTS;
    if (leaks->found.count) {
        result->headline = ss_result_format(result, "Found %s.", ss_plural_phrase(leaks->found.count, "leak").text);
    } else {
        result->headline = !enough_calls && !enough_steps
                               ? "There are too few steps to tell whether anything leaks."
                               : ss_result_format(result, "No leak was found in %s.",
                                                  ss_plural_phrase(ss_max(leaks->calls, leaks->steps), "step").text);
    }
    if (!enough_steps)
        ss_result_note(result,
                       "Too few steps to check ops for growth: that needs %d warm, traced ones, and there are %lld.",
                       SS_FEWEST_POINTS, (long long)leaks->steps);
    if (enough_steps && !has_persistent_sizes(profile))
        ss_result_note(result, "These steps do not say what their ops keep, so only the graph was checked. A "
                               "RunMetadata or a recording does.");
    if (!enough_calls && profile->calls.count)
        ss_result_note(
            result, "Too few steps to check the process for growth: that needs %d, and 100 are better. There are %lld.",
            SS_FEWEST_CALLS, (long long)leaks->calls);
    if (profile->calls.count == 0)
        ss_result_note(result, "The process's own memory is unknown; `stepscope record` follows it.");
}

bool ss_view_leaks(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err) {
    (void)err;
    const ss_profile *profile = selection->profile;
    const uint32_t kind = ss_kind_in_focus(selection);
    ss_table *table = ss_result_add_table(result, &schema);
    if (profile->processes.count > 1) ss_table_show(table, "process", SS_IF_ROOM, NULL);
    ss_leaks leaks;
    ss_timing timing = {0};
    bool ok = ss_find_leaks(profile, kind, &leaks) && ss_measure_timing(selection, kind, &timing);
    for (uint32_t i = 0; ok && i < leaks.found.count; i++) {
        const leak_row row = describe(profile, &leaks.found.items[i], query->limit_bytes, timing.period.mean, result);
        ok = ss_table_add(table, &row);
    }
    if (ok) say_what_was_checked(profile, &leaks, result);
    result->check_failed = query->fail && leaks.found.count > 0;
    free(leaks.found.items);
    return ok;
}
