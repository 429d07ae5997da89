/* graph-growth, memory-leak and memory-full: what will end the program. */
#include "advise/habits.h"
#include "advise/text/leaks.h"

/* The processes of a job leak alike, and `leaks` lists them all. */
enum { MOST_LEAK_FINDINGS = 5 };
static const double most_bytes_left_by_trial = 5e6, most_bytes_left_by_trials = 1e8;

static bool is_same_fault(const ss_profile *profile, const ss_leak *leak, const ss_leak *other) {
    const bool neither_has_line = leak->frame == SS_NONE && other->frame == SS_NONE;
    return leak->kind == other->kind && (leak->process != other->process || leak->duration_ns) &&
           (neither_has_line || ss_same_line(profile, leak->frame, other->frame));
}

/* Making the nodes, and preparing the graph again. A new Saver also writes the ever larger graph. */
static bool choose_growth(ss_rule_context *context, const ss_leak *leak, double *ns) {
    const ss_selection *selection = context->usage->selection;
    if (leak->kind != SS_LEAK_GRAPH || !selection->is_default || selection->is_alone) return true;
    ss_choose_repeated_set_up(context);
    if (ss_contains(ss_statement_at(context, leak->frame), "Saver(")) ss_choose_phase(context, SS_PHASE_SAVE);
    ss_chosen_sites sites;
    if (!ss_sum_chosen_sites(context, &sites)) return false;
    *ns = sites.total_ns;
    return true;
}

/* At the line that makes the nodes: recording each new graph, and calls that are no part of an iteration. */
static double beside_growth_ns(const ss_rule_context *context, const ss_leak *leak) {
    const ss_run_costs *run = context->run;
    double ns = 0;
    SS_EACH_ENTRY(entry, context) {
        if (entry->site.kind != SS_NONE && !context->is_judged[entry->site.kind] &&
            ss_is_entry_unexplained(context, entry) && !context->chosen_sites[entry->row] &&
            ss_same_line(context->profile, entry->site.frame, leak->frame))
            ns += fmin((double)entry->total_ns, run->unexplained_ns[entry->row]);
    }
    for (const ss_site_time *row = run->phases.sites.items; row != SS_END(run->phases.sites); row++) {
        if (row->phase == SS_PHASE_STEPSCOPE && ss_same_line(context->profile, row->frame, leak->frame))
            ns += (double)row->total_ns;
    }
    return ns;
}

/* Keras and TensorFlow keep a few megabytes of each model that is cleared. In a small process that is soon a tenth. */
static bool is_left_by_trials(const ss_rule_context *context, const ss_leak *leak) {
    if (leak->kind != SS_LEAK_PROCESS || context->usage->kind == SS_NONE ||
        leak->taken_bytes >= most_bytes_left_by_trials)
        return false;
    SS_EACH_ENTRY(entry, context) {
        if (entry->count >= SS_FEWEST_REPEATS && leak->bytes_per_step < most_bytes_left_by_trial &&
            context->profile->kinds.items[context->usage->kind].call_count <= entry->count &&
            ss_is_any(ss_entry_name(context, entry), SS_NAMES("keras.clear_session", "tf.reset_default_graph")))
            return true;
    }
    return false;
}

/* Before TensorFlow 2, Keras adds an iterator to the graph each time that one of its loops is given a dataset. */
static const char *remedy_for(const ss_rule_context *context, const ss_leak *leak) {
    const ss_profile *profile = context->profile;
    const bool may_add_iterators =
        leak->kind == SS_LEAK_GRAPH && !leak->sessions && context->framework.api == SS_API_KERAS;
    for (const ss_kind *kind = profile->kinds.items; may_add_iterators && kind != SS_END(profile->kinds); kind++) {
        if (kind->call_count >= SS_FEWEST_REPEATS && ss_same_line(profile, kind->frame, leak->frame) &&
            ss_starts_with(ss_bytes_at(profile, kind->fetches), "MakeIterator"))
            return "Each call that is given a dataset adds an iterator to the graph, and starts it afresh. Call fit "
                   "once, with `dataset.repeat()`, epochs and steps_per_epoch. Validate through its validation_data, "
                   "and "
                   "do other work between epochs in a callback. To evaluate or predict in a loop, pass arrays.";
    }
    return ss_leak_remedy(leak, context->framework, context->result);
}

