/* A graph that keeps gaining nodes, from step to step or from session to session. */
#include "analyze/memory/leaks/search.h"
#include "analyze/memory/leaks/sources.h"
#include "model/op.h"

/* One larger graph is a second phase of the program. Two in a row, from one line, are a pattern. */
enum { FEWEST_LARGER_SESSIONS = 2 };

/* How the graph changes where the loop begins a new session or kind. */
typedef struct {
    int64_t count, larger, smaller;
    int64_t since_larger; /* How many have begun since the last that was larger. */
} session_starts;

static int64_t nodes_at(ss_loop loop, uint32_t position) { return loop.calls[position].call->graph_nodes; }

static session_starts compare_sessions(ss_loop loop) {
    session_starts starts = {0};
    for (uint32_t i = 1; i < loop.count; i++) {
        if (!loop.calls[i].call->cold) continue;
        const int64_t change = nodes_at(loop, i) - nodes_at(loop, i - 1);
        starts.count++;
        starts.larger += change > 0;
        starts.smaller += change < 0;
        starts.since_larger = change > 0 ? 0 : starts.since_larger + 1;
    }
    return starts;
}

/* It never shrinks, and has not paused at the end for longer than it does on average. */
static bool grows_with_sessions(session_starts starts) {
    return starts.larger >= FEWEST_LARGER_SESSIONS && starts.smaller == 0 &&
           starts.since_larger < starts.count / starts.larger;
}

/* The recorder saves each graph in a folder of its own. Returns how many more times a larger graph was in the same
 * folder as the one traced before it than in another. */
static int64_t same_folder_votes(ss_loop loop) {
    const ss_call *before = NULL;
    bool has_new_session = false;
    int64_t votes = 0;
    for (uint32_t i = 0; i < loop.count; i++) {
        const ss_call *call = loop.calls[i].call;
        has_new_session |= call->cold;
        if (call->folder == SS_NONE) continue;
        if (before && has_new_session && call->graph_nodes > before->graph_nodes)
            votes += call->folder == before->folder ? 1 : -1;
        before = call;
        has_new_session = false;
    }
    return votes;
}

/* The stacks of the largest traced graph whose size is one that the loop had, or SS_NONE. */
static uint32_t find_log(const ss_leak_search *search, ss_loop loop) {
    const ss_profile *profile = search->profile;
    uint32_t log = SS_NONE;
    SS_EACH_CALL(i, profile, search->process) {
        const ss_call *call = &profile->calls.items[i];
        if (search->step_of_call[i] == SS_NONE || call->graph_nodes <= nodes_at(loop, 0)) continue;
        const size_t before = ss_count_up_to(loop.calls, loop.count, sizeof *loop.calls, call->start_ns);
        const uint32_t next = before < loop.count ? (uint32_t)before : loop.count - 1;
        if (before > 0 && call->graph_nodes >= nodes_at(loop, (uint32_t)before - 1) &&
            call->graph_nodes <= nodes_at(loop, next))
            log = profile->steps.items[search->step_of_call[i]].log;
    }
    return log;
}

/* In one graph that the same code extended for each session, the earlier sizes all end at a node of the same stack.
 * Returns 1 if they do, -1 if they do not, and 0 if no saved graph tells. */
static int64_t same_stack_vote(const ss_leak_search *search, ss_loop loop) {
    const ss_profile *profile = search->profile;
    const uint32_t log = find_log(search, loop);
    if (log == SS_NONE) return 0;
    const ss_range nodes = profile->graphs.items[log].nodes;
    const ss_node *earlier = NULL;
    int64_t vote = 0;
    for (uint32_t i = 0; i < loop.count; i++) {
        if (!loop.calls[i].call->cold || nodes_at(loop, i) < 1 || nodes_at(loop, i) > nodes.count) continue;
        const ss_node *last = &profile->nodes.items[nodes.first + (uint32_t)nodes_at(loop, i) - 1];
        if (earlier && earlier->frame != last->frame) return -1;
        if (earlier && earlier != last && last->frame != SS_NONE) vote = 1;
        earlier = last;
    }
    return vote;
}

/* Over 0 if the loop's ever larger graphs are one and the same, under 0 if each is new, and 0 if nothing tells. */
static int64_t one_graph_votes(const ss_leak_search *search, ss_loop loop) {
    int64_t votes = same_folder_votes(loop);
    if (votes) return votes;
    /* Trials that are too short to be traced still share a kind that initialises or restores them. */
    for (uint32_t i = 0; i < search->loops->all.count; i++) votes += same_folder_votes(search->loops->all.items[i]);
    return votes ? votes : same_stack_vote(search, loop);
}

static bool trend_of_nodes(ss_leak_search *search, ss_loop loop, ss_trend *trend) {
    for (uint32_t i = 0; i < loop.count; i++) {
        if (!SS_PUSH(search->points, (ss_keyed){loop.calls[i].position, nodes_at(loop, i)})) return false;
    }
    *trend = ss_take_trend(search);
    return true;
}

