#include "analyze/ops/totals.h"

#include "analyze/ops/flops.h"
#include "analyze/ops/gpu_work.h"
#include "analyze/time/occupancy.h"

/* Further outputs are bookkeeping, as the saved statistics of a batch norm are. */
enum { OUTPUT_SHAPES_SHOWN = 3 };

typedef struct {
    const ss_selection *selection;
    ss_op_total *totals;
    const ss_flop_rule **rules; /* By op. */
    ss_producers producers;
    ss_roofline roofline;
    bool has_no_kernels; /* Set only if a GPU was not traced. */
    ss_amounts *of_kind; /* By op, while one kind of several is being summed, */
    ss_indices ran;      /* and the ops that have any there. */
} summation;

/* Once this is inlined, the amounts of one execution need never be stored. */
__attribute__((always_inline)) static inline void add_amounts(ss_amounts *sum, const ss_amounts *more) {
    sum->executions += more->executions;
    sum->records += more->records;
    sum->total_ns = ss_add(sum->total_ns, more->total_ns);
    sum->cpu_ns = ss_add(sum->cpu_ns, more->cpu_ns);
    sum->gpu_ns = ss_add(sum->gpu_ns, more->gpu_ns);
    sum->wait_ns = ss_add(sum->wait_ns, more->wait_ns);
    sum->flops = ss_add(sum->flops, more->flops);
    sum->counted_ns = ss_add(sum->counted_ns, more->counted_ns);
    sum->arithmetic_ns = ss_add(sum->arithmetic_ns, more->arithmetic_ns);
    for (ss_bound i = 0; i < SS_BOUND_COUNT; i++) sum->bound_ns[i] = ss_add(sum->bound_ns[i], more->bound_ns[i]);
    sum->least_ns = ss_add(sum->least_ns, more->least_ns);
    sum->any_counted |= more->any_counted;
    sum->any_uncounted |= more->any_uncounted;
    sum->lacks_products |= more->lacks_products;
    sum->lacks_kernels |= more->lacks_kernels;
}

void ss_amounts_add(ss_amounts *sum, const ss_amounts *more) { add_amounts(sum, more); }

double ss_limit_share(const ss_amounts *amounts) {
    double known_ns = 0;
    for (ss_bound i = 0; i < SS_BOUND_COUNT; i++) known_ns += (double)amounts->bound_ns[i];
    return known_ns > (double)amounts->total_ns / 2 ? fmin((double)amounts->least_ns / known_ns, 1) : NAN;
}

ss_bound ss_main_bound(const ss_amounts *amounts) {
    ss_bound largest = 0;
    for (ss_bound i = 0; i < SS_BOUND_COUNT; i++)
        largest = amounts->bound_ns[i] > amounts->bound_ns[largest] ? i : largest;
    return isnan(ss_limit_share(amounts)) ? SS_BOUND_COUNT : largest;
}

/* Where the op's next record is to be added. NULL when memory runs out. */
static ss_amounts *sum_for(summation *state, uint32_t op) {
    if (!state->of_kind) return &state->totals[op].amounts;
    return state->of_kind[op].records > 0 || SS_PUSH(state->ran, op) ? &state->of_kind[op] : NULL;
}

static bool runs_only_on_cpu(const ss_profile *profile, const ss_op *op) {
    return op->traits.runs_python ||
           ss_starts_with_any(ss_bytes_at(profile, op->type),
                              SS_NAMES("Decode", "Encode", "Parse", "String", "Write", "Save", "Restore"));
}

/* The profiler does not say where an op ran. With no kernels to tell, almost any op may be a mere launch. */
static bool is_untraced_launch(const summation *state, const ss_step *step, const ss_execution *execution) {
    const ss_profile *profile = state->selection->profile;
    const ss_op *op = &profile->ops.items[execution->op];
    return ss_is_untraced_in(profile, step, op->device) ||
           (state->has_no_kernels && ss_work_of_execution(profile, execution) == SS_WORK_UNPLACED &&
            !runs_only_on_cpu(profile, op));
}

