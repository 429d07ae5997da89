#include "read/load.h"

#include "base/limits.h"
#include "base/threads.h"
#include "base/units.h"
#include "read/file_queue.h"

static const char formats[] = "TensorFlow's traces, timelines, event files and models; `stepscope --help` lists them";

typedef struct {
    ss_profile *profile;
    const ss_load_options *options;
    const ss_reader *named_format; /* NULL to tell by content. */
    ss_walk walk;
    ss_indices source_of_file;
    ss_range *files_of_path;
    uint32_t checked_paths, checked_ops, checked_nodes;
    ss_error *err;

    const ss_found_file *current;
    int64_t done_bytes, total_bytes;
} loader;

static void report_progress(void *context, double share_of_file) {
    const loader *state = context;
    if (!state->options->on_progress || !state->current) return;
    const int64_t done = state->done_bytes + (int64_t)(share_of_file * (double)state->current->size_bytes);
    state->options->on_progress(state->options->context, state->current->path, done, state->total_bytes);
}

static bool add_source(loader *state, const ss_found_file *file) {
    ss_source source = {.size_bytes = file->size_bytes, .named = file->named};
    const ss_bytes path = ss_bytes_of(strcmp(file->path, "-") == 0 ? "standard input" : file->path);
    return ss_intern(state->profile, path, &source.path) &&
           ss_profile_folder(state->profile, ss_folder_name(path), ss_bytes_of(file->real_folder), &source.folder) &&
           SS_PUSH(state->profile->sources, source);
}

/* Notes why the newest source was not read. If it is `suspect`, it may well have been a trace, so the user is warned.
 */
static bool pass_over(loader *state, const char *cause, bool suspect) {
    ss_source *source = SS_LAST(state->profile->sources);
    source->skipped[SS_SKIP_DAMAGED] = suspect;
    return ss_intern(state->profile, ss_bytes_of(cause), &source->problem);
}

static bool pass_over_unknown(loader *state, const ss_input *input) {
    const ss_bytes name = ss_base_name(ss_bytes_at(state->profile, SS_LAST(state->profile->sources)->path));
    const bool named_as_trace =
        ss_contains_any(name, SS_NAMES("run_meta", "metadata.pb", "tfevents", ".stepscope", "xplane.pb"));
    if (input->gzip_fault) return pass_over(state, input->gzip_fault, named_as_trace);
    if (input->data.size == 0)
        return pass_over(state, "the file is empty",
                         named_as_trace || ss_ends_with(name, ".pb") || ss_starts_with(name, "timeline"));
    if (ss_ends_with(name, ".index"))
        return pass_over(state, "it does not end as a checkpoint's index does, so it may be cut off", false);
    return pass_over(state, "not in a format that stepscope reads", named_as_trace);
}

static bool note_gzip_fault(ss_reading *reading) {
    const ss_input *input = reading->input;
    ss_source *source = &reading->profile->sources.items[reading->source];
    if (!input->gzip_fault) return true;
    ss_reading_skip(reading, SS_SKIP_DAMAGED);
    return ss_intern(reading->profile, ss_bytes_of(input->gzip_fault), &source->problem);
}

static bool check_new_names(loader *state) {
    const ss_profile *profile = state->profile;
    const char *path = ss_text_at(profile, SS_LAST(profile->sources)->path);
    const int64_t factor = state->options->limit_factor;
    bool ok = true;
    while (ok && state->checked_ops < profile->ops.count)
        ok = ss_check_name(path, ss_bytes_at(profile, profile->ops.items[state->checked_ops++].name), factor,
                           state->err);
    while (ok && state->checked_nodes < profile->nodes.count)
        ok = ss_check_name(path, ss_bytes_at(profile, profile->nodes.items[state->checked_nodes++].name), factor,
                           state->err);
    return ok;
}

