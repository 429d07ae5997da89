#include "tune/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/host.h"
#include "tune/sandbox/redirect.h"

/* The headers of an old system lack these. */
enum {
    SEIZE = 0x4206,
    LISTEN = 0x4208,
    EVENT_SECCOMP = 7,
    EVENT_STOP = 128,
    TRACE_SECCOMP = 0x80,
    EXIT_KILL = 1 << 20
};
enum { CANNOT_START = 126, CALL_STOP = SIGTRAP | 0x80 };

static long request(int what, pid_t thread, long data) { return syscall(SYS_ptrace, what, thread, 0L, data); }

static sigset_t stop_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < SS_COUNT(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&set, numbers[i]);
    }
    return set;
}

sigset_t ss_hold_signals(void) {
    sigset_t held = stop_signals();
    sigset_t before;
    sigaddset(&held, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held, &before);
    signal(SIGCHLD, SIG_DFL);
    return before;
}

int ss_pending_stop(void) {
    const sigset_t set = stop_signals();
    return (int)ss_max(sigtimedwait(&set, NULL, &(struct timespec){0}), 0);
}

static ss_traced_thread *find_thread(ss_sandbox *sandbox, pid_t id) {
    for (uint32_t i = 0; i < sandbox->threads.count; i++) {
        if (sandbox->threads.items[i].id == id) return &sandbox->threads.items[i];
    }
    return NULL;
}

/* NULL, after killing it, if there is no memory to follow it. */
static ss_traced_thread *add_thread(ss_sandbox *sandbox, pid_t id) {
    if (!find_thread(sandbox, id) && !SS_PUSH(sandbox->threads, (ss_traced_thread){.id = id})) kill(id, SIGKILL);
    return find_thread(sandbox, id);
}

static void remove_thread(ss_sandbox *sandbox, pid_t id) {
    ss_traced_thread *thread = find_thread(sandbox, id);
    if (thread) *thread = sandbox->threads.items[--sandbox->threads.count];
}

/* A script that begins by killing what an earlier run left must not end the user's real job. */
static ss_redirection guard_signal(ss_sandbox *sandbox, const ss_registers *registers) {
    const pid_t target = (pid_t)registers->arguments[0];
    bool is_ours = target == 0 || find_thread(sandbox, target);
    for (uint32_t i = 0; target < -1 && i < sandbox->threads.count; i++)
        is_ours |= getpgid(sandbox->threads.items[i].id) + target == 0;
    if (is_ours || (int)registers->arguments[1] == 0) return (ss_redirection){0};
    return (ss_redirection){true, kill(target, 0) == 0 ? -EPERM : -errno};
}

static void on_call(ss_sandbox *sandbox, ss_traced_thread *thread) {
    thread->must_restore = thread->has_entered = false;
    bool is_safe = ss_get_registers(thread->id, &thread->before);
    ss_registers registers = thread->before;
    const ss_system_call *call = is_safe ? ss_find_system_call(registers.number) : NULL;
    if (call) {
        const ss_redirection decided = call->form == SS_CALL_SIGNAL
                                           ? guard_signal(sandbox, &registers)
                                           : ss_redirect(&sandbox->overlay, thread->id, call, &registers);
        if (decided.is_skipped) {
            is_safe = ss_skip_call(thread->id, decided.result);
        } else if (memcmp(registers.arguments, thread->before.arguments, sizeof registers.arguments) != 0) {
            is_safe = thread->must_restore = ss_set_arguments(thread->id, registers.arguments);
        }
    }
    if (!is_safe) kill(thread->id, SIGKILL);
}

/* Code counts on a call leaving its arguments as they were. Before Linux 4.8, the call's entry has a stop too. */
static void on_call_end(ss_traced_thread *thread) {
    ss_registers now;
    const bool is_same = ss_get_registers(thread->id, &now) && now.instruction == thread->before.instruction &&
                         now.number == thread->before.number;
    if (is_same && now.result == -ENOSYS && !thread->has_entered) {
        thread->has_entered = true;
        return;
    }
    if (is_same && thread->must_restore) ss_set_arguments(thread->id, thread->before.arguments);
    thread->must_restore = false;
}

