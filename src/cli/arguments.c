#include "cli/arguments.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "export/exports.h"

static bool set_port(const ss_option *option, const char *value, void *field, ss_error *err) {
    return ss_set_count(option, value, field, err) &&
           (*(int64_t *)field <= UINT16_MAX ||
            ss_fail(err, SS_BAD_USAGE, "%s must be at most %d", option->name, UINT16_MAX));
}

static bool set_max_size(const ss_option *option, const char *value, void *field, ss_error *err) {
    return ss_set_bytes(option, value, field, err) && ss_check_max_size(option->name, *(int64_t *)field, err);
}

static bool set_duration(const ss_option *option, const char *value, void *field, ss_error *err) {
    char *end;
    const double seconds = strtod(value, &end);
    if (*end || !(seconds >= 0.01 && seconds <= 1e8))
        return ss_fail(err, SS_BAD_USAGE, "%s takes a number from 0.01 to 1e8, not '%s'", option->name, value);
    *(int64_t *)field = ss_round(seconds * 1e9);
    return true;
}

static bool set_format(const ss_option *option, const char *value, void *field, ss_error *err) {
    return ss_export_check_format(value, err) && ss_set_text(option, value, field, err);
}

static bool add_word(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_word_list *words = field;
    return ss_set_text(option, value, &value, err) && SS_PUSH(*words, value);
}

static bool add_numbers(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_numbers *numbers = field;
    for (const char *at = value;; at++) {
        const ss_bytes digits = {at, strcspn(at, ",")};
        int64_t number;
        if (!ss_parse_count(digits, &number) || number == 0)
            return ss_fail(err, SS_BAD_USAGE, "%s takes whole numbers of at least 1, not '%s'", option->name, value);
        if (!SS_PUSH(*numbers, number)) return false;
        if (!*(at += digits.size)) return true;
    }
}

#define FIELD(member) offsetof(ss_arguments, member)
_Static_assert(FIELD(query) == 0, "the offsets of the query's options count from its start");

