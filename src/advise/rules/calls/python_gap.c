/* python-gap: TensorFlow waits while the program runs Python of its own. */
#include "advise/rules/calls/python_gap.h"

#include "advise/rules/calls/eager_stacks.h"
#include "advise/rules/calls/iteration.h"

/* Python that takes most of an iteration is a fault from this much on, which is about what a call itself takes. */
static const double least_leading_ns = 2e5;

static ss_key line_key(const ss_profile *profile, uint32_t frame) {
    return SS_KEY(profile->frames.items[frame].file, (uint32_t)profile->frames.items[frame].line, 0);
}

/* By line, its slowest row among the run's sites. */
static bool index_rows(const ss_rule_context *context, ss_map *row_by_line) {
    const ss_site_times *rows = &context->run->phases.sites;
    for (uint32_t i = rows->count; i-- > 0;) {
        if (rows->items[i].frame != SS_NONE && ss_is_work(&rows->items[i]) &&
            !ss_map_put(row_by_line, line_key(context->profile, rows->items[i].frame), i))
            return false;
    }
    return true;
}

static bool is_left_to_others(const ss_rule_context *context, const ss_map *row_by_line, const ss_python_line *line) {
    const uint32_t row = ss_map_get(row_by_line, line_key(context->profile, line->frame));
    if (row != SS_NONE &&
        (context->run->unexplained_ns[row] == 0 || context->run->phases.sites.items[row].phase == SS_PHASE_SAVE))
        return true;
    /* A kernel is no Python. If it is slow, the line is reported for what it is. */
    return context->framework.major >= 2 &&
           ss_eager_work_at(context->profile, line->inner_frame, line->frame) >= SS_EAGER_KERNEL;
}

bool ss_measure_python_gap(const ss_rule_context *context, ss_python_gap *gap) {
    const ss_python_lines *lines = &context->usage->python;
    ss_map row_by_line = {0};
    const bool ok = index_rows(context, &row_by_line);
    double others_ns = 0;
    *gap = (ss_python_gap){0};
    for (const ss_python_line *line = lines->items; ok && line != SS_END(*lines); line++) {
        if (line->activity != SS_PYTHON_BETWEEN_CALLS) continue;
        if (is_left_to_others(context, &row_by_line, line)) {
            others_ns += line->ns;
        } else if (!gap->slowest) {
            gap->slowest = line;
        }
    }
    ss_map_free(&row_by_line);
    gap->ns = fmax(ss_part_ns(context, SS_PART_PYTHON) - others_ns, 0);
    gap->stands_out = ss_stands_out(context, gap->ns) ||
                      (gap->ns >= least_leading_ns && gap->ns > context->usage->breakdown.total_ns / 2);
    return ok;
}

/* A line is known by the libraries that it is inside, or by its text where it calls native code. The first fits. */
static const struct {
    const char *const *paths, *const *words;
    const char *fix;
} remedies[] = {
    {.words = SS_NAMES("sleep("), .fix = "This line sleeps. Take it out, or wait for the event itself."},
    {.words = SS_NAMES("gc.collect("),
     .fix = "A collection goes through every object of TensorFlow's. Take it out, or collect once for each epoch."},
    {.paths = SS_NAMES("/matplotlib/", "/seaborn/"),
     .fix = "Keep the numbers in a list and draw them once after the loop, or every few hundred steps."},
    {.words = SS_NAMES("np.append(", "np.concatenate(", "np.vstack(", "np.hstack(", "pd.concat("),
     .fix = "This copies all of its arrays in each step. If one of them grows, keep the parts in a list and join them "
            "once after the loop. If they never change, join them once before it."},
    {.paths = SS_NAMES("/copy.py"),
     .fix = "Copy only what changes, and keep it in NumPy arrays, which `np.copy(x)` copies at once."},
    {.words = SS_NAMES(".dump(", ".dumps(", "np.save", ".to_csv(", ".write(", ".flush(", "fsync(", "print("),
     .fix = "Write less, and less often: keep the values in a list, and write them every few hundred steps."},
    {.paths = SS_NAMES("/npyio.py", "/_npyio_impl.py", "/pandas/io/", "/gzip.py", "/json/", "/PIL/ImageFile.py"),
     .words = SS_NAMES("imread(", ".load(", "open(", ".read("),
     .fix = "Read and decode the data once before the loop, and keep it in a NumPy array. If it does not fit in "
            "memory, read it in an input pipeline that ends with `dataset.prefetch(2)`."},
    {.paths = SS_NAMES("/pandas/"),
     .fix = "Turn the table into a NumPy array once before the loop, with its attribute values, and index that."},
    {.paths = SS_NAMES("/sklearn/metrics/"),
     .fix = "Keep the predictions, and compute this metric once for each epoch."},
    {.paths = SS_NAMES("/constant_op.py"),
     .words = SS_NAMES("np.array(", "np.asarray("),
     .fix = "If this converts lists or all of the data, do so once before the loop, with `np.asarray(x, np.float32)`, "
            "and take slices of that. If it loops over elements, work on whole arrays with NumPy."},
    {.words = SS_NAMES("shuffle(", "permutation("),
     .fix = "Shuffle once for each epoch, and shuffle indices, not the data: `np.random.permutation(len(x))`."},
    {.words = SS_NAMES("for "),
     .fix = "This line loops in Python. Work on whole arrays with NumPy, or do it once before the loop if its result "
            "does not change."},
};

