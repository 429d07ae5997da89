/* slow-load, big-constant and slow-build: what comes before the first step. */
#include "advise/habits.h"
#include "advise/rules/python_loop.h"
#include "analyze/run/outside/graph_size.h"

/* Less is copied in too short a time to notice. */
static const double least_constant_bytes = 8e6;
/* The most that a constant's byte can explain: of building and setting up, and where it is also written as text. */
static const double most_ns_per_byte = 60;
static const double most_ns_per_saved_byte = 500;
/* A layer with its gradients and updates has under a hundred nodes for each variable. A loop has no end of them. */
enum { FEWEST_UNROLLED_NODES = 1500, FEWEST_NODES_PER_VARIABLE = 120, FEWEST_HUGE_NODES = 8000 };
/* Of the work. With no sign of a loop, a large model's start must be most of the run. */
static const double least_unproven_share = 0.6;
static const double least_unproven_ns = 2.5e9;
/* An ordinary model can take a second too, but the count of nodes shows that this is not one. */
static const double least_unrolled_ns = 5e8;
/* Of the building. The gradients of a loop's ops take twice as long again, and may be made outside it. */
static const double least_loop_share = 0.25;

static bool mentions(const ss_rule_context *context, const ss_site_time *row, const char *const *words) {
    return ss_contains_any(ss_bytes_at(context->profile, row->inside), words) ||
           ss_contains_any(ss_statement_at(context, row->frame), words);
}

/* An Estimator's input_fn runs while the graph is built, and may read the data. */
static bool is_loading(const ss_rule_context *context, const ss_site_time *row) {
    const ss_bytes inside = ss_bytes_at(context->profile, row->inside);
    return row->phase == SS_PHASE_LOAD ||
           (row->phase == SS_PHASE_BUILD && row->count == SS_UNKNOWN &&
            (inside.size == 0 || ss_starts_with_any(inside, SS_NAMES("np.", "pd.", "json.", "PIL.", "Image"))));
}

/* NULL if the line shows nothing that is known. */
static const char *loading_fix(const ss_rule_context *context, const ss_site_time *row) {
    if (mentions(context, row, SS_NAMES("np.append", "concatenate", "vstack", "hstack", "pd.concat", "Frame.append")))
        return "If this line runs in a loop, it copies all that was gathered so far each time. Gather the pieces in a "
               "list, and join them once: `np.concatenate(gathered_pieces)`.";
    if (mentions(context, row, SS_NAMES("loadtxt", "genfromtxt", "csv", "json", "read_table", "read_excel")))
        return "Parse the text once and keep a binary copy, with `np.save(array_file, x)`. From then on, read that: "
               "`x = np.load(array_file)`.";
    if (mentions(context, row, SS_NAMES("imread", "Image.", "load_img", "pickle.load", "np.load(")))
        return "Read and decode the files once, and keep the result as one array, with `np.save(array_file, x)`. From "
               "then on, read that: `x = np.load(array_file, mmap_mode=\"r\")`.";
    return NULL;
}

static bool check_load(ss_rule_context *context) {
    const ss_site_times *rows = &context->run->phases.sites;
    for (uint32_t i = 0; i < rows->count; i++) context->chosen_sites[i] = is_loading(context, &rows->items[i]);
    ss_chosen_sites sites;
    double function_ns;
    if (!ss_sum_by_function(context, &sites, &function_ns)) return false;
    if (!sites.slowest || !ss_is_costly_once(context, sites.total_ns)) return true;
    const char *fix = loading_fix(context, sites.slowest);
    /* With no call to load for, this is the program's whole job. */
    if (!fix && context->run->repetition.calls == 0) return true;
    ss_text text = {0};
    ss_text_format(&text, "Loading and preparing data takes %s, %s of the run. This line takes %s",
                   ss_time_phrase(sites.total_ns).text, ss_share_phrase(sites.share).text,
                   ss_time_phrase(sites.line_ns).text);
    if (sites.slowest->inside)
        ss_text_format(&text, ", inside %s", ss_text_at(context->profile, sites.slowest->inside));
    ss_text_put(&text, ".");
    return ss_add_finding(context, (ss_finding){.evidence = ss_result_take(context->result, &text),
                                                .fix = fix,
                                                .frame = sites.frame,
                                                .saved_ns = sites.total_ns,
                                                .is_once = true});
}

