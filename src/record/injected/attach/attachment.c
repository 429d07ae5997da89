#include "record/injected/attach/attachment.h"

#include <pthread.h>
#include <stdatomic.h>

#include "record/injected/attach/bootstrap.h"
#include "record/injected/python/threads.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/lifetime.h"
#include "record/injected/sampling/load_readings.h"
#include "record/injected/sampling/sampler.h"
#include "record/injected/sampling/source_text.h"

static const int64_t second_ns = 1000000000;
enum {
    TICK_NS = 10000000,
    TICKS_PER_LOOK = 5, /* At the request, which takes system calls. */
    LOCK_SECONDS = 1,   /* Python hands its lock on every 5 ms, unless native code has it. */
    SETTING_UP_SECONDS = 8,
    LEAVING_SECONDS = 3,
};

/* `attach` reads it, to find a library of its own build. */
uint64_t ss_attach_build;

typedef enum { NO_WORKER, ASKED_OF_MAIN_THREAD, WAITING, WORKING } worker_state;

/* Its holder never waits for the interpreter's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    ss_request request;
    _Atomic worker_state worker; /* One that is still waiting serves the next attachment. */
    atomic_bool is_supervised, is_wanted, has_been_served;
    _Atomic int64_t joined_ns; /* 0 until the run is recorded. */
    bool is_run_on;
    ss_text problem; /* The worker's, until it has served. */
} attachment;

static void rest(void) { nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL); }

/* Hold `lock`. */
static bool join_run(PyObject *path_rules, PyObject *in_child) {
    const ss_attach_request *settings = &attachment.request.settings;
    const ss_run_settings run = {.recording = settings->recording,
                                 .layout = ss_layout_of((int)settings->python_minor),
                                 .path_rules = path_rules,
                                 .in_child = in_child};
    if (!attachment.is_wanted || !ss_run_join(&run)) return false;
    if (!attachment.joined_ns) attachment.joined_ns = ss_now_ns();
    attachment.is_run_on = true;
    return true;
}

bool ss_attachment_join(PyObject *path_rules, PyObject *in_child) {
    pthread_mutex_lock(&lock);
    const bool is_joined = join_run(path_rules, in_child);
    pthread_mutex_unlock(&lock);
    if (is_joined) ss_run_follow_memory();
    return is_joined;
}

bool ss_attachment_lasts(double seconds) {
    void *state = PyEval_SaveThread();
    for (const int64_t until_ns = ss_now_ns() + (int64_t)(seconds * 1e9);
         attachment.is_wanted && ss_now_ns() < until_ns;)
        rest();
    PyEval_RestoreThread(state);
    return attachment.is_wanted;
}

void ss_attachment_leave(void) {
    pthread_mutex_lock(&lock);
    attachment.is_wanted = attachment.is_run_on = false;
    pthread_mutex_unlock(&lock);
    ss_run_withdraw();
}

/* Hold the interpreter's lock. False if the attachment is over already. */
static bool serve(void) {
    pthread_mutex_lock(&lock);
    const bool serves = attachment.is_wanted;
    if (serves) attachment.worker = WORKING;
    ss_note_lock_wanted(0);
    pthread_mutex_unlock(&lock);
    if (serves) ss_run_attached_python(&attachment.request, &attachment.problem);
    return serves;
}

static void end_worker(bool has_served) {
    if (has_served) attachment.has_been_served = true;
    attachment.worker = NO_WORKER;
}

static void *work(void *unused) {
    ss_note_own_thread(SS_WORKER_THREAD);
    bool has_served = false;
    if (ss_can_enter_from_outside()) {
        const int state = PyGILState_Ensure();
        has_served = serve();
        PyGILState_Release(state);
    }
    end_worker(has_served);
    return unused;
}

static PyObject *work_in_python_thread(__attribute__((unused)) PyObject *self,
                                       __attribute__((unused)) PyObject *arguments) {
    ss_note_own_thread(SS_WORKER_THREAD);
    end_worker(serve());
    return ss_new_reference(Py_None);
}

static bool change_worker(worker_state from, worker_state to) {
    return atomic_compare_exchange_strong(&attachment.worker, &from, to);
}

static int start_worker_from_main_thread(void *unused) {
    (void)unused;
    static PyMethodDef function = {"stepscope", work_in_python_thread, METH_NOARGS, NULL};
    if (!change_worker(ASKED_OF_MAIN_THREAD, WAITING)) return 0;
    if (!attachment.is_wanted || !ss_start_python_thread(&function)) attachment.worker = NO_WORKER;
    return 0;
}

static atomic_bool has_made_lock;

static int make_interpreter_lock(void *unused) {
    (void)unused;
    PyEval_InitThreads();
    has_made_lock = true;
    return 0;
}

/* Python 3.6 has no lock until it has had a second thread, and only its main thread may make one. */
static bool can_enter_python(void) {
    static bool has_asked;
    if (!Py_IsInitialized()) return false;
    if (attachment.request.settings.python_minor > 6) return true;
    if (has_asked) return has_made_lock;
    if (PyEval_ThreadsInitialized()) return true;
    has_asked = Py_AddPendingCall(make_interpreter_lock, NULL) == 0;
    return false;
}

