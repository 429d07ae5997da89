#include "link/owners.h"

/* Activities are timed in whole microseconds, rounded down. */
enum { ROUNDING_NS = 999 };

bool ss_owners_open(ss_owners *owners, ss_profile *profile) {
    const uint32_t count = ss_pool_size(&profile->strings);
    *owners = (ss_owners){
        .profile = profile, .string_count = count, .node_name = ss_new_indices(count), .latest = ss_new_indices(count)};
    return owners->node_name && owners->latest;
}

void ss_owners_enter(ss_owners *owners, const ss_step *step) {
    owners->executions = step->executions;
    owners->next = step->executions.first;
}

/* Activities are called "node:Type", perhaps with more after that. Gives the empty name if no node fits. */
static ss_string node_name_in(ss_owners *owners, ss_string activity_name) {
    uint32_t *known = &owners->node_name[activity_name];
    if (*known == SS_NONE) {
        const ss_bytes text = ss_bytes_at(owners->profile, activity_name);
        const size_t colon = ss_find(text, ":");
        const bool is_scoped = ss_starts_with(ss_after(text, colon), "::");
        const ss_string name = is_scoped ? 0 : ss_pool_find(&owners->profile->strings, ss_head(text, colon));
        *known = name < owners->string_count ? name : 0;
    }
    return *known;
}

uint32_t ss_owners_find(ss_owners *owners, const ss_activity *activity) {
    const ss_profile *profile = owners->profile;
    const uint32_t end = owners->executions.first + owners->executions.count;
    while (owners->next < end && profile->executions.items[owners->next].start_ns <= activity->start_ns + ROUNDING_NS) {
        owners->latest[ss_op_of(profile, owners->next)->name] = owners->next;
        owners->next++;
    }
    const ss_string name = node_name_in(owners, activity->name);
    const uint32_t execution = name ? owners->latest[name] : SS_NONE;
    return execution >= owners->executions.first && execution < end ? execution : SS_NONE;
}

void ss_owners_free(ss_owners *owners) {
    free(owners->node_name);
    free(owners->latest);
}
