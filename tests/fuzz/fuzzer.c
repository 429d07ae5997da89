/* The libFuzzer harness for every parser; scripts/fuzz chooses one. Each input is written over FUZZ_FILE, read as
 * FUZZ_FORMAT with whatever else is in its folder, and then questioned, so that what a parser lets through is tried
 * too.
 */
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "export/exports.h"
#include "model/redaction.h"
#include "read/load/open.h"
#include "record/attach/runtime.h"
#include "render/render.h"
#include "runner/feeds/npy.h"
#include "runner/feeds/sample_text.h"
#include "tfprof/commands.h"
#include "tfprof/files.h"
#include "tfprof/inputs.h"
#include "tune/comparison.h"
#include "viewer_data/explorer.h"
#include "views/run/diff.h"
#include "wire/export_signatures.h"
#include "wire/tfrecord.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { CRC_BYTES = 4, LENGTH_BYTES = 8, JOURNAL_HEADER_BYTES = 24, JOURNAL_PREFIX_BYTES = 5 };

static void store32(char *at, uint32_t value) { memcpy(at, &value, sizeof value); }

/* No mutation would get past a checksum. One in eight inputs keeps its own, to try the damaged paths. */
static void mend_events(char *data, size_t size) {
    for (size_t at = 0; size - at >= LENGTH_BYTES + 2 * CRC_BYTES;) {
        const size_t length = ss_load32(data + at);
        store32(data + at + LENGTH_BYTES, ss_masked_crc((ss_bytes){data + at, LENGTH_BYTES}));
        at += LENGTH_BYTES + CRC_BYTES;
        if (length > size - at - CRC_BYTES) return;
        store32(data + at + length, ss_masked_crc((ss_bytes){data + at, length}));
        at += length + CRC_BYTES;
    }
}

static void mend_journal(char *data, size_t size) {
    for (size_t at = JOURNAL_HEADER_BYTES; at + JOURNAL_PREFIX_BYTES + CRC_BYTES <= size;) {
        const size_t length = JOURNAL_PREFIX_BYTES + (size_t)ss_load32(data + at + 1);
        if (length > size - at - CRC_BYTES) return;
        store32(data + at + length, (uint32_t)crc32_z(0, (const Bytef *)data + at, length));
        at += length + CRC_BYTES;
    }
}

/* A block's size is in the file's index, so this mends the first block on the guess that it ends where the seed's does.
 */
static void mend_checkpoint(char *data, size_t size) {
    const char *guess = getenv("FUZZ_BLOCK_BYTES");
    const size_t length = guess ? strtoul(guess, NULL, 10) : 0;
    if (length + CRC_BYTES <= size) store32(data + length, ss_masked_crc((ss_bytes){data, length}));
}

static void write_input(const char *path, const char *format, ss_bytes input) {
    ss_text copy = {0};
    ss_text_add(&copy, input);
    if (copy.size % 8 && strcmp(format, "events") == 0) mend_events(copy.data, copy.size);
    if (copy.size % 8 && ss_starts_with(ss_bytes_of(format), "recorded-")) mend_journal(copy.data, copy.size);
    if (copy.size > 0 && strcmp(format, "checkpoint") == 0) mend_checkpoint(copy.data, copy.size);
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || !ss_write_all(file, ss_text_bytes(&copy)) || close(file) != 0) abort();
    ss_text_free(&copy);
}

/* Memory does not run out here, so a failure with no message is a bug. */
static void expect_reason(bool ok, const ss_error *err) {
    if (!ok && err->kind == SS_NO_MEMORY) abort();
}

static void show(bool ok, ss_result *result, const ss_error *err) {
    expect_reason(ok, err);
    FILE *nowhere = fopen("/dev/null", "w");
    if (ok && !(ss_render_json(nowhere, result, NULL) &&
                ss_render_text(nowhere, result, NULL, (ss_style){.colour = true, .unicode = true, .width = 80})))
        abort();
    fclose(nowhere);
    ss_result_free(result);
}

