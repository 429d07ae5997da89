#include "record/injected/sampling/sampler.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "read/recording/samples_format.h"
#include "record/injected/heap/live_heap.h"
#include "record/injected/heap/resident.h"
#include "record/injected/python/kernel_frames.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/contexts.h"
#include "record/injected/sampling/load_readings.h"
#include "record/injected/sampling/records.h"
#include "record/injected/sampling/run.h"
#include "record/injected/sampling/source_text.h"
#include "record/injected/status/status.h"

static const int64_t second_ns = 1000000000;
enum {
    SHORTEST_GAP_NS = 5000000,
    LONGEST_GAP_SECONDS = 5,
    GAPS_IN_TIME_SO_FAR = 400, /* So a line's share of the run is known to within about two points. */
    /* A call's line and time are exact without samples. While few looks find anything else, gaps are this much longer.
     */
    MOST_STRETCH = 3,
    LOOKS_REMEMBERED = 32,
    NEEDED_PARTS = 4,         /* There is no stretch once one such part of the looks is needed. */
    GAPS_IN_LOOK = 50,        /* However many threads there are, looking takes at most 2% of a core. */
    WRITE_GAP_NS = 100000000, /* What a kill can lose. */
    /* The resident size alone is read more often: so many times in the time since it last rose, up to a longest gap. */
    WATCHES_SINCE_RISE = 100,
    LONGEST_WATCH_GAP_NS = 100000000,
    READ_ATTEMPTS = 8,
    MOST_THREADS = 4096, /* The list can change as it is read, and could then seem to be a loop. */
    STACK_BYTES = 1 << 19,
};

static pthread_t thread;
static bool is_joinable;
static pthread_mutex_t wake_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake;
static bool is_stopping, is_woken; /* Guarded by `wake_lock`. */
static _Atomic int64_t close_since_ns, cpu_ns;

static ss_kept_file statm;
static ss_map number_by_thread;
static int64_t looked_at_ns;
static uint32_t contexts_written;
static bool is_look_needed;   /* The latest found anything but the main thread inside a call. */
static double needless_share; /* Of recent looks. */

