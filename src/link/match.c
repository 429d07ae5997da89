#include "link/match.h"

#include "model/op.h"
#include "model/shape.h"

/* Different models share many names, such as "gradients/Fill"; a graph's own trace has few that it lacks. */
static const double least_share_found = 0.9;
enum { MOST_REWRITES = 8 };

uint32_t ss_match_node(const ss_profile *profile, uint32_t graph, ss_string name) {
    uint32_t node = ss_graph_find(profile, graph, name);
    ss_bytes text = ss_bytes_at(profile, name);
    for (int i = 0; graph != SS_NONE && node == SS_NONE && i < MOST_REWRITES; i++) {
        const ss_bytes origin = ss_name_before_rewrite(text);
        if (origin.size == text.size) break;
        text = origin;
        node = ss_graph_find(profile, graph, ss_pool_find(&profile->strings, text));
    }
    return node;
}

/* The same code with other sizes gives the same names, so only shapes tell such models apart. Variables that are not
 * updated by an optimizer may change their shape as they run, and are left out. */
static uint32_t find_conflict(const ss_profile *profile, uint32_t graph, const ss_op *op) {
    const ss_bytes type = ss_bytes_at(profile, op->type);
    if (!(ss_type_is_update(type) || ss_is(type, "ReadVariableOp") || ss_is(type, "Identity")) ||
        op->inputs.count == 0) {
        return SS_NONE;
    }
    const uint32_t variable = ss_graph_find(profile, graph, profile->edges.items[op->inputs.first].producer);
    if (variable == SS_NONE) return SS_NONE;
    const ss_node *node = &profile->nodes.items[variable];
    const bool is_handle = ss_is(ss_bytes_at(profile, node->type), "VarHandleOp");
    const ss_shape declared = ss_output_shape(profile, node->attributes.shape, 0);
    if (is_handle != ss_is(type, "ReadVariableOp") || ss_shape_elements(declared) == 0) return SS_NONE;
    return ss_shapes_conflict(declared, ss_output_shape(profile, op->latest_outputs, 0)) ? variable : SS_NONE;
}

ss_match ss_match_graph(const ss_profile *profile, uint32_t graph, const ss_indices *ops) {
    ss_match match = {.graph = graph, .conflict = SS_NONE};
    uint32_t missing_variables = 0;
    for (uint32_t i = 0; i < ops->count; i++) {
        const ss_op *op = &profile->ops.items[ops->items[i]];
        const bool found = ss_match_node(profile, graph, op->name) != SS_NONE;
        if (!found && ss_name_is_generated(ss_bytes_at(profile, op->name))) continue;
        match.ops++;
        match.found += found;
        missing_variables += !found && ss_type_is_variable(ss_bytes_at(profile, op->type));
        if (match.conflict == SS_NONE) match.conflict = find_conflict(profile, graph, op);
    }
    match.fits = match.found > 0 && match.found >= least_share_found * match.ops && match.conflict == SS_NONE &&
                 !missing_variables;
    return match;
}
