#include "read/steps/record_batch.h"

#include "model/shape.h"
#include "read/graphs/node_def.h"
#include "wire/tensorflow.h"

typedef struct {
    ss_record_batch *batch;
    ss_row_role role;
    ss_bytes latest_allocator; /* Its `data` is NULL before the first. */
    int64_t highest_in_use;    /* Since it became the latest. */
    ss_batch_item blank;       /* To copy this is quicker than to clear an item. */
} row_decoder;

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

static bool read_allocations(row_decoder *decoder, ss_wire in, ss_bytes memory) {
    ss_record_batch *batch = decoder->batch;
    const ss_bytes name = ss_wire_find(&in, memory, PB_ALLOCATOR_NAME).bytes;
    if (!decoder->latest_allocator.data || !ss_same(name, decoder->latest_allocator)) {
        if (!SS_PUSH(batch->notes, (ss_memory_note){.sort = SS_NOTE_ALLOCATOR, .allocator = name})) return false;
        decoder->latest_allocator = name;
        decoder->highest_in_use = 0;
    }
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_ALLOCATOR_IN_USE && (int64_t)field.number > decoder->highest_in_use) {
            decoder->highest_in_use = (int64_t)field.number;
            if (!SS_PUSH(batch->notes, (ss_memory_note){.sort = SS_NOTE_IN_USE, .size_bytes = (int64_t)field.number}))
                return false;
        }
        if (field.tag != PB_ALLOCATOR_RECORD) continue;
        ss_memory_note change = {.sort = SS_NOTE_CHANGE};
        ss_wire record = ss_wire_enter(&in, field.bytes);
        for (ss_field part; ss_wire_next(&record, &part);) {
            if (part.tag == PB_ALLOCATION_MICROS) change.time_ns = finest(0, part.number);
            if (part.tag == PB_ALLOCATION_BYTES) change.size_bytes = (int64_t)part.number;
        }
        if (!SS_PUSH(batch->notes, change)) return false;
    }
    return true;
}

static bool read_persistent(ss_record_batch *batch, ss_wire in) {
    ss_memory_note held = {.sort = SS_NOTE_PERSISTENT};
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_MEMORY_PERSISTENT || field.tag == PB_MEMORY_DEVICE_PERSISTENT)
            held.size_bytes = ss_add(held.size_bytes, (int64_t)field.number);
    }
    return held.size_bytes <= 0 || SS_PUSH(batch->notes, held);
}

static bool read_output(ss_record_batch *batch, ss_wire in, ss_record *record) {
    int64_t slot = 0;
    ss_wire tensor = ss_wire_enter(&in, SS_NO_BYTES);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_OUTPUT_SLOT) slot = (int64_t)field.number;
        if (field.tag == PB_OUTPUT_TENSOR) tensor = ss_wire_enter(&in, field.bytes);
    }
    ss_bytes allocation = SS_NO_BYTES;
    for (ss_field field; ss_wire_next(&tensor, &field);) {
        if (field.tag == PB_TENSOR_DTYPE && slot == 0) record->first_output_dtype = field.number;
        if (field.tag == PB_TENSOR_SHAPE) return ss_shape_proto_encode(&in, field.bytes, slot, &batch->outputs);
        if (field.tag == PB_DESCRIPTION_BUFFER) allocation = field.bytes;
    }
    /* A transfer has a size and no shape. */
    record->first_output_bytes = (int64_t)ss_wire_find(&in, allocation, PB_BUFFER_REQUESTED).number;
    return true;
}

typedef struct {
    uint64_t start_micros, kernel_end_micros, end_micros, start_nanos, kernel_end_nanos, end_nanos, scheduled_nanos;
} raw_times;

static void choose_finest_times(const raw_times *raw, ss_record *record) {
    record->start_ns = finest(raw->start_nanos, raw->start_micros);
    record->duration_ns = finest(raw->end_nanos, raw->end_micros);
    record->queued_ns = time_queued(raw->start_nanos, raw->scheduled_nanos);
    const int64_t kernel_end_ns = finest(raw->kernel_end_nanos, raw->kernel_end_micros);
    if (kernel_end_ns > 0 && kernel_end_ns < record->duration_ns)
        record->cleanup_ns = (uint32_t)ss_min(record->duration_ns - kernel_end_ns, UINT32_MAX);
}

