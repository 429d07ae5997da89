/* repeated-work: a call computes what another has just computed, or what it computed the last time. */
#include "advise/rules/calls/iteration.h"
#include "model/kind.h"

/* So many of the run's large kinds are compared, each with a bit of a mask. */
enum { MOST_KINDS = 16 };
/* Of the run's work. A kind with less is not worth an edit. */
static const double least_kind_share = 0.02;
/* Of a call's op time. With less in common, it has a job of its own. */
static const double least_repeated_share = 0.3;
/* Two equal results can be chance, as with an accuracy; and a few calls are no habit. */
enum { FEWEST_LOOKS = 3, FEWEST_CALLS = 5 };
/* Of an iteration. A loop with less Python does nothing with its results, and is most likely a benchmark. */
static const double least_python_share = 0.1;

typedef struct {
    uint32_t id;
    const ss_kind *kind;
    const ss_step *step;
    double ns; /* In the run. */
    bool trains, is_in_loop;
} candidate;

typedef struct {
    candidate items[MOST_KINDS];
    uint32_t count;
} candidates;

/* Training has to stay, so it comes first. The rest are in the order of their first calls. */
static int by_need(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (a->trains != b->trains) return b->trains - a->trains;
    return (a->id > b->id) - (a->id < b->id);
}

static candidates find_candidates(const ss_rule_context *context) {
    const ss_profile *profile = context->profile;
    const ss_selection *selection = context->usage->selection;
    candidates found = {0};
    for (uint32_t i = 0; i < profile->kinds.count && found.count < MOST_KINDS; i++) {
        const ss_kind *kind = &profile->kinds.items[i];
        const double ns = ss_kind_ns(context->run, profile, i);
        if (kind->feeds.looks == 0 || kind->auxiliary || kind->run != context->run->run ||
            kind->call_count < FEWEST_CALLS || !(ns > least_kind_share * context->run->work_ns))
            continue;
        const candidate one = {.id = i,
                               .kind = kind,
                               .step = ss_quickest_step(profile, i),
                               .ns = ns,
                               .trains = ss_has_role(profile, i, "train"),
                               .is_in_loop = ss_calls_in_iteration(context, i) > 0};
        if (one.step && (one.is_in_loop || (selection->is_default && !selection->is_alone)))
            found.items[found.count++] = one;
    }
    qsort(found.items, found.count, sizeof *found.items, by_need);
    return found;
}

/* Whether one call could do the work of both. A training step with feeds of its own may need the other's result for
 * them, as in Q-learning. In a session, a call with no feeds runs on whatever the other does. An Estimator's
 * evaluation has a graph and an input of its own, and a hook's call has not. */
static bool could_merge(const ss_rule_context *context, const candidate *kept, const candidate *extra) {
    const bool are_in_loop = kept->is_in_loop && extra->is_in_loop;
    if (extra->trains || (kept->trains && (!are_in_loop || kept->kind->feeds.adds_feeds))) return false;
    const ss_api api = context->framework.api;
    if (extra->kind->feeds.fed_bytes == 0)
        return are_in_loop &&
               (api == SS_API_SESSION || (api == SS_API_ESTIMATOR && extra->step->graph == kept->step->graph));
    return extra->kind->feeds.group == kept->kind->feeds.group;
}

/* TensorFlow optimises the graph of each call by itself, so ops are matched by name and line. */
static ss_key key_of(const ss_profile *profile, uint32_t execution) {
    const ss_op *op = ss_op_of(profile, execution);
    const ss_frame *frame = op->frame == SS_NONE ? NULL : &profile->frames.items[op->frame];
    return SS_KEY(op->name, frame ? frame->file : 0, frame ? (uint32_t)frame->line : 0);
}

static uint32_t mask_of(const ss_map *kinds_by_op, ss_key op) {
    const uint32_t mask = ss_map_get(kinds_by_op, op);
    return mask == SS_NONE ? 0 : mask;
}

static bool add_ops(const ss_profile *profile, const candidate *one, uint32_t position, ss_map *kinds_by_op) {
    SS_EACH(i, one->step->executions) {
        const ss_key op = key_of(profile, i);
        if (!ss_map_put(kinds_by_op, op, mask_of(kinds_by_op, op) | 1U << position)) return false;
    }
    return true;
}

