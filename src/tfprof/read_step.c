/* StepStats, counted as tfprof counts it. */
#include <ctype.h>

#include "tfprof/fields.h"
#include "tfprof/store.h"
#include "wire/encode.h"

typedef struct {
    ss_tfprof_store *store;
    int64_t step;
    bool step_is_new;
    uint32_t row;
    bool on_executor, on_stream, on_cpu;
    SS_VECTOR(ss_field) memory_fields; /* Of the record being read. */
} reader;

typedef struct {
    ss_bytes name, label;
    int64_t start, micros;
} record;

typedef struct {
    int64_t sums[TFPROF_MICROS];
    int64_t temporary, persistent, in_use;
} memory_use;

static void add_to(int64_t *sum, uint64_t amount) { *sum = ss_add(*sum, (int64_t)amount); }

static bool read_allocator(ss_tfprof_store *store, ss_tfprof_exec *exec, ss_wire allocator, memory_use *use) {
    bool is_gpu = false;
    int64_t in_use = 0;
    ss_wire in = allocator;
    for (ss_field field; ss_wire_next(&in, &field);) {
        switch (field.tag) {
            case PB_ALLOCATOR_NAME: is_gpu = !ss_is(field.bytes, "cpu") && ss_contains(field.bytes, "GPU"); break;
            case PB_ALLOCATOR_TOTAL: add_to(&use->sums[TFPROF_BYTES], field.number); break;
            case PB_ALLOCATOR_PEAK: add_to(&use->sums[TFPROF_PEAK_BYTES], field.number); break;
            case PB_ALLOCATOR_LIVE: add_to(&use->sums[TFPROF_RESIDUAL_BYTES], field.number); break;
            case PB_ALLOCATOR_IN_USE: in_use = (int64_t)field.number; break;
            default: break;
        }
    }
    if (!is_gpu) return true;
    use->in_use = ss_max(use->in_use, in_use);
    for (ss_field field; next_with(&allocator, PB_ALLOCATOR_RECORD, &field);) {
        const ss_tfprof_detail allocation = {.kind = TFPROF_ALLOCATION,
                                             .at = number_in(&in, field.bytes, PB_ALLOCATION_MICROS),
                                             .amount = number_in(&in, field.bytes, PB_ALLOCATION_BYTES)};
        if (!ss_tfprof_add_detail(store, exec, allocation)) return false;
    }
    return true;
}

static void read_output(ss_tfprof_store *store, ss_wire in, memory_use *use) {
    int64_t slot = 0;
    ss_field buffer = {0};
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_OUTPUT_SLOT) slot = (int64_t)field.number;
        if (field.tag == PB_OUTPUT_TENSOR) buffer = ss_wire_find(&in, field.bytes, PB_DESCRIPTION_BUFFER);
    }
    if (!buffer.tag) return;
    int64_t size = 0;
    int64_t address = 0;
    in = ss_wire_enter(&in, buffer.bytes);
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_BUFFER_REQUESTED || field.tag == PB_BUFFER_ALLOCATED)
            size = ss_max(size, (int64_t)field.number);
        if (field.tag == PB_BUFFER_ADDRESS) address = (int64_t)field.number;
    }
    add_to(&use->sums[TFPROF_OUTPUT_BYTES], (uint64_t)size);
    if (!store->keeps_details) return;
    ss_text *out = &store->memory;
    const size_t entry = ss_encode_begin(out, MEMORY_OUTPUT);
    ss_encode_number(out, PB_ENTRY_NUMBER, slot);
    const size_t value = ss_encode_begin(out, PB_ENTRY_VALUE);
    ss_encode_number(out, SS_VARINT(1), size);
    ss_encode_number(out, SS_VARINT(2), address);
    ss_encode_end(out, value);
    ss_encode_end(out, entry);
}

static void encode_memory(const reader *state, const record *timed, const memory_use *use) {
    ss_text *out = &state->store->memory;
    ss_encode_number(out, MEMORY_MICROS, ss_add(timed->start, timed->micros));
    ss_encode_number(out, state->on_cpu ? MEMORY_HOST_TEMPORARY : MEMORY_ACCELERATOR_TEMPORARY, use->temporary);
    ss_encode_number(out, state->on_cpu ? MEMORY_HOST_PERSISTENT : MEMORY_ACCELERATOR_PERSISTENT, use->persistent);
    for (uint64_t i = 0; i < SS_COUNT(use->sums); i++) ss_encode_number(out, SS_VARINT(MEMORY_SUMS + i), use->sums[i]);
    ss_encode_number(out, MEMORY_IN_USE, use->in_use);
}

