#include "advise/habits.h"

/* Of the recurring work. Sensible checkpoints and validation come close to a fifth in a trial of a few seconds. */
static const double least_habit_share = 0.25;
static const double least_habit_ns = 3e8;
/* Making an ordinary model or some random data takes up to about a second, however short the rest of the run is. */
static const double least_once_ns = 1.2e9;
static const double least_once_share = 1. / 3;
/* Of the work. Lines with less are met by too few samples to tell whether they recur. */
static const double rarely_sampled_share = 0.02;
/* Of the time in training: what a fix aims for a habit to take. */
static const double sensible_share = 0.05;
enum { LEAST_THINNING = 10, MOST_THINNING = 100 };

bool ss_row_recurs(const ss_rule_context *context, uint32_t row) {
    const ss_row_repetition *seen = &context->run->repetition.rows[row];
    const int64_t count = context->run->phases.sites.items[row].count;
    return ss_max(count == SS_UNKNOWN ? seen->visits : count, seen->cold_calls) >= SS_FEWEST_REPEATS;
}

void ss_choose_repeated_set_up(ss_rule_context *context) {
    const ss_run_costs *run = context->run;
    for (uint32_t i = 0; i < run->phases.sites.count; i++) {
        const ss_site_time *row = &run->phases.sites.items[i];
        const ss_row_repetition *seen = &run->repetition.rows[i];
        const bool may_recur = seen->follows_call && (double)row->total_ns < rarely_sampled_share * run->work_ns;
        if (row->phase == SS_PHASE_BUILD || row->phase == SS_PHASE_SET_UP)
            context->chosen_sites[i] |= may_recur || ss_row_recurs(context, i);
        context->chosen_sites[i] |= seen->cold_calls >= SS_FEWEST_REPEATS;
    }
}

static ss_key function_key(const ss_profile *profile, uint32_t id) {
    const ss_frame *frame = &profile->frames.items[id];
    const bool is_module = ss_is(ss_bytes_at(profile, frame->function), "<module>");
    return SS_KEY(frame->file, frame->function, is_module ? (uint32_t)frame->line : 0);
}

bool ss_same_function(const ss_profile *profile, uint32_t a, uint32_t b) {
    if (a == SS_NONE || b == SS_NONE) return false;
    const ss_key first = function_key(profile, a);
    const ss_key second = function_key(profile, b);
    return first.a == second.a && first.b == second.b && first.c == second.c;
}

/* Gives a line of the function with most of the chosen time. */
static bool find_slowest_function(const ss_rule_context *context, uint32_t *frame, double *most_ns) {
    const ss_site_times *rows = &context->run->phases.sites;
    double *ns = SS_NEW_ARRAY(double, rows->count); /* By the function's first row. */
    ss_map first_row = {0};
    bool ok = ns != NULL;
    for (uint32_t i = 0; ok && i < rows->count; i++) {
        if (!context->chosen_sites[i] || rows->items[i].frame == SS_NONE) continue;
        const ss_key key = function_key(context->profile, rows->items[i].frame);
        uint32_t first = ss_map_get(&first_row, key);
        if (first == SS_NONE) ok = ss_map_put(&first_row, key, first = i);
        if ((ns[first] += context->run->unexplained_ns[i]) <= *most_ns) continue;
        *most_ns = ns[first];
        *frame = rows->items[i].frame;
    }
    free(ns);
    ss_map_free(&first_row);
    return ok;
}

