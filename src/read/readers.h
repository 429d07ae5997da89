/* The registry of formats. A new format is one file, with a probe and a reader, and one row in readers.c. */
#pragma once

#include "read/reading.h"

/* Protobuf files have no signature, so probes give scores. Two formats that one ordinary file can fit need different
 * scores. */
enum {
    SS_PROBE_NO,
    SS_PROBE_MAYBE,
    SS_PROBE_PLAUSIBLE, /* It starts as the format does, but so do files of another. */
    SS_PROBE_LIKELY,
    SS_PROBE_CERTAIN,
};

typedef struct {
    const char *name;
    /* `head` may be only the start of the file. */
    int (*probe)(ss_bytes head);
    int best_score; /* Optional, for a slow probe: it is left out once another has beaten this. */
    bool streams;   /* `read` gets only the start as `data`, and calls `ss_input_stream` for the rest. */
    bool (*read)(ss_reading *reading, ss_bytes data);
    /* Optional: the StepStats that `read` will come to first, which can then be decoded ahead. */
    ss_wire (*find_step_stats)(ss_wire file);
} ss_reader;

typedef struct {
    const ss_reader *reader;  /* NULL if none fits, or if the best two fit equally. */
    const ss_reader *tied[2]; /* Those two; else NULL. */
} ss_detection;

ss_detection ss_reader_detect(ss_bytes head);
/* Whether any format fits, even if several do. */
bool ss_is_known_format(ss_bytes head);

/* Fails with a usage error that lists the formats. */
const ss_reader *ss_reader_find(const char *name, ss_error *err);

int ss_checkpoint_probe(ss_bytes head);
bool ss_checkpoint_read(ss_reading *reading, ss_bytes data);
int ss_chrome_probe(ss_bytes head);
bool ss_chrome_read(ss_reading *reading, ss_bytes data);
int ss_json_proto_probe(ss_bytes head);
bool ss_json_proto_read(ss_reading *reading, ss_bytes data);
int ss_local_trace_probe(ss_bytes head);
bool ss_local_trace_read(ss_reading *reading, ss_bytes data);
int ss_profile_proto_probe(ss_bytes head);
bool ss_profile_proto_read(ss_reading *reading, ss_bytes data);
int ss_saved_model_probe(ss_bytes head);
bool ss_saved_model_read(ss_reading *reading, ss_bytes data);
int ss_step_stats_probe(ss_bytes head);
bool ss_step_stats_read(ss_reading *reading, ss_bytes data);
ss_wire ss_step_stats_find(ss_wire file);
int ss_text_proto_probe(ss_bytes head);
bool ss_text_proto_read(ss_reading *reading, ss_bytes data);
int ss_xspace_probe(ss_bytes head);
bool ss_xspace_read(ss_reading *reading, ss_bytes data);
int ss_events_probe(ss_bytes head);
bool ss_events_read(ss_reading *reading, ss_bytes data);
int ss_graph_def_probe(ss_bytes head);
bool ss_graph_def_read(ss_reading *reading, ss_bytes data);
int ss_journal_probe(ss_bytes head);
int ss_samples_probe(ss_bytes head);
bool ss_journal_read(ss_reading *reading, ss_bytes data);
bool ss_samples_read(ss_reading *reading, ss_bytes data);
int ss_status_probe(ss_bytes head);
bool ss_status_read(ss_reading *reading, ss_bytes data);
int ss_manifest_probe(ss_bytes head);
bool ss_manifest_read(ss_reading *reading, ss_bytes data);
int ss_meta_graph_probe(ss_bytes head);
bool ss_meta_graph_read(ss_reading *reading, ss_bytes data);
int ss_op_log_probe(ss_bytes head);
bool ss_op_log_read(ss_reading *reading, ss_bytes data);
int ss_run_metadata_probe(ss_bytes head);
bool ss_run_metadata_read(ss_reading *reading, ss_bytes data);
ss_wire ss_run_metadata_find(ss_wire file);

/* Reads a RunMetadata that lies inside another format. */
bool ss_run_metadata_add(ss_reading *reading, ss_bytes data, int64_t label, ss_string tag);