static bool count_memory(reader *state, ss_tfprof_exec *exec, const ss_wire *in, const record *timed) {
    ss_tfprof_store *store = state->store;
    const size_t encoded_at = store->memory.size;
    memory_use use = {0};
    for (uint32_t i = 0; i < state->memory_fields.count; i++) {
        const ss_field *field = &state->memory_fields.items[i];
        if (field->tag == PB_RECORD_OUTPUT) {
            read_output(store, ss_wire_enter(in, field->bytes), &use);
        } else if (field->tag == PB_RECORD_MEMORY_STATS) {
            use.temporary = number_in(in, field->bytes, PB_MEMORY_TEMPORARY);
            use.persistent = number_in(in, field->bytes, PB_MEMORY_PERSISTENT);
        } else if (!read_allocator(store, exec, ss_wire_enter(in, field->bytes), &use)) {
            return false;
        }
    }
    /* The allocators have counted temporary memory already, and tfprof adds it again. */
    add_to(&use.sums[TFPROF_BYTES], (uint64_t)ss_add(use.temporary, use.persistent));
    add_to(&use.sums[TFPROF_PEAK_BYTES], (uint64_t)ss_add(use.temporary, use.persistent));
    add_to(&use.sums[TFPROF_RESIDUAL_BYTES], (uint64_t)use.persistent);
    for (size_t i = 0; i < SS_COUNT(use.sums); i++) add_to(&exec->sums[i], (uint64_t)use.sums[i]);
    if (!state->on_cpu) add_to(&exec->accelerator_persistent_bytes, (uint64_t)use.persistent);
    store->has_temporaries |= use.temporary > 0;
    if (!store->keeps_details) return true;
    encode_memory(state, timed, &use);
    const ss_tfprof_detail detail = {
        .kind = TFPROF_MEMORY, .at = (int64_t)encoded_at, .amount = (int64_t)(store->memory.size - encoded_at)};
    return !store->memory.failed && ss_tfprof_add_detail(store, exec, detail);
}

static bool count_time(const reader *state, ss_tfprof_exec *exec, const record *timed) {
    ss_tfprof_detail detail = {
        .row = state->row, .kind = TFPROF_ELSEWHERE, .at = timed->start, .amount = timed->micros ? timed->micros : 1};
    if (timed->start > 0) {
        exec->start_micros = exec->start_micros > 0 ? ss_min(exec->start_micros, timed->start) : timed->start;
        exec->end_micros = ss_max(exec->end_micros, ss_add(timed->start, detail.amount));
    }
    if (timed->start > 0 && (state->on_stream || state->on_executor)) {
        detail.kind = state->on_stream ? TFPROF_ON_STREAM : TFPROF_ON_EXECUTOR;
        add_to(&exec->sums[state->on_stream ? TFPROF_ACCELERATOR_MICROS : TFPROF_CPU_MICROS], (uint64_t)detail.amount);
        add_to(&exec->sums[TFPROF_MICROS], (uint64_t)detail.amount);
        exec->runs += !state->on_stream;
    }
    return ss_tfprof_add_detail(state->store, exec, detail);
}

/* NULL when memory runs out. */
static ss_tfprof_exec *find_exec(const reader *state, uint32_t node) {
    ss_tfprof_store *store = state->store;
    for (uint32_t i = store->nodes.items[node].last_exec; i != SS_NONE; i = store->execs.items[i].earlier) {
        if (store->execs.items[i].step == state->step) return &store->execs.items[i];
        if (state->step_is_new) break;
    }
    return ss_tfprof_add_exec(store, node, state->step) ? SS_LAST(store->execs) : NULL;
}

