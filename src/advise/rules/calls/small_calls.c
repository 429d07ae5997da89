/* small-calls: many calls, each of which does too little to be worth what a call costs. */
#include "advise/chosen_ops.h"
#include "advise/rules/calls/call_work.h"
#include "advise/rules/calls/iteration.h"
#include "advise/rules/calls/python_gap.h"
#include "model/kind.h"

/* Fewer calls are too few to join. A batch of the usual size needs many more, since it is nobody's mistake. */
enum { FEWEST_CALLS = 100, FEWEST_USUAL_CALLS = 1000, USUAL_BATCH = 64 };
/* A call that is nearly all overhead takes no longer than this. A longer one is slow because of its many ops. */
static const double longest_empty_call_ns = 1.5e6;
/* Of a call: what it costs whatever its batch. The second is for batches that people also choose on purpose. */
static const double least_fixed_share = 0.5;
static const double clear_fixed_share = 0.75;
/* Of an iteration, for the fixed costs of its small calls; and for a library's Python around calls of any size. */
static const double least_iteration_share = 1. / 3;
static const double least_around_share = 0.5;
/* The share is an estimate, so it is never shown as all. */
static const double most_shown_share = 0.99;
/* No processor does better, so a gain that leaves the products this rate is a bound. */
static const double most_flops_per_ns = 1000;
/* A loop of Keras's is set up for too little if it makes at most so many calls. */
enum { MOST_CALLS_PER_ENTRY = 4, FEWEST_ENTRIES = 10 };

typedef struct {
    uint32_t kind;
    ss_call_work work;
    double calls;        /* In an iteration, as are the times. */
    double ns, fixed_ns; /* With the library's Python around them. */
    ss_bytes entry;      /* The function of a library's that makes them, such as "Model.fit", or empty. */
    bool is_entered_often;
} small_call;

static void find_entry(const ss_profile *profile, small_call *call) {
    int64_t entries = 0;
    call->entry = SS_NO_BYTES;
    for (const ss_context *one = profile->contexts.items; one != SS_END(profile->contexts); one++) {
        if (one->kind != call->kind || one->parent == SS_NONE) continue;
        const ss_context *outer = &profile->contexts.items[one->parent];
        if (outer->parent == SS_NONE || outer->count <= entries) continue;
        entries = outer->count;
        call->entry = ss_bytes_at(profile, outer->name);
    }
    call->is_entered_often = ss_is_any(call->entry, SS_NAMES("Model.fit", "Model.evaluate", "Model.predict")) &&
                             entries >= FEWEST_ENTRIES &&
                             profile->kinds.items[call->kind].call_count / MOST_CALLS_PER_ENTRY <= entries;
}

static small_call describe_call(const ss_rule_context *context, uint32_t kind) {
    const ss_usage *usage = context->usage;
    small_call call = {.kind = kind, .work.batch = SS_UNKNOWN, .calls = ss_calls_in_iteration(context, kind)};
    call.ns = usage->periods.count ? usage->periods.wall_ns[kind] : usage->breakdown.total_ns;
    if (kind == usage->kind) call.ns += usage->breakdown.around_ns;
    const bool is_frequent = context->profile->kinds.items[kind].call_count >= FEWEST_CALLS;
    const ss_step *step = is_frequent && call.calls > 0 ? ss_quickest_step(context->profile, kind) : NULL;
    if (!step) return call;
    call.work = ss_measure_call_work(context, kind, step);
    call.fixed_ns = fmax(call.ns - call.work.scaling_ns * call.calls, 0);
    return call;
}

static bool is_nearly_empty(const ss_rule_context *context, const small_call *call) {
    return call->fixed_ns >= clear_fixed_share * call->ns && call->ns <= longest_empty_call_ns * call->calls &&
           context->profile->kinds.items[call->kind].call_count >= FEWEST_USUAL_CALLS &&
           (call->work.batch <= USUAL_BATCH || !call->work.has_products);
}

/* With no layer to give a batch to, a call whose time goes to hundreds of ops is left to tiny-ops. */
static bool is_mostly_tiny_ops(const ss_rule_context *context, const small_call *call) {
    return !call->work.has_products && call->kind == context->usage->kind &&
           ss_quickest_step(context->profile, call->kind)->executions.count >= SS_MANY_EXECUTIONS &&
           ss_part_ns(context, SS_PART_CALL_OVERHEAD) < least_fixed_share * call->ns;
}

/* The batch of a training step changes its results, so only a tiny one is a fault. */
static bool is_too_small(const ss_rule_context *context, const small_call *call) {
    const int64_t batch = call->work.batch;
    if (call->fixed_ns == 0 || is_mostly_tiny_ops(context, call)) return false;
    if (batch != SS_UNKNOWN && batch <= SS_TINY_BATCH &&
        (call->work.has_products || call->ns <= longest_empty_call_ns * call->calls))
        return call->fixed_ns >= (batch <= SS_TINY_BATCH / 2 ? least_fixed_share : clear_fixed_share) * call->ns;
    return !ss_has_role(context->profile, call->kind, "train") && is_nearly_empty(context, call);
}

