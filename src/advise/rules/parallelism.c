/* control-deps and few-threads: independent work that runs one after another. */
#include "advise/chosen_ops.h"
#include "advise/text/forecast.h"
#include "advise/thread_settings.h"
#include "analyze/time/stalls.h"
#include "model/op.h"

/* A step whose ops overlap a little gains a little from anything, which says nothing is wrong with it. */
static const double least_gain = 1.1;
/* Where the input does not say. Any machine has so many. */
enum { ASSUMED_CORES = 2 };
/* To resize the second pool too, it must give this much more. */
static const double least_further_gain = 1.1;
/* Of the cores. A program that uses more has none to spare. */
static const double most_used_share = 0.8;

static int64_t threads_to_try(const ss_forecast *forecast) {
    return isnan(forecast->cores) ? ASSUMED_CORES : ss_max(ss_round(forecast->cores), 1);
}

/* Chooses the ops that were held up for this reason, and sets `*worst` to the one that waited longest. */
static bool choose_stalled(ss_rule_context *context, ss_stall_reason reason, uint32_t *worst, int64_t *waited_ns) {
    const ss_dependencies *graph = &context->forecast->steps[0].replay.graph;
    ss_stalls stalls;
    const bool ok = ss_find_stalls(graph, &stalls);
    *worst = SS_NONE;
    for (uint32_t i = stalls.count; ok && i-- > 0;) {
        if (stalls.items[i].reason != reason) continue;
        *worst = graph->tasks.items[stalls.items[i].task].op;
        *waited_ns = stalls.items[i].waited_ns;
        context->chosen[*worst] = true;
    }
    free(stalls.items);
    return ok;
}

static const char *describe_gain(const ss_rule_context *context) {
    return ss_core_gain_text(context->forecast->core_gain, context->result);
}

static bool check_control_deps(ss_rule_context *context) {
    const ss_forecast *forecast = context->forecast;
    uint32_t worst = SS_NONE;
    int64_t waited_ns = 0;
    if (forecast->flaw || !forecast->steps[0].replay.graph.has_users_controls) return true;
    if (!choose_stalled(context, SS_STALLED_BY_CONTROL, &worst, &waited_ns)) return false;
    if (worst == SS_NONE) return true;
    const int64_t threads = ss_max(threads_to_try(forecast), forecast->cpu_threads);
    ss_prediction freed;
    ss_prediction threaded;
    ss_chosen_ops ops;
    if (!ss_predict(forecast, (ss_scenario){.step = {.drops_users_controls = true, .threads = threads}}, &freed) ||
        !ss_predict(forecast, (ss_scenario){.step.threads = threads}, &threaded) || !ss_sum_chosen(context, &ops))
        return false;
    if (freed.speedup < least_gain * fmax(threaded.speedup, 1)) return true;
    const bool lacks_threads = forecast->pools.inter_op.threads && forecast->pools.inter_op.threads < threads;
    const char *more_threads = lacks_threads ? ss_setting_fix(context, (ss_pool_change){.inter_op = threads}) : "";
    return ss_add_finding(
        context,
        (ss_finding){.evidence = ss_result_format(
                         context->result,
                         "Control edges make independent branches run one after another: %s had its data %s "
                         "before it was let go. %s",
                         ss_name_of(context, worst).data, ss_duration_phrase(waited_ns).text, describe_gain(context)),
                     .fix = ss_result_format(context->result,
                                             "Build the branches outside the block of tf.control_dependencies, "
                                             "and join them afterwards with tf.group or tf.add_n.%s%s",
                                             lacks_threads ? " They need more threads too. " : "", more_threads),
                     .ops = ops.names,
                     .frame = ss_control_frame_of(&context->profile->ops.items[worst]),
                     .speedup = freed.speedup});
}

const ss_rule ss_rule_control_deps = {
    .name = "control-deps",
    .finds = "The program's own control edges make independent ops run one after another",
    .subject = SS_SUBJECT_THREADS,
    .precedence = SS_PRECEDENCE_SCHEDULING,
    .check = check_control_deps,
    .claims_ops = true,
    .caution = "If the edges order reads and writes of a variable, results change. Branches that overlap also need "
               "their memory at the same time.",
};

