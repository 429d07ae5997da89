/* costly-line: a large cost that no other rule explains. */
#include "advise/habits.h"
#include "model/kind.h"

/* Of the run's work. A line with less, and a phase with less, gain under a quarter even if they went away. */
static const double least_share = 0.2;
/* Building, setting up and saving have rules that found no fault in them, so they must take longer to be a finding. */
static const double least_checked_ns = 3e9;
static const double least_checked_share = 0.6;
/* Anyone notices a wait this long, even in a longer run. */
static const double long_wait_ns = 1e10;
enum { MOST_FINDINGS = 3 };

/* Whether the step's rules have looked at the row's calls. */
static bool is_judged(const ss_rule_context *context, const ss_site_time *row) {
    const ss_profile *profile = context->profile;
    for (const ss_site *site = profile->sites.items; site != SS_END(profile->sites); site++) {
        if (site->frame == row->frame && site->phase == row->phase && site->kind != SS_NONE &&
            context->is_judged[site->kind] && profile->kinds.items[site->kind].step_count > 0)
            return true;
    }
    return false;
}

static void choose(ss_rule_context *context, ss_phase phase) {
    const ss_run_costs *run = context->run;
    for (uint32_t i = 0; i < run->phases.sites.count; i++) {
        const ss_site_time *row = &run->phases.sites.items[i];
        const bool is_large = run->unexplained_ns[i] >= least_share * run->work_ns;
        context->chosen_sites[i] =
            row->phase == phase && (!ss_is_call_phase(phase) || (is_large && !is_judged(context, row)));
    }
}

static const char *describe(const ss_rule_context *context, const ss_chosen_sites *sites, double function_ns) {
    const ss_site_time *row = sites->slowest;
    ss_text text = {0};
    ss_text_format(&text, "This line takes %s, %s of the run", ss_time_phrase(sites->line_ns).text,
                   ss_share_phrase(sites->line_ns / (double)context->run->phases.wall_ns).text);
    if (row->inside) ss_text_format(&text, ", inside %s", ss_text_at(context->profile, row->inside));
    if (row->count != SS_UNKNOWN)
        ss_text_format(&text, ", which it enters %s", ss_plural_phrase(row->count, "time").text);
    if (function_ns >= (1 + least_share) * sites->line_ns)
        ss_text_format(&text, ". The lines of %s take %s together",
                       ss_text_at(context->profile, context->profile->frames.items[sites->frame].function),
                       ss_time_phrase(function_ns).text);
    ss_text_format(&text, ". Its phase is %s", ss_phase_name(row->phase));
    if (sites->total_ns >= (1 + least_share) * function_ns)
        ss_text_format(&text, ", whose unexplained lines take %s together", ss_time_phrase(sites->total_ns).text);
    ss_text_put(&text, ".");
    return ss_result_take(context->result, &text);
}

/* With no calls, nothing tells a loop of eager ops from work that is done once. */
static bool is_paid_once(const ss_rule_context *context, const ss_site_time *row) {
    const bool may_loop = row->phase == SS_PHASE_PYTHON && context->run->repetition.calls == 0;
    return !may_loop && !ss_row_recurs(context, (uint32_t)(row - context->run->phases.sites.items));
}

static bool is_costly(const ss_rule_context *context, const ss_chosen_sites *sites, double function_ns) {
    const ss_phase phase = sites->slowest->phase;
    /* Calls that were not traced may be useful work. */
    if (ss_is_call_phase(phase)) return false;
    if (phase != SS_PHASE_LOAD && phase != SS_PHASE_PYTHON)
        return sites->total_ns >= fmax(least_checked_ns, least_checked_share * context->run->work_ns);
    if (is_paid_once(context, sites->slowest)) return ss_is_costly_once(context, sites->total_ns);
    return ss_is_costly_habit(context, sites->total_ns) && function_ns >= least_share * sites->total_ns;
}

/* NULL for a line that shows nothing. */
static const char *hint_for(const ss_rule_context *context, const ss_site_time *row) {
    const ss_bytes code = ss_statement_at(context, row->frame);
    if (ss_contains(code, "sleep(")) return "This line sleeps. Remove it, or wait for the event itself.";
    if (ss_contains_any(code, SS_NAMES("pickle.dump", "deepcopy(", "json.dump", "np.save")))
        return "This line copies or writes all that it is given. Run it less often, or give it only what is new.";
    if (ss_contains(code, "gc.collect("))
        return "Each collection goes through all of Python's objects, TensorFlow's too. Remove it, or run it rarely.";
    return NULL;
}