/* NULL where the rule's own fix is all that is known. */
static const char *remedy_for(const ss_profile *profile, const ss_python_line *line) {
    const ss_bytes code = ss_code_at(profile, line->frame);
    for (size_t i = 0; i < SS_COUNT(remedies); i++) {
        if ((remedies[i].paths && ss_stack_enters(profile, line->inner_frame, line->frame, remedies[i].paths)) ||
            (remedies[i].words && ss_contains_any(code, remedies[i].words)))
            return remedies[i].fix;
    }
    return NULL;
}

/* For a line that a library's loop calls, or else NULL. */
static const char *remedy_for_caller(const ss_profile *profile, uint32_t frame) {
    const uint32_t caller = profile->frames.items[frame].caller;
    if (ss_stack_enters(profile, caller, SS_NONE, SS_NAMES("keras/callbacks", "keras/src/callbacks")))
        return "Training stands still while this Keras callback runs. If it runs for each batch, move the work to "
               "on_epoch_end; if for each epoch, do it every few epochs.";
    if (ss_stack_enters(profile, caller, SS_NONE, SS_NAMES("/monitored_session.py")))
        return "Training stands still while this hook runs. Count the steps in it, and do the work for one in a "
               "hundred.";
    return NULL;
}

/* The reads are timed as calls, so what is left at the head of a loop over a dataset is the end of its iterator. */
static bool ends_iterator(const ss_rule_context *context, const ss_python_line *line) {
    const ss_profile *profile = context->profile;
    const ss_bytes code = ss_code_at(profile, line->frame);
    if (line->inner_frame != line->frame || !ss_starts_with(code, "for ") || !ss_ends_with(code, ":")) return false;
    for (const ss_site_time *row = context->run->phases.sites.items; row != SS_END(context->run->phases.sites); row++) {
        if (ss_same_line(profile, row->frame, line->frame) &&
            ss_is(ss_bytes_at(profile, row->inside), "Iterator.__next__"))
            return true;
    }
    return false;
}

static const char *fix_for_line(const ss_rule_context *context, const ss_python_line *line) {
    if (!line) return NULL;
    if (ends_iterator(context, line))
        return "This time is not in the dataset's reads. TensorFlow can wait for its autotuner when it frees the "
               "iterator, after each pass. Keep one iterator for all epochs: end the pipeline with `dataset = "
               "dataset.repeat()`, and count the steps of an epoch yourself.";
    const char *own = remedy_for(context->profile, line);
    const char *of_caller = remedy_for_caller(context->profile, line->frame);
    if (own && of_caller) return ss_result_format(context->result, "%s %s", of_caller, own);
    return own ? own : of_caller;
}

static bool check(ss_rule_context *context) {
    ss_python_gap gap;
    if (!ss_measure_python_gap(context, &gap)) return false;
    if (!gap.stands_out) return true;
    return ss_add_finding(
        context, (ss_finding){.evidence = ss_result_format(
                                  context->result,
                                  "Python takes %s between calls, %s of an iteration, while TensorFlow does nothing.%s",
                                  ss_time_phrase(gap.ns).text, ss_iteration_share_phrase(context, gap.ns).text,
                                  ss_describe_python(context, gap.slowest)),
                              .frame = gap.slowest ? gap.slowest->frame : context->usage->frames[SS_PART_PYTHON],
                              .fix = fix_for_line(context, gap.slowest),
                              .speedup = ss_gain_without(context, gap.ns)});
}

const ss_rule ss_rule_python_gap = {
    .name = "python-gap",
    .finds = "Much of an iteration is the program's own Python, between its calls",
    .subject = SS_SUBJECT_PYTHON,
    .precedence = SS_PRECEDENCE_HOST,
    .check = check,
    .claims_python = 1U << SS_PYTHON_BETWEEN_CALLS,
    .gives_bound = true,
    .yields_to = SS_NAMES("graph-growth"), /* Building nodes is Python too. */
    .after = SS_NAMES("eager-ops"),
    .explains = SS_NAMES("gpu-idle"),
    .fix = "Do this work once before the loop, on whole arrays with NumPy, or less often. If it makes batches, let it "
           "run beside the step, in a tf.data.Dataset.from_generator that ends with `dataset.prefetch(2)`.",
};
