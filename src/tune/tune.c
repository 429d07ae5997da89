#include "tune/tune.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "record/job_member.h"
#include "tune/plan.h"
#include "tune/sandbox/redirect.h"
#include "tune/sandbox/sandbox.h"
#include "tune/tuning.h"

static bool check_command(char *const *command, ss_error *err) {
    static const char refusal[] = "the program was not run, since trials could not be kept from your work";
    if (ss_hands_work_away(command[0]))
        return ss_fail(err, SS_BAD_USAGE,
                       "%s: '%s' has it done by another process. Run `stepscope tune` where the program itself runs",
                       refusal, command[0]);
    const ss_job_member member = ss_find_job_member(command);
    if (*member.name && member.workers != 1)
        return ss_fail(err, SS_BAD_USAGE,
                       "%s: it is %s of a distributed job, whose other members would keep what a trial learns. Tune it "
                       "as a single process",
                       refusal, member.name);
    for (char *const *word = command; *word; word++) {
        if (ss_contains_any(ss_bytes_of(*word),
                            SS_NAMES("gs://", "s3://", "hdfs://", "viewfs://", "az://", "oss://", "grpc://")))
            return ss_fail(err, SS_BAD_USAGE,
                           "%s: an argument names remote storage or a server, which a trial could write to. Give it "
                           "local paths for tuning",
                           refusal);
    }
    return true;
}

static void announce(const ss_tune_request *request) {
    ss_text message = {0};
    ss_text_format(&message,
                   "tune will run the program several times, for up to %s in all. What it writes to files goes to "
                   "temporary copies, so yours stay as they are. What it does over a network cannot be undone.",
                   ss_duration_phrase(ss_round(request->budget_seconds * 1e9)).text);
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        ss_text_put(&message,
                    " Trials cannot share a pipe, so their standard input is empty; a file would be passed on.");
    request->tell(ss_text_string(&message));
    ss_text_free(&message);
}

static bool write_kept(ss_tuning *tuning, ss_error *err) {
    const ss_offer *kept[SS_MOST_CANDIDATES];
    size_t count = 0;
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if (tuning->kept & ss_change_at(i)) kept[count++] = tuning->candidates[i].offer;
    }
    const char *path =
        ss_result_format(tuning->result, "%s/" SS_PLAN_NAME, ss_text_string(&tuning->trials.workspace.output));
    return !tuning->result->failed && ss_write_plan(path, kept, count, err);
}

static void free_tuning(ss_tuning *tuning) {
    for (uint32_t i = 0; i < tuning->baselines.count; i++) ss_trial_report_free(&tuning->baselines.items[i]);
    free(tuning->baselines.items);
    ss_tuning_trial_free(&tuning->recorded);
    ss_pool_free(&tuning->trials.result_names);
    ss_recorder_remove(&tuning->trials.recorder);
    ss_workspace_close(&tuning->trials.workspace);
}

bool ss_tune(const ss_tune_request *request, ss_result *result, int *interrupted, ss_error *err) {
    *interrupted = 0;
    if (!check_command(request->command, err)) return false;
    ss_tuning tuning = {
        .began = ss_seconds_now(), .budget = request->budget_seconds, .tell = request->tell, .result = result};
    ss_trials *trials = &tuning.trials;
    trials->command = request->command;
    trials->deadline = tuning.began + tuning.budget;
    trials->signal_mask = ss_hold_signals();
    bool ok = ss_workspace_open(&trials->workspace, err) &&
              ss_workspace_name_output(&trials->workspace, request->folder, err) &&
              ss_check_sandbox(trials->workspace.scratch, err) &&
              ss_recorder_install_under(&trials->recorder, trials->workspace.scratch, err);
    if (ok) announce(request);
    ok = ok && ss_diagnose(&tuning, err) && ss_search(&tuning, err) && write_kept(&tuning, err) &&
         ss_tabulate_tuning(&tuning) && ss_result_keep_texts(result);
    *interrupted = trials->interrupted;
    free_tuning(&tuning);
    sigprocmask(SIG_SETMASK, &trials->signal_mask, NULL);
    return ok;
}
