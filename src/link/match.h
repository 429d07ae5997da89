/* Judges whether a graph is the one that some ops came from. */
#pragma once

#include "model/profile.h"

typedef struct {
    uint32_t graph; /* SS_NONE for no graph. */
    uint32_t ops, found;
    uint32_t conflict; /* A node of the graph that the trace contradicts, or SS_NONE. */
    bool fits;
} ss_match;

ss_match ss_match_graph(const ss_profile *profile, uint32_t graph, const ss_indices *ops);
/* The node that the op called `name` is, or was derived from. SS_NONE if there is none. */
uint32_t ss_match_node(const ss_profile *profile, uint32_t graph, ss_string name);
