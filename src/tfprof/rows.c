/* The whole tree of each view, before anything is hidden. */
#include "base/sort.h"
#include "tfprof/view.h"

enum { LONGEST_FUNCTION = 19, CUT_FUNCTION = 17 };

const char *ss_tfprof_parent_type(const ss_tfprof_view *view) {
    return view->kind == TFPROF_GRAPH ? "_TFGraphParent" : "_kTFScopeParent";
}

static bool add_row(ss_tfprof_view *view, ss_bytes name, uint32_t parent, uint32_t node) {
    ss_tfprof_row row = {.name = name, .parent = parent, .node = node, .shown_parent = SS_NONE};
    row.own.of[TFPROF_DEFINITIONS] = 1;
    if (node != SS_NONE) {
        row.own = view->costs[node].figures;
        row.counted = view->costs[node].matches > 0;
    }
    return SS_PUSH(view->rows, row);
}

static ss_bytes name_of(const ss_tfprof_view *view, uint32_t node) {
    return ss_tfprof_text(view->store, view->store->nodes.items[node].name);
}

static bool sort_nodes(ss_tfprof_view *view) {
    const ss_tfprof_store *store = view->store;
    ss_indices *sorted = &view->nodes_by_name;
    if (!SS_RESERVE(*sorted, store->nodes.count)) return false;
    for (uint32_t i = 0; i < store->nodes.count; i++) sorted->items[sorted->count++] = store->nodes.items[i].name;
    ss_tfprof_sort_strings(&store->pool, sorted);
    for (uint32_t i = 0; i < sorted->count; i++) sorted->items[i] = ss_tfprof_node_named(store, sorted->items[i]);
    return true;
}

static bool list_scopes(ss_tfprof_view *view, ss_indices *scopes) {
    for (uint32_t node = 0; node < view->store->nodes.count; node++) {
        for (ss_bytes name = name_of(view, node);;) {
            const uint32_t known = ss_pool_size(&view->names);
            uint32_t id;
            if (!ss_pool_borrow(&view->names, name, &id) || !SS_PUSH(*scopes, id)) return false;
            const size_t slash = ss_find_last(name, "/");
            if (id < known || slash == name.size) break;
            name.size = slash;
        }
    }
    ss_tfprof_sort_strings(&view->names, scopes);
    return true;
}

static bool build_scopes(ss_tfprof_view *view) {
    ss_indices scopes = {0};
    bool ok = list_scopes(view, &scopes);
    uint32_t *row_by_name = ss_new_indices(ss_pool_size(&view->names));
    const bool parents_count = ss_tfprof_matches(view, TFPROF_ACCOUNT, ss_bytes_of(ss_tfprof_parent_type(view)));
    ok = ok && row_by_name;
    for (uint32_t i = 0; ok && i < scopes.count; i++) {
        const ss_bytes name = ss_pool_get(&view->names, scopes.items[i]);
        const size_t slash = ss_find_last(name, "/");
        const uint32_t parent = slash < name.size ? row_by_name[ss_pool_find(&view->names, ss_head(name, slash))] : 0;
        const uint32_t node = ss_tfprof_find_node(view->store, name);
        row_by_name[scopes.items[i]] = view->rows.count;
        ok = add_row(view, name, parent, node);
        if (ok && node == SS_NONE) SS_LAST(view->rows)->counted = parents_count;
    }
    free(row_by_name);
    free(scopes.items);
    return ok;
}

/* Depth first through the inputs. A node that does not count gets no row, and hands its inputs up. */
static bool descend(ss_tfprof_view *view, uint32_t start, bool *visited, ss_keyed_vector *waiting) {
    const ss_tfprof_store *store = view->store;
    if (!SS_PUSH(*waiting, (ss_keyed){start, 0})) return false;
    while (waiting->count > 0) {
        const ss_keyed next = waiting->items[--waiting->count];
        const uint32_t node = (uint32_t)next.key;
        uint32_t row = (uint32_t)next.value;
        if (visited[node]) continue;
        visited[node] = true;
        if (view->costs[node].matches > 0) {
            if (!add_row(view, name_of(view, node), row, node)) return false;
            row = view->rows.count - 1;
        }
        const ss_range inputs = store->nodes.items[node].inputs;
        for (uint32_t i = inputs.count; i-- > 0;) {
            const uint32_t input = ss_tfprof_node_named(store, store->ids.items[inputs.first + i]);
            if (input != SS_NONE && !SS_PUSH(*waiting, (ss_keyed){input, row})) return false;
        }
    }
    return true;
}

