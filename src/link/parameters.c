#include "link/parameters.h"

#include "model/op.h"
#include "model/shape.h"

enum { MOST_HOPS = 16 };

/* Follows input 0 through the ops that only hand a variable on, into a loop or a branch. */
static uint32_t variable_behind(const ss_profile *profile, uint32_t graph, const ss_node *node) {
    static const char *const handing_on[] = {"Identity", "RefIdentity", "Enter", "RefEnter",
                                             "Switch",   "RefSwitch",   NULL};
    for (int hop = 0; hop < MOST_HOPS && node->inputs.count > 0; hop++) {
        const uint32_t input = ss_graph_find(profile, graph, profile->edges.items[node->inputs.first].producer);
        if (input == SS_NONE) break;
        node = &profile->nodes.items[input];
        if (ss_type_is_variable(ss_bytes_at(profile, node->type))) return input;
        if (!ss_is_any(ss_bytes_at(profile, node->type), handing_on)) break;
    }
    return SS_NONE;
}

/* The variable that `node` trains, or SS_NONE. Some sparse updates are made of ordinary ops, which an optimizer puts in
 * a scope called "update_" and the variable's name. */
static uint32_t variable_trained_by(const ss_profile *profile, uint32_t graph, const ss_node *node) {
    if (ss_type_is_update(ss_bytes_at(profile, node->type))) return variable_behind(profile, graph, node);
    const ss_bytes name = ss_bytes_at(profile, node->name);
    const size_t scope = ss_find(name, "/update_");
    const uint32_t variable = scope < name.size ? variable_behind(profile, graph, node) : SS_NONE;
    if (variable == SS_NONE) return SS_NONE;
    const ss_bytes updated = ss_after(name, scope + strlen("/update_"));
    const ss_bytes variable_name = ss_bytes_at(profile, profile->nodes.items[variable].name);
    return ss_starts_with(updated, variable_name.data) && ss_starts_with(ss_after(updated, variable_name.size), "/")
               ? variable
               : SS_NONE;
}

static void mark_listed(const ss_profile *profile, uint32_t graph, const ss_graph *list, bool *trained) {
    SS_EACH(i, list->nodes) {
        const ss_node *listed = &profile->nodes.items[i];
        const uint32_t node = listed->trainable ? ss_graph_find(profile, graph, listed->name) : SS_NONE;
        if (node != SS_NONE) trained[node - profile->graphs.items[graph].nodes.first] = true;
    }
}

static void mark_updated(const ss_profile *profile, uint32_t graph, bool *trained) {
    const ss_range nodes = profile->graphs.items[graph].nodes;
    SS_EACH(i, nodes) {
        const uint32_t variable = variable_trained_by(profile, graph, &profile->nodes.items[i]);
        if (variable != SS_NONE) trained[variable - nodes.first] = true;
    }
}

static int64_t sum_marked(const ss_profile *profile, ss_range nodes, const bool *trained) {
    int64_t total = 0;
    bool any_trained = false;
    bool any_variable = false;
    SS_EACH(i, nodes) {
        const ss_node *node = &profile->nodes.items[i];
        any_variable |= ss_type_is_variable(ss_bytes_at(profile, node->type));
        if (!trained[i - nodes.first]) continue;
        const int64_t elements = ss_shape_elements(ss_output_shape(profile, node->attributes.shape, 0));
        if (elements == SS_UNKNOWN) return SS_UNKNOWN;
        total = ss_add(total, elements);
        any_trained = true;
    }
    return any_trained || !any_variable ? total : SS_UNKNOWN;
}

bool ss_count_parameters(const ss_profile *profile, uint32_t graph, uint32_t log, const ss_op_set *ran, ss_kind *kind) {
    const ss_range nodes = profile->graphs.items[graph].nodes;
    bool *trained = SS_NEW_ARRAY(bool, nodes.count);
    if (!trained) return false;
    const ss_graph *list =
        &profile->graphs.items[log != SS_NONE && profile->graphs.items[log].knows_trainable ? log : graph];
    if (list->knows_trainable) {
        mark_listed(profile, graph, list, trained);
    } else {
        mark_updated(profile, graph, trained);
    }
    kind->parameters = sum_marked(profile, nodes, trained);
    kind->parameters_inferred = !list->knows_trainable && kind->parameters > 0;
    SS_EACH(i, nodes) trained[i - nodes.first] &= ran->group_of_name[profile->nodes.items[i].name] == ran->group;
    kind->parameters_used = ss_max(sum_marked(profile, nodes, trained), 0);
    free(trained);
    return true;
}
