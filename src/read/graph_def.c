/* GraphDef: a model's nodes, and those of its functions. */
#include "read/node_def.h"
#include "read/readers.h"

enum { GRAPH_NODE = SS_LENGTH(1), GRAPH_LIBRARY = SS_LENGTH(2), LIBRARY_FUNCTION = SS_LENGTH(1) };
enum { FUNCTION_NODE = SS_LENGTH(3) };

int ss_graph_def_probe(ss_bytes head) {
    ss_field node;
    return ss_wire_peek_for(head, GRAPH_NODE, &node) && ss_looks_like_node_def(node.bytes) ? SS_PROBE_LIKELY
                                                                                           : SS_PROBE_NO;
}

static bool add_node(ss_profile *profile, const ss_wire *parent, ss_bytes message, bool in_function) {
    const ss_node_def def = ss_node_def_open(parent, message);
    ss_node node = {.frame = SS_NONE, .in_function = in_function};
    return ss_intern(profile, def.name, &node.name) && ss_intern(profile, def.type, &node.type) &&
           (in_function || ss_node_def_inputs(profile, &def, &node.inputs)) &&
           ss_node_def_attributes(profile, &def, &node.attributes) && ss_graph_add_node(profile, node);
}

static bool add_library(ss_profile *profile, ss_wire library) {
    for (ss_field function; ss_wire_next(&library, &function);) {
        if (function.tag != LIBRARY_FUNCTION) continue;
        ss_wire in = ss_wire_enter(&library, function.bytes);
        for (ss_field field; ss_wire_next(&in, &field);) {
            if (field.tag == FUNCTION_NODE && !add_node(profile, &in, field.bytes, true)) return false;
        }
    }
    return true;
}

bool ss_graph_def_read(ss_reading *reading, ss_bytes data) {
    ss_profile *profile = reading->profile;
    if (!ss_graph_begin(profile, reading->source, false)) return false;
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == GRAPH_NODE && !add_node(profile, &in, field.bytes, false)) return false;
        ss_reading_advance(reading, in.at);
    }
    const ss_wire library = ss_wire_enter(&in, ss_wire_find(&in, data, GRAPH_LIBRARY).bytes);
    if (!add_library(profile, library)) return false;
    if (!fault.at) {
        reading->found_something = true;
        return true;
    }
    /* Part of a graph would give a wrong count of parameters. */
    SS_LAST(profile->graphs)->nodes.count = 0;
    return ss_reading_fault(reading, &fault, "the graph");
}
