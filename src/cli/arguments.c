#include "cli/arguments.h"

#include "base/pattern.h"
#include "base/suggest.h"
#include "base/units.h"
#include "export/exports.h"

static bool set_flag(const ss_option *option, const char *value, void *field, ss_error *err) {
    (void)option, (void)value, (void)err;
    *(bool *)field = true;
    return true;
}

static bool set_text(const ss_option *option, const char *value, void *field, ss_error *err) {
    *(const char **)field = value;
    return *value || ss_fail(err, SS_BAD_USAGE, "%s needs a value that is not empty", option->name);
}

static bool set_count(const ss_option *option, const char *value, void *field, ss_error *err) {
    return ss_parse_count(ss_bytes_of(value), field) ||
           ss_fail(err, SS_BAD_USAGE, "%s takes a whole number, not '%s'", option->name, value);
}

static bool set_positive(const ss_option *option, const char *value, void *field, ss_error *err) {
    return set_count(option, value, field, err) &&
           (*(int64_t *)field > 0 || ss_fail(err, SS_BAD_USAGE, "%s must be at least 1", option->name));
}

static bool set_batch_size(const ss_option *option, const char *value, void *field, ss_error *err) {
    return set_positive(option, value, field, err) &&
           (*(int64_t *)field <= INT32_MAX || ss_fail(err, SS_BAD_USAGE, "%s %s is too large", option->name, value));
}

static bool set_top(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_query *query = field;
    query->has_top = true;
    return set_count(option, value, &query->top, err);
}

static bool set_bytes(const ss_option *option, const char *value, void *field, ss_error *err) {
    return (ss_parse_size(value, field) && *(int64_t *)field > 0) ||
           ss_fail(err, SS_BAD_USAGE, "%s takes a size such as 200M or 2G, not '%s'", option->name, value);
}

static bool set_size(const ss_option *option, const char *value, void *field, ss_error *err) {
    if (!set_bytes(option, value, field, err)) return false;
    return *(int64_t *)field >= SS_SMALLEST_MAX_SIZE ||
           ss_fail(err, SS_BAD_USAGE, "%s must be at least %s", option->name,
                   ss_scaled_phrase(SS_SMALLEST_MAX_SIZE, "B").text);
}

static bool set_steps(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_filter *filter = field;
    const ss_bytes text = ss_bytes_of(value);
    const ss_bytes first = ss_head(text, ss_find(text, ":"));
    const bool is_range = first.size < text.size;
    const ss_bytes last = is_range ? ss_after(text, first.size + 1) : first;
    filter->has_steps = true;
    filter->first_step = 0;
    filter->last_step = INT64_MAX;
    if (!(ss_parse_count(first, &filter->first_step) || (is_range && first.size == 0)) ||
        !(ss_parse_count(last, &filter->last_step) || (is_range && last.size == 0))) {
        return ss_fail(err, SS_BAD_USAGE, "%s takes a step such as 3 or a range such as 2:5, not '%s'", option->name,
                       value);
    }
    if (!is_range && filter->last_step == INT64_MAX) filter->last_step--;
    return !is_range || filter->first_step <= filter->last_step ||
           ss_fail(err, SS_BAD_USAGE, "%s %s ends before it begins", option->name, value);
}

static bool set_grouping(const ss_option *option, const char *value, void *field, ss_error *err) {
    (void)option;
    ss_query *query = field;
    ss_grouping *by = &query->grouping.by;
    query->has_grouping = true;
    for (*by = 0; *by < SS_GROUPING_COUNT; ++*by) {
        if (strcmp(ss_grouping_name(*by), value) == 0) return true;
    }
    ss_suggestion suggestion = {.typed = value};
    for (ss_grouping choice = 0; choice < SS_GROUPING_COUNT; choice++)
        ss_suggestion_offer(&suggestion, ss_grouping_name(choice));
    return ss_suggestion_fail(&suggestion, "grouping", err);
}

/* These two are checked here, so that a slip does not cost the wait for a large input. */
static bool set_pattern(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_pattern *pattern = ss_pattern_new(value, err);
    const bool valid = pattern != NULL;
    ss_pattern_free(pattern);
    return valid && set_text(option, value, field, err);
}

static bool read_real(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && (!*end || strcmp(end, "%") == 0) && isfinite(*value) && *value >= 0;
}