static bool add_finding(ss_rule_context *context) {
    ss_chosen_sites sites;
    double function_ns;
    if (!ss_sum_by_function(context, &sites, &function_ns)) return false;
    const ss_site_time *row = sites.slowest;
    if (!row) return true;
    if (ss_is_call_phase(row->phase))
        ss_add_doubt(context, "much of it is in calls that were not traced. Record with --skip 0 --count 3");
    else if (ss_is_costly_once(context, sites.total_ns) && sites.total_ns > context->run->work_ns / 2)
        ss_add_doubt(context, "most of it is outside the steps. Record a longer run");
    else if (row->phase == SS_PHASE_PYTHON && ss_is_costly_habit(context, sites.total_ns))
        ss_add_doubt(context, function_ns < least_share * sites.total_ns
                                  ? "much of it is Python, spread over many lines. `stepscope phases` lists them"
                                  : "much of it is Python. `stepscope phases` lists those lines");
    else if (row->phase == SS_PHASE_PYTHON && sites.total_ns > context->run->work_ns / 2)
        ss_add_doubt(context, "most of it is Python, and it is too short to judge. Record a longer run");
    const bool is_once = is_paid_once(context, row);
    const char *hint = hint_for(context, row);
    if (is_once && !hint && ss_is_ordinary_once(sites.total_ns)) return true;
    return ss_add_finding(context, (ss_finding){.evidence = describe(context, &sites, function_ns),
                                                .fix = hint,
                                                .frame = sites.frame,
                                                .saved_ns = sites.total_ns,
                                                .is_once = is_once,
                                                .is_minor = !is_costly(context, &sites, function_ns)});
}

/* Nothing shows that loading, building and setting up are needed, as the machine's limits do for ops. */
static void doubt_start_up(ss_rule_context *context) {
    const double ns = context->run->work_ns - context->run->recurring_ns;
    if ((ns >= least_checked_ns && ss_is_costly_once(context, ns)) ||
        (ns >= long_wait_ns && ns >= least_share * context->run->work_ns))
        ss_add_doubt(context, ss_result_format(context->result,
                                               "it takes %s to load, build and set up, which may or may not be needed. "
                                               "`stepscope phases` lists those lines",
                                               ss_time_phrase(ns).text));
}

/* Importing TensorFlow takes a few seconds, and is no part of the run's work. */
static void doubt_imports(ss_rule_context *context) {
    const ss_run_phases *phases = &context->run->phases;
    const double ns = (double)phases->phase_ns[SS_PHASE_IMPORT];
    if (ns >= 2 * long_wait_ns && ns >= least_share * (double)phases->wall_ns)
        ss_add_doubt(context, ss_result_format(context->result,
                                               "its imports take %s, as they can from a network's disk. `stepscope "
                                               "phases` has their lines",
                                               ss_time_phrase(ns).text));
}

static bool check_lines(ss_rule_context *context) {
    bool is_done[SS_PHASE_COUNT] = {0};
    for (int found = 0; found < MOST_FINDINGS; found++) {
        ss_chosen_sites largest = {.total_ns = least_share * context->run->work_ns};
        for (ss_phase phase = SS_PHASE_LOAD; phase < SS_PHASE_STEPSCOPE; phase++) {
            ss_chosen_sites sites;
            choose(context, phase);
            if (!ss_sum_chosen_sites(context, &sites)) return false;
            if (!is_done[phase] && sites.slowest && sites.total_ns > largest.total_ns) largest = sites;
        }
        if (!largest.slowest) return true;
        is_done[largest.slowest->phase] = true;
        choose(context, largest.slowest->phase);
        if (!add_finding(context)) return false;
    }
    return true;
}

static bool check(ss_rule_context *context) {
    if (!check_lines(context)) return false;
    doubt_start_up(context);
    doubt_imports(context);
    return true;
}

const ss_rule ss_rule_costly_line = {
    .name = "costly-line",
    .finds = "A line takes much of the run, and no other rule knows why",
    .subject = SS_SUBJECT_RUN,
    .scope = SS_WHOLE_RUN_ONLY,
    .precedence = SS_PRECEDENCE_REMAINDER,
    .check = check,
    .gives_bound = true,
    .fix = "stepscope knows no fix for this. Ask whether the line has to run so often, and on so much. `stepscope "
           "phases` lists the other lines.",
};
