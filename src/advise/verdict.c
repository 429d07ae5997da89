#include "advise/verdict.h"

#include "advise/text/gpus.h"
#include "analyze/run/contention.h"
#include "model/kind.h"
#include "model/tasks.h"

/* Of the wall time. More than this with no line could hide a fault. */
static const double most_unaccounted_share = 0.1;
/* Of the median untraced call. Tracing makes no call quicker, so one that is has done less or waited less. */
static const double quick_share = 0.8;
enum { FEWEST_UNTRACED_CALLS = 10 };

static double unaccounted_ns(const ss_run_costs *costs) {
    double ns = 0;
    for (const ss_site_time *row = costs->phases.sites.items; row != SS_END(costs->phases.sites); row++) {
        if (ss_is_work(row) && row->frame == SS_NONE) ns += (double)row->total_ns;
    }
    return ns;
}

const char *ss_doubt_about_run(const ss_profile *profile, const ss_run_costs *costs, uint32_t kind, ss_result *result) {
    if (costs->phases.wall_ns == SS_UNKNOWN && profile->processes.count && ss_process_fact(profile, 0, "model"))
        return "the model ran with no script, so only its calls are known";
    if (costs->phases.wall_ns == SS_UNKNOWN)
        return "only its steps are known, and not the rest of the run. A new `stepscope record` has all of it";
    const ss_run *run = &profile->runs.items[costs->run];
    if (run->has_failed) return "it did not end well. Record a run that does";
    if (run->ended_unseen) return "the program ended while it was joined, and `attach` cannot tell whether well";
    if (run->stopped_early) return "the recorder stopped early. Record it again";
    if (!costs->phases.has_ended) return "the recording does not reach its end. Ask again when it has ended";
    const double share = unaccounted_ns(costs) / (double)costs->phases.wall_ns;
    if (share > most_unaccounted_share)
        return ss_result_format(result, "%s of the run has no line. `stepscope phases` says why",
                                ss_share_phrase(share).text);
    ss_contention contention;
    result->failed |= !ss_measure_contention(profile, costs->run, kind, &contention);
    if (ss_may_be_disturbed(&contention) || ss_disturbance(&contention))
        return "the machine was busy, and may have held the run up. Record it on an idle one";
    return kind == SS_NONE ? "it made no call of a session or a tf.function, so no op was checked" : NULL;
}

const char *ss_doubt_about_gpus(const ss_usage *usage, ss_result *result) {
    const char *gpus = ss_list_untraced_gpus(usage->selection, result);
    return gpus ? ss_result_format(result, "the kernels of %s were not traced, so GPU time is unknown", gpus) : NULL;
}

/* A prefetch goes on while the recorder prepares a trace, which can hide the wait of a short step. */
static bool may_hide_wait(const ss_usage *usage) {
    const ss_spread *untraced = &usage->timing.untraced_wall;
    if (usage->occupancy.input_ns == 0 || untraced->count < FEWEST_UNTRACED_CALLS) return false;
    for (uint32_t i = 0; i < usage->selection->step_count; i++) {
        const int64_t wall_ns = ss_selected_step(usage->selection, i)->wall_ns;
        if (wall_ns == SS_UNKNOWN || (double)wall_ns >= quick_share * (double)untraced->median) return false;
    }
    return true;
}

const char *ss_doubt_about_steps(const ss_usage *usage, ss_result *result) {
    if (usage->kind == SS_NONE) return NULL;
    const char *name = ss_text_at(usage->selection->profile, usage->selection->profile->kinds.items[usage->kind].name);
    if (usage->selection->step_count == 0)
        return ss_result_format(
            result, "no call of '%s' was traced, so its ops were not checked. Record with --skip 0 --count 3", name);
    if (usage->kind == usage->selection->profile->main_kind &&
        ss_has_role(usage->selection->profile, usage->kind, "input"))
        return "its calls only read input, and the ops that it runs eagerly were not checked";
    if (usage->occupancy.is_estimate)
        return ss_result_format(
            result, "the calls of '%s' were traced in part, so not everything was checked. Record with --count 1",
            name);
    if (may_hide_wait(usage))
        return ss_result_format(result,
                                "the traced calls of '%s' were much quicker than the others, which may wait for input. "
                                "Record later ones too, as with --every 50",
                                name);
    const double unknown_share = ss_part_share(&usage->breakdown, SS_PART_UNKNOWN);
    if (unknown_share > most_unaccounted_share)
        return ss_result_format(result, "the traces of '%s' do not explain %s of its time. `stepscope usage` says why",
                                name, ss_share_phrase(unknown_share).text);
    return ss_doubt_about_gpus(usage, result);
}