#define IF_SEQUENTIAL " If each call needs the result of the one before, as in reinforcement learning or decoding, "
#define SIDE_BY_SIDE IF_SEQUENTIAL "advance several environments or sequences side by side, and stack those."

static const char *fix_for_keras(const small_call *call) {
    const bool predicts = ss_contains(call->entry, "predict");
    const bool evaluates = ss_contains_any(call->entry, SS_NAMES("evaluate", "test"));
    if (call->is_entered_often && predicts)
        return "model.predict sets up a whole loop each time. Call it once on all the inputs: "
               "`model.predict(x, batch_size=256, verbose=0)`." IF_SEQUENTIAL "call `model.predict_on_batch(x)` here.";
    if (call->is_entered_often && evaluates)
        return "model.evaluate sets up a whole loop each time. Call it once on all the data, or call "
               "`model.test_on_batch(x, y)` here.";
    if (call->is_entered_often)
        return "model.fit sets up a whole loop each time. Call it once on all the data, or call "
               "`model.train_on_batch(x, y)` here.";
    if (predicts && ss_ends_with(call->entry, "_on_batch"))
        return "Stack the inputs and call it once: `model.predict_on_batch(np.stack(all_samples))`." SIDE_BY_SIDE;
    if (ss_ends_with(call->entry, "_on_batch")) return "Give each call a batch of 64 samples or more.";
    if (predicts) return "Use a larger batch, as in `model.predict(x, batch_size=512)`, or have the input make one.";
    if (evaluates)
        return "Use a larger batch, as in `model.evaluate(x, y, batch_size=512)`, or have the input make one.";
    return NULL;
}

/* NULL for the rule's own. */
static const char *choose_fix(const ss_rule_context *context, const small_call *call) {
    const ss_feeds *feeds = &context->profile->kinds.items[call->kind].feeds;
    if (context->framework.api == SS_API_KERAS) return fix_for_keras(call);
    if (context->framework.api == SS_API_ESTIMATOR) return NULL;
    if (call->work.reads_input) return "Have the input make larger batches, as `dataset.batch(128)` does.";
    if (feeds->looks && feeds->fed_bytes == 0)
        return "Do the work of many calls in one: on a whole tensor, or with the loop inside the graph, as a "
               "tf.while_loop. If the call only reads a value, read it less often.";
    if (ss_has_role(context->profile, call->kind, "train"))
        return "Stack the samples, and train on 128 or more in each call. The model's inputs need a first dimension "
               "of None for that.";
    return NULL;
}

/* The only line that makes a pipeline's batches, or SS_NONE. */
static uint32_t find_batch_line(const ss_profile *profile) {
    uint32_t found = SS_NONE;
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        if (!profile->frames.items[i].code || !ss_contains(ss_code_at(profile, i), ".batch(")) continue;
        if (found != SS_NONE && !ss_same_line(profile, found, i)) return SS_NONE;
        found = i;
    }
    return found;
}

static uint32_t line_to_edit(const ss_rule_context *context, const small_call *call) {
    const uint32_t batch_line =
        call->work.reads_input && !call->is_entered_often ? find_batch_line(context->profile) : SS_NONE;
    const uint32_t own = call->kind == context->usage->kind ? context->usage->frames[SS_PART_CALL_OVERHEAD]
                                                            : context->profile->kinds.items[call->kind].frame;
    return batch_line == SS_NONE || ss_contains(ss_code_at(context->profile, own), "batch_size") ? own : batch_line;
}

static const char *describe(const ss_rule_context *context, const small_call *call) {
    const ss_kind *kind = &context->profile->kinds.items[call->kind];
    ss_text text = {0};
    ss_text_format(&text, "The program makes %s of %s each", ss_plural_phrase(kind->call_count, "call").text,
                   ss_time_phrase(call->ns / call->calls).text);
    if (call->work.batch != SS_UNKNOWN && (call->work.has_products || call->work.batch == 1))
        ss_text_format(&text, ", on a batch of %s", ss_count_phrase(call->work.batch).text);
    ss_text_format(&text, ". About %s of that is the cost of a call, however little it does",
                   ss_share_phrase(fmin(call->fixed_ns / call->ns, most_shown_share)).text);
    if (call->kind == context->usage->kind && context->usage->breakdown.around_ns >= least_around_share * call->ns)
        ss_text_put(&text, ", and most is the library's own Python");
    ss_text_put(&text, ".");
    return ss_result_take(context->result, &text);
}

/* Keras traces functions each time that it sets up a loop. */
static void choose_tracing(ss_rule_context *context, uint32_t kind) {
    const ss_site_times *rows = &context->run->phases.sites;
    const uint32_t frame = context->profile->kinds.items[kind].frame;
    for (uint32_t i = 0; i < rows->count; i++) {
        context->chosen_sites[i] |=
            rows->items[i].phase == SS_PHASE_BUILD && ss_same_line(context->profile, rows->items[i].frame, frame);
    }
}

