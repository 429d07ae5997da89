/* graph-growth, memory-leak and memory-full: what will end the program. */
#include "advise/rules.h"
#include "analyze/leaks.h"

bool ss_rule_leaks(ss_inquiry *state) {
    const ss_usage *usage = state->usage;
    const double set_up = ss_part_share(&usage->breakdown, SS_PART_CALL_OVERHEAD);
    ss_leaks leaks;
    bool ok = ss_find_leaks(state->profile, usage->kind, &leaks);
    for (uint32_t i = 0; ok && i < leaks.found.count; i++) {
        const ss_leak *leak = &leaks.found.items[i];
        const bool is_graph = leak->kind == SS_LEAK_GRAPH;
        /* A tf.function keeps every graph that it makes. */
        if (leak->kind == SS_LEAK_PROCESS && ss_has_finding(state, SS_NAMES("retracing"))) continue;
        /* Copying what has grown is a symptom. */
        for (uint32_t op = 0; op < state->profile->ops.count; op++)
            state->chosen[op] = ss_same_line(state->profile, state->profile->ops.items[op].frame, leak->frame);
        const double steps_left = ss_steps_left(state->profile, leak, state->memory->given_limit_bytes);
        ok = ss_report(
            state, (ss_finding){
                       SS_FINDING(is_graph ? "graph-growth" : "memory-leak"), .is_urgent = true,
                       .evidence =
                           ss_describe_leak(state->profile, leak, steps_left, usage->timing.period.mean, state->result),
                       .fix = ss_leak_remedy(leak), .ops = ss_leak_culprits(state->profile, leak, state->result),
                       .frame = leak->frame, .speedup = is_graph && set_up > 0 && set_up < 1 ? 1 / (1 - set_up) : NAN});
    }
    free(leaks.found.items);
    return ok;
}

bool ss_rule_memory_full(ss_inquiry *state) {
    const ss_memory *memory = state->memory;
    const ss_allocator_use *use = memory->leading == SS_NONE ? NULL : &memory->uses[memory->leading];
    if (!use || !(ss_share_of(use->used_bytes, use->limit_bytes) >= SS_NEARLY_FULL)) return true;
    const ss_holder *largest = NULL;
    for (uint32_t i = 0; i < use->holders.count; i++) {
        const ss_holder *holder = &use->holders.items[i];
        if (!largest || ss_add(holder->output_bytes, holder->temporary_bytes) >
                            ss_add(largest->output_bytes, largest->temporary_bytes))
            largest = holder;
    }
    ss_text names = {0};
    if (largest) ss_names_add(&names, ss_name_of(state, largest->op).data);
    return ss_report(
        state,
        (ss_finding){
            SS_FINDING("memory-full"), .is_urgent = true,
            .evidence = ss_result_format(state->result, "%s of %s is in use, and a step peaks at %s of that.",
                                         ss_scaled_phrase((double)use->used_bytes, "B").text,
                                         ss_scaled_phrase((double)use->limit_bytes, "B").text,
                                         ss_scaled_phrase((double)memory->peaks[memory->leading].peak_bytes, "B").text),
            .fix = "Use a smaller batch, or pass swap_memory=True to tf.while_loop and tf.nn.dynamic_rnn. `stepscope "
                   "memory` lists what is live at the peak.",
            .caution = "A smaller batch changes how the model trains.", .ops = ss_result_take(state->result, &names),
            .frame = largest ? state->profile->ops.items[largest->op].frame : SS_NONE, .speedup = NAN});
}
