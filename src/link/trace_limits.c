/* What the recorder's limit on the cost of a trace left out. */
#include "base/sort.h"
#include "link/passes.h"
#include "model/status.h"

static const char how_to_force[] = "To trace a whole call whatever it costs, record with --count 1.";

static bool is_sampled(const ss_profile *profile, const ss_step *step) {
    SS_EACH(i, step->executions) {
        if (profile->executions.items[i].untraced_runs) return true;
    }
    return false;
}

static bool has_kernels(const ss_profile *profile, const ss_step *step) {
    SS_EACH(i, step->activities) {
        if (profile->activities.items[i].role == SS_ACTIVITY_KERNEL) return true;
    }
    return false;
}

/* A GPU's kernels are all traced, and those with no launch count as runs already. */
static void forget_untraced_launches(ss_profile *profile, const ss_step *step) {
    SS_EACH(i, step->executions) {
        if (profile->devices.items[ss_op_of(profile, i)->device].kind == SS_GPU)
            profile->executions.items[i].untraced_runs = 0;
    }
}

/* Some of the allocations and frees would give a wrong peak. Levels hold all the same. */
static void keep_only_levels(ss_profile *profile, ss_step *step) {
    ss_allocation *records = profile->allocations.items;
    uint32_t kept = 0;
    SS_EACH(i, step->allocations) {
        if (!ss_is_memory_change(records[i].role)) records[step->allocations.first + kept++] = records[i];
    }
    step->allocations.count = kept;
}

/* `runs` are one op's executions that stand for others, by duration. */
static void discount_outliers(ss_profile *profile, const ss_step *step, const ss_keyed *runs, uint32_t count) {
    enum { OUTLIER_RATIO = 20, SPAN_PARTS = 20 };
    ss_execution *executions = profile->executions.items;
    ss_execution *median = &executions[runs[(count - 1) / 2].value];
    const ss_execution *last = &executions[step->executions.first + step->executions.count - 1];
    const int64_t span_ns = last->start_ns - executions[step->executions.first].start_ns;
    for (uint32_t i = count; i-- > 0;) {
        ss_execution *slow = &executions[runs[i].value];
        if (slow->duration_ns / OUTLIER_RATIO <= median->duration_ns) return;
        if (ss_times_runs(slow, slow->duration_ns) < span_ns / SPAN_PARTS) continue;
        median->untraced_runs = (uint32_t)ss_min((int64_t)median->untraced_runs + slow->untraced_runs, UINT32_MAX);
        slow->untraced_runs = 0;
    }
}

/* A run that lost its core for a moment would count hundreds of times over, and could make its op the slowest. So one
 * that is far slower than its op's median, and would be a notable part of the step, stands only for itself. */
static bool discount_interruptions(ss_profile *profile, const ss_step *step) {
    ss_keyed_vector runs = {0};
    bool ok = true;
    SS_EACH(i, step->executions) {
        const ss_execution *execution = &profile->executions.items[i];
        ok = ok && (!execution->untraced_runs || SS_PUSH(runs, (ss_keyed){execution->duration_ns, i}));
    }
    ok = ok && ss_sort_keyed(runs.items, runs.count);
    for (uint32_t i = 0; ok && i < runs.count; i++)
        runs.items[i].key = profile->executions.items[runs.items[i].value].op;
    ok = ok && ss_sort_keyed(runs.items, runs.count);
    for (uint32_t first = 0, end = 0; ok && first < runs.count; first = end) {
        while (end < runs.count && runs.items[end].key == runs.items[first].key) end++;
        discount_outliers(profile, step, runs.items + first, end - first);
    }
    free(runs.items);
    return ok;
}

bool ss_link_sampled_steps(ss_profile *profile) {
    for (uint32_t i = 0; profile->has_sampled_runs && i < profile->steps.count; i++) {
        ss_step *step = &profile->steps.items[i];
        if (!is_sampled(profile, step)) continue;
        step->is_sampled = true;
        if (has_kernels(profile, step)) forget_untraced_launches(profile, step);
        keep_only_levels(profile, step);
        if (!discount_interruptions(profile, step)) return false;
    }
    return true;
}

static bool note_kind(ss_profile *profile, const ss_kind *kind, bool has_samples) {
    const char *name = ss_text_at(profile, kind->name);
    if (has_samples)
        return ss_profile_note(profile,
                               "Calls of '%s' were traced in part, to keep a trace within 256 MB and 2 s: the ops of "
                               "loops have a sample of their runs. So their totals and the parts of a step are "
                               "estimates, and gaps, the critical path and the memory of ops are unknown. %s",
                               name, how_to_force);
    return !kind->refusal || ss_profile_note(profile, "%s of '%s' were only timed, not traced, because %s. %s",
                                             kind->step_count ? "Some calls" : "Calls", name,
                                             ss_text_at(profile, kind->refusal), how_to_force);
}

static bool is_live(const ss_profile *profile, const ss_process *process) {
    for (uint32_t i = 0; i < profile->statuses.count; i++) {
        const ss_status *status = profile->statuses.items[i];
        if (status->is_live && status->process == process - profile->processes.items) return true;
    }
    return false;
}

static bool warn_of_unfinished_trace(ss_profile *profile, const ss_process *process) {
    const ss_run *run = &profile->runs.items[process->run];
    return !process->ends_in_trace || run->stopped_early || is_live(profile, process) ||
           ss_profile_warn(profile,
                           "Process %s %s during a trace, of call %lld of '%s'. If that does not happen without "
                           "stepscope, the trace was the cause; --count 0 only times calls.",
                           ss_text_at(profile, process->name), run->has_ended ? "died" : "is still running, or died,",
                           (long long)process->unfinished_call,
                           ss_text_at(profile, profile->kinds.items[process->unfinished_kind].name));
}

bool ss_link_note_trace_limits(ss_profile *profile) {
    bool *has_samples = SS_NEW_ARRAY(bool, profile->kinds.count);
    bool ok = has_samples != NULL;
    for (uint32_t i = 0; ok && i < profile->step_count; i++)
        has_samples[profile->steps.items[i].kind] |= profile->steps.items[i].is_sampled;
    for (uint32_t i = 0; ok && i < profile->kinds.count; i++)
        ok = note_kind(profile, &profile->kinds.items[i], has_samples[i]);
    for (uint32_t i = 0; ok && i < profile->processes.count; i++)
        ok = warn_of_unfinished_trace(profile, &profile->processes.items[i]);
    free(has_samples);
    return ok;
}