static bool read_opened(loader *state, ss_opened_file *opened, uint32_t threads) {
    ss_profile *profile = state->profile;
    ss_input *input = &opened->input;
    if (!opened->is_open) return opened->err.kind != SS_NO_MEMORY && pass_over(state, opened->err.message, true);
    const bool is_told = state->named_format && SS_LAST(profile->sources)->named && input->data.size > 0;
    const ss_reader *reader = is_told ? state->named_format : opened->detected;
    if (!reader) return pass_over_unknown(state, input);
    ss_reading reading = {.profile = profile,
                          .input = input,
                          .source = profile->sources.count - 1,
                          .folder = SS_LAST(profile->sources)->folder,
                          .threads = threads,
                          .decoded = &opened->decoded,
                          .on_progress = report_progress,
                          .context = state};
    SS_LAST(profile->sources)->format = reader->name;
    if (!reader->streams && !ss_input_unpack(input)) return false;
    /* A damaged stream is only noticed at its checksum, by when wrong bytes have come out of it. */
    if (input->gzip_fault && !input->gzip_cut_off) return note_gzip_fault(&reading);
    if ((!reader->streams && !note_gzip_fault(&reading)) || !reader->read(&reading, input->data) ||
        (reader->streams && !note_gzip_fault(&reading)) || !check_new_names(state)) {
        return false;
    }
    ss_source *source = SS_LAST(profile->sources);
    if (reading.passed_over) {
        memset(source->skipped, 0, sizeof source->skipped);
        source->format = NULL;
        return pass_over(state, reading.passed_over, false);
    }
    if (is_told && !reading.found_something && !source->problem && reader->probe(input->data) == SS_PROBE_NO) {
        return pass_over(state, "it holds nothing in the format that --format names", true);
    }
    source->usable = reading.found_something || !source->problem;
    return true;
}

static bool load_file(loader *state, const ss_found_file *file, ss_opened_file *opened, uint32_t threads) {
    if (file->repeats != SS_NONE) {
        const uint32_t source = state->source_of_file.items[file->repeats];
        state->profile->sources.items[source].named |= file->named;
        return SS_PUSH(state->source_of_file, source);
    }
    if (!SS_PUSH(state->source_of_file, state->profile->sources.count) || !add_source(state, file)) return false;
    if (file->cause) return pass_over(state, strerror(file->cause), true);
    const bool ok = read_opened(state, opened, threads);
    state->done_bytes += file->size_bytes;
    return ok;
}

static bool load_embedded(loader *state, const ss_embedded_file *embedded) {
    const ss_found_file file = {
        .path = embedded->path,
        .real_folder = ss_arena_copy(&state->walk.arena, ss_folder_name(ss_bytes_of(embedded->path))),
        .size_bytes = (int64_t)embedded->contents.size};
    if (!file.real_folder || !add_source(state, &file)) return false;
    ss_opened_file opened = {0};
    ss_file_borrow(&opened, embedded->contents, state->options->limit_factor);
    const bool ok = read_opened(state, &opened, state->profile->threads);
    ss_file_free(&opened);
    return ok;
}

/* `files` are those that `path` led to. */
static bool check_usable(const loader *state, const char *path, ss_range files, ss_error *err) {
    const ss_profile *profile = state->profile;
    const ss_source *culprit = NULL;
    SS_EACH(i, files) {
        const uint32_t id = state->source_of_file.items[i];
        const ss_source *source = &profile->sources.items[id];
        if (source->usable) return true;
        if (!culprit && (state->walk.files.items[i].named || source->skipped[SS_SKIP_DAMAGED])) culprit = source;
    }
    if (!culprit) {
        return ss_fail(err, SS_BAD_INPUT, "%s: no trace or graph in this folder (%s). It reads %s", path,
                       ss_plural_phrase(files.count, "file").text, formats);
    }
    const char *culprit_path = ss_text_at(profile, culprit->path);
    const ss_bytes problem = ss_bytes_at(profile, culprit->problem);
    if (ss_starts_with(problem, "not in a format")) {
        return ss_fail(err, SS_BAD_INPUT, "%s: %s. It reads %s", culprit_path, problem.data, formats);
    }
    const bool is_named_otherwise =
        ss_contains_any(ss_base_name(ss_bytes_of(culprit_path)), SS_NAMES("graph", "model", "timeline"));
    return ss_fail(err, SS_BAD_INPUT, "%s: %s%s", culprit_path, problem.data,
                   ss_is(problem, "the file is empty") && !is_named_otherwise
                       ? ". A RunMetadata stays empty unless the call is also given RunOptions(trace_level=FULL_TRACE)"
                       : "");
}

