#include "record/injected/status/threads.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "record/injected/python/kernel_frames.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/run.h"

enum {
    MOST_THREADS = 1024, /* The list can change as it is read, and could then seem to be a loop. */
    READ_ATTEMPTS = 4,
    THREAD_STRUCT_BYTES = 1024, /* The C library keeps a thread's id within so many bytes of its pthread_t. */
    THREAD_CLOCK = 6,           /* With a thread's id, Linux's clock of that thread's CPU time. */
    POLLING_PARTS = 20,         /* A thread that runs for under one such part of the time only wakes to look. */
    MOST_GLIMPSES = 3,
};

/* No function gives it for a thread that may have ended, so the place is found from this thread's own. The field
 * is aligned as a pointer is. The upper half of a pointer is not, and can be equal to an id. */
static pid_t kernel_id_of(ss_stack_reader *reader, uintptr_t thread) {
    static uintptr_t offset;
    pid_t id = 0;
    for (uintptr_t at = sizeof at; !offset && at < THREAD_STRUCT_BYTES; at += sizeof at) {
        if (ss_read_own_memory(reader, (uintptr_t)pthread_self() + at, &id, sizeof id) && id == syscall(SYS_gettid))
            offset = at;
    }
    return offset && ss_read_own_memory(reader, thread + offset, &id, sizeof id) && id > 0 ? id : 0;
}

