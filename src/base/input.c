#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/utf16.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    MAP_FROM_BYTES = 1 << 20, /* Smaller files are quicker to copy than to map. */
    PREVIEW_BYTES = 1 << 18,
    CHUNK_BYTES = 1 << 18,
    GZIP_WINDOW = 15 + 16,
};

static bool is_gzip(ss_bytes bytes) { return ss_starts_with(bytes, "\x1f\x8b"); }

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

static size_t most_unpacked(const ss_input *input) {
    const size_t by_size = input->stored.size * SS_MOST_PACKING;
    return ss_raised(by_size > SS_UNPACKED_BYTES_ALLOWED ? by_size : SS_UNPACKED_BYTES_ALLOWED, input->limit_factor);
}

/* With a consumer, each piece goes to it and is not kept. */
static bool inflate_up_to(ss_input *input, size_t limit, const consumer *sink) {
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK) return false;
    ss_text *out = &input->unpacked;
    out->size = 0;
    input->unpacked_up_to = limit;
    ss_bytes rest = input->stored;
    int status = Z_OK;
    size_t total = 0;
    const size_t allowed = most_unpacked(input);
    while (status == Z_OK && out->size < limit && total <= allowed && ss_text_grow(out, CHUNK_BYTES)) {
        const size_t offered = ss_head(rest, CHUNK_BYTES).size;
        stream.next_in = (const Bytef *)rest.data;
        stream.avail_in = (uInt)offered;
        stream.next_out = (Bytef *)out->data + out->size;
        stream.avail_out = CHUNK_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size += CHUNK_BYTES - stream.avail_out;
        total += CHUNK_BYTES - stream.avail_out;
        rest = ss_after(rest, offered - stream.avail_in);
        if (status == Z_STREAM_END && is_gzip(rest)) status = inflateReset(&stream);
        release_stored(input, input->stored.size - rest.size);
        if (!sink) continue;
        if (!sink->consume(sink->context, ss_text_bytes(out), 1 - (double)rest.size / (double)input->stored.size))
            break;
        out->size = 0;
    }
    inflateEnd(&stream);
    input->gzip_cut_off = status == Z_BUF_ERROR;
    if (input->gzip_cut_off) input->gzip_fault = "the gzip stream is cut off";
    if (status == Z_DATA_ERROR) input->gzip_fault = "the gzip stream is damaged";
    if (total > allowed)
        input->gzip_fault = "it unpacks to over 256 MB and 200 times its size. " SS_HOW_TO_RAISE_LIMITS;
    input->data = ss_text_bytes(out);
    return !out->failed && status != Z_MEM_ERROR;
}

static bool decode_text(ss_input *input) {
    input->transcoded = ss_is_utf16(input->data);
    if (!input->transcoded) return true;
    input->utf8.size = 0;
    ss_utf16_to_utf8(&input->utf8, input->data);
    input->data = ss_text_bytes(&input->utf8);
    return !input->utf8.failed;
}

static bool preview(ss_input *input) {
    input->data = input->stored;
    input->gzipped = is_gzip(input->stored);
    return (!input->gzipped || inflate_up_to(input, PREVIEW_BYTES, NULL)) && decode_text(input);
}

/* On failure, errno says why. */
static bool load(ss_input *input, int file, bool may_map) {
    struct stat status;
    if (fstat(file, &status) != 0) return false;
    const size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    const char *memory =
        may_map && size >= MAP_FROM_BYTES ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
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

static bool open_path(ss_input *input, const char *path, bool may_map, ss_error *err) {
    *input = (ss_input){.data = SS_NO_BYTES, .stored = SS_NO_BYTES};
    const int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    const bool loaded = file >= 0 && load(input, file, may_map);
    const int cause = errno;
    if (file >= 0) close(file);
    if (!loaded) return cause != ENOMEM && ss_fail(err, SS_BAD_INPUT, "cannot be read: %s", strerror(cause));
    return preview(input);
}

bool ss_input_open(ss_input *input, const char *path, ss_error *err) { return open_path(input, path, false, err); }
bool ss_input_map(ss_input *input, const char *path, ss_error *err) { return open_path(input, path, true, err); }

bool ss_input_borrow(ss_input *input, ss_bytes contents) {
    *input = (ss_input){.stored = contents};
    return preview(input);
}

bool ss_input_unpack_up_to(ss_input *input, size_t size) {
    return !input->gzipped || input->unpacked.size < input->unpacked_up_to ||
           (inflate_up_to(input, size, NULL) && decode_text(input));
}

bool ss_input_unpack(ss_input *input) { return ss_input_unpack_up_to(input, SIZE_MAX); }

bool ss_input_stream(ss_input *input, bool (*consume)(void *context, ss_bytes piece, double share_done),
                     void *context) {
    if (input->gzipped && !input->transcoded) return inflate_up_to(input, SIZE_MAX, &(consumer){consume, context});
    if (!ss_input_unpack(input)) return false;
    for (size_t offset = 0; offset < input->data.size; offset += CHUNK_BYTES) {
        const ss_bytes piece = ss_head(ss_after(input->data, offset), CHUNK_BYTES);
        if (!consume(context, piece, (double)(offset + piece.size) / (double)input->data.size)) break;
        ss_input_release(input, offset);
    }
    return true;
}

void ss_input_release(ss_input *input, size_t offset) {
    if (input->data.data == input->stored.data) release_stored(input, offset);
}

void ss_input_close(ss_input *input) {
    if (input->mapped) munmap((void *)input->stored.data, input->stored.size);
    ss_text_free(&input->copy);
    ss_text_free(&input->unpacked);
    ss_text_free(&input->utf8);
    *input = (ss_input){0};
}