static bool add_execution(summation *state, const ss_step *step, uint32_t index) {
    const ss_profile *profile = state->selection->profile;
    const ss_execution *execution = &profile->executions.items[index];
    const ss_op *op = &profile->ops.items[execution->op];
    const int64_t one_run_ns = ss_total_ns(profile, index);
    const int64_t total_ns = ss_times_runs(execution, one_run_ns);
    const int64_t self_ns = ss_times_runs(execution, ss_self_ns(profile, index));
    const int64_t flops = ss_count_flops(state->rules[execution->op], &state->producers, index);
    const bool lacks_kernels = step->lacks_kernels && is_untraced_launch(state, step, execution);
    const ss_amounts amounts = {
        .executions = ss_runs_of(execution),
        .records = 1,
        .total_ns = total_ns,
        .cpu_ns = self_ns,
        .gpu_ns = ss_max(execution->gpu_ns, 0),
        .wait_ns = op->waits_for ? self_ns : 0,
        .flops = ss_times_runs(execution, ss_max(flops, 0)),
        .counted_ns = flops != SS_UNKNOWN ? total_ns : 0,
        .arithmetic_ns = flops > 0 ? total_ns : 0,
        .any_counted = flops != SS_UNKNOWN,
        .any_uncounted = flops == SS_UNKNOWN,
        .lacks_products = flops == SS_UNKNOWN && op->traits.holds_products,
        .lacks_kernels = lacks_kernels,
    };
    ss_amounts *sum = sum_for(state, execution->op);
    if (!sum) return false;
    add_amounts(sum, &amounts);
    ss_bound bound;
    int64_t least_ns;
    if (ss_roofline_judge(&state->roofline, index, flops, &bound, &least_ns)) {
        sum->bound_ns[bound] = ss_add(sum->bound_ns[bound], total_ns);
        sum->least_ns = ss_add(sum->least_ns, ss_times_runs(execution, least_ns));
    }
    ss_op_total *total = &state->totals[execution->op];
    if (total->seen && one_run_ns <= total->slowest_ns) return true;
    total->seen = true;
    total->slowest_ns = one_run_ns;
    total->outputs = execution->outputs;
    for (uint32_t i = 0; i < SS_INPUT_SHAPES_KEPT; i++) total->inputs[i] = ss_input_shape(&state->producers, index, i);
    return true;
}

/* The rows of a large graph's ops do not fit the cache, and each step visits them in another order. */
static void fetch_ahead(const summation *state, uint32_t execution) {
    enum { LOOK_AHEAD = 8, CACHE_LINE = 64 };
    const ss_profile *profile = state->selection->profile;
    if (profile->executions.count - execution <= LOOK_AHEAD) return;
    const uint32_t op = profile->executions.items[execution + LOOK_AHEAD].op;
    __builtin_prefetch(&profile->ops.items[op]);
    for (size_t at = 0; at < sizeof(ss_op_total); at += CACHE_LINE)
        __builtin_prefetch((const char *)&state->totals[op] + at);
}

static bool add_step(summation *state, const ss_step *step) {
    if (!ss_producers_enter(&state->producers, step) || !ss_roofline_enter(&state->roofline, &state->producers, step))
        return false;
    SS_EACH(i, step->executions) {
        fetch_ahead(state, i);
        if (ss_selects_execution(state->selection, i) && !add_execution(state, step, i)) return false;
    }
    SS_EACH(i, step->activities) {
        const ss_activity *kernel = &state->selection->profile->activities.items[i];
        if (!ss_is_orphan_kernel(kernel) || !ss_selects_activity(state->selection, kernel)) continue;
        const ss_amounts amounts = {
            .executions = 1,
            .records = 1,
            .total_ns = kernel->duration_ns,
            .gpu_ns = kernel->duration_ns,
            .lacks_products = state->selection->profile->ops.items[kernel->op].traits.holds_products};
        ss_amounts *sum = sum_for(state, kernel->op);
        if (!sum) return false;
        add_amounts(sum, &amounts);
    }
    return true;
}

static bool add_steps(summation *state, const ss_indices *steps) {
    for (uint32_t i = 0; i < steps->count; i++) {
        if (!add_step(state, &state->selection->profile->steps.items[steps->items[i]])) return false;
    }
    return true;
}

