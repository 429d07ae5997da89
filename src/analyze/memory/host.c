#include "analyze/memory/host.h"

#include "analyze/run/phases.h"
#include "base/sort.h"

/* Of the snapshots this close to the highest, the one that explains most stands for the peak. A later one may be a
 * little higher, and have only memory that was freed and not given back. */
static const double near_peak_share = 0.97;
/* The line that reached the peak is the one that gained most from this share of it on. A snapshot below it missed it.
 */
static const double climb_share = 0.9;
/* Of that climb. If allocations explain less, the memory came from somewhere that is not followed. */
static const double least_explained_share = 0.25;

/* A process's sources, summed by line. */
typedef struct {
    const ss_profile *profile;
    const ss_heap *heap;
    ss_holdings rows;
    uint32_t *row_of_source; /* Counted from the process's first. */
    int64_t *before_climb;   /* By row. */
} tally;

static bool add_rows(tally *sums) {
    ss_map row_by_line = {0};
    bool ok = (sums->row_of_source = ss_new_indices(sums->heap->sources.count)) != NULL;
    for (uint32_t i = 0; ok && i < sums->heap->sources.count; i++) {
        const ss_heap_source *source = &sums->profile->heap_sources.items[sums->heap->sources.first + i];
        const ss_holding_kind kind = source->is_recorders      ? SS_HELD_BY_RECORDER
                                     : source->line == SS_NONE ? SS_HELD_WITHOUT_LINE
                                                               : SS_HELD_BY_LINE;
        const ss_key key = {source->line, kind, 0};
        uint32_t *row = &sums->row_of_source[i];
        if ((*row = ss_map_get(&row_by_line, key)) == SS_NONE)
            ok = ss_map_put(&row_by_line, key, *row = sums->rows.count) &&
                 SS_PUSH(sums->rows, (ss_holding){.kind = kind, .frame = source->line});
    }
    ss_map_free(&row_by_line);
    return ok && (sums->before_climb = SS_NEW_ARRAY(int64_t, sums->rows.count)) != NULL;
}

static int64_t highest_in_snapshots(const ss_profile *profile, const ss_heap *heap) {
    int64_t highest = SS_UNKNOWN;
    SS_EACH(i, heap->snapshots) highest = ss_max(highest, profile->snapshots.items[i].resident_bytes);
    return highest;
}

/* SS_NONE if there is no snapshot. */
static uint32_t find_peak_snapshot(const ss_profile *profile, const ss_heap *heap) {
    const double least_bytes = near_peak_share * (double)highest_in_snapshots(profile, heap);
    uint32_t best = SS_NONE;
    int64_t explained = 0;
    int64_t most_explained = -1;
    SS_EACH(i, heap->snapshots) {
        const ss_snapshot *snapshot = &profile->snapshots.items[i];
        SS_EACH(change, snapshot->changes) explained += profile->heap_changes.items[change].bytes;
        if ((double)snapshot->resident_bytes < least_bytes || explained <= most_explained) continue;
        most_explained = explained;
        best = i;
    }
    return best;
}

static uint32_t find_foot_of_climb(const ss_profile *profile, const ss_heap *heap, uint32_t peak) {
    const double most_bytes = climb_share * (double)profile->snapshots.items[peak].resident_bytes;
    for (uint32_t i = peak; i-- > heap->snapshots.first;) {
        if ((double)profile->snapshots.items[i].resident_bytes <= most_bytes) return i;
    }
    return SS_NONE;
}

static ss_holding *row_of(const tally *sums, const ss_heap_change *change) {
    return &sums->rows.items[sums->row_of_source[change->source - sums->heap->sources.first]];
}

static void replay(tally *sums, uint32_t foot, uint32_t peak) {
    const ss_heap_change *changes = sums->profile->heap_changes.items;
    SS_EACH(snapshot, sums->heap->snapshots) {
        const ss_range changed = sums->profile->snapshots.items[snapshot].changes;
        SS_EACH(i, changed) row_of(sums, &changes[i])->last_bytes += changes[i].bytes;
        SS_EACH(i, changed) {
            ss_holding *row = row_of(sums, &changes[i]);
            row->most_bytes = ss_max(row->most_bytes, row->last_bytes);
        }
        for (uint32_t i = 0; snapshot == foot && i < sums->rows.count; i++)
            sums->before_climb[i] = sums->rows.items[i].last_bytes;
        for (uint32_t i = 0; snapshot == peak && i < sums->rows.count; i++)
            sums->rows.items[i].size_bytes = sums->rows.items[i].last_bytes;
    }
}

