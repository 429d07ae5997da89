/* eager-ops: ops that run one by one, and take longer to dispatch than to compute. */
#include "advise/chosen_sites.h"
#include "advise/rules/calls/eager_stacks.h"
#include "advise/rules/calls/iteration.h"

/* Of the time in eager ops. Tiny ones spend a third or a half of it in Python, and large ones a few percent. */
static const double least_dispatch_share = 0.15;
/* Of the run's work. */
static const double least_work_share = 0.2;
/* Less is a few dozen samples, and any model's first call takes as long. */
static const double least_eager_ns = 2e8;
/* The runtime's own dispatch looks like a kernel to a sample. With it, dispatch is at most this many times Python's. */
static const double most_dispatch_ratio = 6;
/* Of the time in kernels. With so much in products, the ops are a model's ordinary work. */
static const double useful_product_share = 0.4;
/* Of a site's samples. Between its ops, a line of tiny ones runs Python of its own. */
static const double least_site_share = 1. / 3;

typedef struct {
    double ns[SS_EAGER_WORK_COUNT];
} eager_time;

static double kernel_ns(const eager_time *time) { return time->ns[SS_EAGER_KERNEL] + time->ns[SS_EAGER_PRODUCT]; }
static double eager_ns(const eager_time *time) { return time->ns[SS_EAGER_DISPATCH] + kernel_ns(time); }

/* A tape's gradient is recorded as a call, but its ops are eager. */
static bool may_be_eager(const ss_profile *profile, const ss_stack_sample *sample) {
    const ss_context *inside = &profile->contexts.items[sample->context];
    const ss_phase phase = profile->sites.items[sample->site].phase;
    return (phase == SS_PHASE_LOAD || phase == SS_PHASE_PYTHON || ss_is_call_phase(phase)) &&
           (!inside->identity || ss_is(ss_bytes_at(profile, inside->name), "GradientTape.gradient"));
}

/* Sums the main thread's samples, in all and by row of the run's sites. */
static bool sum_samples(const ss_rule_context *context, eager_time *all, eager_time *by_row) {
    const ss_profile *profile = context->profile;
    const ss_site_times *rows = &context->run->phases.sites;
    ss_map row_by_site = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < rows->count; i++)
        ok = ss_map_put(&row_by_site, SS_KEY(rows->items[i].frame, rows->items[i].inside, rows->items[i].phase), i);
    SS_EACH(look, profile->sampled.items[context->run->phases.main_process].looks) {
        SS_EACH(i, profile->looks.items[look].samples) {
            const ss_stack_sample *sample = &profile->stack_samples.items[i];
            if (sample->thread != 0) continue;
            const ss_site *site = &profile->sites.items[sample->site];
            const uint32_t row = ss_map_get(&row_by_site, SS_KEY(site->frame, site->inside, site->phase));
            if (row == SS_NONE || context->run->unexplained_ns[row] == 0) continue;
            ss_eager_work work = ss_eager_work_at(profile, sample->frame, site->frame);
            if (work != SS_EAGER_GRAPH && !may_be_eager(profile, sample)) work = SS_EAGER_NOT;
            all->ns[work] += (double)sample->weight_ns;
            by_row[row].ns[work] += (double)sample->weight_ns;
        }
    }
    ss_map_free(&row_by_site);
    return ok;
}

static bool choose_eager_sites(ss_rule_context *context, eager_time *all) {
    const uint32_t count = context->run->phases.sites.count;
    eager_time *by_row = SS_NEW_ARRAY(eager_time, count);
    const bool ok = by_row && sum_samples(context, all, by_row);
    for (uint32_t i = 0; ok && i < count; i++) {
        const double ns = eager_ns(&by_row[i]);
        context->chosen_sites[i] = ns > 0 && ns >= least_site_share * (ns + by_row[i].ns[SS_EAGER_NOT]);
    }
    free(by_row);
    return ok;
}

static bool may_switch(ss_bytes code) {
    return ss_contains_any(code, SS_NAMES("run_eagerly=", "run_eagerly =", "run_functions_eagerly(")) &&
           !ss_contains_any(code, SS_NAMES("eagerly=False", "eagerly = False", "eagerly=None", "eagerly(False"));
}

/* The line that turned tf.function off, or SS_NONE. One that is given a variable counts only if Keras's own loop is
 * what runs eagerly. */
static uint32_t find_switch(const ss_profile *profile, bool is_in_keras) {
    for (const ss_context *entry = profile->contexts.items; entry != SS_END(profile->contexts); entry++) {
        const uint32_t frame = entry->site == SS_NONE ? SS_NONE : profile->sites.items[entry->site].frame;
        const ss_bytes code = ss_code_at(profile, frame);
        if (may_switch(code) &&
            (is_in_keras || ss_contains_any(code, SS_NAMES("eagerly=True", "eagerly = True", "eagerly(True"))))
            return frame;
    }
    return SS_NONE;
}

