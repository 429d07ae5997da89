#include "record/injected/status/status.h"

#include "read/recording/manifest_format.h"
#include "read/recording/samples_format.h"
#include "read/recording/status_format.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/records.h"
#include "record/injected/sampling/run.h"
#include "record/injected/sampling/source_text.h"
#include "record/injected/status/questions.h"
#include "wire/encode.h"

static const int64_t second_ns = 1000000000;
enum {
    /* The gap between updates is this part of the time so far, between two bounds. */
    GAPS_IN_TIME_SO_FAR = 100,
    SHORTEST_GAP_NS = 200000000,
    LONGEST_GAP_NS = 400000000,
    GAPS_IN_UPDATE = 200, /* However many threads there are, updating takes at most 0.5% of a core, */
    HURRIED_GAP_NS = 20000000,
    HURRIED_GAPS_IN_UPDATE = 25, /* but for the moments when it is hurried. */
    /* Thousands of children can come and go. One that makes no call gets a file only when it is this old. */
    FIRST_WRITE_NS = 600000000,
    STALL_SECONDS = 3,   /* A stall of this length is kept when it ends, */
    KEPT_SECONDS = 10,   /* for so long. */
    STOPPED_SECONDS = 3, /* An update that is so late was held up with the whole process, as by Ctrl-Z. */
};

_Atomic int64_t ss_py_funcs_returned, ss_traces_begun;

/* Its threads, its history and `now_ns` are guarded by the run's lock. */
static ss_status_state state;
static int64_t due_ns, cost_ns, cpu_ns;
static int trace_requests;

void ss_status_start(int64_t start_ns) {
    ss_find_interpreter_data();
    state.start_ns = start_ns;
    state.now_ns = ss_now_ns();
    due_ns = state.now_ns + SHORTEST_GAP_NS;
    cpu_ns = ss_read_clock(CLOCK_PROCESS_CPUTIME_ID);
    trace_requests = ss_read_manifest_byte(&ss_this_run.file, SS_MANIFEST_TRACE_REQUESTS);
}

void ss_status_clear(void) {
    ss_forget_calls();
    ss_watched_threads_free(&state.threads);
    ss_activity_watch_free(&state.activity);
    ss_text_free(&state.earlier);
    state = (ss_status_state){0};
    ss_traces_begun = cost_ns = 0;
}

/* One of the recorder's threads, which have no frame, can take the id of a leader that has ended. */
static const ss_watched_thread *leading_thread(void) {
    const ss_watched_thread *thread = ss_find_thread(&state.threads, state.leading_thread);
    return thread && !thread->is_recorders ? thread : ss_main_thread(&state.threads);
}

void ss_status_add_sample(uintptr_t thread, uint32_t frame) {
    const ss_watched_thread *leader = leading_thread();
    if (leader && leader->id == thread) ss_add_hot_sample(&state.history, &ss_this_run.frames, frame, ss_now_ns());
}

static void add_to_history(ss_call_progress calls, int64_t gap_ns) {
    const uint32_t kind = calls.leader ? (uint32_t)calls.leader->counter->entry_point : 0;
    const int64_t used_ns = ss_read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
    cpu_ns += used_ns;
    ss_add_to_history(&state.history, (ss_history_point){state.now_ns, gap_ns, used_ns, state.activity.resident_bytes,
                                                         kind, calls.seconds, calls.periods});
    for (uint32_t i = 0; kind && i < state.threads.list.count; i++) {
        const ss_watched_thread *thread = &state.threads.list.items[i];
        if (thread->progress.call.entry_point == kind) state.leading_thread = thread->id;
    }
    const ss_watched_thread *leader = leading_thread();
    if (leader) ss_status_add_sample(leader->id, leader->frame);
}

/* How long the leading thread has waited for others, with nothing being done. */
static int64_t quiet_wait_ns(void) {
    const ss_watched_thread *thread = leading_thread();
    if (!thread) return 0;
    const ss_kernel_state in = thread->wait.state;
    const bool is_by_choice =
        in == SS_KERNEL_SLEEP || in == SS_KERNEL_INPUT || in == SS_KERNEL_SERVES || in == SS_KERNEL_SELECTS;
    if (is_by_choice && !thread->progress.call.entry_point) return 0;
    return state.now_ns - ss_max(ss_thread_since_ns(thread), state.activity.active_ns);
}

