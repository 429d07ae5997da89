/* Numbers as people read them. Results are returned by value: use `.text` within the same expression. */
#pragma once

#include "base/bytes.h"

typedef struct {
    char text[48];
} ss_phrase;

ss_phrase ss_duration_phrase(int64_t ns);                    /* "1.77 ms" */
ss_phrase ss_count_phrase(int64_t count);                    /* "203,530" */
ss_phrase ss_share_phrase(double share);                     /* "41%", "0.3%" */
ss_phrase ss_scaled_phrase(double value, const char *unit);  /* "52.7 MB", in powers of 1000 */
ss_phrase ss_plural_phrase(int64_t count, const char *noun); /* "1 step", "1,200 steps" */

/* To two significant digits, as befits an estimate. */
int64_t ss_round_down_roughly(double value);

/* Reads "500M", "1.5GB", "64KiB" or a plain number of bytes. */
bool ss_parse_size(const char *text, int64_t *bytes);
