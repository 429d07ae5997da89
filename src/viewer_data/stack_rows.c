/* The flame chart of each Python thread, and the phases of each process. Both are estimated from sampled stacks. */
#include "analyze/run/call_excess.h"
#include "viewer_data/run_timeline.h"

enum { MAIN_THREAD = 0 };

typedef struct {
    uint32_t row;
    ss_indices open; /* The events of its latest stack, outermost first. */
} thread_chart;

typedef struct {
    ss_timeline *timeline;
    ss_row_place place;
    SS_VECTOR(thread_chart) threads;
    ss_map thread_by_key;
    ss_indices stack;         /* Scratch space. */
    uint32_t *label_of_frame; /* SS_NONE until it is known, and then perhaps HIDDEN. */
    ss_call_excess *excesses; /* By kind. */
} chart_builder;

static const uint32_t HIDDEN = SS_NONE - 1;

/* Python's own tracebacks leave the machinery of imports out too. */
static bool find_label(chart_builder *state, uint32_t id) {
    if (state->label_of_frame[id] != SS_NONE) return true;
    const ss_profile *profile = state->timeline->profile;
    const ss_frame *frame = &profile->frames.items[id];
    const ss_bytes file = ss_bytes_at(profile, frame->file);
    state->label_of_frame[id] = HIDDEN;
    if (ss_is_hidden_file(file)) return true;
    return ss_label_of_frame(state->timeline, id, &state->label_of_frame[id]);
}

/* NULL when memory runs out. */
static thread_chart *find_thread(chart_builder *state, ss_key key, const char *title) {
    const uint32_t known = ss_map_get(&state->thread_by_key, key);
    if (known < state->threads.count) return &state->threads.items[known];
    ss_row_place place = state->place;
    place.section = title ? "Other Python threads" : "";
    place.rank = title ? (int)state->threads.count : SS_RANK_STACKS;
    place.title = title ? title : "Python stack";
    place.detail = "Estimated from samples. A box is a line of a function, and what it called lies below it";
    ss_timeline_row *row = ss_timeline_add_row(state->timeline, place);
    if (!row || !ss_map_put(&state->thread_by_key, key, state->threads.count) ||
        !SS_PUSH(state->threads, (thread_chart){.row = state->timeline->rows.count - 1}))
        return NULL;
    row->nests = true;
    return SS_LAST(state->threads);
}

/* Lengthens the events that the stack before it shares, and starts the others. */
static bool add_stack(chart_builder *state, thread_chart *thread, uint32_t frame, int64_t from_ns, int64_t to_ns) {
    if (!thread) return false;
    const ss_profile *profile = state->timeline->profile;
    state->stack.count = 0;
    for (; frame != SS_NONE; frame = profile->frames.items[frame].caller) {
        if (ss_starts_thread(profile, &profile->frames.items[frame])) continue;
        if (!find_label(state, frame) || (state->label_of_frame[frame] != HIDDEN && !SS_PUSH(state->stack, frame)))
            return false;
    }
    ss_timeline_row *row = &state->timeline->rows.items[thread->row];
    for (uint32_t depth = 0; depth < state->stack.count; depth++) {
        const uint32_t own = state->stack.items[state->stack.count - 1 - depth];
        ss_event *open = depth < thread->open.count ? &row->events.items[thread->open.items[depth]] : NULL;
        if (open && open->label == state->label_of_frame[own] && ss_end_of(open) == from_ns) {
            open->duration_ns = to_ns - open->start_ns;
            continue;
        }
        thread->open.count = depth;
        if (!SS_PUSH(thread->open, row->events.count) ||
            !SS_PUSH(row->events, (ss_event){from_ns, to_ns - from_ns, state->label_of_frame[own], own, SS_NONE}))
            return false;
    }
    return true;
}

/* A look stands for the time that is nearer to it than to its neighbours. Sampling may have stopped after the last. */
static ss_window stretch_of(const ss_profile *profile, const ss_sampled_process *process, uint32_t id) {
    const ss_look *look = &profile->looks.items[id];
    const bool is_last = id + 1 == process->looks.first + process->looks.count;
    const int64_t from_ns =
        id == process->looks.first ? process->start_ns : look[-1].time_ns + (look->time_ns - look[-1].time_ns) / 2;
    const bool goes_on = !is_last && look[1].samples.count > 0;
    return (ss_window){.from_ns = from_ns,
                       .to_ns = goes_on ? look->time_ns + (look[1].time_ns - look->time_ns) / 2
                                        : ss_min(ss_add(look->time_ns, look->time_ns - from_ns), process->end_ns)};
}

static bool add_phase(ss_timeline *timeline, uint32_t row, ss_phase phase, ss_window stretch) {
    if (phase == SS_PHASE_UNDECIDED) return true;
    const ss_label label = {.name = ss_phase_name(phase), .frame = SS_NONE, .role = SS_ROLE_PHASE};
    ss_event event = {stretch.from_ns, stretch.to_ns - stretch.from_ns, 0, SS_NONE, SS_NONE};
    if (!ss_label_for(timeline, SS_KEY(SS_ROLE_PHASE, phase, 0), label, &event.label)) return false;
    ss_timeline_row *own = &timeline->rows.items[row];
    ss_event *last = own->events.count ? SS_LAST(own->events) : NULL;
    if (!last || last->label != event.label || ss_end_of(last) != event.start_ns) return SS_PUSH(own->events, event);
    last->duration_ns += event.duration_ns;
    return true;
}

