/* input-prefetch and input-serial. A wait for input has one cause, so it gets one of the two. */
#include "advise/rules.h"

static const double least_share = 0.1;
static const double least_wait_ns = 1e6;
/* Past this share of the iteration, hiding the rest behind the wait gains less than shortening the wait. */
static const double mostly_waiting = 0.75;
static const double parallel_calls = 4;

static const ss_stage *slowest_stage(const ss_usage *usage) {
    return usage->pipeline.slowest == SS_NONE ? NULL : &usage->pipeline.stages.items[usage->pipeline.slowest];
}

static const char *describe_wait(const ss_inquiry *state) {
    const ss_usage *usage = state->usage;
    const ss_stage *slowest = slowest_stage(usage);
    const ss_python_line *python = ss_slowest_python(&usage->python, SS_PYTHON_IN_PY_FUNC);
    ss_text text = {0};
    ss_text_format(&text, "A step waits %s for input, %s of its time, and the pipeline has %s prefetch.",
                   ss_time_phrase(usage->breakdown.ns[SS_PART_INPUT]).text,
                   ss_share_phrase(ss_part_share(&usage->breakdown, SS_PART_INPUT)).text,
                   ss_pipeline_is_prefetched(usage) ? "a" : "no");
    if (slowest) ss_text_format(&text, " Its slowest stage is %s.", slowest->name.data);
    if (python)
        ss_text_format(&text, " The slowest Python in it is at %s.",
                       ss_line_text(state->result, state->profile, python->frame));
    return ss_result_take(state->result, &text);
}

static uint32_t last_stage_frame(const ss_usage *usage, uint32_t otherwise) {
    for (uint32_t i = 0; i < usage->pipeline.stages.count; i++) {
        if (usage->pipeline.stages.items[i].frame != SS_NONE) return usage->pipeline.stages.items[i].frame;
    }
    return otherwise;
}

static bool advise_prefetch(ss_inquiry *state, ss_finding finding) {
    const ss_breakdown *breakdown = &state->usage->breakdown;
    const double wait_ns = breakdown->ns[SS_PART_INPUT];
    ss_prediction prediction;
    if (!ss_predict(&state->forecast, (ss_scenario){.prefetches = true}, &prediction)) return false;
    finding.rule = "input-prefetch";
    finding.fix =
        "End the pipeline with dataset = dataset.prefetch(2), so that the next batch is made while this one is used.";
    finding.frame = last_stage_frame(state->usage, finding.frame);
    finding.speedup = prediction.speedup > 1 ? prediction.speedup
                                             : breakdown->total_ns / fmax(fmax(wait_ns, breakdown->total_ns - wait_ns),
                                                                          ss_cpu_floor_ns(state->usage));
    return ss_report(state, finding);
}

static bool advise_parallel(ss_inquiry *state, ss_finding finding, bool is_queue) {
    const ss_breakdown *breakdown = &state->usage->breakdown;
    const ss_stage *slowest = slowest_stage(state->usage);
    const double rest_ns = breakdown->total_ns - breakdown->ns[SS_PART_INPUT];
    const double reading_ns =
        ss_pipeline_is_prefetched(state->usage) || is_queue ? breakdown->total_ns : breakdown->ns[SS_PART_INPUT];
    finding.rule = "input-serial";
    finding.speedup =
        breakdown->total_ns / fmax(fmax(rest_ns, reading_ns / parallel_calls), ss_cpu_floor_ns(state->usage));
    if (slowest && slowest->frame != SS_NONE) finding.frame = slowest->frame;
    if (is_queue) {
        finding.evidence = ss_result_format(state->result, "A step waits %s for a queue, %s of its time.",
                                            ss_time_phrase(breakdown->ns[SS_PART_INPUT]).text,
                                            ss_share_phrase(ss_part_share(breakdown, SS_PART_INPUT)).text);
        finding.fix = "Fill the queue from more threads, as with tf.train.batch(..., num_threads=4).";
    } else if (slowest && ss_starts_with(slowest->name, "Map")) {
        finding.fix = "Run the function on several elements at once, and prefetch: dataset.map(function, "
                      "num_parallel_calls=4).prefetch(2). A py_func gains only while it lets go of Python's lock, as "
                      "in I/O or NumPy.";
    } else {
        finding.fix =
            "Read from several shards at once, with shards.interleave(read, cycle_length=4, num_parallel_calls=4), "
            "raise num_parallel_calls where it is set, or add dataset.cache() after the slow stage.";
    }
    finding.caution = "Elements can come in another order, and random ops in the function draw in another order.";
    return ss_report(state, finding);
}

bool ss_rule_input(ss_inquiry *state) {
    const ss_usage *usage = state->usage;
    const double share = ss_part_share(&usage->breakdown, SS_PART_INPUT);
    if (share < least_share || usage->breakdown.ns[SS_PART_INPUT] < least_wait_ns) return true;
    for (uint32_t i = 0; i < state->profile->ops.count; i++)
        state->chosen[i] =
            state->totals[i].amounts.executions && state->profile->ops.items[i].waits_for == SS_WAITS_FOR_INPUT;
    ss_suspects readers;
    if (!ss_round_up(state, &readers)) return false;
    if (readers.frame == SS_NONE) readers.frame = usage->frames[SS_PART_INPUT];
    const ss_finding finding = {SS_FINDING(NULL), .evidence = describe_wait(state), .ops = readers.names,
                                .frame = readers.frame, .least = share >= 0.3 ? SS_MEDIUM : SS_LOW};
    const ss_stage *slowest = slowest_stage(usage);
    const bool is_queue = readers.heaviest != SS_NONE && !ss_contains(ss_type_of(state, readers.heaviest), "Iterator");
    const bool is_serial_map = slowest && ss_is(slowest->name, "Map");
    /* A prefetch behind the slow stage does not hide it. */
    bool is_hidden = !slowest && ss_pipeline_is_prefetched(usage);
    for (const ss_stage *stage = slowest; stage;
         stage = stage->consumer == SS_NONE ? NULL : &usage->pipeline.stages.items[stage->consumer])
        is_hidden |= ss_stage_runs_ahead(stage);
    return is_queue || is_hidden || (is_serial_map && share > mostly_waiting)
               ? advise_parallel(state, finding, is_queue)
               : advise_prefetch(state, finding);
}
