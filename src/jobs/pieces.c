#include "jobs/pieces.h"

#include "model/tasks.h"
#include "read/load/export_copies.h"
#include "read/recording/journal_head.h"
#include "read/recording/manifest.h"
#include "wire/export_signatures.h"

#define TEXT(member) SS_COLUMN(ss_piece, member, SS_TYPE_TEXT, SS_HIDDEN, "", "")
#define NUMBER(member) SS_COLUMN(ss_piece, member, SS_TYPE_COUNT, SS_HIDDEN, "", "")
static const ss_column columns[] = {TEXT(name),     TEXT(id),  NUMBER(minus_holder), NUMBER(sort), TEXT(path),
                                    TEXT(manifest), TEXT(job), NUMBER(is_plain)};
static const ss_merge_layout layout = {{SS_SCHEMA("pieces", ss_piece, columns)}, .keys = 2};

typedef struct {
    ss_walk walk;
    SS_VECTOR(ss_piece) pieces;
    ss_indices other_files; /* Those in no folder that is a piece. */
    ss_pool taken;          /* The paths of the folders that are pieces. */
    ss_pool recordings;     /* Those of the manifests, and of every folder above a process. */
    ss_pool identities;
    const char *holder;
    bool is_whole, has_folders, has_files;
} search;

void ss_piece_table_init(ss_merge_table *piece_table) { ss_merge_table_init(piece_table, &layout); }

static bool is_members_name(ss_bytes name) {
    ss_bytes job;
    int64_t number;
    return ss_member_name_parse(name, &job, &number);
}

static bool has(const ss_pool *pool, ss_bytes text) { return ss_pool_find(pool, text) != SS_NONE; }

static bool add(ss_pool *pool, ss_bytes text) {
    uint32_t id;
    return ss_pool_add(pool, text, &id);
}

/* Every pool holds the empty string. */
static bool has_taken_any(const search *state) { return ss_pool_size(&state->taken) > 1; }

/* The folder above, or nothing at the top. */
static ss_bytes above(ss_bytes path) { return ss_head(path, ss_contains(path, "/") ? ss_find_last(path, "/") : 0); }

/* Named as link/members.c names it. */
static bool add_process(search *state, const ss_found_file *journal) {
    ss_arena *arena = &state->walk.arena;
    const ss_bytes folder = ss_folder_name(ss_bytes_of(journal->path));
    const ss_bytes own = ss_base_name(ss_bytes_of(journal->real_folder));
    const ss_bytes outer = ss_base_name(above(ss_bytes_of(journal->real_folder)));
    const bool is_named = is_members_name(outer);
    ss_journal_head head;
    ss_text start = {0};
    const bool has_head =
        ss_found_head(journal, SS_JOURNAL_HEAD_BYTES, &start) && ss_journal_peek(ss_text_bytes(&start), arena, &head);
    if (!ss_text_free(&start) || !has_head) return false;
    ss_piece piece = {
        .name = ss_arena_format(arena, "%.*s/%s", is_named ? (int)outer.size : 0, outer.data, own.data),
        .id = ss_arena_format(arena, "%llu", (unsigned long long)head.recording_id),
        .path = ss_arena_copy(arena, folder),
        .manifest = ss_arena_format(arena, "%.*s/" SS_MANIFEST_NAME, (int)above(folder).size, folder.data),
        .is_plain = head.recording_id && !head.job && !is_named};
    piece.job = head.job || !head.recording_id ? head.job
                : is_named                     ? ss_arena_copy(arena, above(above(ss_bytes_of(journal->real_folder))))
                                               : piece.id;
    const char *identity = piece.name && piece.id ? ss_arena_format(arena, "%s %s", piece.id, piece.name) : NULL;
    if (!identity || !piece.path || !piece.manifest || (head.recording_id && !piece.job)) return false;
    if (!has(&state->recordings, ss_bytes_of(piece.manifest))) piece.manifest = NULL;
    if (has(&state->identities, ss_bytes_of(identity)))
        piece = (ss_piece){.name = piece.path, .id = state->holder, .sort = SS_PIECE_COPY, .path = piece.path};
    bool ok =
        add(&state->identities, ss_bytes_of(identity)) && add(&state->taken, folder) && SS_PUSH(state->pieces, piece);
    for (ss_bytes path = above(folder); ok && path.size; path = above(path)) ok = add(&state->recordings, path);
    return ok;
}

static bool check_export(const ss_found_file *file, bool *is_export) {
    *is_export = file->is_tensorboard_export;
    if (*is_export || !file->is_regular || file->problem.cause) return true;
    ss_input input;
    ss_error err = {0};
    const bool is_open =
        file->contents.data ? ss_input_borrow(&input, file->contents) : ss_input_map(&input, file->path, &err);
    *is_export = is_open && (ss_is_chrome_export(input.data) || ss_is_export_file(&input));
    ss_input_close(&input);
    return is_open || err.kind != SS_NO_MEMORY;
}

/* The walk gives the files of a folder before those of its subfolders. */
static bool add_file(search *state, const ss_found_file *file) {
    const ss_bytes folder = above(ss_bytes_of(file->path));
    for (ss_bytes path = folder; path.size; path = above(path)) {
        if (has(&state->taken, path)) return true;
    }
    if (file->problem.is_suspect || has(&state->recordings, folder) || !is_members_name(ss_base_name(folder))) {
        return SS_PUSH(state->other_files, (uint32_t)(file - state->walk.files.items));
    }
    const char *path = ss_arena_copy(&state->walk.arena, folder);
    const char *job = ss_arena_copy(&state->walk.arena, ss_folder_name(folder));
    state->has_folders = true;
    return path && job && add(&state->taken, folder) &&
           SS_PUSH(state->pieces, (ss_piece){.name = path, .sort = SS_PIECE_FOLDER, .path = path, .job = job});
}