static bool add_edit(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_query *query = field;
    ss_edit edit = {
        .pattern = ss_bytes_of(value), .factor = INFINITY, .drops_controls = strstr(option->name, "control")};
    if (strchr(option->value, '=')) {
        edit.pattern = ss_head(edit.pattern, ss_find_last(edit.pattern, "="));
        if (!value[edit.pattern.size] || !read_real(value + edit.pattern.size + 1, &edit.factor) ||
            edit.factor < 0.001 || strchr(value + edit.pattern.size, '%'))
            return ss_fail(err, SS_BAD_USAGE, "%s takes a pattern and a factor above 0, as in MatMul=2, not '%s'",
                           option->name, value);
    }
    if (query->edit_count == SS_MOST_EDITS)
        return ss_fail(err, SS_BAD_USAGE, "more than %d changes; join their patterns with |", SS_MOST_EDITS);
    query->edits[query->edit_count++] = edit;
    return true;
}

static bool set_fail_over(const ss_option *option, const char *value, void *field, ss_error *err) {
    ss_query *query = field;
    query->fail = true;
    return read_real(value, &query->fail_over_percent) ||
           ss_fail(err, SS_BAD_USAGE, "%s takes a percentage such as 10, not '%s'", option->name, value);
}

static bool set_format(const ss_option *option, const char *value, void *field, ss_error *err) {
    return ss_export_check_format(value, err) && set_text(option, value, field, err);
}

#define FIELD(member) offsetof(ss_arguments, member)
static const ss_option options[] = {
    {"--output", "-o", "DIR", SS_OPTIONS_RECORD, "Where to put the recording (default: a new, dated folder)", set_text,
     FIELD(record.folder)},
    {"--skip", NULL, "N", SS_OPTIONS_RECORD, "Do not trace the first N calls of each kind (default: 2)", set_count,
     FIELD(record.skip)},
    {"--every", NULL, "N", SS_OPTIONS_RECORD,
     "Trace every Nth call (default: often at first, then ever less, within a time budget)", set_positive,
     FIELD(record.every)},
    {"--count", NULL, "N", SS_OPTIONS_RECORD, "Trace N calls of each kind, then only time them", set_count,
     FIELD(record.count)},
    {"--max-size", NULL, "SIZE", SS_OPTIONS_RECORD, "Thin the recording to stay under this size (default: 500M)",
     set_size, FIELD(record.max_size_bytes)},
    {"--memory", NULL, NULL, SS_OPTIONS_RECORD,
     "Switch TensorFlow to a CPU allocator that keeps totals, which changes its speed", set_flag,
     FIELD(record.track_memory)},
    {"--to", NULL, "FORMAT", SS_OPTIONS_EXPORT, "The format to write: chrome", set_format, FIELD(export_format)},
    {"--output", "-o", "PATH", SS_OPTIONS_EXPORT,
     "The file to write; gzipped if it ends in .gz, and - for standard output", set_text, FIELD(output)},
    {"--by", NULL, "GROUPING", SS_USES_GROUPING, "type, name, scope, line or device", set_grouping, FIELD(query)},
    {"--depth", NULL, "N", SS_USES_GROUPING, "With --by scope: how many levels make a scope (default: 1)", set_positive,
     FIELD(query.grouping.scope_depth)},
    {"--batch-size", NULL, "N", SS_USES_BATCH_SIZE, "For a model with no trace: the size of an open first dimension",
     set_batch_size, FIELD(query.batch_size)},
    {"--limit", NULL, "SIZE", SS_USES_LIMIT, "The memory that there is, if not what the input says", set_bytes,
     FIELD(query.limit_bytes)},
    {"--fail", NULL, NULL, SS_USES_FAIL, "Exit with status 1 if there is a leak", set_flag, FIELD(query.fail)},
    {"--speed-up", NULL, "PATTERN=FACTOR", SS_USES_EDITS, "Make these ops so many times as fast", add_edit,
     FIELD(query)},
    {"--remove", NULL, "PATTERN", SS_USES_EDITS, "Make these ops take no time", add_edit, FIELD(query)},
    {"--drop-control-deps", NULL, "PATTERN", SS_USES_EDITS, "Drop the control edges into and out of these ops",
     add_edit, FIELD(query)},
    {"--threads", NULL, "INTER_OP", SS_USES_EDITS, "Use this many inter-op threads", set_positive,
     FIELD(query.threads)},
    {"--prefetch", NULL, NULL, SS_USES_EDITS, "Make the input while the step before runs", set_flag,
     FIELD(query.prefetch)},
    {"--fail-over", NULL, "PERCENT", SS_OPTIONS_DIFF, "Exit with status 1 if AFTER is surely slower by more than this",
     set_fail_over, FIELD(query)},
    {"--kind", NULL, "NAME", SS_USES_STEPS | SS_USES_KIND, "Only this kind of call; `stepscope info` lists them",
     set_text, FIELD(query.filter.kind)},
    {"--step", NULL, "N|A:B", SS_USES_STEPS, "Only this step, or steps A to B inclusive", set_steps,
     FIELD(query.filter)},
    {"--all", NULL, NULL, SS_USES_STEPS, "Every step, whatever its kind, cold ones too", set_flag,
     FIELD(query.filter.all)},
    {"--device", NULL, "PATTERN", SS_USES_DEVICE, "Only devices whose whole name matches, as in '.*GPU:0'", set_pattern,
     FIELD(query.filter.device_pattern)},
    {"--sort", NULL, "COLUMN", SS_OPTIONS_TABLES, "Sort by a column, named as in --json", set_text, FIELD(query.sort)},
    {"--top", NULL, "N", SS_OPTIONS_TABLES, "Only the first N rows; 0 for all", set_top, FIELD(query)},
    {"--table", NULL, "NAME", SS_OPTIONS_TABLES, "Only this table", set_text, FIELD(query.table)},
    {"--json", NULL, NULL, SS_OPTIONS_INPUT, "Print one JSON object, with every table and the notes", set_flag,
     FIELD(json)},
    {"--csv", NULL, NULL, SS_OPTIONS_INPUT, "Print the first table as CSV", set_flag, FIELD(csv)},
    {"--format", NULL, "NAME", SS_OPTIONS_INPUT, "Read the named files as this format, whatever they look like",
     set_text, FIELD(input_format)},
    {"--strict", NULL, NULL, SS_OPTIONS_INPUT, "Fail if any of the input is damaged or does not match", set_flag,
     FIELD(strict)},
    {"--example", NULL, NULL, SS_OPTIONS_INPUT, "Use the built-in recording as the input", set_flag, FIELD(example)},
    {"--jobs", NULL, "N", SS_OPTIONS_ALWAYS, "Use at most N threads of our own", set_positive, FIELD(jobs)},
    {"--help", "-h", NULL, SS_OPTIONS_ALWAYS, "Show this help", set_flag, FIELD(help)},
};