/* `saved_ns` is of an iteration. A loop's own few lines go with its calls. */
static bool add_finding(ss_rule_context *context, small_call *call, double saved_ns) {
    ss_python_gap gap;
    if (!ss_measure_python_gap(context, &gap)) return false;
    find_entry(context->profile, call);
    if (call->is_entered_often) choose_tracing(context, call->kind);
    const bool trains = ss_has_role(context->profile, call->kind, "train");
    return ss_add_finding(
        context, (ss_finding){.evidence = describe(context, call),
                              .frame = line_to_edit(context, call),
                              .fix = choose_fix(context, call),
                              .caution = trains && !call->is_entered_often
                                             ? "A larger batch changes how the model trains, and may need another "
                                               "learning rate."
                                             : NULL,
                              .speedup = ss_gain_without(context, saved_ns + (gap.stands_out ? 0 : gap.ns))});
}

/* Chooses its ops and its sites, and returns the most that an iteration could save on it. */
static double choose(ss_rule_context *context, const small_call *call) {
    const ss_step *step = ss_quickest_step(context->profile, call->kind);
    SS_EACH(i, step ? step->executions : (ss_range){0})
        context->chosen[context->profile->executions.items[i].op] = true;
    ss_choose_calls(context, call->kind);
    return fmax(call->ns - call->calls * call->work.flops / most_flops_per_ns, 0);
}

/* What the iteration's reads of an iterator take. They come with the calls that they feed. */
static double reading_ns(const ss_rule_context *context) {
    const ss_usage *usage = context->usage;
    return usage->periods.count && usage->feeder != SS_NONE && context->profile->kinds.items[usage->feeder].auxiliary
               ? usage->periods.wall_ns[usage->feeder]
               : 0;
}

/* Whatever the batch, a library may spend longer on setting up its loop than on running it. */
static bool check_library(ss_rule_context *context) {
    const ss_breakdown *breakdown = &context->usage->breakdown;
    if (!ss_stands_out(context, breakdown->around_ns) ||
        breakdown->around_ns < least_around_share * breakdown->total_ns)
        return true;
    small_call call = describe_call(context, context->usage->kind);
    call.fixed_ns = fmax(call.fixed_ns, breakdown->around_ns);
    return add_finding(context, &call, choose(context, &call) + reading_ns(context));
}

static bool check(ss_rule_context *context) {
    small_call largest = {0};
    double fixed_ns = 0;
    double saved_ns = reading_ns(context);
    for (uint32_t i = 0; i < ss_iteration_kind_count(context); i++) {
        const small_call call = describe_call(context, ss_iteration_kind(context, i));
        if (!is_too_small(context, &call)) continue;
        fixed_ns += call.fixed_ns;
        saved_ns += choose(context, &call);
        if (call.fixed_ns > largest.fixed_ns) largest = call;
    }
    if (fixed_ns > 0 && fixed_ns >= least_iteration_share * context->usage->breakdown.total_ns)
        return add_finding(context, &largest, saved_ns);
    return check_library(context);
}

/* A small model with a usual batch is nobody's mistake, but its steps are not useful work near the machine's limit. */
static bool report_overhead(ss_rule_context *context) {
    small_call call = describe_call(context, context->usage->kind);
    if (call.fixed_ns < least_fixed_share * context->usage->breakdown.total_ns || !is_nearly_empty(context, &call))
        return true;
    ss_add_doubt(context, "its steps are so small that most of their time is the cost of a call");
    return add_finding(context, &call, choose(context, &call));
}

const ss_rule ss_rule_small_calls = {
    .name = "small-calls",
    .finds = "Many calls each do too little: one element, a tiny batch, or predict for each sample",
    .subject = SS_SUBJECT_CALLS,
    .precedence = SS_PRECEDENCE_HOST,
    .check = check,
    .fallback = report_overhead,
    .claims_ops = true,
    .gives_bound = true,
    .yields_to = SS_NAMES("graph-growth", "retracing", "eager-ops", "constant-feed", "slow-feed"),
    .after = SS_NAMES("python-gap", "python-op"),
    .explains = SS_NAMES("gpu-idle", "few-threads", "control-deps"),
    .fix = "Give the placeholder a first dimension of None, and run many samples in one call: "
           "`session.run(batch_outputs, {batch_inputs: np.stack(all_samples)})`." SIDE_BY_SIDE,
    .fix_for[SS_API_ESTIMATOR] = "Have the input function make larger batches, as `dataset.batch(128)` does, and take "
                                 "fewer steps in proportion.",
    .fix_for[SS_API_KERAS] = "Use a larger batch, as in `model.fit(x, y, batch_size=128)`, or have the dataset or the "
                             "generator make one.",
    .fix_for[SS_API_FUNCTION] = "Stack the samples, as with `np.stack(all_samples)`, and call the function once on "
                                "many of them." SIDE_BY_SIDE,
};
