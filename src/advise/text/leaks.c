#include "advise/text/leaks.h"

#include "base/units.h"
#include "model/frame.h"

/* A node with its stack and its kernel takes some kilobytes, and preparing the graph again keeps some more. */
static const double most_bytes_per_node = 1e6;
/* Samples cannot tell a larger share from the whole. */
static const double nearly_all = 0.9;

static void write_graph_growth(ss_text *out, const ss_leak *leak) {
    if (leak->sessions) {
        ss_text_format(out,
                       "One graph grows from %s to %s nodes over %s trials or sessions, and TensorFlow prepares all of "
                       "it for each.",
                       ss_count_phrase(leak->first_nodes).text, ss_count_phrase(leak->last_nodes).text,
                       ss_count_phrase(leak->sessions).text);
    } else {
        ss_text_format(out, "The graph gains %s%.3g %s a step, and TensorFlow prepares it anew each time.",
                       leak->is_lower_bound ? "at least " : "", leak->per_step,
                       fabs(leak->per_step - 1) < 0.0005 ? "node" : "nodes");
    }
    if (!isnan(leak->bytes_per_step))
        ss_text_format(out, " With it, the process gains %s a step.", ss_scaled_phrase(leak->bytes_per_step, "B").text);
    if (leak->bytes_per_step > most_bytes_per_node * leak->per_step)
        ss_text_put(out, " Unless the new nodes hold large constants or variables, something else leaks too.");
}

static void write_lines(ss_text *out, const ss_profile *profile, const ss_leak *leak) {
    for (uint32_t i = 0; i < leak->line_count; i++) {
        const ss_phrase share = ss_share_phrase(leak->lines[i].share);
        if (i == 0) {
            const bool is_all = leak->lines[i].share >= nearly_all;
            ss_text_format(out, " %s%s of that is allocated %s ", is_all ? "Nearly all" : "About ",
                           is_all ? "" : share.text, leak->is_in_call ? "during the call at" : "at");
        } else {
            ss_text_format(out, "%s %s at ", i + 1 == leak->line_count ? " and" : ",", share.text);
        }
        ss_frame_write(out, profile, leak->lines[i].frame);
    }
    ss_text_put(out, ", and not freed.");
    if (leak->frame == leak->lines[0].frame) return;
    ss_text_put(out, " A list or dict grows with it at ");
    ss_frame_write(out, profile, leak->frame);
    ss_text_put(out, ".");
}

static void write_growth(ss_text *out, const ss_profile *profile, const ss_leak *leak) {
    const ss_phrase bytes = ss_scaled_phrase(leak->bytes_per_step, "B");
    if (leak->kind == SS_LEAK_GRAPH) {
        write_graph_growth(out, leak);
    } else if (leak->kind == SS_LEAK_TENSOR) {
        ss_text_format(out, "%s keeps %s more after each step.", ss_text_at(profile, leak->ops[0]), bytes.text);
    } else if (leak->duration_ns) {
        const bool is_child = profile->sampled.items[leak->sampled_process].parent != SS_NONE;
        ss_text_format(out, "%s gains %s a second.", is_child ? "A child process" : "The process",
                       ss_scaled_phrase(leak->bytes_per_ns * 1e9, "B").text);
    } else {
        ss_text_format(out, "%s%s gains %s a step%s.", leak->allocator ? "The allocator " : "The process",
                       ss_text_at(profile, leak->allocator), bytes.text,
                       leak->line_count ? "" : ", and no op reports keeping it");
        if (leak->ops[0] && !leak->line_count)
            ss_text_format(out, " A suspect is %s, which stores data or leaves as much unfreed.",
                           ss_text_at(profile, leak->ops[0]));
    }
    if (leak->line_count) write_lines(out, profile, leak);
    if (leak->is_in_background)
        ss_text_put(out, " Threads in the background allocate it, as those of tf.data do, so it has no line.");
}

static void write_consequence(ss_text *out, const ss_leak *leak) {
    if (!isnan(leak->taken_bytes))
        ss_text_format(out, " It has taken %s in %s.", ss_scaled_phrase(leak->taken_bytes, "B").text,
                       leak->duration_ns ? ss_duration_phrase(leak->duration_ns).text
                                         : ss_plural_phrase(leak->steps, "step").text);
    if (leak->duration_ns && !isnan(leak->time_left_ns))
        ss_text_format(out, " At this rate memory runs out in about %s.",
                       ss_duration_phrase(ss_round(leak->time_left_ns)).text);
    if (isnan(leak->steps_left)) return;
    ss_text_format(out, " At this rate memory runs out in about %s",
                   ss_plural_phrase(ss_round_down_roughly(leak->steps_left), "step").text);
    if (!isnan(leak->period_ns)) ss_text_format(out, ", or %s", ss_duration_phrase(ss_round(leak->time_left_ns)).text);
    ss_text_put(out, ".");
}

const char *ss_describe_leak(const ss_profile *profile, const ss_leak *leak, ss_result *result) {
    ss_text text = {0};
    write_growth(&text, profile, leak);
    write_consequence(&text, leak);
    if (leak->duration_ns)
        ss_text_put(&text, " Data that is gathered on purpose looks the same, as does a buffer that is still filling.");
    else if (leak->kind != SS_LEAK_GRAPH)
        ss_text_put(&text, " It may be a bounded buffer or cache that is still filling, which looks the same; a longer "
                           "recording would tell.");
    return ss_result_take(result, &text);
}