static bool takes_one_row(ss_bytes code) {
    return ss_contains_any(code, SS_NAMES("[None]", "[None,", "newaxis", "expand_dims(", "reshape(1,", "+ 1]", "+1]"));
}

static void choose_fix(const ss_rule_context *context, const ss_chosen_sites *sites, ss_finding *finding) {
    const ss_profile *profile = context->profile;
    const bool is_in_keras = ss_starts_with(ss_bytes_at(profile, sites->slowest->inside), "Model.fit");
    const uint32_t switched_at = find_switch(profile, is_in_keras);
    if (switched_at != SS_NONE) {
        finding->frame = switched_at;
        finding->fix = ss_contains(ss_code_at(profile, switched_at), "run_functions_eagerly")
                           ? "Take this line out. It makes every tf.function run as plain Python, for debugging."
                           : "Take run_eagerly out of this call. It makes each step run as plain Python, for "
                             "debugging.";
    } else if (is_in_keras) {
        finding->fix = "Keras runs this model's steps eagerly. Look for run_eagerly, run_functions_eagerly or a layer "
                       "with dynamic=True, and take it out.";
    } else if (takes_one_row(ss_code_at(profile, sites->frame))) {
        finding->fix = "This line seems to take one row at a time. Run it once on all the rows, as in `model(x)`. If "
                       "each row needs the result of the one before, put the loop's body in a function with "
                       "@tf.function, and pass it tensors.";
    } else if (!ss_is(ss_bytes_at(profile, profile->frames.items[sites->frame].function), "<module>")) {
        finding->fix =
            ss_result_format(context->result,
                             "If %s makes one step, put @tf.function above its def, and pass it tensors, not "
                             "Python numbers. If it holds the loop, move the loop's body into such a function. "
                             "If that loop goes over the elements of a tensor, work on the whole tensor.",
                             ss_text_at(profile, profile->frames.items[sites->frame].function));
    }
}

static bool add_finding(ss_rule_context *context, const eager_time *time) {
    ss_chosen_sites sites;
    if (!ss_sum_chosen_sites(context, &sites)) return false;
    if (!sites.slowest || sites.total_ns < least_work_share * context->run->work_ns) return true;
    const double dispatch_share = time->ns[SS_EAGER_DISPATCH] / eager_ns(time);
    ss_finding finding = {
        .evidence = ss_result_format(
            context->result,
            "Lines that run ops eagerly, one by one, take %s, %s of the run. Samples put %s of the ops' time in the "
            "Python that dispatches them. The slowest line is %s, with %s.",
            ss_time_phrase(sites.total_ns).text, ss_share_phrase(sites.share).text,
            ss_share_phrase(dispatch_share).text, ss_line_text(context->result, context->profile, sites.frame),
            ss_time_phrase(sites.line_ns).text),
        .frame = sites.frame,
        .saved_ns = sites.total_ns * fmin(most_dispatch_ratio * dispatch_share, 1),
        .is_once = sites.slowest->phase == SS_PHASE_LOAD};
    choose_fix(context, &sites, &finding);
    return ss_add_finding(context, finding);
}

static bool check(ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    if (profile->calls.count && profile->calls.items[0].graph_nodes != SS_UNKNOWN) return true;
    eager_time time = {0};
    if (!choose_eager_sites(context, &time)) return false;
    /* The Python that builds a graph is the same as that which dispatches. */
    if (eager_ns(&time) < least_eager_ns || time.ns[SS_EAGER_GRAPH] > eager_ns(&time) / 2) return true;
    if (time.ns[SS_EAGER_DISPATCH] >= least_dispatch_share * eager_ns(&time)) return add_finding(context, &time);
    if (time.ns[SS_EAGER_PRODUCT] >= useful_product_share * kernel_ns(&time)) ss_accept_sites(context);
    return true;
}

const ss_rule ss_rule_eager_ops = {
    .name = "eager-ops",
    .finds = "Much of the run goes to dispatching small ops that run eagerly, outside any tf.function",
    .subject = SS_SUBJECT_RUN,
    .scope = SS_WHOLE_RUN_ONLY,
    .precedence = SS_PRECEDENCE_HOST,
    .check = check,
    .gives_bound = true,
    .yields_to = SS_NAMES("graph-growth"),
    .fix = "Put the body of the loop in one function with @tf.function, made once before the loop, and pass it "
           "tensors, not Python numbers. If the loop goes over the elements of a tensor, work on the whole tensor in "
           "its place.",
    .caution = "In a tf.function, Python code such as a print or a NumPy call runs only once.",
};
