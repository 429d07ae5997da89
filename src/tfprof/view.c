/* Totals, filters and order: from a whole tree to the rows that are shown. */
#include "tfprof/view.h"

#include <inttypes.h>

enum { LISTED_STEPS = 20 };

/* How the filters treat a row of a tree. */
typedef struct {
    bool kept;       /* It counts, or something under it does. */
    bool started;    /* It is at or under a match of the start regexes. */
    bool opens;      /* Its children get a chance. */
    uint32_t anchor; /* The nearest shown row at or above it. */
    int64_t depth;
} verdict;

typedef struct {
    const ss_tfprof_view *view;
    size_t column; /* TFPROF_COLUMNS for the name. */
} ordering;

static bool comes_before(const void *context, uint32_t a, uint32_t b) {
    const ordering *order = context;
    const ss_tfprof_row *left = &order->view->rows.items[a];
    const ss_tfprof_row *right = &order->view->rows.items[b];
    if (order->column < TFPROF_OCCURRENCE) return left->total.of[order->column] > right->total.of[order->column];
    if (order->column == TFPROF_OCCURRENCE && ss_tfprof_groups_nodes(order->view))
        return left->members.count > right->members.count;
    return ss_tfprof_compare(left->name, right->name) < 0;
}

static void sort_rows(const ss_tfprof_view *view, uint32_t *rows, size_t count) {
    if (count < 2 || !*view->options->order_by) return;
    const ordering order = {view, ss_tfprof_column_named(view->options->order_by)};
    ss_tfprof_sort(rows, count, comes_before, &order);
}

/* Reorders `rows`, which begin with the root, so that each is followed by all that is under it. Siblings keep their
 * order in the whole tree, and are sorted in the shown one. */
static bool arrange(const ss_tfprof_view *view, ss_indices *rows, bool as_shown) {
    const ss_tfprof_row *all = view->rows.items;
    ss_range *children = SS_NEW_ARRAY(ss_range, view->rows.count);
    uint32_t *grouped = ss_new_indices(rows->count);
    uint32_t *waiting = SS_NEW_ARRAY(uint32_t, rows->count);
    const bool ok = children && grouped && waiting;
    for (uint32_t i = 1; ok && i < rows->count; i++)
        children[as_shown ? all[rows->items[i]].shown_parent : all[rows->items[i]].parent].count++;
    for (uint32_t i = 0, used = 0; ok && i < view->rows.count; i++) {
        used += children[i].count;
        children[i] = (ss_range){.first = used - children[i].count};
    }
    for (uint32_t i = 1; ok && i < rows->count; i++) {
        ss_range *siblings = &children[as_shown ? all[rows->items[i]].shown_parent : all[rows->items[i]].parent];
        grouped[siblings->first + siblings->count++] = rows->items[i];
    }
    for (uint32_t placed = 0, depth = ok; depth > 0; placed++) {
        rows->items[placed] = waiting[--depth];
        const ss_range range = children[rows->items[placed]];
        if (as_shown) sort_rows(view, grouped + range.first, range.count);
        for (uint32_t i = range.count; i-- > 0;) waiting[depth++] = grouped[range.first + i];
    }
    free(waiting);
    free(grouped);
    free(children);
    return ok;
}

static bool passes(ss_tfprof_view *view, const ss_tfprof_row *row) {
    const int64_t *minimum = view->options->minimum;
    const bool groups = ss_tfprof_groups_nodes(view);
    for (size_t i = 0; i < TFPROF_OCCURRENCE; i++) {
        if ((groups || i < TFPROF_PARAMS ? row->total.of[i] : row->own.of[i]) < minimum[i]) return false;
    }
    const int64_t occurrence = groups ? row->members.count : row->own.of[TFPROF_RUNS];
    return (view->kind == TFPROF_CODE || occurrence >= minimum[TFPROF_OCCURRENCE]) &&
           ss_tfprof_matches(view, TFPROF_SHOW, row->name) && !ss_tfprof_matches(view, TFPROF_HIDE, row->name);
}

/* Totals from the shown rows alone. The root then counts as a definition. */
static void recount(ss_tfprof_view *view) {
    ss_tfprof_row *rows = view->rows.items;
    for (uint32_t i = 0; i < view->shown.count; i++) rows[view->shown.items[i]].total = rows[view->shown.items[i]].own;
    for (uint32_t i = view->shown.count; i-- > 1;) {
        const ss_tfprof_row *row = &rows[view->shown.items[i]];
        ss_tfprof_add_figures(&rows[row->shown_parent].total, &row->total);
    }
}

/* A scope that is only kept for what is under it still adds its own figures. */
static void add_up(ss_tfprof_view *view, verdict *verdicts) {
    ss_tfprof_row *rows = view->rows.items;
    for (uint32_t i = view->rows.count; i-- > 1;) {
        verdicts[i].kept |= rows[i].counted;
        if (!verdicts[i].kept) continue;
        ss_tfprof_add_figures(&rows[i].total, &rows[i].own);
        ss_tfprof_add_figures(&rows[rows[i].parent].total, &rows[i].total);
        verdicts[rows[i].parent].kept = true;
    }
}

