/* Judges whether a graph is the one that some ops came from. */
#pragma once

#include "model/profile.h"

typedef struct {
    uint32_t graph; /* SS_NONE for no graph. */
    uint32_t ops, found;
    uint32_t conflict; /* A variable that has another shape, or an update that should have run. Or SS_NONE. */
    bool fits;
} ss_graph_match;

/* The ops of some steps. `group_of_name[name] == group` for each of their names. */
typedef struct {
    ss_indices ops;
    uint32_t *group_of_name;
    uint32_t group;
} ss_op_set;

ss_graph_match ss_match_graph(const ss_profile *profile, uint32_t graph, const ss_op_set *ran);
/* The node that the op called `name` is, or was derived from. SS_NONE if there is none. */
uint32_t ss_match_node(const ss_profile *profile, uint32_t graph, ss_string name);
/* The node that Grappler replaced with `name`; or the one whose name is its longest scope, which is the call that an
 * inlined op came from. Or SS_NONE. */
uint32_t ss_match_scope(const ss_profile *profile, uint32_t graph, ss_string name);
/* Whether `op` ran inside a function, where its name may be that of some node outside. */
bool ss_runs_in_function(const ss_profile *profile, uint32_t graph, const ss_op *op);