static bool add_looks(chart_builder *state, const ss_selection *selection, const ss_sampled_process *process) {
    const ss_profile *profile = selection->profile;
    const uint32_t phases = state->timeline->rows.count;
    uint32_t call = process->process == SS_NONE ? SS_NONE : profile->processes.items[process->process].first_call;
    ss_row_place place = state->place;
    place.rank = SS_RANK_PHASES;
    place.title = "Phases";
    place.detail = "What the main thread's time was for, estimated from samples";
    bool ok = ss_timeline_add_row(state->timeline, place) != NULL;
    if (ss_selects_time(selection, process->end_ns))
        state->timeline->end_ns = ss_max(state->timeline->end_ns, process->end_ns);
    SS_EACH(id, process->looks) {
        const ss_look *look = &profile->looks.items[id];
        const ss_window stretch = stretch_of(profile, process, id);
        if (stretch.to_ns <= stretch.from_ns || !ss_selects_time(selection, look->time_ns)) continue;
        SS_EACH(i, look->samples) {
            const ss_stack_sample *sample = &profile->stack_samples.items[i];
            const bool is_main = sample->thread == MAIN_THREAD;
            ok = ok && add_stack(state, find_thread(state, SS_KEY(sample->thread, 0, 0), is_main ? NULL : "Thread"),
                                 sample->frame, stretch.from_ns, stretch.to_ns);
            if (ok && is_main)
                ok = add_phase(state->timeline, phases,
                               ss_phase_at(profile, state->excesses, sample, look->time_ns, &call), stretch);
        }
    }
    return ok;
}

/* Older recordings have samples only of some activities, and do not say which thread each is of. */
static bool add_samples(chart_builder *state, const ss_selection *selection, const ss_process *process) {
    enum { CALLING, IN_PY_FUNC, ELSEWHERE, SORTS };
    static const char *const titles[SORTS] = {NULL, "In a py_func", "Thread"};
    const ss_sample *samples = selection->profile->samples.items;
    uint32_t seen[SORTS] = {0}; /* In this look. */
    int64_t look_ns = SS_UNKNOWN;
    int64_t from_ns = 0;
    for (uint32_t i = process->first_sample; i != SS_NONE; i = samples[i].next) {
        if (samples[i].time_ns != look_ns) {
            const int64_t began_ns = samples[i].time_ns - samples[i].weight_ns;
            const bool follows = look_ns != SS_UNKNOWN && began_ns - samples[i].weight_ns / 2 < look_ns;
            from_ns = follows ? look_ns : began_ns;
            look_ns = samples[i].time_ns;
            memset(seen, 0, sizeof seen);
        }
        if (look_ns <= from_ns || !ss_selects_time(selection, look_ns)) continue;
        const uint32_t sort = samples[i].activity == SS_PYTHON_IN_PY_FUNC     ? IN_PY_FUNC
                              : samples[i].activity == SS_PYTHON_OTHER_THREAD ? ELSEWHERE
                                                                              : CALLING;
        thread_chart *thread = find_thread(state, SS_KEY(sort, seen[sort]++, 0), titles[sort]);
        if (!add_stack(state, thread, samples[i].frame, from_ns, look_ns)) return false;
    }
    return true;
}

static void begin_process(chart_builder *state, ss_row_place place) {
    for (uint32_t i = 0; i < state->threads.count; i++) free(state->threads.items[i].open.items);
    state->threads.count = 0;
    ss_map_free(&state->thread_by_key);
    state->thread_by_key = (ss_map){0};
    state->place = place;
}

bool ss_add_stacks(ss_timeline *timeline, const ss_selection *selection) {
    const ss_profile *profile = timeline->profile;
    if (!ss_selects_every_device(selection) || (profile->sampled.count == 0 && profile->samples.count == 0))
        return true;
    chart_builder state = {.timeline = timeline,
                           .label_of_frame = ss_new_indices(profile->frames.count),
                           .excesses = ss_measure_call_excess(profile)};
    bool ok = state.label_of_frame && state.excesses;
    for (uint32_t i = 0; ok && i < profile->sampled.count; i++) {
        begin_process(&state, ss_place_of_sampled(timeline, i));
        ok = add_looks(&state, selection, &profile->sampled.items[i]);
    }
    for (uint32_t i = 0; ok && i < profile->processes.count; i++) {
        if (profile->processes.items[i].is_sampled) continue;
        begin_process(&state, ss_place_of_device(timeline, ss_owner_of_process(profile, i), SS_NONE));
        ok = add_samples(&state, selection, &profile->processes.items[i]);
    }
    begin_process(&state, (ss_row_place){0});
    free(state.threads.items);
    free(state.stack.items);
    free(state.label_of_frame);
    free(state.excesses);
    return ok;
}