const ss_option *ss_option_at(size_t index) { return index < SS_COUNT(options) ? &options[index] : NULL; }

static const ss_option *find_option(ss_bytes name, unsigned groups, ss_error *err) {
    for (size_t i = 0; i < SS_COUNT(options); i++) {
        const ss_option *option = &options[i];
        if ((option->group & groups) && (ss_is(name, option->name) || (option->letter && ss_is(name, option->letter))))
            return option;
    }
    ss_text typed = {0};
    ss_text_add(&typed, name);
    ss_suggestion suggestion = {.typed = ss_text_string(&typed)};
    for (size_t i = 0; i < SS_COUNT(options); i++) {
        if (options[i].group & groups) ss_suggestion_offer(&suggestion, options[i].name);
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
    return option->set(option, value, (char *)arguments + option->offset, err);
}

static bool check_combinations(const ss_arguments *arguments, ss_error *err) {
    const ss_query *query = &arguments->query;
    if (arguments->json && arguments->csv) return ss_fail(err, SS_BAD_USAGE, "choose one of --json and --csv");
    if (query->filter.all && query->filter.has_steps)
        return ss_fail(err, SS_BAD_USAGE, "choose one of --all and --step");
    if (query->grouping.scope_depth && query->grouping.by != SS_BY_SCOPE)
        return ss_fail(err, SS_BAD_USAGE, "--depth goes with --by scope");
    if (arguments->example && arguments->inputs.count)
        return ss_fail(err, SS_BAD_USAGE, "--example takes the place of an input; give one or the other");
    return true;
}

bool ss_parse_arguments(char **words, unsigned groups, ss_arguments *arguments, ss_error *err) {
    *arguments =
        (ss_arguments){.record = {.skip = -1, .every = -1, .count = -1, .max_size_bytes = SS_DEFAULT_MAX_SIZE}};
    for (bool options_ended = false; *words && !arguments->help;) {
        if (!options_ended && strcmp(*words, "--") == 0) {
            options_ended = true;
            words++;
        } else if (!options_ended && (*words)[0] == '-' && (*words)[1]) {
            if (!parse_option(&words, groups | SS_OPTIONS_ALWAYS, arguments, err)) return false;
        } else if (groups & SS_OPTIONS_RECORD) {
            arguments->record.command = words;
            break;
        } else if (!SS_PUSH(arguments->inputs, *words++)) {
            return false;
        }
    }
    return arguments->help || check_combinations(arguments, err);
}
