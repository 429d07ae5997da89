#include "read/opened_file.h"

/* Dozens of files may be waiting at once. */
enum { MOST_UNPACKED_BYTES = 4 << 20 };

static void detect(ss_opened_file *file, int64_t limit_factor) {
    file->input.limit_factor = limit_factor;
    file->detected = file->is_open ? ss_reader_detect(file->input.data) : NULL;
}

void ss_file_open(ss_opened_file *file, const char *path, bool may_map, int64_t limit_factor) {
    file->err = (ss_error){0};
    file->is_open = (may_map ? ss_input_map : ss_input_open)(&file->input, path, &file->err);
    detect(file, limit_factor);
}

void ss_file_borrow(ss_opened_file *file, ss_bytes contents, int64_t limit_factor) {
    file->err = (ss_error){0};
    file->is_open = ss_input_borrow(&file->input, contents);
    detect(file, limit_factor);
}

void ss_file_decode(ss_opened_file *file) {
    if (!file->detected || !file->detected->find_step_stats) return;
    file->is_open = ss_input_unpack_up_to(&file->input, MOST_UNPACKED_BYTES);
    if (!file->is_open || file->input.data.size >= MOST_UNPACKED_BYTES) return;
    ss_wire_fault fault;
    ss_batch_decode_whole(&file->decoded, file->detected->find_step_stats(ss_wire_open(file->input.data, &fault)));
}

void ss_file_close(ss_opened_file *file) {
    ss_input_close(&file->input);
    file->decoded.whole = SS_NO_BYTES;
}

void ss_file_free(ss_opened_file *file) {
    ss_file_close(file);
    ss_batch_free(&file->decoded);
}
