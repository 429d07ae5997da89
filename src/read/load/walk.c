#include "read/load/walk.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files/archive_reader.h"
#include "base/files/decompressor.h"
#include "read/load/other_models.h"

/* Logs often lie beside a data set or checkpoints, which would take minutes to go through. */
enum { LARGEST_FOUND_ARCHIVE_BYTES = 100000000 };

typedef struct {
    ss_walk *walk;
    ss_map entered;
    SS_VECTOR(const char *) folders;
    SS_VECTOR(ss_found_file) archives;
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

static bool add_once(ss_walk *walk, ss_found_file file, ss_key identity) {
    file.repeats = ss_map_get(&walk->file_by_inode, identity);
    return (file.repeats != SS_NONE || ss_map_put(&walk->file_by_inode, identity, walk->files.count)) &&
           SS_PUSH(walk->files, file);
}

static bool add_file(ss_walk *walk, ss_found_file file, const struct stat *status) {
    file.size_bytes = status->st_size;
    file.is_regular = S_ISREG(status->st_mode) && strcmp(file.path, "-") != 0;
    file.modified_ns = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    file.origin = file.path;
    return add_once(walk, file, identity_of(status));
}

static bool add_failure(ss_walk *walk, ss_found_file file) {
    file.problem = (ss_problem){ss_arena_copy(&walk->arena, ss_bytes_of(strerror(errno))), true};
    file.repeats = SS_NONE;
    return file.problem.cause && SS_PUSH(walk->files, file);
}

static size_t depth_of(const char *path) {
    size_t depth = 0;
    for (; *path; path++) depth += *path == '/';
    return depth;
}

/* The order in which the same files would be found on disk: level by level, and by version within a folder. */
static int in_order_of_search(const void *left, const void *right) {
    const char *a = (*(const ss_unpacked_file *const *)left)->path;
    const char *b = (*(const ss_unpacked_file *const *)right)->path;
    if (depth_of(a) != depth_of(b)) return depth_of(a) < depth_of(b) ? -1 : 1;
    size_t same = 0;
    while (a[same] && a[same] == b[same]) same++;
    /* A folder's name ends at its slash, so "run/" comes before "run-2/". */
    const bool by_number = ss_is_digit(a[same]) || ss_is_digit(b[same]);
    if (!by_number && (a[same] == '/' || b[same] == '/')) return a[same] == '/' ? -1 : 1;
    return strverscmp(a, b);
}

static bool add_unpacked(ss_walk *walk, const ss_unpacked *store, ss_range range, bool named) {
    const ss_unpacked_file **sorted = SS_NEW_ARRAY(const ss_unpacked_file *, range.count);
    if (!sorted) return false;
    SS_EACH(i, range) sorted[i - range.first] = &store->files.items[i];
    qsort((void *)sorted, range.count, sizeof(const ss_unpacked_file *), in_order_of_search);
    bool ok = true;
    for (uint32_t i = 0; ok && i < range.count; i++) {
        const ss_unpacked_file *held = sorted[i];
        const bool has_contents = !held->problem.cause || held->contents.size > 0;
        const ss_found_file file = {.path = held->path,
                                    .real_folder = held->real_folder,
                                    .size_bytes = held->size_bytes,
                                    .origin = held->origin,
                                    .contents = has_contents ? ss_text_bytes(&held->contents) : (ss_bytes){0},
                                    .problem = held->problem,
                                    .named = named && held->is_alone,
                                    .is_regular = true,
                                    .is_archive = held->is_archive};
        ok = add_once(walk, file, ss_wide_key(held->identity, SS_NONE));
    }
    free((void *)sorted);
    return ok;
}

/* NULL if `path` is not in memory. */
static const ss_unpacked *find_unpacked(const ss_walk *walk, const char *path, ss_range *files) {
    if (ss_unpacked_find(walk->unpacked_before, path, files)) return walk->unpacked_before;
    return ss_unpacked_find(&walk->unpacked, path, files) ? &walk->unpacked : NULL;
}

static bool unpack_and_add(ss_walk *walk, const ss_found_file *file, const struct stat *status) {
    const ss_origin origin = {file->path, file->real_folder, ss_mix(ss_mix(status->st_ino) + status->st_dev)};
    ss_range files;
    if (!find_unpacked(walk, file->path, &files) && !ss_unpack_path(&walk->unpacked, origin, walk->options))
        return false;
    const ss_unpacked *store = find_unpacked(walk, file->path, &files);
    return add_unpacked(walk, store, files, file->named);
}

/* Of a regular file. */
static bool check_archive(const char *path, bool *is_archive) {
    enum { FIRST_BYTES = 512 };
    ss_text head = {0};
    bool ok = ss_read_head(path, FIRST_BYTES, &head);
    if (ok && (ss_is_compressed(ss_text_bytes(&head)) || ss_starts_with(ss_text_bytes(&head), "PK"))) {
        head.size = 0;
        ok = ss_read_head(path, SS_ARCHIVE_HEAD_BYTES, &head);
    }
    ok = ok && ss_is_packed_folder(ss_text_bytes(&head), is_archive);
    return ss_text_free(&head) && ok;
}

static bool add_found_archive(ss_walk *walk, ss_found_file file) {
    struct stat status;
    if (stat(file.path, &status) != 0) return add_failure(walk, file);
    bool is_archive;
    if (!check_archive(file.path, &is_archive)) return false;
    if (is_archive && status.st_size <= LARGEST_FOUND_ARCHIVE_BYTES) return unpack_and_add(walk, &file, &status);
    if (is_archive) file.problem = (ss_problem){"an archive of over 100 MB is read only if it is named", false};
    return add_file(walk, file, &status);
}

static bool add_folder(search *state, const char *path, const struct stat *status) {
    return ss_map_get(&state->entered, identity_of(status)) != SS_NONE ||
           (ss_map_put(&state->entered, identity_of(status), 0) && SS_PUSH(state->folders, path));
}

static bool add_entry(search *state, const char *folder, const char *real_folder, const char *name) {
    if (ss_is_any(ss_bytes_of(name), SS_NAMES(".", "..")) || ss_is_ignored_name(ss_bytes_of(name))) return true;
    const char *path = ss_arena_format(&state->walk->arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
    if (!path) return false;
    const ss_found_file file = {.path = path, .real_folder = real_folder};
    struct stat status;
    if (stat(path, &status) != 0) return add_failure(state->walk, file);
    if (S_ISDIR(status.st_mode)) return add_folder(state, path, &status);
    /* Reading a pipe or a device that merely lies in the folder could block for ever. */
    if (!S_ISREG(status.st_mode)) return true;
    return ss_is_named_as_archive(ss_bytes_of(name)) ? SS_PUSH(state->archives, file)
                                                     : add_file(state->walk, file, &status);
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

/* A shell's pattern names thousands of files in one folder, and resolving it takes a system call for each level. */
static const char *real_folder_of(ss_walk *walk, const char *path) {
    const ss_bytes folder = ss_folder_name(ss_bytes_of(path));
    const ss_found_file *last = walk->files.count ? SS_LAST(walk->files) : NULL;
    const bool is_known =
        last && last->origin == last->path && ss_same(folder, ss_folder_name(ss_bytes_of(last->path)));
    return is_known ? last->real_folder : resolve(walk, folder);
}

/* A pipe shows what it holds only when it is read. Reading a later one before its turn could block for ever, or take
 * what an earlier error would have left in it. */
static bool add_named_file(ss_walk *walk, const char *path, const struct stat *status) {
    const ss_found_file file = {.path = path, .real_folder = real_folder_of(walk, path), .named = true};
    bool goes_to_memory = walk->files.count == 0;
    if (!file.real_folder || (S_ISREG(status->st_mode) && !check_archive(path, &goes_to_memory))) return false;
    return goes_to_memory ? unpack_and_add(walk, &file, status) : add_file(walk, file, status);
}

bool ss_walk_add(ss_walk *walk, const char *path, ss_error *err) {
    ss_range files;
    const ss_unpacked *store = find_unpacked(walk, path, &files);
    if (store) return add_unpacked(walk, store, files, true);
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return ss_fail(err, SS_BAD_INPUT, "%s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode)) return add_named_file(walk, path, &status);
    ss_bytes trimmed = ss_bytes_of(path);
    while (trimmed.size > 1 && ss_ends_with(trimmed, "/")) trimmed.size--;
    const char *top = ss_arena_copy(&walk->arena, trimmed);
    search state = {.walk = walk};
    bool ok = top && add_folder(&state, top, &status);
    for (uint32_t i = 0; ok && i < state.folders.count; i++) ok = list_folder(&state, state.folders.items[i]);
    for (uint32_t i = 0; ok && i < state.archives.count; i++) ok = add_found_archive(walk, state.archives.items[i]);
    free(state.archives.items);
    ss_map_free(&state.entered);
    free(state.folders.items);
    return ok;
}

bool ss_walk_add_embedded(ss_walk *walk, const ss_embedded_file *embedded) {
    const ss_found_file file = {.path = embedded->path,
                                .real_folder = ss_arena_copy(&walk->arena, ss_folder_name(ss_bytes_of(embedded->path))),
                                .size_bytes = (int64_t)embedded->contents.size,
                                .contents = embedded->contents,
                                .repeats = SS_NONE,
                                .is_regular = true};
    bool is_archive;
    if (!file.real_folder || !ss_is_packed_folder(file.contents, &is_archive)) return false;
    if (!is_archive) return SS_PUSH(walk->files, file);
    const uint32_t first_held = walk->unpacked.files.count;
    const uint32_t first_found = walk->files.count;
    const ss_origin origin = {file.path, file.real_folder, ss_mix((uintptr_t)file.contents.data)};
    if (!ss_unpack_bytes(&walk->unpacked, origin, file.contents, walk->options) ||
        !add_unpacked(walk, &walk->unpacked, (ss_range){first_held, walk->unpacked.files.count - first_held}, false))
        return false;
    for (uint32_t i = first_found; i < walk->files.count; i++) walk->files.items[i].origin = NULL;
    return true;
}

bool ss_found_head(const ss_found_file *file, size_t size, ss_text *head) {
    if (!file->contents.data) return !file->is_regular || file->problem.cause || ss_read_head(file->path, size, head);
    ss_text_add(head, ss_head(file->contents, size));
    return !head->failed;
}

void ss_walk_free(ss_walk *walk) {
    ss_unpacked_free(&walk->unpacked);
    free(walk->files.items);
    ss_map_free(&walk->file_by_inode);
    ss_arena_free(&walk->arena);
}
