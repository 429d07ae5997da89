#include "read/step_stats.h"

#include "read/node_def.h"
#include "wire/tensorflow.h"

typedef struct {
    ss_bytes name, message;
    ss_bytes nearest_executor;
} row_text;

typedef SS_VECTOR(row_text) row_texts;

typedef struct {
    ss_step_builder *builder;
    ss_row row;
    ss_indices thread_ids; /* Of the row's activities so far. */
    ss_map thread_names;
    ss_bytes latest_allocator_name;
    uint32_t latest_allocator;
    int64_t highest_in_use; /* Since it became the latest. */
} row_reader;

bool ss_looks_like_step_stats(ss_bytes message) {
    ss_field row;
    ss_field name;
    return ss_wire_peek_for(message, PB_STATS_ROW, &row) && ss_wire_peek_for(row.bytes, PB_ROW_NAME, &name) &&
           ss_starts_with(name.bytes, "/");
}

/* A time too large to convert comes out negative, and so is set aside as impossible. */
static int64_t finest(uint64_t nanos, uint64_t micros) {
    return nanos ? (int64_t)nanos : ss_multiply((int64_t)micros, 1000);
}

/* 1.14 and later multiply the time of scheduling by 1000 by mistake. It wraps at 64 bits, so it can be undone. */
static uint32_t time_queued(uint64_t start_nanos, uint64_t scheduled_nanos) {
    if (scheduled_nanos == 0) return SS_NONE;
    if (start_nanos - scheduled_nanos < SS_NONE) return (uint32_t)(start_nanos - scheduled_nanos);
    const uint64_t inflated = start_nanos * 1000 - scheduled_nanos;
    return inflated % 1000 == 0 && inflated / 1000 < SS_NONE ? (uint32_t)(inflated / 1000) : SS_NONE;
}

static bool read_allocations(row_reader *reader, ss_wire in, ss_bytes memory) {
    ss_profile *profile = reader->builder->reading->profile;
    const ss_bytes name = ss_wire_find(&in, memory, PB_ALLOCATOR_NAME).bytes;
    if (reader->latest_allocator == SS_NONE || !ss_same(name, reader->latest_allocator_name)) {
        if (!ss_profile_allocator(profile, reader->row.device, name, &reader->latest_allocator)) return false;
        reader->latest_allocator_name = name;
        reader->highest_in_use = 0;
    }
    for (ss_field field; ss_wire_next(&in, &field);) {
        ss_allocation allocation = {.op = SS_NONE, .allocator = reader->latest_allocator & SS_NO_ALLOCATOR};
        if (field.tag == PB_ALLOCATOR_IN_USE && (int64_t)field.number > reader->highest_in_use) {
            allocation.role = SS_MEMORY_IN_USE;
            allocation.size_bytes = reader->highest_in_use = (int64_t)field.number;
            if (!SS_PUSH(profile->allocations, allocation)) return false;
        }
        if (field.tag != PB_ALLOCATOR_RECORD) continue;
        ss_wire record = ss_wire_enter(&in, field.bytes);
        for (ss_field part; ss_wire_next(&record, &part);) {
            if (part.tag == PB_ALLOCATION_MICROS) allocation.time_ns = finest(0, part.number);
            if (part.tag == PB_ALLOCATION_BYTES) allocation.size_bytes = (int64_t)part.number;
        }
        if (allocation.time_ns < 0) {
            ss_reading_skip(reader->builder->reading, SS_SKIP_BAD_TIME);
        } else if (!SS_PUSH(profile->allocations, allocation)) {
            return false;
        }
    }
    return true;
}

static bool read_persistent(ss_profile *profile, ss_wire in) {
    ss_allocation held = {.allocator = SS_NO_ALLOCATOR, .role = SS_MEMORY_PERSISTENT};
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_MEMORY_PERSISTENT || field.tag == PB_MEMORY_DEVICE_PERSISTENT)
            held.size_bytes = ss_add(held.size_bytes, (int64_t)field.number);
    }
    return held.size_bytes <= 0 || SS_PUSH(profile->allocations, held);
}

