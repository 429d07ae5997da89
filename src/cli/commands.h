/* The commands: one for each view, and the others. */
#pragma once

#include <stdio.h>

#include "base/files/input.h"
#include "cli/arguments.h"
#include "views/views.h"

typedef struct ss_command ss_command;
struct ss_command {
    const char *name, *usage, *summary, *description, *examples;
    unsigned option_groups;
    const ss_view *view;
    /* Returns the exit status. */
    int (*run)(const ss_command *command, const ss_arguments *arguments);
    /* Instead, for a command with a syntax of its own: it takes the words after its name, and lists its own flags. */
    int (*run_words)(const ss_command *command, char **words);
    void (*add_flags)(ss_text *out);
};

/* False past the last. */
bool ss_command_at(size_t index, ss_command *command);

extern const ss_command ss_attach_command, ss_top_command, ss_tune_command, ss_apply_command;
extern const ss_command ss_run_command, ss_view_command, ss_sql_command, ss_tfprof_command, ss_export_command;

/* Says where a recording is, after `preface`, and prints its report on standard error. Returns the exit status. */
int ss_report_recording(const char *preface, const char *folder);

int ss_run_record(const ss_command *command, const ss_arguments *arguments);

void ss_print_overview(FILE *file);
void ss_print_help(const ss_command *command);
/* A name, padded to `width`, and its meaning, wrapped to suit `file`. */
void ss_add_help_entry(ss_text *out, FILE *file, int width, const char *name, const char *meaning);
