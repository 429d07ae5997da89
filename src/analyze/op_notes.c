/* What the figures about ops lack, and how to get it. */
#include "analyze/flops.h"
#include "analyze/ops.h"
#include "base/sort.h"
#include "base/units.h"
#include "model/op.h"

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
    ss_result_note(result, "FLOPs cover %s of op time, of which %s is in ops that do no arithmetic.%s%s%s",
                   ss_share_phrase(ss_share_of(all.counted_ns, all.total_ns)).text,
                   ss_share_phrase(ss_share_of(all.counted_ns - all.arithmetic_ns, all.total_ns)).text,
                   names ? " Not counted: " : "", names ? names : "", names ? "." : "");
    return ok;
}

void ss_note_lines(const ss_selection *selection, const ss_op_total *totals, ss_result *result) {
    const ss_profile *profile = selection->profile;
    bool any_ran = false;
    for (uint32_t i = 0; i < profile->ops.count; i++) {
        if (totals[i].amounts.executions && profile->ops.items[i].frame != SS_NONE) return;
        any_ran |= totals[i].amounts.executions > 0;
    }
    if (!any_ran) return;
    ss_result_note(
        result, "Source lines are unknown. `stepscope record` saves them, and so does tf.profiler.write_op_log: pass "
                "its tfprof_log with the trace.");
}

static void note_function_calls(const ss_profile *profile, const ss_op_total *totals, int64_t all_ns,
                                ss_result *result) {
    int64_t calls_ns = 0;
    for (uint32_t i = 0; i < profile->ops.count; i++) {
        const ss_op *op = &profile->ops.items[i];
        if (op->only_waits && ss_type_is_call(ss_bytes_at(profile, op->type)))
            calls_ns = ss_add(calls_ns, totals[i].amounts.total_ns);
    }
    if (calls_ns == 0) return;
    ss_result_note(
        result,
        "%s of op time is function calls waiting for the ops inside them, which are listed too, so that time "
        "appears twice. Concurrency counts it once.",
        ss_share_phrase(ss_share_of(calls_ns, all_ns)).text);
}

void ss_note_op_times(const ss_selection *selection, const ss_op_total *totals, ss_result *result) {
    const ss_amounts all = ss_all_amounts(selection->profile, totals);
    note_function_calls(selection->profile, totals, all.total_ns, result);
    if (!all.lacks_kernels) return;
    ss_result_note(result,
                   "Ops ran on a GPU, but its kernels were not traced, so GPU time is unknown and their times are only "
                   "launch times. Put CUDA's extras/CUPTI/lib64 on LD_LIBRARY_PATH, and trace with FULL_TRACE.");
}
