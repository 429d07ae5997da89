#include "tune/sandbox/overlay.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

enum { MODE_BITS = 07777 };

static bool join(char *path, const char *first, const char *separator, const char *second) {
    return snprintf(path, PATH_MAX, "%s%s%s", first, separator, second) < PATH_MAX;
}

static const char *real_path(const char *name) { return *name ? name : "/"; }

static bool is_within(const char *name, const char *folder) {
    const size_t size = strlen(folder);
    return strncmp(name, folder, size) == 0 && (name[size] == '/' || !name[size]);
}

/* Gives a real folder, and each above it, its twin. */
static int merge(ss_overlay *overlay, const char *folder) {
    char name[PATH_MAX];
    char twin[PATH_MAX];
    for (size_t size = 0;; size += strcspn(folder + size + 1, "/") + 1) {
        snprintf(name, sizeof name, "%.*s", (int)size, folder);
        if (!(ss_overlay_marks(overlay, name) & SS_MARK_MERGED)) {
            struct stat real;
            if (!join(twin, overlay->root, "", name)) return ENAMETOOLONG;
            if (stat(real_path(name), &real) != 0) return errno;
            if (!S_ISDIR(real.st_mode)) return ENOTDIR;
            if (mkdir(twin, 0700) != 0 && errno != EEXIST) return errno;
            if (size) chmod(twin, (real.st_mode & MODE_BITS) | 0700);
            if (!ss_overlay_mark(overlay, name, SS_MARK_MERGED)) return ENOMEM;
        }
        if (!folder[size]) return 0;
    }
}

static void parent_of(const char *name, char *parent) {
    const char *slash = strrchr(name, '/');
    snprintf(parent, PATH_MAX, "%.*s", slash ? (int)(slash - name) : 0, name);
}

/* `visit` gets each real entry that is not the trial's own. */
static int for_each_entry(ss_overlay *overlay, const char *folder, int (*visit)(ss_overlay *, const char *, int)) {
    DIR *listing = opendir(real_path(folder));
    if (!listing) return errno;
    int cause = 0;
    for (const struct dirent *entry; !cause && (entry = readdir(listing));) {
        char name[PATH_MAX];
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        if (!join(name, folder, "/", entry->d_name)) continue;
        if (!(ss_overlay_marks(overlay, name) & SS_MARK_OWN)) cause = visit(overlay, name, entry->d_type);
    }
    closedir(listing);
    return cause;
}

static int add_stand_in(ss_overlay *overlay, const char *name, int type) {
    char twin[PATH_MAX];
    struct stat real;
    if (!join(twin, overlay->root, "", name)) return ENAMETOOLONG;
    if (type == DT_UNKNOWN && lstat(name, &real) == 0) type = (int)IFTODT(real.st_mode);
    const int made = type == DT_DIR   ? mkdir(twin, 0700)
                     : type == DT_LNK ? symlink("absent", twin)
                                      : mknod(twin, S_IFREG | 0600, 0);
    return made == 0 || errno == EEXIST ? 0 : errno;
}

static int list(ss_overlay *overlay, const char *folder) {
    if (ss_overlay_marks(overlay, folder) & SS_MARK_LISTED) return 0;
    int cause = merge(overlay, folder);
    if (!cause) cause = for_each_entry(overlay, folder, add_stand_in);
    return cause || ss_overlay_mark(overlay, folder, SS_MARK_LISTED) ? cause : ENOMEM;
}