static int64_t cpu_ns_of(pid_t thread) {
    struct timespec used = {0};
    if (thread) clock_gettime((clockid_t)(~(unsigned)thread << 3 | THREAD_CLOCK), &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

ss_watched_thread *ss_find_thread(const ss_watched_threads *threads, uintptr_t id) {
    for (ss_watched_thread *thread = threads->list.items; thread != SS_END(threads->list); thread++) {
        if (thread->id == id) return thread;
    }
    return NULL;
}

const ss_watched_thread *ss_main_thread(const ss_watched_threads *threads) {
    for (const ss_watched_thread *thread = threads->list.items; thread != SS_END(threads->list); thread++) {
        if (thread->is_main) return thread;
    }
    return NULL;
}

static void free_texts(ss_watched_thread *thread) {
    ss_text_free(&thread->name);
    ss_text_free(&thread->blockers);
}

static ss_watched_thread *find_or_add(ss_watched_threads *threads, uintptr_t id, int64_t now_ns) {
    const pid_t kernel_id = kernel_id_of(&ss_this_run.stacks, id);
    const ss_watched_thread added = {
        .id = id, .kernel_id = kernel_id, .found_ns = now_ns, .since_ns = now_ns, .ran_ns = now_ns};
    ss_watched_thread *thread = ss_find_thread(threads, id);
    if (!thread) return SS_PUSH(threads->list, added) ? SS_LAST(threads->list) : NULL;
    /* A new thread often takes the id of one that has ended. */
    if (thread->kernel_id != kernel_id) {
        free_texts(thread);
        *thread = added;
    }
    return thread;
}

static bool is_awake(ss_kernel_wait wait) {
    return wait.state == SS_KERNEL_RUNS || wait.state == SS_KERNEL_INTERPRETER_LOCK;
}

/* Such a wait ends only when what it was for has come, so a thread that has run since is in a new one. */
static bool is_for_good(ss_kernel_wait wait) {
    return !wait.timeout_ns && (wait.state == SS_KERNEL_LOCK || wait.state == SS_KERNEL_SOCKET ||
                                wait.state == SS_KERNEL_FILE || wait.state == SS_KERNEL_CHILD);
}

/* `seen` has what was just read of it. */
static void follow(ss_watched_threads *threads, ss_watched_thread *thread, const ss_watched_thread *seen,
                   int64_t now_ns, int64_t gap_ns) {
    const int64_t used_ns = seen->cpu_ns - thread->cpu_ns;
    const bool is_slight = thread->frame && used_ns < gap_ns / POLLING_PARTS;
    const bool has_entered = seen->progress.entries != thread->progress.entries;
    thread->cpu_ns = seen->cpu_ns;
    if (used_ns) thread->ran_ns = now_ns;
    const bool is_starved = seen->wait.state == SS_KERNEL_RUNS && thread->wait.state == SS_KERNEL_RUNS;
    if (is_slight && !has_entered && !is_starved) threads->polling_cpu_ns += used_ns;
    const bool is_glimpse = is_slight && !has_entered && is_awake(seen->wait) && thread->wait.timeout_ns;
    thread->glimpses = is_glimpse ? thread->glimpses + 1 : 0;
    if (is_glimpse && thread->glimpses <= MOST_GLIMPSES) return;
    if (has_entered || seen->frame != thread->frame || (used_ns && is_for_good(seen->wait))) thread->since_ns = now_ns;
    thread->frame = seen->frame;
    thread->progress = seen->progress;
    thread->wait = seen->wait;
    thread->holds_lock = seen->holds_lock;
    thread->is_main = seen->is_main;
    thread->is_recorders = seen->is_recorders;
}

/* Returns the next thread's address, or 0. */
static uintptr_t watch_thread(ss_watched_threads *threads, uintptr_t address, int64_t now_ns, int64_t gap_ns) {
    ss_stack_reader *reader = &ss_this_run.stacks;
    ss_python_thread found;
    if (!ss_read_thread(reader, address, &found)) return 0;
    ss_watched_thread *thread = found.frame ? find_or_add(threads, found.id, now_ns) : NULL;
    if (!thread) return found.next;
    thread->is_present = true;
    ss_watched_thread seen = {.progress = ss_progress_of_thread(found.id), .cpu_ns = cpu_ns_of(thread->kernel_id)};
    bool is_read = ss_read_stack(reader, &found);
    for (int attempt = 1; !is_read && attempt < READ_ATTEMPTS; attempt++)
        is_read = ss_read_thread(reader, address, &found) && ss_read_stack(reader, &found);
    if (!is_read || reader->depth == 0) {
        thread->since_ns = now_ns;
        return found.next;
    }
    seen.is_main = thread->kernel_id ? thread->kernel_id == getpid() : seen.progress.is_main;
    seen.is_recorders =
        !seen.is_main && (ss_is_recorders_file(ss_text_bytes(&reader->places[reader->depth - 1].code->file)) ||
                          ss_is_kernel_thread(reader));
    seen.frame = seen.is_recorders ? SS_NONE : ss_number_stack(&ss_this_run.frames, reader);
    seen.holds_lock = ss_holds_interpreter_lock(reader, address);
    /* One that has not run is in the wait that it was in. */
    const bool has_run = seen.cpu_ns != thread->cpu_ns || is_awake(thread->wait);
    seen.wait = has_run && !seen.is_recorders ? ss_read_wait(reader, thread->kernel_id) : thread->wait;
    follow(threads, thread, &seen, now_ns, gap_ns);
    return found.next;
}

/* TensorFlow's threads are Python's only for as long as they run a py_func. */
static void drop_ended(ss_watched_threads *threads, int64_t now_ns) {
    uint32_t kept = 0;
    for (ss_watched_thread *thread = threads->list.items; thread != SS_END(threads->list); thread++) {
        if (thread->is_present) {
            threads->list.items[kept++] = *thread;
        } else if (thread->frame && !thread->is_recorders && cpu_ns_of(thread->kernel_id) == 0) {
            free_texts(&threads->lost);
            threads->lost = *thread;
            threads->lost.since_ns = now_ns;
            threads->lost.progress = (ss_thread_progress){0};
        } else {
            free_texts(thread);
        }
    }
    threads->list.count = kept;
}

void ss_watch_threads(ss_watched_threads *threads, int64_t now_ns, int64_t gap_ns) {
    for (ss_watched_thread *thread = threads->list.items; thread != SS_END(threads->list); thread++)
        thread->is_present = false;
    uintptr_t address = ss_this_run.stacks.layout ? ss_first_thread(&ss_this_run.stacks) : 0;
    for (int i = 0; address && i < MOST_THREADS; i++) address = watch_thread(threads, address, now_ns, gap_ns);
    drop_ended(threads, now_ns);
}

void ss_watched_threads_free(ss_watched_threads *threads) {
    for (ss_watched_thread *thread = threads->list.items; thread != SS_END(threads->list); thread++) free_texts(thread);
    free_texts(&threads->lost);
    free(threads->list.items);
    *threads = (ss_watched_threads){0};
}
