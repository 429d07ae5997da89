/* What to tell the user of a leak. */
#include "analyze/leaks.h"
#include "analyze/machine_use.h"
#include "base/units.h"

double ss_steps_left(const ss_profile *profile, const ss_leak *leak, int64_t limit_bytes) {
    const ss_device *device = leak->device == SS_NONE ? NULL : &profile->devices.items[leak->device];
    if (!limit_bytes && device && device->kind == SS_GPU) {
        limit_bytes = ss_gpu_total_bytes(profile, device->number);
    } else if (!limit_bytes) {
        limit_bytes = leak->process == SS_NONE
                          ? SS_UNKNOWN
                          : ss_round(ss_process_number(profile, leak->process, "memory_limit_bytes"));
    }
    if (limit_bytes == SS_UNKNOWN || leak->now_bytes == SS_UNKNOWN) return NAN;
    return floor((double)ss_max(limit_bytes - leak->now_bytes, 0) / leak->bytes_per_step);
}

static void write_growth(ss_text *out, const ss_profile *profile, const ss_leak *leak) {
    const ss_phrase bytes = ss_scaled_phrase(leak->bytes_per_step, "B");
    if (leak->kind == SS_LEAK_GRAPH) {
        ss_text_format(out, "The graph gains %s%.3g nodes a step, and TensorFlow prepares it anew each time.",
                       leak->is_lower_bound ? "at least " : "", leak->per_step);
        if (!isnan(leak->bytes_per_step)) ss_text_format(out, " With it, the process gains %s a step.", bytes.text);
    } else if (leak->kind == SS_LEAK_TENSOR) {
        ss_text_format(out, "%s keeps %s more after each step.", ss_text_at(profile, leak->culprits[0]), bytes.text);
    } else {
        ss_text_format(out, "%s%s gains %s a step, and no op reports keeping it.",
                       leak->allocator ? "The allocator " : "The process", ss_text_at(profile, leak->allocator),
                       bytes.text);
        if (leak->culprits[0])
            ss_text_format(out, " A suspect is %s, which stores data or leaves as much unfreed.",
                           ss_text_at(profile, leak->culprits[0]));
    }
}

const char *ss_describe_leak(const ss_profile *profile, const ss_leak *leak, double steps_left, int64_t period_ns,
                             ss_result *result) {
    ss_text text = {0};
    write_growth(&text, profile, leak);
    if (!isnan(steps_left)) {
        ss_text_format(&text, " At this rate memory runs out in about %s",
                       ss_plural_phrase(ss_round_down_roughly(steps_left), "step").text);
        if (period_ns != SS_UNKNOWN)
            ss_text_format(&text, ", or %s", ss_duration_phrase(ss_round(steps_left * (double)period_ns)).text);
        ss_text_put(&text, ".");
    }
    return ss_result_take(result, &text);
}

const char *ss_leak_remedy(const ss_leak *leak) {
    static const char *const remedies[] = {
        [SS_LEAK_GRAPH] = "Build these ops once, before the loop, and feed what changes through a tf.placeholder. Then "
                          "call tf.get_default_graph().finalize(), so that adding a node raises an error.",
        [SS_LEAK_TENSOR] = "Take out as much as goes in, or bound it: give a queue a small capacity, and overwrite a "
                           "variable of a fixed shape instead of concatenating to it.",
        [SS_LEAK_PROCESS] =
            "Look for a list that keeps what Session.run returns, a session handle that is never deleted, or a "
            "MutableHashTable that gets new keys. Python's tracemalloc names the line of a leak in Python or NumPy.",
    };
    return remedies[leak->kind];
}

const char *ss_leak_culprits(const ss_profile *profile, const ss_leak *leak, ss_result *result) {
    ss_text names = {0};
    for (size_t i = 0; i < SS_MOST_CULPRITS && leak->culprits[i]; i++)
        ss_names_add(&names, ss_text_at(profile, leak->culprits[i]));
    return ss_result_take(result, &names);
}