/* Those whose files have all been loaded. */
static bool check_finished_paths(loader *state) {
    for (; !state->options->as_found && state->checked_paths < state->options->path_count; state->checked_paths++) {
        const ss_range files = state->files_of_path[state->checked_paths];
        if (files.first + files.count > state->source_of_file.count) break;
        if (!check_usable(state, state->options->paths[state->checked_paths], files, state->err)) return false;
    }
    return true;
}

static void announce(void *context, const ss_found_file *file) {
    loader *state = context;
    state->current = file;
    report_progress(state, 0);
}

static bool load_and_check(void *state, const ss_found_file *file, ss_opened_file *opened, uint32_t threads) {
    return load_file(state, file, opened, threads) && check_finished_paths(state);
}

static bool warn_of_damage(const loader *state) {
    ss_profile *profile = state->profile;
    for (uint32_t i = 0; i < profile->sources.count; i++) {
        const ss_source *source = &profile->sources.items[i];
        if (source->skipped[SS_SKIP_DAMAGED] &&
            !ss_profile_warn(profile, "%s: %s. %s", ss_text_at(profile, source->path),
                             ss_text_at(profile, source->problem),
                             source->usable ? "What could be read was used." : "The file was left out.")) {
            return false;
        }
        const int64_t astray = source->skipped[SS_SKIP_OTHER_CLOCK] + source->skipped[SS_SKIP_BAD_TIME];
        if (astray &&
            !ss_profile_warn(
                profile,
                "%s: %s had impossible times, or times over a month from the rest, and %s set aside. That happens "
                "when a GPU driver or another machine counts from another base; updating the driver or syncing the "
                "clocks usually cures it.",
                ss_text_at(profile, source->path), ss_plural_phrase(astray, "record").text,
                astray == 1 ? "was" : "were")) {
            return false;
        }
    }
    return true;
}

static bool load_all(loader *state, ss_error *err) {
    const ss_load_options *options = state->options;
    ss_range *files_of_path = state->files_of_path;
    for (size_t i = 0; i < options->path_count; i++) {
        files_of_path[i].first = state->walk.files.count;
        if (!ss_walk_add(&state->walk, options->paths[i], err)) return false;
        files_of_path[i].count = state->walk.files.count - files_of_path[i].first;
    }
    for (uint32_t i = 0; i < state->walk.files.count; i++) {
        state->walk.files.items[i].named &= !options->as_found;
        if (state->walk.files.items[i].repeats == SS_NONE) state->total_bytes += state->walk.files.items[i].size_bytes;
    }
    for (const ss_embedded_file *file = options->embedded; file && file->path; file++) {
        if (!load_embedded(state, file)) return false;
    }
    const ss_file_queue queue = {.walk = &state->walk,
                                 .maps_files = options->maps_files,
                                 .limit_factor = options->limit_factor,
                                 .threads = state->profile->threads,
                                 .announce = announce,
                                 .load = load_and_check,
                                 .context = state};
    return check_finished_paths(state) && ss_load_in_turn(&queue) && warn_of_damage(state);
}

bool ss_load(ss_profile *profile, const ss_load_options *options, ss_error *err) {
    loader state = {.profile = profile, .options = options, .err = err};
    if (options->format && !(state.named_format = ss_reader_find(options->format, err))) return false;
    profile->threads = ss_choose_threads(options->threads);
    state.files_of_path = SS_NEW_ARRAY(ss_range, options->path_count);
    const bool ok = state.files_of_path && load_all(&state, err);
    free(state.files_of_path);
    free(state.source_of_file.items);
    ss_walk_free(&state.walk);
    return ok;
}