/* Of its op time, the share in ops that the kinds of `mask` run too. */
static double shared_part(const ss_profile *profile, const candidate *one, uint32_t mask, const ss_map *kinds_by_op) {
    double all_ns = 0;
    double shared_ns = 0;
    SS_EACH(i, one->step->executions) {
        const double ns = (double)ss_weighted_ns(profile, i);
        all_ns += ns;
        if (mask_of(kinds_by_op, key_of(profile, i)) & mask) shared_ns += ns;
    }
    return all_ns > 0 ? shared_ns / all_ns : 0;
}

typedef struct {
    const candidate *extra, *kept; /* The call that repeats most, and the one whose work that is. */
    double share, extra_ns;
    double total_ns; /* Of all calls that repeat. */
    int64_t count;
} repetition;

static uint32_t partners_of(const ss_rule_context *context, const candidates *all, uint32_t position) {
    uint32_t mask = 0;
    for (uint32_t i = 0; i < position; i++)
        mask |= (uint32_t)could_merge(context, &all->items[i], &all->items[position]) << i;
    return mask;
}

static void add_repetition(ss_rule_context *context, const candidate *kept, const candidate *extra, double share,
                           repetition *found) {
    const double paired = fmin((double)kept->kind->call_count / (double)extra->kind->call_count, 1);
    const double ns = extra->ns * share * paired;
    if (share < least_repeated_share) return;
    ss_choose_calls(context, extra->id);
    found->total_ns += ns;
    found->count++;
    if (ns > found->extra_ns) *found = (repetition){extra, kept, share, ns, found->total_ns, found->count};
}

static bool find_repetition(ss_rule_context *context, const candidates *all, repetition *found) {
    uint32_t partners[MOST_KINDS];
    uint32_t needed = 0;
    for (uint32_t i = 0; i < all->count; i++) needed |= partners[i] = partners_of(context, all, i);
    ss_map kinds_by_op = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < all->count; i++) {
        const candidate *one = &all->items[i];
        if (partners[i])
            add_repetition(context, &all->items[__builtin_ctz(partners[i])], one,
                           shared_part(context->profile, one, partners[i], &kinds_by_op), found);
        ok = !(needed >> i & 1) || add_ops(context->profile, one, i, &kinds_by_op);
    }
    ss_map_free(&kinds_by_op);
    return ok;
}

static bool add_finding(ss_rule_context *context, const candidate *about, double saved_ns, ss_finding finding) {
    finding.frame = about->kind->frame;
    finding.kind = ss_text_at(context->profile, about->kind->name);
    if (about->is_in_loop && context->loop_ns > 0) {
        finding.speedup = ss_gain_without(context, context->usage->breakdown.total_ns * saved_ns / context->loop_ns);
    } else {
        finding.saved_ns = saved_ns;
    }
    return ss_add_finding(context, finding);
}

static bool report_repetition(ss_rule_context *context, const repetition *found) {
    const char *kept_line = ss_line_text(context->result, context->profile, found->kept->kind->frame);
    ss_text text = {0};
    ss_text_format(&text, "This call takes %s of the run, and %s of its op time is in ops that the call at %s runs too",
                   ss_time_phrase(found->extra->ns).text, ss_share_phrase(found->share).text,
                   kept_line ? kept_line : "another line");
    ss_text_put(&text, found->extra->kind->feeds.fed_bytes ? ", on the same feeds." : ".");
    if (found->count > 1)
        ss_text_format(&text, " In all, %s repeat work, for %s.", ss_plural_phrase(found->count, "call").text,
                       ss_time_phrase(found->total_ns).text);
    ss_finding finding = {.evidence = ss_result_take(context->result, &text)};
    if (found->kept->trains) {
        finding.caution = "The values are then those from before the update, with any dropout of the training step.";
    } else if (context->framework.api == SS_API_KERAS) {
        finding.fix = "Run the model once, with `predictions = model.predict_on_batch(x)`, and work out the loss and "
                      "the metrics from those with NumPy.";
    }
    return add_finding(context, found->extra, found->total_ns, finding);
}

