/* Some containers and sandboxes accept the filter, and then ignore it. So it is tried before any program is. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/output.h"
#include "record/host.h"
#include "tune/sandbox/sandbox.h"

static const int64_t longest_ns = INT64_C(20000000000);

static int write_and_look(void *path) {
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && access(path, F_OK) == 0 ? 0 : 1;
}

static bool try_writing(const char *root, char *path, ss_error *err) {
    if (!ss_can_trace()) return ss_fail(err, SS_BAD_OUTPUT, "that is built only for x86-64");
    if (mkdir(root, 0700) != 0) return ss_fail(err, SS_BAD_OUTPUT, "%s: %s", root, strerror(errno));
    ss_sandbox sandbox = {.overlay = {.root = root, .shared = (const char *const[]){NULL}}};
    const bool has_started = ss_sandbox_start(&sandbox, write_and_look, path, err);
    if (has_started) ss_sandbox_serve(&sandbox, ss_clock_ns(CLOCK_MONOTONIC) + longest_ns);
    const bool has_worked = sandbox.has_ended && sandbox.status == 0 && access(path, F_OK) != 0;
    ss_sandbox_end(&sandbox);
    ss_remove_folder(root);
    return has_started && (has_worked || ss_fail(err, SS_BAD_OUTPUT, "a seccomp filter did not redirect a test file"));
}

bool ss_check_sandbox(const char *folder, ss_error *err) {
    char root[PATH_MAX];
    char path[PATH_MAX];
    snprintf(root, sizeof root, "%s/check", folder);
    snprintf(path, sizeof path, "%s/written", folder);
    ss_error cause = {0};
    return try_writing(root, path, &cause) ||
           ss_fail(err, SS_BAD_OUTPUT,
                   "the program was not run, since trials cannot be kept from your files on this system: %s. It takes "
                   "Linux 3.8 or later, where ptrace and seccomp are allowed. In Docker, add --cap-add SYS_PTRACE. "
                   "`stepscope record` and `advise` work without",
                   ss_error_message(&cause));
}
