/* The command line: one table of options, behind both parsing and help. */
#pragma once

#include "capture/recording.h"
#include "views/views.h"

/* Groups of options. A command takes whole groups; those of `ss_view.uses` come before these. */
enum {
    SS_OPTIONS_TABLES = SS_USES_END,
    SS_OPTIONS_INPUT = SS_USES_END << 1,
    SS_OPTIONS_EXPORT = SS_USES_END << 2,
    SS_OPTIONS_RECORD = SS_USES_END << 3,
    SS_OPTIONS_DIFF = SS_USES_END << 4,
    SS_OPTIONS_ALWAYS = SS_USES_END << 5,
};

typedef struct {
    ss_query query;
    ss_record_options record;
    const char *input_format, *export_format, *output;
    int64_t jobs; /* 0 to choose. */
    bool json, csv, strict, example, help;
    SS_VECTOR(const char *) inputs;
} ss_arguments;

typedef struct ss_option ss_option;
struct ss_option {
    const char *name, *letter;
    const char *value; /* What help calls its value; NULL if it takes none. */
    unsigned group;
    const char *help;
    bool (*set)(const ss_option *option, const char *value, void *field, ss_error *err);
    size_t offset;
};

/* NULL past the last. */
const ss_option *ss_option_at(size_t index);
/* `words` follow the command's name, and end with NULL. The caller frees `inputs.items`, also on failure. */
bool ss_parse_arguments(char **words, unsigned groups, ss_arguments *arguments, ss_error *err);
