#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files/output.h"
#include "record/precompile.h"

static bool write_file(const char *folder, const ss_embedded_file *embedded) {
    char *path;
    if (asprintf(&path, "%s/%s", folder, embedded->path) < 0) return false;
    for (char *slash = strchr(path + strlen(folder) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    free(path);
    if (file < 0) return false;
    const bool written = ss_write_all(file, embedded->contents);
    const int cause = errno;
    const bool closed = close(file) == 0;
    if (!written) errno = cause;
    return written && closed;
}

bool ss_unpack_files(const char *folder, const ss_embedded_file *files) {
    while (files->path && write_file(folder, files)) files++;
    return !files->path;
}

static void remove_folder(ss_text *folder) {
    if (folder->size) ss_remove_folder(ss_text_string(folder));
    folder->size = 0;
}

/* Returns 0 or an errno. PYTHONPATH needs an absolute path, and cannot hold one with a colon. */
static int unpack_under(ss_text *folder, const char *parent) {
    if (!parent || *parent != '/' || strchr(parent, ':')) return EINVAL;
    ss_text_format(folder, "%s/stepscope-XXXXXX", parent);
    if (folder->failed || !mkdtemp((char *)ss_text_string(folder))) {
        folder->size = 0;
        return errno;
    }
    if (ss_unpack_files(ss_text_string(folder), ss_recorder_files)) return 0;
    const int cause = errno;
    remove_folder(folder);
    return cause;
}

/* The recorder's library, which it cannot do without, cannot be loaded from a folder that is mounted noexec. */
static bool allows_libraries(const char *folder) {
    struct statvfs mount;
    return folder && statvfs(folder, &mount) == 0 && !(mount.f_flag & ST_NOEXEC);
}

static bool make_environment(ss_recorder *recorder, const char *recording_folder) {
    /* An empty entry in PYTHONPATH would add the current folder. */
    const char *own_path = getenv("PYTHONPATH");
    ss_text_format(&recorder->python_path, "PYTHONPATH=%s", ss_text_string(&recorder->folder));
    if (own_path && *own_path) ss_text_format(&recorder->python_path, ":%s", own_path);
    if (recording_folder) ss_text_format(&recorder->recording, "STEPSCOPE_RECORDING=%s", recording_folder);
    for (char **entry = environ; *entry; entry++) {
        const bool replaced = ss_starts_with(ss_bytes_of(*entry), "PYTHONPATH=") ||
                              (recording_folder && ss_starts_with(ss_bytes_of(*entry), "STEPSCOPE_RECORDING="));
        if (!replaced && !SS_PUSH(recorder->environment, *entry)) return false;
    }
    return !recorder->python_path.failed && !recorder->recording.failed &&
           SS_PUSH(recorder->environment, (char *)ss_text_string(&recorder->python_path)) &&
           (!recording_folder || SS_PUSH(recorder->environment, (char *)ss_text_string(&recorder->recording))) &&
           SS_PUSH(recorder->environment, NULL);
}

static bool install(ss_recorder *recorder, const char *first_choice, const char *recording_folder, ss_error *err) {
    *recorder = (ss_recorder){0};
    const char *const parents[] = {first_choice, "/tmp", "/var/tmp", "/dev/shm", getenv("HOME")};
    int cause = EINVAL;
    for (size_t i = 0; cause && i < SS_COUNT(parents); i++) {
        if (allows_libraries(parents[i])) cause = unpack_under(&recorder->folder, parents[i]);
    }
    for (size_t i = 0; cause && i < SS_COUNT(parents); i++) cause = unpack_under(&recorder->folder, parents[i]);
    if (cause)
        return ss_fail(err, SS_BAD_OUTPUT, "cannot unpack the recorder into a temporary folder: %s", strerror(cause));
    return make_environment(recorder, recording_folder);
}

bool ss_recorder_install(ss_recorder *recorder, const char *recording_folder, ss_error *err) {
    return install(recorder, getenv("TMPDIR"), recording_folder, err);
}

bool ss_recorder_install_under(ss_recorder *recorder, const char *parent, ss_error *err) {
    return install(recorder, parent, NULL, err);
}

void ss_recorder_precompile(ss_recorder *recorder, const char *program) {
    recorder->compiler = ss_start_precompiling(program, ss_text_string(&recorder->folder));
}

void ss_recorder_remove(ss_recorder *recorder) {
    ss_stop_precompiling(recorder->compiler);
    remove_folder(&recorder->folder);
    ss_text_free(&recorder->folder);
    ss_text_free(&recorder->python_path);
    ss_text_free(&recorder->recording);
    free(recorder->environment.items);
}