static bool build_graph(ss_tfprof_view *view) {
    const ss_tfprof_store *store = view->store;
    bool *is_input = SS_NEW_ARRAY(bool, ss_pool_size(&store->pool));
    bool *visited = SS_NEW_ARRAY(bool, store->nodes.count);
    ss_keyed_vector waiting = {0};
    bool ok = is_input && visited;
    for (uint32_t node = 0; ok && node < store->nodes.count; node++) {
        SS_EACH(i, store->nodes.items[node].inputs) is_input[store->ids.items[i]] = true;
    }
    for (uint32_t i = 0; ok && i < view->nodes_by_name.count; i++) {
        const uint32_t node = view->nodes_by_name.items[i];
        if (!is_input[store->nodes.items[node].name]) ok = descend(view, node, visited, &waiting);
    }
    free(waiting.items);
    free(visited);
    free(is_input);
    return ok;
}

/* A node that two regexes pick is added twice, and listed once. */
static bool gather_members(ss_tfprof_view *view, const uint32_t *row_by_node) {
    ss_tfprof_row *rows = view->rows.items;
    const ss_indices *nodes = &view->nodes_by_name;
    if (!SS_RESERVE(view->members, nodes->count)) return false;
    for (uint32_t node = 0; node < nodes->count; node++) {
        if (row_by_node[node] != SS_NONE && view->costs[node].matches > 0) rows[row_by_node[node]].members.count++;
    }
    for (uint32_t i = 1; i < view->rows.count; i++) {
        const uint32_t count = rows[i].members.count;
        rows[i].counted = count > 0 || ss_tfprof_takes_all(view, TFPROF_ACCOUNT);
        rows[i].members = (ss_range){.first = view->members.count};
        view->members.count += count;
    }
    for (uint32_t i = 0; i < nodes->count; i++) {
        const uint32_t node = nodes->items[i];
        if (row_by_node[node] == SS_NONE || view->costs[node].matches == 0) continue;
        ss_tfprof_row *row = &rows[row_by_node[node]];
        view->members.items[row->members.first + row->members.count++] = node;
        for (uint32_t n = 0; n < view->costs[node].matches; n++)
            ss_tfprof_add_figures(&row->own, &view->costs[node].figures);
    }
    return true;
}

static bool place_by_op(ss_tfprof_view *view, uint32_t *row_by_node) {
    const ss_tfprof_store *store = view->store;
    uint32_t *row_by_op = ss_new_indices(ss_pool_size(&store->pool));
    ss_indices ops = {0};
    bool ok = row_by_op != NULL;
    for (uint32_t i = 0; ok && i < store->nodes.count; i++) {
        const uint32_t op = store->nodes.items[i].op;
        ok = row_by_op[op] == 0 || SS_PUSH(ops, op);
        row_by_op[op] = 0;
    }
    ss_tfprof_sort_strings(&store->pool, &ops);
    for (uint32_t i = 0; ok && i < ops.count; i++) {
        row_by_op[ops.items[i]] = view->rows.count;
        ok = add_row(view, ss_tfprof_text(store, ops.items[i]), 0, SS_NONE);
    }
    for (uint32_t i = 0; ok && i < store->nodes.count; i++) row_by_node[i] = row_by_op[store->nodes.items[i].op];
    free(ops.items);
    free(row_by_op);
    return ok;
}

typedef struct {
    ss_tfprof_view *view;
    ss_map children, leaves; /* By parent row and name; by stack and direction. */
    ss_text label;
} code_builder;

