/* python-gap, slow-feed and python-op: time in Python between, around and inside the ops. */
#include "advise/rules.h"

/* Hooks, callbacks and the call itself take up to about this much in any program. */
static const double usual_ns = 1.5e6;
static const double least_share = 0.2;
/* The share of such time that a fix is taken to remove. */
static const double saving = 0.9;

static double gain_without(const ss_breakdown *breakdown, ss_part part) {
    return 1 / (1 - saving * ss_part_share(breakdown, part));
}

/* A growing graph spends its time building and preparing nodes. */
static bool stands_out(const ss_inquiry *state, ss_part part) {
    const ss_breakdown *breakdown = &state->usage->breakdown;
    return ss_part_share(breakdown, part) >= least_share && breakdown->ns[part] >= usual_ns &&
           !ss_has_finding(state, SS_NAMES("graph-growth"));
}

static const char *describe_line(const ss_inquiry *state, const ss_python_line *line) {
    if (!line) return "";
    return ss_result_format(state->result, " Samples put about %s a step at %s, in %s.", ss_time_phrase(line->ns).text,
                            ss_line_text(state->result, state->profile, line->frame),
                            ss_text_at(state->profile, state->profile->frames.items[line->frame].function));
}

/* Whether a line of the user's is, at this frame, in one of TensorFlow's ops or in the Python that leads to one. */
static bool is_in_op(const ss_profile *profile, uint32_t frame, uint32_t user_frame) {
    for (; frame != SS_NONE && frame != user_frame; frame = profile->frames.items[frame].caller) {
        if (ss_contains_any(ss_bytes_at(profile, profile->frames.items[frame].file),
                            SS_NAMES("tensorflow/python/ops/", "/layers/", "/optimizers/", "/losses/", "/metrics/")))
            return true;
    }
    return false;
}

/* Only TensorFlow 2 runs ops between calls, and its calls have no graph to count the nodes of. */
static double eager_share(const ss_inquiry *state) {
    const ss_profile *profile = state->profile;
    for (uint32_t i = 0; i < profile->calls.count; i++) {
        if (profile->calls.items[i].kind == state->usage->kind && profile->calls.items[i].graph_nodes != SS_UNKNOWN)
            return 0;
    }
    double eager_ns = 0;
    double all_ns = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const ss_sample *sample = &profile->samples.items[i];
        if (sample->activity != SS_PYTHON_BETWEEN_CALLS ||
            !ss_periods_hold(&state->usage->periods, sample->process, sample->time_ns))
            continue;
        all_ns += (double)sample->weight_ns;
        if (is_in_op(profile, sample->frame, sample->user_frame)) eager_ns += (double)sample->weight_ns;
    }
    return all_ns > 0 ? eager_ns / all_ns : 0;
}

/* The ops themselves remain, and were not traced, so the gain is unknown. */
static bool advise_on_eager_ops(ss_inquiry *state, double share) {
    const ss_usage *usage = state->usage;
    return ss_report(
        state,
        (ss_finding){
            SS_FINDING("eager-ops"),
            .evidence = ss_result_format(
                state->result,
                "%s passes between recorded calls, %s of an iteration, and samples put %s of that in ops that run "
                "eagerly, one by one.%s",
                ss_time_phrase(usage->breakdown.ns[SS_PART_PYTHON]).text,
                ss_share_phrase(ss_part_share(&usage->breakdown, SS_PART_PYTHON)).text, ss_share_phrase(share).text,
                describe_line(state, ss_slowest_python(&usage->python, SS_PYTHON_BETWEEN_CALLS))),
            .fix = "Put the whole step in one function with @tf.function, or drop run_eagerly=True. That saves the "
                   "Python around each op, lets ops run side by side, and lets stepscope trace them all.",
            .caution = "Python code in the function, such as a print or a NumPy call, then runs only once.",
            .frame = usage->frames[SS_PART_PYTHON], .speedup = NAN, .least = SS_MEDIUM});
}

