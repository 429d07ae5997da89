#include "record/machine_speed.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/threads.h"
#include "record/control_groups.h"
#include "record/host.h"
#include "record/limits.h"
#include "record/vector_loops.h"

enum {
    /* The best of a few short slices counts, so that an interruption does not. */
    SLICES = 5,
    SLICE_NS = 400000,
    THREAD_START_NS = 100000,
    MOST_ATTEMPTS = 16,
    MOST_RETRIES = 3, /* On all cores, each after so long a run-up. */
    RUN_UP_NS = 10000000,
    CHUNK_BYTES = 128 << 10, /* It fits any second-level cache, and no first-level one. */
    /* Beyond the caches that a core can use, yet quick to get from the system. */
    BYTES_PER_THREAD = 4 << 20,
    LEAST_BYTES = 64 << 20,
    SMALLEST_PAGE_BYTES = 4096,
    MOST_MEMORY_PARTS = 8, /* It takes at most one of these of the usable memory. */
};

/* Over that of one. Only hyperthreads have less. */
static const double least_speed_of_cores = 1.3;

typedef struct {
    ss_vector_loops loops;
    cpu_set_t allowed;
    char *buffer;
    size_t chunks;
    uint32_t threads;
    ss_limit limit;
    int64_t wake_ns, start_ns;
    bool is_disturbed;         /* Separate cores were hardly faster than one. */
    atomic_llong done[SLICES]; /* FLOPs or bytes, by all threads. */
} benchmark;

static char *part_of(const benchmark *state, uint32_t thread) {
    return state->buffer + thread * (state->chunks / state->threads) * CHUNK_BYTES;
}

static int64_t work_once(const benchmark *state, uint32_t thread, size_t round) {
    if (state->limit == SS_LIMIT_FLOPS) return (int64_t)state->loops.multiply_add();
    const size_t chunk = state->limit == SS_LIMIT_CACHE ? 0 : round % (state->chunks / state->threads);
    state->loops.update(part_of(state, thread) + chunk * CHUNK_BYTES, CHUNK_BYTES);
    return INT64_C(2) * CHUNK_BYTES;
}

/* The system takes longer than the whole benchmark to spread new threads over the cores. */
static void move_to_own_core(const benchmark *state, uint32_t thread) {
    size_t skipped = (size_t)CPU_COUNT(&state->allowed) * thread / state->threads;
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &state->allowed) || skipped-- > 0) continue;
        cpu_set_t own;
        CPU_ZERO(&own);
        CPU_SET(core, &own);
        sched_setaffinity(0, sizeof own, &own);
        return;
    }
}

static bool touch_part(void *context, uint32_t thread, uint32_t worker) {
    (void)worker;
    const benchmark *state = context;
    if (state->threads > 1) move_to_own_core(state, thread);
    volatile char *part = part_of(state, thread);
    for (size_t at = 0; at < state->chunks / state->threads * CHUNK_BYTES; at += SMALLEST_PAGE_BYTES) part[at] = 0;
    return true;
}

