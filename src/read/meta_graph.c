/* MetaGraphDef, alone or in a SavedModel: a graph, with what says which of its variables are trained. */
#include "read/readers.h"

enum { META_GRAPH_DEF = SS_LENGTH(2), META_COLLECTION = SS_LENGTH(4), META_OBJECTS = SS_LENGTH(7) };
enum {
    OBJECT = SS_LENGTH(1),
    OBJECT_VARIABLE = SS_LENGTH(7),
    SAVED_TRAINABLE = SS_VARINT(3),
    SAVED_NAME = SS_LENGTH(6)
};
enum { MODEL_VERSION = SS_VARINT(1), MODEL_META_GRAPH = SS_LENGTH(2) };
enum { ENTRY_KEY = SS_LENGTH(1), ENTRY_VALUE = SS_LENGTH(2) };
enum { COLLECTION_BLOBS = SS_LENGTH(2), BLOB = SS_LENGTH(1), VARIABLE_NAME = SS_LENGTH(1) };

int ss_meta_graph_probe(ss_bytes head) {
    ss_field graph;
    return ss_wire_peek_for(head, META_GRAPH_DEF, &graph) ? ss_graph_def_probe(graph.bytes) : SS_PROBE_NO;
}

static void mark_variable(ss_profile *profile, ss_bytes name) {
    const uint32_t node = ss_graph_find(profile, profile->graphs.count - 1,
                                        ss_pool_find(&profile->strings, ss_without_number(name, ":")));
    if (node == SS_NONE) return;
    profile->nodes.items[node].trainable = true;
    SS_LAST(profile->graphs)->knows_trainable = true;
}

static void mark_trainable(ss_profile *profile, const ss_wire *parent, ss_bytes collection) {
    ss_wire in = ss_wire_enter(parent, ss_wire_find(parent, collection, COLLECTION_BLOBS).bytes);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == BLOB) mark_variable(profile, ss_wire_find(&in, field.bytes, VARIABLE_NAME).bytes);
    }
}

/* TensorFlow 2 has objects in place of collections. Where variables share a name, their nodes get "_1" and so on. */
static bool mark_objects(ss_profile *profile, ss_wire in) {
    ss_map uses = {0};
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        const ss_field variable = ss_wire_find(&in, field.tag == OBJECT ? field.bytes : SS_NO_BYTES, OBJECT_VARIABLE);
        ss_string name = 0;
        if (!variable.tag || !(ok = ss_intern(profile, ss_wire_find(&in, variable.bytes, SAVED_NAME).bytes, &name)))
            continue;
        const uint32_t use = ss_map_get(&uses, SS_KEY(name, 0, 0)) + 1;
        ok = ss_map_put(&uses, SS_KEY(name, 0, 0), use) &&
             (use == 0 || ss_intern_format(profile, &name, "%s_%u", ss_text_at(profile, name), use));
        if (ss_wire_find(&in, variable.bytes, SAVED_TRAINABLE).number)
            mark_variable(profile, ss_bytes_at(profile, name));
    }
    ss_map_free(&uses);
    return ok;
}

bool ss_meta_graph_read(ss_reading *reading, ss_bytes data) {
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    const ss_field graph = ss_wire_find(&in, data, META_GRAPH_DEF);
    if (graph.tag && !ss_graph_def_read(reading, graph.bytes)) return false;
    for (ss_field field; graph.tag && ss_wire_next(&in, &field);) {
        if (field.tag == META_OBJECTS && !mark_objects(reading->profile, ss_wire_enter(&in, field.bytes))) return false;
        if (field.tag == META_COLLECTION &&
            ss_is(ss_wire_find(&in, field.bytes, ENTRY_KEY).bytes, "trainable_variables")) {
            mark_trainable(reading->profile, &in, ss_wire_find(&in, field.bytes, ENTRY_VALUE).bytes);
        }
    }
    if (fault.at && graph.tag) SS_LAST(reading->profile->graphs)->knows_trainable = false;
    return !fault.at || ss_reading_fault(reading, &fault, "the meta graph");
}

int ss_saved_model_probe(ss_bytes head) {
    ss_field field;
    if (!ss_wire_peek(&head, &field) || field.tag != MODEL_VERSION) return SS_PROBE_NO;
    return ss_wire_peek_for(head, MODEL_META_GRAPH, &field) ? ss_meta_graph_probe(field.bytes) : SS_PROBE_NO;
}

bool ss_saved_model_read(ss_reading *reading, ss_bytes data) {
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == MODEL_META_GRAPH && !ss_meta_graph_read(reading, field.bytes)) return false;
    }
    return !fault.at || ss_reading_fault(reading, &fault, "the SavedModel");
}
