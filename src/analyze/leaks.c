#include "analyze/leaks.h"

#include "analyze/leak_blame.h"
#include "base/trend.h"
#include "model/op.h"

/* Growth below these is not told from noise. Resident memory moves by megabytes in a healthy program. */
static const double least_tensor_bytes = 1000;
static const double least_allocator_bytes = 1e6;
static const double least_process_bytes = 4e6;
static const double heap_over_noise = 8;
/* Fragmentation alone has reached 50 times its noise. A leak of small Python objects is at thousands. */
static const double resident_over_noise = 200;
static const double least_drift_share = 0.5; /* Of the process. Past this, even uneven growth is no drift. */
/* Of the process's growth, at least this share must be left over once the known leaks are taken off. */
static const double least_unexplained_share = 0.5;

/* One process of a recording, or one folder of bare traces. */
typedef struct {
    const ss_profile *profile;
    uint32_t kind, process;
    ss_keyed_vector calls; /* Of the kind: when each started, and its index. */
    ss_indices steps;      /* The warm ones, of any kind. */
    ss_numbers positions;  /* For each of those, how many steps of the kind had been run. */
    ss_keyed_vector points;
    ss_trend growth; /* Of the process. */
    int64_t resident_bytes;
    ss_leaks *leaks;
    uint32_t first_leak;
} inquiry;

static int64_t position_at(const inquiry *state, int64_t time_ns) {
    const size_t count = ss_count_up_to(state->calls.items, state->calls.count, sizeof(ss_keyed), time_ns);
    return count ? state->calls.items[count - 1].value : -1;
}

/* Without calls, the steps' own labels say how far apart they are, if they rise. */
static bool place_steps(inquiry *state) {
    const ss_step *steps = state->profile->steps.items;
    bool labels_rise = true;
    for (uint32_t i = 0; i < state->steps.count; i++)
        labels_rise &= steps[state->steps.items[i]].label > (i ? steps[state->steps.items[i - 1]].label : -1);
    for (uint32_t i = 0; i < state->steps.count; i++) {
        const ss_step *step = &steps[state->steps.items[i]];
        if (!SS_PUSH(state->positions, state->calls.count ? position_at(state, step->start_ns)
                                       : labels_rise      ? step->label
                                                          : i))
            return false;
    }
    return true;
}

static bool collect(inquiry *state) {
    const ss_profile *profile = state->profile;
    for (uint32_t i = 0; i < profile->calls.count; i++) {
        const ss_call *call = &profile->calls.items[i];
        if (call->kind == state->kind && call->process == state->process &&
            !SS_PUSH(state->calls, (ss_keyed){call->start_ns, call->index}))
            return false;
    }
    for (uint32_t i = 0; i < profile->step_count; i++) {
        const ss_step *step = &profile->steps.items[i];
        const bool belongs = profile->folders.items[step->folder].process == state->process &&
                             profile->kinds.items[step->kind].run == profile->kinds.items[state->kind].run;
        if (belongs && !step->cold && (state->calls.count > 0 || step->kind == state->kind) &&
            !SS_PUSH(state->steps, i))
            return false;
    }
    state->leaks->calls = ss_max(state->leaks->calls, state->calls.count);
    state->leaks->steps = ss_max(state->leaks->steps, state->steps.count);
    return place_steps(state);
}

static ss_trend trend_of_points(inquiry *state) {
    const ss_trend trend = ss_find_trend(state->points.items, state->points.count);
    state->points.count = 0;
    return trend;
}

static ss_leak new_leak(const inquiry *state, ss_leak_kind kind, double per_step) {
    return (ss_leak){.kind = kind,
                     .per_step = per_step,
                     .bytes_per_step = per_step,
                     .frame = SS_NONE,
                     .process = state->process,
                     .device = SS_NONE,
                     .now_bytes = state->resident_bytes};
}

static bool follow_meter(inquiry *state, ss_meter meter, ss_trend *trend) {
    const ss_profile *profile = state->profile;
    SS_EACH_GAUGE(i, profile, state->process) {
        const ss_gauge *gauge = &profile->gauges.items[i];
        if (gauge->meter == SS_METER_RESIDENT_BYTES) state->resident_bytes = gauge->value;
        const bool is_in_loop =
            gauge->time_ns >= state->calls.items[0].key && gauge->time_ns <= SS_LAST(state->calls)->key;
        if (gauge->meter == meter && (gauge->after_call || meter == SS_METER_HEAP_BYTES) && is_in_loop &&
            !SS_PUSH(state->points, (ss_keyed){position_at(state, gauge->time_ns), gauge->value}))
            return false;
    }
    *trend = trend_of_points(state);
    return true;
}

