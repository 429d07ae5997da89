/* Growth from step to step. docs/memory.md has the evidence for each sort. */
#pragma once

#include "analyze/selection.h"

typedef enum { SS_LEAK_GRAPH, SS_LEAK_TENSOR, SS_LEAK_PROCESS } ss_leak_kind;

enum { SS_MOST_CULPRITS = 5 };

typedef struct {
    ss_leak_kind kind;
    double per_step;                      /* Nodes for a graph, and otherwise bytes. */
    double bytes_per_step;                /* For a graph, the process's growth, or NAN. */
    ss_string culprits[SS_MOST_CULPRITS]; /* Names of nodes, and then zeros. For a process they are only suspects. */
    uint32_t frame, process, device;      /* Each may be SS_NONE. */
    ss_string allocator;                  /* If the evidence is an allocator's total. */
    int64_t now_bytes;                    /* Of what has the limit; SS_UNKNOWN if not known. */
    bool is_lower_bound;
} ss_leak;

typedef struct {
    SS_VECTOR(ss_leak) found;
    int64_t calls, steps; /* The most that one process or folder had to go by. */
} ss_leaks;

enum { SS_FEWEST_CALLS = 20 };

/* Looks at the whole run of `kind`, and counts in its steps. The caller frees `found.items`, also on failure. */
bool ss_find_leaks(const ss_profile *profile, uint32_t kind, ss_leaks *leaks);

/* How many more steps fit under the limit, or NAN. `limit_bytes` is the user's, or 0. */
double ss_steps_left(const ss_profile *profile, const ss_leak *leak, int64_t limit_bytes);
/* Sentences, kept in `result`. `period_ns` may be SS_UNKNOWN. */
const char *ss_describe_leak(const ss_profile *profile, const ss_leak *leak, double steps_left, int64_t period_ns,
                             ss_result *result);
const char *ss_leak_remedy(const ss_leak *leak);
const char *ss_leak_culprits(const ss_profile *profile, const ss_leak *leak, ss_result *result);
