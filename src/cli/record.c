/* The record command. Once the arguments are sound, nothing that goes wrong on our side keeps the program from running.
 */
#include <signal.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/show.h"
#include "record/recorder.h"
#include "record/shared_recording.h"
#include "record/supervise.h"

static ss_outcome run_unrecorded(char *const *program, const ss_error *cause) {
    ss_text message = {0};
    ss_text_format(&message, "%s. The program runs unrecorded.", ss_error_message(cause));
    ss_print_warning(ss_text_string(&message));
    ss_text_free(&message);
    ss_outcome outcome;
    ss_error err = {0};
    if (!ss_supervise(program, environ, &outcome, &err)) ss_print_error(ss_error_message(&err));
    return outcome;
}

int ss_report_recording(const char *preface, const char *folder) {
    ss_text message = {0};
    ss_text_format(&message, "%sthe recording is in ", preface);
    ss_escape_shell(&message, ss_bytes_of(folder));
    fputs("\n", stderr);
    ss_print_note(ss_text_string(&message));
    ss_text_free(&message);

    const ss_arguments arguments = {.inputs = {.items = &folder, .count = 1}};
    return ss_show_view(ss_view_find("report"), &arguments, stderr);
}

static void print_report(const char *folder, const ss_outcome *outcome) {
    /* A closed pipe or a full disk must not replace the program's exit status with ours. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    ss_text message = {0};
    if (outcome->signal)
        ss_text_format(&message, "the program was ended by signal %d (%s); ", outcome->signal,
                       strsignal(outcome->signal));
    if (!outcome->signal && outcome->exit_status)
        ss_text_format(&message, "the program exited with status %d; ", outcome->exit_status);
    ss_report_recording(ss_text_string(&message), folder);
    ss_text_free(&message);
}

static ss_outcome run_recorded(char *const *program, ss_recording *recording, ss_recorder *recorder,
                               ss_shared_recording *self) {
    ss_outcome outcome;
    ss_error err = {0};
    ss_recorder_precompile(recorder, program[0]);
    const bool started = ss_supervise(program, recorder->environment.items, &outcome, &err);
    ss_recorder_remove(recorder);
    if (started) {
        if (outcome.exit_status && !self->member.is_server) ss_recording_mark_failed(recording, outcome.exit_status);
        ss_recording_mark_memory_kill(recording, outcome.memory_kill, outcome.pid);
        const bool reports = ss_shared_recording_leave(self);
        if (ss_shared_recording_is_over(self)) ss_recording_add_limits(recording);
        if (reports) {
            if (!*self->member.name) ss_recording_mark_ended(recording); /* A job's servers may still run. */
            print_report(ss_text_string(&recording->folder), &outcome);
        }
    } else {
        ss_shared_recording_discard(self, recording);
        ss_print_error(ss_error_message(&err));
    }
    return outcome;
}

int ss_run_record(const ss_command *command, const ss_arguments *arguments) {
    char *const *program = arguments->record.command;
    ss_error err = {0};
    if (!program) {
        ss_fail(&err, SS_BAD_USAGE, "no program to run. For example: stepscope %s -- python train.py", command->name);
        return ss_report_failure(&err);
    }
    /* A limit on file size should fail our writes, not end us. The program gets the setting that we were given. */
    struct sigaction on_file_size;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &on_file_size);
    /* TensorFlow's plain CPU allocator keeps no totals. */
    if (arguments->record.track_memory) setenv("TF_CPU_ALLOCATOR_USE_BFC", "true", true);
    ss_recording recording;
    ss_recorder recorder = {0};
    ss_shared_recording self;
    const bool created = ss_shared_recording_join(&self, &recording, &arguments->record, &err);
    const bool ready = created && ss_recorder_install(&recorder, recording.real_folder, &err);
    sigaction(SIGXFSZ, &on_file_size, NULL);

    ss_outcome outcome;
    if (ready) {
        outcome = run_recorded(program, &recording, &recorder, &self);
    } else {
        ss_recorder_remove(&recorder);
        if (created) ss_shared_recording_discard(&self, &recording);
        outcome = created || recording.out_of_space ? run_unrecorded(program, &err)
                                                    : (ss_outcome){.exit_status = ss_report_failure(&err)};
    }
    ss_shared_recording_free(&self);
    ss_recording_free(&recording);
    ss_end_by_signal(outcome.signal);
    return outcome.exit_status;
}
