/* constant-feed and slow-feed: the time that calls take to bring values in and out. */
#include "advise/rules/calls/eager_stacks.h"
#include "advise/rules/calls/iteration.h"
#include "model/frame.h"

/* Copying into new memory, page faults included, is no slower than this. */
static const double most_ns_per_byte = 4;
/* The same for a list, whose every number is an object. */
static const double most_ns_per_listed_byte = 100;
/* Of a call's bytes, or of the overhead. Whatever has this much is the cause. */
static const double leading_share = 0.5;
/* Each fetch costs some tens of microseconds in Python. */
enum { MANY_FETCHES = 50 };

/* What the calls of an iteration move. */
typedef struct {
    const ss_kind *kind; /* The one that moves most. */
    double most_ns;      /* The longest that all of it could take. */
} traffic;

static double longest_ns(const ss_feeds *feeds) {
    const double listed_bytes = feeds->conversion == SS_FED_AS_LIST ? (double)feeds->converted_bytes : 0;
    return most_ns_per_byte * ((double)feeds->fed_bytes + (double)feeds->fetched_bytes) +
           most_ns_per_listed_byte * listed_bytes;
}

static traffic measure_traffic(const ss_rule_context *context) {
    traffic all = {.kind = &context->profile->kinds.items[context->usage->kind]};
    double largest_ns = 0;
    for (uint32_t i = 0; i < ss_iteration_kind_count(context); i++) {
        const uint32_t id = ss_iteration_kind(context, i);
        const ss_kind *kind = &context->profile->kinds.items[id];
        const double ns = longest_ns(&kind->feeds) * ss_calls_in_iteration(context, id);
        all.most_ns += ns;
        if (ns <= largest_ns) continue;
        largest_ns = ns;
        all.kind = kind;
    }
    return all;
}

static bool leads(const ss_feeds *feeds, int64_t bytes) {
    return bytes > 0 && (double)bytes >= leading_share * ((double)feeds->fed_bytes + (double)feeds->fetched_bytes);
}

/* As in "4.00 MB, mostly as 'images'". */
static const char *describe_feed(const ss_rule_context *context, ss_string name, int64_t bytes) {
    return ss_result_format(context->result, "%s%s%s%s", ss_scaled_phrase((double)bytes, "B").text,
                            name ? ", mostly as '" : "", ss_text_at(context->profile, name), name ? "'" : "");
}

static bool add_finding(ss_rule_context *context, uint32_t frame, const char *cause, const char *fix) {
    const double ns = ss_part_ns(context, SS_PART_CALL_OVERHEAD);
    return ss_add_finding(context,
                          (ss_finding){.evidence = ss_result_format(
                                           context->result, "Calls spend %s outside their ops, %s of an iteration. %s",
                                           ss_time_phrase(ns).text, ss_iteration_share_phrase(context, ns).text, cause),
                                       .frame = frame,
                                       .fix = fix,
                                       .speedup = ss_gain_without(context, ns)});
}

/* An Estimator's calls have only the line of its `train`, and the edit is where the placeholder was made. */
static bool find_line_of_constant(const ss_rule_context *context, const ss_kind *kind, uint32_t *frame) {
    const ss_profile *profile = context->profile;
    *frame = kind->frame;
    if (context->framework.api != SS_API_ESTIMATOR) return true;
    uint32_t *user_frames = ss_user_frames(profile);
    if (!user_frames) return false;
    for (const ss_node *node = profile->nodes.items; node != SS_END(profile->nodes); node++) {
        if (node->name == kind->feeds.constant_name && node->frame != SS_NONE && user_frames[node->frame] != SS_NONE)
            *frame = user_frames[node->frame];
    }
    free(user_frames);
    return true;
}