static bool is_unchanged(const candidate *one) {
    return one->kind->feeds.is_unchanged && one->kind->feeds.looks >= FEWEST_LOOKS && !one->trains;
}

static bool reads_input(const ss_profile *profile, const ss_step *step) {
    SS_EACH(i, step->executions) {
        if (ss_op_of(profile, i)->waits_for) return true;
    }
    return false;
}

/* A benchmark repeats one call on purpose. Another program takes a part of the result, or has other work to do. */
static bool is_put_to_use(const ss_rule_context *context, const candidates *all, const candidate *one) {
    const ss_bytes code = ss_code_at(context->profile, one->kind->frame);
    const ss_bytes index = ss_after(code, ss_find_last(code, ")[") + strlen(")["));
    if (index.size && !ss_is_digit(index.data[0])) return true;
    if (!one->is_in_loop) return false;
    for (uint32_t i = 0; i < ss_iteration_kind_count(context); i++) {
        const ss_feeds *feeds = &context->profile->kinds.items[ss_iteration_kind(context, i)].feeds;
        if (feeds->looks && feeds->fed_bytes > feeds->constant_bytes) return true;
    }
    return (all->items[0].trains && all->items[0].is_in_loop) ||
           (one->kind->feeds.fed_bytes == 0 &&
            ss_part_share(&context->usage->breakdown, SS_PART_PYTHON) >= least_python_share);
}

/* The slowest kind whose result never changes, or NULL. */
static const candidate *find_unchanged(const ss_rule_context *context, const candidates *all) {
    const candidate *slowest = NULL;
    for (const candidate *one = all->items; one != all->items + all->count; one++) {
        if ((!slowest || one->ns > slowest->ns) && is_unchanged(one) && is_put_to_use(context, all, one) &&
            !reads_input(context->profile, one->step))
            slowest = one;
    }
    return slowest;
}

static bool report_unchanged(ss_rule_context *context, const candidate *one) {
    ss_choose_calls(context, one->id);
    return add_finding(
        context, one, one->ns,
        (ss_finding){.evidence = ss_result_format(
                         context->result,
                         "This call is made %s, for %s of the run. In all %s that were compared, it had the same feeds "
                         "and gave the same result.",
                         ss_plural_phrase(one->kind->call_count, "time").text, ss_time_phrase(one->ns).text,
                         ss_plural_phrase(one->kind->feeds.looks, "call").text),
                     .fix = "Make this call once before the loop, and keep its result.",
                     .caution = "Call it again whenever its feeds or its variables do change."});
}

static bool check(ss_rule_context *context) {
    const candidates all = find_candidates(context);
    repetition found = {0};
    if (!find_repetition(context, &all, &found)) return false;
    const candidate *unchanged = find_unchanged(context, &all);
    if (unchanged && unchanged->ns > found.total_ns) {
        memset(context->chosen_sites, 0, context->run->phases.sites.count);
        return report_unchanged(context, unchanged);
    }
    return !found.extra || report_repetition(context, &found);
}

const ss_rule ss_rule_repeated_work = {
    .name = "repeated-work",
    .finds = "Several calls run the same ops on the same feeds, or a call computes what never changes",
    .subject = SS_SUBJECT_CALLS,
    .scope = SS_MAIN_KIND,
    /* Ahead of the rules that would take such a call for an evaluation. */
    .precedence = SS_PRECEDENCE_PROCESS,
    .check = check,
    .yields_to = SS_NAMES("graph-growth", "retracing"),
    .fix = "Each call runs all the ops that its fetches need. Fetch them together in one call, as in "
           "`session.run([first_fetch, second_fetch], shared_feeds)`.",
    .fix_for[SS_API_ESTIMATOR] = "Have the step fetch this too. In the hook's before_run, return "
                                 "`{v1}train.SessionRunArgs(first_fetch)`, and in its after_run, take the value from "
                                 "the results that it is given.",
    .fix_for[SS_API_KERAS] = "`model.train_on_batch(x, y)` returns the loss and the metrics of its batch. Use those, "
                             "and take this call out.",
    .fix_for[SS_API_FUNCTION] = "Have the other function return these values too, from the results that it has "
                                "already, and take this call out.",
};