static bool judge(ss_tfprof_view *view, verdict *verdicts, uint32_t index) {
    ss_tfprof_row *row = &view->rows.items[index];
    verdict *own = &verdicts[index];
    const verdict *above = &verdicts[row->parent];
    if (!own->kept) return true;
    own->started = above->started || ss_tfprof_matches(view, TFPROF_START, row->name);
    if (!above->started) above = &verdicts[0];
    if (!own->started || !above->opens) return true;
    own->depth = above->depth + 1;
    own->anchor = above->anchor;
    if (own->depth > view->options->max_depth) return true;
    own->opens = !ss_tfprof_matches(view, TFPROF_TRIM, row->name);
    if ((view->kind == TFPROF_CODE && !own->opens) || !passes(view, row)) return true;
    own->anchor = index;
    row->shown_parent = above->anchor;
    row->level = view->rows.items[above->anchor].level + 1;
    return SS_PUSH(view->shown, index);
}

static bool show_tree(ss_tfprof_view *view, ss_indices *rows) {
    verdict *verdicts = SS_NEW_ARRAY(verdict, rows->count);
    bool ok = verdicts && arrange(view, rows, false);
    if (ok) {
        add_up(view, verdicts);
        verdicts[0] = (verdict){.opens = !ss_tfprof_matches(view, TFPROF_TRIM, view->rows.items[0].name), .depth = 1};
    }
    for (uint32_t i = 1; ok && i < rows->count; i++) ok = judge(view, verdicts, rows->items[i]);
    free(verdicts);
    if (ok && view->options->displayed_only && view->kind != TFPROF_CODE) recount(view);
    return ok && arrange(view, &view->shown, true);
}

/* A row's total is itself and all the rows after it. */
static bool show_ops(ss_tfprof_view *view, ss_indices *order) {
    ss_tfprof_row *rows = view->rows.items;
    for (uint32_t i = 1; i < order->count; i++) rows[i].total = rows[i].own;
    sort_rows(view, order->items + 1, order->count - 1);
    for (uint32_t i = order->count; i-- > 1;) {
        ss_tfprof_row *row = &rows[order->items[i]];
        ss_tfprof_add_figures(&rows[0].total, &row->own);
        row->total = rows[0].total;
    }
    bool started = view->options->regexes[TFPROF_START].count == 0;
    int64_t depth = 0;
    for (uint32_t i = 1; i < order->count; i++) {
        ss_tfprof_row *row = &rows[order->items[i]];
        started = started || (row->counted && ss_tfprof_matches(view, TFPROF_START, row->name));
        if (!started || !row->counted) continue;
        if (depth++ > view->options->max_depth || ss_tfprof_matches(view, TFPROF_TRIM, row->name)) break;
        if (!passes(view, row)) continue;
        row->shown_parent = *SS_LAST(view->shown);
        row->level = view->shown.count;
        if (!SS_PUSH(view->shown, order->items[i])) return false;
    }
    if (view->options->displayed_only) recount(view);
    return true;
}

static bool check_step(const ss_tfprof_view *view) {
    const ss_numbers *steps = &view->store->steps;
    if (view->options->step < 0 || ss_tfprof_has_step(view->store, view->options->step)) return true;
    ss_text list = {0};
    for (uint32_t i = 0; i < steps->count; i++) {
        const bool skipped = i >= LISTED_STEPS && i + 1 < steps->count;
        if (skipped && i == LISTED_STEPS) ss_text_put(&list, " ...");
        if (!skipped) ss_text_format(&list, " %" PRId64, steps->items[i]);
    }
    ss_fail(view->err, SS_BAD_USAGE, "there is no step %" PRId64 ". %s%s", view->options->step,
            steps->count ? "The steps are:" : "No step was loaded", ss_text_string(&list));
    ss_text_free(&list);
    return false;
}

bool ss_tfprof_view_run(ss_tfprof_view *view) {
    ss_indices rows = {0};
    bool ok = check_step(view) && ss_tfprof_compile_patterns(view) && ss_tfprof_cost_nodes(view) &&
              ss_tfprof_build_rows(view) && SS_PUSH(view->shown, 0) && SS_RESERVE(rows, view->rows.count);
    for (; ok && rows.count < view->rows.count; rows.count++) rows.items[rows.count] = rows.count;
    ok = ok && (view->kind == TFPROF_OP ? show_ops : show_tree)(view, &rows) && !view->failed;
    free(rows.items);
    return ok;
}

void ss_tfprof_view_free(ss_tfprof_view *view) {
    for (size_t list = 0; list < TFPROF_LISTS; list++) {
        for (uint32_t i = 0; i < view->patterns[list].count; i++) ss_pattern_free(view->patterns[list].items[i]);
        free(view->patterns[list].items);
    }
    free(view->rows.items);
    free(view->shown.items);
    free(view->members.items);
    free(view->nodes_by_name.items);
    free(view->costs);
    ss_pool_free(&view->names);
}