static bool check_constant_feed(ss_rule_context *context) {
    const double ns = ss_part_ns(context, SS_PART_CALL_OVERHEAD);
    const traffic all = measure_traffic(context);
    const ss_feeds *feeds = &all.kind->feeds;
    if (!ss_stands_out(context, ns) || all.most_ns < ns) return true;
    if (leads(feeds, feeds->constant_bytes)) {
        const char *cause =
            ss_result_format(context->result, "This one is fed %s, which was the same in all %s that were compared.",
                             describe_feed(context, feeds->constant_name, feeds->constant_bytes),
                             ss_plural_phrase(feeds->looks, "call").text);
        uint32_t frame;
        return find_line_of_constant(context, all.kind, &frame) && add_finding(context, frame, cause, NULL);
    }
    if (!leads(feeds, feeds->fetched_bytes) || feeds->fetches >= MANY_FETCHES) return true;
    const char *cause = ss_result_format(context->result, "This one copies out %s each time, for the fetches %s.",
                                         ss_scaled_phrase((double)feeds->fetched_bytes, "B").text,
                                         ss_text_at(context->profile, all.kind->fetches));
    return add_finding(context, all.kind->frame, cause,
                       "Fetch the large tensor only when you need it, such as once after the loop. If each step needs "
                       "a part or a summary of it, make that in the graph before the loop, as with tf.gather or "
                       "tf.reduce_mean, and fetch only that.");
}

const ss_rule ss_rule_constant_feed = {
    .name = "constant-feed",
    .finds = "The same large value is fed in every call, or a large one is fetched in every call",
    .subject = SS_SUBJECT_CALLS,
    .precedence = SS_PRECEDENCE_HOST,
    .check = check_constant_feed,
    .gives_bound = true,
    .yields_to = SS_NAMES("graph-growth", "retracing"),
    .explains = SS_NAMES("gpu-idle"),
    .fix = "Feed it once, into a variable. Build the model on `kept_variable = {v1}Variable(fed_once, trainable=False, "
           "collections=[])`, where fed_once is the placeholder, with its whole shape. Before the loop, call "
           "`session.run(kept_variable.initializer, {fed_once: x})`, and leave it out of the loop's feeds.",
    .fix_for[SS_API_ESTIMATOR] = "Feed it once, into a variable. Build the model on `{v1}Variable(fed_once, "
                                 "trainable=False)`, where fed_once is "
                                 "the placeholder, with its whole shape. In place of the hook that feeds it, give the "
                                 "EstimatorSpec the scaffold "
                                 "`{v1}train.Scaffold(init_feed_dict={fed_once: x})`. Checkpoints then hold it too.",
    .fix_for[SS_API_KERAS] =
        "Make it part of the model, and no longer an input: use `{keras}.backend.constant(x)` in a "
        "Lambda layer, or make it the weights of an Embedding that is not trainable.",
    .fix_for[SS_API_FUNCTION] = "Each call turns the array into a new tensor. Do that once before the loop, with "
                                "`x = tf.constant(x)`, and pass the tensor.",
};

static bool add_conversion(ss_rule_context *context, const ss_kind *kind) {
    const ss_feeds *feeds = &kind->feeds;
    const bool is_list = feeds->conversion == SS_FED_AS_LIST;
    const char *cause = ss_result_format(context->result, "This one is fed %s, which it has to convert from %s.",
                                         describe_feed(context, feeds->converted_name, feeds->converted_bytes),
                                         is_list ? "a Python list" : "another dtype");
    return add_finding(context, kind->frame, cause,
                       "Convert all of the data once before the loop, to an array of the placeholder's dtype, as "
                       "`x = np.asarray(x, np.float32)` does. Feed slices of that array.");
}

/* The recorder sees a tf.function's arguments only as tensors. This is the share of the samples at the kind's line that
 * find them being converted. */
static double converting_share(const ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    const uint32_t line = profile->kinds.items[context->usage->kind].frame;
    if (context->framework.major < 2 || context->run->phases.main_process == SS_NONE) return 0;
    int64_t all = 0;
    int64_t converting = 0;
    SS_EACH(look, profile->sampled.items[context->run->phases.main_process].looks) {
        SS_EACH(i, profile->looks.items[look].samples) {
            const ss_stack_sample *sample = &profile->stack_samples.items[i];
            const ss_site *site = &profile->sites.items[sample->site];
            if (!ss_is_call_phase(site->phase) || !ss_same_line(profile, site->frame, line)) continue;
            all++;
            converting += ss_converts_arguments(profile, sample->frame, line);
        }
    }
    return fmax(ss_share_of(converting, all), 0);
}