static void add_readings(ss_text *out, int64_t now_ns) {
    struct rusage used = {0};
    getrusage(RUSAGE_SELF, &used);
    const int64_t cpu_us =
        (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec + used.ru_stime.tv_usec;
    ss_record_add64(out, now_ns + ss_this_run.to_epoch_ns);
    ss_record_add64(out, ss_read_resident(&statm).bytes);
    ss_record_add64(out, ss_own_peak_bytes(&used));
    ss_record_add64(out, cpu_us * 1000);
}

/* The main thread is 0. A new thread often takes the id of one that has ended, and then has its number too. */
static uint32_t number_thread(uintptr_t id) {
    const uint32_t known = ss_map_get(&number_by_thread, ss_wide_key(id, 0));
    if (known != SS_NONE) return known;
    const uint32_t next = (uint32_t)number_by_thread.count + 1;
    ss_map_put(&number_by_thread, ss_wide_key(id, 0), next);
    return next;
}

/* Returns the next thread's address, or 0. */
static uintptr_t sample_thread(uintptr_t address, int64_t gap_ns, ss_text *samples) {
    ss_sampled_run *run = &ss_this_run;
    ss_python_thread found;
    if (!ss_read_thread(&run->stacks, address, &found)) return 0;
    if (!found.frame) return found.next;
    const ss_thread_context in = ss_context_of_thread(found.id);
    bool is_read = ss_read_stack(&run->stacks, &found);
    for (int attempt = 1; !is_read && attempt < READ_ATTEMPTS; attempt++)
        is_read = ss_read_thread(&run->stacks, address, &found) && ss_read_stack(&run->stacks, &found);
    /* The recorder's own threads are no part of the program. */
    if (!is_read || run->stacks.depth == 0 ||
        (!in.is_main && ss_is_recorders_file(ss_text_bytes(&run->stacks.places[run->stacks.depth - 1].code->file))))
        return found.next;
    if (!in.is_main && ss_is_kernel_thread(&run->stacks)) return found.next;
    is_look_needed |= !in.is_main || !in.is_in_call;
    ss_record_add32(samples, in.is_main ? 0 : number_thread(found.id));
    ss_record_add32(samples, in.context);
    const uint32_t frame = ss_number_stack(&run->frames, &run->stacks);
    ss_status_add_sample(found.id, frame);
    ss_record_add32(samples, frame);
    ss_record_add64(samples, in.is_main ? ss_take_unsampled_ns(in.context) : gap_ns);
    return found.next;
}

static void look(int64_t now_ns) {
    ss_sampled_run *run = &ss_this_run;
    ss_text contents = {0}; /* New frames must be written before it. */
    add_readings(&contents, now_ns);
    is_look_needed = !run->stacks.layout;
    pthread_mutex_lock(&run->lock);
    uintptr_t address = run->stacks.layout ? ss_first_thread(&run->stacks) : 0;
    for (int i = 0; address && i < MOST_THREADS; i++)
        address = sample_thread(address, now_ns - looked_at_ns, &contents);
    const size_t start = ss_record_begin(&run->unwritten, SAMPLES_LOOK);
    ss_text_add(&run->unwritten, ss_text_bytes(&contents));
    ss_record_end(&run->unwritten, start);
    run->unwritten.failed |= !ss_text_free(&contents);
    pthread_mutex_unlock(&run->lock);
    looked_at_ns = now_ns;
    needless_share += (!is_look_needed - needless_share) / LOOKS_REMEMBERED;
    ss_live_heap_snapshot();
}

void ss_sampler_write(bool is_last) {
    ss_sampled_run *run = &ss_this_run;
    if (is_last) ss_read_last_load();
    pthread_mutex_lock(&run->lock);
    /* In a full file, the last totals can only be of contexts that it has. */
    if (run->file.is_full) run->unwritten.size = 0;
    const uint32_t known = run->file.is_full ? contexts_written : ss_context_count();
    if (is_last || !run->file.is_full) ss_add_totals(&run->unwritten, run->to_epoch_ns, known);
    if (is_last) {
        const size_t start = ss_record_begin(&run->unwritten, SAMPLES_END);
        add_readings(&run->unwritten, ss_now_ns());
        ss_record_end(&run->unwritten, start);
    }
    pthread_mutex_unlock(&run->lock);
    ss_flush_run(is_last);
    if (!run->file.is_full) contexts_written = known;
}

/* It changes slowly, so that all the lines of a loop are looked at equally often. */
static double stretch(void) {
    const double spare = 1 - (1 - needless_share) * NEEDED_PARTS;
    return spare > 0 ? 1 + (MOST_STRETCH - 1) * spare : 1;
}

static int64_t next_gap_ns(int64_t now_ns, int64_t look_ns) {
    /* Multiples of the golden ratio never fall into step with the program. */
    static double jitter;
    jitter += jitter + 0.618034 >= 1 ? 0.618034 - 1 : 0.618034;
    const int64_t stretched_ns = (int64_t)((double)(now_ns - close_since_ns) * stretch());
    const int64_t by_age = ss_min(stretched_ns / GAPS_IN_TIME_SO_FAR, LONGEST_GAP_SECONDS * second_ns);
    const double usual_ns = (double)ss_max(ss_max(by_age, SHORTEST_GAP_NS), look_ns * GAPS_IN_LOOK);
    pthread_mutex_lock(&ss_this_run.file_lock);
    const double thinning = ss_samples_thinning(&ss_this_run.file);
    pthread_mutex_unlock(&ss_this_run.file_lock);
    const double gap_ns = usual_ns * thinning * (0.5 + jitter);
    return gap_ns < 1e17 ? (int64_t)gap_ns : (int64_t)1e17;
}

/* False if it is to end. */
static bool wait_until(int64_t until_ns) {
    const struct timespec until = {until_ns / second_ns, until_ns % second_ns};
    pthread_mutex_lock(&wake_lock);
    while (!is_stopping && !is_woken && pthread_cond_timedwait(&wake, &wake_lock, &until) == 0) continue;
    const bool goes_on = !is_stopping;
    if (is_woken) ss_status_hurry();
    is_woken = false;
    pthread_mutex_unlock(&wake_lock);
    return goes_on;
}

/* The same, but a new peak of memory is written at once, since the system may be about to kill the process for it. */
static bool watch_until(int64_t until_ns) {
    static int64_t rose_at_ns;
    for (;;) {
        const bool has_risen = ss_live_heap_watch();
        if (has_risen) ss_sampler_write(false);
        if (has_risen) ss_status_hurry();
        ss_status_update();
        const int64_t now_ns = ss_now_ns();
        if (has_risen) rose_at_ns = now_ns;
        const int64_t gap_ns = ss_min((now_ns - rose_at_ns) / WATCHES_SINCE_RISE, LONGEST_WATCH_GAP_NS);
        const int64_t next_ns = now_ns + ss_max(gap_ns, SHORTEST_GAP_NS);
        const bool goes_on = wait_until(ss_min(next_ns, until_ns));
        if (!goes_on || next_ns >= until_ns || ss_now_ns() < next_ns) return goes_on;
    }
}

static void *sample(void *unused) {
    static int64_t due_ns, written_at_ns; /* They carry on after a pause, or frequent forks would starve it. */
    const int64_t earlier_cpu_ns = cpu_ns;
    if (!looked_at_ns) {
        looked_at_ns = written_at_ns = ss_now_ns();
        due_ns = looked_at_ns + SHORTEST_GAP_NS / 2;
    }
    pthread_setname_np(pthread_self(), SS_SAMPLER_NAME);
    ss_note_own_thread(SS_SAMPLER_THREAD);
    while (!ss_this_run.file.is_full && watch_until(due_ns)) {
        const int64_t now_ns = ss_now_ns();
        const int64_t own_ns = ss_read_clock(CLOCK_THREAD_CPUTIME_ID);
        look(now_ns);
        const int64_t look_ns = ss_read_clock(CLOCK_THREAD_CPUTIME_ID) - own_ns;
        due_ns = now_ns + next_gap_ns(now_ns, look_ns);
        ss_read_load();
        if (due_ns - written_at_ns >= WRITE_GAP_NS) {
            written_at_ns = now_ns;
            ss_sampler_write(false);
            ss_request_source(false);
        }
        cpu_ns = earlier_cpu_ns + ss_read_clock(CLOCK_THREAD_CPUTIME_ID);
    }
    /* The status takes no more room as the run goes on. */
    while (wait_until(ss_status_due_ns())) ss_status_update();
    return unused;
}

void ss_sampler_resume(void) {
    if (is_joinable) return;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&wake, &monotonic);
    is_stopping = false;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    /* Signals must wake the threads of the program. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    is_joinable = pthread_create(&thread, &small, sample, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&small);
}

static void signal_thread(bool *flag) {
    if (!is_joinable) return;
    pthread_mutex_lock(&wake_lock);
    *flag = true;
    pthread_cond_signal(&wake);
    pthread_mutex_unlock(&wake_lock);
}

void ss_sampler_pause(void) {
    signal_thread(&is_stopping);
    if (is_joinable) pthread_join(thread, NULL);
    is_joinable = false;
}

void ss_sampler_forget(void) {
    is_joinable = false;
    pthread_mutex_init(&wake_lock, NULL);
    ss_kept_close(&statm);
    ss_forget_load();
    ss_map_free(&number_by_thread);
    number_by_thread = (ss_map){0};
    looked_at_ns = contexts_written = 0;
    needless_share = 0;
}

void ss_sampler_look_closely(void) {
    close_since_ns = ss_now_ns();
    signal_thread(&is_woken);
}

int64_t ss_sampler_cpu_ns(void) { return cpu_ns + ss_source_cpu_ns(); }
