/* Perl-style regular expressions that match a whole name, with a limit on the work per name. */
#pragma once

#include "base/error.h"

typedef struct ss_pattern ss_pattern;

/* Borrows `source`. Returns NULL and fills `err` if it is not a valid pattern. */
ss_pattern *ss_pattern_new(const char *source, ss_error *err);
/* Fails if the pattern needs too much work. One pattern serves one thread. */
bool ss_pattern_match(ss_pattern *pattern, ss_bytes name, bool *matches, ss_error *err);
void ss_pattern_free(ss_pattern *pattern);