/* The heap's total is exact, but misses Python's small objects. Resident memory has those, and drifts. */
static bool measure_process(inquiry *state) {
    if (state->calls.count < SS_FEWEST_CALLS) return true;
    ss_trend heap;
    ss_trend resident;
    if (!follow_meter(state, SS_METER_HEAP_BYTES, &heap) || !follow_meter(state, SS_METER_PRIVATE_BYTES, &resident))
        return false;
    heap.grows &= heap.growth >= fmax(least_allocator_bytes, heap.noise * heap_over_noise);
    resident.grows &= resident.growth >= least_process_bytes &&
                      resident.growth >=
                          fmin(resident.noise * resident_over_noise, least_drift_share * (double)state->resident_bytes);
    state->growth =
        resident.grows && (!heap.grows || resident.slope > heap.slope / least_unexplained_share) ? resident : heap;
    return true;
}

static bool check_recorded_graph(inquiry *state) {
    const ss_profile *profile = state->profile;
    for (uint32_t i = 0; i < profile->calls.count; i++) {
        const ss_call *call = &profile->calls.items[i];
        if (call->kind == state->kind && call->process == state->process && call->graph_nodes != SS_UNKNOWN &&
            !SS_PUSH(state->points, (ss_keyed){call->index, call->graph_nodes}))
            return false;
    }
    const int64_t old_nodes = state->points.count > 1 ? state->points.items[1].value : 0;
    const ss_trend trend = trend_of_points(state);
    if (!trend.grows) return true;
    ss_leak leak = new_leak(state, SS_LEAK_GRAPH, trend.slope);
    leak.bytes_per_step = state->growth.grows ? state->growth.slope : NAN;
    const uint32_t log = state->steps.count ? profile->steps.items[*SS_LAST(state->steps)].log : SS_NONE;
    return ss_blame_new_nodes(profile, log, old_nodes, &leak) && SS_PUSH(state->leaks->found, leak);
}

/* A bare trace shows only the nodes that ran: "add_7" in one step, and "add_8" in the next. */
static bool check_traced_names(inquiry *state) {
    const ss_profile *profile = state->profile;
    bool *seen = SS_NEW_ARRAY(bool, ss_pool_size(&profile->strings));
    ss_leak leak = new_leak(state, SS_LEAK_GRAPH, 0);
    int64_t names = 0;
    bool ok = seen != NULL;
    for (uint32_t s = 0; ok && s < state->steps.count; s++) {
        SS_EACH(i, profile->steps.items[state->steps.items[s]].executions) {
            const ss_op *op = ss_op_of(profile, i);
            if (seen[op->name]) continue;
            seen[op->name] = true;
            const ss_bytes name = ss_bytes_at(profile, op->name);
            const ss_bytes scope = ss_head(name, ss_find(name, "/"));
            if (ss_name_is_generated(name) || ss_without_number(scope, "_").size == scope.size) continue;
            names++;
            leak.culprits[0] = op->name;
            leak.frame = op->frame;
        }
        ok = SS_PUSH(state->points, (ss_keyed){s, names});
    }
    free(seen);
    const ss_trend trend = trend_of_points(state);
    leak.per_step = trend.slope;
    leak.bytes_per_step = NAN;
    leak.is_lower_bound = true;
    return ok && (!trend.grows || SS_PUSH(state->leaks->found, leak));
}

/* Traces can stop early in a run, while a buffer still fills. If the process has stopped growing since, it was that. */
static bool has_levelled_since(const inquiry *state, const ss_leak *leak, int64_t last_position) {
    return state->profile->devices.items[leak->device].kind == SS_CPU && state->calls.count >= SS_FEWEST_CALLS &&
           !state->growth.grows && last_position < SS_LAST(state->calls)->value / 2 &&
           leak->per_step * (double)SS_LAST(state->calls)->value > 4 * least_process_bytes;
}

/* What the leaks found so far add to memory of this device's kind. NAN if a graph grows, which can explain anything. */
static double explained_bytes(const inquiry *state, ss_device_kind kind) {
    double bytes = 0;
    for (uint32_t i = state->first_leak; i < state->leaks->found.count; i++) {
        const ss_leak *leak = &state->leaks->found.items[i];
        if (leak->kind == SS_LEAK_GRAPH) return NAN;
        if (leak->device != SS_NONE && state->profile->devices.items[leak->device].kind == kind)
            bytes += leak->per_step;
    }
    return bytes;
}