static void on_new_thread(ss_sandbox *sandbox, pid_t parent, int event) {
    unsigned long id;
    if (ptrace(PTRACE_GETEVENTMSG, parent, NULL, &id) != 0) return;
    if (event == PTRACE_EVENT_EXEC) {
        if ((pid_t)id != parent) remove_thread(sandbox, (pid_t)id); /* It has taken the id of its process. */
        return;
    }
    /* It may have come and gone already. */
    siginfo_t unused;
    if (waitid(P_PID, (id_t)id, &unused, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 && errno == ECHILD)
        return;
    ss_traced_thread *added = add_thread(sandbox, (pid_t)id);
    if (added) added->is_process = event != PTRACE_EVENT_CLONE;
}

static void on_stop(ss_sandbox *sandbox, pid_t id, int status) {
    const int event = status >> 16;
    const int number = WSTOPSIG(status);
    if (event >= PTRACE_EVENT_FORK && event <= PTRACE_EVENT_EXEC) on_new_thread(sandbox, id, event);
    ss_traced_thread *thread = add_thread(sandbox, id);
    if (!thread) return;
    if (event == EVENT_STOP && number != SIGTRAP) {
        request(LISTEN, id, 0);
        return;
    }
    if (event == EVENT_SECCOMP) on_call(sandbox, thread);
    if (event == PTRACE_EVENT_EXEC) thread->must_restore = false;
    if (number == CALL_STOP) on_call_end(thread);
    request(thread->must_restore ? PTRACE_SYSCALL : PTRACE_CONT, id, event || number == CALL_STOP ? 0 : number);
}

void ss_sandbox_serve(ss_sandbox *sandbox, int64_t until_ns) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    for (int64_t left_ns; !sandbox->has_ended && (left_ns = until_ns - ss_clock_ns(CLOCK_MONOTONIC)) > 0;) {
        int status;
        const pid_t id = waitpid(-1, &status, WNOHANG | __WALL);
        if (id <= 0) {
            sigtimedwait(&children, NULL, &(struct timespec){left_ns / 1000000000, left_ns % 1000000000});
        } else if (WIFSTOPPED(status)) {
            on_stop(sandbox, id, status);
        } else {
            remove_thread(sandbox, id);
            sandbox->has_ended = id == sandbox->first;
            if (sandbox->has_ended) sandbox->status = status;
        }
    }
}

/* It goes on only once it is traced. A crash must not leave a core file among the user's. */
static _Noreturn void enter(int (*run)(void *context), void *context, int gate) {
    char go;
    const bool is_ready = read(gate, &go, 1) == 1 && setsid() > 0 &&
                          setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 && ss_install_filter();
    _exit(is_ready ? run(context) : CANNOT_START);
}

bool ss_sandbox_start(ss_sandbox *sandbox, int (*run)(void *context), void *context, ss_error *err) {
    static const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                                PTRACE_O_TRACEEXEC | TRACE_SECCOMP | EXIT_KILL;
    int gate[2];
    sandbox->overlay.root_descriptor = open(sandbox->overlay.root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!SS_RESERVE(sandbox->threads, 1)) return false;
    if (pipe2(gate, O_CLOEXEC) != 0) return ss_fail(err, SS_BAD_OUTPUT, "cannot start a trial: %s", strerror(errno));
    const pid_t id = fork();
    if (id == 0) {
        close(gate[1]);
        enter(run, context, gate[0]);
    }
    const bool is_traced = id > 0 && request(SEIZE, id, options) == 0 && write(gate[1], "", 1) == 1;
    const int cause = errno;
    close(gate[0]);
    close(gate[1]);
    if (id > 0) sandbox->threads.items[sandbox->threads.count++] = (ss_traced_thread){.id = id, .is_process = true};
    sandbox->first = id;
    return is_traced || ss_fail(err, SS_BAD_OUTPUT, "cannot %s: %s",
                                id > 0 ? "trace a process of our own with ptrace" : "start a trial", strerror(cause));
}

int64_t ss_sandbox_memory_bytes(const ss_sandbox *sandbox) {
    int64_t most = 0;
    for (uint32_t i = 0; i < sandbox->threads.count; i++) {
        char path[64];
        char line[128];
        snprintf(path, sizeof path, "/proc/%d/statm", (int)sandbox->threads.items[i].id);
        FILE *file = sandbox->threads.items[i].is_process ? fopen(path, "re") : NULL;
        if (!file) continue;
        const char *resident = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
        if (resident) most = ss_max(most, strtoll(resident, NULL, 10) * sysconf(_SC_PAGESIZE));
        fclose(file);
    }
    return most;
}

void ss_sandbox_end(ss_sandbox *sandbox) {
    for (uint32_t i = 0; i < sandbox->threads.count; i++) kill(sandbox->threads.items[i].id, SIGKILL);
    int status;
    for (pid_t id; (id = waitpid(-1, &status, __WALL | (sandbox->threads.count ? 0 : WNOHANG))) > 0;) {
        if (!WIFSTOPPED(status)) {
            remove_thread(sandbox, id);
        } else if (add_thread(sandbox, id)) {
            kill(id, SIGKILL);
        }
    }
    if (sandbox->overlay.root_descriptor > 0) close(sandbox->overlay.root_descriptor);
    free(sandbox->threads.items);
    ss_overlay_free(&sandbox->overlay);
}