const ss_rule ss_rule_slow_load = {
    .name = "slow-load",
    .finds = "Reading and preparing data before the first step takes much of the run",
    .subject = SS_SUBJECT_RUN,
    .scope = SS_WHOLE_RUN_ONLY,
    .precedence = SS_PRECEDENCE_RUN,
    .check = check_load,
    .gives_bound = true,
    .fix = "Prepare the data once and keep the result, with `np.save(array_file, x)`. From then on, read that: `x = "
           "np.load(array_file)`. Where Python loops over elements, let NumPy work on whole arrays.",
    .caution = "A kept copy must be made again when the data, or the code that prepares it, changes.",
};

static void choose_building(ss_rule_context *context) {
    const ss_site_times *rows = &context->run->phases.sites;
    ss_choose_phase(context, SS_PHASE_BUILD);
    ss_choose_phase(context, SS_PHASE_SET_UP);
    /* A session's checkpoints and logs have the graph in them. */
    for (uint32_t i = 0; context->framework.api <= SS_API_ESTIMATOR && i < rows->count; i++)
        context->chosen_sites[i] |= rows->items[i].phase == SS_PHASE_SAVE;
}

static double chosen_saving_ns(const ss_rule_context *context) {
    double ns = 0;
    for (uint32_t i = 0; i < context->run->phases.sites.count; i++) {
        if (context->chosen_sites[i] && context->run->phases.sites.items[i].phase == SS_PHASE_SAVE)
            ns += context->run->unexplained_ns[i];
    }
    return ns;
}

static const char *constant_fix(const ss_rule_context *context, const ss_graph_size *size) {
    const ss_bytes code = ss_statement_at(context, size->constant_frame);
    const ss_bytes name = ss_bytes_at(context->profile, size->constant_name);
    const bool is_data = ss_contains(code, "from_tensor");
    const bool is_variable = ss_contains_any(code, SS_NAMES("ariable", "initializer")) || ss_contains(name, "nitial");
    if (context->framework.api == SS_API_FUNCTION) return NULL;
    if (context->framework.api == SS_API_KERAS) {
        if (is_data) return "Give fit the arrays themselves, and not a dataset that holds them: `model.fit(x, y)`.";
        return is_variable ? "Make the layer with no initial value, and then give it the array with its set_weights."
                           : NULL;
    }
    if (context->framework.api == SS_API_ESTIMATOR)
        return is_variable ? "Initialise the variable from a placeholder, and feed that through the EstimatorSpec's "
                             "scaffold: `{v1}train.Scaffold(init_feed_dict={array_placeholder: x})`."
                           : "Feed the arrays in place of baking them in: as input_fn, use "
                             "`{v1}estimator.inputs.numpy_input_fn(x, y, batch_size=128, shuffle=True)`.";
    return is_data ? "Make the dataset from a placeholder, `rows = {v1}data.make_initializable_iterator("
                     "tf.data.Dataset.from_tensor_slices(array_placeholder))`, and feed the array to its initializer."
                   : NULL;
}

