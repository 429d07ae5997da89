#include "simulate/replay.h"

#include <math.h>

#include "base/heap.h"

/* A shorter op does not use the intra-op pool, and a much shorter one runs at once on the thread that made it ready. */
enum { WIDE_OP_NS = 100000, CHEAP_OP_NS = 10000 };
/* Up to this much of an op that is not wide goes to the executor's shared state and to cold caches. */
enum { HANDOVER_NS = 20000 };

/* `fmin` and `fmax` are calls into the C library, and a replay makes several for each task. */
static double at_most(double value, double limit) { return value < limit ? value : limit; }
static double at_least(double value, double limit) { return value > limit ? value : limit; }

/* The ops that run share the cores, so all advance at one rate. `work_ns` is how far one would have come by now. */
typedef struct {
    const ss_machine *machine;
    double now_ns, work_ns, demand;
} shared_cores;

static double rate_of(const shared_cores *cores) {
    if (cores->demand <= 1) return at_most(cores->machine->cores, 1);
    return ss_speed_of_cores(at_most(cores->machine->cores, cores->demand), cores->machine->core_gain) / cores->demand;
}

static void advance_to(shared_cores *cores, double time_ns) {
    cores->work_ns += (time_ns - cores->now_ns) * rate_of(cores);
    cores->now_ns = time_ns;
}

static double width_of(const ss_replay *replay, uint32_t task) {
    return replay->is_wide[task] ? replay->machine.width : 1;
}

static bool can_be_wide(const ss_profile *profile, const ss_task *task) {
    const ss_op *op = &profile->ops.items[task->op];
    return task->duration_ns >= WIDE_OP_NS && profile->devices.items[op->device].kind == SS_CPU &&
           !op->traits.runs_python;
}

/* Undoes the sharing that went on in the trace. `alone_ns` holds the work done at a task's start until its end.
 */
static bool find_times_alone(ss_replay *replay) {
    const ss_dependencies *graph = &replay->graph;
    shared_cores cores = {.machine = &replay->machine, .now_ns = (double)graph->step->start_ns};
    ss_keyed_vector ends = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i <= graph->tasks.count; i++) {
        const ss_task *task = i < graph->tasks.count ? &graph->tasks.items[i] : NULL;
        if (task) replay->alone_ns[i] = task->duration_ns;
        if (task && (task->role != SS_TASK_OP || isinf(replay->machine.cores))) continue;
        while (ends.count > 0 && (!task || ends.items[0].key <= task->start_ns)) {
            const ss_keyed ended = ss_heap_pop(&ends);
            advance_to(&cores, (double)ended.key);
            cores.demand -= width_of(replay, (uint32_t)ended.value);
            replay->alone_ns[ended.value] = ss_round(cores.work_ns) - replay->alone_ns[ended.value];
        }
        if (!task) break;
        advance_to(&cores, (double)task->start_ns);
        replay->is_wide[i] = can_be_wide(graph->profile, task);
        replay->alone_ns[i] = ss_round(cores.work_ns);
        cores.demand += width_of(replay, i);
        ok = ss_heap_push(&ends, (ss_keyed){task->start_ns + task->duration_ns, i});
    }
    free(ends.items);
    return ok;
}

bool ss_replay_open(ss_replay *replay, ss_producers *producers, const ss_step *step, ss_machine machine) {
    *replay = (ss_replay){.machine = machine};
    if (!ss_find_dependencies(producers, step, &replay->graph)) return false;
    const size_t tasks = replay->graph.tasks.count;
    replay->alone_ns = SS_NEW_ARRAY(int64_t, tasks);
    replay->is_wide = SS_NEW_ARRAY(bool, tasks);
    return replay->alone_ns && replay->is_wide && ss_find_consumers(&replay->graph, &replay->consumers) &&
           find_times_alone(replay);
}

void ss_replay_free(ss_replay *replay) {
    ss_dependencies_free(&replay->graph);
    free(replay->alone_ns);
    free(replay->is_wide);
    ss_consumers_free(&replay->consumers);
}

