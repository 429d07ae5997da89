#include "analyze/memory/leaks/lines.h"

#include "base/trend.h"

/* Less is too few samples to tell a line by. */
static const double least_growth_bytes = 1e6;
/* Of the process's growth: what the growing lines must explain together, and what each must to be named. */
static const double least_explained_share = 0.5;
static const double least_named_share = 0.2;
/* Lines that gain this many times what the process does have allocated what they never touch. */
static const double most_explained_share = 3;
/* A list takes 8 bytes for each item, and a small block has at most 1,024. */
static const double least_container_share = 1.0 / 128;
/* Threads that allocate so much outside any call do not work for the calls, as those of tf.data do not. */
static const double background_share = 0.05;

static bool is_within(ss_stretch stretch, const ss_snapshot *snapshot) {
    return snapshot->time_ns >= stretch.from_ns && snapshot->time_ns <= stretch.to_ns;
}

bool ss_follow_source(ss_stretch stretch, uint32_t source, ss_keyed_vector *points, int64_t *gained_blocks) {
    const ss_profile *profile = stretch.profile;
    int64_t bytes = 0;
    points->count = 0;
    *gained_blocks = 0;
    SS_EACH(i, stretch.process->heap.snapshots) {
        const ss_snapshot *snapshot = &profile->snapshots.items[i];
        SS_EACH(c, snapshot->changes) {
            const ss_heap_change *change = &profile->heap_changes.items[c];
            if (change->source != source) continue;
            bytes += change->bytes;
            if (is_within(stretch, snapshot)) *gained_blocks += change->blocks;
        }
        if (is_within(stretch, snapshot) && !SS_PUSH(*points, (ss_keyed){snapshot->time_ns, bytes})) return false;
    }
    return true;
}

bool ss_find_rising_sources(ss_stretch stretch, uint32_t sources[SS_MOST_GROWING_LINES], uint32_t *count) {
    const ss_profile *profile = stretch.profile;
    const ss_range all = stretch.process->heap.sources;
    int64_t *gains = SS_NEW_ARRAY(int64_t, all.count);
    ss_keyed *order = SS_NEW_ARRAY(ss_keyed, all.count);
    bool ok = gains && order;
    SS_EACH(i, ok ? stretch.process->heap.snapshots : (ss_range){0}) {
        if (!is_within(stretch, &profile->snapshots.items[i])) continue;
        SS_EACH(c, profile->snapshots.items[i].changes) {
            const ss_heap_change *change = &profile->heap_changes.items[c];
            const ss_heap_source *source = &profile->heap_sources.items[change->source];
            const uint32_t own = change->source - all.first;
            if (source->is_import || source->is_recorders) continue;
            gains[own] += change->bytes;
            order[own] = (ss_keyed){ss_min(order[own].key, -gains[own]), change->source};
        }
    }
    ok = ok && ss_sort_keyed(order, all.count);
    for (*count = 0; ok && *count < all.count && *count < SS_MOST_GROWING_LINES && order[*count].key < 0; ++*count)
        sources[*count] = (uint32_t)order[*count].value;
    free(gains);
    free(order);
    return ok;
}

static void add_growth(ss_line_growth *growth, const ss_heap_source *source, ss_growing_line added) {
    uint32_t at = 0;
    while (at < growth->count && growth->lines[at].frame != source->line) at++;
    ss_growing_line line = at < growth->count ? growth->lines[at] : (ss_growing_line){.frame = source->line};
    growth->count += at == growth->count;
    line.slope += added.slope;
    line.growth_bytes += added.growth_bytes;
    line.gained_bytes += added.gained_bytes;
    line.small_bytes += source->is_small ? added.growth_bytes : 0;
    line.call_bytes += source->is_in_call ? added.growth_bytes : 0;
    line.borrowed_bytes += source->frame == SS_NONE ? added.growth_bytes : 0;
    line.large_blocks += source->is_small ? 0 : added.large_blocks;
    for (; at > 0 && growth->lines[at - 1].slope < line.slope; at--) growth->lines[at] = growth->lines[at - 1];
    growth->lines[at] = line;
    growth->slope += added.slope;
    growth->growth_bytes += added.growth_bytes;
    growth->gained_bytes += added.gained_bytes;
}

