/* The samples file of one process: its whole run. See docs/recording-format.md; record/injected/sampling writes it. */
#include "read/recording/samples.h"

#include "read/readers.h"
#include "read/recording/framing.h"
#include "read/recording/memory_errors.h"
#include "read/recording/samples_format.h"
#include "read/recording/status.h"

_Static_assert((int)SAMPLES_ANCESTORS == (int)SS_ANCESTORS, "A process's row holds what its record does.");

typedef struct {
    ss_string file, name;
} function;

typedef struct {
    ss_reading *reading;
    ss_profile *profile;
    ss_bytes file;
    ss_string given_name; /* Of the process, if the file has no folder of its own. */
    uint32_t process;     /* In `sampled`. */
    ss_indices strings;
    SS_VECTOR(function) functions;
    uint32_t first_frame;
    ss_indices function_of_frame;
    ss_map code_by_line;
    SS_VECTOR(ss_heap_change) held; /* By source: the sum of its changes. */

    ss_bytes rest; /* Of the record at hand. */
    bool is_malformed;
} reader;

int ss_samples_probe(ss_bytes head) { return ss_starts_with(head, SS_SAMPLES_MAGIC) ? SS_PROBE_CERTAIN : SS_PROBE_NO; }

static uint32_t take32(reader *in) {
    in->is_malformed |= in->rest.size < 4;
    const uint32_t value = in->rest.size < 4 ? 0 : ss_load32(in->rest.data);
    in->rest = ss_after(in->rest, 4);
    return value;
}

static int64_t take64(reader *in) {
    const uint64_t low = take32(in);
    return (int64_t)(low | (uint64_t)take32(in) << 32);
}

/* A count, a size or a duration. */
static int64_t take_amount(reader *in) {
    const int64_t amount = take64(in);
    in->is_malformed |= !ss_is_possible_stretch(0, amount);
    return amount;
}

/* Numbers count from 1. Returns the index, or SS_NONE for 0. */
static uint32_t take_index(reader *in, uint32_t count) {
    const uint32_t number = take32(in);
    in->is_malformed |= number > count;
    return number == 0 || number > count ? SS_NONE : number - 1;
}

static ss_string take_string(reader *in) {
    const uint32_t index = take_index(in, in->strings.count);
    return index == SS_NONE ? 0 : in->strings.items[index];
}

static uint32_t take_frame(reader *in) {
    const uint32_t index = take_index(in, in->function_of_frame.count);
    return index == SS_NONE ? SS_NONE : in->first_frame + index;
}

static ss_sampled_process *process_of(const reader *in) { return &in->profile->sampled.items[in->process]; }

static uint32_t take_context(reader *in) {
    const uint32_t index = take_index(in, process_of(in)->contexts.count);
    return index == SS_NONE ? SS_NONE : process_of(in)->contexts.first + index;
}

/* Times only go forward, though the clock may have been set back. */
static int64_t take_time(reader *in) {
    ss_sampled_process *process = process_of(in);
    const int64_t time_ns = take64(in);
    in->is_malformed |= time_ns < 0 || !ss_is_possible_stretch(time_ns, ss_max(time_ns - process->start_ns, 0));
    if (!in->is_malformed) process->end_ns = ss_max(process->end_ns, time_ns);
    return process->end_ns;
}

static bool find_place(const reader *in, uint64_t recording_id, ss_sampled_process *process) {
    ss_profile *profile = in->profile;
    const ss_folder folder = profile->folders.items[process->folder];
    process->name = in->given_name;
    process->run = folder.run;
    return in->given_name ||
           (ss_intern(profile, ss_base_name(ss_bytes_at(profile, folder.real_path)), &process->name) &&
            ss_profile_recording(profile, recording_id, folder.path, &process->run));
}

static bool read_process(reader *in) {
    ss_profile *profile = in->profile;
    ss_sampled_process process = {
        .folder = in->reading->folder, .contexts.first = profile->contexts.count, .looks.first = profile->looks.count};
    const uint64_t recording_id = (uint64_t)take64(in);
    process.start_ns = process.end_ns = take64(in);
    process.heap = (ss_heap){.sources.first = profile->heap_sources.count, .snapshots.first = profile->snapshots.count};
    process.heap.room_readings.first = profile->room_readings.count;
    process.heap.memory_errors.first = profile->memory_errors.count;
    process.pid = take32(in);
    for (size_t i = 0; i < SS_ANCESTORS; i++) process.ancestors[i] = take32(in);
    in->is_malformed |= !ss_is_possible_stretch(process.start_ns, 0);
    if (in->is_malformed) return true;
    in->reading->found_something = true;
    process.file = (ss_bytes){ss_arena_copy(&profile->arena, in->file), in->file.size};
    const bool ok = process.file.data && ss_intern(profile, in->rest, &process.host) &&
                    find_place(in, recording_id, &process) && SS_PUSH(profile->sampled, process);
    if (ok) in->process = profile->sampled.count - 1;
    return ok;
}