static uint32_t find_peak_line(const tally *sums, int64_t climb_bytes, int64_t peak_bytes) {
    uint32_t frame = SS_NONE;
    uint32_t dominant = SS_NONE;
    int64_t most_gained = 0;
    int64_t all_gained = 0;
    for (uint32_t i = 0; i < sums->rows.count; i++) {
        const ss_holding *row = &sums->rows.items[i];
        const int64_t gained = row->size_bytes - sums->before_climb[i];
        all_gained += ss_max(gained, 0);
        if (row->size_bytes > peak_bytes / 2) dominant = row->frame;
        if (gained <= most_gained) continue;
        most_gained = gained;
        frame = row->frame;
    }
    /* A line with a minor part in the last of the climb says less than one that holds most of the process. */
    if (dominant != SS_NONE && most_gained < climb_bytes / 2) return dominant;
    return frame != SS_NONE && (double)all_gained >= least_explained_share * (double)climb_bytes ? frame : dominant;
}

static bool add_rest(ss_holdings *rows, ss_holding_kind kind, int64_t size_bytes) {
    return SS_PUSH(*rows, (ss_holding){kind, SS_NONE, size_bytes, SS_UNKNOWN, SS_UNKNOWN});
}

/* What is allocated can be more than is resident, as when some is swapped out. The lines then share what there is. */
static bool reconcile(tally *sums, const ss_snapshot *snapshot, ss_process_peak *peak) {
    const int64_t private_bytes = snapshot->resident_bytes - snapshot->mapped_bytes;
    int64_t allocated = 0;
    for (uint32_t i = 0; i < sums->rows.count; i++) allocated += sums->rows.items[i].size_bytes;
    const double scale = allocated > private_bytes ? (double)private_bytes / (double)allocated : 1;
    int64_t left = private_bytes;
    for (uint32_t i = 0; i < sums->rows.count; i++) {
        ss_holding *row = &sums->rows.items[i];
        left -= row->size_bytes = ss_min((int64_t)(scale * (double)row->size_bytes), left);
    }
    const int64_t earlier = ss_min(sums->heap->earlier_bytes, left);
    peak->own_bytes = peak->peak_bytes - snapshot->mapped_bytes - earlier;
    return add_rest(&sums->rows, SS_HELD_MAPPED, snapshot->mapped_bytes) &&
           add_rest(&sums->rows, SS_HELD_FROM_EARLIER, earlier) &&
           add_rest(&sums->rows, SS_HELD_UNEXPLAINED, left - earlier + peak->peak_bytes - snapshot->resident_bytes);
}

static bool explain_peak(tally *sums, uint32_t at, ss_process_peak *peak) {
    const ss_snapshot *snapshots = sums->profile->snapshots.items;
    const uint32_t foot = find_foot_of_climb(sums->profile, sums->heap, at);
    if (!add_rows(sums)) return false;
    replay(sums, foot, at);
    if ((double)snapshots[at].resident_bytes >= climb_share * (double)peak->peak_bytes) {
        const int64_t foot_bytes = foot == SS_NONE ? sums->heap->earlier_bytes : snapshots[foot].resident_bytes;
        peak->time_ns = snapshots[at].time_ns;
        peak->frame = find_peak_line(sums, snapshots[at].resident_bytes - foot_bytes, peak->peak_bytes);
    }
    return reconcile(sums, &snapshots[at], peak);
}

/* The caller frees the rows, also on failure. */
static bool measure_process(const ss_profile *profile, uint32_t id, ss_process_peak *peak, ss_holdings *rows) {
    const ss_sampled_process *process = &profile->sampled.items[id];
    int64_t peak_bytes = highest_in_snapshots(profile, &process->heap);
    SS_EACH(i, process->looks) peak_bytes = ss_max(peak_bytes, profile->looks.items[i].peak_bytes);
    if (peak_bytes <= 0) peak_bytes = SS_UNKNOWN;
    *peak = (ss_process_peak){id, peak_bytes, peak_bytes, SS_UNKNOWN, SS_NONE};
    tally sums = {.profile = profile, .heap = &process->heap};
    const uint32_t at = find_peak_snapshot(profile, &process->heap);
    const bool ok = peak_bytes == SS_UNKNOWN || (at == SS_NONE ? add_rest(&sums.rows, SS_HELD_UNEXPLAINED, peak_bytes)
                                                               : explain_peak(&sums, at, peak));
    free(sums.row_of_source);
    free(sums.before_climb);
    *rows = sums.rows;
    return ok;
}

