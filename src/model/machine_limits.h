/* The most that the recording's machine was measured to do. docs/machine-limits.md says how. */
#pragma once

#include <stdbool.h>

typedef enum {
    SS_LIMIT_FLOPS,  /* Of float32, per second. */
    SS_LIMIT_CACHE,  /* Bytes read and written per second, in a core's own cache, */
    SS_LIMIT_MEMORY, /* and in main memory. */
    SS_LIMIT_COUNT,
} ss_limit;

/* All 0 if they were not measured. */
typedef struct {
    double cores; /* The usable ones. A quota can make it a fraction. */
    double one_core[SS_LIMIT_COUNT], all_cores[SS_LIMIT_COUNT];
} ss_machine_limits;

static inline bool ss_has_limits(const ss_machine_limits *limits) {
    bool has_all = limits->cores > 0;
    for (ss_limit i = 0; i < SS_LIMIT_COUNT; i++) has_all &= limits->one_core[i] > 0 && limits->all_cores[i] > 0;
    return has_all;
}

/* A disturbed measurement leaves all cores with the rates of one. */
static inline bool ss_lacks_all_cores(const ss_machine_limits *limits) {
    bool is_same = limits->cores > 1;
    for (ss_limit i = 0; i < SS_LIMIT_COUNT; i++) is_same &= limits->all_cores[i] == limits->one_core[i];
    return is_same;
}

/* If it was not measured, the most that it can be. */
static inline double ss_rate_of_all_cores(const ss_machine_limits *limits, ss_limit limit) {
    return ss_lacks_all_cores(limits) ? limits->cores * limits->one_core[limit] : limits->all_cores[limit];
}

/* As the Chrome export spells it. */
static inline const char *ss_limit_key(ss_limit limit, bool of_all_cores) {
    static const char *const keys[SS_LIMIT_COUNT][2] = {
        {"core_flops", "flops"}, {"core_cache_bytes", "cache_bytes"}, {"core_memory_bytes", "memory_bytes"}};
    return keys[limit][of_all_cores];
}