static bool read_function(reader *in) {
    function added = {.file = take_string(in)};
    added.name = take_string(in);
    return SS_PUSH(in->functions, added);
}

static bool read_frame(reader *in) {
    ss_frame frame = {.caller = take_frame(in)};
    const uint32_t its_function = take_index(in, in->functions.count);
    frame.line = (int32_t)ss_max((int32_t)take32(in), 0);
    in->is_malformed |= its_function == SS_NONE;
    if (in->is_malformed) return true;
    frame.file = in->functions.items[its_function].file;
    return SS_PUSH(in->profile->frames, frame) && SS_PUSH(in->function_of_frame, its_function);
}

static bool read_context(reader *in) {
    ss_context context = {.parent = take_context(in), .kind = SS_NONE, .site = SS_NONE};
    context.frame = take_frame(in);
    context.name = take_string(in);
    context.identity = take_string(in);
    const uint32_t phase = take32(in);
    context.phase = phase < SS_PHASE_COUNT ? (ss_phase)phase : SS_PHASE_UNDECIDED;
    in->is_malformed |= (context.parent == SS_NONE) != (process_of(in)->contexts.count < SAMPLES_OTHERS_CONTEXT);
    if (in->is_malformed) return true;
    const bool ok = SS_PUSH(in->profile->contexts, context);
    process_of(in)->contexts.count += ok;
    return ok;
}

static void read_totals(reader *in) {
    take_time(in);
    while (in->rest.size > 0 && !in->is_malformed) {
        const uint32_t context = take_context(in);
        const int64_t count = take_amount(in);
        const int64_t self_ns = take_amount(in);
        in->is_malformed |= context == SS_NONE;
        if (in->is_malformed) return;
        in->profile->contexts.items[context].count = count;
        in->profile->contexts.items[context].self_ns = self_ns;
    }
}

static bool read_look(reader *in) {
    ss_profile *profile = in->profile;
    ss_look look = {.time_ns = take_time(in), .samples.first = profile->stack_samples.count};
    look.resident_bytes = take64(in);
    if (!ss_is_possible_stretch(0, look.resident_bytes)) look.resident_bytes = SS_UNKNOWN;
    look.peak_bytes = take_amount(in);
    look.cpu_ns = take_amount(in);
    while (in->rest.size > 0 && !in->is_malformed) {
        ss_stack_sample sample = {.thread = take32(in), .site = SS_NONE};
        sample.context = take_context(in);
        sample.frame = take_frame(in);
        sample.weight_ns = take_amount(in);
        in->is_malformed |= sample.context == SS_NONE;
        if (!in->is_malformed && !SS_PUSH(profile->stack_samples, sample)) return false;
        look.samples.count++;
    }
    if (in->is_malformed) {
        profile->stack_samples.count = look.samples.first;
        return true;
    }
    const bool ok = SS_PUSH(profile->looks, look);
    process_of(in)->looks.count += ok;
    return ok;
}

static bool read_load(reader *in) {
    ss_sampled_process *process = process_of(in);
    ss_machine_load load = {.until_ns = take_time(in) - process->start_ns};
    load.length_ns = take_amount(in);
    load.cores = (uint64_t)take64(in);
    int64_t *const amounts[] = {&load.cpu_ns,        &load.children_cpu_ns, &load.queued_ns,    &load.held_up_ns,
                                &load.busy_ns,       &load.stolen_ns,       &load.throttled_ns, &load.major_faults,
                                &load.swapped_pages, &load.stalled_ns,      &load.disk_bytes};
    for (size_t i = 0; i < SS_COUNT(amounts); i++) {
        const int64_t amount = take64(in);
        *amounts[i] = ss_is_possible_stretch(0, amount) ? amount : SS_UNKNOWN;
    }
    in->is_malformed |= load.length_ns == 0 || load.length_ns > load.until_ns;
    if (in->is_malformed) return true;
    if (process->loads.count == 0) process->loads.first = in->profile->loads.count;
    const bool ok = SS_PUSH(in->profile->loads, load);
    process->loads.count += ok;
    return ok;
}

