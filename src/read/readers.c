#include "read/readers.h"

static const ss_reader readers[] = {
    {.name = "recording", .probe = ss_manifest_probe, .read = ss_manifest_read},
    {.name = "recorded-calls", .probe = ss_journal_probe, .read = ss_journal_read},
    {.name = "events", .probe = ss_events_probe, .read = ss_events_read},
    {.name = "run-metadata", .probe = ss_run_metadata_probe, .read = ss_run_metadata_read},
    {.name = "graph", .probe = ss_graph_def_probe, .read = ss_graph_def_read},
    {.name = "meta-graph", .probe = ss_meta_graph_probe, .read = ss_meta_graph_read},
    {.name = "op-log", .probe = ss_op_log_probe, .read = ss_op_log_read},
};

const ss_reader *ss_reader_detect(ss_bytes head) {
    const ss_reader *best = NULL;
    int best_score = SS_PROBE_NO;
    for (size_t i = 0; i < SS_COUNT(readers); i++) {
        const int score = readers[i].probe(head);
        if (score <= best_score) continue;
        best = &readers[i];
        best_score = score;
    }
    return best;
}
