#include "export/lanes.h"

bool ss_lanes_group(ss_lanes *lanes, const ss_step *step, uint32_t device, uint32_t *group) {
    const ss_profile *profile = lanes->profile;
    const ss_folder *folder = &profile->folders.items[step->folder];
    const ss_lane_group wanted = {.run = folder->run,
                                  .process = folder->process,
                                  .task = device == SS_NONE ? 0 : profile->devices.items[device].task};
    const ss_key key = {wanted.run, wanted.process, wanted.task};
    *group = ss_map_get(&lanes->group_by_key, key);
    if (*group != SS_NONE) return true;
    *group = lanes->groups.count;
    return SS_PUSH(lanes->groups, wanted) && ss_map_put(&lanes->group_by_key, key, *group);
}

/* Events on a real thread or stream nest or follow each other as they are, so those need only one lane. */
static bool place(ss_lanes *lanes, const ss_step *step, ss_lane wanted, int64_t start_ns, uint32_t *lane) {
    if (!ss_lanes_group(lanes, step, wanted.device, &wanted.group)) return false;
    const ss_track_role role =
        wanted.track == SS_NONE ? SS_TRACK_HOST : lanes->profile->tracks.items[wanted.track].role;
    const bool is_real = role == SS_TRACK_THREAD || role == SS_TRACK_STREAM;
    const ss_key key = {wanted.group, wanted.track, wanted.track == SS_NONE ? wanted.device : 0};
    uint32_t last = SS_NONE;
    for (*lane = ss_map_get(&lanes->first_lane_by_key, key); *lane != SS_NONE; *lane = lanes->lanes.items[*lane].next) {
        ss_lane *candidate = &lanes->lanes.items[*lane];
        if (is_real || candidate->free_from_ns <= start_ns) {
            candidate->free_from_ns = wanted.free_from_ns;
            return true;
        }
        last = *lane;
        wanted.number++;
    }
    *lane = lanes->lanes.count;
    wanted.next = SS_NONE;
    if (!SS_PUSH(lanes->lanes, wanted)) return false;
    if (last != SS_NONE) lanes->lanes.items[last].next = *lane;
    return last != SS_NONE || ss_map_put(&lanes->first_lane_by_key, key, *lane);
}

bool ss_lanes_place_execution(ss_lanes *lanes, const ss_step *step, const ss_execution *execution, uint32_t *lane) {
    const ss_lane wanted = {.track = execution->thread,
                            .device = lanes->profile->ops.items[execution->op].device,
                            .free_from_ns = execution->start_ns + execution->duration_ns};
    return place(lanes, step, wanted, execution->start_ns, lane);
}

bool ss_lanes_place_activity(ss_lanes *lanes, const ss_step *step, const ss_activity *activity, uint32_t *lane) {
    const ss_lane wanted = {.track = activity->track,
                            .device = lanes->profile->tracks.items[activity->track].device,
                            .free_from_ns = activity->start_ns + activity->duration_ns};
    return place(lanes, step, wanted, activity->start_ns, lane);
}

void ss_lanes_write_group_name(ss_text *out, const ss_lanes *lanes, uint32_t group) {
    const ss_profile *profile = lanes->profile;
    const ss_lane_group *named = &lanes->groups.items[group];
    if (profile->runs.count > 1) ss_text_format(out, "%s: ", ss_text_at(profile, profile->runs.items[named->run].name));
    if (named->process != SS_NONE)
        ss_text_format(out, "%s ", ss_text_at(profile, profile->processes.items[named->process].name));
    ss_text_put(out, named->task ? ss_text_at(profile, named->task) : "host");
}

void ss_lanes_write_name(ss_text *out, const ss_lanes *lanes, uint32_t lane) {
    const ss_profile *profile = lanes->profile;
    const ss_lane *named = &lanes->lanes.items[lane];
    if (named->track == SS_NONE) {
        const ss_device *device = &profile->devices.items[named->device];
        ss_text_format(out, "%s %s, thread not recorded", ss_base_name(ss_bytes_at(profile, device->name)).data,
                       device->kind == SS_GPU ? "launches" : "ops");
    } else {
        const ss_track *track = &profile->tracks.items[named->track];
        ss_text_put(out, track->name ? ss_text_at(profile, track->name) : "Thread");
        if (track->role == SS_TRACK_THREAD) ss_text_format(out, " %u", track->thread_id);
    }
    if (named->number) ss_text_format(out, " (%u)", named->number + 1);
}

void ss_lanes_free(ss_lanes *lanes) {
    free(lanes->groups.items);
    free(lanes->lanes.items);
    ss_map_free(&lanes->group_by_key);
    ss_map_free(&lanes->first_lane_by_key);
}