/* No machine has more, and those of all sources can be added up. */
static int64_t take_size(reader *in) {
    const int64_t size = take_amount(in);
    in->is_malformed |= size >= INT64_C(1) << 46;
    return in->is_malformed ? 0 : size;
}

static void read_earlier_memory(reader *in) {
    const int64_t size = take_size(in);
    if (!in->is_malformed) process_of(in)->heap.earlier_bytes = size;
}

static bool read_heap_source(reader *in) {
    ss_heap_source source = {.context = take_context(in), .line = SS_NONE};
    source.frame = take_frame(in);
    source.is_small = take32(in);
    in->is_malformed |= source.context == SS_NONE || in->held.count == SAMPLES_MOST_SOURCES;
    if (in->is_malformed) return true;
    const bool ok = SS_PUSH(in->held, (ss_heap_change){0}) && SS_PUSH(in->profile->heap_sources, source);
    process_of(in)->heap.sources.count += ok;
    return ok;
}

static bool read_snapshot(reader *in) {
    ss_profile *profile = in->profile;
    ss_heap *heap = &process_of(in)->heap;
    ss_snapshot snapshot = {.time_ns = take_time(in), .changes.first = profile->heap_changes.count};
    snapshot.resident_bytes = take_size(in);
    snapshot.mapped_bytes = take_size(in);
    in->is_malformed |= snapshot.mapped_bytes > snapshot.resident_bytes;
    while (in->rest.size > 0 && !in->is_malformed) {
        const uint32_t source = take_index(in, heap->sources.count);
        ss_heap_change now = {.blocks = (int32_t)take32(in)};
        now.bytes = take_size(in);
        if ((in->is_malformed |= source == SS_NONE || now.blocks < 0)) break;
        const ss_heap_change before = in->held.items[source];
        in->held.items[source] = now;
        if (!SS_PUSH(profile->heap_changes, (ss_heap_change){heap->sources.first + source, now.blocks - before.blocks,
                                                             now.bytes - before.bytes}))
            return false;
        snapshot.changes.count++;
    }
    const bool ok = in->is_malformed || SS_PUSH(profile->snapshots, snapshot);
    heap->snapshots.count += ok && !in->is_malformed;
    return ok;
}

static bool read_room(reader *in) {
    ss_heap *heap = &process_of(in)->heap;
    ss_room_reading reading = {.time_ns = take_time(in) - process_of(in)->start_ns};
    const uint32_t cause = take32(in);
    reading.cause = cause < SS_READ_CAUSE_COUNT ? (ss_reading_cause)cause : SS_READ_IN_PASSING;
    const uint32_t source = take_index(in, heap->sources.count);
    reading.source = source == SS_NONE ? SS_NONE : heap->sources.first + source;
    reading.asked_bytes = take_amount(in);
    reading.allocated_bytes = take_amount(in);
    reading.pool_bytes = take_amount(in);
    for (ss_memory_limit i = 0; i < SS_MEMORY_LIMIT_COUNT; i++) {
        ss_room room = {.limit_bytes = take64(in)};
        room.free_bytes = take64(in);
        const bool is_valid =
            ss_is_possible_stretch(room.free_bytes, room.limit_bytes) && room.free_bytes <= room.limit_bytes;
        reading.room[i] = is_valid ? room : SS_NO_LIMIT;
    }
    const bool ok = in->is_malformed || SS_PUSH(in->profile->room_readings, reading);
    heap->room_readings.count += ok && !in->is_malformed;
    return ok;
}

static bool read_memory_error(reader *in) {
    ss_heap *heap = &process_of(in)->heap;
    in->is_malformed |= heap->room_readings.count == 0;
    const bool ok =
        ss_read_memory_error(in->profile, in->rest, in->profile->room_readings.count - 1, &in->is_malformed);
    heap->memory_errors.count += ok && !in->is_malformed;
    return ok;
}

static bool read_source(reader *in) {
    ss_key line = {.a = take_string(in)};
    line.b = take32(in);
    ss_string code;
    return ss_intern(in->profile, in->rest, &code) && ss_map_put(&in->code_by_line, line, code);
}

static bool read_class(reader *in) {
    const uint32_t index = take_index(in, in->functions.count);
    if (index == SS_NONE) return true;
    ss_string *name = &in->functions.items[index].name;
    ss_string class_name;
    /* One that has its class already would get longer with each such record. */
    return ss_contains(ss_bytes_at(in->profile, *name), ".") ||
           (ss_intern(in->profile, in->rest, &class_name) &&
            ss_intern_format(in->profile, name, "%s.%s", ss_text_at(in->profile, class_name),
                             ss_text_at(in->profile, *name)));
}