/* The recorder of TensorFlow 2 begins a label with "[inputs (4,8) (8,2)]". */
static bool read_input_shapes(ss_record_batch *batch, ss_bytes label) {
    const ss_bytes rest = ss_without_prefix(label, SS_LABEL_INPUTS);
    return rest.size == label.size || ss_listed_inputs_parse(ss_head(rest, ss_find(rest, "]")), &batch->outputs);
}

static bool read_record(row_decoder *decoder, ss_wire in) {
    ss_record_batch *batch = decoder->batch;
    if (!SS_PUSH(batch->items, decoder->blank)) return false;
    ss_batch_item *item = SS_LAST(batch->items);
    ss_record *record = &item->record;
    const bool is_execution = decoder->role == SS_ROW_EXECUTOR;
    const uint32_t outputs_before = batch->outputs.count;
    const uint32_t notes_before = batch->notes.count;
    raw_times raw = {0};
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        switch (field.tag) {
            case PB_RECORD_NAME: record->name = field.bytes; break;
            case PB_RECORD_LABEL: record->label = field.bytes; break;
            case PB_RECORD_START_MICROS: raw.start_micros = field.number; break;
            case PB_RECORD_KERNEL_END_MICROS: raw.kernel_end_micros = field.number; break;
            case PB_RECORD_END_MICROS: raw.end_micros = field.number; break;
            case PB_RECORD_START_NANOS: raw.start_nanos = field.number; break;
            case PB_RECORD_KERNEL_END_NANOS: raw.kernel_end_nanos = field.number; break;
            case PB_RECORD_END_NANOS: raw.end_nanos = field.number; break;
            case PB_RECORD_SCHEDULED_NANOS: raw.scheduled_nanos = field.number; break;
            case PB_RECORD_UNTRACED_RUNS: record->untraced_runs = (uint32_t)field.number; break;
            case PB_RECORD_THREAD: item->thread_id = (uint32_t)field.number; break;
            case PB_RECORD_OUTPUT:
                ok = !is_execution || read_output(batch, ss_wire_enter(&in, field.bytes), record);
                break;
            case PB_RECORD_ALLOCATOR:
                ok = !is_execution || read_allocations(decoder, ss_wire_enter(&in, field.bytes), field.bytes);
                break;
            case PB_RECORD_MEMORY_STATS:
                ok = !is_execution || read_persistent(batch, ss_wire_enter(&in, field.bytes));
                break;
            default: break;
        }
    }
    ok = ok && (!is_execution || read_input_shapes(batch, record->label));
    choose_finest_times(&raw, record);
    ss_record_digest(record, decoder->role);
    item->output_count = batch->outputs.count - outputs_before;
    item->note_count = batch->notes.count - notes_before;
    return ok;
}

static bool read_thread_name(ss_record_batch *batch, const ss_wire *parent, ss_bytes entry) {
    const ss_bytes name = ss_wire_find(parent, entry, PB_ENTRY_VALUE).bytes;
    const uint32_t id = (uint32_t)ss_wire_find(parent, entry, PB_ENTRY_NUMBER).number;
    return SS_PUSH(batch->items, (ss_batch_item){.sort = SS_ITEM_THREAD_NAME, .thread_id = id, .record.name = name});
}

/* The processor's own prefetching stops at the end of each page of the mapped file. */
static void fetch_ahead(const ss_wire *in, size_t size) {
    enum { DISTANCE = 2048, CACHE_LINE = 64 };
    if (size > DISTANCE || in->end - in->at < DISTANCE) return;
    const char *ahead = in->at + (DISTANCE - size);
    for (size_t offset = 0; offset < size; offset += CACHE_LINE) __builtin_prefetch(ahead + offset);
}

/* GCC would guess that its deepest loops seldom run, and make them small rather than fast. */
__attribute__((hot)) static bool read_fields(ss_record_batch *batch, ss_row_role role, ss_wire in,
                                             uint32_t most_items) {
    row_decoder decoder = {.batch = batch, .role = role, .blank = {.sort = SS_ITEM_RECORD, .record = SS_EMPTY_RECORD}};
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        fetch_ahead(&in, field.bytes.size);
        if (field.tag == PB_ROW_RECORD) ok = read_record(&decoder, ss_wire_enter(&in, field.bytes));
        if (field.tag == PB_ROW_THREAD_NAME) ok = read_thread_name(batch, &in, field.bytes);
        ok = ok && batch->items.count <= most_items;
    }
    return ok;
}