static const ss_option opening_options[] = {
    {"--output", "-o", "DIR", SS_OPTIONS_RECORD | SS_OPTIONS_RUN | SS_OPTIONS_ATTACH,
     "Where to put the recording (default: a new, dated folder)", ss_set_text, FIELD(record.folder)},
    {"--skip", NULL, "N", SS_OPTIONS_RECORD, "Do not trace the first N calls of each kind (default: 2)", ss_set_count,
     FIELD(record.skip)},
    {"--every", NULL, "N", SS_OPTIONS_RECORD,
     "Trace every Nth call whole, whatever it costs (default: often at first, then ever less)", ss_set_positive,
     FIELD(record.every)},
    {"--count", NULL, "N", SS_OPTIONS_RECORD | SS_OPTIONS_RUN,
     "Trace N calls of each kind whole, whatever it costs; then only time them", ss_set_count, FIELD(record.count)},
    {"--max-size", NULL, "SIZE", SS_OPTIONS_RECORD, "Thin the recording to stay under this size (default: 500M)",
     set_max_size, FIELD(record.max_size_bytes)},
    {"--memory", NULL, NULL, SS_OPTIONS_RECORD,
     "Switch TensorFlow to a CPU allocator that keeps totals, which changes its speed", ss_set_flag,
     FIELD(record.track_memory)},
    {"--seconds", NULL, "N", SS_OPTIONS_ATTACH, "How long to record (default: 10)", set_duration, FIELD(duration_ns)},
    {"--output", "-o", "DIR", SS_OPTIONS_TUNE, "Where to put what `apply` needs (default: a new, dated folder)",
     ss_set_text, FIELD(output)},
    {"--budget", NULL, "SECONDS", SS_OPTIONS_TUNE, "How long all the runs may take together (default: 300)",
     set_duration, FIELD(duration_ns)},
    {"--steps", NULL, "N", SS_OPTIONS_RUN, "Time N calls, then trace as many, up to 100 (default: time 2 s, trace 10)",
     ss_set_positive, FIELD(run.steps)},
    {"--warmup", NULL, "N", SS_OPTIONS_RUN, "Make N calls before timing (default: 0.2 s after the first)",
     ss_set_positive, FIELD(run.warmup)},
    {"--library", NULL, "FILE", SS_OPTIONS_RUN, "TensorFlow's library, or the folder of an environment that has it",
     ss_set_text, FIELD(run.library)},
    {"--op-library", NULL, "FILE", SS_OPTIONS_RUN, "Load custom ops first; may be repeated", add_word,
     FIELD(run.op_libraries)},
    {"--custom-objects", NULL, "FILE", SS_OPTIONS_RUN,
     "Python that defines a Keras model's own layers; may be repeated", add_word, FIELD(run.custom_objects)},
    {"--allow-lambda", NULL, NULL, SS_OPTIONS_RUN,
     "Let Keras run the code in the Lambda layers of an .h5 file that you trust", ss_set_flag,
     FIELD(run.allows_lambda)},
    {"--tags", NULL, "TAG,...", SS_OPTIONS_RUN, "The SavedModel's graph (default: serve)", ss_set_text,
     FIELD(run.tags)},
    {"--signature", NULL, "NAME", SS_OPTIONS_RUN, "The SavedModel's signature (default: serving_default)", ss_set_text,
     FIELD(run.signature)},
    {"--input", NULL, "NAME", SS_OPTIONS_RUN, "Feed this tensor, in place of what computes it; may be repeated",
     add_word, FIELD(run.inputs)},
    {"--shape", NULL, "NAME=SIZES", SS_OPTIONS_RUN,
     "An input's shape, such as x=?,28,28, where ? is the batch size; may be repeated", add_word, FIELD(run.shapes)},
    {"--feed", NULL, "NAME=FILE", SS_OPTIONS_RUN, "Feed a .npy file in place of generated data; may be repeated",
     add_word, FIELD(run.feeds)},
    {"--fetch", NULL, "NAME", SS_OPTIONS_RUN, "Compute this output, in place of the usual ones; may be repeated",
     add_word, FIELD(run.fetches)},
    {"--batch-size", NULL, "N", SS_OPTIONS_RUN, "The inputs' open first size (default: 1)", add_numbers,
     FIELD(run.batch_sizes)},
    {"--inter-op-threads", NULL, "N", SS_OPTIONS_RUN, "Threads that run ops (default: TensorFlow chooses)", add_numbers,
     FIELD(run.inter_op_threads)},
    {"--intra-op-threads", NULL, "N", SS_OPTIONS_RUN, "Threads that share the work of one op (default: likewise)",
     add_numbers, FIELD(run.intra_op_threads)},
    {"--sweep", NULL, NULL, SS_OPTIONS_RUN,
     "Find the best of those three settings, each of which then takes a list such as 1,2,4", ss_set_flag,
     FIELD(run.sweep)},
    {"--to", NULL, "FORMAT", SS_OPTIONS_EXPORT, "chrome, pprof, sqlite, tensorboard or html", set_format,
     FIELD(export_format)},
    {"--output", "-o", "PATH", SS_OPTIONS_EXPORT,
     "The file or folder to write; gzipped if it ends in .gz, and - for standard output", ss_set_text, FIELD(output)},
    {"--force", NULL, NULL, SS_OPTIONS_EXPORT, "Replace a file that is no earlier export; never an input", ss_set_flag,
     FIELD(force)},
    {"--once", NULL, NULL, SS_OPTIONS_TOP, "Print one picture, and end", ss_set_flag, FIELD(once)},
    {"--port", NULL, "N", SS_OPTIONS_SERVE, "The port to listen on (default: 0, which picks a free one)", set_port,
     FIELD(port)},
    {"--no-open", NULL, NULL, SS_OPTIONS_SERVE, "Do not start a browser", ss_set_flag, FIELD(no_open)},
    {"--baseline", NULL, "INPUT", SS_OPTIONS_SERVE | SS_OPTIONS_EXPORT,
     "An earlier profile, for the viewer's Compare page", ss_set_text, FIELD(baseline)},
};

static const ss_option closing_options[] = {
    {"--json", NULL, NULL, SS_OPTIONS_PRINTING | SS_OPTIONS_RUN | SS_OPTIONS_TUNE,
     "Print one JSON object, with every table and the notes", ss_set_flag, FIELD(json)},
    {"--csv", NULL, NULL, SS_OPTIONS_PRINTING, "Print the first table as CSV", ss_set_flag, FIELD(csv)},
    {"--format", NULL, "NAME", SS_OPTIONS_READING, "Read the named files as this format, whatever they look like",
     ss_set_text, FIELD(input_format)},
    {"--strict", NULL, NULL, SS_OPTIONS_READING, "Fail if any of the input is damaged or does not match", ss_set_flag,
     FIELD(strict)},
    {"--limit-factor", NULL, "N", SS_OPTIONS_READING, SS_LIMIT_FACTOR_HELP, ss_set_limit_factor, FIELD(limit_factor)},
    {"--example", NULL, NULL, SS_OPTIONS_EXAMPLE, "Use the built-in recording as the input", ss_set_flag,
     FIELD(example)},
    {"--jobs", NULL, "N", SS_OPTIONS_ALWAYS, "Use at most N threads of our own", ss_set_positive, FIELD(jobs)},
    {"--help", "-h", NULL, SS_OPTIONS_ALWAYS, "Show this help", ss_set_flag, FIELD(help)},
};