bool ss_rule_python_gap(ss_inquiry *state) {
    const ss_usage *usage = state->usage;
    if (!stands_out(state, SS_PART_PYTHON)) return true;
    const double eager = eager_share(state);
    if (eager > 0.5) return advise_on_eager_ops(state, eager);
    return ss_report(
        state,
        (ss_finding){
            SS_FINDING("python-gap"),
            .evidence = ss_result_format(
                state->result, "Python takes %s between calls, %s of an iteration, while TensorFlow does nothing.%s",
                ss_time_phrase(usage->breakdown.ns[SS_PART_PYTHON]).text,
                ss_share_phrase(ss_part_share(&usage->breakdown, SS_PART_PYTHON)).text,
                describe_line(state, ss_slowest_python(&usage->python, SS_PYTHON_BETWEEN_CALLS))),
            .fix = "Do this work once before the loop, on whole arrays with NumPy, or less often. If it makes batches, "
                   "let it run beside the step: tf.data.Dataset.from_generator(batches, types).prefetch(2). The gain "
                   "is for removing nine tenths of it.",
            .frame = usage->frames[SS_PART_PYTHON], .speedup = gain_without(&usage->breakdown, SS_PART_PYTHON)});
}

bool ss_rule_slow_feed(ss_inquiry *state) {
    const ss_usage *usage = state->usage;
    const double sampled_ns =
        ss_python_ns(&usage->python, SS_PYTHON_FEEDING) + ss_python_ns(&usage->python, SS_PYTHON_FETCHING);
    /* The overhead is a difference of two noisy times, so the samples must bear it out. */
    if (!stands_out(state, SS_PART_CALL_OVERHEAD) || sampled_ns < usage->breakdown.ns[SS_PART_CALL_OVERHEAD] / 2)
        return true;
    return ss_report(
        state,
        (ss_finding){
            SS_FINDING("slow-feed"),
            .evidence = ss_result_format(state->result,
                                         "Calls spend %s outside their ops, %s of an iteration, mostly in Python that "
                                         "converts feeds and fetches.",
                                         ss_time_phrase(usage->breakdown.ns[SS_PART_CALL_OVERHEAD]).text,
                                         ss_share_phrase(ss_part_share(&usage->breakdown, SS_PART_CALL_OVERHEAD)).text),
            .fix = "Feed NumPy arrays that have the placeholder's dtype already, as np.asarray(batch, np.float32) "
                   "makes them, and not lists. Fetch a few stacked tensors in place of many small ones.",
            .frame = usage->frames[SS_PART_CALL_OVERHEAD],
            .speedup = gain_without(&usage->breakdown, SS_PART_CALL_OVERHEAD)});
}

bool ss_rule_python_op(ss_inquiry *state) {
    for (uint32_t i = 0; i < state->profile->ops.count; i++)
        state->chosen[i] = ss_is_open(state, i) && ss_contains(ss_type_of(state, i), "PyFunc");
    ss_suspects ops;
    double speedup;
    if (!ss_round_up(state, &ops) || !ss_price_chosen(state, &ops, saving, &speedup)) return false;
    return ops.count == 0 ||
           ss_report(state,
                     (ss_finding){
                         SS_FINDING("python-op"),
                         .evidence = ss_result_format(
                             state->result, "py_func runs Python inside the step for %s, %s of op time.%s",
                             ss_step_phrase(state, ops.total_ns).text, ss_share_phrase(ops.share).text,
                             describe_line(state, ss_slowest_python(&state->usage->python, SS_PYTHON_IN_PY_FUNC))),
                         .fix = "Write it with TensorFlow's own ops on the whole batch, such as tf.where, tf.gather or "
                                "tf.one_hot; or, if it only prepares input, move it into dataset.map(...).prefetch(2). "
                                "The gain is for making it ten times as fast.",
                         .caution = "NumPy computes in float64 unless told, so results can differ in the last digits.",
                         .ops = ops.names, .frame = ops.frame, .speedup = speedup});
}