typedef struct {
    int64_t free_threads;
    ss_indices cheap, costly; /* A stack, and a queue from `next_costly` on. */
    uint32_t next_costly;
} pool;

typedef struct {
    const ss_replay *replay;
    const ss_change *change;
    uint32_t *missing; /* By task: the links that it still waits for. */
    pool *pools;
    shared_cores cores;
    ss_keyed_vector working, waiting; /* Heaps: by the work, and by the time, at which each ends. */
} run;

/* The ops inside a function are no tasks. So its call saves the time in which ops work, as far as they are cut. */
static double kept_of_call(const ss_dependencies *graph, uint32_t id, const double *savings) {
    const ss_profile *profile = graph->profile;
    const ss_task *call = &graph->tasks.items[id];
    const ss_range step = graph->step->executions;
    double work_ns = 0;
    double saved_ns = 0;
    for (uint32_t i = graph->execution_of[id] + 1;
         i < step.first + step.count && profile->executions.items[i].start_ns - call->start_ns < call->duration_ns;
         i++) {
        const ss_op *op = ss_op_of(profile, i);
        if (op->waits_for && op->has_nested) continue;
        work_ns += (double)ss_self_ns(profile, i);
        if (op->in_function) saved_ns += (double)ss_self_ns(profile, i) * savings[profile->executions.items[i].op];
    }
    if (saved_ns == 0) return 1;
    const double busy = 1 - (double)ss_self_ns(profile, graph->execution_of[id]) / (double)call->duration_ns;
    return 1 - busy * saved_ns / work_ns;
}

static double duration_of(const run *state, uint32_t id) {
    const ss_change *change = state->change;
    const ss_task *task = &state->replay->graph.tasks.items[id];
    double ns = (double)state->replay->alone_ns[id];
    const bool saves = change->savings && task->op != SS_NONE && task->role != SS_TASK_COPY;
    double kept = saves ? 1 - change->savings[task->op] : 1;
    if (saves && kept == 1 && task->role == SS_TASK_WAIT &&
        state->replay->graph.profile->ops.items[task->op].has_nested)
        kept = kept_of_call(&state->replay->graph, id, change->savings);
    if (task->role != SS_TASK_OP) return ns * kept;
    const bool is_small = ns < WIDE_OP_NS;
    if (!change->fuses) ns *= kept;
    ns += change->dispatch_ns - (at_most(ns, CHEAP_OP_NS) + change->dispatch_ns) * change->untraced_share;
    if (is_small) ns += at_most(ns, HANDOVER_NS) * change->added_handover;
    return change->fuses ? ns * kept : ns;
}

static pool *pool_of(const run *state, uint32_t task) {
    const ss_dependencies *graph = &state->replay->graph;
    return &state->pools[graph->profile->ops.items[graph->tasks.items[task].op].device];
}

static void record_start(const run *state, uint32_t task) {
    if (state->change->schedule) state->change->schedule[task].start_ns = ss_round(state->cores.now_ns);
}

static bool make_ready(run *state, uint32_t task) {
    const ss_task *ready = &state->replay->graph.tasks.items[task];
    record_start(state, task);
    /* Waits, copies and kernels hold no thread of the pool. */
    if (ready->role != SS_TASK_OP)
        return ss_heap_push(&state->waiting,
                            (ss_keyed){ss_round(state->cores.now_ns + duration_of(state, task)), task});
    pool *threads = pool_of(state, task);
    return ready->duration_ns < CHEAP_OP_NS ? SS_PUSH(threads->cheap, task) : SS_PUSH(threads->costly, task);
}

