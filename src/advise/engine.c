#include "advise/engine.h"

#include "advise/ranking.h"
#include "advise/rule_order.h"
#include "advise/text/forecast.h"
#include "advise/verdict.h"
#include "model/kind.h"

/* Of the run's work. A kind with less cannot hold a notable gain. */
static const double least_kind_share = 0.1;
enum { MOST_OTHER_KINDS = 4 };
/* Of the run's work. So much in kinds that were each too small to look at may hide a fault. */
static const double most_unjudged_share = 0.35;

typedef enum { MAIN_KIND, OTHER_KIND, REMAINDER } pass;

typedef struct ss_engine {
    ss_rule_order order;
    size_t current;                /* The place in `order` of the rule that is running. */
    bool has_major[SS_MOST_RULES]; /* By place: a finding above low severity. */
    bool has_any[SS_MOST_RULES];
    bool is_in_fallback;
    bool sees_whole_run; /* It was sampled, and the user did not narrow the question. */
    bool *claimed;
    bool *is_judged; /* By kind. */
    ss_run_costs costs;
    ss_gain_basis basis;
    double saved_ns; /* By the findings above low severity so far. */
    ss_advice *advice;
    const char *const *explained_rules; /* By a finding of its own. May be NULL. */
} ss_engine;

static ss_key key_of_line(const ss_profile *profile, uint32_t frame) {
    return SS_KEY(profile->frames.items[frame].file, (uint32_t)profile->frames.items[frame].line, 0);
}

static void claim_python(ss_rule_context *context, unsigned activities) {
    const ss_site_times *rows = &context->run->phases.sites;
    const ss_python_lines *lines = &context->usage->python;
    ss_map sampled = {0};
    for (const ss_python_line *line = lines->items; line != SS_END(*lines); line++) {
        if (activities & 1U << line->activity)
            context->result->failed |= !ss_map_put(&sampled, key_of_line(context->profile, line->frame), 0);
    }
    for (uint32_t i = 0; i < rows->count; i++) {
        const ss_site_time *row = &rows->items[i];
        context->chosen_sites[i] |= row->phase != SS_PHASE_SAVE && row->phase != SS_PHASE_SET_UP &&
                                    row->frame != SS_NONE &&
                                    ss_map_get(&sampled, key_of_line(context->profile, row->frame)) != SS_NONE;
    }
    ss_map_free(&sampled);
}

void ss_accept_sites(ss_rule_context *context) {
    ss_engine *engine = context->engine;
    for (uint32_t i = 0; i < engine->costs.phases.sites.count; i++) {
        if (context->chosen_sites[i]) engine->costs.unexplained_ns[i] = 0;
        context->chosen_sites[i] = false;
    }
}

/* Where most of the chosen sites' time would stay after the fix, that is left for later rules. */
static void leave_remainder(ss_rule_context *context, double saved_ns) {
    ss_run_costs *costs = &context->engine->costs;
    double chosen_ns = 0;
    for (uint32_t i = 0; i < costs->phases.sites.count; i++)
        chosen_ns += context->chosen_sites[i] ? costs->unexplained_ns[i] : 0;
    for (uint32_t i = 0; saved_ns < chosen_ns / 2 && i < costs->phases.sites.count; i++) {
        if (context->chosen_sites[i]) costs->unexplained_ns[i] *= 1 - saved_ns / chosen_ns;
        context->chosen_sites[i] = false;
    }
}

/* A small finding must not hide the lines beside it, nor a large cost at its own. */
static void claim(ss_rule_context *context, const ss_finding *finding, bool is_major) {
    ss_engine *engine = context->engine;
    const ss_rule *rule = finding->rule;
    for (uint32_t i = 0; rule->claims_ops && i < context->profile->ops.count; i++)
        engine->claimed[i] |= context->chosen[i];
    if (rule->claims_python && is_major) claim_python(context, rule->claims_python);
    if (!is_major) leave_remainder(context, fmax(finding->saved_ns, 0));
    ss_accept_sites(context);
}

static double chosen_start_up_ns(const ss_rule_context *context) {
    double ns = 0;
    for (uint32_t i = 0; i < context->run->phases.sites.count; i++) {
        if (context->chosen_sites[i] && ss_is_start_up(context->run->phases.sites.items[i].phase))
            ns += context->run->unexplained_ns[i];
    }
    return ns;
}

static bool has_calls_of(const ss_profile *profile, const ss_site_time *row, uint32_t kind) {
    return ss_is_call_phase(row->phase) && ss_same_line(profile, row->frame, profile->kinds.items[kind].frame) &&
           (row->phase == SS_PHASE_CALLS || ss_has_role(profile, kind, ss_phase_name(row->phase)));
}

