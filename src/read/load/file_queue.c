#include "read/load/file_queue.h"

#include "base/threads.h"

/* A larger file is too much to keep waiting. It is read alone, and shares out the records of its steps. */
enum { LARGE_FILE_BYTES = 1 << 20, BYTES_PER_THREAD = 256 << 10 };

typedef struct {
    const ss_file_queue *queue;
    uint32_t next, end;
} small_files;

typedef struct {
    const ss_found_file *file;
    ss_opened_file opened;
} waiting_file;

/* Opening a pipe out of turn could block for ever, or take what an earlier error would have left in it. */
static bool can_go_ahead(const ss_found_file *file) {
    return !ss_needs_opening(file) || (file->is_regular && file->size_bytes < LARGE_FILE_BYTES);
}

static bool take_file(void *context, void *slot) {
    small_files *files = context;
    if (files->next == files->end) return false;
    ((waiting_file *)slot)->file = &files->queue->walk->files.items[files->next++];
    return true;
}

static void open_ahead(void *context, void *slot) {
    const small_files *files = context;
    waiting_file *waiting = slot;
    if (!ss_needs_opening(waiting->file)) {
        ss_file_close(&waiting->opened);
        return;
    }
    ss_file_open(&waiting->opened, waiting->file, false, files->queue->limit_factor);
    ss_file_decode(&waiting->opened);
}

static bool load_waiting(void *context, void *slot) {
    const ss_file_queue *queue = ((const small_files *)context)->queue;
    waiting_file *waiting = slot;
    queue->announce(queue->context, waiting->file);
    return queue->load(queue->context, waiting->file, &waiting->opened, 1);
}

static void free_waiting(void *slot) { ss_file_free(&((waiting_file *)slot)->opened); }

static bool load_alone(const ss_file_queue *queue, const ss_found_file *file) {
    ss_opened_file opened = {0};
    queue->announce(queue->context, file);
    if (ss_needs_opening(file)) ss_file_open(&opened, file, queue->access, queue->limit_factor);
    const bool ok = queue->load(queue->context, file, &opened, queue->threads);
    ss_file_free(&opened);
    return ok;
}

bool ss_load_in_turn(const ss_file_queue *queue) {
    const ss_found_file *files = queue->walk->files.items;
    const uint32_t count = queue->walk->files.count;
    bool ok = true;
    for (uint32_t first = 0, end; ok && first < count; first = end) {
        int64_t size_bytes = 0;
        for (end = first; end < count && can_go_ahead(&files[end]); end++) size_bytes += files[end].size_bytes;
        const int64_t threads = ss_min(ss_min(queue->threads, end - first), size_bytes / BYTES_PER_THREAD);
        if (threads > 1) {
            small_files run = {.queue = queue, .next = first, .end = end};
            const ss_parallel_stream stream = {.context = &run,
                                               .slot_size = sizeof(waiting_file),
                                               .take = take_file,
                                               .work = open_ahead,
                                               .finish = load_waiting,
                                               .free_slot = free_waiting};
            ok = ss_run_parallel_stream(&stream, (uint32_t)threads);
            continue;
        }
        if (end == first) end++; /* The next file cannot go ahead, so it is a run of its own. */
        for (uint32_t i = first; ok && i < end; i++) ok = load_alone(queue, &files[i]);
    }
    return ok;
}
