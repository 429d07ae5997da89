#include "record/injected/heap/live_heap.h"

#include <errno.h>
#include <unistd.h>

#include "read/recording/samples_format.h"
#include "record/injected/heap/allocating_line.h"
#include "record/injected/heap/blocks.h"
#include "record/injected/heap/resident.h"
#include "record/injected/heap/room_readings.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/contexts.h"
#include "record/injected/sampling/records.h"
#include "record/injected/sampling/run.h"

enum {
    /* A sample costs about a hundredth of what writing so many bytes does. A leak of 25 MB has 100 samples. */
    SHORTEST_GAP_BYTES = 1 << 18,
    BLOCKS_PER_DOUBLING = 1 << 14, /* Of the gap, so that the filter stays nearly empty in a process of any size. */
    LEAST_UNTOUCHED_BYTES = 1 << 20,
    PEAK_PARTS = 64, /* A rise by this part of the peak gets a snapshot, so a run has only some hundreds of those. */
    LEAST_RISE_BYTES = 1 << 21,
    CHANGE_PARTS = 64, /* A smaller change in a source is not written. */
    MOST_PAGES_ASKED = 2048,
    MOST_SLOTS_MEASURED = 1 << 14,
};

typedef struct {
    int64_t bytes, written_bytes;
    uint32_t blocks;
} source;

static struct {
    bool is_on;
    ss_blocks blocks;
    SS_VECTOR(source) sources; /* The file numbers them from 1. */
    ss_map source_by_place;
    int64_t settled_bytes;                  /* The resident size when all untouched blocks were measured, or 0. */
    size_t next_slot;                       /* Where the next snapshot goes on asking for pages. */
    int64_t allocated_bytes, lowest_bytes;  /* The second is the least of the first since the process was measured. */
    int64_t peak_bytes, written_peak_bytes; /* Resident, in any snapshot. */
    int64_t resident_bytes;                 /* When the process was last measured. */
    uintptr_t latest_large;                 /* The address of a block, which may since have been freed. */
} heap;

_Atomic size_t ss_sampling_gap_bytes = SHORTEST_GAP_BYTES;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ss_kept_file statm;
static atomic_int forks; /* In progress. They hold the run's locks, and other libraries' handlers may allocate. */
static pid_t owner;
static _Thread_local bool is_inside; /* A signal handler may allocate, too. */

typedef struct {
    int error, cancel_state;
} entry;