static void explore(const ss_profile *profile) {
    static const char *const routes[] = {"outline",  "trend",         "model",          "growth", "source",
                                         "roofline", "phase-history", "memory-history", "tracks", "slices",
                                         "sum",      "event",         "search"};
    static const ss_parameter parameters[] = {{"critical", "1"}, {"id", "3"}, {"buckets", "20"}, {"line", "a.py:1"}};
    ss_explorer *explorer = ss_explorer_new(profile, NULL, (ss_choices){0});
    for (size_t i = 0; i < SS_COUNT(routes); i++) {
        const ss_question question = {routes[i], parameters, SS_COUNT(parameters), false};
        ss_text out = {0};
        ss_error err = {0};
        expect_reason(ss_explorer_answer(explorer, &question, &out, &err), &err);
        ss_text_free(&out);
    }
    ss_explorer_free(explorer);
}

/* An input gets one question, which its size picks. That keeps the parsers' share of the time high. */
static void question(const ss_profile *profile, size_t choice) {
    static const char *const exports[] = {"chrome", "pprof"};
    size_t views = 0;
    while (ss_view_at(views)) views++;
    const size_t which = choice % (views + SS_COUNT(exports) + 2);
    const ss_query query = {.grouping.by = (ss_grouping)(choice / 32 % SS_GROUPING_COUNT),
                            .has_grouping = true,
                            .threads = (int64_t)(choice / 64 % 3)};
    ss_result result = {0};
    ss_error err = {0};
    if (which < views) {
        show(ss_view_run(ss_view_at(which), profile, &query, &result, &err), &result, &err);
    } else if (which < views + SS_COUNT(exports)) {
        const ss_export_options options = {.format = exports[which - views], .path = "/dev/null"};
        show(ss_export(profile, &options, &result, &err), &result, &err);
    } else if (which == views + SS_COUNT(exports)) {
        show(ss_view_diff(profile, profile, &query, &result, &err), &result, &err);
    } else {
        explore(profile);
    }
}

static void read_natively(const char *path, const char *format, size_t choice) {
    const char *const paths[] = {path, "."};
    const ss_load_options options = {.paths = paths, .path_count = 2, .format = *format ? format : NULL};
    ss_profile profile = {0};
    ss_error err = {0};
    const bool ok = ss_open(&profile, &options, false, &err);
    expect_reason(ok, &err);
    if (ok) question(&profile, choice);
    ss_profile_free(&profile);
}

static const char *if_present(const char *path) { return access(path, F_OK) == 0 ? path : NULL; }

static void read_as_tfprof(size_t choice) {
    const ss_tfprof_paths paths = {.profile = if_present("profile"),
                                   .graph = if_present("graph"),
                                   .run_metadata = if_present("step"),
                                   .op_log = if_present("op_log")};
    ss_tfprof_store store = {.keeps_details = true};
    ss_tfprof_options options = ss_tfprof_default_options();
    ss_tfprof_reply reply = {0};
    ss_error err = {0};
    const size_t view = choice % 5;
    options.output = choice / 5 % 2 ? TFPROF_TIMELINE : TFPROF_JSON;
    options.outfile = options.output == TFPROF_TIMELINE ? "timeline" : NULL;
    const bool ok = ss_tfprof_load(&store, &paths, &reply.notes, &err) &&
                    (view <= TFPROF_OP ? ss_tfprof_show(&store, (ss_tfprof_view_kind)view, &options, true, &reply, &err)
                                       : ss_tfprof_advise(&store, NULL, &options, &reply, &err));
    expect_reason(ok, &err);
    ss_tfprof_reply_free(&reply);
    ss_tfprof_store_free(&store);
}

