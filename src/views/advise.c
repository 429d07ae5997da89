#include "advise/advice.h"
#include "views/pages.h"

bool ss_view_advise(const ss_selection *selection, const ss_query *query, ss_result *result, ss_error *err) {
    (void)err;
    ss_op_total *totals = ss_sum_ops(selection);
    ss_usage usage = {0};
    ss_memory memory = {0};
    const ss_table *advice = totals && ss_measure_usage(selection, &usage) &&
                                     ss_measure_memory(selection, &usage.machine, query->limit_bytes, &memory)
                                 ? ss_advise(&usage, totals, &memory, result)
                                 : NULL;
    if (advice && (advice->count || selection->step_count)) {
        result->caption = ss_describe_selection(selection, result);
        result->headline = ss_describe_advice(advice, result);
        if (usage.breakdown.extent != SS_OF_PERIOD)
            ss_result_note(result, "Python between steps was not checked, and gains are those of the traced step "
                                   "alone. `stepscope record` sees the whole iteration.");
    }
    ss_memory_free(&memory);
    ss_usage_free(&usage);
    free(totals);
    return advice != NULL;
}
