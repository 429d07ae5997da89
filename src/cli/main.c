#include <locale.h>
#include <signal.h>

#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/console.h"

static bool find_command(const char *name, ss_command *command, ss_error *err) {
    for (size_t i = 0; ss_command_at(i, command); i++) {
        if (strcmp(command->name, name) == 0) return true;
    }
    ss_suggestion suggestion = {.typed = name};
    for (size_t i = 0; ss_command_at(i, command); i++) ss_suggestion_offer(&suggestion, command->name);
    if (*name == '-') ss_suggestion_offer(&suggestion, "--version");
    ss_suggestion_offer(&suggestion, *name == '-' ? "--help" : "help");
    return ss_suggestion_fail(&suggestion, "command", err);
}

static int finish(void) {
    ss_error err = {0};
    return ss_finish_output(stdout, &err) ? SS_EXIT_OK : ss_report_failure(&err);
}

/* `line` is the whole command line, and `words` what follows the command's name in it. */
static int run_command(char **line, const char *name, char **words, bool wants_help) {
    ss_error err = {0};
    ss_command command;
    if (!find_command(name, &command, &err)) return ss_report_failure(&err);
    /* An output that outgrows a limit on file size then fails with a message. A recorded program must not inherit this.
     */
    if (!(command.option_groups & SS_OPTIONS_PROGRAM)) signal(SIGXFSZ, SIG_IGN);
    if (command.run_words && !wants_help) return command.run_words(&command, words);
    ss_arguments arguments;
    int status;
    if (!ss_parse_arguments(words, command.option_groups, &arguments, &err)) {
        status = ss_report_failure(&err);
    } else if (wants_help || arguments.help) {
        ss_print_help(&command);
        status = finish();
    } else {
        arguments.run.command = line;
        status = command.run(&command, &arguments);
    }
    ss_arguments_free(&arguments);
    return status;
}

int main(int count, char **words) {
    setlocale(LC_CTYPE, "");
    if (count < 2) {
        ss_print_overview(stderr);
        return SS_EXIT_USAGE;
    }
    const ss_bytes first = ss_bytes_of(words[1]);
    if (ss_is(first, "--version")) {
        puts("stepscope " SS_VERSION);
        return finish();
    }
    if (!ss_is_any(first, SS_NAMES("help", "--help", "-h"))) return run_command(words, words[1], words + 2, false);
    if (count > 2) return run_command(words, words[2], words + 3, true);
    ss_print_overview(stdout);
    return finish();
}
