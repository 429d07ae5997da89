/* What the rules about time outside the steps share: whether a cost recurs, whether it is much, and where it was set.
 */
#pragma once

#include "advise/chosen_sites.h"

/* Twice is a start and an end, as with an Estimator's checkpoints. */
enum { SS_FEWEST_REPEATS = 3 };

#define SS_EACH_ENTRY(entry, context)                                      \
    for (const ss_entry *entry = (context)->run->repetition.entries.items; \
         (entry) != SS_END((context)->run->repetition.entries); (entry)++)

static inline ss_bytes ss_entry_name(const ss_rule_context *context, const ss_entry *entry) {
    return ss_bytes_at(context->profile, entry->name);
}
/* The line's statement. Empty for SS_NONE. */
static inline ss_bytes ss_statement_at(const ss_rule_context *context, uint32_t frame) {
    return frame == SS_NONE ? SS_NO_BYTES : ss_bytes_at(context->profile, context->profile->frames.items[frame].code);
}
static inline ss_phrase ss_run_share_phrase(const ss_rule_context *context, double ns) {
    return ss_share_phrase(ns / (double)context->run->phases.wall_ns);
}
static inline bool ss_is_in_estimator(const ss_rule_context *context, ss_string inside) {
    return ss_contains_any(ss_bytes_at(context->profile, inside), SS_NAMES("Estimator", "train_and_evaluate"));
}
static inline bool ss_is_inside(const ss_rule_context *context, const ss_entry *entry, const char *prefix) {
    return ss_starts_with(ss_bytes_at(context->profile, entry->site.inside), prefix);
}
static inline bool ss_is_entry_unexplained(const ss_rule_context *context, const ss_entry *entry) {
    return entry->row != SS_NONE && context->run->unexplained_ns[entry->row] > 0;
}
static inline uint32_t ss_first_known(uint32_t frame, uint32_t otherwise) {
    return frame == SS_NONE ? otherwise : frame;
}

/* Whether the program came back to that row of the run's sites a few times. */
bool ss_row_recurs(const ss_rule_context *context, uint32_t row);
/* Chooses the building and setting up that is done again and again. */
void ss_choose_repeated_set_up(ss_rule_context *context);
/* Whether two lines are in one function. The lines of a module are each on their own. */
bool ss_same_function(const ss_profile *profile, uint32_t a, uint32_t b);
/* As `ss_sum_chosen_sites`, but the line is the slowest of the function whose own lines take longest. */
bool ss_sum_by_function(ss_rule_context *context, ss_chosen_sites *sites, double *function_ns);

/* Whether a recurring cost, or one that is paid once, deserves more than low severity. */
bool ss_is_costly_habit(const ss_rule_context *context, double ns);
bool ss_is_costly_once(const ss_rule_context *context, double ns);
/* Whether a cost that is paid once is too short to matter, whatever its share. */
bool ss_is_ordinary_once(double ns);
/* Whether its share is enough to matter, whatever its length. */
bool ss_is_much_of_work(const ss_rule_context *context, double ns);

/* The line that made an object, as the entry point `name` shows it, or SS_NONE. With `must_be_direct`, one that an
 * Estimator made for itself does not count. */
uint32_t ss_line_of_setting(const ss_rule_context *context, const char *name, bool must_be_direct);
/* A round number: were something that took `ns` in `count` times done that many times as rarely as `events` happen, it
 * would cost little. */
int64_t ss_sensible_interval(const ss_rule_context *context, double ns, int64_t count, int64_t events);
/* "Do this less often" as a fix, for the user's own line in a loop. */
const char *ss_thinning_fix(const ss_rule_context *context, const char *verb, double ns, int64_t count);

/* Timed functions of one sort in the phase `save`. */
typedef struct {
    double total_ns;
    const ss_entry *slowest; /* NULL if there are none. */
} ss_habit;

/* An Estimator's checkpoints and summaries share a row. It is chosen only for a habit that has most of it. */
ss_habit ss_choose_habit(ss_rule_context *context, bool (*belongs)(const ss_rule_context *, const ss_entry *));
bool ss_is_about_summaries(const ss_rule_context *context, const ss_entry *entry);
