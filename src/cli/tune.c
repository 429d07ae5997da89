/* The commands tune and apply. */
#include "tune/tune.h"

#include <limits.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/show.h"
#include "record/recorder.h"
#include "record/supervise.h"
#include "tune/plan.h"

enum { DEFAULT_BUDGET_SECONDS = 300 };

static int run_tune(const ss_command *command, const ss_arguments *arguments) {
    ss_error err = {0};
    if (!arguments->record.command) {
        ss_fail(&err, SS_BAD_USAGE, "no program to run. For example: stepscope %s -- python train.py", command->name);
        return ss_report_failure(&err);
    }
    const ss_tune_request request = {
        .command = arguments->record.command,
        .folder = arguments->output,
        .budget_seconds = arguments->duration_ns ? (double)arguments->duration_ns / 1e9 : DEFAULT_BUDGET_SECONDS,
        .tell = ss_print_note};
    ss_result result = {0};
    int interrupted;
    const bool ok = ss_tune(&request, &result, &interrupted, &err) && ss_print_result(&result, arguments, stdout, &err);
    const int status = ok ? SS_EXIT_OK : ss_report_failure(&err);
    ss_result_free(&result);
    ss_end_by_signal(interrupted);
    return status;
}

static int run_apply(const ss_command *command, const ss_arguments *arguments) {
    ss_error err = {0};
    if (arguments->inputs.count != 1 || !arguments->record.command) {
        ss_fail(&err, SS_BAD_USAGE, "apply takes the folder that tune made, and then the program: stepscope apply %s",
                command->usage);
        return ss_report_failure(&err);
    }
    char plan[PATH_MAX];
    size_t changes;
    if (!ss_check_plan(arguments->inputs.items[0], plan, &changes, &err)) return ss_report_failure(&err);
    ss_recorder recorder = {0};
    const bool is_ready =
        changes && setenv(SS_PLAN_VARIABLE, plan, true) == 0 && ss_recorder_install(&recorder, NULL, &err);
    if (!changes) ss_print_note("tune kept no change, so the program runs as it is");
    if (changes && !is_ready) {
        ss_print_warning(ss_error_message(&err));
        ss_print_warning("left out every change");
    }
    ss_outcome outcome;
    if (!ss_supervise(arguments->record.command, is_ready ? recorder.environment.items : environ, &outcome, &err))
        ss_print_error(ss_error_message(&err));
    ss_recorder_remove(&recorder);
    ss_end_by_signal(outcome.signal);
    return outcome.exit_status;
}

const ss_command ss_tune_command = {
    .name = "tune",
    .usage = "[OPTIONS] -- PROGRAM...",
    .summary = "Try changes on a program, unedited, and keep those that make it faster",
    .description =
        "Records the program, and then runs it several times with the changes that its findings suggest: to "
        "thread pools, input pipelines, Keras's loaders and more. It keeps those that are measurably faster and "
        "give the same results, for `apply`. Trials write only to temporary copies of your files, but what the "
        "program does over a network cannot be undone.",
    .examples = "stepscope tune -o tuned -- python train.py\nstepscope tune --budget 1800 --json -- ./train.sh\n",
    .option_groups = SS_OPTIONS_TUNE,
    .run = run_tune,
};

const ss_command ss_apply_command = {
    .name = "apply",
    .usage = "DIR -- PROGRAM...",
    .summary = "Run a program with the changes that tune kept",
    .description = "Runs the program, unedited and unrecorded, with the changes in DIR. One that no longer fits the "
                   "program is left out, with a warning. The output and the exit status are the program's.",
    .examples = "stepscope apply tuned -- python train.py\n",
    .option_groups = SS_OPTIONS_APPLY,
    .run = run_apply,
};
