#include "advise/registry.h"

/* clang-format off */
#define EACH_RULE(ROW) \
    ROW(ss_rule_big_constant) \
    ROW(ss_rule_big_temporary) \
    ROW(ss_rule_busy_children) \
    ROW(ss_rule_constant_feed) \
    ROW(ss_rule_control_deps) \
    ROW(ss_rule_costly_line) \
    ROW(ss_rule_cpu_contention) \
    ROW(ss_rule_cpu_fallback) \
    ROW(ss_rule_data_format) \
    ROW(ss_rule_dense_gradient) \
    ROW(ss_rule_eager_ops) \
    ROW(ss_rule_few_threads) \
    ROW(ss_rule_float64) \
    ROW(ss_rule_frequent_evaluation) \
    ROW(ss_rule_frequent_saves) \
    ROW(ss_rule_frequent_summaries) \
    ROW(ss_rule_full_batch) \
    ROW(ss_rule_gpu_copies) \
    ROW(ss_rule_gpu_idle) \
    ROW(ss_rule_gpu_unused) \
    ROW(ss_rule_graph_growth) \
    ROW(ss_rule_hang) \
    ROW(ss_rule_hot_op) \
    ROW(ss_rule_input_cache) \
    ROW(ss_rule_input_prefetch) \
    ROW(ss_rule_input_python) \
    ROW(ss_rule_input_refill) \
    ROW(ss_rule_input_serial) \
    ROW(ss_rule_input_stage) \
    ROW(ss_rule_input_vectorize) \
    ROW(ss_rule_many_threads) \
    ROW(ss_rule_memory_full) \
    ROW(ss_rule_memory_leak) \
    ROW(ss_rule_mixed_precision) \
    ROW(ss_rule_out_of_memory) \
    ROW(ss_rule_padding) \
    ROW(ss_rule_python_gap) \
    ROW(ss_rule_python_op) \
    ROW(ss_rule_repeated_rows) \
    ROW(ss_rule_repeated_setup) \
    ROW(ss_rule_repeated_work) \
    ROW(ss_rule_retracing) \
    ROW(ss_rule_serial_loop) \
    ROW(ss_rule_slow_build) \
    ROW(ss_rule_slow_feed) \
    ROW(ss_rule_slow_load) \
    ROW(ss_rule_slowing_down) \
    ROW(ss_rule_small_calls) \
    ROW(ss_rule_straggler) \
    ROW(ss_rule_tiny_ops) \
    ROW(ss_rule_unfused_batch_norm) \
    ROW(ss_rule_unused_result)
/* clang-format on */

#define DECLARATION(rule) extern const ss_rule rule;
#define ADDRESS(rule) &(rule),
EACH_RULE(DECLARATION)
static const ss_rule *const rules[] = {EACH_RULE(ADDRESS)};
_Static_assert(SS_COUNT(rules) <= SS_MOST_RULES, "Raise SS_MOST_RULES.");

const ss_rule *ss_rule_at(size_t index) { return index < SS_COUNT(rules) ? rules[index] : NULL; }

const ss_rule *ss_rule_find(const char *name) {
    for (size_t i = 0; name && i < SS_COUNT(rules); i++) {
        if (strcmp(rules[i]->name, name) == 0) return rules[i];
    }
    return NULL;
}

const char *ss_subject_name(ss_subject subject) {
    static const char *const names[] = {[SS_SUBJECT_OPS] = "ops",
                                        [SS_SUBJECT_INPUT] = "input",
                                        [SS_SUBJECT_PYTHON] = "python",
                                        [SS_SUBJECT_CALLS] = "calls",
                                        [SS_SUBJECT_THREADS] = "threads",
                                        [SS_SUBJECT_GAPS] = "gaps",
                                        [SS_SUBJECT_TRANSFERS] = "transfers",
                                        [SS_SUBJECT_MEMORY] = "memory",
                                        [SS_SUBJECT_GROWTH] = "growth",
                                        [SS_SUBJECT_TREND] = "trend",
                                        [SS_SUBJECT_WORKERS] = "workers",
                                        [SS_SUBJECT_RUN] = "run",
                                        [SS_SUBJECT_STALL] = "stall",
                                        [SS_SUBJECT_SHORTAGE] = "shortage",
                                        [SS_SUBJECT_DEVICES] = "devices",
                                        [SS_SUBJECT_KERNELS] = "kernels"};
    return names[subject];
}