static bool check_slow_feed(ss_rule_context *context) {
    const ss_usage *usage = context->usage;
    const double ns = ss_part_ns(context, SS_PART_CALL_OVERHEAD);
    if (!ss_stands_out(context, ns)) return true;
    const traffic all = measure_traffic(context);
    const ss_feeds *feeds = &all.kind->feeds;
    if (all.most_ns >= ns && leads(feeds, feeds->converted_bytes)) return add_conversion(context, all.kind);

    if (converting_share(context) * usage->breakdown.total_ns >= leading_share * ns)
        return add_finding(context, context->profile->kinds.items[usage->kind].frame,
                           "Most of that is Python that turns the arguments into tensors, as it must for lists.", NULL);

    /* The overhead is a difference of two noisy times, so samples or sizes must bear it out. */
    const double sampled_ns =
        ss_python_ns(&usage->python, SS_PYTHON_FEEDING) + ss_python_ns(&usage->python, SS_PYTHON_FETCHING);
    const bool is_sampled = sampled_ns >= leading_share * ns && !ss_is_mostly_around_calls(&usage->breakdown);
    if (is_sampled && feeds->fetches >= MANY_FETCHES) {
        return add_finding(
            context, all.kind->frame,
            ss_result_format(context->result, "This one fetches %s.", ss_plural_phrase(feeds->fetches, "tensor").text),
            "Join them once before the loop, with tf.stack or tf.concat, and fetch the one tensor.");
    }
    if (is_sampled)
        return add_finding(context, all.kind->frame, "Most of that is Python that converts feeds and fetches.", NULL);
    /* Some copying is the price of any feed. */
    if (all.most_ns < ns || ns < leading_share * usage->breakdown.total_ns) return true;
    return add_finding(context, all.kind->frame,
                       ss_result_format(context->result, "This one is fed %s, which it converts or copies.",
                                        ss_scaled_phrase((double)feeds->fed_bytes, "B").text),
                       NULL);
}

/* Whatever its cause, time outside the ops is not work near the machine's limit. */
static bool report_overhead(ss_rule_context *context) {
    const ss_breakdown *breakdown = &context->usage->breakdown;
    const double ns = ss_part_ns(context, SS_PART_CALL_OVERHEAD);
    if (!ss_stands_out(context, ns) || ns - breakdown->around_ns < leading_share * breakdown->total_ns) return true;
    ss_add_doubt(context, "its calls spend most of their time outside their ops");
    return add_finding(context, context->profile->kinds.items[context->usage->kind].frame,
                       "The cause is not known. Most often it is the feeds.", NULL);
}

#define FEED_LESS " If they are, feed less: indices in place of one-hot rows, or uint8 that the model casts."

const ss_rule ss_rule_slow_feed = {
    .name = "slow-feed",
    .finds = "Much of an iteration goes to converting feeds and fetches",
    .subject = SS_SUBJECT_CALLS,
    .precedence = SS_PRECEDENCE_HOST,
    .check = check_slow_feed,
    .fallback = report_overhead,
    .gives_bound = true,
    .yields_to = SS_NAMES("graph-growth", "retracing", "constant-feed"),
    .explains = SS_NAMES("gpu-idle"),
    .fix = "See that the feeds are NumPy arrays of the placeholder's dtype, made once before the loop, as with "
           "`x = np.asarray(x, np.float32)`." FEED_LESS,
    .fix_for[SS_API_KERAS] = "See that the inputs are NumPy arrays of the model's dtype, made once before the loop, as "
                             "with `x = np.asarray(x, np.float32)`." FEED_LESS,
    .fix_for[SS_API_FUNCTION] =
        "See that the arguments are tensors of the model's dtype, made once before the loop, as "
        "with `x = tf.constant(x, tf.float32)`." FEED_LESS,
};
