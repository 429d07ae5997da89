#include "tune/workspace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files/output.h"

enum { CLEANING_ATTEMPTS = 50, CLEANING_PAUSE_NS = 100000000 };

/* A trial that is being killed can still add a file. */
static _Noreturn void run_cleaner(const char *scratch, int pipe_end) {
    setsid();
    prctl(PR_SET_NAME, "trial-cleaner");
    for (int file = 0; file <= STDERR_FILENO; file++) close(file);
    for (char unused; read(pipe_end, &unused, 1) < 0 && errno == EINTR;) continue;
    for (int i = 0; i < CLEANING_ATTEMPTS && access(scratch, F_OK) == 0; i++) {
        nanosleep(&(struct timespec){.tv_nsec = CLEANING_PAUSE_NS}, NULL);
        ss_remove_folder(scratch);
    }
    _exit(0);
}

/* It is no child of ours, so waiting for trials never meets it. */
static void start_cleaner(ss_workspace *workspace) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return;
    const pid_t between = fork();
    if (between == 0) {
        close(ends[1]);
        if (fork() == 0) run_cleaner(workspace->scratch, ends[0]);
        _exit(0);
    }
    if (between > 0) waitpid(between, NULL, 0);
    close(ends[0]);
    workspace->cleaner = ends[1];
}

bool ss_workspace_open(ss_workspace *workspace, ss_error *err) {
    *workspace = (ss_workspace){0};
    const char *given = getenv("TMPDIR");
    const char *parent = given && *given ? given : "/tmp";
    char real[PATH_MAX];
    char *scratch = workspace->scratch;
    errno = ENAMETOOLONG;
    if (!realpath(parent, real) ||
        snprintf(scratch, sizeof workspace->scratch, "%s/stepscope-XXXXXX", real) >= (int)sizeof workspace->scratch ||
        !mkdtemp(scratch)) {
        *scratch = '\0';
        return ss_fail(err, SS_BAD_OUTPUT, "%s: cannot make a folder for what trials write: %s. Set TMPDIR to another",
                       parent, strerror(errno));
    }
    start_cleaner(workspace);
    return true;
}

static bool is_empty_or_absent(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return true;
    int entries = 0;
    while (readdir(listing)) entries++;
    closedir(listing);
    return entries <= 2;
}

bool ss_workspace_name_output(ss_workspace *workspace, const char *output, ss_error *err) {
    char dated[64];
    const time_t now = time(NULL);
    struct tm local;
    strftime(dated, sizeof dated, "stepscope-tune-%Y%m%d-%H%M%S", localtime_r(&now, &local));
    ss_text_put(&workspace->output, output ? output : dated);
    const char *folder = ss_text_string(&workspace->output);
    return !workspace->output.failed &&
           (is_empty_or_absent(folder) ||
            ss_fail(err, SS_BAD_OUTPUT,
                    "%s: this folder is not empty, and nothing in it is ever overwritten. Choose another, or leave out "
                    "-o for a new, dated one",
                    folder));
}

int64_t ss_workspace_free_bytes(const ss_workspace *workspace) {
    struct statvfs disk;
    return statvfs(workspace->scratch, &disk) == 0 ? (int64_t)(disk.f_bavail * disk.f_frsize) : 0;
}

void ss_workspace_close(ss_workspace *workspace) {
    if (*workspace->scratch) ss_remove_folder(workspace->scratch);
    if (workspace->cleaner > 0) close(workspace->cleaner);
    ss_text_free(&workspace->output);
}
