/* GraphDef: a model's nodes, and those of its functions. */
#include "model/op.h"
#include "model/shape.h"
#include "read/graphs/named_outputs.h"
#include "read/graphs/node_def.h"
#include "read/graphs/node_settings.h"
#include "read/readers.h"
#include "wire/tensorflow.h"

enum { FUNCTION_EFFECT = SS_LENGTH(6), GRAPH_VERSIONS = SS_LENGTH(4), VERSION_PRODUCER = SS_VARINT(1) };

int ss_graph_def_probe(ss_bytes head) {
    ss_field node;
    return ss_wire_peek_for(head, PB_GRAPH_NODE, &node) && ss_looks_like_node_def(node.bytes) ? SS_PROBE_LIKELY
                                                                                              : SS_PROBE_NO;
}

static bool add_node(ss_profile *profile, const ss_wire *parent, ss_bytes message, bool in_function) {
    const ss_node_def def = ss_node_def_open(parent, message);
    ss_node node = {.frame = SS_NONE, .in_function = in_function};
    return ss_intern(profile, def.name, &node.name) && ss_intern(profile, def.type, &node.type) &&
           ss_node_def_inputs(profile, &def, &node.inputs) && ss_node_settings_read(profile, &def, &node) &&
           ss_node_def_attributes(profile, &def, &node.attributes) && ss_graph_add_node(profile, node);
}

static ss_bytes returned_as(const ss_wire *parent, ss_bytes function, ss_bytes name) {
    ss_wire in = ss_wire_enter(parent, function);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_FUNCTION_RESULT && ss_same(ss_wire_find(&in, field.bytes, PB_ENTRY_NAME).bytes, name))
            return ss_wire_find(&in, field.bytes, PB_ENTRY_VALUE).bytes;
    }
    return SS_NO_BYTES;
}

/* The names of a function's arguments, or what it returns, in the order of its signature. */
static bool add_signature(ss_profile *profile, const ss_wire *parent, ss_bytes function, uint64_t tag,
                          const ss_map *types, ss_range *edges) {
    *edges = (ss_range){.first = profile->edges.count};
    ss_wire in = ss_wire_enter(parent, ss_wire_find(parent, function, PB_FUNCTION_SIGNATURE).bytes);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag != tag) continue;
        const ss_bytes name = ss_wire_find(&in, field.bytes, PB_OP_NAME).bytes;
        const ss_bytes text = tag == PB_OP_RESULT ? returned_as(&in, function, name) : name;
        if (!ss_edge_add(profile, text, edges)) return false;
        ss_number_named_output(profile, types, text, SS_LAST(profile->edges));
    }
    return true;
}

static bool add_effects(ss_profile *profile, ss_wire in, ss_range *edges) {
    *edges = (ss_range){.first = profile->edges.count};
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == FUNCTION_EFFECT &&
            !ss_edge_add(profile, ss_wire_find(&in, field.bytes, PB_ENTRY_VALUE).bytes, edges))
            return false;
    }
    return true;
}

/* A node may come before its producer, so this follows the reading of all of a function's nodes. */
static void number_inputs(ss_profile *profile, ss_wire in, const ss_map *types, uint32_t node) {
    for (ss_field field; types->count && ss_wire_next(&in, &field);) {
        if (field.tag != PB_FUNCTION_NODE) continue;
        const ss_range edges = profile->nodes.items[node++].inputs;
        ss_wire fields = ss_wire_enter(&in, field.bytes);
        uint32_t seen = 0;
        for (ss_field input; seen < edges.count && ss_wire_next(&fields, &input);) {
            if (input.tag == PB_NODE_INPUT)
                ss_number_named_output(profile, types, input.bytes, &profile->edges.items[edges.first + seen++]);
        }
    }
}

static bool add_function(ss_profile *profile, ss_wire in, ss_bytes message) {
    ss_function function = {.graph = profile->graphs.count - 1, .nodes.first = profile->nodes.count};
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_FUNCTION_NODE && !add_node(profile, &in, field.bytes, true)) return false;
    }
    function.nodes.count = profile->nodes.count - function.nodes.first;
    const ss_bytes name = ss_wire_find(&in, ss_wire_find(&in, message, PB_FUNCTION_SIGNATURE).bytes, PB_OP_NAME).bytes;
    ss_map types = {0};
    const bool ok =
        ss_find_named_outputs(profile, function.nodes, &types) && ss_intern(profile, name, &function.name) &&
        add_signature(profile, &in, message, PB_OP_ARGUMENT, &types, &function.arguments) &&
        add_signature(profile, &in, message, PB_OP_RESULT, &types, &function.results) &&
        add_effects(profile, ss_wire_enter(&in, message), &function.effects) && SS_PUSH(profile->functions, function);
    if (ok) number_inputs(profile, ss_wire_enter(&in, message), &types, function.nodes.first);
    ss_map_free(&types);
    return ok;
}

static bool add_library(ss_profile *profile, ss_wire in) {
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_LIBRARY_FUNCTION && !add_function(profile, ss_wire_enter(&in, field.bytes), field.bytes))
            return false;
    }
    return true;
}

/* Before TensorFlow 1.2, a placeholder whose shape was not all known was saved as a scalar. */
static void open_old_placeholders(ss_profile *profile, uint64_t producer) {
    enum { LAST_SUCH_VERSION = 21 };
    if (producer > LAST_SUCH_VERSION) return;
    SS_EACH(i, SS_LAST(profile->graphs)->nodes) {
        ss_node *node = &profile->nodes.items[i];
        if (ss_is(ss_bytes_at(profile, node->type), "Placeholder") &&
            ss_output_shape(profile, node->attributes.shape, 0).rank == 0)
            node->attributes.shape = 0;
    }
}

bool ss_graph_def_read(ss_reading *reading, ss_bytes data) {
    ss_profile *profile = reading->profile;
    if (!ss_graph_begin(profile, reading->source, false)) return false;
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    uint64_t producer = 0;
    ss_bytes library = SS_NO_BYTES;
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_GRAPH_NODE && !add_node(profile, &in, field.bytes, false)) return false;
        if (field.tag == GRAPH_VERSIONS) producer = ss_wire_find(&in, field.bytes, VERSION_PRODUCER).number;
        if (field.tag == PB_GRAPH_LIBRARY) library = field.bytes;
        ss_reading_advance(reading, in.at);
    }
    open_old_placeholders(profile, producer);
    if (!add_library(profile, ss_wire_enter(&in, library))) return false;
    if (!fault.at) {
        reading->found_something = true;
        return true;
    }
    /* Part of a graph would give a wrong count of parameters. */
    SS_LAST(profile->graphs)->nodes.count = 0;
    return ss_reading_fault(reading, &fault, "the graph");
}