static bool check_constant(ss_rule_context *context) {
    choose_building(context);
    ss_chosen_sites sites;
    ss_graph_size size;
    if (!ss_sum_chosen_sites(context, &sites)) return false;
    if (!ss_is_costly_habit(context, sites.total_ns)) return true;
    if (!ss_measure_graph_size(context->profile, context->run->run, &size)) return false;
    /* A frozen model's weights are meant to be constants. */
    if (size.constant_bytes < least_constant_bytes ||
        ss_contains_any(ss_statement_at(context, size.constant_frame),
                        SS_NAMES("import_graph_def", "import_meta_graph")))
        return true;
    const double saving_ns = chosen_saving_ns(context);
    const double explained_ns = fmin(sites.total_ns - saving_ns, size.constant_bytes * most_ns_per_byte) +
                                fmin(saving_ns, size.constant_bytes * most_ns_per_saved_byte);
    if (explained_ns < sites.total_ns / 2) return true;
    ss_text names = {0};
    ss_names_add(&names, ss_text_at(context->profile, size.constant_name));
    /* With a cause to show, half the time will do. */
    const bool is_costly = ss_is_costly_once(context, 1.5 * explained_ns);
    return ss_add_finding(
        context,
        (ss_finding){.evidence = ss_result_format(
                         context->result,
                         "The graph has %s of constants, which TensorFlow copies whenever it prepares or writes the "
                         "graph. Building%s takes %s, %s of the run.",
                         ss_scaled_phrase(size.constant_bytes, "B").text,
                         saving_ns > 0 ? ", setting up and saving" : " and setting up",
                         ss_time_phrase(sites.total_ns).text, ss_share_phrase(sites.share).text),
                     .fix = constant_fix(context, &size),
                     .ops = ss_result_take(context->result, &names),
                     .frame = size.constant_frame == SS_NONE ? sites.frame : size.constant_frame,
                     .saved_ns = sites.total_ns,
                     .is_once = true,
                     .is_minor = !is_costly});
}

const ss_rule ss_rule_big_constant = {
    .name = "big-constant",
    .finds = "Data is baked into the graph, which makes it slow to build, set up and save",
    .subject = SS_SUBJECT_RUN,
    .scope = SS_WHOLE_RUN_ONLY,
    .precedence = SS_PRECEDENCE_RUN,
    .check = check_constant,
    .gives_bound = true,
    .after = SS_NAMES("slow-load", "frequent-saves"),
    .fix = "Keep the array out of the graph. Make a variable from a placeholder of its shape, `table = "
           "{v1}Variable(array_placeholder, trainable=False)`, and feed the array once: "
           "`session.run({v1}global_variables_initializer(), {array_placeholder: x})`.",
    .fix_for = {[SS_API_KERAS] =
                    "Make the array the weights of a layer, such as an Embedding that is not trainable. Give "
                    "the layer no initial value, and pass the array to its set_weights.",
                [SS_API_FUNCTION] = "Make it a variable, once and outside the function: `tf.Variable(x, "
                                    "trainable=False)`. Or pass it as an argument."},
};

static bool is_unrolled(const ss_graph_size *size) {
    return size->nodes >= FEWEST_UNROLLED_NODES && size->variables != SS_UNKNOWN &&
           size->nodes >= FEWEST_NODES_PER_VARIABLE * size->variables;
}

static const char *describe_build(const ss_rule_context *context, const ss_graph_size *size,
                                  const ss_chosen_sites *sites, const ss_python_loop *loop) {
    ss_text text = {0};
    ss_text_format(&text, "Building the graph and setting it up takes %s, %s of the run.",
                   ss_time_phrase(sites->total_ns).text, ss_share_phrase(sites->share).text);
    if (loop) {
        ss_text_format(&text, " Tracing a tf.function spends %s in a Python loop, which it unrolls.",
                       ss_time_phrase(loop->ns).text);
    } else if (size->nodes) {
        ss_text_format(&text, " It has %s", ss_plural_phrase(size->nodes, "node").text);
        if (size->variables != SS_UNKNOWN)
            ss_text_format(&text, " for %s", ss_plural_phrase(size->variables, "variable").text);
        if (size->frame != SS_NONE)
            ss_text_format(&text, ", and this line made %s", ss_count_phrase(size->line_nodes).text);
        ss_text_put(&text, ".");
    }
    ss_text_put(&text, " The bound also counts first calls, and saving, recording and freeing the graph.");
    return ss_result_take(context->result, &text);
}

