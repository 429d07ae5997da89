#include "cli/commands.h"

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/show.h"
#include "views/run/diff.h"

static int run_view(const ss_command *command, const ss_arguments *given) {
    ss_arguments arguments = *given;
    arguments.example |= arguments.inputs.count == 0 && strcmp(command->name, "report") == 0;
    return ss_show_view(command->view, &arguments, stdout);
}

static int run_diff(const ss_command *command, const ss_arguments *arguments) {
    ss_error err = {0};
    if (arguments->inputs.count != 2) {
        ss_fail(&err, SS_BAD_USAGE, "diff takes two inputs, each a file or a folder of runs: stepscope diff %s",
                command->usage);
        return ss_report_failure(&err);
    }
    ss_profile profiles[2] = {0};
    ss_result result = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++) {
        ok = ss_open_one(arguments, arguments->inputs.items[i], &profiles[i], &err);
    }
    ok = ok && ss_view_diff(&profiles[0], &profiles[1], &arguments->query, &result, &err) &&
         ss_print_result(&result, arguments, stdout, &err);
    const int status = !ok ? ss_report_failure(&err) : result.check_failed ? SS_EXIT_CHECK_FAILED : SS_EXIT_OK;
    ss_result_free(&result);
    for (size_t i = 0; i < 2; i++) ss_profile_free(&profiles[i]);
    return status;
}

static const ss_command diff_command = {
    .name = "diff",
    .usage = "[OPTIONS] BEFORE AFTER",
    .summary = "What changed between two profiles, and whether it is real",
    .description = "Compares the whole run, a step, phases, lines, ops and memory, with confidence intervals. Separate "
                   "runs of the same "
                   "code differ a lot, so give each side a folder of five recordings to tell a small change.",
    .examples = "stepscope diff before after\nstepscope diff --fail-over 10 main-runs branch-runs\n",
    .option_groups = SS_DIFF_USES | SS_OPTIONS_READING | SS_OPTIONS_PRINTING,
    .run = run_diff,
};

static const ss_command record_command = {
    .name = "record",
    .usage = "[OPTIONS] -- PROGRAM...",
    .summary = "Run a TensorFlow program, unedited, and report where its time goes",
    .description =
        "Runs the program, times each call of a session or a tf.function, traces a sample of them, and prints the "
        "report on "
        "standard error. Python processes that it starts are recorded too. The exit status is the program's.",
    .examples =
        "stepscope record -- python train.py\nstepscope record -o before --skip 100 --count 10 -- python train.py\n"
        "stepscope record --max-size 2G -- ./launch_workers.sh\n",
    .option_groups = SS_OPTIONS_RECORD,
    .run = ss_run_record,
};

static ss_command command_of_view(const ss_view *view) {
    return (ss_command){.name = view->name,
                        .usage = "[OPTIONS] INPUT...",
                        .summary = view->summary,
                        .description = view->description,
                        .examples = view->examples,
                        .option_groups = view->uses | SS_USES_TABLES | SS_OPTIONS_INPUT,
                        .view = view,
                        .run = run_view};
}

bool ss_command_at(size_t index, ss_command *command) {
    static const ss_command *const before_views[] = {&record_command, &ss_attach_command};
    static const ss_command *const after_views[] = {&ss_tune_command, &ss_apply_command,  &ss_top_command,
                                                    &ss_run_command,  &diff_command,      &ss_view_command,
                                                    &ss_sql_command,  &ss_tfprof_command, &ss_export_command};
    const size_t first_view = SS_COUNT(before_views);
    const size_t end_of_views = first_view + ss_view_count();
    if (index >= end_of_views + SS_COUNT(after_views)) return false;
    *command = index < first_view     ? *before_views[index]
               : index < end_of_views ? command_of_view(ss_view_at(index - first_view))
                                      : *after_views[index - end_of_views];
    return true;
}