static void ask_main_thread_for_worker(void) {
    if (!change_worker(NO_WORKER, ASKED_OF_MAIN_THREAD)) return;
    if (Py_AddPendingCall(start_worker_from_main_thread, NULL) != 0) attachment.worker = NO_WORKER;
}

static void start_own_worker(void) {
    if (!change_worker(NO_WORKER, WAITING) && !change_worker(ASKED_OF_MAIN_THREAD, WAITING)) return;
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) == 0) {
        pthread_detach(thread);
    } else {
        attachment.worker = NO_WORKER;
    }
}

static void start_worker(void) {
    if (attachment.worker >= WAITING || attachment.has_been_served || !can_enter_python()) return;
    if (ss_can_enter_from_outside()) {
        start_own_worker();
    } else {
        ask_main_thread_for_worker();
    }
}

static void join_without_worker(void) {
    pthread_mutex_lock(&lock);
    /* A main thread that runs no Python may well have let the lock go. */
    if (attachment.worker == WAITING || (attachment.worker == NO_WORKER && ss_can_enter_from_outside()))
        ss_note_lock_wanted(ss_now_ns());
    if (!attachment.joined_ns && Py_IsInitialized()) join_run(NULL, NULL);
    pthread_mutex_unlock(&lock);
}

/* Returns when the time is up, `attach` no longer wants it, or the worker has given up. */
static void supervise(const ss_request *request) {
    const int64_t began_ns = ss_now_ns();
    bool has_answered = false;
    for (int tick = 0; !attachment.has_been_served && (tick % TICKS_PER_LOOK || ss_request_stands(request)); tick++) {
        start_worker();
        rest();
        const int64_t patience_ns = (attachment.worker == WORKING ? SETTING_UP_SECONDS : LOCK_SECONDS) * second_ns;
        if (!attachment.joined_ns && ss_now_ns() - began_ns > patience_ns) join_without_worker();
        if (!attachment.joined_ns) continue;
        if (!has_answered) ss_request_answer(request, SS_RECORDING, "");
        has_answered = true;
        if (ss_now_ns() - attachment.joined_ns >= request->settings.duration_ns) break;
    }
}

static void end(const ss_request *request) {
    pthread_mutex_lock(&lock);
    attachment.is_wanted = false;
    pthread_mutex_unlock(&lock);
    const int64_t until_ns = ss_now_ns() + LEAVING_SECONDS * second_ns;
    while (attachment.worker == WORKING && ss_now_ns() < until_ns) rest();
    pthread_mutex_lock(&lock);
    if (attachment.is_run_on) ss_run_end_without_lock(attachment.worker == WORKING);
    attachment.is_run_on = false;
    pthread_mutex_unlock(&lock);
    if (attachment.joined_ns) {
        ss_request_answer(request, attachment.worker < WAITING ? SS_LEFT : SS_LEAVES_LATER, "");
    } else {
        const bool has_problem = attachment.has_been_served && attachment.problem.size;
        ss_request_answer(request, SS_REFUSED,
                          has_problem ? ss_text_string(&attachment.problem) : "it was ended before recording began");
    }
}

/* None of our threads came along. */
static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    memset(&attachment, 0, sizeof attachment);
}

static void add_fork_handler(void) { pthread_atfork(NULL, NULL, reset_in_child); }

/* Takes the request's files, unless an earlier attachment is still under way. */
static bool begin(ss_request *request) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_fork_handler);
    pthread_mutex_lock(&lock);
    const bool is_free = !attachment.is_supervised && attachment.worker != WORKING;
    if (is_free) {
        ss_attach_build = request->settings.build;
        ss_text_free(&attachment.request.python_files);
        attachment.request = *request;
        request->python_files = (ss_text){0};
        attachment.joined_ns = 0;
        attachment.problem.size = 0;
        attachment.has_been_served = false;
        attachment.is_supervised = attachment.is_wanted = true;
    }
    pthread_mutex_unlock(&lock);
    return is_free;
}

void *ss_attach(const char *library) {
    pthread_setname_np(pthread_self(), SS_SAMPLER_NAME);
    ss_request request = {0};
    if (!ss_request_read(&request, library)) {
        ss_request_answer(&request, SS_REFUSED, "the recorder could not read its settings");
    } else if (!begin(&request)) {
        ss_request_answer(&request, SS_REFUSED,
                          "an earlier attachment has not left yet. It does so as soon as it can have Python's lock, "
                          "and its recording shows who has that");
    } else {
        ss_note_own_thread(SS_SUPERVISOR_THREAD);
        ss_request_answer(&request, SS_LOADED, "");
        supervise(&request);
        end(&request);
        attachment.is_supervised = false;
    }
    ss_request_clean_up(&request);
    ss_text_free(&request.python_files);
    return NULL;
}
