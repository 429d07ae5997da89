/* The options of a query, declared once for the command line, HTTP and the APIs. */
#pragma once

#include "views/views.h"

typedef struct ss_option ss_option;
struct ss_option {
    const char *name, *letter;
    const char *value; /* What help calls its value; NULL if it takes none. */
    unsigned group;
    const char *help;
    bool (*set)(const ss_option *option, const char *value, void *field, ss_error *err);
    size_t offset;
};

/* Their offsets are into an `ss_query`. NULL past the last. */
const ss_option *ss_query_option_at(size_t index);
/* Sets the option called `name`, without its dashes, if it is in the groups `uses`. Borrows `value`, which may be NULL
 * for a flag. */
bool ss_query_set(ss_query *query, unsigned uses, const char *name, const char *value, ss_error *err);
/* Fails if its options contradict each other. */
bool ss_query_check(const ss_query *query, ss_error *err);

/* Setters for a bool, a const char * and, the last four, an int64_t. */
bool ss_set_flag(const ss_option *option, const char *value, void *field, ss_error *err);
bool ss_set_text(const ss_option *option, const char *value, void *field, ss_error *err);
bool ss_set_count(const ss_option *option, const char *value, void *field, ss_error *err);
bool ss_set_positive(const ss_option *option, const char *value, void *field, ss_error *err);
bool ss_set_limit_factor(const ss_option *option, const char *value, void *field, ss_error *err);
bool ss_set_bytes(const ss_option *option, const char *value, void *field, ss_error *err);
