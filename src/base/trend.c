#include "base/trend.h"

#include <math.h>

/* The range is cut into so many stretches, which bounds the pairs whose slopes are taken. */
enum { MOST_POINTS = 48, FEWEST_RISES = 3 };
/* Of all pairs of points, this many must rise. A staircase of three steps just passes. */
static const double least_rising_share = 0.65;
/* Growth has levelled off if it fell to this share of its earlier rate, or has paused for this share of the range. */
static const double slowed_share = 0.5;
static const double stalled_share = 0.1;
/* Series that grow together, measured apart, can differ by this much in how they slowed. */
static const double nearly_share = 0.75;

typedef struct {
    double x[MOST_POINTS + 1], y[MOST_POINTS + 1];
    size_t count;
} sample;

/* Keeps the lowest point of each stretch, since what is in use only for a moment adds to it. */
static sample thin(const ss_keyed *points, size_t count) {
    sample kept = {0};
    const double range = (double)points[count - 1].key - (double)points[0].key;
    size_t latest = SIZE_MAX;
    for (size_t i = 0; i < count && range > 0; i++) {
        const double place = ((double)points[i].key - (double)points[0].key) / range;
        if (place < 0 || place > 1) continue;
        const size_t stretch = (size_t)(place * MOST_POINTS);
        if (latest != SIZE_MAX && stretch < latest) continue;
        if (stretch == latest && (double)points[i].value >= kept.y[kept.count - 1]) continue;
        kept.count += stretch != latest;
        kept.x[kept.count - 1] = (double)points[i].key;
        kept.y[kept.count - 1] = (double)points[i].value;
        latest = stretch;
    }
    return kept;
}

static int compare(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}

/* Theil and Sen's estimate, over the points from `first` up to `end`. */
static double slope_of(const sample *points, size_t first, size_t end, double *rising_share) {
    double slopes[(MOST_POINTS + 1) * MOST_POINTS / 2];
    size_t count = 0;
    size_t rising = 0;
    for (size_t i = first; i < end; i++) {
        for (size_t j = i + 1; j < end; j++) {
            slopes[count] = (points->y[j] - points->y[i]) / (points->x[j] - points->x[i]);
            rising += slopes[count++] > 0;
        }
    }
    *rising_share = count ? (double)rising / (double)count : 0;
    return median_of(slopes, count);
}

static double noise_of(const sample *points, double slope) {
    double offsets[MOST_POINTS + 1];
    for (size_t i = 0; i < points->count; i++) offsets[i] = points->y[i] - slope * points->x[i];
    const double middle = median_of(offsets, points->count);
    for (size_t i = 0; i < points->count; i++) offsets[i] = fabs(offsets[i] - middle);
    return median_of(offsets, points->count);
}

/* A leak of once an epoch pauses too. As epochs vary, its last pause may be this much longer than any before. */
static const double pause_allowance = 1.5;

static bool still_rises(const sample *points, double growth) {
    const double end = points->x[points->count - 1];
    double highest = points->y[0];
    double rose_at = points->x[0];
    double longest_pause = 0;
    size_t rises = 0;
    for (size_t i = 1; i < points->count; i++) {
        if (points->y[i] <= highest + growth / 100) continue;
        if (points->x[i] - rose_at > longest_pause) longest_pause = points->x[i] - rose_at;
        highest = points->y[i];
        rose_at = points->x[i];
        rises++;
    }
    return rises >= FEWEST_RISES &&
           (end - rose_at <= pause_allowance * longest_pause || end - rose_at <= stalled_share * (end - points->x[0]));
}

ss_trend ss_find_trend(const ss_keyed *points, size_t count) {
    if (count < SS_FEWEST_POINTS) return (ss_trend){0};
    const double warm_from =
        (double)points[0].key * (1 - SS_WARM_UP_SHARE) + (double)points[count - 1].key * SS_WARM_UP_SHARE;
    size_t first = 0;
    while (count - first > SS_FEWEST_POINTS && (double)points[first].key < warm_from) first++;
    const sample warm = thin(points + first, count - first);
    if (warm.count < SS_FEWEST_POINTS) return (ss_trend){0};
    size_t middle = 1;
    while (middle + 2 < warm.count && warm.x[middle] < (warm.x[0] + warm.x[warm.count - 1]) / 2) middle++;
    double rising;
    double unused;
    const double whole = slope_of(&warm, 0, warm.count, &rising);
    const double early = slope_of(&warm, 0, middle + 1, &unused);
    const double late = slope_of(&warm, middle, warm.count, &unused);
    ss_trend trend = {.slope = whole < slowed_share * late ? late : whole,
                      .growth = whole * (warm.x[warm.count - 1] - warm.x[0])};
    trend.noise = noise_of(&warm, whole);
    trend.nearly_grows = rising >= least_rising_share && whole > 0 && late > 0 &&
                         late >= nearly_share * slowed_share * early && still_rises(&warm, trend.growth);
    trend.grows = trend.nearly_grows && late >= slowed_share * early;
    return trend;
}