static ss_amounts scaled(ss_amounts amounts, double factor) {
    int64_t *const sums[] = {&amounts.executions, &amounts.total_ns,      &amounts.cpu_ns,
                             &amounts.gpu_ns,     &amounts.wait_ns,       &amounts.flops,
                             &amounts.counted_ns, &amounts.arithmetic_ns, &amounts.least_ns};
    for (size_t i = 0; i < SS_COUNT(sums); i++) *sums[i] = ss_round((double)*sums[i] * factor);
    for (ss_bound i = 0; i < SS_BOUND_COUNT; i++) amounts.bound_ns[i] = ss_round((double)amounts.bound_ns[i] * factor);
    amounts.executions = ss_max(amounts.executions, 1);
    return amounts;
}

/* Kinds have different numbers of traces, so each kind's mean step counts as often as the kind is called. */
static bool add_kind(summation *state, const ss_indices *steps, double calls) {
    if (!add_steps(state, steps)) return false;
    for (uint32_t i = 0; i < state->ran.count; i++) {
        const uint32_t op = state->ran.items[i];
        const ss_amounts amounts = scaled(state->of_kind[op], calls * state->selection->step_count / steps->count);
        ss_amounts_add(&state->totals[op].amounts, &amounts);
        state->of_kind[op] = (ss_amounts){0};
    }
    state->ran.count = 0;
    return true;
}

static bool add_iterations(summation *state) {
    const ss_selection *selection = state->selection;
    state->of_kind = SS_NEW_ARRAY(ss_amounts, selection->profile->ops.count);
    bool ok = state->of_kind && add_kind(state, &selection->steps, selection->calls);
    for (const ss_companion *one = selection->companions.items; ok && one != SS_END(selection->companions); one++)
        ok = add_kind(state, &one->steps, one->calls);
    free(state->of_kind);
    free(state->ran.items);
    return ok;
}

ss_op_total *ss_sum_ops(const ss_selection *selection) {
    const ss_profile *profile = selection->profile;
    summation state = {.selection = selection,
                       .totals = SS_NEW_ARRAY(ss_op_total, profile->ops.count),
                       .has_no_kernels = ss_lacks_all_kernels(selection),
                       .rules = ss_flop_rules_by_op(profile)};
    const bool ok = ss_producers_open(&state.producers, profile) && state.totals && state.rules &&
                    (selection->companions.count ? add_iterations(&state) : add_steps(&state, &selection->steps));
    ss_producers_free(&state.producers);
    ss_roofline_free(&state.roofline);
    free(state.rules);
    if (ok) return state.totals;
    free(state.totals);
    return NULL;
}

ss_amounts ss_all_amounts(const ss_profile *profile, const ss_op_total *totals) {
    ss_amounts all = {0};
    for (uint32_t i = 0; i < profile->ops.count; i++) ss_amounts_add(&all, &totals[i].amounts);
    return all;
}

void ss_write_shapes(ss_text *out, const ss_profile *profile, const ss_op_total *total, uint32_t op) {
    const uint32_t input_count = ss_data_input_count(profile, profile->ops.items[op].inputs, total->outputs);
    const size_t size_before = out->size;
    const bool has_outputs = ss_outputs_have_any(profile, total->outputs);
    bool any_known = has_outputs;
    for (uint32_t i = 0; total->seen && i < input_count; i++) {
        if (i == SS_INPUT_SHAPES_KEPT) {
            ss_text_put(out, "... ");
            break;
        }
        any_known |= total->inputs[i].rank >= 0;
        ss_shape_write(out, total->inputs[i]);
        ss_text_put(out, " ");
    }
    ss_text_put(out, "->");
    for (int slot = 0; slot <= OUTPUT_SHAPES_SHOWN; slot++) {
        if (!ss_outputs_have(profile, total->outputs, slot)) continue;
        ss_text_put(out, slot < OUTPUT_SHAPES_SHOWN ? " " : " ...");
        if (slot < OUTPUT_SHAPES_SHOWN) ss_shape_write(out, ss_output_shape(profile, total->outputs, slot));
    }
    if (!has_outputs) ss_text_put(out, " none");
    if (!any_known) out->size = size_before;
}
