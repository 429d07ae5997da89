#include "tune/trial.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/output.h"
#include "base/units.h"
#include "record/host.h"
#include "record/memory_counters.h"
#include "tune/plan.h"
#include "tune/sandbox/sandbox.h"

enum { TICK_NS = 25000000, TICKS_FOR_GAUGES = 4, LEAST_STEPS = 6, NOT_FOUND = 127, LOG_TAIL_BYTES = 600 };
/* A trial is ended before it leaves others less than this share of the memory, or of the disk's free space. */
static const double least_free_memory = 0.05;
static const double least_free_disk = 0.25;

typedef struct {
    char folder[PATH_MAX - 32]; /* Where the trial really writes: its report, its steps and its log. */
    char root[PATH_MAX];        /* Of its overlay. */
    char plan[PATH_MAX], log[PATH_MAX];
    const ss_trials *trials;
    const ss_trial_request *request;
} launch;

double ss_seconds_now(void) { return (double)ss_clock_ns(CLOCK_MONOTONIC) / 1e9; }

/* A descriptor that we were started with could be open for writing. */
static void close_others_on_exec(void) {
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO) fcntl(file, F_SETFD, FD_CLOEXEC);
    }
}

/* Each trial reads standard input from its start, if that is a file. */
static bool redirect_streams(const char *log) {
    struct stat given;
    const bool is_file = fstat(STDIN_FILENO, &given) == 0 && S_ISREG(given.st_mode);
    const int input = open(is_file ? "/proc/self/fd/0" : "/dev/null", O_RDONLY);
    const int output = open(log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    return input >= 0 && output >= 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
           dup2(output, STDERR_FILENO) >= 0;
}

static int run_program(void *context) {
    const launch *it = context;
    const ss_trial_request *request = it->request;
    if (!redirect_streams(it->log)) return NOT_FOUND;
    close_others_on_exec();
    environ = it->trials->recorder.environment.items;
    setenv(SS_PLAN_VARIABLE, it->plan, true);
    setenv("STEPSCOPE_TRIAL", request->recording ? "survey" : request->alternates ? "alternate" : "fixed", true);
    if (request->recording) {
        setenv("STEPSCOPE_RECORDING", request->recording, true);
    } else {
        unsetenv("STEPSCOPE_RECORDING");
        setenv("PYTHONHASHSEED", "0", false);
    }
    sigprocmask(SIG_SETMASK, &it->trials->signal_mask, NULL);
    char *const *command = it->trials->command;
    execvp(command[0], command);
    dprintf(STDERR_FILENO, "cannot run '%s': %s%s\n", command[0], strerror(errno),
            ss_ends_with(ss_bytes_of(command[0]), ".py") ? ". Put python before a script's name" : "");
    return NOT_FOUND;
}

static bool end_as(ss_tuning_trial *trial, ss_trial_end end, const char *format, ...) SS_PRINTF(3, 4);
static bool end_as(ss_tuning_trial *trial, ss_trial_end end, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->cause, sizeof trial->cause, format, arguments);
    va_end(arguments);
    trial->end = end;
    return true;
}

static bool has_swelled(const launch *it, const ss_sandbox *sandbox, int64_t disk_bytes, ss_tuning_trial *trial) {
    trial->peak_bytes = ss_max(trial->peak_bytes, ss_sandbox_memory_bytes(sandbox));
    ss_room room[SS_MEMORY_LIMIT_COUNT];
    ss_read_room("/", room);
    bool is_full = trial->peak_bytes > it->request->most_bytes;
    for (ss_memory_limit i = SS_LIMIT_OF_GROUP; i < SS_MEMORY_LIMIT_COUNT; i++)
        is_full |=
            ss_has_limit(room[i]) && (double)room[i].free_bytes < least_free_memory * (double)room[i].limit_bytes;
    if (is_full)
        return end_as(trial, SS_TRIAL_SWELLED, "took too much memory, %s, and was ended",
                      ss_scaled_phrase((double)trial->peak_bytes, "B").text);
    return (double)ss_workspace_free_bytes(&it->trials->workspace) < least_free_disk * (double)disk_bytes &&
           end_as(trial, SS_TRIAL_SWELLED,
                  "nearly filled the temporary folder's disk, and was ended. TMPDIR can name another");
}

static bool is_far_enough(const ss_trial_request *request, const ss_tuning_trial *trial, double now) {
    const int64_t steps = ss_steps_made(trial->timeline);
    const double began = trial->timeline->began + trial->timeline->paused;
    /* To cut a program short saves little if most of it is its start. */
    const double enough = fmax(request->work_seconds, 1.5 * (began - trial->launched));
    return steps == SS_MOST_TRIAL_STEPS || (request->last_step && steps >= request->last_step) ||
           (request->work_seconds > 0 && steps >= LEAST_STEPS && now - began >= enough);
}

