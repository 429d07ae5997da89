#include "model/tasks.h"

bool ss_member_name_parse(ss_bytes name, ss_bytes *job, int64_t *number) {
    size_t end = name.size;
    while (end > 0 && ss_is_digit(name.data[end - 1])) end--;
    *job = ss_head(name, end - (end > 0 && (name.data[end - 1] == '-' || name.data[end - 1] == '_')));
    return ss_lists_word(" rank worker chief master ", *job) && job->size > 0 &&
           ss_parse_count(ss_after(name, end), number);
}

bool ss_is_server_name(ss_bytes task) {
    return ss_starts_with_any(task, SS_NAMES("/job:ps/", "/job:ps_", "/job:param"));
}

bool ss_type_is_collective(ss_bytes type) {
    return ss_starts_with_any(
        type, SS_NAMES("HorovodAll", "HorovodGroupedAll", "CollectiveReduce", "CollectiveGather", "MPIAll"));
}

ss_string ss_fact_of(const ss_profile *profile, uint32_t process, const char *name) {
    if (process == SS_NONE) return 0;
    SS_EACH(i, profile->processes.items[process].facts) {
        if (ss_is(ss_bytes_at(profile, profile->facts.items[i].name), name)) return profile->facts.items[i].value;
    }
    return 0;
}

/* The label ends "from DEVICE to DEVICE". */
ss_string ss_sender_of(const ss_profile *profile, const ss_activity *transfer) {
    const ss_bytes label = ss_bytes_at(profile, transfer->label);
    const ss_bytes ends = ss_after(label, ss_find_last(label, " from ") + strlen(" from "));
    const ss_string name = ss_pool_find(&profile->strings, ss_head(ends, ss_find(ends, " to ")));
    const uint32_t device = ss_map_get(&profile->device_by_name, SS_KEY(name, 0, 0));
    return device == SS_NONE ? 0 : profile->devices.items[device].worker;
}

bool ss_is_job(const ss_profile *profile) {
    bool found = false;
    for (uint32_t i = 0; i < profile->devices.count; i++) found |= profile->devices.items[i].worker != 0;
    for (uint32_t i = 0; i < profile->processes.count; i++) found |= profile->processes.items[i].job != 0;
    /* A recorded process is a member even if it is alone. A bare trace is one only by the name of its file. */
    for (uint32_t i = 0; i < profile->steps.count; i++) {
        const ss_step *step = &profile->steps.items[i];
        found |= step->member && profile->folders.items[step->folder].process == SS_NONE;
    }
    return found;
}