static const char *graph_remedy(const ss_leak *leak, ss_api api) {
    if (leak->sessions && api == SS_API_KERAS)
        return "Build the model once, or call `{keras}.backend.clear_session()` before making each. If the models are "
               "used together, as in an ensemble, build them all before the first is used.";
    if (leak->sessions)
        return "Build the model once, or each in a graph of its own: call {v1}reset_default_graph() before it. If "
               "the models are used together, as in an ensemble, build them all before the first session.";
    if (api == SS_API_KERAS)
        return "Each call of a backend op, a layer or compile adds nodes. Make them once, before the loop. Work on "
               "results with NumPy, and change a variable with {keras}.backend.set_value.";
    return "Build these ops once, before the loop, and feed what changes through a {v1}placeholder. Then call "
           "`{v1}get_default_graph().finalize()`, so that adding a node raises an error.";
}

static const char *remedy(const ss_leak *leak, ss_api api) {
    if (leak->is_in_background)
        return "Look for a list that keeps a dataset's elements, or a cache() or shuffle() that holds more than fits.";
    if (leak->line_count && leak->is_in_call && api == SS_API_ESTIMATOR)
        return "Look for a list or dict that keeps what a hook's after_run is given, or what predict yields. Keep only "
               "a number from it, write it to a file, or bound it with `import collections; "
               "collections.deque(maxlen=1000)`.";
    if (leak->line_count)
        return leak->is_in_call
                   ? "Look for a list or dict that keeps what this call returns. Keep only a number from it, write it "
                     "to a file, or bound it with `import collections; collections.deque(maxlen=1000)`."
                   : "Look for the list or dict that keeps what is made here. Keep only a number from it, write it to "
                     "a file, or bound it with `import collections; collections.deque(maxlen=1000)`.";
    if (leak->kind == SS_LEAK_GRAPH) return graph_remedy(leak, api);
    if (leak->kind == SS_LEAK_TENSOR)
        return "Take out as much as goes in, or bound it: give a queue a small capacity, and overwrite a variable of a "
               "fixed shape instead of concatenating to it.";
    return api == SS_API_SESSION
               ? "Look for a list that keeps what Session.run returns, a session handle that is never deleted, or a "
                 "MutableHashTable that gets new keys. `stepscope memory` lists what each line holds."
               : "Look for a list that keeps results, tensors or models, or a MutableHashTable that gets new keys. "
                 "`stepscope memory` lists what each line holds.";
}

const char *ss_leak_remedy(const ss_leak *leak, ss_framework framework, ss_result *result) {
    return ss_spell_fix(remedy(leak, framework.api), framework, result);
}

const char *ss_leak_op_names(const ss_profile *profile, const ss_leak *leak, ss_result *result) {
    ss_text names = {0};
    for (size_t i = 0; i < SS_MOST_LEAK_OPS && leak->ops[i]; i++)
        ss_names_add(&names, ss_text_at(profile, leak->ops[i]));
    return ss_result_take(result, &names);
}

void ss_note_open_leaks(const ss_leaks *leaks, ss_result *result) {
    if (leaks->unchecked_processes) {
        const char *whose = leaks->processes == 1 ? "the process"
                                                  : ss_result_format(result, "%s of %s processes",
                                                                     ss_count_phrase(leaks->unchecked_processes).text,
                                                                     ss_count_phrase(leaks->processes).text);
        ss_result_note(result,
                       "Too few steps or readings of memory to rule out a leak in %s: that needs a loop of %d steps, "
                       "and 100 are better.",
                       whose, SS_FEWEST_CALLS);
    }
    if (leaks->has_unchecked_gpu)
        ss_result_note(result,
                       "The GPU's memory was not checked for a leak: too few traces have its allocator's total.");
    if (leaks->has_unsure_graph)
        ss_result_note(result, "The graph is larger in each new session. No trace tells whether it is one graph that "
                               "grows, or a new one each time; record with --skip 0 to find out.");
    if (leaks->has_growing_models)
        ss_result_note(result, "Memory grows from one trial to the next. Larger models or batches would explain that, "
                               "so only growth within one trial was checked for a leak.");
    if (leaks->unexplained_bytes > 0)
        ss_result_note(result,
                       "The process gained %s after warm-up, but not steadily enough to call it a leak. A longer "
                       "recording would tell.",
                       ss_scaled_phrase(leaks->unexplained_bytes, "B").text);
}

void ss_note_small_leak(const ss_profile *profile, const ss_leaks *leaks, ss_result *result) {
    if (leaks->found.count == leaks->mattering) return;
    ss_text text = {0};
    write_growth(&text, profile, &leaks->found.items[leaks->mattering]);
    ss_result_note(
        result, "%s That is too little to matter%s; `stepscope leaks` says more.", ss_result_take(result, &text),
        leaks->found.items[leaks->mattering].kind == SS_LEAK_GRAPH ? ""
                                                                   : ", and may be a buffer that is still filling");
}