/* An export of the job that was saved beside its workers is no part of it. Without workers nothing is split, so there
 * is no need to look. */
static bool add_other_files(search *state) {
    for (uint32_t i = 0; has_taken_any(state) && i < state->other_files.count; i++) {
        const ss_found_file *file = &state->walk.files.items[state->other_files.items[i]];
        bool is_export;
        if (!check_export(file, &is_export)) return false;
        state->has_files |= !is_export;
        const ss_piece piece = {.name = file->path, .id = state->holder, .sort = SS_PIECE_FILE, .path = file->path};
        if (!is_export && !SS_PUSH(state->pieces, piece)) return false;
    }
    return true;
}

static bool find_pieces(search *state) {
    const ss_found_file *files = state->walk.files.items;
    bool ok = true;
    for (uint32_t i = 0; ok && i < state->walk.files.count; i++) {
        state->is_whole |= files[i].named || files[i].is_archive;
        if (ss_is(ss_base_name(ss_bytes_of(files[i].path)), SS_MANIFEST_NAME))
            ok = add(&state->recordings, ss_bytes_of(files[i].path));
    }
    for (uint32_t i = 0; ok && !state->is_whole && i < state->walk.files.count; i++) {
        if (files[i].repeats == SS_NONE && ss_is(ss_base_name(ss_bytes_of(files[i].path)), SS_JOURNAL_NAME))
            ok = add_process(state, &files[i]);
    }
    for (uint32_t i = 0; ok && !state->is_whole && i < state->walk.files.count; i++)
        ok = files[i].repeats != SS_NONE || add_file(state, &files[i]);
    ok = ok && add_other_files(state);
    /* Beside bare traces, another file may be the graph that they all need. */
    state->is_whole |= !has_taken_any(state) || (state->has_folders && state->has_files);
    return ok;
}

static uint64_t fingerprint_of(const ss_walk *walk) {
    uint64_t sum = 0;
    for (const ss_found_file *file = walk->files.items; file && file < walk->files.items + walk->files.count; file++)
        sum +=
            ss_mix(ss_hash(ss_bytes_of(file->path)) + ss_mix((uint64_t)file->size_bytes + ss_mix(file->modified_ns)));
    return sum;
}

bool ss_list_pieces(ss_merge_table *piece_table, const ss_piece_source *input, int64_t holder, uint64_t *fingerprint) {
    search state = {.walk = {.options = input->options, .unpacked = *input->unpacked}};
    state.holder = ss_arena_format(&state.walk.arena, "%lld", (long long)holder);
    bool ok = state.holder != NULL;
    /* Once the input is known to be one piece, only a fingerprint needs the rest of it. */
    for (size_t i = 0; ok && i < input->path_count && (fingerprint || !state.is_whole); i++) {
        ss_error err = {0};
        const bool found = ss_walk_add(&state.walk, input->paths[i], &err);
        state.is_whole |= !found || (state.walk.files.count && SS_LAST(state.walk.files)->named);
        ok = found || err.kind != SS_NO_MEMORY;
    }
    if (fingerprint) *fingerprint = fingerprint_of(&state.walk);
    ok = ok && ss_mark_tensorboard_exports(&state.walk) && find_pieces(&state);
    if (ok && state.is_whole) {
        state.pieces.count = 0;
        ok = SS_PUSH(state.pieces, (ss_piece){.id = state.holder, .sort = SS_PIECE_WHOLE});
    }
    for (uint32_t i = 0; ok && i < state.pieces.count; i++) {
        state.pieces.items[i].minus_holder = -holder;
        ok = ss_merge_table_add(piece_table, &state.pieces.items[i]);
    }
    free(state.pieces.items);
    free(state.other_files.items);
    ss_pool_free(&state.taken);
    ss_pool_free(&state.recordings);
    ss_pool_free(&state.identities);
    *input->unpacked = state.walk.unpacked;
    state.walk.unpacked = (ss_unpacked){0};
    ss_walk_free(&state.walk);
    return ok;
}

const ss_piece *ss_find_repeated_member(const ss_merge_table *piece_table) {
    for (uint32_t i = 1; i < piece_table->table.count; i++) {
        const ss_piece *piece = ss_piece_at(piece_table, i);
        if (piece->sort == SS_PIECE_PROCESS && piece->name == piece[-1].name) return piece;
    }
    return NULL;
}

bool ss_pieces_are_job(const ss_merge_table *piece_table, bool takes_plain) {
    const char *job = NULL;
    int64_t workers = 0;
    for (uint32_t i = 0; i < piece_table->table.count; i++) {
        const ss_piece *piece = ss_piece_at(piece_table, i);
        if (piece->sort == SS_PIECE_WHOLE || (piece->is_plain && !takes_plain) ||
            (job && piece->job && piece->job != job))
            return false;
        job = job ? job : piece->job;
        workers += piece->sort == SS_PIECE_PROCESS || piece->sort == SS_PIECE_FOLDER;
    }
    return workers > 1 && job && !ss_find_repeated_member(piece_table);
}
