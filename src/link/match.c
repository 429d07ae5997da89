#include "link/match.h"

#include "model/op.h"
#include "model/shape.h"

/* Different models share many names, such as "gradients/Fill", so it takes nearly all names to show a match. Far fewer
 * will do when the variables agree: gradients of functions, and ops added after the graph was saved, are in no file. */
static const double least_share_found = 0.9;
static const double least_share_with_variables = 0.5;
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

/* Grappler calls what replaces "scope/add" "scope/ArithmeticOptimizer/ItsStage_add". */
static uint32_t match_replaced(const ss_profile *profile, uint32_t graph, ss_bytes name) {
    enum { LONGEST_NAME = 1024 };
    const ss_bytes scope = ss_head(name, ss_find(name, "ArithmeticOptimizer/"));
    const ss_bytes last = ss_base_name(name);
    const ss_bytes own = ss_after(last, ss_find(last, "_") + 1);
    char joined[LONGEST_NAME];
    if (scope.size == name.size || own.size == 0 || scope.size + own.size > sizeof joined) return SS_NONE;
    memcpy(joined, scope.data, scope.size);
    memcpy(joined + scope.size, own.data, own.size);
    return ss_graph_find(profile, graph, ss_pool_find(&profile->strings, (ss_bytes){joined, scope.size + own.size}));
}

uint32_t ss_match_scope(const ss_profile *profile, uint32_t graph, ss_string name) {
    ss_bytes scope = ss_bytes_at(profile, name);
    const uint32_t replaced = match_replaced(profile, graph, scope);
    if (replaced != SS_NONE) return replaced;
    for (int i = 0; i < MOST_REWRITES && ss_contains(scope, "/"); i++) {
        scope = ss_head(scope, ss_find_last(scope, "/"));
        const uint32_t node = ss_graph_find(profile, graph, ss_pool_find(&profile->strings, scope));
        if (node != SS_NONE) return node;
    }
    return SS_NONE;
}

static ss_string first_input(const ss_profile *profile, ss_range inputs) {
    return inputs.count ? profile->edges.items[inputs.first].producer : 0;
}

bool ss_runs_in_function(const ss_profile *profile, uint32_t graph, const ss_op *op) {
    const ss_bytes type = ss_bytes_at(profile, op->type);
    const uint32_t id = ss_graph_find(profile, graph, op->name);
    const bool is_outside = id != SS_NONE && profile->nodes.items[id].type == op->type;
    /* The recorded graph of a tf.function has its own arguments as nodes. */
    if (ss_is(type, "_Arg") || ss_is(type, "_Retval"))
        return !is_outside && !ss_starts_with(ss_bytes_at(profile, op->name), "_");
    if (ss_graph_find_in_functions(profile, graph, op->name, op->type) == SS_NONE) return false;
    if (!is_outside) return true;
    const ss_string input = first_input(profile, op->inputs);
    return input != first_input(profile, profile->nodes.items[id].inputs) &&
           ss_match_node(profile, graph, input) == SS_NONE;
}

/* The same code with other sizes gives the same names, so only shapes tell such models apart. */
static uint32_t find_conflict(const ss_profile *profile, uint32_t graph, const ss_op *op) {
    const ss_bytes type = ss_bytes_at(profile, op->type);
    const bool is_variable = ss_type_is_variable(type);
    const uint32_t variable = ss_graph_find(profile, graph, is_variable ? op->name : first_input(profile, op->inputs));
    if (variable == SS_NONE) return SS_NONE;
    const ss_node *node = &profile->nodes.items[variable];
    ss_shape declared = ss_output_shape(profile, node->attributes.shape, 0);
    ss_shape seen = ss_output_shape(profile, is_variable ? op->attributes.shape : op->latest_outputs, 0);
    /* A variable that starts empty is meant to change its shape. */
    if (declared.rank < 0 || seen.rank < 0 || ss_shape_elements(declared) == 0) return SS_NONE;
    const bool is_handle = ss_is(ss_bytes_at(profile, node->type), "VarHandleOp");
    if (ss_is(type, "ResourceGather") && declared.rank > 0 && seen.rank >= declared.rank - 1) {
        declared = (ss_shape){declared.dims + 1, declared.rank - 1};
        seen = (ss_shape){seen.dims + seen.rank - declared.rank, declared.rank};
    } else if (!is_variable &&
               !(is_handle ? ss_is(type, "ReadVariableOp") : ss_type_is_update(type) || ss_is(type, "Identity"))) {
        return SS_NONE;
    }
    return ss_shapes_conflict(declared, seen) ? variable : SS_NONE;
}

/* An optimizer runs all of its updates or none. One that did not run means that the graph is of a larger model. */
static uint32_t find_idle_update(const ss_profile *profile, uint32_t graph, const ss_op_set *ran, ss_string update) {
    const ss_bytes name = ss_bytes_at(profile, update);
    if (!ss_contains(name, "/update_")) return SS_NONE;
    const ss_bytes scope = ss_head(name, ss_find(name, "/update_") + strlen("/update_"));
    SS_EACH(i, profile->graphs.items[graph].nodes) {
        const ss_node *node = &profile->nodes.items[i];
        if (ran->group_of_name[node->name] != ran->group && !node->in_function &&
            ss_type_is_update(ss_bytes_at(profile, node->type)) &&
            ss_same(ss_head(ss_bytes_at(profile, node->name), scope.size), scope)) {
            return i;
        }
    }
    return SS_NONE;
}

static bool is_beyond_any_graph(const ss_profile *profile, uint32_t graph, const ss_op *op) {
    if (ss_name_is_generated(ss_bytes_at(profile, op->name)) || ss_runs_in_function(profile, graph, op)) return true;
    const uint32_t caller = ss_match_scope(profile, graph, op->name);
    return caller != SS_NONE && ss_type_is_call(ss_bytes_at(profile, profile->nodes.items[caller].type));
}

ss_graph_match ss_match_graph(const ss_profile *profile, uint32_t graph, const ss_op_set *ran) {
    ss_graph_match match = {.graph = graph, .conflict = SS_NONE};
    uint32_t variables = 0;
    uint32_t missing_variables = 0;
    ss_string update = 0;
    for (uint32_t i = 0; i < ran->ops.count; i++) {
        const ss_op *op = &profile->ops.items[ran->ops.items[i]];
        const bool found = ss_match_node(profile, graph, op->name) != SS_NONE;
        if (!found && is_beyond_any_graph(profile, graph, op)) continue;
        const bool is_variable = ss_type_is_variable(ss_bytes_at(profile, op->type));
        match.ops++;
        match.found += found;
        variables += is_variable;
        missing_variables += is_variable && !found;
        if (found && ss_type_is_update(ss_bytes_at(profile, op->type))) update = op->name;
        if (match.conflict == SS_NONE) match.conflict = find_conflict(profile, graph, op);
    }
    if (match.conflict == SS_NONE) match.conflict = find_idle_update(profile, graph, ran, update);
    const double needed = variables ? least_share_with_variables : least_share_found;
    match.fits =
        match.found > 0 && match.found >= needed * match.ops && match.conflict == SS_NONE && !missing_variables;
    return match;
}
