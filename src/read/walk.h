/* Lists the files behind the paths that the user named. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

/* Where the recorders of a job keep track of each other. It holds no data. */
#define SS_MEMBERS_FOLDER ".stepscope-members"

typedef struct {
    const char *path, *real_folder;
    int64_t size_bytes;
    uint64_t modified_ns;
    int cause;        /* The errno, for something in a folder that could not be looked at. */
    uint32_t repeats; /* The earlier entry for the same file, or SS_NONE. */
    bool named, is_regular;
} ss_found_file;

/* A zeroed walk is empty. */
typedef struct {
    SS_VECTOR(ss_found_file) files;
    ss_map file_by_inode;
    ss_arena arena;
} ss_walk;

/* Adds `path`, or every file below it in order of name. Follows links, and enters no folder twice. */
bool ss_walk_add(ss_walk *walk, const char *path, ss_error *err);
void ss_walk_free(ss_walk *walk);

/* What precedes the last slash, or "." if there is none. */
ss_bytes ss_folder_name(ss_bytes path);
