/* The machine's limits, and the arithmetic that each line does for a byte that it moves. `ops` has the speeds. */
#include "analyze/ops/flops.h"
#include "viewer_data/routes.h"
#include "views/ops/notes.h"

typedef struct {
    const char *line;
    double flops, bytes, flops_per_byte;
    double cores, flops_per_second, cache_bytes_per_second, memory_bytes_per_second;
} roofline_row;

#define FIELD(...) SS_FIELD(roofline_row, __VA_ARGS__)
static const ss_column line_columns[] = {FIELD(line, SS_TYPE_TEXT), FIELD(flops_per_byte, SS_TYPE_REAL)};
static const ss_schema line_schema = {SS_SCHEMA("lines", roofline_row, line_columns)};
static const ss_column limit_columns[] = {FIELD(cores, SS_TYPE_REAL), FIELD(flops_per_second, SS_TYPE_FLOP_RATE),
                                          FIELD(cache_bytes_per_second, SS_TYPE_BYTE_RATE),
                                          FIELD(memory_bytes_per_second, SS_TYPE_BYTE_RATE)};
static const ss_schema limit_schema = {SS_SCHEMA("limits", roofline_row, limit_columns)};

typedef struct {
    const ss_selection *selection;
    ss_result *result;
    ss_table *lines;
    ss_map row_by_line;
    const ss_flop_rule **rules; /* By op. */
    ss_producers producers;
    ss_roofline roofline;
} summation;

static roofline_row *row_of(summation *state, uint32_t frame) {
    const ss_profile *profile = state->selection->profile;
    const ss_key key = {profile->frames.items[frame].file, (uint32_t)profile->frames.items[frame].line, 0};
    uint32_t row = ss_map_get(&state->row_by_line, key);
    const bool ok = row != SS_NONE ||
                    (ss_map_put(&state->row_by_line, key, row = state->lines->count) &&
                     ss_table_add(state->lines, &(roofline_row){.line = ss_line_text(state->result, profile, frame)}));
    return ok ? ss_table_edit(state->lines, row) : NULL;
}

/* A line's speed is that of the executions that do arithmetic, so only their bytes count. */
static bool add_execution(summation *state, uint32_t index, double weight) {
    const ss_profile *profile = state->selection->profile;
    const ss_execution *execution = &profile->executions.items[index];
    const uint32_t frame = profile->ops.items[execution->op].frame;
    if (frame == SS_NONE || !ss_selects_execution(state->selection, index)) return true;
    const int64_t flops = ss_count_flops(state->rules[execution->op], &state->producers, index);
    const double bytes = flops > 0 ? ss_roofline_bytes(&state->roofline, index) : 0;
    if (bytes <= 0) return true;
    roofline_row *row = row_of(state, frame);
    if (!row) return false;
    row->flops += weight * (double)ss_runs_of(execution) * (double)flops;
    row->bytes += weight * (double)ss_runs_of(execution) * bytes;
    row->flops_per_byte = row->flops / row->bytes;
    return true;
}

static bool add_kind(summation *state, const ss_indices *steps, double calls) {
    bool ok = true;
    for (uint32_t s = 0; ok && s < steps->count; s++) {
        const ss_step *step = &state->selection->profile->steps.items[steps->items[s]];
        ok =
            ss_producers_enter(&state->producers, step) && ss_roofline_enter(&state->roofline, &state->producers, step);
        SS_EACH(i, step->executions) ok = ok && add_execution(state, i, calls / steps->count);
    }
    return ok;
}

static bool add_lines(const ss_selection *selection, ss_table *lines, ss_result *result) {
    summation state = {selection, result, lines, .rules = ss_flop_rules_by_op(selection->profile)};
    bool ok = ss_producers_open(&state.producers, selection->profile) && state.rules &&
              add_kind(&state, &selection->steps, selection->companions.count ? selection->calls : 1);
    for (const ss_companion *one = selection->companions.items; ok && one != SS_END(selection->companions); one++)
        ok = add_kind(&state, &one->steps, one->calls);
    ss_producers_free(&state.producers);
    ss_roofline_free(&state.roofline);
    ss_map_free(&state.row_by_line);
    free(state.rules);
    return ok;
}

static bool add_limits(ss_table *table, double cores, const double rates[SS_LIMIT_COUNT]) {
    return ss_table_add(table, &(roofline_row){.cores = cores,
                                               .flops_per_second = rates[SS_LIMIT_FLOPS],
                                               .cache_bytes_per_second = rates[SS_LIMIT_CACHE],
                                               .memory_bytes_per_second = rates[SS_LIMIT_MEMORY]});
}

bool ss_route_roofline(const ss_route_call *asked) {
    const ss_selection *selection = asked->selection;
    const ss_machine_limits *limits = ss_limits_of_kind(selection->profile, ss_kind_in_focus(selection));
    ss_table *roofs = ss_result_add_table(asked->result, &limit_schema);
    ss_table *lines = ss_result_add_table(asked->result, &line_schema);
    if (!limits) return true;
    double all_cores[SS_LIMIT_COUNT];
    for (ss_limit limit = 0; limit < SS_LIMIT_COUNT; limit++) all_cores[limit] = ss_rate_of_all_cores(limits, limit);
    ss_note_estimated_limits(selection, asked->result);
    return add_limits(roofs, limits->cores, all_cores) &&
           (limits->cores <= 1 || add_limits(roofs, 1, limits->one_core)) && add_lines(selection, lines, asked->result);
}