/* Of the chosen sites, the time in the calls that lead the loop at hand. */
static double chosen_loop_ns(const ss_rule_context *context) {
    const uint32_t kind = context->usage->kind;
    double ns = 0;
    for (uint32_t i = 0; kind != SS_NONE && i < context->run->phases.sites.count; i++) {
        if (context->chosen_sites[i] && has_calls_of(context->profile, &context->run->phases.sites.items[i], kind))
            ns += context->run->unexplained_ns[i];
    }
    return ns;
}

static void complete_texts(const ss_rule_context *context, ss_finding *finding) {
    const ss_rule *rule = finding->rule;
    if (!finding->fix) finding->fix = ss_rule_fix(rule, context->framework.api);
    finding->fix = ss_spell_fix(finding->fix, context->framework, context->result);
    if (!finding->caution) finding->caution = rule->caution;
    if (!finding->line) finding->line = ss_line_text(context->result, context->profile, finding->frame);
    if (!finding->kind && rule->scope == SS_EACH_KIND)
        finding->kind = ss_text_at(context->profile, context->profile->kinds.items[context->usage->kind].name);
}

/* Rules measure in different ways, by samples, by traces and by the calls' times. Together they cannot save more than
 * there is. */
static void settle_saving(ss_engine *engine, ss_finding *finding, bool is_major) {
    finding->saved_ns = fmin(finding->saved_ns, fmax(engine->costs.work_ns - engine->saved_ns, 0));
    if (is_major) engine->saved_ns += finding->saved_ns;
    finding->saved_ns += finding->knock_on_ns;
}

bool ss_add_finding(ss_rule_context *context, ss_finding finding) {
    ss_engine *engine = context->engine;
    const ss_rule *rule = finding.rule = engine->order.rules[engine->current];
    const bool is_of_loop = !(finding.saved_ns > 0);
    finding.is_minor |= engine->is_in_fallback;
    finding.is_bound |= rule->gives_bound;
    engine->basis.start_up_ns = chosen_start_up_ns(context);
    const bool was_minor = finding.is_minor;
    ss_weigh_finding(&finding, &engine->basis);
    const bool is_major = ss_severity_of(&finding) > SS_LOW;
    if (!is_major && !was_minor && finding.gain >= SS_MEDIUM_GAIN)
        ss_add_doubt(context, "its loop looks slow, and is too short to judge. Record a longer run");
    if (!is_major && !(finding.gain >= SS_NOTABLE_GAIN) && !engine->is_in_fallback) {
        memset(context->chosen_sites, 0, engine->costs.phases.sites.count);
        return true;
    }
    engine->has_any[engine->current] = true;
    engine->has_major[engine->current] |= is_major;
    if (is_major && finding.explains) engine->explained_rules = finding.explains;
    /* A low bound may save nothing, and must not leave a later fix with nothing to save. */
    const bool takes_saving = !rule->blames_machine && finding.saved_ns > 0 && (is_major || !finding.is_bound);
    if (is_of_loop && takes_saving) engine->basis.loop_left_ns -= finding.saved_ns;
    if (!is_of_loop && is_major) engine->basis.loop_left_ns -= fmin(finding.saved_ns, chosen_loop_ns(context));
    claim(context, &finding, is_major);
    if (engine->sees_whole_run && !rule->blames_machine && finding.saved_ns > 0)
        settle_saving(engine, &finding, is_major);
    complete_texts(context, &finding);
    return SS_PUSH(engine->advice->findings, finding);
}

void ss_add_doubt(ss_rule_context *context, const char *doubt) {
    if (!context->engine->advice->doubt) context->engine->advice->doubt = doubt;
}

void ss_add_main_doubt(ss_rule_context *context, const char *doubt) { context->engine->advice->doubt = doubt; }

/* The first rule with a major finding to which the current one stands in this relation, or NULL. */
static const ss_rule *find_major(const ss_engine *engine, bool (*relation)(const ss_rule *, const ss_rule *)) {
    for (size_t i = 0; i < engine->current; i++) {
        if (engine->has_major[i] && relation(engine->order.rules[engine->current], engine->order.rules[i]))
            return engine->order.rules[i];
    }
    return NULL;
}