static bool sort_holdings(ss_holdings *rows) {
    ss_keyed *order = SS_NEW_ARRAY(ss_keyed, rows->count);
    for (uint32_t i = 0; order && i < rows->count; i++) order[i] = (ss_keyed){-rows->items[i].size_bytes, i};
    bool ok = order && ss_sort_keyed(order, rows->count);
    for (uint32_t i = 0; ok && i < rows->count; i++) order[i].key = rows->items[order[i].value].kind != SS_HELD_BY_LINE;
    ok = ok && ss_sort_rows_by(order, rows->items, rows->count, sizeof *rows->items);
    free(order);
    return ok;
}

bool ss_measure_holdings(const ss_profile *profile, uint32_t process, int64_t time_ns, ss_process_peak *moment,
                         ss_holdings *rows) {
    tally sums = {.profile = profile, .heap = &profile->sampled.items[process].heap};
    uint32_t at = SS_NONE;
    SS_EACH(i, sums.heap->snapshots) at = profile->snapshots.items[i].time_ns <= time_ns ? i : at;
    const int64_t bytes = at == SS_NONE ? SS_UNKNOWN : profile->snapshots.items[at].resident_bytes;
    *moment = (ss_process_peak){process, bytes, bytes, SS_UNKNOWN, SS_NONE};
    const bool ok = at == SS_NONE || (explain_peak(&sums, at, moment) && sort_holdings(&sums.rows));
    free(sums.row_of_source);
    free(sums.before_climb);
    *rows = sums.rows;
    return ok;
}

static bool sum_others(const ss_profile *profile, ss_host_memory *host) {
    const ss_sampled_process *main = &profile->sampled.items[host->main.process];
    ss_keyed_vector changes = {0};
    ss_keyed *order = SS_NEW_ARRAY(ss_keyed, host->others.count);
    bool ok = order != NULL;
    for (uint32_t i = 0; ok && i < host->others.count; i++) {
        const ss_process_peak *other = &host->others.items[i];
        const ss_sampled_process *process = &profile->sampled.items[other->process];
        order[i] = (ss_keyed){-other->own_bytes, i};
        if (process->end_ns < main->start_ns || process->start_ns > main->end_ns) continue;
        ok = SS_PUSH(changes, (ss_keyed){process->start_ns, other->own_bytes}) &&
             SS_PUSH(changes, (ss_keyed){process->end_ns, -other->own_bytes});
    }
    ok = ok && ss_sort_keyed(changes.items, changes.count) &&
         ss_sort_rows_by(order, host->others.items, host->others.count, sizeof *host->others.items);
    int64_t held = 0;
    for (uint32_t i = 0; ok && i < changes.count; i++) {
        held = ss_add(held, changes.items[i].value);
        host->beside_bytes = ss_max(host->beside_bytes, held);
    }
    free(changes.items);
    free(order);
    return ok;
}

bool ss_measure_host(const ss_profile *profile, uint32_t run, ss_host_memory *host) {
    const uint32_t main = ss_main_process(profile, run);
    *host = (ss_host_memory){.main = {SS_NONE, SS_UNKNOWN, SS_UNKNOWN, SS_UNKNOWN, SS_NONE}};
    if (main == SS_NONE) return true;
    bool ok = measure_process(profile, main, &host->main, &host->holdings) && sort_holdings(&host->holdings);
    for (uint32_t i = 0; ok && i < profile->sampled.count; i++) {
        const ss_sampled_process *process = &profile->sampled.items[i];
        if (i == main || process->run != run || process->host != profile->sampled.items[main].host) continue;
        ss_process_peak peak;
        ss_holdings unused;
        ok = measure_process(profile, i, &peak, &unused) &&
             (peak.peak_bytes == SS_UNKNOWN || SS_PUSH(host->others, peak));
        free(unused.items);
    }
    return ok && sum_others(profile, host);
}

void ss_host_memory_free(ss_host_memory *host) {
    free(host->holdings.items);
    free(host->others.items);
}