/* The first call to meet new nodes, of whichever kind, waits while TensorFlow prepares the graph again. */
static double share_of_preparing(const ss_leak_search *search, ss_loop loop) {
    int64_t nodes = nodes_at(loop, 0);
    int64_t preparing_ns = 0;
    SS_EACH_CALL(i, search->profile, search->process) {
        const ss_call *call = &search->profile->calls.items[i];
        if (call->start_ns <= ss_loop_start(loop) || call->start_ns > ss_loop_end(loop) || call->graph_nodes <= nodes ||
            call->graph_nodes > nodes_at(loop, loop.count - 1))
            continue;
        nodes = call->graph_nodes;
        preparing_ns = ss_add(preparing_ns, call->wall_ns);
    }
    const int64_t start_ns = ss_min(ss_loop_start(loop), ss_loop_start(search->loop));
    return ss_share_of(preparing_ns, ss_max(ss_loop_end(loop), ss_loop_end(search->loop)) - start_ns);
}

static bool add_leak(ss_leak_search *search, ss_loop loop, double per_step, int64_t sessions) {
    const ss_profile *profile = search->profile;
    ss_leak leak = ss_new_leak(search, SS_LEAK_GRAPH, per_step);
    leak.steps = ss_loop_steps(loop);
    leak.period_ns = ss_loop_period_ns(loop);
    leak.first_nodes = nodes_at(loop, 0);
    leak.last_nodes = nodes_at(loop, loop.count - 1);
    leak.sessions = sessions;
    leak.is_afterwards = ss_loop_start(loop) > ss_loop_end(search->loop);
    leak.time_share = share_of_preparing(search, loop);
    /* What is built between the first two calls of a session is often built only once. */
    const int64_t old_nodes = nodes_at(loop, sessions ? 0 : 1);
    if (!ss_find_source_of_nodes(profile, search->user_frames, find_log(search, loop), old_nodes, &leak)) return false;
    if (leak.frame == SS_NONE) leak.frame = profile->kinds.items[loop.calls[0].call->kind].frame;
    return SS_PUSH(search->leaks->found, leak);
}

static bool has_sizes(ss_loop loop) {
    for (uint32_t i = 0; i < loop.count; i++) {
        if (nodes_at(loop, i) == SS_UNKNOWN) return false;
    }
    return true;
}

/* `votes` is that of `one_graph_votes`, once it has been asked, and SS_UNKNOWN before. */
static bool check_loop(ss_leak_search *search, ss_loop loop, int64_t *votes) {
    if (!has_sizes(loop)) return true;
    const session_starts starts = compare_sessions(loop);
    ss_trend trend;
    if (!trend_of_nodes(search, loop, &trend)) return false;
    if (starts.larger < FEWEST_LARGER_SESSIONS) {
        if (trend.grows) return add_leak(search, loop, trend.slope, 0);
    } else if (trend.grows || grows_with_sessions(starts)) {
        if (*votes == SS_UNKNOWN) *votes = one_graph_votes(search, loop);
        const double per_step = ss_share_of(nodes_at(loop, loop.count - 1) - nodes_at(loop, 0), ss_loop_steps(loop));
        if (*votes > 0 && per_step > 0) return add_leak(search, loop, per_step, starts.count + 1);
        search->has_larger_graphs = true;
        search->leaks->has_unsure_graph |= *votes == 0;
    }
    /* A graph that is reset for each trial can still grow within one. */
    const ss_loop session = ss_longest_session(loop);
    if (session.count == loop.count) return true;
    return trend_of_nodes(search, session, &trend) && (!trend.grows || add_leak(search, session, trend.slope, 0));
}

bool ss_check_recorded_graph(ss_leak_search *search) {
    const ss_loop main_loop = search->loop;
    int64_t votes = SS_UNKNOWN;
    search->leaks->checked_graph |= main_loop.count >= SS_FEWEST_POINTS;
    if (!check_loop(search, main_loop, &votes)) return false;
    /* Growth that had ended before the middle of the main loop was part of setting up. */
    const int64_t middle_ns = main_loop.calls[main_loop.count / 2].start_ns;
    for (uint32_t i = 0; search->leaks->found.count == search->first_leak && i < search->loops->all.count; i++) {
        const ss_loop loop = search->loops->all.items[i];
        if (loop.calls != main_loop.calls && ss_loop_end(loop) >= middle_ns && !check_loop(search, loop, &votes))
            return false;
    }
    return true;
}

/* A bare trace shows only the nodes that ran: "add_7" in one step, and "add_8" in the next. */
bool ss_check_traced_names(ss_leak_search *search) {
    const ss_profile *profile = search->profile;
    bool *seen = SS_NEW_ARRAY(bool, ss_pool_size(&profile->strings));
    ss_leak leak = ss_new_leak(search, SS_LEAK_GRAPH, 0);
    int64_t names = 0;
    bool ok = seen != NULL;
    for (uint32_t s = 0; ok && s < search->steps.count; s++) {
        SS_EACH(i, profile->steps.items[search->steps.items[s]].executions) {
            const ss_op *op = ss_op_of(profile, i);
            if (seen[op->name]) continue;
            seen[op->name] = true;
            const ss_bytes name = ss_bytes_at(profile, op->name);
            const ss_bytes scope = ss_head(name, ss_find(name, "/"));
            if (ss_without_number(scope, "_").size == scope.size || ss_name_is_generated(name)) continue;
            names++;
            leak.ops[0] = op->name;
            leak.frame = op->frame;
        }
        ok = SS_PUSH(search->points, (ss_keyed){s, names});
    }
    free(seen);
    search->leaks->checked_graph |= search->steps.count >= SS_FEWEST_POINTS;
    const ss_trend trend = ss_take_trend(search);
    leak.per_step = trend.slope;
    leak.is_lower_bound = true;
    return ok && (!trend.grows || SS_PUSH(search->leaks->found, leak));
}