static bool advise_on_leak(ss_rule_context *context, const ss_leak *leak) {
    /* Cold calls, and those after the loop, are in no iteration. */
    const bool slows_steps = leak->kind == SS_LEAK_GRAPH && leak->sessions == 0 && !leak->is_afterwards;
    /* The models that repeated-setup has found are what the graph grows by. */
    const bool is_symptom = leak->kind == SS_LEAK_GRAPH && context->is_partly_explained;
    const double set_up = ss_part_share(&context->usage->breakdown, SS_PART_CALL_OVERHEAD);
    double saved_ns = 0;
    if (!is_symptom && !choose_growth(context, leak, &saved_ns)) return false;
    /* A call that has new nodes sets its ops up afresh, which is the iteration's overhead. */
    const bool has_overhead = slows_steps && !is_symptom && set_up > 0 && set_up < 1;
    const bool has_speedup = has_overhead && saved_ns == 0;
    if (has_overhead && saved_ns > 0) saved_ns += context->loop_ns * set_up;
    /* Copying what has grown is a symptom. */
    for (uint32_t op = 0; op < context->profile->ops.count; op++)
        context->chosen[op] = !leak->sessions && !leak->line_count &&
                              ss_same_line(context->profile, context->profile->ops.items[op].frame, leak->frame);
    return ss_add_finding(context, (ss_finding){.evidence = ss_describe_leak(context->profile, leak, context->result),
                                                .fix = remedy_for(context, leak),
                                                .ops = ss_leak_op_names(context->profile, leak, context->result),
                                                .frame = leak->frame,
                                                .speedup = has_speedup ? 1 / (1 - set_up) : NAN,
                                                .saved_ns = saved_ns,
                                                .knock_on_ns = saved_ns > 0 ? beside_growth_ns(context, leak) : 0,
                                                .is_bound = saved_ns > 0,
                                                .least = SS_MEDIUM,
                                                .endangers_run = leak->endangers_run && !is_symptom,
                                                .lost_bytes = ss_max(ss_round(leak->taken_bytes), 0)});
}

/* `kinds` has a bit for each ss_leak_kind to report. */
static bool advise_on_leaks(ss_rule_context *context, unsigned kinds) {
    const ss_leak *advised[MOST_LEAK_FINDINGS];
    size_t count = 0;
    for (uint32_t i = 0; i < context->leaks->mattering && count < MOST_LEAK_FINDINGS; i++) {
        const ss_leak *leak = &context->leaks->found.items[i];
        bool is_new = kinds & 1U << leak->kind;
        for (size_t j = 0; j < count; j++) is_new &= !is_same_fault(context->profile, leak, advised[j]);
        if (!is_new) continue;
        advised[count++] = leak;
        if (is_left_by_trials(context, leak)) {
            ss_result_note(context->result,
                           "The process gains %s with each model, although the old ones are cleared. For very many "
                           "trials, run each in a process of its own.",
                           ss_scaled_phrase(leak->bytes_per_step, "B").text);
            continue;
        }
        if (!advise_on_leak(context, leak)) return false;
    }
    return true;
}

static bool check_graph_growth(ss_rule_context *context) { return advise_on_leaks(context, 1U << SS_LEAK_GRAPH); }

const ss_rule ss_rule_graph_growth = {
    .name = "graph-growth",
    .scope = SS_MAIN_KIND,
    .claims_python = 1U << SS_PYTHON_BETWEEN_CALLS | 1U << SS_PYTHON_SETTING_UP,
    .finds = "The program keeps adding nodes to its graph",
    .subject = SS_SUBJECT_GROWTH,
    .precedence = SS_PRECEDENCE_PROCESS,
    .check = check_graph_growth,
    .partly_yields_to = SS_NAMES("repeated-setup"),
    .claims_ops = true,
    .can_end_run = true,
};

/* A tf.function keeps every graph that it makes, and old models stay. That explains a process's growth, not an op's. */
static bool check_beside_cause(ss_rule_context *context) {
    const ss_leak *largest = context->leaks->found.items;
    if (context->leaks->mattering > 0 && largest->kind == SS_LEAK_PROCESS)
        ss_result_note(
            context->result,
            "The process also gains %s a %s. The finding %s may explain that; `stepscope leaks` says more.",
            ss_scaled_phrase(largest->duration_ns ? largest->bytes_per_ns * 1e9 : largest->bytes_per_step, "B").text,
            largest->duration_ns ? "second" : "step", context->partial_cause);
    return advise_on_leaks(context, 1U << SS_LEAK_TENSOR);
}

static bool check_memory_leak(ss_rule_context *context) {
    /* A line that copies an ever larger tensor leaves the smaller blocks behind, free and yet resident. */
    const bool is_of_slowing_line = context->partial_cause && strcmp(context->partial_cause, "slowing-down") == 0;
    const bool has_line = context->leaks->mattering > 0 && context->leaks->found.items[0].frame != SS_NONE;
    if (context->is_partly_explained && !(is_of_slowing_line && has_line)) return check_beside_cause(context);
    if (!context->leaks->mattering) {
        ss_note_small_leak(context->profile, context->leaks, context->result);
        ss_note_open_leaks(context->leaks, context->result);
    }
    return advise_on_leaks(context, 1U << SS_LEAK_TENSOR | 1U << SS_LEAK_PROCESS);
}

