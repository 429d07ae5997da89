#include "record/precompile.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "record/limits.h"

static bool is_named_python(const char *program) {
    const char *name = ss_base_name(ss_bytes_of(program)).data;
    if (!ss_starts_with(ss_bytes_of(name), "python")) return false;
    const char *version = name + strlen("python");
    return version[strspn(version, "0123456789.")] == '\0';
}

static bool find_program(const char *program, char path[PATH_MAX]) {
    if (strchr(program, '/')) return snprintf(path, PATH_MAX, "%s", program) < PATH_MAX;
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        const int size = (int)strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", size, folder, size ? "/" : "", program) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
        folder += size + (folder[size] == ':');
    }
    return false;
}

/* A script of that name could do anything, such as submit a job, so it must run only once. */
static bool is_binary(const char *path) {
    char start[SELFMAG];
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    const bool found = read(file, start, SELFMAG) == SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0;
    close(file);
    return found;
}

pid_t ss_start_precompiling(const char *program, const char *recorder_folder) {
    char python[PATH_MAX];
    char script[PATH_MAX];
    posix_spawn_file_actions_t actions;
    if (!is_named_python(program) || !find_program(program, python) || !is_binary(python) || ss_usable_cores("/") < 2 ||
        snprintf(script, sizeof script, "%s/stepscope_recorder/precompile.py", recorder_folder) >= PATH_MAX ||
        posix_spawn_file_actions_init(&actions) != 0)
        return 0;
    bool ok = true;
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        ok = ok && posix_spawn_file_actions_addopen(&actions, file, "/dev/null", O_RDWR, 0) == 0;
    /* Without `site`, nothing of the user's runs. */
    char *const words[] = {python, "-S", "-B", script, NULL};
    pid_t compiler;
    ok = ok && posix_spawn(&compiler, python, &actions, NULL, words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return ok ? compiler : 0;
}

void ss_stop_precompiling(pid_t compiler) {
    /* If SIGCHLD is ignored, one that has ended is gone, and its id may be another's. */
    if (!compiler || waitpid(compiler, NULL, WNOHANG) != 0) return;
    kill(compiler, SIGKILL);
    waitpid(compiler, NULL, 0);
}
