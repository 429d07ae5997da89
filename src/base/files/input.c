#include "base/files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files/decompressor.h"
#include "base/limits.h"

enum {
    MAP_FROM_BYTES = 1 << 20, /* Smaller files are quicker to copy than to map. */
    PREVIEW_BYTES = 1 << 18,
    CHUNK_BYTES = 1 << 18,
};

typedef struct {
    bool (*consume)(void *context, ss_bytes piece, double share_done);
    void *context;
} consumer;

static void release_stored(ss_input *input, size_t offset) {
    if (!input->mapped) return;
    offset -= offset % (size_t)sysconf(_SC_PAGESIZE);
    if (offset > input->released) {
        madvise((char *)input->stored.data + input->released, offset - input->released, MADV_DONTNEED);
    }
    input->released = offset;
}

/* With a consumer, each piece goes to it and is not kept. */
static bool decompress_up_to(ss_input *input, size_t limit, const consumer *sink) {
    ss_decompressor *stream = ss_decompressor_open(input->stored);
    if (!stream) return false;
    ss_text *out = &input->unpacked;
    out->size = 0;
    input->unpacked_up_to = limit;
    size_t total = 0;
    const size_t allowed = ss_most_unpacked(input->stored.size, input->limit_factor);
    while (out->size < limit && total <= allowed && ss_text_grow(out, CHUNK_BYTES)) {
        const size_t mark_size = total == 0 ? input->encoding.mark_size : 0;
        const size_t size = ss_decompressor_read(stream, out->data + out->size, CHUNK_BYTES);
        if (size == 0) break;
        out->size += size;
        total += size;
        const size_t taken = ss_decompressor_taken(stream);
        release_stored(input, taken);
        if (!sink) continue;
        if (!sink->consume(sink->context, ss_after(ss_text_bytes(out), mark_size),
                           (double)taken / (double)input->stored.size))
            break;
        out->size = 0;
    }
    const ss_stream_end end = ss_decompressor_close(stream);
    input->fault = total > allowed ? "it " SS_UNPACKS_TOO_LARGE : end.fault;
    input->is_corrupt = input->fault && !end.is_cut_off;
    input->data = ss_text_bytes(out);
    return !out->failed && !end.out_of_memory;
}

static bool decode_text(ss_input *input) {
    input->encoding = ss_encoding_of(input->data);
    input->data = ss_after(input->data, input->encoding.mark_size);
    if (!input->encoding.name) return true;
    input->utf8.size = 0;
    const char *fault = ss_decode_text(&input->utf8, input->encoding.name, input->data);
    if (!input->fault) input->fault = fault;
    input->data = ss_text_bytes(&input->utf8);
    return !input->utf8.failed;
}

static bool preview(ss_input *input) {
    input->data = input->stored;
    input->compressed = ss_is_compressed(input->stored);
    return (!input->compressed || decompress_up_to(input, PREVIEW_BYTES, NULL)) && decode_text(input);
}

/* The copy has no name, and goes with the mapping. The position in `file` stays. */
static void *map_copy(int file, size_t size) {
    FILE *copy = tmpfile();
    if (!copy) return MAP_FAILED;
    off_t copied = 0;
    while ((size_t)copied < size && sendfile(fileno(copy), file, &copied, size - (size_t)copied) > 0) continue;
    void *memory = (size_t)copied == size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(copy), 0) : MAP_FAILED;
    fclose(copy);
    return memory;
}

static void *map(int file, size_t size, ss_file_access access) {
    if (access == SS_READ_WHOLE || size < MAP_FROM_BYTES) return MAP_FAILED;
    return access == SS_MAP_COPY ? map_copy(file, size) : mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
}

/* On failure, errno says why. */
static bool load(ss_input *input, int file, ss_file_access access) {
    struct stat status;
    if (fstat(file, &status) != 0) return false;
    const size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    const char *memory = map(file, size, access);
    if (memory != MAP_FAILED) {
        input->mapped = true;
        input->stored = (ss_bytes){memory, size};
        return true;
    }
    ss_text *copy = &input->copy;
    while (ss_text_grow(copy, copy->size < size ? size - copy->size + 1 : 1)) {
        const ssize_t got = read(file, copy->data + copy->size, copy->capacity - copy->size);
        if (got < 0 && errno != EINTR) return false;
        if (got > 0) copy->size += (size_t)got;
        input->stored = ss_text_bytes(copy);
        if (got == 0) return true;
    }
    return false;
}

bool ss_input_reopen(ss_input *input, const char *path, ss_file_access access, ss_error *err) {
    const ss_text room = {.data = input->copy.data, .capacity = input->copy.capacity};
    input->copy = (ss_text){0};
    ss_input_close(input);
    *input = (ss_input){.data = SS_NO_BYTES, .stored = SS_NO_BYTES, .copy = room};
    const int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    const bool loaded = file >= 0 && load(input, file, access);
    const int cause = errno;
    if (file >= 0) close(file);
    if (!loaded) return cause != ENOMEM && ss_fail(err, SS_BAD_INPUT, "cannot be read: %s", strerror(cause));
    return preview(input);
}

bool ss_input_open_by(ss_input *input, const char *path, ss_file_access access, ss_error *err) {
    *input = (ss_input){0};
    return ss_input_reopen(input, path, access, err);
}

bool ss_input_open(ss_input *input, const char *path, ss_error *err) {
    return ss_input_open_by(input, path, SS_READ_WHOLE, err);
}
bool ss_input_map(ss_input *input, const char *path, ss_error *err) {
    return ss_input_open_by(input, path, SS_MAP_FILE, err);
}

bool ss_input_borrow(ss_input *input, ss_bytes contents) {
    *input = (ss_input){.stored = contents};
    return preview(input);
}

bool ss_input_unpack_up_to(ss_input *input, size_t size) {
    return !input->compressed || input->unpacked.size < input->unpacked_up_to ||
           (decompress_up_to(input, size, NULL) && decode_text(input));
}

bool ss_input_unpack(ss_input *input) { return ss_input_unpack_up_to(input, SIZE_MAX); }

bool ss_input_stream(ss_input *input, bool (*consume)(void *context, ss_bytes piece, double share_done),
                     void *context) {
    if (input->compressed && !input->encoding.name)
        return decompress_up_to(input, SIZE_MAX, &(consumer){consume, context});
    if (!ss_input_unpack(input)) return false;
    for (size_t offset = 0; offset < input->data.size; offset += CHUNK_BYTES) {
        const ss_bytes piece = ss_head(ss_after(input->data, offset), CHUNK_BYTES);
        if (!consume(context, piece, (double)(offset + piece.size) / (double)input->data.size)) break;
        ss_input_release(input, offset);
    }
    return true;
}

bool ss_input_rewind(ss_input *input) { return preview(input); }

void ss_input_release(ss_input *input, size_t offset) {
    if (!input->compressed && !input->encoding.name) release_stored(input, offset);
}

void ss_input_close(ss_input *input) {
    if (input->mapped) munmap((void *)input->stored.data, input->stored.size);
    ss_text_free(&input->copy);
    ss_text_free(&input->unpacked);
    ss_text_free(&input->utf8);
    *input = (ss_input){0};
}

bool ss_read_head(const char *path, size_t size, ss_text *head) {
    if (!ss_text_grow(head, size)) return false;
    const int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return true;
    const ssize_t got = pread(file, head->data + head->size, size, 0);
    close(file);
    if (got > 0) head->size += (size_t)got;
    return true;
}
