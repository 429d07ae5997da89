#include "analyze/ops/invariants.h"

#include "model/kind.h"

static ss_bytes type_of(const ss_profile *profile, uint32_t op) {
    return ss_bytes_at(profile, profile->ops.items[op].type);
}

/* ScatterNd itself makes a new tensor. */
static bool assigns(ss_bytes type) {
    return ss_contains(type, "Assign") ||
           (ss_starts_with_any(type, SS_NAMES("Scatter", "ResourceScatter")) && !ss_is(type, "ScatterNd"));
}

/* Nothing that could train runs from its first call to its last, as when a program trains first and then predicts. */
static bool runs_apart_from_training(const ss_profile *profile, uint32_t kind) {
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;
    for (const ss_call *call = profile->calls.items; call != SS_END(profile->calls); call++) {
        if (call->kind != kind) continue;
        first_ns = ss_min(first_ns, call->start_ns);
        last_ns = ss_max(last_ns, call->start_ns);
    }
    for (const ss_call *call = profile->calls.items; call != SS_END(profile->calls); call++) {
        if (call->kind != kind && call->start_ns >= first_ns && call->start_ns <= last_ns &&
            !ss_has_role(profile, call->kind, "predict"))
            return false;
    }
    return first_ns < last_ns;
}

/* Marks those that these calls assign to, such as a metric's. False if any variable may change. Calls that only set
 * up, such as an initializer's, do not count. */
static bool mark_changed_variables(const ss_dataflow *flow, const ss_op_total *totals, uint32_t kind,
                                   bool must_run_apart, bool *varies) {
    const ss_profile *profile = flow->profile;
    for (uint32_t i = 0; i < profile->ops.count; i++) {
        const bool trains = profile->ops.items[i].traits.is_update || profile->ops.items[i].traits.is_gradient;
        if (trains && totals[i].amounts.executions) return false;
        must_run_apart |= trains;
        if (!totals[i].amounts.executions || !assigns(type_of(profile, i))) continue;
        const uint32_t target = ss_source_op(flow, i, 0);
        if (target == SS_NONE ||
            !(profile->ops.items[target].traits.is_variable || ss_is(type_of(profile, target), "_Arg")))
            return false;
        varies[target] = true;
    }
    return !must_run_apart || runs_apart_from_training(profile, kind);
}

static bool is_handle(const ss_dataflow *flow, uint32_t op) {
    const ss_range readers = ss_readers_of(flow, op);
    return readers.count > 0 &&
           ss_lists_word(" ReadVariableOp ResourceGather ", type_of(flow->profile, flow->readers[readers.first]));
}

static bool brings_new_data(const ss_dataflow *flow, uint32_t op) {
    const ss_op *own = &flow->profile->ops.items[op];
    const ss_bytes type = type_of(flow->profile, op);
    if (own->traits.is_variable || ss_lists_word(" Const HostConst NoOp ReadVariableOp ", type)) return false;
    if (ss_is(type, "_Arg")) return !is_handle(flow, op);
    if (own->waits_for || own->traits.runs_python || own->inputs.count == 0 ||
        ss_contains_any(type, SS_NAMES("Random", "Normal", "Multinomial", "Sampler", "Read", "Lookup", "Merge")))
        return true;
    for (uint32_t i = 0; i < own->inputs.count; i++) {
        if (flow->profile->edges.items[own->inputs.first + i].slot != SS_CONTROL_SLOT &&
            ss_input_op(flow, op, i) == SS_NONE)
            return true;
    }
    return false;
}

bool ss_mark_invariants(const ss_dataflow *flow, const ss_op_total *totals, uint32_t kind, const bool *is_given,
                        bool *is_invariant) {
    const ss_profile *profile = flow->profile;
    bool *varies = SS_NEW_ARRAY(bool, profile->ops.count);
    /* To score other weights on the same data is common, and any call in between may set them. */
    const bool has_fixed_weights = varies && mark_changed_variables(flow, totals, kind, is_given != NULL, varies);
    bool any_varies = false;
    for (uint32_t i = 0; has_fixed_weights && i < profile->ops.count; i++) {
        const bool is_new = totals[i].amounts.executions && !(is_given && is_given[i]) && brings_new_data(flow, i);
        varies[i] |= is_new;
        any_varies |= is_new && ss_outputs_have_any(profile, totals[i].outputs);
    }
    const bool ok = varies && (!any_varies || ss_mark_downstream(flow, varies));
    for (uint32_t i = 0; ok && any_varies && i < profile->ops.count; i++)
        is_invariant[i] = totals[i].amounts.executions && !varies[i];
    free(varies);
    return ok;
}
