/* Whether a quantity keeps growing. Warm-up, spikes, single jumps and growth that levels off are no trend. */
#pragma once

#include "base/sort.h"

enum { SS_FEWEST_POINTS = 4 };
/* Caches and buffers fill in this first share of the steps. */
#define SS_WARM_UP_SHARE 0.2

typedef struct {
    bool grows;
    bool nearly_grows; /* The same, but it may have slowed a little more. */
    double slope;      /* The median of those between pairs of points. */
    double growth;     /* Over the part after warm-up. */
    double noise;      /* The median distance of a point from the line. */
} ss_trend;

/* Each point's key is its step, in rising order, and its value the quantity. One out of order is skipped. */
ss_trend ss_find_trend(const ss_keyed *points, size_t count);
