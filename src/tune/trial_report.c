#include "tune/trial_report.h"

#include <yajl/yajl_tree.h>

#include "base/text.h"

typedef struct {
    ss_trial_report *report;
    yajl_val object;
    bool failed;
} record;

static yajl_val member(const record *from, const char *key, yajl_type type) {
    return yajl_tree_get(from->object, (const char *[]){key, NULL}, type);
}

static const char *keep(record *from, ss_bytes text) {
    const char *copy = ss_arena_copy(&from->report->arena, text);
    from->failed |= !copy;
    return copy;
}

/* `otherwise` if it is absent. */
static const char *text_of(record *from, const char *key, const char *otherwise) {
    yajl_val value = member(from, key, yajl_t_string);
    return value ? keep(from, ss_bytes_of(value->u.string)) : otherwise;
}

static bool flag_of(const record *from, const char *key) { return member(from, key, yajl_t_true) != NULL; }

static double number_of(const record *from, const char *key) {
    yajl_val value = member(from, key, yajl_t_number);
    return YAJL_IS_DOUBLE(value) ? YAJL_GET_DOUBLE(value) : 0;
}

static void read_rules(record *from, ss_offer *offer) {
    yajl_val rules = member(from, "rules", yajl_t_array);
    ss_text words = {0};
    ss_text_put(&words, " ");
    for (size_t i = 0; rules && i < rules->u.array.len; i++) {
        const char *rule = YAJL_GET_STRING(rules->u.array.values[i]);
        if (rule) ss_text_format(&words, "%s ", rule);
    }
    const ss_bytes rest = ss_after(ss_text_bytes(&words), 1);
    offer->rules = keep(from, ss_text_bytes(&words));
    offer->first_rule = keep(from, ss_head(rest, ss_find(rest, " ")));
    from->failed |= !ss_text_free(&words);
}

static bool add_offer(record *from, ss_bytes line) {
    ss_offer offer = {.id = text_of(from, "id", ""),
                      .group = text_of(from, "group", ""),
                      .change = text_of(from, "change", ""),
                      .title = text_of(from, "title", ""),
                      .edit = text_of(from, "edit", ""),
                      .hook = text_of(from, "hook", ""),
                      .line = text_of(from, "line", NULL),
                      .json = keep(from, line),
                      .has_site = member(from, "site", yajl_t_array) != NULL,
                      .rounds = flag_of(from, "rounds"),
                      .is_general = flag_of(from, "is_general"),
                      .alternates = flag_of(from, "alternates"),
                      .reorders_draws = flag_of(from, "reorders_draws"),
                      .needs_finding = flag_of(from, "needs_finding"),
                      .needs_comparison = flag_of(from, "needs_comparison"),
                      .extra_bytes = ss_max(ss_round(number_of(from, "extra_bytes")), 0),
                      .step = ss_max(ss_round(number_of(from, "step")), 0)};
    read_rules(from, &offer);
    if (from->failed) return false;
    /* Several processes can make the same one. */
    for (uint32_t i = 0; i < from->report->offers.count; i++) {
        if (strcmp(from->report->offers.items[i].id, offer.id) == 0) return true;
    }
    return SS_PUSH(from->report->offers, offer);
}

static bool add_result(const record *from, const char *name, ss_pool *names) {
    ss_trial_report *report = from->report;
    ss_step_result result = {.tolerance = number_of(from, "tolerance"), .is_early = flag_of(from, "is_early")};
    yajl_val values = member(from, "values", yajl_t_array);
    for (; values && result.count < values->u.array.len && result.count < SS_MOST_RESULT_VALUES; result.count++) {
        yajl_val value = values->u.array.values[result.count];
        result.values[result.count] = YAJL_IS_DOUBLE(value) ? YAJL_GET_DOUBLE(value) : 0;
    }
    if (!ss_pool_add(names, ss_bytes_of(name), &result.name)) return false;
    return ss_find_step_result(report, result.name) ||
           (SS_PUSH(report->results, result) &&
            ss_map_put(&report->result_by_name, SS_KEY(result.name, 0, 0), report->results.count - 1));
}

static bool add_record(record *from, ss_bytes line, ss_pool *names) {
    ss_trial_report *report = from->report;
    yajl_val result = member(from, "result", yajl_t_string);
    if (result) return add_result(from, result->u.string, names);
    if (member(from, "id", yajl_t_string)) return add_offer(from, line);
    if (member(from, "made", yajl_t_string)) return SS_PUSH(report->made, text_of(from, "made", ""));
    if (member(from, "unfit", yajl_t_string))
        return SS_PUSH(report->unfit, (ss_unfit){text_of(from, "change", ""), text_of(from, "line", ""),
                                                 text_of(from, "rule", ""), text_of(from, "unfit", "")});
    if (!report->left_out) report->left_out = text_of(from, "left_out", NULL);
    if (!report->refusal) report->refusal = text_of(from, "refusal", NULL);
    if (!report->fault) report->fault = text_of(from, "fault", NULL);
    report->misses_main_kind |= flag_of(from, "misses_main_kind");
    report->saves_iterator |= flag_of(from, "saves_iterator");
    return true;
}

bool ss_parse_trial_report(ss_bytes lines, ss_pool *names, ss_trial_report *report) {
    ss_text text = {0};
    bool ok = true;
    while (ok && lines.size) {
        const ss_bytes line = ss_head(lines, ss_find(lines, "\n"));
        lines = ss_after(lines, line.size + 1);
        text.size = 0;
        ss_text_add(&text, line);
        record from = {report, yajl_tree_parse(ss_text_string(&text), NULL, 0), false};
        ok = !text.failed && (!YAJL_IS_OBJECT(from.object) || add_record(&from, line, names)) && !from.failed;
        yajl_tree_free(from.object);
    }
    return ss_text_free(&text) && ok;
}

const ss_step_result *ss_find_step_result(const ss_trial_report *report, uint32_t name) {
    const uint32_t index = ss_map_get(&report->result_by_name, SS_KEY(name, 0, 0));
    return index == SS_NONE ? NULL : &report->results.items[index];
}

bool ss_was_made(const ss_trial_report *report, const ss_offer *offer) {
    for (uint32_t i = 0; i < report->made.count; i++) {
        if (strcmp(report->made.items[i], offer->id) == 0) return true;
    }
    return false;
}

void ss_trial_report_free(ss_trial_report *report) {
    ss_arena_free(&report->arena);
    free(report->offers.items);
    free(report->unfit.items);
    free(report->results.items);
    ss_map_free(&report->result_by_name);
    free(report->made.items);
    *report = (ss_trial_report){0};
}