/* A large graph is also slow to save, to record and to free. A call that is made only once has its set-up in it. */
static double choose_knock_ons(ss_rule_context *context) {
    const ss_run_costs *run = context->run;
    double ns = 0;
    for (uint32_t i = 0; i < run->phases.sites.count; i++) {
        const ss_site_time *row = &run->phases.sites.items[i];
        const bool has_graph = row->phase == SS_PHASE_SAVE && context->framework.api <= SS_API_ESTIMATOR;
        if (has_graph || (ss_is_call_phase(row->phase) && run->repetition.rows[i].cold_calls > 0)) {
            ns += run->unexplained_ns[i];
            context->chosen_sites[i] = true;
        }
        if (!ss_is_work(row) && row->phase != SS_PHASE_IMPORT &&
            !ss_is(ss_bytes_at(context->profile, row->inside), "import"))
            ns += (double)row->total_ns;
    }
    return ns;
}

static const char fix_for_any_graph[] =
    "A Python loop around this line makes new nodes in each round. If the rounds are independent, use one op on the "
    "whole tensor. If not, loop in the graph: `tf.while_loop(lambda i, last: i < 100, lambda i, last: (i + 1, "
    "tf.tanh(last)), (0, x))`, or for a recurrent cell {v1}nn.dynamic_rnn.";

static bool check_build(ss_rule_context *context) {
    ss_chosen_sites building;
    ss_chosen_sites sites;
    ss_graph_size size;
    ss_choose_phase(context, SS_PHASE_BUILD);
    if (!ss_sum_chosen_sites(context, &building)) return false;
    ss_choose_phase(context, SS_PHASE_SET_UP);
    if (!ss_sum_chosen_sites(context, &sites)) return false;
    if (!building.slowest || sites.total_ns < least_unrolled_ns || !ss_is_much_of_work(context, sites.total_ns))
        return true;
    if (!ss_measure_graph_size(context->profile, context->run->run, &size)) return false;
    if (ss_is_ordinary_once(sites.total_ns) && !is_unrolled(&size)) return true;
    const bool is_unknown = size.variables == SS_UNKNOWN && (size.nodes == 0 || size.nodes >= FEWEST_UNROLLED_NODES);
    const bool may_be_huge = (size.nodes >= FEWEST_HUGE_NODES || is_unknown) &&
                             building.total_ns > sites.total_ns / 4 &&
                             sites.total_ns >= fmax(least_unproven_ns, least_unproven_share * context->run->work_ns);
    ss_python_loop loop = {.frame = SS_NONE};
    if (!ss_find_python_loop(context, &loop)) return false;
    const bool has_loop = loop.frame != SS_NONE && loop.ns >= least_loop_share * building.total_ns;
    if (!is_unrolled(&size) && !may_be_huge && !has_loop) return true;
    const bool may_lack_function = !has_loop && context->profile->calls.count == 0;
    return ss_add_finding(context,
                          (ss_finding){.evidence = describe_build(context, &size, &sites, has_loop ? &loop : NULL),
                                       .fix = may_lack_function ? fix_for_any_graph : NULL,
                                       .frame = has_loop ? loop.frame : ss_first_known(size.frame, building.frame),
                                       .saved_ns = sites.total_ns,
                                       .knock_on_ns = choose_knock_ons(context),
                                       .is_once = true});
}

const ss_rule ss_rule_slow_build = {
    .name = "slow-build",
    .finds = "An unrolled or huge graph takes much of the run to build and set up",
    .subject = SS_SUBJECT_RUN,
    .scope = SS_WHOLE_RUN_ONLY,
    .precedence = SS_PRECEDENCE_RUN,
    .check = check_build,
    .gives_bound = true,
    .after = SS_NAMES("big-constant"),
    .fix = fix_for_any_graph,
    .fix_for = {[SS_API_KERAS] = "A loop around this line makes new nodes in each round. Leave unroll=True out of "
                                 "recurrent layers, as in `{keras}.layers.LSTM(64)`. In place of a layer for each "
                                 "element, use one on the whole tensor.",
                [SS_API_FUNCTION] = "In a tf.function, a Python loop makes new nodes in each round. If the rounds are "
                                    "independent, use one op on the whole tensor. If not, write `for i in "
                                    "tf.range(100): ...`, which stays one loop, or call the function for each round."},
    .caution = "A loop in the graph can make each step a little slower than an unrolled one.",
};
