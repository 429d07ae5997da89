/* Which phases each stretch of the run was in, estimated from samples. `phases` has the exact totals. */
#include "analyze/run/call_excess.h"
#include "analyze/run/phases.h"
#include "viewer_data/routes.h"

typedef struct {
    const char *phase;
    int64_t from_ns, to_ns;
    double share;
} stretch_row;

#define FIELD(...) SS_FIELD(stretch_row, __VA_ARGS__)
static const ss_column columns[] = {FIELD(from_ns, SS_TYPE_INSTANT), FIELD(to_ns, SS_TYPE_INSTANT),
                                    FIELD(phase, SS_TYPE_TEXT), FIELD(share, SS_TYPE_SHARE)};
static const ss_schema schema = {SS_SCHEMA("stretches", stretch_row, columns)};

/* With fewer looks in a stretch, its shares would be mostly chance. */
enum { MOST_STRETCHES = 120, LOOKS_PER_STRETCH = 12 };

typedef struct {
    const ss_profile *profile;
    const ss_sampled_process *main;
    ss_call_excess *excesses; /* By kind. */
    int64_t start_ns, end_ns, stretch_ns;
    double ns[MOST_STRETCHES][SS_PHASE_COUNT];
} history;

/* The main process, and the programs that a script ran before or after it. */
static bool is_shown(const history *state, const ss_sampled_process *process) {
    const ss_sampled_process *main = state->main;
    return process == main || (process->run == main->run && process->parent == SS_NONE &&
                               (process->end_ns <= main->start_ns || process->start_ns >= main->end_ns));
}

static void spread(history *state, ss_phase phase, int64_t from_ns, int64_t to_ns) {
    from_ns = ss_max(from_ns, state->start_ns) - state->start_ns;
    to_ns = ss_min(to_ns, state->end_ns) - state->start_ns;
    for (int64_t i = from_ns / state->stretch_ns; i < MOST_STRETCHES && i * state->stretch_ns < to_ns; i++)
        state->ns[i][phase] +=
            (double)(ss_min(to_ns, (i + 1) * state->stretch_ns) - ss_max(from_ns, i * state->stretch_ns));
}

/* The main thread's sample, or if that only waits, the sample of a thread that works. May be NULL. */
static const ss_stack_sample *leading_sample(const ss_profile *profile, const ss_look *look) {
    const ss_stack_sample *main = NULL;
    const ss_stack_sample *working = NULL;
    SS_EACH(i, look->samples) {
        const ss_stack_sample *sample = &profile->stack_samples.items[i];
        if (sample->thread == 0) main = sample;
        if (sample->state != SS_THREAD_WAITS && profile->sites.items[sample->site].frame != SS_NONE) working = sample;
    }
    return main && main->state == SS_THREAD_WAITS && working ? working : main;
}

static void add_process(history *state, const ss_sampled_process *process) {
    const ss_profile *profile = state->profile;
    uint32_t call = process->process == SS_NONE ? SS_NONE : profile->processes.items[process->process].first_call;
    int64_t since_ns = process->start_ns;
    SS_EACH(i, process->looks) {
        const ss_look *look = &profile->looks.items[i];
        const ss_stack_sample *sample = leading_sample(profile, look);
        if (sample)
            spread(state, ss_phase_at(profile, state->excesses, sample, look->time_ns, &call), since_ns, look->time_ns);
        /* The last look has no threads. What comes before it is the ending of Python. */
        if (!sample && process->has_ended && i + 1 == process->looks.first + process->looks.count)
            spread(state, SS_PHASE_PYTHON, since_ns, look->time_ns);
        since_ns = look->time_ns;
    }
}

static bool tabulate(const history *state, ss_table *table) {
    for (int64_t i = 0; i < MOST_STRETCHES; i++) {
        stretch_row row = {.from_ns = state->start_ns + i * state->stretch_ns};
        row.to_ns = ss_min(row.from_ns + state->stretch_ns, state->end_ns);
        for (ss_phase phase = SS_PHASE_IMPORT; row.from_ns < row.to_ns && phase < SS_PHASE_COUNT; phase++) {
            row.phase = ss_phase_name(phase);
            row.share = state->ns[i][phase] / (double)(row.to_ns - row.from_ns);
            if (row.share > 0 && !ss_table_add(table, &row)) return false;
        }
    }
    return true;
}

bool ss_route_phase_history(const ss_route_call *asked) {
    const ss_profile *profile = asked->selection->profile;
    ss_table *table = ss_result_add_table(asked->result, &schema);
    const uint32_t main = ss_main_process(profile, ss_run_in_focus(asked->selection));
    if (main == SS_NONE) return true;
    history state = {profile, &profile->sampled.items[main], ss_measure_call_excess(profile), .start_ns = INT64_MAX,
                     .end_ns = INT64_MIN};
    if (!state.excesses) return false;
    int64_t looks = 0;
    for (const ss_sampled_process *process = profile->sampled.items; process != SS_END(profile->sampled); process++) {
        if (!is_shown(&state, process)) continue;
        state.start_ns = ss_min(state.start_ns, process->start_ns);
        state.end_ns = ss_max(state.end_ns, ss_max(process->start_ns, process->end_ns));
        looks += process->looks.count;
    }
    state.stretch_ns = (state.end_ns - state.start_ns) / ss_min(looks / LOOKS_PER_STRETCH + 1, MOST_STRETCHES) + 1;
    for (const ss_sampled_process *process = profile->sampled.items; process != SS_END(profile->sampled); process++) {
        if (is_shown(&state, process)) add_process(&state, process);
    }
    free(state.excesses);
    return tabulate(&state, table);
}