bool ss_measure_line_growth(ss_stretch stretch, ss_line_growth *growth) {
    uint32_t sources[SS_MOST_GROWING_LINES];
    uint32_t count;
    ss_keyed_vector points = {0};
    bool ok = ss_find_rising_sources(stretch, sources, &count);
    bool any_grows = false;
    *growth = (ss_line_growth){0};
    for (uint32_t i = 0; ok && i < count; i++) {
        ss_growing_line added = {0};
        if (!(ok = ss_follow_source(stretch, sources[i], &points, &added.large_blocks))) break;
        for (uint32_t p = 0; p < points.count; p++) {
            int64_t *key = &points.items[p].key;
            *key = stretch.loop.count ? ss_loop_position_at(stretch.loop, *key) : *key - stretch.from_ns;
        }
        const ss_trend trend = ss_find_trend(points.items, points.count);
        /* A loop that slows must not lose its main line and keep a lesser one that only just passes. */
        if (points.count == 0 || !trend.nearly_grows) continue;
        any_grows |= trend.grows;
        added.slope = trend.slope;
        added.growth_bytes = trend.growth;
        added.gained_bytes = fmax((double)(SS_LAST(points)->value - points.items[0].value), trend.growth);
        add_growth(growth, &stretch.profile->heap_sources.items[sources[i]], added);
    }
    if (!any_grows) *growth = (ss_line_growth){0};
    free(points.items);
    return ok;
}

static double large_bytes(const ss_growing_line *line) { return line->growth_bytes - line->small_bytes; }

/* Small objects must be kept in something. If that does not grow at their own line, but at one other, it is that. */
static uint32_t find_container(const ss_line_growth *growth, const ss_growing_line *of) {
    const double least_bytes = least_container_share * of->growth_bytes;
    uint32_t found = SS_NONE;
    for (const ss_growing_line *line = growth->lines; line != growth->lines + growth->count; line++) {
        if (large_bytes(line) < least_bytes) continue;
        if (line == of || found != SS_NONE || line->large_blocks > 1) return SS_NONE;
        found = line->frame;
    }
    return found;
}

static bool is_trusted(const ss_line_growth *growth, const ss_growing_line *line) {
    if (line->frame == SS_NONE || line->growth_bytes < least_growth_bytes) return false;
    for (uint32_t i = 0; line->borrowed_bytes > line->growth_bytes / 2 && i < growth->count; i++) {
        if (growth->lines[i].frame == SS_NONE && growth->lines[i].slope >= background_share * line->slope) return false;
    }
    return true;
}

bool ss_name_leaking_lines(const ss_line_growth *growth, double slope, ss_leak *leak) {
    const ss_growing_line *first = &growth->lines[0];
    if (growth->slope < least_explained_share * slope || growth->slope > most_explained_share * slope) return false;
    for (uint32_t i = 0; i < growth->count && i < SS_MOST_LEAK_LINES; i++) {
        const ss_growing_line *line = &growth->lines[i];
        const double share = line->slope / fmax(slope, growth->slope);
        if (share < least_named_share || !is_trusted(growth, line)) break;
        leak->lines[leak->line_count++] = (ss_leak_line){line->frame, share};
    }
    if (leak->line_count == 0) {
        leak->is_in_background =
            first->borrowed_bytes > first->growth_bytes / 2 && first->growth_bytes >= least_growth_bytes;
        return false;
    }
    const uint32_t container = find_container(growth, first);
    leak->frame = container == SS_NONE ? first->frame : container;
    leak->is_in_call = first->call_bytes > first->growth_bytes / 2;
    return true;
}