static bool is_due(const ss_rule_context *context, const ss_rule *rule, pass now) {
    const char *const *explained = context->engine->explained_rules;
    if (explained && ss_is_any(ss_bytes_of(rule->name), explained)) return false;
    const bool has_kind = context->usage->kind != SS_NONE;
    switch (rule->scope) {
        case SS_EACH_KIND: return now != REMAINDER && has_kind;
        case SS_MAIN_KIND: return now == MAIN_KIND && has_kind;
        case SS_ANY_INPUT: return now == MAIN_KIND;
        case SS_WHOLE_RUN_ONLY: break;
    }
    return context->engine->sees_whole_run &&
           now == (rule->precedence == SS_PRECEDENCE_REMAINDER ? REMAINDER : MAIN_KIND);
}

static bool run(ss_rule_context *context, bool (*check)(ss_rule_context *)) {
    memset(context->chosen, 0, context->profile->ops.count);
    memset(context->chosen_sites, 0, context->run->phases.sites.count);
    const ss_rule *cause = find_major(context->engine, ss_rule_partly_yields);
    context->is_partly_explained = cause != NULL;
    context->partial_cause = cause ? cause->name : NULL;
    return check(context);
}

static bool run_rules(ss_rule_context *context, pass now) {
    ss_engine *engine = context->engine;
    for (engine->current = 0; engine->current < engine->order.count; engine->current++) {
        const ss_rule *rule = engine->order.rules[engine->current];
        /* What explains one kind's time says nothing of another's. */
        if (now == OTHER_KIND && rule->scope == SS_EACH_KIND) engine->has_major[engine->current] = false;
        if (is_due(context, rule, now) && !find_major(engine, ss_rule_yields) && !run(context, rule->check))
            return false;
    }
    return true;
}

static bool has_major_finding(const ss_advice *advice) {
    for (const ss_finding *finding = advice->findings.items; finding != SS_END(advice->findings); finding++) {
        if (ss_severity_of(finding) > SS_LOW) return true;
    }
    return false;
}

static bool run_fallbacks(ss_rule_context *context) {
    ss_engine *engine = context->engine;
    if (has_major_finding(engine->advice) || context->usage->kind == SS_NONE) return true;
    engine->is_in_fallback = true;
    for (engine->current = 0; engine->current < engine->order.count; engine->current++) {
        const ss_rule *rule = engine->order.rules[engine->current];
        if (rule->fallback && !engine->has_any[engine->current] && !run(context, rule->fallback)) return false;
    }
    return true;
}

/* Points the context at one kind's measures. The caller frees the forecast, also on failure. */
static bool turn_to(ss_rule_context *context, const ss_measures *measures, ss_forecast *forecast) {
    const ss_usage *usage = &measures->usage;
    const ss_amounts all = ss_all_amounts(context->profile, measures->totals);
    context->usage = usage;
    context->totals = measures->totals;
    context->memory = &measures->memory;
    context->forecast = forecast;
    context->op_ns = all.total_ns - all.wait_ns;
    context->framework = ss_framework_of(context->profile, usage->kind);
    if (usage->kind == SS_NONE) return true;
    context->engine->is_judged[usage->kind] = true;
    for (uint32_t i = 0; i < usage->selection->companions.count; i++)
        context->engine->is_judged[usage->selection->companions.items[i].kind] = true;
    return ss_forecast_open(forecast, usage);
}

static void begin_loop(ss_rule_context *context) {
    ss_engine *engine = context->engine;
    context->loop_ns = engine->basis.loop_ns = engine->basis.loop_left_ns = ss_loop_ns(&engine->costs, context->usage);
}

static bool is_explained(const ss_rule_context *context, uint32_t kind) {
    const ss_run_costs *costs = context->run;
    for (uint32_t i = 0; i < costs->phases.sites.count; i++) {
        if (costs->unexplained_ns[i] == 0 && has_calls_of(context->profile, &costs->phases.sites.items[i], kind))
            return true;
    }
    return false;
}

static bool is_unjudged(const ss_rule_context *context, uint32_t id) {
    const ss_kind *kind = &context->profile->kinds.items[id];
    return !context->is_judged[id] && !kind->auxiliary && kind->run == context->run->run;
}

static double unjudged_ns(const ss_rule_context *context) {
    double ns = 0;
    for (uint32_t i = 0; i < context->profile->kinds.count; i++)
        ns += is_unjudged(context, i) ? ss_kind_ns(context->run, context->profile, i) : 0;
    return ns;
}

/* The slowest that is large and has not been looked at, or SS_NONE. */
static uint32_t next_kind(const ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    uint32_t slowest = SS_NONE;
    double most_ns = least_kind_share * context->run->work_ns;
    for (uint32_t i = 0; i < profile->kinds.count; i++) {
        const double ns = ss_kind_ns(context->run, profile, i);
        if (!is_unjudged(context, i) || ns <= most_ns || is_explained(context, i)) continue;
        slowest = i;
        most_ns = ns;
    }
    return slowest;
}