static bool read_versions(reader *in) {
    const size_t space = ss_find(in->rest, " ");
    return ss_intern(in->profile, ss_head(in->rest, space), &process_of(in)->tensorflow) &&
           ss_intern(in->profile, ss_after(in->rest, space + 1), &process_of(in)->keras);
}

/* It brings frames of its own, and those of the samples must lie together, so it can only come before them. */
static bool read_status(reader *in) {
    in->is_malformed |= in->function_of_frame.count > 0;
    const bool ok = in->is_malformed || ss_status_add(in->reading, in->rest, in->given_name, &in->is_malformed);
    if (in->function_of_frame.count == 0) in->first_frame = in->profile->frames.count;
    return ok;
}

static bool read_contents(reader *in, int type) {
    enum { LONGEST_NOTE = 4096 };
    ss_string text;
    switch (type) {
        case SAMPLES_PROCESS: return read_process(in);
        case SAMPLES_STRING: return ss_intern(in->profile, in->rest, &text) && SS_PUSH(in->strings, text);
        case SAMPLES_FUNCTION: return read_function(in);
        case SAMPLES_FRAME: return read_frame(in);
        case SAMPLES_CONTEXT: return read_context(in);
        case SAMPLES_TOTALS: read_totals(in); return true;
        case SAMPLES_END: process_of(in)->has_ended = true; return read_look(in);
        case SAMPLES_LOOK: return read_look(in);
        case SAMPLES_LOAD: return read_load(in);
        case SAMPLES_SOURCE: return read_source(in);
        case SAMPLES_CLASS: return read_class(in);
        case SAMPLES_EARLIER_MEMORY: read_earlier_memory(in); return true;
        case SAMPLES_HEAP_SOURCE: return read_heap_source(in);
        case SAMPLES_SNAPSHOT: return read_snapshot(in);
        case SAMPLES_VERSIONS: return read_versions(in);
        case SAMPLES_STATUS: return read_status(in);
        case SAMPLES_ROOM: return read_room(in);
        case SAMPLES_MEMORY_ERROR: return read_memory_error(in);
        case SAMPLES_NOTE:
            return ss_profile_note(in->profile, "%.*s", (int)ss_head(in->rest, LONGEST_NOTE).size, in->rest.data);
        default: ss_reading_skip(in->reading, SS_SKIP_UNKNOWN_RECORD); return true;
    }
}

static bool read_record(void *context, int type, ss_bytes contents, bool *is_malformed) {
    reader *in = context;
    in->rest = contents;
    in->is_malformed = (type == SAMPLES_PROCESS) != (in->process == SS_NONE);
    const bool ok = in->is_malformed || read_contents(in, type);
    *is_malformed = in->is_malformed;
    return ok;
}

/* Source text and classes come later than the frames that they are of. */
static void complete_frames(const reader *in) {
    for (uint32_t i = 0; i < in->function_of_frame.count; i++) {
        ss_frame *frame = &in->profile->frames.items[in->first_frame + i];
        const uint32_t code = ss_map_get(&in->code_by_line, SS_KEY(frame->file, (uint32_t)frame->line, 0));
        frame->function = in->functions.items[in->function_of_frame.items[i]].name;
        frame->code = code == SS_NONE ? 0 : code;
    }
}

static bool read_file(ss_reading *reading, ss_bytes data, ss_string given_name) {
    ss_profile *profile = reading->profile;
    reader in = {.reading = reading,
                 .profile = profile,
                 .file = data,
                 .given_name = given_name,
                 .process = SS_NONE,
                 .first_frame = profile->frames.count};
    bool is_damaged;
    bool ok = ss_read_framed(reading, data, read_record, &in, &is_damaged);
    complete_frames(&in);
    ok = ok && (in.process == SS_NONE || ss_add_error_frames(profile, process_of(&in)->heap.memory_errors));
    /* Without its first two contexts, it says nothing. */
    if (in.process != SS_NONE && process_of(&in)->contexts.count < SAMPLES_OTHERS_CONTEXT) profile->sampled.count--;
    free(in.strings.items);
    free(in.held.items);
    free(in.functions.items);
    free(in.function_of_frame.items);
    ss_map_free(&in.code_by_line);
    return ok;
}

bool ss_samples_read(ss_reading *reading, ss_bytes data) { return read_file(reading, data, 0); }

bool ss_samples_read_embedded(const ss_reading *reading, ss_bytes file, ss_string name) {
    ss_input input = {.data = file};
    ss_reading inner = {
        .profile = reading->profile, .input = &input, .source = reading->source, .folder = reading->folder};
    return read_file(&inner, file, name);
}