/* Hold the run's lock, which it lets go meanwhile. */
static ss_call_progress watch(int64_t now_ns) {
    const int64_t gap_ns = now_ns - state.now_ns;
    const int64_t waited_ns = quiet_wait_ns();
    const bool was_stopped = now_ns > due_ns + STOPPED_SECONDS * second_ns;
    state.now_ns = now_ns;
    ss_watch_threads(&state.threads, now_ns, gap_ns);
    const int64_t events = ss_calls_begun() + ss_py_funcs_returned;
    const ss_activity_watch before = state.activity;
    const bool had_inspected = state.has_inspected;
    state.has_inspected = false;
    pthread_mutex_unlock(&ss_this_run.lock);
    ss_watch_activity(&state.activity, &state.threads, events, now_ns, gap_ns);
    pthread_mutex_lock(&ss_this_run.lock);
    const bool has_inspected = had_inspected || state.has_inspected || state.is_inspecting;
    if (has_inspected && events == before.done.events) state.activity.active_ns = before.active_ns;
    if (was_stopped) state.activity.active_ns = now_ns;
    const ss_watched_thread *leader = leading_thread();
    if (leader && ss_thread_since_ns(leader) > now_ns - gap_ns)
        state.longest_quiet_ns = ss_max(state.longest_quiet_ns, waited_ns);
    state.traces = ss_traces_begun;
    const ss_call_progress calls = ss_watch_calls(now_ns, gap_ns);
    add_to_history(calls, gap_ns);
    return calls;
}

/* Keeps the message if it is of a stall, and otherwise adds the one that was kept. */
static void remember_stall(ss_text *out, size_t message_at) {
    const int64_t asked_ns = ss_lock_wanted_since_ns();
    const int64_t since_ns = ss_min(state.activity.active_ns, asked_ns ? asked_ns : INT64_MAX);
    if (state.now_ns - since_ns >= STALL_SECONDS * second_ns && !state.has_ended) {
        state.earlier.size = 0;
        ss_text_add(&state.earlier, ss_after(ss_text_bytes(out), message_at));
        state.earlier_ns = state.now_ns;
    } else if (state.earlier.size && state.now_ns - state.earlier_ns <= KEPT_SECONDS * second_ns) {
        ss_encode_bytes(out, SS_LENGTH(STATUS_EARLIER), ss_text_bytes(&state.earlier));
    }
}

/* Returns whether Python has something to answer. */
static bool update(void) {
    ss_sampled_run *run = &ss_this_run;
    ss_text out = {0};
    const int requests = ss_read_manifest_byte(&run->file, SS_MANIFEST_TRACE_REQUESTS);
    ss_text_put(&out, SS_STATUS_MAGIC);
    ss_record_add64(&out, SS_RECORDING_VERSION);
    const size_t start = ss_record_begin(&out, SAMPLES_STATUS);
    const size_t message_at = out.size;
    pthread_mutex_lock(&run->lock);
    const ss_call_progress calls = watch(ss_now_ns());
    const bool is_worth_file = ss_has_kinds() || state.now_ns - state.start_ns >= FIRST_WRITE_NS;
    if (is_worth_file) ss_encode_status(&state, calls.leader, &out);
    const bool has_questions = ss_prepare_questions(&state, requests != trace_requests);
    pthread_mutex_unlock(&run->lock);
    trace_requests = requests;
    /* After the look, so that no call before one in progress is missing. */
    ss_save_waiting_calls();
    remember_stall(&out, message_at);
    ss_record_end(&out, start);
    pthread_mutex_lock(&run->file_lock);
    if (is_worth_file && !out.failed) ss_replace_status(&run->file, ss_text_bytes(&out));
    pthread_mutex_unlock(&run->file_lock);
    ss_text_free(&out);
    return has_questions;
}

void ss_status_update(void) {
    if (ss_now_ns() < due_ns) return;
    const int64_t began_ns = ss_read_clock(CLOCK_THREAD_CPUTIME_ID);
    ss_request_source(update());
    cost_ns = ss_read_clock(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    const int64_t by_age_ns = ss_min((state.now_ns - state.start_ns) / GAPS_IN_TIME_SO_FAR, LONGEST_GAP_NS);
    due_ns = state.now_ns + ss_max(ss_max(by_age_ns, SHORTEST_GAP_NS), cost_ns * GAPS_IN_UPDATE);
}

int64_t ss_status_due_ns(void) { return due_ns; }

void ss_status_hurry(void) {
    due_ns = ss_min(due_ns, ss_max(ss_now_ns() + HURRIED_GAP_NS, state.now_ns + cost_ns * HURRIED_GAPS_IN_UPDATE));
}

void ss_status_end(void) {
    state.has_ended = true;
    if (ss_has_kinds() || ss_this_run.file.status_bytes) update();
}

void ss_status_ask_python(void) { ss_ask_questions(&state); }
