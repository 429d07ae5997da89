/* The command line: one table of options, behind both parsing and help. */
#pragma once

#include "record/recording.h"
#include "runner/request.h"
#include "viewer_data/explorer.h"
#include "views/options.h"

/* Groups of options. A command takes whole groups; those of `ss_view.uses` come before these. */
enum {
    SS_OPTIONS_SERVE = SS_USES_END,
    SS_OPTIONS_READING = SS_USES_END << 1,
    SS_OPTIONS_EXPORT = SS_USES_END << 2,
    SS_OPTIONS_RECORD = SS_USES_END << 3,
    SS_OPTIONS_ALWAYS = SS_USES_END << 4,
    SS_OPTIONS_QUERY = SS_USES_END << 5, /* It has no options: the first of `inputs` is a query. */
    SS_OPTIONS_RUN = SS_USES_END << 6,
    SS_OPTIONS_PRINTING = SS_USES_END << 7,
    SS_OPTIONS_EXAMPLE = SS_USES_END << 8,
    SS_OPTIONS_ATTACH = SS_USES_END << 9,
    SS_OPTIONS_TUNE = SS_USES_END << 10,
    SS_OPTIONS_APPLY = SS_USES_END << 11, /* It has no options: the one input comes before the program. */
    SS_OPTIONS_TOP = SS_USES_END << 12,
    /* The commands whose last words are a program to run. */
    SS_OPTIONS_PROGRAM = SS_OPTIONS_RECORD | SS_OPTIONS_TUNE | SS_OPTIONS_APPLY,
    /* Those of a command that reads one profile and prints tables. */
    SS_OPTIONS_INPUT = SS_OPTIONS_READING | SS_OPTIONS_PRINTING | SS_OPTIONS_EXAMPLE,
};

typedef struct {
    ss_query query;
    ss_record_options record;
    ss_run_request run;
    const char *input_format, *export_format, *output, *baseline;
    int64_t port, limit_factor;
    int64_t duration_ns; /* Of an attachment, or the budget of tuning. 0 for the default. */
    int64_t jobs;        /* 0 to choose. */
    bool json, csv, strict, example, no_open, force, once, help;
    bool must_survive; /* A file that shrinks must not end the process, so only copies are mapped. */
    SS_VECTOR(const char *) inputs;
    SS_VECTOR(ss_parameter) assumptions; /* The options in SS_ASSUMING_USES, as they were given. */
} ss_arguments;

/* NULL past the last. */
const ss_option *ss_option_at(size_t index);
/* `words` follow the command's name, and end with NULL. Free `arguments`, also on failure. */
bool ss_parse_arguments(char **words, unsigned groups, ss_arguments *arguments, ss_error *err);
void ss_arguments_free(ss_arguments *arguments);