/* Of the pools that are smaller than the cores, those that are worth enlarging. */
static bool choose_change(const ss_rule_context *context, ss_pool_change *best, double *best_speedup) {
    const ss_forecast *forecast = context->forecast;
    const int64_t threads = threads_to_try(forecast);
    const int64_t inter_op = !forecast->flaw && forecast->cpu_threads && forecast->cpu_threads < threads ? threads : 0;
    const int64_t intra_op =
        forecast->pools.intra_op.threads && forecast->pools.intra_op.threads < threads ? threads : 0;
    const ss_pool_change changes[] = {{inter_op, 0}, {0, intra_op}, {inter_op, intra_op}};
    *best = (ss_pool_change){0};
    *best_speedup = 1;
    for (size_t i = 0; i < SS_COUNT(changes) - !(inter_op && intra_op); i++) {
        double speedup = NAN;
        if ((changes[i].inter_op || changes[i].intra_op) && !ss_predict_pools(context, changes[i], &speedup))
            return false;
        if (!(speedup > *best_speedup * (changes[i].inter_op && changes[i].intra_op ? least_further_gain : 1)))
            continue;
        *best = changes[i];
        *best_speedup = speedup;
    }
    return true;
}

static const char *describe_lack(const ss_rule_context *context, ss_pool_change change, const ss_chosen_ops *ops) {
    const ss_forecast *forecast = context->forecast;
    const double cores_used = context->usage->machine.cores_used;
    ss_text text = {0};
    if (change.inter_op)
        ss_text_format(&text, "No more than %s ran at once, though others were ready. ",
                       ss_plural_phrase(forecast->cpu_threads, "op").text);
    if (change.intra_op && ops->heaviest != SS_NONE) {
        const ss_amounts *heaviest = &context->totals[ops->heaviest].amounts;
        ss_text_format(&text, "Each op has only %s, even %s, which takes %s. ",
                       ss_plural_phrase(forecast->pools.intra_op.threads, "thread").text,
                       ss_name_of(context, ops->heaviest).data,
                       ss_time_phrase((double)heaviest->total_ns / (double)heaviest->executions).text);
    }
    if (!isnan(forecast->cores + cores_used))
        ss_text_format(&text, "The program used %.2f of %g cores. ", cores_used, forecast->cores);
    ss_text_format(&text, "%s%s", describe_gain(context), ss_setting_origin(context, change));
    return ss_result_take(context->result, &text);
}

static bool check_few_threads(ss_rule_context *context) {
    ss_pool_change change;
    double speedup;
    if (context->usage->machine.cores_used > most_used_share * context->forecast->cores) return true;
    if (!choose_change(context, &change, &speedup)) return false;
    if (speedup < least_gain) return true;
    uint32_t worst;
    int64_t waited_ns;
    for (uint32_t i = 0; change.intra_op && i < context->profile->ops.count; i++)
        context->chosen[i] = context->totals[i].amounts.flops > 0 ||
                             (ss_is_unexplained(context, i) && ss_traits_of(context, i).is_product);
    ss_chosen_ops ops;
    return (!change.inter_op || choose_stalled(context, SS_STALLED_BY_THREADS, &worst, &waited_ns)) &&
           ss_sum_chosen(context, &ops) &&
           ss_add_finding(context, (ss_finding){.evidence = describe_lack(context, change, &ops),
                                                .fix = ss_setting_fix(context, change),
                                                .ops = ops.names,
                                                .frame = ss_setting_frame(context, change),
                                                .speedup = speedup});
}

const ss_rule ss_rule_few_threads = {
    .name = "few-threads",
    .finds = "Ops wait for a thread, or large ones get only a few, while cores are free",
    .subject = SS_SUBJECT_THREADS,
    .precedence = SS_PRECEDENCE_SCHEDULING,
    .check = check_few_threads,
    .yields_to = SS_NAMES("control-deps"),
    .caution = "Sums, and ops that race on a variable, can run in another order, so runs may no longer repeat exactly.",
};
