#include "record/injected/sampling/source_text.h"

#include <stdatomic.h>

#include "record/injected/python/threads.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/run.h"
#include "record/injected/status/status.h"

static PyObject *source_reader;
static pthread_t thread;
static bool is_joinable;
static atomic_bool is_running;
static _Atomic int64_t wanted_since_ns, cpu_ns;

void ss_set_source_reader(PyObject *describe) {
    Py_DecRef(source_reader);
    source_reader = ss_new_reference(describe);
}

static bool next_request(ss_source_request *request) {
    ss_sampled_run *run = &ss_this_run;
    pthread_mutex_lock(&run->lock);
    const bool has_one = run->frames.requests.count > 0;
    if (has_one) *request = run->frames.requests.items[--run->frames.requests.count];
    pthread_mutex_unlock(&run->lock);
    return has_one;
}

void ss_answer_source_requests(void) {
    ss_sampled_run *run = &ss_this_run;
    bool is_early = false;
    for (ss_source_request request; !is_early && next_request(&request);) {
        PyObject *answer = PyObject_CallFunction(source_reader, "Nii", PyUnicode_DecodeFSDefault(request.path),
                                                 request.line, request.wants_class);
        is_early = answer == Py_None;
        const char *text = answer && !is_early ? PyUnicode_AsUTF8(answer) : NULL;
        PyErr_Clear(); /* The line then has no text, which the report says. */
        pthread_mutex_lock(&run->lock);
        if (text) ss_answer_request(&run->frames, &request, text);
        if (is_early) is_early = SS_PUSH(run->frames.requests, request);
        pthread_mutex_unlock(&run->lock);
        Py_DecRef(answer);
    }
}

static void answer_all(void) {
    wanted_since_ns = ss_now_ns();
    const int state = PyGILState_Ensure();
    wanted_since_ns = 0;
    ss_answer_source_requests();
    ss_status_ask_python();
    PyGILState_Release(state);
}

static void *answer_with_lock(void *unused) {
    if (ss_can_enter_from_outside()) answer_all();
    cpu_ns += ss_read_clock(CLOCK_THREAD_CPUTIME_ID);
    is_running = false;
    return unused;
}

int64_t ss_source_cpu_ns(void) { return cpu_ns; }

void ss_note_lock_wanted(int64_t since_ns) { wanted_since_ns = since_ns; }

int64_t ss_lock_wanted_since_ns(void) { return wanted_since_ns; }

void ss_request_source(bool has_questions) {
    pthread_mutex_lock(&ss_this_run.lock);
    const bool has_requests = ss_this_run.frames.requests.count > 0;
    pthread_mutex_unlock(&ss_this_run.lock);
    if (!(has_requests || has_questions) || is_running || !source_reader || !ss_can_enter_from_outside()) return;
    ss_await_source();
    is_running = true;
    is_joinable = pthread_create(&thread, NULL, answer_with_lock, NULL) == 0;
    if (!is_joinable) is_running = false;
}

void ss_await_source(void) {
    if (is_joinable) pthread_join(thread, NULL);
    is_joinable = false;
}

void ss_forget_source_thread(void) {
    is_running = is_joinable = false;
    wanted_since_ns = 0;
}