static bool read_output(row_reader *reader, ss_wire in, ss_record *record) {
    int64_t slot = 0;
    ss_wire tensor = ss_wire_enter(&in, SS_NO_BYTES);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_OUTPUT_SLOT) slot = (int64_t)field.number;
        if (field.tag == PB_OUTPUT_TENSOR) tensor = ss_wire_enter(&in, field.bytes);
    }
    ss_bytes allocation = SS_NO_BYTES;
    for (ss_field field; ss_wire_next(&tensor, &field);) {
        if (field.tag == PB_TENSOR_DTYPE && slot == 0) record->first_output_dtype = field.number;
        if (field.tag == PB_TENSOR_SHAPE)
            return ss_shape_proto_encode(&in, field.bytes, slot, &reader->builder->outputs);
        if (field.tag == PB_DESCRIPTION_BUFFER) allocation = field.bytes;
    }
    /* A transfer has a size and no shape. */
    record->first_output_bytes = (int64_t)ss_wire_find(&in, allocation, PB_BUFFER_REQUESTED).number;
    return true;
}

typedef struct {
    uint64_t start_micros, kernel_end_micros, end_micros, start_nanos, kernel_end_nanos, end_nanos, scheduled_nanos,
        thread;
} raw_times;

static void settle_times(const raw_times *raw, ss_record *record) {
    record->start_ns = finest(raw->start_nanos, raw->start_micros);
    record->duration_ns = finest(raw->end_nanos, raw->end_micros);
    record->queued_ns = time_queued(raw->start_nanos, raw->scheduled_nanos);
    const int64_t kernel_end_ns = finest(raw->kernel_end_nanos, raw->kernel_end_micros);
    if (kernel_end_ns > 0 && kernel_end_ns < record->duration_ns)
        record->cleanup_ns = (uint32_t)ss_min(record->duration_ns - kernel_end_ns, UINT32_MAX);
}

static bool read_record(row_reader *reader, ss_wire in) {
    const bool is_execution = reader->row.role == SS_ROW_EXECUTOR;
    ss_record record = SS_EMPTY_RECORD;
    raw_times raw = {0};
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        switch (field.tag) {
            case PB_RECORD_NAME: record.name = field.bytes; break;
            case PB_RECORD_LABEL: record.label = field.bytes; break;
            case PB_RECORD_START_MICROS: raw.start_micros = field.number; break;
            case PB_RECORD_KERNEL_END_MICROS: raw.kernel_end_micros = field.number; break;
            case PB_RECORD_END_MICROS: raw.end_micros = field.number; break;
            case PB_RECORD_START_NANOS: raw.start_nanos = field.number; break;
            case PB_RECORD_KERNEL_END_NANOS: raw.kernel_end_nanos = field.number; break;
            case PB_RECORD_END_NANOS: raw.end_nanos = field.number; break;
            case PB_RECORD_SCHEDULED_NANOS: raw.scheduled_nanos = field.number; break;
            case PB_RECORD_THREAD: raw.thread = field.number; break;
            case PB_RECORD_OUTPUT:
                ok = !is_execution || read_output(reader, ss_wire_enter(&in, field.bytes), &record);
                break;
            case PB_RECORD_ALLOCATOR:
                ok = !is_execution || read_allocations(reader, ss_wire_enter(&in, field.bytes), field.bytes);
                break;
            case PB_RECORD_MEMORY_STATS:
                ok = !is_execution ||
                     read_persistent(reader->builder->reading->profile, ss_wire_enter(&in, field.bytes));
                break;
            default: break;
        }
    }
    settle_times(&raw, &record);

    const ss_profile *profile = reader->builder->reading->profile;
    const uint32_t activities_before = profile->activities.count;
    if (!ok || !ss_step_add(reader->builder, &reader->row, &record)) return false;
    const bool added_to_host = reader->row.role == SS_ROW_HOST && profile->activities.count > activities_before;
    return !added_to_host || SS_PUSH(reader->thread_ids, (uint32_t)raw.thread);
}

