#include "tune/sandbox/redirect.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { OPENS_PATH_ONLY = 010000000, OPENS_UNNAMED = 020000000 };

typedef struct {
    ss_overlay *overlay;
    pid_t thread;
    const ss_system_call *call;
    ss_registers *registers;
    uint64_t flags;
} stop;

typedef struct {
    ss_overlay_place place;
    bool ends_in_slash, is_empty;
} named;

bool ss_hands_work_away(const char *program) {
    return ss_is_any(ss_base_name(ss_bytes_of(program)),
                     SS_NAMES("ssh", "rsh", "scp", "sudo", "su", "docker", "nvidia-docker", "docker-compose", "podman",
                              "kubectl", "srun", "sbatch", "qsub", "bsub", "systemd-run", "systemctl", "at", "crontab",
                              "tmux", "screen", "gsutil", "hdfs", "hadoop"));
}

/* `text` starts from the folder that `folder` names, or from the current one. */
static int resolve_text(const stop *at, int8_t folder, const char *text, bool follows, named *found) {
    char path[2 * PATH_MAX];
    const int descriptor = folder == SS_NO_ARGUMENT ? AT_FDCWD : (int)at->registers->arguments[folder];
    if (*text == '/') {
        snprintf(path, sizeof path, "%s", text);
    } else if (descriptor == AT_FDCWD) {
        snprintf(path, sizeof path, "/proc/self/cwd/%s", text);
    } else {
        snprintf(path, sizeof path, "/proc/self/fd/%d/%s", descriptor, text);
    }
    found->ends_in_slash = ss_ends_with(ss_bytes_of(text), "/");
    return ss_overlay_resolve(at->overlay, at->thread, path, follows, &found->place);
}

static int resolve(const stop *at, ss_path_arguments arguments, bool follows, named *found) {
    char text[PATH_MAX] = "";
    const uint64_t address = at->registers->arguments[arguments.path];
    found->place.is_detour = false;
    const int cause = address ? ss_read_tracee_string(at->thread, address, text, sizeof text) : 0;
    found->is_empty = !cause && !*text;
    return cause || found->is_empty ? cause : resolve_text(at, arguments.folder, text, follows, found);
}

/* A change is always made at the path that was checked, so that no link can lead it elsewhere. */
static int point_at(const stop *at, int8_t argument, named *found, ss_intent intent) {
    char actual[PATH_MAX + 1];
    const int cause = ss_overlay_prepare(at->overlay, &found->place, intent, actual);
    if (cause || (intent <= SS_OPENS && !found->place.is_detour)) return cause;
    size_t size = strlen(actual);
    if (found->ends_in_slash) actual[size++] = '/';
    actual[size++] = '\0';
    at->registers->arguments[argument] = ss_push_bytes(at->thread, at->registers, actual, size);
    return at->registers->arguments[argument] ? 0 : EFAULT;
}

/* The file that a descriptor has open may be a real one, which was opened for reading. */
static int guard_descriptor(const stop *at) {
    char link[64];
    char actual[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)at->thread, (int)at->registers->arguments[0]);
    if (readlink(link, actual, sizeof actual - 1) < 0) return EBADF;
    return *actual != '/' || ss_overlay_own_name(at->overlay, actual) ? 0 : SS_PRETEND_SUCCESS;
}

static int redirect_path(const stop *at, ss_intent intent, bool follows) {
    named found;
    const int cause = resolve(at, at->call->first, follows, &found);
    const bool has_folder = at->call->first.folder != SS_NO_ARGUMENT;
    if (found.is_empty)
        return intent == SS_SETS_METADATA && has_folder ? guard_descriptor(at) : intent > SS_OPENS ? ENOENT : 0;
    /* The kernel knows best how a real path fails to be read. */
    if (cause) return intent <= SS_OPENS && !found.place.is_detour ? 0 : cause;
    if (at->call->form == SS_CALL_EXECUTE && ss_hands_work_away(found.place.name) &&
        access(found.place.name, X_OK) == 0) {
        snprintf(at->overlay->refusal, sizeof at->overlay->refusal,
                 "it runs %.3000s, whose work is done where trials cannot be kept from your files", found.place.name);
        return EACCES;
    }
    return point_at(at, at->call->first.path, &found, intent);
}

static int redirect_open(const stop *at) {
    const uint64_t flags = at->flags;
    const bool is_exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    const ss_intent intent = flags & OPENS_PATH_ONLY           ? SS_STATS
                             : flags & OPENS_UNNAMED           ? SS_CREATES_INSIDE
                             : is_exclusive                    ? SS_CREATES
                             : flags & O_TRUNC                 ? SS_REPLACES
                             : (flags & O_ACCMODE) != O_RDONLY ? SS_WRITES
                             : flags & O_CREAT                 ? SS_MAY_CREATE
                                                               : SS_OPENS;
    return redirect_path(at, intent, !is_exclusive && !(flags & O_NOFOLLOW));
}