static bool is_over(const launch *it, const ss_sandbox *sandbox, ss_tuning_trial *trial) {
    const double now = trial->ended = ss_seconds_now();
    const double seconds = now - trial->launched - trial->timeline->paused;
    if (*sandbox->overlay.refusal) return end_as(trial, SS_TRIAL_REFUSED, "%s", sandbox->overlay.refusal);
    if (sandbox->has_ended && WIFSIGNALED(sandbox->status))
        return end_as(trial, SS_TRIAL_FAILED, "was ended by signal %d (%s)", WTERMSIG(sandbox->status),
                      strsignal(WTERMSIG(sandbox->status)));
    if (sandbox->has_ended)
        return end_as(trial, sandbox->status ? SS_TRIAL_FAILED : SS_TRIAL_FINISHED, "exited with status %d",
                      WEXITSTATUS(sandbox->status));
    if (is_far_enough(it->request, trial, now)) return end_as(trial, SS_TRIAL_CUT, "was cut short");
    if (seconds > it->request->most_seconds)
        return end_as(trial, SS_TRIAL_OVERDUE, "had made %s after %s, and was ended",
                      ss_plural_phrase(ss_steps_made(trial->timeline), "step").text,
                      ss_duration_phrase(ss_round(seconds * 1e9)).text);
    return now > it->trials->deadline && end_as(trial, SS_TRIAL_OUT_OF_BUDGET, "ran out of budget");
}

static bool supervise(ss_trials *trials, launch *it, ss_tuning_trial *trial, ss_error *err) {
    const int64_t disk_bytes = ss_workspace_free_bytes(&trials->workspace);
    const char *const shared[] = {it->folder, ss_text_string(&trials->recorder.folder), it->request->recording, NULL};
    ss_sandbox sandbox = {
        .overlay = {.root = it->root, .shared = shared, .bytes_to_copy = ss_min(disk_bytes / 2, INT64_C(8000000000))}};
    trial->launched = ss_seconds_now();
    bool ok = ss_sandbox_start(&sandbox, run_program, it, err);
    for (int64_t tick = 1; ok; tick++) {
        ss_sandbox_serve(&sandbox, ss_clock_ns(CLOCK_MONOTONIC) + TICK_NS);
        if (is_over(it, &sandbox, trial)) break;
        if (tick % TICKS_FOR_GAUGES) continue;
        if (has_swelled(it, &sandbox, disk_bytes, trial)) break;
        trials->interrupted = ss_pending_stop();
        ok = !trials->interrupted || ss_fail(err, SS_BAD_INPUT, "interrupted. Your files are as they were");
    }
    ss_sandbox_end(&sandbox);
    return ok;
}

/* The last line that says anything is where Python names an exception. */
static void add_end_of_log(const char *path, ss_tuning_trial *trial) {
    char tail[LOG_TAIL_BYTES + 1] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    ssize_t size = pread(file, tail, LOG_TAIL_BYTES, ss_max(lseek(file, 0, SEEK_END) - LOG_TAIL_BYTES, 0));
    close(file);
    while (size > 0 && strchr(" \r\n", tail[size - 1])) tail[--size] = '\0';
    const char *newline = strrchr(tail, '\n');
    const size_t used = strlen(trial->cause);
    if (size > 0)
        snprintf(trial->cause + used, sizeof trial->cause - used, ", after printing: %s", newline ? newline + 1 : tail);
}

static bool read_report(ss_trials *trials, const launch *it, ss_tuning_trial *trial, ss_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/report", it->folder);
    ss_input input = {0};
    const bool ok =
        access(path, F_OK) != 0 ||
        (ss_input_open(&input, path, err) && ss_parse_trial_report(input.data, &trials->result_names, &trial->report));
    ss_input_close(&input);
    if (trial->report.refusal) end_as(trial, SS_TRIAL_REFUSED, "%s", trial->report.refusal);
    if (trial->end == SS_TRIAL_FAILED) add_end_of_log(it->log, trial);
    return ok;
}

bool ss_run_tuning_trial(ss_trials *trials, const ss_trial_request *request, ss_tuning_trial *trial, ss_error *err) {
    *trial = (ss_tuning_trial){0};
    launch it = {.trials = trials, .request = request};
    char steps[PATH_MAX];
    snprintf(it.folder, sizeof it.folder, "%s/trial", trials->workspace.scratch);
    /* A new one each time, in case something of the last could not be removed. */
    snprintf(it.root, sizeof it.root, "%s/%lld", trials->workspace.scratch, (long long)++trials->runs);
    snprintf(it.plan, sizeof it.plan, "%s/" SS_PLAN_NAME, it.folder);
    snprintf(it.log, sizeof it.log, "%s/log", it.folder);
    snprintf(steps, sizeof steps, "%s/steps", it.folder);
    const bool ok = ((mkdir(it.folder, 0700) == 0 && mkdir(it.root, 0700) == 0) ||
                     ss_fail(err, SS_BAD_OUTPUT, "%s: %s", it.folder, strerror(errno))) &&
                    ss_write_plan(it.plan, request->offers, request->offer_count, err) &&
                    (trial->timeline = ss_step_timeline_create(steps, err)) && supervise(trials, &it, trial, err) &&
                    read_report(trials, &it, trial, err);
    ss_remove_folder(it.folder);
    ss_remove_folder(it.root);
    return ok;
}

void ss_tuning_trial_free(ss_tuning_trial *trial) {
    ss_step_timeline_free(trial->timeline);
    ss_trial_report_free(&trial->report);
}