static bool start_ready(run *state, pool *threads) {
    while (threads->free_threads > 0 && threads->cheap.count + threads->costly.count > threads->next_costly) {
        const uint32_t task = threads->cheap.count ? threads->cheap.items[--threads->cheap.count]
                                                   : threads->costly.items[threads->next_costly++];
        record_start(state, task);
        threads->free_threads--;
        state->cores.demand += width_of(state->replay, task);
        if (!ss_heap_push(&state->working, (ss_keyed){ss_round(state->cores.work_ns + duration_of(state, task)), task}))
            return false;
    }
    return true;
}

static inline bool is_link_kept(const run *state, uint32_t from, uint32_t to, ss_link_sort sort) {
    const bool *drops_controls_of = state->change->drops_controls_of;
    if (!drops_controls_of && !state->change->drops_users_controls) return true;
    if (sort != SS_LINK_CONTROL && sort != SS_LINK_USERS_CONTROL) return true;
    if (sort == SS_LINK_USERS_CONTROL && state->change->drops_users_controls) return false;
    const ss_task *tasks = state->replay->graph.tasks.items;
    return !drops_controls_of ||
           !(drops_controls_of[tasks[to].op] || (tasks[from].op != SS_NONE && drops_controls_of[tasks[from].op]));
}

static bool finish_next(run *state) {
    shared_cores *cores = &state->cores;
    const double worked_at =
        state->working.count
            ? cores->now_ns + at_least((double)state->working.items[0].key - cores->work_ns, 0) / rate_of(cores)
            : INFINITY;
    const bool is_op = state->waiting.count == 0 || worked_at <= (double)state->waiting.items[0].key;
    const ss_keyed ended = ss_heap_pop(is_op ? &state->working : &state->waiting);
    const uint32_t task = (uint32_t)ended.value;
    advance_to(cores, is_op ? worked_at : at_least(cores->now_ns, (double)ended.key));
    if (state->change->schedule) state->change->schedule[task].end_ns = ss_round(cores->now_ns);
    if (is_op) {
        cores->demand -= width_of(state->replay, task);
        pool_of(state, task)->free_threads++;
    }
    const ss_consumers *consumers = &state->replay->consumers;
    for (uint32_t i = consumers->first[task]; i < consumers->first[task + 1]; i++) {
        const uint32_t consumer = consumers->tasks[i];
        if (!is_link_kept(state, task, consumer, consumers->sorts[i])) continue;
        if (--state->missing[consumer] == 0 && !make_ready(state, consumer)) return false;
    }
    return true;
}

int64_t ss_replay_run(const ss_replay *replay, const ss_change *change) {
    const ss_dependencies *graph = &replay->graph;
    const uint32_t devices = graph->profile->devices.count;
    run state = {.replay = replay,
                 .change = change,
                 .missing = SS_NEW_ARRAY(uint32_t, graph->tasks.count),
                 .pools = SS_NEW_ARRAY(pool, devices),
                 .cores.machine = &replay->machine};
    bool ok = state.missing && state.pools;
    for (uint32_t i = 0; ok && i < devices; i++)
        state.pools[i].free_threads = change->threads && graph->profile->devices.items[i].kind == SS_CPU
                                          ? change->threads
                                          : ss_max(replay->machine.threads[i], 1);
    for (uint32_t task = 0; ok && task < graph->tasks.count; task++) {
        SS_EACH(i, ss_links_of(graph, task)) {
            const ss_link_from link = graph->links.items[i];
            state.missing[task] += is_link_kept(&state, link.from, task, link.sort);
        }
        ok = state.missing[task] > 0 || make_ready(&state, task);
    }
    for (bool more = ok; more;) {
        for (uint32_t i = 0; ok && i < devices; i++) ok = start_ready(&state, &state.pools[i]);
        more = ok && state.working.count + state.waiting.count > 0 && (ok = finish_next(&state));
    }
    for (uint32_t i = 0; state.pools && i < devices; i++) {
        free(state.pools[i].cheap.items);
        free(state.pools[i].costly.items);
    }
    free(state.pools);
    free(state.missing);
    free(state.working.items);
    free(state.waiting.items);
    return ok ? ss_round(state.cores.now_ns) : SS_UNKNOWN;
}
