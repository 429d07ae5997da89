#include "advise/old_names.h"

typedef struct {
    int since_minor; /* Of TensorFlow 1. */
    const char *name;
    const char *before; /* NULL if there was nothing like it. */
} newer_name;

/* The first that fits is used. */
static const newer_name newer_names[] = {
    {12, "tf.data.experimental.AUTOTUNE", "4"},
    {12, "tf.data.experimental.", "tf.contrib.data."},
    {12, "tf.io.parse_example", "tf.parse_example"},
    {12, "tf.math.l2_normalize", "tf.nn.l2_normalize"},
    {12, "tf.math.top_k", "tf.nn.top_k"},
    {12, ", update_freq=\"epoch\"", ""},
    {13, "tf.data.Options", NULL},
    {14, "tf.function", "tf.contrib.eager.defun"},
    {14, "tf.vectorized_map", NULL},
    {14, "tf.train.experimental.enable_mixed_precision_graph_rewrite", NULL},
};

static const newer_name *newer_name_at(ss_bytes text, int minor) {
    for (size_t i = 0; i < SS_COUNT(newer_names); i++) {
        if (minor < newer_names[i].since_minor && ss_starts_with(text, newer_names[i].name)) return &newer_names[i];
    }
    return NULL;
}

static bool needs_newer_version(ss_bytes sentence, int minor) {
    for (size_t i = 0; i < SS_COUNT(newer_names); i++) {
        const newer_name *one = &newer_names[i];
        if (!one->before && minor < one->since_minor && ss_contains(sentence, one->name)) return true;
    }
    return false;
}

static void add_respelled(ss_text *out, ss_bytes text, int minor) {
    while (text.size > 0) {
        const newer_name *found = newer_name_at(text, minor);
        ss_text_add(out, found ? ss_bytes_of(found->before) : ss_head(text, 1));
        text = ss_after(text, found ? strlen(found->name) : 1);
    }
}

/* Before 1.12, to interleave in parallel was a transformation of its own, with a thread for each input. */
static void add_sentence(ss_text *out, ss_bytes sentence, int minor) {
    static const char method[] = ".interleave(";
    if (out->size) ss_text_put(out, " ");
    const size_t start = ss_find(sentence, method);
    const ss_bytes arguments = ss_after(sentence, start + strlen(method));
    const size_t end = ss_find(arguments, ", num_parallel_calls=");
    if (minor < 12 && end < arguments.size) {
        add_respelled(out, ss_head(sentence, start), minor);
        ss_text_put(out, ".apply(tf.contrib.data.parallel_interleave(");
        add_respelled(out, ss_head(arguments, end), minor);
        ss_text_put(out, ")");
        sentence = ss_after(arguments, end + ss_find(ss_after(arguments, end), ")"));
    }
    add_respelled(out, sentence, minor);
}

const char *ss_fit_fix_to_old_version(const char *fix, ss_framework framework, ss_result *result) {
    if (!fix || framework.major != 1 || framework.minor >= 14) return fix;
    ss_text text = {0};
    for (ss_bytes rest = ss_bytes_of(fix); rest.size > 0;) {
        const ss_bytes sentence = ss_head(rest, ss_find(rest, ". ") + 1);
        if (!needs_newer_version(sentence, framework.minor)) add_sentence(&text, sentence, framework.minor);
        rest = ss_after(rest, sentence.size + 1);
    }
    return ss_result_take(result, &text);
}