static bool decode(ss_record_batch *batch, const ss_row_texts *rows, const char *buffer_end, uint32_t most_items) {
    batch->items.count = batch->outputs.count = batch->notes.count = 0;
    batch->fault = (ss_wire_fault){.buffer_end = buffer_end};
    bool ok = true;
    const bool ends_inside_row = batch->to.at != NULL;
    const uint32_t end_row = ends_inside_row ? batch->to.row + 1 : batch->to.row;
    for (uint32_t i = batch->from.row; ok && !batch->fault.at && i < end_row; i++) {
        const ss_row_text *row = &rows->items[i];
        const bool goes_on = i == batch->from.row && batch->from.at;
        const ss_wire in = {goes_on ? batch->from.at : row->message.data,
                            i == batch->to.row ? batch->to.at : row->message.data + row->message.size, &batch->fault};
        const ss_batch_item start = {.sort = SS_ITEM_ROW,
                                     .record = {.name = row->name, .label = row->nearest_executor}};
        ok = (goes_on || SS_PUSH(batch->items, start)) && read_fields(batch, ss_row_role_of(row->name), in, most_items);
    }
    return ok;
}

void ss_batch_decode(ss_record_batch *batch, const ss_row_texts *rows, const char *buffer_end) {
    batch->failed = !decode(batch, rows, buffer_end, UINT32_MAX);
}

ss_row_place ss_place_after(const ss_row_texts *rows, ss_row_place from, size_t size) {
    for (; from.row < rows->count; from = (ss_row_place){.row = from.row + 1}) {
        const ss_bytes message = rows->items[from.row].message;
        const ss_bytes rest = from.at ? ss_after(message, (size_t)(from.at - message.data)) : message;
        if (rest.size <= size) {
            size -= rest.size;
            continue;
        }
        ss_wire_fault fault;
        ss_wire in = ss_wire_open(rest, &fault);
        for (ss_field field; in.at < rest.data + size && ss_wire_next(&in, &field);) fetch_ahead(&in, field.bytes.size);
        /* Decoding will stop at the same fault, and report it. */
        return fault.at ? (ss_row_place){.row = from.row + 1} : (ss_row_place){from.row, in.at};
    }
    return from;
}

/* Each task's host row comes just before its executor rows. Failing that, the last executor row will do. */
static void find_nearest_executors(ss_row_texts *rows) {
    ss_bytes nearest = SS_NO_BYTES;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (ss_row_role_of(rows->items[i].name) == SS_ROW_EXECUTOR) nearest = rows->items[i].name;
    }
    for (uint32_t i = rows->count; i-- > 0;) {
        if (ss_row_role_of(rows->items[i].name) == SS_ROW_EXECUTOR) nearest = rows->items[i].name;
        rows->items[i].nearest_executor = nearest;
    }
}

bool ss_list_rows(ss_wire step_stats, ss_row_texts *rows) {
    for (ss_field field; ss_wire_next(&step_stats, &field);) {
        if (field.tag != PB_STATS_ROW) continue;
        ss_field name;
        const bool named = ss_wire_peek_for(field.bytes, PB_ROW_NAME, &name);
        if (!SS_PUSH(*rows, (ss_row_text){.name = named ? name.bytes : SS_NO_BYTES, .message = field.bytes}))
            return false;
    }
    find_nearest_executors(rows);
    return true;
}

void ss_batch_decode_whole(ss_record_batch *batch, ss_wire step_stats) {
    enum { MOST_ITEMS = 1 << 15 }; /* An item can be fifty times the size of its record. */
    ss_row_texts rows = {0};
    batch->whole = SS_NO_BYTES;
    if (ss_list_rows(step_stats, &rows) && !step_stats.fault->at && rows.count <= MOST_ITEMS) {
        batch->from = (ss_row_place){0};
        batch->to = (ss_row_place){.row = rows.count};
        if (decode(batch, &rows, step_stats.fault->buffer_end, MOST_ITEMS))
            batch->whole = (ss_bytes){step_stats.at, (size_t)(step_stats.end - step_stats.at)};
    }
    free(rows.items);
}

void ss_batch_free(ss_record_batch *batch) {
    free(batch->items.items);
    free(batch->outputs.items);
    free(batch->notes.items);
    *batch = (ss_record_batch){0};
}