static bool enter_frame(code_builder *state, const ss_tfprof_frame *frame, bool is_gradient, uint32_t *row) {
    ss_tfprof_view *view = state->view;
    const ss_bytes function = ss_tfprof_text(view->store, frame->function);
    state->label.size = 0;
    ss_text_add(&state->label, ss_base_name(ss_tfprof_text(view->store, frame->file)));
    ss_text_put(&state->label, ":");
    ss_text_integer(&state->label, frame->line);
    ss_text_put(&state->label, ":");
    ss_text_add(&state->label, function.size > LONGEST_FUNCTION ? ss_head(function, CUT_FUNCTION) : function);
    if (function.size > LONGEST_FUNCTION) ss_text_put(&state->label, "...");
    if (is_gradient) ss_text_put(&state->label, " (gradient)");
    uint32_t name;
    if (!ss_pool_add(&view->names, ss_text_bytes(&state->label), &name)) return false;
    const ss_key key = SS_KEY(*row, name, 0);
    *row = ss_map_get(&state->children, key);
    if (*row != SS_NONE) return true;
    *row = view->rows.count;
    if (!add_row(view, ss_pool_get(&view->names, name), key.a, SS_NONE)) return false;
    SS_LAST(view->rows)->frame = frame;
    SS_LAST(view->rows)->is_gradient = is_gradient;
    return ss_map_put(&state->children, key, *row);
}

static bool enter_stack(code_builder *state, uint32_t stack, bool is_gradient, uint32_t *leaf) {
    const ss_key key = SS_KEY(stack, is_gradient, 0);
    *leaf = ss_map_get(&state->leaves, key);
    if (*leaf != SS_NONE) return true;
    size_t count;
    const ss_tfprof_frame *frames = ss_tfprof_frames(state->view->store, stack, &count);
    *leaf = 0;
    for (size_t i = 0; i < count; i++) {
        if (!enter_frame(state, &frames[i], is_gradient, leaf)) return false;
    }
    return ss_map_put(&state->leaves, key, *leaf);
}

/* A name like "gradients/F_grad/x" is part of the gradient of F. */
static bool find_forward_name(ss_bytes name, ss_bytes *forward) {
    const size_t start = ss_find(name, "gradients/") + strlen("gradients/");
    const size_t end = ss_find(name, "_grad/");
    *forward = ss_after(end > start ? ss_head(name, end) : name, start);
    return start <= name.size && end < name.size && end != start;
}

/* Gradients come after all else, in the order of their forward nodes. */
static bool place_by_code(ss_tfprof_view *view, uint32_t *row_by_node) {
    const ss_tfprof_store *store = view->store;
    const ss_indices *nodes = &view->nodes_by_name;
    code_builder state = {.view = view};
    uint32_t *forward_by_node = ss_new_indices(nodes->count);
    uint32_t *gradient_rows = ss_new_indices(nodes->count);
    bool ok = forward_by_node && gradient_rows;
    for (uint32_t i = 0; ok && i < nodes->count; i++) {
        const uint32_t node = nodes->items[i];
        ss_bytes forward;
        if (!store->nodes.items[node].stack) continue;
        if (!find_forward_name(name_of(view, node), &forward)) {
            ok = enter_stack(&state, store->nodes.items[node].stack, false, &row_by_node[node]);
        } else if ((forward_by_node[node] = ss_tfprof_find_node(store, forward)) != SS_NONE) {
            gradient_rows[forward_by_node[node]] = 0;
        }
    }
    for (uint32_t i = 0; ok && i < nodes->count; i++) {
        const uint32_t node = nodes->items[i];
        if (row_by_node[node] == SS_NONE) gradient_rows[node] = SS_NONE;
        if (gradient_rows[node] == 0)
            ok = enter_stack(&state, store->nodes.items[node].stack, true, &gradient_rows[node]);
    }
    for (uint32_t node = 0; ok && node < nodes->count; node++) {
        if (forward_by_node[node] != SS_NONE) row_by_node[node] = gradient_rows[forward_by_node[node]];
    }
    free(gradient_rows);
    free(forward_by_node);
    ss_map_free(&state.children);
    ss_map_free(&state.leaves);
    return ss_text_free(&state.label) && ok;
}

bool ss_tfprof_build_rows(ss_tfprof_view *view) {
    if (!add_row(view, ss_bytes_of("_TFProfRoot"), SS_NONE, SS_NONE)) return false;
    if (view->kind == TFPROF_SCOPE) return build_scopes(view);
    if (!sort_nodes(view)) return false;
    if (view->kind == TFPROF_GRAPH) return build_graph(view);
    uint32_t *row_by_node = ss_new_indices(view->store->nodes.count);
    const bool ok = row_by_node && (view->kind == TFPROF_OP ? place_by_op : place_by_code)(view, row_by_node) &&
                    gather_members(view, row_by_node);
    free(row_by_node);
    return ok;
}