static bool judge_other_kind(ss_rule_context context, uint32_t kind) {
    ss_selection selection;
    ss_measures measures = {0};
    ss_forecast forecast = {0};
    bool ok = ss_select_kind(&selection, context.profile, kind);
    selection.is_default = selection.is_alone = true;
    ok = ok && ss_measure_all(&selection, 0, &measures) && turn_to(&context, &measures, &forecast);
    if (ok) begin_loop(&context);
    ok = ok && run_rules(&context, OTHER_KIND);
    if (ok) ss_add_doubt(&context, ss_doubt_about_steps(&measures.usage, context.result));
    ss_forecast_free(&forecast);
    ss_measures_free(&measures);
    ss_selection_free(&selection);
    return ok;
}

static bool judge_run(ss_rule_context *context) {
    ss_engine *engine = context->engine;
    begin_loop(context);
    ss_add_doubt(context, ss_doubt_about_gpus(context->usage, context->result));
    ss_add_doubt(context, ss_doubt_about_run(context->profile, context->run, context->usage->kind, context->result));
    ss_add_doubt(context, ss_doubt_about_steps(context->usage, context->result));
    if (engine->basis.is_kind_alone) ss_add_doubt(context, "only a part of the run was asked about");
    if (!run_rules(context, MAIN_KIND)) return false;
    const ss_gain_basis of_main_kind = engine->basis;
    uint32_t kind;
    for (int i = 0; engine->sees_whole_run && i < MOST_OTHER_KINDS && (kind = next_kind(context)) != SS_NONE; i++) {
        if (!judge_other_kind(*context, kind)) return false;
    }
    if (engine->sees_whole_run && next_kind(context) != SS_NONE)
        ss_add_doubt(context, "it has more large kinds of call than were checked. Ask about each with --kind");
    engine->basis = of_main_kind;
    if (!run_rules(context, REMAINDER)) return false;
    if (engine->sees_whole_run && unjudged_ns(context) > most_unjudged_share * context->run->work_ns)
        ss_add_doubt(context, "much of it is in kinds of call that were not checked. Ask about each with --kind");
    return run_fallbacks(context);
}

bool ss_advise(const ss_measures *measures, ss_result *result, ss_advice *advice) {
    const ss_selection *selection = measures->usage.selection;
    const ss_profile *profile = selection->profile;
    ss_forecast forecast = {0};
    ss_leaks leaks = {0};
    ss_engine engine = {
        .order = ss_order_rules(),
        .claimed = SS_NEW_ARRAY(bool, profile->ops.count),
        .is_judged = SS_NEW_ARRAY(bool, profile->kinds.count),
        .basis = {.costs = &engine.costs, .is_kind_alone = selection->is_alone || !selection->is_default},
        .advice = advice};
    bool ok = ss_measure_run_costs(selection, &engine.costs);
    engine.sees_whole_run = engine.costs.phases.wall_ns != SS_UNKNOWN && !engine.basis.is_kind_alone;
    ss_rule_context context = {.profile = profile,
                               .run = &engine.costs,
                               .leaks = &leaks,
                               .result = result,
                               .claimed = engine.claimed,
                               .is_judged = engine.is_judged,
                               .chosen = SS_NEW_ARRAY(bool, profile->ops.count),
                               .chosen_sites = SS_NEW_ARRAY(bool, engine.costs.phases.sites.count),
                               .engine = &engine};
    ok = ok && engine.claimed && engine.is_judged && context.chosen && context.chosen_sites &&
         turn_to(&context, measures, &forecast) &&
         ss_find_leaks(profile, measures->usage.kind, measures->memory.given_limit_bytes, &leaks) &&
         judge_run(&context) && ss_rank_findings(advice->findings.items, advice->findings.count);
    advice->wall_ns = engine.costs.phases.wall_ns;
    advice->verdict = has_major_finding(advice) ? SS_PROBLEMS : advice->doubt ? SS_UNKNOWN_HEALTH : SS_HEALTHY;
    if (forecast.flaw && advice->findings.count && selection->step_count)
        ss_result_note(result,
                       "Gains are rough, and parallelism was not checked, because this trace cannot be replayed: %s.",
                       ss_flaw_text(forecast.flaw));
    ss_forecast_free(&forecast);
    ss_run_costs_free(&engine.costs);
    free(leaks.found.items);
    free(engine.claimed);
    free(engine.is_judged);
    free(context.chosen);
    free(context.chosen_sites);
    return ok;
}
