#include "cli/commands.h"

static int run(const ss_command *command, const ss_arguments *arguments) {
    (void)arguments;
    ss_error err = {0};
    ss_fail(&err, SS_BAD_USAGE, "%s is not built yet", command->name);
    return ss_report_failure(&err);
}

const ss_command ss_sql_command = {
    .name = "sql", .usage = "", .summary = "Not built yet", .description = "", .examples = "", .run = run};