/* Asleep, since a thread that has yet to move may need this core. */
static void wait_for_start(const benchmark *state) {
    const struct timespec start = {.tv_sec = state->wake_ns / 1000000000, .tv_nsec = state->wake_ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
}

/* A slice has only some tens of rounds, so one that crosses its edge counts in part. */
static void share_out(int64_t amount, int64_t began_ns, int64_t ended_ns, int64_t done[SLICES]) {
    for (int64_t i = 0; i < SLICES; i++) {
        const int64_t inside_ns = ss_min(ended_ns, (i + 1) * SLICE_NS) - ss_max(began_ns, i * SLICE_NS);
        if (inside_ns > 0) done[i] += amount * inside_ns / (ended_ns - began_ns);
    }
}

/* All threads share the slices, so those that take turns on a core count once. */
static bool work_through_slices(void *context, uint32_t thread, uint32_t worker) {
    (void)worker;
    benchmark *state = context;
    if (state->threads > 1) {
        move_to_own_core(state, thread);
        wait_for_start(state);
    }
    int64_t done[SLICES] = {0};
    int64_t began_ns = ss_clock_ns(CLOCK_MONOTONIC) - state->start_ns;
    for (size_t round = 0; began_ns < (int64_t)SLICES * SLICE_NS; round++) {
        const int64_t amount = work_once(state, thread, round);
        const int64_t ended_ns = ss_clock_ns(CLOCK_MONOTONIC) - state->start_ns;
        share_out(amount, began_ns, ended_ns, done);
        began_ns = ended_ns;
    }
    for (int i = 0; i < SLICES; i++) state->done[i] += done[i];
    return true;
}

static double best_rate(benchmark *state, ss_limit limit, uint32_t threads, int64_t run_up_ns) {
    state->limit = limit;
    state->threads = threads;
    for (int i = 0; i < SLICES; i++) state->done[i] = 0;
    state->wake_ns = ss_clock_ns(CLOCK_MONOTONIC) + (threads > 1 ? (int64_t)threads * THREAD_START_NS : 0);
    state->start_ns = state->wake_ns + run_up_ns;
    ss_parallel_for(threads, threads, work_through_slices, state);
    sched_setaffinity(0, sizeof state->allowed, &state->allowed);
    int64_t best = 0;
    for (int i = 0; i < SLICES; i++) best = ss_max(best, state->done[i]);
    return (double)best * 1e9 / SLICE_NS;
}

/* Other work can hold the core through all the slices. A thread that ran for over half of them had one to itself. */
static double one_core_rate(benchmark *state, ss_limit limit) {
    double best = 0;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const int64_t before_ns = ss_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        best = fmax(best, best_rate(state, limit, 1, 0));
        if (ss_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns > (int64_t)SLICES * SLICE_NS / 2) break;
    }
    return best;
}

static bool has_hyperthreads(void) {
    char list[64];
    return strpbrk(
        ss_read_small_file("/sys/devices/system/cpu/cpu0/topology", "thread_siblings_list", list, sizeof list), ",-");
}

/* A hypervisor may run two cores on one of its own for a while. */
static double all_cores_rate(benchmark *state, ss_limit limit, uint32_t threads, double one_core) {
    double best = best_rate(state, limit, threads, 0);
    if (limit != SS_LIMIT_FLOPS || has_hyperthreads()) return best;
    for (int retry = 0; retry < MOST_RETRIES && best < least_speed_of_cores * one_core; retry++)
        best = fmax(best, best_rate(state, limit, threads, RUN_UP_NS));
    state->is_disturbed = best < least_speed_of_cores * one_core;
    return best;
}

ss_machine_limits ss_measure_limits(void) {
    ss_machine_limits limits = {.cores = ss_usable_cores("/")};
    const uint32_t threads = ss_choose_threads((int64_t)ceil(limits.cores));
    const double wanted_bytes = fmax((double)threads * BYTES_PER_THREAD, LEAST_BYTES);
    const size_t chunks = (size_t)(fmin(wanted_bytes, ss_usable_memory_bytes("/") / MOST_MEMORY_PARTS) / CHUNK_BYTES);
    if (chunks < threads) return (ss_machine_limits){0};
    char *buffer = mmap(NULL, chunks * CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED) return (ss_machine_limits){0};
    madvise(buffer, chunks * CHUNK_BYTES, MADV_HUGEPAGE);
    benchmark state = {.loops = ss_choose_vector_loops(), .buffer = buffer, .chunks = chunks, .threads = threads};
    sched_getaffinity(0, sizeof state.allowed, &state.allowed);
    ss_parallel_for(threads, threads, touch_part, &state);
    sched_setaffinity(0, sizeof state.allowed, &state.allowed);
    /* A quota does not bite in so short a time. */
    const double quota = fmin(limits.cores / threads, 1);
    for (ss_limit limit = 0; limit < SS_LIMIT_COUNT; limit++) {
        limits.one_core[limit] = one_core_rate(&state, limit) * fmin(limits.cores, 1);
        const double together =
            threads > 1 ? all_cores_rate(&state, limit, threads, limits.one_core[limit]) * quota : 0;
        /* No gain at any limit tells a reader that the gain is unknown. */
        limits.all_cores[limit] = fmax(state.is_disturbed ? 0 : together, limits.one_core[limit]);
    }
    munmap(buffer, chunks * CHUNK_BYTES);
    return limits;
}
