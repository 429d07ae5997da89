/* busy-children: the program's own child processes take the cores from its steps. */
#include "advise/rule.h"

/* Of the loop. A loader's workers take some of it in any program, and repay that. */
static const double least_lost_share = 1. / 6;
static const double major_lost_share = 1. / 3;
static const double least_lost_ns = 2.5e8;
/* Of the cores. Children that use less mostly fill gaps, and the steps' threads then queue behind each other. */
static const double least_taken_share = 0.5;

typedef struct {
    double read_ns, lost_ns, children_ns; /* In the loop. */
    double lost_elsewhere_ns;
    int cores;
} crowding;

/* As for other work, the threads went without no more CPU time than they queued for, or than the children took. Those
 * that wait side by side lose that time only once. */
static crowding measure(const ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    const ss_sampled_process *process = &profile->sampled.items[context->run->phases.main_process];
    const ss_period loop = ss_periods_extent(&context->usage->periods, process->process);
    crowding sum = {0};
    SS_EACH(i, process->loads) {
        const ss_machine_load *load = &profile->loads.items[i];
        const int64_t end_ns = process->start_ns + load->until_ns;
        const double inside_ns =
            fmax((double)(ss_min(end_ns, loop.end_ns) - ss_max(end_ns - load->length_ns, loop.start_ns)), 0);
        if (load->length_ns <= 0 || load->queued_ns == SS_UNKNOWN || load->cpu_ns == SS_UNKNOWN ||
            load->children_cpu_ns == SS_UNKNOWN)
            continue;
        const double length_ns = (double)load->length_ns;
        const double denied_ns = (double)ss_min(load->queued_ns, load->children_cpu_ns);
        sum.read_ns += inside_ns;
        const double lost_share = denied_ns / fmax((double)load->cpu_ns + denied_ns, length_ns);
        sum.lost_ns += inside_ns * lost_share;
        sum.lost_elsewhere_ns += (length_ns - inside_ns) * lost_share;
        sum.children_ns += inside_ns * (double)load->children_cpu_ns / length_ns;
        sum.cores = __builtin_popcountll(load->cores);
    }
    return sum;
}

/* A child that makes calls is a fellow worker, whose steps are as much the program's job as these. */
static bool has_fellows(const ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    for (uint32_t i = 0; i < profile->sampled.count; i++) {
        const ss_sampled_process *process = &profile->sampled.items[i];
        if (i != context->run->phases.main_process && process->run == context->run->run && process->process != SS_NONE)
            return true;
    }
    return false;
}

static bool check(ss_rule_context *context) {
    const ss_site_times *beside = &context->run->phases.beside;
    if (context->usage->kind == SS_NONE || has_fellows(context)) return true;
    const crowding found = measure(context);
    if (found.lost_ns < fmax(least_lost_ns, least_lost_share * found.read_ns) ||
        found.children_ns < least_taken_share * found.cores * found.read_ns)
        return true;
    ss_add_doubt(context, "its own child processes keep the cores busy, and hold its steps up");
    const ss_site_time *row = beside->items;
    while (row != SS_END(*beside) && (row->frame == SS_NONE || !ss_is_work(row))) row++;
    return ss_add_finding(
        context,
        (ss_finding){.evidence = ss_result_format(
                         context->result,
                         "While the loop runs, the program's child processes use %.1f of its %s.%s The steps wait "
                         "for a core, and lose up to %s of their time.",
                         found.children_ns / found.read_ns, ss_plural_phrase(found.cores, "core").text,
                         row == SS_END(*beside) ? "" : " This is the slowest line beside the steps.",
                         ss_share_phrase(found.lost_ns / found.read_ns).text),
                     .frame = row == SS_END(*beside) ? SS_NONE : row->frame,
                     .speedup = found.read_ns / fmax(found.read_ns - found.lost_ns, 1),
                     .knock_on_ns = found.lost_elsewhere_ns,
                     .is_minor = found.lost_ns < major_lost_share * found.read_ns});
}

const ss_rule ss_rule_busy_children = {
    .name = "busy-children",
    .finds = "The program's own child processes, such as a multiprocessing.Pool, take the cores from its steps",
    .subject = SS_SUBJECT_THREADS,
    .scope = SS_WHOLE_RUN_ONLY,
    .precedence = SS_PRECEDENCE_TENSORS,
    .check = check,
    .gives_bound = true,
    /* Where the steps wait for what the children make, those need the cores more. */
    .yields_to = SS_NAMES("input-python", "python-gap"),
    .explains = SS_NAMES("few-threads", "control-deps", "tiny-ops", "gpu-idle"),
    .fix = "Give the children less to do, or run them less often. If their work can wait, start fewer than there are "
           "cores, and have each begin with `import os; os.nice(19)`, so that the steps go first.",
    .caution = "The children's results then come later.",
};