static bool read_thread_name(row_reader *reader, const ss_wire *parent, ss_bytes entry) {
    ss_string name;
    return ss_intern(reader->builder->reading->profile, ss_wire_find(parent, entry, PB_ENTRY_VALUE).bytes, &name) &&
           ss_map_put(&reader->thread_names, ss_wide_key(ss_wire_find(parent, entry, PB_ENTRY_NUMBER).number, 0), name);
}

/* Moves the host row's activities to a track per thread. timeline.py overwrites the ids with lanes that count from 0,
 * and ProfilerHook saves the result, so a row with a thread 0 has no real ids. */
static bool assign_threads(row_reader *reader) {
    ss_profile *profile = reader->builder->reading->profile;
    const ss_indices *ids = &reader->thread_ids;
    for (uint32_t i = 0; i < ids->count; i++) {
        if (ids->items[i] == 0) return true;
    }
    uint32_t track = SS_NONE;
    for (uint32_t i = 0; i < ids->count; i++) {
        if (i == 0 || ids->items[i] != ids->items[i - 1]) {
            const uint32_t name = ss_map_get(&reader->thread_names, ss_wide_key(ids->items[i], 0));
            const ss_track thread = {.name = name == SS_NONE ? 0 : name,
                                     .role = SS_TRACK_THREAD,
                                     .device = reader->row.device,
                                     .thread_id = ids->items[i]};
            if (!ss_profile_track(profile, thread, &track)) return false;
        }
        profile->activities.items[profile->activities.count - ids->count + i].track = track;
    }
    return true;
}

/* The processor's own prefetching stops at the end of each page of the mapped file. */
static void fetch_ahead(const ss_wire *in, size_t size) {
    enum { DISTANCE = 2048, CACHE_LINE = 64 };
    if (size > DISTANCE || in->end - in->at < DISTANCE) return;
    const char *ahead = in->at + (DISTANCE - size);
    for (size_t offset = 0; offset < size; offset += CACHE_LINE) __builtin_prefetch(ahead + offset);
}

static bool read_row(ss_step_builder *builder, ss_wire in, const row_text *text) {
    row_reader reader = {.builder = builder, .latest_allocator = SS_NONE};
    bool ok = ss_row_open(builder->reading->profile, text->name, text->nearest_executor, &reader.row);
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        fetch_ahead(&in, field.bytes.size);
        if (field.tag == PB_ROW_RECORD) ok = read_record(&reader, ss_wire_enter(&in, field.bytes));
        if (field.tag == PB_ROW_THREAD_NAME) ok = read_thread_name(&reader, &in, field.bytes);
        ss_reading_advance(builder->reading, in.at);
    }
    ok = ok && assign_threads(&reader);
    free(reader.thread_ids.items);
    ss_map_free(&reader.thread_names);
    return ok;
}

/* Each task's host row comes just before its executor rows. Failing that, the last executor row will do. */
static void find_nearest_executors(row_texts *rows) {
    ss_bytes nearest = SS_NO_BYTES;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (ss_row_role_of(rows->items[i].name) == SS_ROW_EXECUTOR) nearest = rows->items[i].name;
    }
    for (uint32_t i = rows->count; i-- > 0;) {
        if (ss_row_role_of(rows->items[i].name) == SS_ROW_EXECUTOR) nearest = rows->items[i].name;
        rows->items[i].nearest_executor = nearest;
    }
}

bool ss_step_stats_add(ss_step_builder *builder, ss_wire step_stats) {
    row_texts rows = {0};
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&step_stats, &field);) {
        if (field.tag != PB_STATS_ROW) continue;
        ss_field name;
        const bool named = ss_wire_peek_for(field.bytes, PB_ROW_NAME, &name);
        ok = SS_PUSH(rows, (row_text){.name = named ? name.bytes : SS_NO_BYTES, .message = field.bytes});
    }
    find_nearest_executors(&rows);
    for (uint32_t i = 0; ok && i < rows.count; i++) {
        ok = read_row(builder, ss_wire_enter(&step_stats, rows.items[i].message), &rows.items[i]);
    }
    free(rows.items);
    return ok;
}