const ss_rule ss_rule_memory_leak = {
    .name = "memory-leak",
    .scope = SS_ANY_INPUT,
    .finds = "Memory keeps growing, by enough to matter",
    .subject = SS_SUBJECT_GROWTH,
    .precedence = SS_PRECEDENCE_PROCESS,
    .check = check_memory_leak,
    .claims_ops = true,
    .can_end_run = true,
    .partly_yields_to = SS_NAMES("slowing-down", "retracing", "repeated-setup"),
};

static bool advise_on_process_peak(ss_rule_context *context) {
    const ss_memory *memory = context->memory;
    const ss_process_peak *peak = &memory->host.main;
    const bool is_others = memory->host.beside_bytes > peak->own_bytes;
    return ss_add_finding(
        context,
        (ss_finding){.endangers_run = true,
                     .evidence = ss_result_format(
                         context->result, "%s %s of %s.",
                         is_others ? "The other processes together peak at up to" : "The process peaks at",
                         ss_scaled_phrase((double)(is_others ? memory->host.beside_bytes : peak->peak_bytes), "B").text,
                         ss_scaled_phrase((double)memory->host_limit_bytes, "B").text),
                     .fix =
                         "Hold less at once: work through the data in pieces, use float32, and change arrays in place. "
                         "`stepscope memory` lists what each line and each process held.",
                     .caution = "float32 is less precise than NumPy's default.",
                     .frame = is_others ? memory->host.others.items[0].frame : peak->frame,
                     .speedup = NAN});
}

/* A smaller batch helps only if a step is a good part of what is in use. */
static bool is_filled_by_steps(const ss_memory *memory) {
    enum { STEP_PARTS = 10 };
    if (memory->leading == SS_NONE || !ss_is_nearly_full(memory)) return false;
    if (ss_leads_on_gpu(memory) || memory->host.main.peak_bytes == SS_UNKNOWN) return true;
    return !memory->peaks_outside_steps &&
           memory->peaks[memory->leading].peak_bytes >= memory->uses[memory->leading].used_bytes / STEP_PARTS;
}

static bool check_memory_full(ss_rule_context *context) {
    const ss_memory *memory = context->memory;
    if (!is_filled_by_steps(memory)) return !ss_host_is_nearly_full(memory) || advise_on_process_peak(context);
    const ss_allocator_use *use = &memory->uses[memory->leading];
    const ss_holder *largest = NULL;
    for (uint32_t i = 0; i < use->holders.count; i++) {
        const ss_holder *holder = &use->holders.items[i];
        if (!largest || ss_held_bytes(holder) > ss_held_bytes(largest)) largest = holder;
    }
    ss_text names = {0};
    if (largest) ss_names_add(&names, ss_name_of(context, largest->op).data);
    return ss_add_finding(
        context, (ss_finding){.endangers_run = true,
                              .evidence = ss_result_format(
                                  context->result, "%s of %s is in use, and a step peaks at %s of that.",
                                  ss_scaled_phrase((double)use->used_bytes, "B").text,
                                  ss_scaled_phrase((double)use->limit_bytes, "B").text,
                                  ss_scaled_phrase((double)memory->peaks[memory->leading].peak_bytes, "B").text),
                              .ops = ss_result_take(context->result, &names),
                              .frame = largest ? context->profile->ops.items[largest->op].frame : SS_NONE,
                              .speedup = NAN});
}

const ss_rule ss_rule_memory_full = {
    .name = "memory-full",
    .scope = SS_ANY_INPUT,
    .finds = "Memory is nearly exhausted",
    .subject = SS_SUBJECT_MEMORY,
    .precedence = SS_PRECEDENCE_PROCESS,
    .check = check_memory_full,
    .can_end_run = true,
    .after = SS_NAMES("memory-leak"),
    .fix = "Use a smaller batch. On a GPU, also pass swap_memory=True to tf.while_loop and {v1}nn.dynamic_rnn. "
           "`stepscope memory` lists what is live at the peak.",
    .fix_for = {[SS_API_KERAS] = "Use a smaller batch, as in `model.fit(x, y, batch_size=16)`. `stepscope memory` "
                                 "lists what is live at the peak.",
                [SS_API_FUNCTION] = "Use a smaller batch, or wrap the largest blocks in tf.recompute_grad. `stepscope "
                                    "memory` lists what is live at the peak."},
    .caution = "A smaller batch changes how the model trains.",
};
