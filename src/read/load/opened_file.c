#include "read/load/opened_file.h"

/* Dozens of files may be waiting at once. */
enum { MOST_UNPACKED_BYTES = 4 << 20 };

bool ss_needs_opening(const ss_found_file *found) {
    return found->repeats == SS_NONE && (!found->problem.cause || found->contents.data) && !found->why_redundant;
}

void ss_file_open(ss_opened_file *file, const ss_found_file *found, ss_file_access access, int64_t limit_factor) {
    file->err = (ss_error){0};
    file->decoded.whole = SS_NO_BYTES;
    if (found->contents.data) ss_input_close(&file->input);
    file->is_open = found->contents.data ? ss_input_borrow(&file->input, found->contents)
                                         : ss_input_reopen(&file->input, found->path, access, &file->err);
    file->input.limit_factor = limit_factor;
    if (!file->input.fault) file->input.fault = found->problem.cause;
    file->detected = file->is_open ? ss_reader_detect(file->input.data) : (ss_detection){0};
}

void ss_file_decode(ss_opened_file *file) {
    const ss_reader *reader = file->detected.reader;
    if (!reader || !reader->find_step_stats) return;
    file->is_open = ss_input_unpack_up_to(&file->input, MOST_UNPACKED_BYTES);
    if (!file->is_open || file->input.data.size >= MOST_UNPACKED_BYTES) return;
    ss_wire_fault fault;
    ss_batch_decode_whole(&file->decoded, reader->find_step_stats(ss_wire_open(file->input.data, &fault)));
}

void ss_file_close(ss_opened_file *file) {
    ss_input_close(&file->input);
    file->decoded.whole = SS_NO_BYTES;
}

void ss_file_free(ss_opened_file *file) {
    ss_file_close(file);
    ss_batch_free(&file->decoded);
}
