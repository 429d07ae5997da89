#include "simulate/critical_path.h"

static bool trace_back(const ss_dependencies *graph, const int64_t *earliest_ns, uint32_t last, ss_indices *chain) {
    const ss_task *tasks = graph->tasks.items;
    for (uint32_t at = last; at != SS_NONE;) {
        if (!SS_PUSH(*chain, at)) return false;
        const uint32_t to = at;
        at = SS_NONE;
        SS_EACH(i, ss_links_of(graph, to)) {
            const uint32_t from = graph->links.items[i].from;
            if (ss_add(earliest_ns[from], ss_lag_ns(&tasks[from], &tasks[to])) == earliest_ns[to]) at = from;
        }
    }
    for (uint32_t i = 0; i < chain->count / 2; i++) {
        const uint32_t held = chain->items[i];
        chain->items[i] = chain->items[chain->count - 1 - i];
        chain->items[chain->count - 1 - i] = held;
    }
    return true;
}

/* `slack_ns` first holds the longest chain from each task's start on. */
static void find_slack(const ss_dependencies *graph, const int64_t *earliest_ns, ss_critical_path *path) {
    const ss_task *tasks = graph->tasks.items;
    for (uint32_t to = graph->tasks.count; to-- > 0;) {
        const int64_t remaining_ns = ss_max(path->slack_ns[to], tasks[to].duration_ns);
        SS_EACH(i, ss_links_of(graph, to)) {
            const uint32_t from = graph->links.items[i].from;
            path->slack_ns[from] =
                ss_max(path->slack_ns[from], ss_add(remaining_ns, ss_lag_ns(&tasks[from], &tasks[to])));
        }
        path->slack_ns[to] = path->path_ns - ss_add(earliest_ns[to], remaining_ns);
    }
}

bool ss_find_critical_path(const ss_dependencies *graph, ss_critical_path *path) {
    const ss_task *tasks = graph->tasks.items;
    *path = (ss_critical_path){.slack_ns = SS_NEW_ARRAY(int64_t, graph->tasks.count)};
    int64_t *earliest_ns = SS_NEW_ARRAY(int64_t, graph->tasks.count);
    bool ok = path->slack_ns && earliest_ns;
    uint32_t last = SS_NONE;
    for (uint32_t to = 0; ok && to < graph->tasks.count; to++) {
        SS_EACH(i, ss_links_of(graph, to)) {
            const uint32_t from = graph->links.items[i].from;
            earliest_ns[to] = ss_max(earliest_ns[to], ss_add(earliest_ns[from], ss_lag_ns(&tasks[from], &tasks[to])));
        }
        path->work_ns = ss_add(path->work_ns, tasks[to].duration_ns);
        if (ss_add(earliest_ns[to], tasks[to].duration_ns) < path->path_ns) continue;
        path->path_ns = ss_add(earliest_ns[to], tasks[to].duration_ns);
        last = to;
    }
    ok = ok && trace_back(graph, earliest_ns, last, &path->tasks);
    if (ok) find_slack(graph, earliest_ns, path);
    free(earliest_ns);
    return ok;
}

void ss_critical_path_free(ss_critical_path *path) {
    free(path->tasks.items);
    free(path->slack_ns);
}
