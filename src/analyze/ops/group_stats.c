#include "analyze/ops/group_stats.h"

#include "base/threads.h"

/* Puts the time of each execution at `next` of its group, and advances that. */
static void gather_durations(const ss_selection *selection, const uint32_t *group_of_op, size_t *next,
                             int64_t *durations) {
    const ss_profile *profile = selection->profile;
    for (uint32_t s = 0; s < selection->steps.count; s++) {
        SS_EACH(i, ss_selected_step(selection, s)->executions) {
            if (ss_selects_execution(selection, i))
                durations[next[group_of_op[profile->executions.items[i].op]]++] = ss_total_ns(profile, i);
        }
        SS_EACH(i, ss_selected_step(selection, s)->activities) {
            const ss_activity *kernel = &profile->activities.items[i];
            if (ss_is_orphan_kernel(kernel) && ss_selects_activity(selection, kernel))
                durations[next[group_of_op[kernel->op]]++] = kernel->duration_ns;
        }
    }
}

typedef struct {
    ss_group_stats *stats;
    int64_t *durations;
    const size_t *ends; /* By group, in `durations`. */
} gathered;

static bool set_quantiles(void *context, uint32_t item, uint32_t worker) {
    (void)worker;
    const gathered *all = context;
    ss_group_stats *group = &all->stats[item];
    const size_t count = (size_t)group->amounts.records;
    int64_t *durations = all->durations + all->ends[item] - count;
    group->median_ns = ss_quantile(durations, count, 0.5);
    group->p95_ns = ss_quantile(durations, count, 0.95);
    return true;
}

static bool find_quantiles(const ss_selection *selection, ss_grouped_ops *grouped) {
    size_t *next = SS_NEW_ARRAY(size_t, grouped->groups.count);
    if (!next) return false;
    size_t total = 0;
    for (uint32_t i = 0; i < grouped->groups.count; i++) {
        next[i] = total;
        total += (size_t)grouped->stats[i].amounts.records;
    }
    int64_t *durations = SS_NEW_ARRAY(int64_t, total);
    bool ok = durations != NULL;
    if (ok) gather_durations(selection, grouped->groups.of_op, next, durations);
    for (uint32_t i = 0; ok && i < selection->companions.count; i++) {
        const ss_selection other = ss_companion_selection(selection, &selection->companions.items[i]);
        gather_durations(&other, grouped->groups.of_op, next, durations);
    }
    ok = ok && ss_parallel_for(ss_threads_for(selection->profile, (int64_t)total), grouped->groups.count, set_quantiles,
                               &(gathered){grouped->stats, durations, next});
    free(durations);
    free(next);
    return ok;
}

static bool find_leaders(const ss_profile *profile, const ss_op_total *totals, ss_grouped_ops *grouped) {
    uint32_t *by_type = ss_leading_ops(profile, totals, &grouped->groups, SS_BY_TYPE);
    uint32_t *by_line = ss_leading_ops(profile, totals, &grouped->groups, SS_BY_LINE);
    const bool ok = by_type && by_line;
    for (uint32_t i = 0; ok && i < grouped->groups.count; i++) {
        grouped->stats[i].leader_by_type = by_type[i];
        grouped->stats[i].leader_by_line = by_line[i];
    }
    free(by_type);
    free(by_line);
    return ok;
}

bool ss_measure_groups(const ss_selection *selection, const ss_op_total *totals, ss_grouping_options options,
                       ss_grouped_ops *grouped) {
    const ss_profile *profile = selection->profile;
    const ss_op_groups *groups = &grouped->groups;
    *grouped = (ss_grouped_ops){0};
    if (!ss_group_ops(&grouped->groups, profile, totals, options)) return false;
    grouped->stats = SS_NEW_ARRAY(ss_group_stats, groups->count);
    if (!grouped->stats) return false;
    for (uint32_t i = 0; i < groups->count; i++) grouped->stats[i].name = ss_pool_get(&groups->names, i + 1);
    for (uint32_t i = 0; i < profile->ops.count; i++) {
        if (groups->of_op[i] != SS_NONE) ss_amounts_add(&grouped->stats[groups->of_op[i]].amounts, &totals[i].amounts);
    }
    return find_leaders(profile, totals, grouped) && find_quantiles(selection, grouped);
}

void ss_grouped_ops_free(ss_grouped_ops *grouped) {
    ss_op_groups_free(&grouped->groups);
    free(grouped->stats);
}