static bool count_record(reader *state, const ss_wire *in, const record *timed) {
    ss_tfprof_store *store = state->store;
    const char *colon = memchr(timed->name.data, ':', timed->name.size);
    const ss_bytes name = colon ? ss_head(timed->name, (size_t)(colon - timed->name.data)) : timed->name;
    uint32_t index = ss_tfprof_find_node(store, name);
    if (index == SS_NONE) {
        store->has_transfers |= ss_is(name, "RecvTensor");
        if (ss_is(name, "RecvTensor") || ss_is(name, "_SOURCE") || ss_contains(name, "MEMCPY")) return true;
        index = store->nodes.count;
        if (!ss_tfprof_add_node(store, name, name)) return false;
    }
    ss_tfprof_node *node = &store->nodes.items[index];
    if (state->on_executor && node->device != state->row) {
        if (node->device) return true;
        node->device = state->row;
        node->ran_fused =
            ss_contains(timed->label, " = _Fused") && !ss_starts_with(ss_tfprof_text(store, node->op), "_Fused");
        if (!ss_tfprof_add_type(store, index, ss_tfprof_text(store, state->row))) return false;
    }
    ss_tfprof_exec *exec = find_exec(state, index);
    return exec && count_time(state, exec, timed) &&
           (node->device != state->row || timed->start <= 0 || count_memory(state, exec, in, timed));
}

static bool read_record(reader *state, ss_wire in) {
    record timed = {.name = SS_NO_BYTES, .label = SS_NO_BYTES};
    state->memory_fields.count = 0;
    for (ss_field field; ss_wire_next(&in, &field);) {
        switch (field.tag) {
            case PB_RECORD_NAME: timed.name = field.bytes; break;
            case PB_RECORD_LABEL: timed.label = field.bytes; break;
            case PB_RECORD_START_MICROS: timed.start = (int64_t)field.number; break;
            case PB_RECORD_KERNEL_END_MICROS: timed.micros = (int64_t)field.number; break;
            case PB_RECORD_ALLOCATOR:
            case PB_RECORD_OUTPUT:
            case PB_RECORD_MEMORY_STATS:
                if (!SS_PUSH(state->memory_fields, field)) return false;
                break;
            default: break;
        }
    }
    return count_record(state, &in, &timed);
}

static bool begin_row(reader *state, ss_bytes name) {
    ss_text lower = {0};
    ss_text_add(&lower, name);
    for (size_t i = 0; i < lower.size; i++) {
        if (isascii(lower.data[i]) && isupper((unsigned char)lower.data[i])) lower.data[i] += 'a' - 'A';
    }
    const bool ok = ss_pool_add(&state->store->pool, ss_text_bytes(&lower), &state->row);
    if (!ss_text_free(&lower) || !ok) return false;
    static const char *const kinds[] = {"cpu", "gpu", "device:cpu", "device:gpu", "device:sycl", NULL};
    const ss_bytes row = ss_tfprof_text(state->store, state->row);
    const ss_bytes unnumbered = ss_without_number(row, ":");
    state->on_executor =
        unnumbered.size < row.size && ss_contains(row, "/") && ss_is_any(ss_base_name(unnumbered), kinds);
    state->on_stream = ss_contains(row, "stream:all");
    state->on_cpu = ss_contains(row, "cpu");
    return true;
}

bool ss_tfprof_add_step_stats(ss_tfprof_store *store, int64_t step, ss_wire stats) {
    reader state = {.store = store, .step = step, .step_is_new = !ss_tfprof_has_step(store, step)};
    bool has_accelerator = false;
    bool has_stream = false;
    bool ok = ss_tfprof_add_step(store, step);
    for (ss_field row; ok && next_with(&stats, PB_STATS_ROW, &row);) {
        ok = begin_row(&state, bytes_in(&stats, row.bytes, PB_ROW_NAME));
        if (ok && ss_tfprof_is_accelerator(ss_tfprof_text(store, state.row))) {
            has_accelerator = true;
            has_stream |= state.on_stream;
        }
        ss_wire in = ss_wire_enter(&stats, row.bytes);
        for (ss_field field; ok && next_with(&in, PB_ROW_RECORD, &field);)
            ok = read_record(&state, ss_wire_enter(&in, field.bytes));
    }
    store->misses_streams |= has_accelerator && !has_stream;
    free(state.memory_fields.items);
    return ok;
}
