#include "read/readers.h"

#include "base/suggest.h"

static const ss_reader readers[] = {
    {.name = "recording", .probe = ss_manifest_probe, .read = ss_manifest_read},
    {.name = "recorded-calls", .probe = ss_journal_probe, .read = ss_journal_read},
    {.name = "recorded-samples", .probe = ss_samples_probe, .read = ss_samples_read},
    {.name = "recorded-status", .probe = ss_status_probe, .read = ss_status_read},
    {.name = "events", .probe = ss_events_probe, .read = ss_events_read},
    {.name = "run-metadata",
     .probe = ss_run_metadata_probe,
     .read = ss_run_metadata_read,
     .find_step_stats = ss_run_metadata_find},
    {.name = "step-stats",
     .probe = ss_step_stats_probe,
     .read = ss_step_stats_read,
     .find_step_stats = ss_step_stats_find},
    {.name = "xspace", .probe = ss_xspace_probe, .read = ss_xspace_read},
    {.name = "tfprof-profile", .probe = ss_profile_proto_probe, .read = ss_profile_proto_read},
    {.name = "local-trace", .probe = ss_local_trace_probe, .read = ss_local_trace_read},
    {.name = "saved-model", .probe = ss_saved_model_probe, .read = ss_saved_model_read},
    {.name = "checkpoint", .probe = ss_checkpoint_probe, .read = ss_checkpoint_read},
    {.name = "chrome", .probe = ss_chrome_probe, .read = ss_chrome_read, .streams = true},
    {.name = "proto-json", .probe = ss_json_proto_probe, .best_score = SS_PROBE_PLAUSIBLE, .read = ss_json_proto_read},
    {.name = "proto-text", .probe = ss_text_proto_probe, .best_score = SS_PROBE_MAYBE, .read = ss_text_proto_read},
    {.name = "graph", .probe = ss_graph_def_probe, .read = ss_graph_def_read},
    {.name = "meta-graph", .probe = ss_meta_graph_probe, .read = ss_meta_graph_read},
    {.name = "op-log", .probe = ss_op_log_probe, .read = ss_op_log_read},
};

ss_detection ss_reader_detect(ss_bytes head) {
    ss_detection found = {0};
    int best_score = SS_PROBE_NO;
    for (size_t i = 0; i < SS_COUNT(readers); i++) {
        if (readers[i].best_score && readers[i].best_score < best_score) continue;
        const int score = readers[i].probe(head);
        if (score > best_score) {
            found = (ss_detection){.reader = &readers[i]};
            best_score = score;
        } else if (score == best_score && found.reader) {
            found = (ss_detection){.tied = {found.reader, &readers[i]}};
        }
    }
    return found;
}

bool ss_is_known_format(ss_bytes head) {
    const ss_detection found = ss_reader_detect(head);
    return found.reader || found.tied[0];
}

const ss_reader *ss_reader_find(const char *name, ss_error *err) {
    for (size_t i = 0; i < SS_COUNT(readers); i++) {
        if (strcmp(readers[i].name, name) == 0) return &readers[i];
    }
    ss_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < SS_COUNT(readers); i++) ss_suggestion_offer(&suggestion, readers[i].name);
    ss_suggestion_fail(&suggestion, "format", err);
    return NULL;
}
