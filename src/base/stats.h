/* Quantiles, interpolated between neighbours as NumPy's default does. */
#pragma once

#include "base/sort.h"

typedef struct {
    int64_t count, p5, median, p95, mean; /* All but the count are SS_UNKNOWN if there are no values. */
} ss_spread;

/* Reorders `values`, which must not be negative. SS_UNKNOWN if there are none. */
int64_t ss_quantile(int64_t *values, size_t count, double fraction);
/* Each sample's key stands for `value` measurements. Reorders `samples`. */
bool ss_spread_of(ss_keyed_vector *samples, ss_spread *spread);
