#include "analyze/concurrency.h"

#include "base/sort.h"

typedef struct {
    const char *ops_at_once;
    int64_t at_least, time_ns;
    double share;
} concurrency_row;

#define COLUMN(...) SS_COLUMN(concurrency_row, __VA_ARGS__)
static const ss_column columns[] = {
    COLUMN(ops_at_once, SS_TYPE_TEXT, SS_SHOWN, "Ops at once", "none, 1, 2, 3 to 4, or 5 or more"),
    COLUMN(at_least, SS_TYPE_COUNT, SS_HIDDEN, "At least", "The lowest number that the row covers"),
    COLUMN(time_ns, SS_TYPE_DURATION, SS_HIDDEN, "Time", "Time at that level, in all the selected steps"),
    COLUMN(share, SS_TYPE_SHARE_BAR, SS_SHOWN, "Of the span", "The same as a share of their spans"),
};
static const ss_schema schema = {SS_SCHEMA("concurrency", concurrency_row, columns)};

typedef struct {
    ss_keyed_vector starts, ends;
    int64_t *thread_busy_until; /* By track. */
} intervals;

static bool add_interval(intervals *busy, int64_t start_ns, int64_t duration_ns) {
    return duration_ns == 0 || (SS_PUSH(busy->starts, (ss_keyed){.key = start_ns}) &&
                                SS_PUSH(busy->ends, (ss_keyed){.key = start_ns + duration_ns}));
}

static bool collect(const ss_selection *selection, const ss_step *step, intervals *busy) {
    const ss_profile *profile = selection->profile;
    busy->starts.count = busy->ends.count = 0;
    memset(busy->thread_busy_until, 0, profile->tracks.count * sizeof *busy->thread_busy_until);
    SS_EACH(i, step->executions) {
        const ss_execution *execution = &profile->executions.items[i];
        if (!ss_selects_execution(selection, i) || ss_op_of(profile, i)->only_waits) continue;
        /* A thread runs one thing at a time, however its events nest. */
        const int64_t end_ns = execution->start_ns + execution->duration_ns;
        int64_t start_ns = execution->start_ns;
        if (execution->thread != SS_NONE) {
            start_ns = ss_max(start_ns, busy->thread_busy_until[execution->thread]);
            busy->thread_busy_until[execution->thread] = ss_max(start_ns, end_ns);
        }
        if (!add_interval(busy, start_ns, ss_max(end_ns - start_ns, 0))) return false;
    }
    SS_EACH(i, step->activities) {
        const ss_activity *kernel = &profile->activities.items[i];
        if (kernel->role != SS_ACTIVITY_KERNEL || !ss_selects_activity(selection, kernel)) continue;
        if (!add_interval(busy, kernel->start_ns, kernel->duration_ns)) return false;
    }
    return ss_sort_keyed(busy->starts.items, busy->starts.count) && ss_sort_keyed(busy->ends.items, busy->ends.count);
}

static bool add_time(ss_numbers *ns_at_level, uint32_t level, int64_t ns) {
    while (ns > 0 && ns_at_level->count <= level) {
        if (!SS_PUSH(*ns_at_level, 0)) return false;
    }
    if (ns > 0) ns_at_level->items[level] = ss_add(ns_at_level->items[level], ns);
    return true;
}

static bool sweep(const intervals *busy, const ss_step *step, ss_numbers *ns_at_level) {
    int64_t now = step->start_ns;
    for (uint32_t started = 0, ended = 0; ended < busy->ends.count;) {
        const bool starts =
            started < busy->starts.count && busy->starts.items[started].key < busy->ends.items[ended].key;
        const uint32_t level = started - ended;
        const int64_t next = starts ? busy->starts.items[started++].key : busy->ends.items[ended++].key;
        if (!add_time(ns_at_level, level, next - now)) return false;
        now = next;
    }
    return add_time(ns_at_level, 0, step->start_ns + step->span_ns - now);
}

bool ss_measure_concurrency(const ss_selection *selection, ss_concurrency *concurrency) {
    *concurrency = (ss_concurrency){0};
    intervals busy = {.thread_busy_until = SS_NEW_ARRAY(int64_t, selection->profile->tracks.count)};
    bool ok = busy.thread_busy_until != NULL;
    for (uint32_t i = 0; ok && i < selection->step_count; i++) {
        const ss_step *step = ss_selected_step(selection, i);
        ok = collect(selection, step, &busy) && sweep(&busy, step, &concurrency->ns_at_level);
    }
    free(busy.starts.items);
    free(busy.ends.items);
    free(busy.thread_busy_until);

    double weighted = 0;
    double all = 0;
    for (uint32_t level = 0; level < concurrency->ns_at_level.count; level++) {
        weighted += (double)level * (double)concurrency->ns_at_level.items[level];
        all += (double)concurrency->ns_at_level.items[level];
    }
    concurrency->mean = all > 0 ? weighted / all : NAN;
    concurrency->highest = all > 0 ? (int64_t)concurrency->ns_at_level.count - 1 : SS_UNKNOWN;
    return ok;
}

static int64_t time_between(const ss_numbers *ns_at_level, int64_t lowest, int64_t end) {
    int64_t sum = 0;
    for (int64_t level = lowest; level < ss_min(end, ns_at_level->count); level++)
        sum = ss_add(sum, ns_at_level->items[level]);
    return sum;
}

bool ss_tabulate_concurrency(const ss_concurrency *concurrency, ss_result *result) {
    static const struct {
        const char *name;
        int64_t lowest, end;
    } bands[] = {{"none", 0, 1}, {"1", 1, 2}, {"2", 2, 3}, {"3 to 4", 3, 5}, {"5 or more", 5, INT64_MAX}};
    ss_table *table = ss_result_add_table(result, &schema);
    const ss_numbers *ns_at_level = &concurrency->ns_at_level;
    for (size_t i = 0; i < SS_COUNT(bands) && bands[i].lowest < ns_at_level->count; i++) {
        concurrency_row row = {.ops_at_once = bands[i].name, .at_least = bands[i].lowest};
        row.time_ns = time_between(ns_at_level, bands[i].lowest, bands[i].end);
        row.share = ss_share_of(row.time_ns, time_between(ns_at_level, 0, INT64_MAX));
        if (!ss_table_add(table, &row)) return false;
    }
    if (table->count) {
        table->title = ss_result_format(result, "Concurrency: %.2f ops at once on average, %lld at most",
                                        concurrency->mean, (long long)concurrency->highest);
    }
    return true;
}
