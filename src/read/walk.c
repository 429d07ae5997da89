#include "read/walk.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    ss_walk *walk;
    ss_map entered;
    SS_VECTOR(const char *) folders;
} search;

ss_bytes ss_folder_name(ss_bytes path) {
    const size_t slash = ss_find_last(path, "/");
    return slash == path.size ? ss_bytes_of(".") : ss_head(path, slash ? slash : 1);
}

static ss_key identity_of(const struct stat *status) { return ss_wide_key(status->st_ino, (uint32_t)status->st_dev); }

static const char *resolve(ss_walk *walk, ss_bytes folder) {
    const char *given = ss_arena_copy(&walk->arena, folder);
    char *resolved = given ? realpath(given, NULL) : NULL;
    const char *kept = resolved ? ss_arena_copy(&walk->arena, ss_bytes_of(resolved)) : given;
    free(resolved);
    return kept;
}

static bool add_file(ss_walk *walk, ss_found_file file, const struct stat *status) {
    file.size_bytes = status->st_size;
    file.is_regular = S_ISREG(status->st_mode) && strcmp(file.path, "-") != 0;
    file.modified_ns = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    file.repeats = ss_map_get(&walk->file_by_inode, identity_of(status));
    return (file.repeats != SS_NONE || ss_map_put(&walk->file_by_inode, identity_of(status), walk->files.count)) &&
           SS_PUSH(walk->files, file);
}

static bool add_failure(ss_walk *walk, ss_found_file file) {
    file.cause = errno;
    file.repeats = SS_NONE;
    return SS_PUSH(walk->files, file);
}

static bool add_folder(search *state, const char *path, const struct stat *status) {
    return ss_map_get(&state->entered, identity_of(status)) != SS_NONE ||
           (ss_map_put(&state->entered, identity_of(status), 0) && SS_PUSH(state->folders, path));
}

static bool add_entry(search *state, const char *folder, const char *real_folder, const char *name) {
    if (ss_is_any(ss_bytes_of(name), SS_NAMES(".", "..", SS_MEMBERS_FOLDER))) return true;
    const char *path = ss_arena_format(&state->walk->arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
    if (!path) return false;
    const ss_found_file file = {.path = path, .real_folder = real_folder};
    struct stat status;
    if (stat(path, &status) != 0) return add_failure(state->walk, file);
    if (S_ISDIR(status.st_mode)) return add_folder(state, path, &status);
    /* Reading a pipe or a device that merely lies in the folder could block for ever. */
    return !S_ISREG(status.st_mode) || add_file(state->walk, file, &status);
}

static bool list_folder(search *state, const char *folder) {
    const char *real_folder = resolve(state->walk, ss_bytes_of(folder));
    if (!real_folder) return false;
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) return add_failure(state->walk, (ss_found_file){.path = folder, .real_folder = real_folder});
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(state, folder, real_folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool ss_walk_add(ss_walk *walk, const char *path, ss_error *err) {
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return ss_fail(err, SS_BAD_INPUT, "%s: %s", path, strerror(errno));
    ss_bytes trimmed = ss_bytes_of(path);
    if (!S_ISDIR(status.st_mode)) {
        const ss_found_file file = {.path = path, .real_folder = resolve(walk, ss_folder_name(trimmed)), .named = true};
        return file.real_folder && add_file(walk, file, &status);
    }
    while (trimmed.size > 1 && ss_ends_with(trimmed, "/")) trimmed.size--;
    const char *top = ss_arena_copy(&walk->arena, trimmed);
    search state = {.walk = walk};
    bool ok = top && add_folder(&state, top, &status);
    for (uint32_t i = 0; ok && i < state.folders.count; i++) ok = list_folder(&state, state.folders.items[i]);
    ss_map_free(&state.entered);
    free(state.folders.items);
    return ok;
}

void ss_walk_free(ss_walk *walk) {
    free(walk->files.items);
    ss_map_free(&walk->file_by_inode);
    ss_arena_free(&walk->arena);
}
