/* MetaGraphDef: a graph, with the collection that says which of its variables are trained. */
#include "read/readers.h"

enum { META_GRAPH_DEF = SS_LENGTH(2), META_COLLECTION = SS_LENGTH(4) };
enum { ENTRY_KEY = SS_LENGTH(1), ENTRY_VALUE = SS_LENGTH(2) };
enum { COLLECTION_BLOBS = SS_LENGTH(2), BLOB = SS_LENGTH(1), VARIABLE_NAME = SS_LENGTH(1) };

int ss_meta_graph_probe(ss_bytes head) {
    ss_field graph;
    return ss_wire_peek_for(head, META_GRAPH_DEF, &graph) ? ss_graph_def_probe(graph.bytes) : SS_PROBE_NO;
}

static void mark_trainable(ss_profile *profile, const ss_wire *parent, ss_bytes collection) {
    const uint32_t graph = profile->graphs.count - 1;
    ss_wire in = ss_wire_enter(parent, ss_wire_find(parent, collection, COLLECTION_BLOBS).bytes);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag != BLOB) continue;
        const ss_bytes name = ss_without_number(ss_wire_find(&in, field.bytes, VARIABLE_NAME).bytes, ":");
        const uint32_t node = ss_graph_find(profile, graph, ss_pool_find(&profile->strings, name));
        if (node == SS_NONE) continue;
        profile->nodes.items[node].trainable = true;
        profile->graphs.items[graph].knows_trainable = true;
    }
}

bool ss_meta_graph_read(ss_reading *reading, ss_bytes data) {
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    const ss_field graph = ss_wire_find(&in, data, META_GRAPH_DEF);
    if (graph.tag && !ss_graph_def_read(reading, graph.bytes)) return false;
    for (ss_field field; graph.tag && ss_wire_next(&in, &field);) {
        if (field.tag == META_COLLECTION &&
            ss_is(ss_wire_find(&in, field.bytes, ENTRY_KEY).bytes, "trainable_variables")) {
            mark_trainable(reading->profile, &in, ss_wire_find(&in, field.bytes, ENTRY_VALUE).bytes);
        }
    }
    if (fault.at && graph.tag) SS_LAST(reading->profile->graphs)->knows_trainable = false;
    return !fault.at || ss_reading_fault(reading, &fault, "the meta graph");
}