static void read_array(const char *path) {
    ss_npy array;
    ss_error err = {0};
    ss_text strings = {0};
    const bool ok = ss_npy_open(&array, path, &err);
    expect_reason(ok, &err);
    const int64_t last = ok ? ss_dims_elements(&array.dims) - 1 : -1;
    for (int64_t i = last; i >= 0 && i > last - 100; i--) {
        if (array.type->family == 'S') {
            ss_npy_add_string(&array, i, &strings);
        } else {
            ss_npy_number(&array, i, 0);
        }
    }
    ss_text_free(&strings);
    ss_npy_close(&array);
}

static void read_model(const char *path) {
    ss_model_file model = {0};
    ss_error err = {0};
    const ss_run_request request = {.model = path};
    const bool ok = ss_model_file_find(&model, &request, &err) && ss_model_file_open(&model, &request, &err);
    expect_reason(ok, &err);
    for (uint32_t node = 0; ok && node < model.index.nodes.count && node < 8; node++) {
        ss_text sample = {0};
        ss_sample_form form;
        ss_make_sample_text(&model, node, &sample, &form);
        ss_text_free(&sample);
    }
    ss_model_file_close(&model);
}

/* The input is a process's memory, from address 0, and opens with the text of its maps. */
static void read_process(const char *path, ss_bytes input) {
    ss_address_space space = {.memory = open(path, O_RDONLY)};
    ss_runtime runtime = {0};
    ss_error err = {0};
    ss_text_add(&space.listing, input);
    expect_reason(ss_parse_mappings(&space) && ss_find_runtime(&space, 1, &runtime, &err), &err);
    ss_mapping_at(&space, runtime.functions.create_thread);
    ss_runtime_free(&runtime);
    ss_address_space_close(&space);
}

static void redact(ss_bytes text) {
    ss_redaction *const redactions[] = {ss_redact_source, ss_redact_command, ss_redact_retrace_cause, NULL};
    ss_redactor *redactor = ss_redactor_new();
    ss_text out = {0};
    for (size_t i = 0; redactor && redactions[i]; i++) redactions[i](redactor, text, &out);
    if (!ss_text_free(&out)) abort();
    ss_redactor_free(redactor);
}

static void read_trial_report(ss_bytes lines) {
    ss_pool names = {0};
    ss_trial_report report = {0};
    if (!ss_parse_trial_report(lines, &names, &report)) abort();
    ss_compare_results(&report, &report, 1, false);
    for (uint32_t i = 0; i < report.offers.count; i++) {
        ss_was_made(&report, &report.offers.items[i]);
        ss_lists_word(report.offers.items[i].rules, ss_bytes_of("input-cache"));
    }
    ss_trial_report_free(&report);
    ss_pool_free(&names);
}

/* As the file that an export, and then an output of tfprof, would replace. */
static void try_replacing(const char *path) {
    const ss_overwrite_rules rules = {.is_earlier_output = ss_is_export_file, .refusal = "kept"};
    ss_error err = {0};
    expect_reason(ss_check_file_replaceable(&rules, path, &err), &err);
    expect_reason(ss_tfprof_write_file(&(ss_tfprof_store){0}, path, &(ss_text){0}, &err), &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = getenv("FUZZ_FILE");
    const char *format = getenv("FUZZ_FORMAT");
    if (!path || !format) abort();
    write_input(path, format, (ss_bytes){(const char *)data, size});
    if (strcmp(format, "tfprof") == 0) {
        read_as_tfprof(size);
    } else if (strcmp(format, "redaction") == 0) {
        redact((ss_bytes){(const char *)data, size});
    } else if (strcmp(format, "trial") == 0) {
        read_trial_report((ss_bytes){(const char *)data, size});
    } else if (strcmp(format, "replaced") == 0) {
        try_replacing(path);
    } else if (strcmp(format, "process") == 0) {
        read_process(path, (ss_bytes){(const char *)data, size});
    } else if (strcmp(format, "npy") == 0) {
        read_array(path);
    } else if (strcmp(format, "model") == 0) {
        read_model(path);
    } else {
        read_natively(path, format, size);
    }
    return 0;
}