/* `points` holds the levels of the owner of `last`. */
static bool check_level(inquiry *state, const ss_allocation *last) {
    const ss_profile *profile = state->profile;
    const int64_t last_position = SS_LAST(state->points)->key;
    const ss_trend trend = trend_of_points(state);
    const bool is_total = last->role == SS_MEMORY_IN_USE;
    if (!trend.grows || trend.growth < (is_total ? least_allocator_bytes : least_tensor_bytes)) return true;
    ss_leak leak = new_leak(state, is_total ? SS_LEAK_PROCESS : SS_LEAK_TENSOR, trend.slope);
    leak.device = is_total ? profile->allocators.items[last->allocator].device : profile->ops.items[last->op].device;
    if (profile->devices.items[leak.device].kind == SS_GPU || leak.now_bytes == SS_UNKNOWN)
        leak.now_bytes = last->size_bytes;
    if (has_levelled_since(state, &leak, last_position)) return true;
    if (is_total) {
        /* A variable that grows by concatenation is there twice at the peak. */
        if (!(2 * explained_bytes(state, profile->devices.items[leak.device].kind) <
              (1 - least_unexplained_share) * trend.slope))
            return true;
        leak.allocator = profile->allocators.items[last->allocator].name;
        return ss_suspect_ops(profile, &state->steps, &leak) && SS_PUSH(state->leaks->found, leak);
    }
    leak.culprits[0] = profile->ops.items[last->op].name;
    leak.frame = profile->ops.items[last->op].frame;
    ss_suspect_fillers(profile, &profile->steps.items[*SS_LAST(state->steps)], &leak);
    return SS_PUSH(state->leaks->found, leak);
}

typedef struct {
    int64_t owner, position;
    const ss_allocation *record;
} level;

/* Follows each op's persistent memory, or each allocator's total, by its highest level in each step. */
static bool check_levels(inquiry *state, ss_memory_role role) {
    const ss_profile *profile = state->profile;
    SS_VECTOR(level) levels = {0};
    bool ok = true;
    for (uint32_t s = 0; s < state->steps.count; s++) {
        SS_EACH(i, profile->steps.items[state->steps.items[s]].allocations) {
            const ss_allocation *record = &profile->allocations.items[i];
            if (record->role != role || record->size_bytes < (int64_t)least_tensor_bytes) continue;
            ok = ok && SS_PUSH(levels, (level){role == SS_MEMORY_IN_USE ? record->allocator : record->op,
                                               state->positions.items[s], record});
        }
    }
    ok = ok && ss_sort_rows(levels.items, levels.count, sizeof(level), NULL);
    for (uint32_t i = 0; ok && i < levels.count; i++) {
        const level *own = &levels.items[i];
        if (state->points.count == 0 || SS_LAST(state->points)->key < own->position)
            ok = SS_PUSH(state->points, (ss_keyed){own->position, 0});
        if (ok) SS_LAST(state->points)->value = ss_max(SS_LAST(state->points)->value, own->record->size_bytes);
        if (ok && (i + 1 == levels.count || own[1].owner != own->owner)) ok = check_level(state, own->record);
    }
    free(levels.items);
    return ok;
}

static bool check_process(inquiry *state) {
    const double explained = explained_bytes(state, SS_CPU);
    if (!state->growth.grows || !(explained < (1 - least_unexplained_share) * state->growth.slope)) return true;
    ss_leak leak = new_leak(state, SS_LEAK_PROCESS, state->growth.slope - explained);
    return ss_suspect_ops(state->profile, &state->steps, &leak) && SS_PUSH(state->leaks->found, leak);
}

static bool inquire(const ss_profile *profile, uint32_t kind, uint32_t process, ss_leaks *leaks) {
    inquiry state = {.profile = profile,
                     .kind = kind,
                     .process = process,
                     .resident_bytes = SS_UNKNOWN,
                     .leaks = leaks,
                     .first_leak = leaks->found.count};
    const bool ok = collect(&state) && measure_process(&state) &&
                    (state.calls.count ? check_recorded_graph(&state) : check_traced_names(&state)) &&
                    check_levels(&state, SS_MEMORY_PERSISTENT) && check_levels(&state, SS_MEMORY_IN_USE) &&
                    check_process(&state);
    free(state.calls.items);
    free(state.steps.items);
    free(state.positions.items);
    free(state.points.items);
    return ok;
}

bool ss_find_leaks(const ss_profile *profile, uint32_t kind, ss_leaks *leaks) {
    *leaks = (ss_leaks){0};
    if (kind == SS_NONE) return true;
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        if (profile->processes.items[i].run == profile->kinds.items[kind].run && !inquire(profile, kind, i, leaks))
            return false;
    }
    return inquire(profile, kind, SS_NONE, leaks);
}
