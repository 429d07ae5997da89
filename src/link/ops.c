/* What remains to be settled about ops once graphs have had their say. */
#include "link/passes.h"
#include "model/op.h"

/* With no partition graph to say so, an input called "node/_7" or "node_S7" is known to be "node", sent over. */
static void bridge_transfer(const ss_profile *profile, const bool *ran, ss_edge *edge) {
    ss_bytes name = ss_bytes_at(profile, edge->producer);
    while (!ran[edge->producer]) {
        const ss_bytes origin = ss_without_number(ss_without_number(name, "/_"), "_S");
        if (origin.size == name.size) return;
        name = origin;
        const ss_string found = ss_pool_find(&profile->strings, origin);
        if (found == SS_NONE || !ran[found]) continue;
        edge->producer = found;
        if (edge->slot != SS_CONTROL_SLOT) edge->slot = SS_UNKNOWN_SLOT;
    }
}

/* A fused op is named after the last that it absorbed, which may be of a later layer. With no graph as it was written,
 * the op that reads its weights tells the product's name, since it lies under that. */
static bool find_fused_origin(ss_profile *profile, ss_op *op) {
    if (op->origin || !op->traits.is_product || op->inputs.count < 2 ||
        !ss_contains(ss_bytes_at(profile, op->type), "Fused"))
        return true;
    const ss_bytes weights = ss_bytes_at(profile, profile->edges.items[op->inputs.first + 1].producer);
    return !(ss_ends_with(weights, "/ReadVariableOp") || ss_ends_with(weights, "/MatMul/Cast") ||
             ss_ends_with(weights, "/Conv2D/Cast")) ||
           ss_intern(profile, ss_head(weights, ss_find_last(weights, "/")), &op->origin);
}

/* Many ops share few types, so what follows from the type is worked out once. */
static void set_traits(ss_profile *profile, uint32_t id, uint32_t *first_of_type) {
    ss_op *op = &profile->ops.items[id];
    const ss_bytes name = ss_bytes_at(profile, op->name);
    const ss_bytes type = ss_bytes_at(profile, op->type);
    if (op->is_compiled) {
        op->waits_for = SS_WORKS;
        op->traits = ss_traits_of_compiled(type, ss_bytes_at(profile, op->origin));
    } else if (first_of_type[op->type] == SS_NONE) {
        first_of_type[op->type] = id;
        op->waits_for = ss_type_waits_for(type) & 0xff;
        op->traits = ss_traits_for(name, type);
    } else {
        const ss_op *first = &profile->ops.items[first_of_type[op->type]];
        op->waits_for = first->waits_for;
        op->traits = first->traits;
        op->traits.is_gradient = ss_name_is_gradient(name);
    }
}

bool ss_link_ops(ss_profile *profile) {
    ss_string unknown;
    ss_string no_op;
    if (!ss_intern(profile, ss_bytes_of("unknown"), &unknown) || !ss_intern(profile, ss_bytes_of("NoOp"), &no_op))
        return false;
    bool *ran = SS_NEW_ARRAY(bool, ss_pool_size(&profile->strings));
    uint32_t *first_of_type = ss_new_indices(ss_pool_size(&profile->strings));
    bool ok = ran && first_of_type;
    for (uint32_t i = 0; ok && i < profile->ops.count; i++) {
        ss_op *op = &profile->ops.items[i];
        if (!op->type) op->type = ss_is(ss_bytes_at(profile, op->name), "_SOURCE") ? no_op : unknown;
        set_traits(profile, i, first_of_type);
        ran[op->name] = true;
    }
    for (uint32_t i = 0; ok && i < profile->ops.count; i++) {
        SS_EACH(edge, profile->ops.items[i].inputs) bridge_transfer(profile, ran, &profile->edges.items[edge]);
    }
    free(ran);
    free(first_of_type);
    for (uint32_t i = 0; ok && i < profile->ops.count; i++) ok = find_fused_origin(profile, &profile->ops.items[i]);
    return ok;
}
