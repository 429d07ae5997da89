/* tfprof sorts with GCC's std::sort, which is not stable. The order of its ties decides the totals of `op`, and which
 * rows a depth lets through, so this is an introsort that makes the same choices. */
#include "tfprof/view.h"

enum { SHORT_RUN = 16, DEEPEST = 2 * 64 };

typedef struct {
    uint32_t *items;
    ss_tfprof_before before;
    const void *context;
} sorter;

static bool precedes(const sorter *state, size_t a, size_t b) {
    return state->before(state->context, state->items[a], state->items[b]);
}

static void swap(const sorter *state, size_t a, size_t b) {
    const uint32_t held = state->items[a];
    state->items[a] = state->items[b];
    state->items[b] = held;
}

static size_t median(const sorter *state, size_t a, size_t b, size_t c) {
    if (precedes(state, a, b)) return precedes(state, b, c) ? b : precedes(state, a, c) ? c : a;
    return precedes(state, a, c) ? a : precedes(state, b, c) ? c : b;
}

static size_t partition(const sorter *state, size_t first, size_t end) {
    swap(state, first, median(state, first + 1, first + (end - first) / 2, end - 1));
    for (size_t low = first + 1, high = end - 1;; low++, high--) {
        while (precedes(state, low, first)) low++;
        while (precedes(state, first, high)) high--;
        if (low >= high) return low;
        swap(state, low, high);
    }
}

static int compare(const void *a, const void *b, void *context) {
    const sorter *state = context;
    const uint32_t left = *(const uint32_t *)a;
    const uint32_t right = *(const uint32_t *)b;
    return state->before(state->context, right, left) - state->before(state->context, left, right);
}

void ss_tfprof_sort(uint32_t *items, size_t count, ss_tfprof_before before, const void *context) {
    if (count < 2) return;
    sorter state = {items, before, context};
    struct part {
        size_t first, end;
        int splits_left;
    } waiting[DEEPEST] = {{0, count, 2 * (63 - __builtin_clzll(count))}};
    for (size_t depth = 1; depth > 0;) {
        struct part part = waiting[--depth];
        while (part.end - part.first > SHORT_RUN && part.splits_left-- > 0) {
            const size_t cut = partition(&state, part.first, part.end);
            waiting[depth++] = (struct part){cut, part.end, part.splits_left};
            part.end = cut;
        }
        if (part.end - part.first > SHORT_RUN)
            qsort_r(items + part.first, part.end - part.first, sizeof *items, compare, &state);
    }
    for (size_t i = 1; i < count; i++) {
        for (size_t at = i; at > 0 && precedes(&state, at, at - 1); at--) swap(&state, at, at - 1);
    }
}