bool ss_sum_by_function(ss_rule_context *context, ss_chosen_sites *sites, double *function_ns) {
    const ss_site_times *rows = &context->run->phases.sites;
    uint32_t frame = SS_NONE;
    *function_ns = 0;
    ss_rule_context narrowed = *context;
    narrowed.chosen_sites = SS_NEW_ARRAY(bool, rows->count);
    bool ok = narrowed.chosen_sites && find_slowest_function(context, &frame, function_ns);
    for (uint32_t i = 0; ok && i < rows->count; i++)
        narrowed.chosen_sites[i] =
            context->chosen_sites[i] && ss_same_function(context->profile, rows->items[i].frame, frame);
    ss_chosen_sites all;
    ok = ok && ss_sum_chosen_sites(context, &all) && ss_sum_chosen_sites(&narrowed, sites);
    if (ok) {
        sites->total_ns = all.total_ns;
        sites->share = all.share;
    }
    free(narrowed.chosen_sites);
    return ok;
}

bool ss_is_costly_habit(const ss_rule_context *context, double ns) {
    return ns >= least_habit_ns && ns >= least_habit_share * context->run->recurring_ns;
}

bool ss_is_ordinary_once(double ns) { return ns < least_once_ns; }

bool ss_is_much_of_work(const ss_rule_context *context, double ns) {
    return ns >= least_once_share * context->run->work_ns;
}

bool ss_is_costly_once(const ss_rule_context *context, double ns) {
    return !ss_is_ordinary_once(ns) && ss_is_much_of_work(context, ns);
}

uint32_t ss_line_of_setting(const ss_rule_context *context, const char *name, bool must_be_direct) {
    uint32_t frame = SS_NONE;
    SS_EACH_ENTRY(entry, context) {
        if (!ss_is(ss_entry_name(context, entry), name)) continue;
        if (!ss_is_in_estimator(context, entry->site.inside)) return entry->site.frame;
        if (!must_be_direct) frame = entry->site.frame;
    }
    return frame;
}

int64_t ss_sensible_interval(const ss_rule_context *context, double ns, int64_t count, int64_t events) {
    const double rest_ns = fmax(context->run->recurring_ns - ns, 1);
    const double thinning = fmin(fmax(ns / (sensible_share * rest_ns), LEAST_THINNING), MOST_THINNING);
    const double interval = thinning * fmax((double)events / (double)ss_max(count, 1), 1);
    const double unit = pow(10, floor(log10(interval)));
    return ss_round(ceil(interval / unit) * unit);
}

const char *ss_thinning_fix(const ss_rule_context *context, const char *verb, double ns, int64_t count) {
    const int64_t steps = ss_max(context->run->repetition.train_calls, count);
    return ss_result_format(context->result,
                            "%s less often: put this line under `if step_number %% %lld == 0: ...`, counting steps "
                            "from the start of the run, and do it once more at the end.",
                            verb, (long long)ss_sensible_interval(context, ns, count, steps));
}

ss_habit ss_choose_habit(ss_rule_context *context, bool (*belongs)(const ss_rule_context *, const ss_entry *)) {
    ss_habit found = {0};
    SS_EACH_ENTRY(entry, context) {
        if (entry->site.phase != SS_PHASE_SAVE || !ss_is_entry_unexplained(context, entry) || !belongs(context, entry))
            continue;
        found.total_ns += (double)entry->total_ns;
        if (!found.slowest || entry->total_ns > found.slowest->total_ns) found.slowest = entry;
    }
    SS_EACH_ENTRY(entry, context) {
        if (entry->site.phase == SS_PHASE_SAVE && ss_is_entry_unexplained(context, entry) && belongs(context, entry))
            context->chosen_sites[entry->row] = found.total_ns > context->run->unexplained_ns[entry->row] / 2;
    }
    found.total_ns = fmin(found.total_ns, (double)context->run->phases.phase_ns[SS_PHASE_SAVE]);
    return found;
}

bool ss_is_about_summaries(const ss_rule_context *context, const ss_entry *entry) {
    const ss_profile *profile = context->profile;
    const uint32_t kind = entry->site.kind;
    return ss_starts_with_any(ss_entry_name(context, entry), SS_NAMES("FileWriter.", "tf.summary.", "TensorBoard.")) ||
           (kind != SS_NONE && ss_starts_with(ss_bytes_at(profile, profile->kinds.items[kind].name), "summaries"));
}
