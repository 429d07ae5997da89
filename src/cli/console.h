/* The terminal: what it can show, and our messages and progress on it. */
#pragma once

#include "render/render.h"

ss_style ss_style_of(FILE *file);
void ss_print_error(const char *message);
void ss_print_warning(const char *message);
void ss_print_note(const char *message);

/* A zeroed one is ready. It shows nothing unless standard error is a terminal and the load is taking a while. */
typedef struct {
    int64_t next_draw_ns;
    bool drawn;
} ss_progress;

void ss_progress_draw(void *progress, const char *path, int64_t done_bytes, int64_t total_bytes);
void ss_progress_clear(ss_progress *progress);