static int copy_contents(ss_overlay *overlay, const char *name, int to, const struct stat *real) {
    if (real->st_size > overlay->bytes_to_copy) {
        snprintf(overlay->refusal, sizeof overlay->refusal,
                 "it opens %.3000s for writing, or moves it, and there is no room to give each trial a copy of its %s",
                 name, ss_scaled_phrase((double)real->st_size, "B").text);
        return ENOSPC;
    }
    overlay->bytes_to_copy -= real->st_size;
    const int from = open(name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (from < 0) return errno;
    ssize_t sent = 1;
    for (off_t left = real->st_size; left > 0 && sent > 0; left -= sent) sent = sendfile(to, from, NULL, (size_t)left);
    const int cause = sent < 0 ? errno : 0;
    close(from);
    futimens(to, (const struct timespec[]){real->st_atim, real->st_mtim});
    return cause;
}

static int copy_file(ss_overlay *overlay, const char *name, const char *twin, const struct stat *real, bool is_whole) {
    if (S_ISLNK(real->st_mode)) {
        char target[PATH_MAX] = "";
        return readlink(name, target, sizeof target - 1) >= 0 && symlink(target, twin) == 0 ? 0 : errno;
    }
    const int to = open(twin, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0) return errno;
    const int cause = is_whole && S_ISREG(real->st_mode) ? copy_contents(overlay, name, to, real) : 0;
    fchmod(to, real->st_mode & MODE_BITS);
    close(to);
    return cause;
}

static int take(ss_overlay *overlay, const char *name, bool is_whole);

static int take_entry(ss_overlay *overlay, const char *name, int type) {
    (void)type;
    return take(overlay, name, true);
}

/* Makes a path the trial's own, with a copy of what is there. Unless `is_whole`, the copy of a file is empty. */
static int take(ss_overlay *overlay, const char *name, bool is_whole) {
    char parent[PATH_MAX];
    char twin[PATH_MAX];
    struct stat real;
    parent_of(name, parent);
    int cause = join(twin, overlay->root, "", name) ? merge(overlay, parent) : ENAMETOOLONG;
    if (cause) return cause;
    const bool exists = lstat(name, &real) == 0;
    if (exists && S_ISDIR(real.st_mode)) {
        cause = merge(overlay, name);
        if (!cause) cause = for_each_entry(overlay, name, take_entry);
    } else {
        (void)remove(twin); /* Its stand-in, if the folder was listed. */
        if (exists) cause = copy_file(overlay, name, twin, &real, is_whole);
    }
    return cause || ss_overlay_mark(overlay, name, SS_MARK_OWN) ? cause : ENOMEM;
}

static int refuse_entry(ss_overlay *overlay, const char *name, int type) {
    (void)overlay, (void)name, (void)type;
    return ENOTEMPTY;
}

/* What the real call would say, where the copy would let it pass. */
static int check_allowed(const char *name, ss_intent intent, const struct stat *real) {
    char parent[PATH_MAX];
    parent_of(name, parent);
    const bool is_folder = real && S_ISDIR(real->st_mode);
    if (real && intent == SS_CREATES) return EEXIST;
    if (is_folder && (intent == SS_WRITES || intent == SS_REPLACES || intent == SS_UNLINKS)) return EISDIR;
    if (real && !is_folder && intent == SS_REMOVES_FOLDER) return ENOTDIR;
    if (is_folder && intent == SS_SETS_METADATA) return SS_PRETEND_SUCCESS;
    if (intent == SS_SETS_METADATA) return real ? 0 : ENOENT;
    const bool needs_file = real && (intent == SS_WRITES || intent == SS_REPLACES);
    return access(needs_file ? name : real_path(parent), W_OK) == 0 ? 0 : errno;
}

static int prepare_change(ss_overlay *overlay, ss_overlay_place *place, ss_intent intent) {
    const char *name = place->name;
    struct stat found;
    const struct stat *real = lstat(real_path(name), &found) == 0 ? &found : NULL;
    const bool opens = intent == SS_WRITES || intent == SS_REPLACES || intent == SS_MAY_CREATE;
    if (real && intent == SS_MAY_CREATE) return 0;
    if (real && opens && S_ISCHR(real->st_mode)) return 0;
    if (real && opens && !S_ISREG(real->st_mode) && !S_ISDIR(real->st_mode) && !S_ISLNK(real->st_mode)) {
        snprintf(overlay->refusal, sizeof overlay->refusal, "it writes to %.3000s, which is a pipe or a device", name);
        return EACCES;
    }
    if (is_within(name, "/proc") || is_within(name, "/sys")) {
        const bool is_of_process = real && ss_is_digit(name[strlen("/proc/")]) && name[1] == 'p';
        return real && intent == SS_CREATES ? EEXIST : is_of_process && opens ? 0 : EACCES;
    }
    int cause = check_allowed(name, intent, real);
    if (!cause && !*name) cause = EBUSY;
    if (!cause && real && intent == SS_REMOVES_FOLDER) cause = for_each_entry(overlay, name, refuse_entry);
    if (!cause) cause = take(overlay, name, intent != SS_REPLACES && intent != SS_UNLINKS);
    place->is_own = place->is_detour = !cause;
    return cause;
}

static int prepare_reading(ss_overlay *overlay, ss_overlay_place *place, ss_intent intent) {
    struct stat real;
    /* What a trial took from a pipe, its rightful reader would lack. */
    if (intent == SS_OPENS && lstat(real_path(place->name), &real) == 0 && S_ISFIFO(real.st_mode)) {
        snprintf(overlay->refusal, sizeof overlay->refusal, "it reads from the pipe %.3000s", place->name);
        return EACCES;
    }
    if (intent == SS_LOOKS || !(ss_overlay_marks(overlay, place->name) & SS_MARK_MERGED)) return 0;
    place->is_own = place->is_detour = true;
    return intent == SS_OPENS ? list(overlay, place->name) : 0;
}

int ss_overlay_prepare(ss_overlay *overlay, ss_overlay_place *place, ss_intent intent, char *actual) {
    bool is_real = !place->is_own && !place->is_special;
    for (const char *const *folder = overlay->shared; *folder; folder++) is_real &= !is_within(place->name, *folder);
    int cause = 0;
    if (is_real && intent == SS_CREATES_INSIDE) {
        cause = merge(overlay, place->name);
        place->is_own = place->is_detour = true;
    } else if (is_real) {
        cause = intent <= SS_OPENS ? prepare_reading(overlay, place, intent) : prepare_change(overlay, place, intent);
    }
    return cause ? cause : ss_overlay_locate(overlay, place, actual);
}
