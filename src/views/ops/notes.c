#include "views/ops/notes.h"

#include "advise/text/gpus.h"
#include "analyze/ops/flops.h"
#include "analyze/ops/gpu_work.h"
#include "analyze/ops/groups.h"
#include "analyze/ops/roofline.h"
#include "base/units.h"
#include "model/tasks.h"

enum { MOST_TYPES_NAMED = 3 };

/* Names the types with the most time whose FLOPs are unknown, and why. */
static bool list_uncounted(const ss_profile *profile, const ss_op_total *totals, ss_text *out) {
    ss_op_groups types;
    bool ok = ss_group_ops(&types, profile, totals, (ss_grouping_options){.by = SS_BY_TYPE});
    ss_keyed *uncounted = ok ? SS_NEW_ARRAY(ss_keyed, types.count) : NULL;
    for (uint32_t i = 0; uncounted && i < profile->ops.count; i++) {
        const uint32_t type = types.of_op[i];
        if (type == SS_NONE) continue;
        uncounted[type] =
            (ss_keyed){ss_add(uncounted[type].key, totals[i].amounts.counted_ns - totals[i].amounts.total_ns), type};
    }
    ok = uncounted && ss_sort_keyed(uncounted, types.count);
    for (uint32_t i = 0; ok && i < types.count && i <= MOST_TYPES_NAMED && uncounted[i].key < 0; i++) {
        const ss_bytes type = ss_pool_get(&types.names, (uint32_t)uncounted[i].value + 1);
        ss_text_list(out, i < MOST_TYPES_NAMED ? type.data : "and more");
        if (i < MOST_TYPES_NAMED)
            ss_text_put(out, ss_flop_rule_for(type) ? " (a shape or attribute is missing)" : " (no formula)");
    }
    free(uncounted);
    ss_op_groups_free(&types);
    return ok;
}

bool ss_note_flops(const ss_selection *selection, const ss_op_total *totals, ss_result *result) {
    const ss_amounts all = ss_all_amounts(selection->profile, totals);
    if (all.total_ns == 0) return true;
    ss_text uncounted = {0};
    const bool ok = list_uncounted(selection->profile, totals, &uncounted);
    const char *names = ss_result_take(result, &uncounted);
    const char *moving =
        ss_result_format(result, ", of which %s is in ops that do no arithmetic",
                         ss_share_phrase(ss_share_of(all.counted_ns - all.arithmetic_ns, all.total_ns)).text);
    ss_result_note(result, "FLOPs cover %s of op time%s.%s%s%s%s",
                   ss_share_phrase(ss_share_of(all.counted_ns, all.total_ns)).text,
                   all.counted_ns && moving ? moving : "", names ? " Not counted: " : "", names ? names : "",
                   names ? "." : "", all.lacks_products ? " Products are among those, so there is no total." : "");
    return ok;
}

/* `stepscope run` leaves the fact "model". */
static bool is_of_bare_model(const ss_profile *profile) {
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        if (!ss_process_fact(profile, i, "model")) return false;
    }
    return profile->processes.count > 0;
}

void ss_note_lines(const ss_selection *selection, const ss_op_total *totals, ss_result *result) {
    const ss_profile *profile = selection->profile;
    bool any_ran = false;
    for (uint32_t i = 0; i < profile->ops.count; i++) {
        if (totals[i].amounts.executions && profile->ops.items[i].frame != SS_NONE) return;
        any_ran |= totals[i].amounts.executions > 0;
    }
    if (!any_ran) return;
    ss_result_note(result, "Source lines are unknown. %s",
                   is_of_bare_model(profile)
                       ? "This model ran with no script; `stepscope ops --by scope` shows its layers."
                       : "`stepscope record` saves them, and so does tf.profiler.write_op_log: pass its tfprof_log "
                         "with the trace.");
}

bool ss_note_untraced_gpus(const ss_selection *selection, ss_result *result) {
    const char *gpus = ss_list_untraced_gpus(selection, result);
    if (!gpus) return false;
    ss_result_note(
        result,
        "Ops ran on %s, whose kernels were not traced. So GPU time is unknown there, and those ops' times are "
        "only launch times. %s",
        gpus,
        ss_lacks_all_kernels(selection)
            ? "Most likely CUPTI did not load, and TensorFlow's log says why. Put CUDA's extras/CUPTI/lib64 "
              "on LD_LIBRARY_PATH, in the version that TensorFlow was built for; let the user read the GPU's "
              "counters; run no other profiler; and in a session, trace with FULL_TRACE."
            : "Other kernels were traced, so CUPTI loaded, but lost or missed these. Trace fewer steps, or "
              "one GPU at a time.");
    return true;
}

void ss_note_estimated_limits(const ss_selection *selection, ss_result *result) {
    const ss_machine_limits *limits = ss_limits_of_kind(selection->profile, ss_kind_in_focus(selection));
    if (limits && ss_lacks_all_cores(limits))
        ss_result_note(result, "The limits of all cores are an estimate from those of one, since their measurement was "
                               "disturbed. Record again to measure them.");
}
