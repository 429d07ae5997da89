#include "base/stats.h"

#include "base/map.h"

static int64_t between(int64_t low, int64_t high, double fraction) {
    return low + (int64_t)((double)(high - low) * fraction + 0.5);
}

/* Leaves the value of rank `rank` at that index, with nothing greater before it and nothing smaller after it. */
static void select_rank(int64_t *values, int64_t count, int64_t rank) {
    for (int64_t low = 0, high = count - 1; low < high;) {
        const uint64_t scattered = ss_mix((uint64_t)(low * 31 + high)) % (uint64_t)(high - low + 1);
        const int64_t pivot = values[low + (int64_t)scattered];
        int64_t left = low;
        int64_t right = high;
        while (left <= right) {
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            if (left > right) break;
            const int64_t held = values[left];
            values[left++] = values[right];
            values[right--] = held;
        }
        if (right < rank) low = left;
        if (rank < left) high = right;
    }
}

int64_t ss_quantile(int64_t *values, size_t count, double fraction) {
    if (count == 0) return SS_UNKNOWN;
    const double position = (double)(count - 1) * fraction;
    const size_t rank = (size_t)position;
    select_rank(values, (int64_t)count, (int64_t)rank);
    if (rank + 1 == count) return values[rank];
    int64_t next = INT64_MAX;
    for (size_t i = rank + 1; i < count; i++) next = ss_min(next, values[i]);
    return between(values[rank], next, position - (double)rank);
}

static int64_t weighted_quantile(const ss_keyed_vector *sorted, int64_t total, double fraction) {
    const double position = (double)(total - 1) * fraction;
    const int64_t rank = (int64_t)position;
    int64_t seen = 0;
    for (uint32_t i = 0; i + 1 < sorted->count; i++) {
        seen = ss_add(seen, sorted->items[i].value);
        if (rank + 1 < seen) return sorted->items[i].key;
        if (rank < seen) return between(sorted->items[i].key, sorted->items[i + 1].key, position - (double)rank);
    }
    return SS_LAST(*sorted)->key;
}

bool ss_spread_of(ss_keyed_vector *samples, ss_spread *spread) {
    *spread = (ss_spread){.p5 = SS_UNKNOWN, .median = SS_UNKNOWN, .p95 = SS_UNKNOWN, .mean = SS_UNKNOWN};
    if (samples->count == 0) return true;
    if (!ss_sort_keyed(samples->items, samples->count)) return false;
    for (uint32_t i = 0; i < samples->count; i++) spread->count = ss_add(spread->count, samples->items[i].value);
    double mean = 0;
    for (uint32_t i = 0; i < samples->count; i++) {
        mean += (double)samples->items[i].key * ((double)samples->items[i].value / (double)spread->count);
    }
    spread->mean = mean < 9e18 ? (int64_t)(mean + 0.5) : SS_UNKNOWN;
    spread->p5 = weighted_quantile(samples, spread->count, 0.05);
    spread->median = weighted_quantile(samples, spread->count, 0.5);
    spread->p95 = weighted_quantile(samples, spread->count, 0.95);
    return true;
}