const ss_option *ss_option_at(size_t index) {
    if (index < SS_COUNT(opening_options)) return &opening_options[index];
    index -= SS_COUNT(opening_options);
    for (size_t i = 0; ss_query_option_at(i); i++, index--) {
        if (index == 0) return ss_query_option_at(i);
    }
    return index < SS_COUNT(closing_options) ? &closing_options[index] : NULL;
}

static const ss_option *find_option(ss_bytes name, unsigned groups, ss_error *err) {
    const ss_option *option;
    for (size_t i = 0; (option = ss_option_at(i)); i++) {
        if ((option->group & groups) && (ss_is(name, option->name) || (option->letter && ss_is(name, option->letter))))
            return option;
    }
    ss_text typed = {0};
    ss_text_add(&typed, name);
    ss_suggestion suggestion = {.typed = ss_text_string(&typed)};
    for (size_t i = 0; (option = ss_option_at(i)); i++) {
        if (option->group & groups) ss_suggestion_offer(&suggestion, option->name);
    }
    ss_suggestion_fail(&suggestion, "option", err);
    ss_text_free(&typed);
    return NULL;
}

/* Takes "--name", "--name value" or "--name=value" off `*words`. */
static bool parse_option(char ***words, unsigned groups, ss_arguments *arguments, ss_error *err) {
    const ss_bytes word = ss_bytes_of(*(*words)++);
    const ss_bytes name = ss_head(word, ss_find(word, "="));
    const ss_option *option = find_option(name, groups, err);
    if (!option) return false;
    const char *value = name.size < word.size ? word.data + name.size + 1 : NULL;
    if (value && !option->value) return ss_fail(err, SS_BAD_USAGE, "%s takes no value", option->name);
    if (!value && option->value) {
        if (!**words || ss_starts_with(ss_bytes_of(**words), "--"))
            return ss_fail(err, SS_BAD_USAGE, "%s needs a value: %s", option->name, option->value);
        value = *(*words)++;
    }
    if ((option->group & SS_ASSUMING_USES) &&
        !SS_PUSH(arguments->assumptions, (ss_parameter){option->name + strlen("--"), value}))
        return false;
    return option->set(option, value, (char *)arguments + option->offset, err);
}

static bool check_combinations(const ss_arguments *arguments, unsigned groups, ss_error *err) {
    if (arguments->json && arguments->csv) return ss_fail(err, SS_BAD_USAGE, "choose one of --json and --csv");
    if (!ss_query_check(&arguments->query, err)) return false;
    if (arguments->example && arguments->inputs.count > (groups & SS_OPTIONS_QUERY ? 1U : 0U))
        return ss_fail(err, SS_BAD_USAGE, "--example takes the place of an input; give one or the other");
    return true;
}

/* A query may begin with a comment, "-- like this". */
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !ss_starts_with(ss_bytes_of(word), "-- ");
}

bool ss_parse_arguments(char **words, unsigned groups, ss_arguments *arguments, ss_error *err) {
    *arguments = (ss_arguments){.record = SS_DEFAULT_RECORD_OPTIONS};
    for (bool options_ended = false; *words && !arguments->help;) {
        if (!options_ended && strcmp(*words, "--") == 0) {
            options_ended = true;
            words++;
        } else if (!options_ended && is_option(*words)) {
            if (!parse_option(&words, groups | SS_OPTIONS_ALWAYS, arguments, err)) return false;
        } else if ((groups & SS_OPTIONS_PROGRAM) &&
                   (!(groups & SS_OPTIONS_APPLY) || options_ended || arguments->inputs.count)) {
            arguments->record.command = words;
            break;
        } else if (!SS_PUSH(arguments->inputs, *words++)) {
            return false;
        }
    }
    return arguments->help || check_combinations(arguments, groups, err);
}

void ss_arguments_free(ss_arguments *arguments) {
    free(arguments->inputs.items);
    free(arguments->assumptions.items);
    ss_run_request_free(&arguments->run);
}