static bool enter(entry *saved) {
    /* In a child, the lock may be held by a thread that did not come along. */
    if (is_inside || (forks && getpid() != owner)) return false;
    is_inside = true;
    saved->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(const entry *saved) {
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(saved->cancel_state, NULL);
    errno = saved->error;
    is_inside = false;
}

static bool may_write(void) { return heap.is_on && !forks && !ss_this_run.file.is_full; }

/* np.zeros and np.empty take no memory until they are written to. Returns whether any was measured. */
static bool measure_untouched(int64_t process_bytes) {
    if (process_bytes == heap.settled_bytes) return false;
    const size_t slot_count = heap.blocks.slot_count;
    int pages_asked = 0;
    size_t visited = 0;
    for (; visited < slot_count && visited < MOST_SLOTS_MEASURED && pages_asked < MOST_PAGES_ASKED; visited++) {
        ss_block *block = &heap.blocks.slots[heap.next_slot++ & (slot_count - 1)];
        if (!block->address || !block->may_be_untouched) continue;
        const int64_t resident_bytes = ss_measure_resident(block, &pages_asked);
        heap.sources.items[block->source].bytes += resident_bytes - block->resident_bytes;
        block->resident_bytes = resident_bytes;
        block->may_be_untouched = resident_bytes < block->size_bytes;
    }
    heap.settled_bytes = visited == slot_count ? process_bytes : 0;
    return pages_asked > 0;
}

static void take_snapshot(ss_resident resident) {
    if (resident.bytes < 0) return;
    const int64_t now_ns = ss_now_ns();
    ss_text *out = &ss_this_run.unwritten;
    /* On a busy machine a block can fill meanwhile, and must not seem to have been full in a smaller process. */
    const ss_resident later = measure_untouched(resident.bytes) ? ss_read_resident(&statm) : resident;
    if (later.bytes > resident.bytes) resident = later;
    heap.peak_bytes = ss_max(heap.peak_bytes, resident.bytes);
    pthread_mutex_lock(&ss_this_run.lock);
    const size_t start = ss_record_begin(out, SAMPLES_SNAPSHOT);
    ss_record_add64(out, now_ns + ss_this_run.to_epoch_ns);
    ss_record_add64(out, resident.bytes);
    ss_record_add64(out, resident.mapped_bytes);
    for (uint32_t i = 0; i < heap.sources.count; i++) {
        source *one = &heap.sources.items[i];
        if (llabs(one->bytes - one->written_bytes) <= one->bytes / CHANGE_PARTS) continue;
        ss_record_add32(out, i + 1);
        ss_record_add32(out, one->blocks);
        ss_record_add64(out, one->written_bytes = one->bytes);
    }
    ss_record_end(out, start);
    pthread_mutex_unlock(&ss_this_run.lock);
}

static int64_t notable_rise(void) { return ss_max(heap.peak_bytes / PEAK_PARTS, LEAST_RISE_BYTES); }

static void take_snapshot_if_larger(void) {
    const ss_resident resident = ss_read_resident(&statm);
    heap.lowest_bytes = heap.allocated_bytes;
    heap.resident_bytes = resident.bytes;
    if (resident.bytes >= heap.peak_bytes + notable_rise()) take_snapshot(resident);
}

static bool has_risen(void) { return heap.allocated_bytes - heap.lowest_bytes >= notable_rise(); }

/* A thread with no line of its own, such as TensorFlow's, works for whatever the program has called. */
static uint32_t find_source(bool is_small) {
    const uint64_t line = ss_allocating_line();
    const uint32_t context = line ? ss_context_of_thread((uintptr_t)pthread_self()).context : ss_context_at_work();
    const ss_key key = ss_wide_key(line, 2 * context + is_small);
    const uint32_t known = ss_map_get(&heap.source_by_place, key);
    const uint32_t next = heap.sources.count;
    if (known != SS_NONE || next == SAMPLES_MOST_SOURCES) return known;
    if (!SS_RESERVE(heap.sources, next + 1) || !ss_map_put(&heap.source_by_place, key, next)) return SS_NONE;
    heap.sources.items[heap.sources.count++] = (source){0};
    ss_text *out = &ss_this_run.unwritten;
    pthread_mutex_lock(&ss_this_run.lock);
    const uint32_t fields[] = {context, line ? ss_number_allocating_stack() : 0, is_small};
    const size_t start = ss_record_begin(out, SAMPLES_HEAP_SOURCE);
    for (size_t i = 0; i < SS_COUNT(fields); i++) ss_record_add32(out, fields[i]);
    ss_record_end(out, start);
    pthread_mutex_unlock(&ss_this_run.lock);
    return next;
}

static void count(const ss_block *block, int sign) {
    source *its = &heap.sources.items[block->source];
    its->bytes += sign * block->resident_bytes;
    its->blocks += (uint32_t)sign;
    heap.allocated_bytes += sign * block->size_bytes;
    heap.lowest_bytes = ss_min(heap.lowest_bytes, heap.allocated_bytes);
    const size_t gap_bytes = (size_t)SHORTEST_GAP_BYTES << heap.blocks.count / BLOCKS_PER_DOUBLING;
    if (gap_bytes != ss_sampling_gap_bytes) ss_sampling_gap_bytes = gap_bytes;
}

static void drop(ss_block *block) {
    count(block, -1);
    ss_blocks_remove(&heap.blocks, block);
}

void ss_live_heap_add(const void *address, size_t size, int64_t weight_bytes) {
    entry saved;
    if (!address || !enter(&saved)) return;
    /* Code that is not followed can have freed the last block that was here. */
    ss_block *stale = ss_blocks_find(&heap.blocks, (uintptr_t)address);
    if (stale) drop(stale);
    if (may_write()) {
        if (has_risen()) take_snapshot_if_larger();
        const ss_block block = {.address = (uintptr_t)address,
                                .size_bytes = weight_bytes,
                                .resident_bytes = weight_bytes,
                                .source = find_source(size < SAMPLES_SMALL_BLOCK_BYTES),
                                .may_be_untouched = size >= LEAST_UNTOUCHED_BYTES && (int64_t)size == weight_bytes};
        if (block.source != SS_NONE && ss_blocks_add(&heap.blocks, block)) count(&block, 1);
        if (block.may_be_untouched) heap.settled_bytes = 0;
        if (block.may_be_untouched && block.size_bytes >= notable_rise()) heap.latest_large = block.address;
    }
    leave(&saved);
}

/* A peak ends with a free, so this is the last moment to see it. */
bool ss_live_heap_remove(const void *address) {
    entry saved;
    if (!address || !enter(&saved)) return false;
    ss_block *found = ss_blocks_find(&heap.blocks, (uintptr_t)address);
    if (found && may_write() && (has_risen() || found->size_bytes >= notable_rise())) take_snapshot_if_larger();
    if (found) drop(found);
    leave(&saved);
    return found != NULL;
}

bool ss_live_heap_describe(int64_t refused_bytes, ss_heap_state *state) {
    entry saved;
    if (!enter(&saved)) return false;
    const bool is_on = may_write();
    if (is_on) take_snapshot(ss_read_resident(&statm));
    *state = (ss_heap_state){.allocated_bytes = heap.allocated_bytes, .asked_bytes = refused_bytes};
    const ss_block *latest = heap.latest_large ? ss_blocks_find(&heap.blocks, heap.latest_large) : NULL;
    if (is_on && refused_bytes) {
        state->source = find_source(refused_bytes < SAMPLES_SMALL_BLOCK_BYTES) + 1;
    } else if (latest && latest->may_be_untouched) {
        state->asked_bytes = latest->size_bytes;
        state->source = latest->source + 1;
    }
    leave(&saved);
    return is_on;
}

void ss_live_heap_snapshot(void) {
    entry saved;
    if (!enter(&saved)) return;
    if (may_write()) take_snapshot(ss_read_resident(&statm));
    leave(&saved);
}

bool ss_live_heap_watch(void) {
    entry saved;
    if (!enter(&saved)) return false;
    if (may_write()) take_snapshot_if_larger();
    const bool has_new_peak = heap.peak_bytes >= heap.written_peak_bytes + notable_rise();
    if (has_new_peak) heap.written_peak_bytes = heap.peak_bytes;
    const int64_t resident_bytes = heap.resident_bytes;
    leave(&saved);
    ss_watch_room(resident_bytes);
    return has_new_peak;
}

static void forget(void) {
    ss_clear_block_filter();
    memset(&heap, 0, sizeof heap);
    ss_kept_close(&statm);
}

void ss_live_heap_start(bool is_from_start) {
    entry saved;
    if (!enter(&saved)) return;
    ss_text *out = &ss_this_run.unwritten;
    const ss_resident resident = ss_read_resident(&statm);
    ss_forget_room();
    heap.is_on = true;
    heap.peak_bytes = heap.written_peak_bytes = resident.bytes;
    pthread_mutex_lock(&ss_this_run.lock);
    const size_t start = ss_record_begin(out, SAMPLES_EARLIER_MEMORY);
    ss_record_add64(out, is_from_start ? 0 : ss_max(resident.bytes - resident.mapped_bytes, 0));
    ss_record_end(out, start);
    pthread_mutex_unlock(&ss_this_run.lock);
    leave(&saved);
}

void ss_live_heap_stop(void) {
    entry saved;
    if (!enter(&saved)) return;
    if (may_write()) take_snapshot(ss_read_resident(&statm));
    free(heap.blocks.slots);
    free(heap.sources.items);
    ss_map_free(&heap.source_by_place);
    forget();
    leave(&saved);
}

/* The lock is not kept, since another library's handler may wait for a thread that frees. */
void ss_live_heap_before_fork(void) {
    entry saved;
    owner = getpid();
    forks++;
    if (enter(&saved)) leave(&saved);
}

/* A child leaves the tables as they are: they may be half changed, and cost it nothing until they are written to. */
void ss_live_heap_after_fork(bool is_child) {
    if (is_child) {
        pthread_mutex_init(&lock, NULL);
        forget();
        forks = 0;
    } else {
        forks--;
    }
}
