/* Leaks where there is no loop of calls to count by: in eager code, in plain Python, and in loader processes. */
#include "analyze/memory/leaks/search.h"

/* Samples cannot show less, and in a process that small it would be of no concern. */
static const double least_leak_bytes = 16e6;
/* Growth is that of loading if the program then goes on for more than this share of the time that it lasted. */
static const double most_tail_share = 0.25;
/* Of the time after the imports. Briefer growth, such as that of gathering results, is not the program's main loop. */
static const double least_lasting_share = 0.1;
/* Of what the lines gain, the process must gain this much. */
static const double least_resident_share = 0.5;
enum { FEWEST_RETURNS = 3, FEWEST_BLOCKS = 8 };

static const ss_site *main_site(const ss_profile *profile, const ss_look *look) {
    SS_EACH(i, look->samples) {
        const ss_stack_sample *sample = &profile->stack_samples.items[i];
        if (sample->thread == 0) return &profile->sites.items[sample->site];
    }
    return NULL;
}

/* After its imports; and after its loading, unless that is all it does. */
static int64_t start_of_work(const ss_profile *profile, const ss_sampled_process *process) {
    int64_t after_imports = process->start_ns;
    int64_t after_loading = INT64_MAX;
    int64_t lead_ns = 0; /* Of importing over all else. */
    int64_t greatest_lead_ns = 0;
    int64_t previous_ns = process->start_ns;
    SS_EACH(i, process->looks) {
        const ss_look *look = &profile->looks.items[i];
        const ss_site *site = main_site(profile, look);
        lead_ns += (site && site->phase == SS_PHASE_IMPORT ? 1 : -1) * (look->time_ns - previous_ns);
        /* The imports end where that is greatest, so a late, brief one does not start the work afresh. */
        if (lead_ns > greatest_lead_ns) {
            greatest_lead_ns = lead_ns;
            after_imports = look->time_ns;
        }
        if (site && site->phase >= SS_PHASE_TRAIN && site->phase <= SS_PHASE_PYTHON && site->phase != SS_PHASE_SAVE)
            after_loading = ss_min(after_loading, look->time_ns);
        previous_ns = look->time_ns;
    }
    return after_loading == INT64_MAX ? after_imports : ss_max(after_imports, after_loading);
}

/* Narrows the stretch to where the source rises: from its last low to its highest. */
static bool find_rise(ss_stretch *stretch, uint32_t source, ss_keyed_vector *points) {
    int64_t unused;
    if (!ss_follow_source(*stretch, source, points, &unused)) return false;
    uint32_t top = 0;
    uint32_t foot = 0;
    for (uint32_t i = 0; i < points->count; i++) top = points->items[i].value > points->items[top].value ? i : top;
    while (foot < top && points->items[foot + 1].value <= points->items[0].value) foot++;
    stretch->from_ns = points->items[foot].key;
    stretch->to_ns = points->items[top].key;
    return true;
}

/* One long statement, such as reading a file, grows just as steadily. A loop comes back to its line from others, or
 * if that line is all there is, leaves ever more large blocks. One that mostly builds a graph grows by design. */
static bool is_repeated(ss_stretch stretch, const ss_growing_line *line) {
    const ss_profile *profile = stretch.profile;
    const ss_site *previous = NULL;
    int64_t changes = 0;
    int64_t building = 0; /* Less the looks that found anything else. */
    bool leaves_libraries = false;
    SS_EACH(i, stretch.process->looks) {
        const ss_look *look = &profile->looks.items[i];
        const ss_site *site = main_site(profile, look);
        if (!site || look->time_ns < stretch.from_ns || look->time_ns > stretch.to_ns) continue;
        changes += previous && site != previous;
        leaves_libraries |= !site->inside;
        building += site->phase == SS_PHASE_BUILD ? 1 : -1;
        previous = site;
    }
    if (building > 0) return false;
    const bool is_mostly_large = line->small_bytes < line->growth_bytes / 2;
    return changes >= 2 * (int64_t)FEWEST_RETURNS ||
           (line->large_blocks >= FEWEST_BLOCKS && (is_mostly_large || leaves_libraries));
}

static const ss_snapshot *snapshot_at(ss_stretch stretch, int64_t time_ns) {
    const ss_range all = stretch.process->heap.snapshots;
    const ss_snapshot *snapshots = stretch.profile->snapshots.items + all.first;
    const size_t count = ss_count_up_to(snapshots, all.count, sizeof *snapshots, time_ns);
    return &snapshots[count ? count - 1 : 0];
}

static double private_gain(ss_stretch stretch) {
    const ss_snapshot *first = snapshot_at(stretch, stretch.from_ns);
    const ss_snapshot *last = snapshot_at(stretch, stretch.to_ns);
    return (double)(last->resident_bytes - last->mapped_bytes - first->resident_bytes + first->mapped_bytes);
}

static bool check_rise(ss_stretch work, ss_stretch rise, ss_leaks *leaks) {
    const double lasted_ns = (double)(rise.to_ns - rise.from_ns);
    if (lasted_ns < least_lasting_share * (double)(work.to_ns - work.from_ns) ||
        (double)(work.to_ns - rise.to_ns) > most_tail_share * lasted_ns)
        return true;
    ss_line_growth growth;
    if (!ss_measure_line_growth(rise, &growth)) return false;
    const double gained_bytes = fmin(growth.gained_bytes, private_gain(rise));
    if (gained_bytes < fmax(least_leak_bytes, least_resident_share * growth.gained_bytes) ||
        !is_repeated(rise, &growth.lines[0]))
        return true;
    ss_leak leak = {.kind = SS_LEAK_PROCESS,
                    .per_step = NAN,
                    .bytes_per_step = NAN,
                    .bytes_per_ns = growth.slope,
                    .taken_bytes = gained_bytes,
                    .frame = SS_NONE,
                    .process = work.process->process,
                    .sampled_process = (uint32_t)(work.process - work.profile->sampled.items),
                    .device = SS_NONE,
                    .now_bytes = snapshot_at(rise, rise.to_ns)->resident_bytes,
                    .duration_ns = rise.to_ns - rise.from_ns,
                    .period_ns = NAN};
    ss_name_leaking_lines(&growth, growth.slope, &leak);
    return SS_PUSH(leaks->found, leak);
}

bool ss_check_over_time(const ss_profile *profile, const ss_sampled_process *process, int64_t from_ns,
                        ss_leaks *leaks) {
    if (process->heap.snapshots.count == 0) return true;
    ss_stretch work = {.profile = profile, .process = process};
    work.from_ns = ss_max(from_ns, start_of_work(profile, process));
    work.to_ns = snapshot_at(work, INT64_MAX)->time_ns;
    uint32_t sources[SS_MOST_GROWING_LINES];
    uint32_t count = 0;
    ss_keyed_vector points = {0};
    const uint32_t found_before = leaks->found.count;
    bool ok = ss_find_rising_sources(work, sources, &count);
    for (uint32_t i = 0; ok && i < count && leaks->found.count == found_before; i++) {
        ss_stretch rise = work;
        ok = find_rise(&rise, sources[i], &points) && check_rise(work, rise, leaks);
    }
    free(points.items);
    return ok;
}
