/* RunMetadata: the trace of one Session.run call. */
#include "read/partitions.h"
#include "read/readers.h"
#include "read/step_stats.h"

enum { METADATA_STEP_STATS = SS_LENGTH(1), METADATA_FUNCTION = SS_LENGTH(4), FUNCTION_PARTITION = SS_LENGTH(1) };

int ss_run_metadata_probe(ss_bytes head) {
    ss_field field;
    ss_field graph;
    while (ss_wire_peek(&head, &field)) {
        if (field.tag == METADATA_STEP_STATS) {
            if (ss_looks_like_step_stats(field.bytes)) return SS_PROBE_LIKELY;
            if (field.number > 0) return SS_PROBE_NO;
            if (head.size == 0) return SS_PROBE_MAYBE;
        }
        if (field.tag == SS_PARTITION_GRAPH) return ss_graph_def_probe(field.bytes);
        if (field.tag == METADATA_FUNCTION && ss_wire_peek_for(field.bytes, FUNCTION_PARTITION, &graph)) {
            return ss_graph_def_probe(graph.bytes);
        }
    }
    return SS_PROBE_NO;
}

bool ss_run_metadata_add(ss_reading *reading, ss_bytes data, int64_t label, ss_string tag) {
    ss_step_builder builder = ss_step_begin(reading, label, tag);
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(data, &fault);
    bool ok = true;
    bool whole = false;
    bool has_partitions = false;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        has_partitions |= field.tag == SS_PARTITION_GRAPH;
        if (field.tag != METADATA_STEP_STATS) continue;
        ok = ss_step_stats_add(&builder, ss_wire_enter(&in, field.bytes));
        whole = !fault.at;
    }
    /* Partition graphs can be half of the bytes, and are the same in every step of a kind. */
    if (ok && !fault.at && has_partitions && builder.has_undescribed_ops) {
        const uint32_t first = builder.step.executions.first;
        const ss_range executions = {first, reading->profile->executions.count - first};
        ok = ss_partitions_describe(reading->profile, ss_wire_enter(&in, data), executions);
    }
    /* Part of a step would pass for a fast one, so it is dropped. Damage after the timings costs nothing. */
    ok = ss_step_end(&builder, ok && (whole || !fault.at)) && ok;
    return ok && (!fault.at || ss_reading_fault(reading, &fault, whole ? "what follows the timings" : "the trace"));
}

bool ss_run_metadata_read(ss_reading *reading, ss_bytes data) {
    const ss_profile *profile = reading->profile;
    const ss_bytes path = ss_bytes_at(profile, profile->sources.items[reading->source].path);
    return ss_run_metadata_add(reading, data, ss_step_label(ss_base_name(path)), 0);
}