static int type_of(const stop *at, const named *found, mode_t *type) {
    char actual[PATH_MAX];
    struct stat status;
    *type = 0;
    if (ss_overlay_locate(at->overlay, &found->place, actual) != 0) return ENAMETOOLONG;
    if (lstat(actual, &status) != 0) return errno;
    *type = status.st_mode & S_IFMT;
    return 0;
}

/* For `rename` and `link`. */
static int redirect_pair(const stop *at) {
    const bool is_link = at->call->form == SS_CALL_LINK;
    named from;
    named to;
    int cause = resolve(at, at->call->first, is_link && (at->flags & AT_SYMLINK_FOLLOW), &from);
    if (!cause) cause = resolve(at, at->call->second, false, &to);
    if (cause || from.is_empty || to.is_empty) return cause ? cause : ENOENT;
    mode_t from_type;
    mode_t to_type;
    if ((cause = type_of(at, &from, &from_type))) return cause;
    type_of(at, &to, &to_type);
    /* What a rename will surely replace need not be copied. */
    const bool replaces_file = !at->flags && from_type != S_IFDIR && to_type != S_IFDIR;
    if (is_link && from_type == S_IFDIR) return EPERM;
    cause = point_at(at, at->call->first.path, &from, at->call->intent);
    const ss_intent intent = is_link ? SS_CREATES : replaces_file ? SS_UNLINKS : SS_MOVES;
    /* Taking the first may have made the second the trial's own. */
    if (!cause) cause = resolve(at, at->call->second, false, &to);
    return cause ? cause : point_at(at, at->call->second.path, &to, intent);
}

static int redirect_socket(const stop *at) {
    uint64_t *arguments = at->registers->arguments;
    struct sockaddr_un address = {0};
    char text[sizeof address.sun_path + 1] = "";
    const size_t size = (socklen_t)arguments[2] < sizeof address ? (socklen_t)arguments[2] : sizeof address;
    if (!ss_read_tracee(at->thread, arguments[1], &address, size)) return EFAULT;
    if (address.sun_family != AF_UNIX || !*address.sun_path) return 0;
    memcpy(text, address.sun_path, sizeof address.sun_path);
    named found;
    char actual[PATH_MAX];
    int cause = resolve_text(at, SS_NO_ARGUMENT, text, at->call->follows, &found);
    if (!cause) cause = ss_overlay_prepare(at->overlay, &found.place, at->call->intent, actual);
    if (cause || !found.place.is_detour) return cause == EEXIST ? EADDRINUSE : cause;
    if (found.place.is_own)
        snprintf(actual, sizeof actual, "/proc/%d/fd/%d%.200s", (int)getpid(), at->overlay->root_descriptor,
                 found.place.name);
    if (strlen(actual) >= sizeof address.sun_path) return ENAMETOOLONG;
    memcpy(address.sun_path, actual, strlen(actual) + 1);
    arguments[1] = ss_push_bytes(at->thread, at->registers, &address, sizeof address);
    arguments[2] = sizeof address;
    return arguments[1] ? 0 : EFAULT;
}

static ss_redirection answer_getcwd(const stop *at) {
    char link[64];
    char actual[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/cwd", (int)at->thread);
    const char *name = readlink(link, actual, sizeof actual - 1) > 0 ? ss_overlay_own_name(at->overlay, actual) : NULL;
    if (!name) return (ss_redirection){0};
    const size_t size = strlen(name) + 1;
    if (size > at->registers->arguments[1]) return (ss_redirection){true, -ERANGE};
    const bool is_written = ss_write_tracee(at->thread, at->registers->arguments[0], name, size);
    return (ss_redirection){true, is_written ? (int64_t)size : -EFAULT};
}

static int redirect(const stop *at) {
    const ss_system_call *call = at->call;
    switch (call->form) {
        case SS_CALL_OPEN: return redirect_open(at);
        case SS_CALL_UNLINK_AT:
            return redirect_path(at, at->flags & AT_REMOVEDIR ? SS_REMOVES_FOLDER : SS_UNLINKS, false);
        case SS_CALL_RENAME:
        case SS_CALL_LINK: return redirect_pair(at);
        case SS_CALL_SOCKET: return redirect_socket(at);
        case SS_CALL_DESCRIPTOR: return guard_descriptor(at);
        default: return redirect_path(at, call->intent, call->follows && !(at->flags & AT_SYMLINK_NOFOLLOW));
    }
}

ss_redirection ss_redirect(ss_overlay *overlay, pid_t thread, const ss_system_call *call, ss_registers *registers) {
    const uint64_t flags = call->flags == SS_NO_ARGUMENT ? 0 : (uint32_t)registers->arguments[call->flags];
    const stop at = {overlay, thread, call, registers, flags};
    if (call->form == SS_CALL_GETCWD) return answer_getcwd(&at);
    const int cause = redirect(&at);
    return (ss_redirection){cause != 0, cause == SS_PRETEND_SUCCESS ? 0 : -cause};
}
