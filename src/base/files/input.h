/* The contents of a file or a pipe, unpacked if they are compressed, and as UTF-8 if they have a byte-order mark. */
#pragma once

#include "base/error.h"
#include "base/files/encoding.h"

/* A file that is built into the program. Lists of them end with a NULL path. */
typedef struct {
    const char *path;
    ss_bytes contents;
} ss_embedded_file;

/* Empty if there is no such file. */
static inline ss_bytes ss_embedded_contents(const ss_embedded_file *files, const char *path) {
    while (files->path && strcmp(files->path, path) != 0) files++;
    return files->path ? files->contents : SS_NO_BYTES;
}

typedef struct {
    ss_bytes data;
    ss_bytes stored; /* As it lies on disk. */
    bool compressed; /* With gzip, xz or bzip2. */
    ss_encoding encoding;
    const char *fault; /* Why unpacking or decoding stopped early, or NULL. `data` holds what came before. */
    bool is_corrupt;   /* A damaged stream is only noticed at its checksum, by when wrong bytes have come out of it. */
    int64_t limit_factor; /* The caller may set this once it is open. */

    bool mapped;
    size_t released, unpacked_up_to;
    ss_text copy, unpacked, utf8;
} ss_input;

/* "-" is standard input. These leave only the first part of a compressed file in `data`: enough to tell its format.
 * Close it even on failure. */
bool ss_input_open(ss_input *input, const char *path, ss_error *err);
/* Maps a large file, which is quicker, and needs less memory. But reading raises SIGBUS if the file has shrunk. */
bool ss_input_map(ss_input *input, const char *path, ss_error *err);
/* How a large file is read: as by the first of those, as by the second, or by mapping a temporary copy of it, which
 * needs little memory and cannot shrink. */
typedef enum { SS_READ_WHOLE, SS_MAP_FILE, SS_MAP_COPY } ss_file_access;
bool ss_input_open_by(ss_input *input, const char *path, ss_file_access access, ss_error *err);
/* The same for an input that is open or zeroed. It keeps its buffer, whose pages then need not fault again. */
bool ss_input_reopen(ss_input *input, const char *path, ss_file_access access, ss_error *err);
bool ss_input_borrow(ss_input *input, ss_bytes contents);
/* Makes `data` the whole contents. */
bool ss_input_unpack(ss_input *input);
/* The same, but it may stop once `data` has `size` bytes. */
bool ss_input_unpack_up_to(ss_input *input, size_t size);
/* Instead of unpacking: hands the contents to `consume` piece by piece, until it returns false. */
bool ss_input_stream(ss_input *input, bool (*consume)(void *context, ss_bytes piece, double share_done), void *context);
/* After streaming: makes `data` the first part again. */
bool ss_input_rewind(ss_input *input);
/* Lets the system drop the pages of `data` before `offset`, to keep resident memory low. They stay readable. */
void ss_input_release(ss_input *input, size_t offset);
void ss_input_close(ss_input *input);

/* Adds up to `size` bytes from the start of a regular file to `head`, as they are stored; none if it cannot be read. */
bool ss_read_head(const char *path, size_t size, ss_text *head);
