#include "export/chrome_plan.h"

#include "base/escape.h"
#include "base/threads.h"
#include "export/chrome_text.h"
#include "model/frame.h"
#include "model/shape.h"

/* A part's text fits a core's own cache. */
enum { EVENTS_PER_PART = 2048, ALLOCATIONS_PER_EVENT = 1000, ALLOCATIONS_PER_WEIGHT = 5 };

static uint32_t step_number(const ss_chrome_plan *plan) { return plan->selection->steps.items[plan->steps_done]; }

static inline bool add(ss_chrome_plan *plan, ss_planned_event event) {
    event.step = step_number(plan);
    plan->weight++;
    return SS_PUSH(*plan->events, event);
}

static bool keep_scratch(ss_chrome_plan *plan, ss_bytes *kept) {
    *kept = (ss_bytes){ss_arena_copy(&plan->arena, ss_text_bytes(&plan->scratch)), plan->scratch.size};
    plan->scratch.size = 0;
    return kept->data && !plan->scratch.failed;
}

static bool prepare_new_lanes(ss_chrome_plan *plan) {
    for (uint32_t lane = plan->lane_text.count; lane < plan->lanes.lanes.count; lane++) {
        ss_text_format(&plan->scratch, ",\"pid\":%u,\"tid\":%u", plan->lanes.lanes.items[lane].group + 1, lane + 1);
        ss_bytes text;
        if (!keep_scratch(plan, &text) || !SS_PUSH(plan->lane_text, text)) return false;
    }
    return true;
}

/* As in timeline.py, the event is named after the type, and the node's name is an argument. */
static bool introduce_op(ss_chrome_plan *plan, uint32_t id) {
    const ss_profile *profile = plan->profile;
    const ss_op *op = &profile->ops.items[id];
    ss_chrome_put_string(&plan->scratch, ",\"name\":", ss_bytes_at(profile, op->type));
    ss_chrome_put_string(&plan->scratch, ",\"args\":{\"name\":", ss_bytes_at(profile, op->name));
    ss_chrome_put_string(&plan->scratch, ",\"op\":", ss_bytes_at(profile, op->type));
    ss_chrome_put_number(&plan->scratch, ",\"id\":", id);
    ss_text line = {0};
    if (op->frame != SS_NONE) ss_frame_write(&line, profile, op->frame);
    if (line.size) ss_chrome_put_string(&plan->scratch, ",\"line\":", ss_text_bytes(&line));
    return ss_text_free(&line) && keep_scratch(plan, &plan->op_text[id]) &&
           add(plan, (ss_planned_event){.sort = SS_PLAN_OP, .index = id});
}

static bool prepare_outputs_text(ss_chrome_plan *plan, ss_outputs outputs) {
    if (ss_outputs_have_any(plan->profile, outputs)) {
        ss_text_put(&plan->scratch, ",\"outputs\":\"");
        ss_outputs_write(&plan->scratch, plan->profile, outputs);
        ss_text_put(&plan->scratch, "\"");
    }
    if (ss_listed_input_count(plan->profile, outputs)) {
        ss_text_put(&plan->scratch, ",\"input_shapes\":\"");
        ss_listed_inputs_write(&plan->scratch, plan->profile, outputs);
        ss_text_put(&plan->scratch, "\"");
    }
    return keep_scratch(plan, &plan->outputs_text[outputs]);
}

static bool prepare_allocator_text(ss_chrome_plan *plan, uint32_t id) {
    const ss_profile *profile = plan->profile;
    const ss_allocator *allocator = &profile->allocators.items[id];
    ss_text_put(&plan->scratch, ",\"name\":\"");
    ss_escape_json(&plan->scratch, ss_bytes_at(profile, allocator->name));
    ss_text_put(&plan->scratch, " on ");
    ss_escape_json(&plan->scratch, ss_base_name(ss_bytes_at(profile, profile->devices.items[allocator->device].name)));
    ss_text_put(&plan->scratch, "\"");
    return keep_scratch(plan, &plan->allocator_text[id]);
}

static bool place_executions(ss_chrome_plan *plan, const ss_step *step) {
    if (!SS_RESERVE(plan->lane_of, step->executions.count)) return false;
    SS_EACH(i, step->executions) {
        uint32_t *lane = &plan->lane_of.items[i - step->executions.first];
        *lane = SS_NONE;
        if (ss_selects_execution(plan->selection, i) &&
            !ss_lanes_place_execution(&plan->lanes, step, &plan->profile->executions.items[i], lane)) {
            return false;
        }
    }
    return prepare_new_lanes(plan);
}

static bool order_allocations(ss_chrome_plan *plan, const ss_step *step) {
    ss_keyed_vector *order = &plan->allocations_in_order;
    if (!SS_RESERVE(*order, step->allocations.count)) return false;
    SS_EACH(i, step->allocations)
        order->items[i - step->allocations.first] = (ss_keyed){plan->profile->allocations.items[i].time_ns, i};
    SS_EACH(i, step->allocations) {
        const uint32_t allocator = plan->profile->allocations.items[i].allocator;
        if (allocator < plan->profile->allocators.count) plan->live_bytes[allocator] = 0;
    }
    return ss_sort_keyed(order->items, step->allocations.count);
}

static bool find_step_group(ss_chrome_plan *plan, const ss_step *step, uint32_t *group) {
    const uint32_t device = step->executions.count ? ss_op_of(plan->profile, step->executions.first)->device : SS_NONE;
    return ss_lanes_group(&plan->lanes, step, device, group);
}

/* No two of these touch the same part of the plan. */
enum { LANES, PRODUCERS, ALLOCATIONS, PASS_COUNT };

static bool make_pass(void *context, uint32_t pass, uint32_t worker) {
    (void)worker;
    ss_chrome_plan *plan = context;
    const ss_step *step = ss_selected_step(plan->selection, plan->steps_done);
    if (pass == LANES) return find_step_group(plan, step, &plan->step_group) && place_executions(plan, step);
    return pass == PRODUCERS ? ss_producers_enter(&plan->producers, step) : order_allocations(plan, step);
}

/* There is no text to write before the first step is prepared, so it has all the threads. */
bool ss_chrome_plan_start(ss_chrome_plan *plan) {
    if (plan->selection->steps.count == 0) return true;
    const uint32_t threads = ss_threads_for(plan->profile, ss_selected_step(plan->selection, 0)->executions.count);
    return ss_parallel_for(threads, PASS_COUNT, make_pass, plan);
}

static bool begin_step(ss_chrome_plan *plan) {
    return (plan->steps_done == 0 || ss_parallel_for(1, PASS_COUNT, make_pass, plan)) &&
           add(plan, (ss_planned_event){.sort = SS_PLAN_STEP, .group = plan->step_group});
}

static inline bool add_arrow(ss_chrome_plan *plan, const ss_step *step, uint32_t from) {
    const uint32_t lane = plan->lane_of.items[from - step->executions.first];
    return lane == SS_NONE ||
           add(plan,
               (ss_planned_event){
                   .sort = SS_PLAN_ARROW, .index = from, .value = ++plan->arrows, .lane = plan->lane_text.items[lane]});
}

static bool add_input_arrows(ss_chrome_plan *plan, const ss_step *step, uint32_t execution) {
    uint32_t previous = SS_NONE;
    for (uint32_t input = 0; input < ss_op_of(plan->profile, execution)->inputs.count; input++) {
        const uint32_t producer = ss_producer_of(&plan->producers, execution, input);
        if (producer == SS_NONE || producer == previous) continue;
        previous = producer;
        /* A value made before a loop feeds every iteration; one arrow says so. */
        if (ss_is_repeat(&plan->producers, execution) && ss_run_count(&plan->producers, producer) == 1) continue;
        if (!add_arrow(plan, step, producer)) return false;
    }
    return true;
}

static bool add_execution(ss_chrome_plan *plan, const ss_step *step, uint32_t position) {
    const uint32_t id = step->executions.first + position;
    const ss_execution *execution = &plan->profile->executions.items[id];
    const uint32_t lane = plan->lane_of.items[position];
    if (lane == SS_NONE) return true;
    return (plan->op_text[execution->op].data || introduce_op(plan, execution->op)) &&
           (plan->outputs_text[execution->outputs].data || prepare_outputs_text(plan, execution->outputs)) &&
           add(plan, (ss_planned_event){.sort = SS_PLAN_EXECUTION, .index = id, .lane = plan->lane_text.items[lane]}) &&
           add_input_arrows(plan, step, id);
}

static bool add_activity(ss_chrome_plan *plan, const ss_step *step, uint32_t position) {
    const uint32_t id = step->activities.first + position;
    const ss_activity *activity = &plan->profile->activities.items[id];
    if (!ss_selects_activity(plan->selection, activity)) return true;
    uint32_t lane;
    return (!ss_chrome_names_op(activity) || plan->op_text[activity->op].data || introduce_op(plan, activity->op)) &&
           ss_lanes_place_activity(&plan->lanes, step, activity, &lane) && prepare_new_lanes(plan) &&
           add(plan, (ss_planned_event){.sort = SS_PLAN_ACTIVITY, .index = id, .lane = plan->lane_text.items[lane]}) &&
           (activity->execution == SS_NONE || activity->role == SS_ACTIVITY_LAUNCH ||
            add_arrow(plan, step, activity->execution));
}

/* The running sum of each allocator's records, from 0 at the start of the step. */
static bool add_counter(ss_chrome_plan *plan, const ss_step *step, uint32_t position) {
    ss_planned_event counter = {.sort = SS_PLAN_COUNTER,
                                .index = (uint32_t)plan->allocations_in_order.items[position].value};
    const ss_allocation *allocation = &plan->profile->allocations.items[counter.index];
    if (!ss_is_memory_change(allocation->role)) return true;
    const uint32_t id = allocation->allocator;
    const uint32_t device = plan->profile->allocators.items[id].device;
    if (!plan->selection->devices[device]) return true;
    counter.value = plan->live_bytes[id] = ss_add(plan->live_bytes[id], allocation->size_bytes);
    return ss_lanes_group(&plan->lanes, step, device, &counter.group) &&
           (plan->allocator_text[id].data || prepare_allocator_text(plan, id)) && add(plan, counter);
}

static bool add_allocating_op(ss_chrome_plan *plan, const ss_step *step, uint32_t position) {
    const uint32_t op = plan->profile->allocations.items[step->allocations.first + position].op;
    return op == SS_NONE || plan->op_text[op].data || introduce_op(plan, op);
}

static bool add_allocations(ss_chrome_plan *plan, const ss_step *step, uint32_t position) {
    const uint32_t done = position * ALLOCATIONS_PER_EVENT;
    const int64_t count = ss_min(ALLOCATIONS_PER_EVENT, step->allocations.count - done);
    plan->weight += (size_t)count / ALLOCATIONS_PER_WEIGHT;
    return add(
        plan, (ss_planned_event){.sort = SS_PLAN_ALLOCATIONS, .index = step->allocations.first + done, .value = count});
}

/* Goes on with the step at hand until it ends or the part is full. */
static bool plan_step(ss_chrome_plan *plan) {
    const ss_step *step = ss_selected_step(plan->selection, plan->steps_done);
    const struct {
        bool (*add)(ss_chrome_plan *plan, const ss_step *step, uint32_t position);
        uint32_t count;
    } sections[] = {
        {add_execution, step->executions.count},
        {add_activity, step->activities.count},
        {add_counter, step->allocations.count},
        {add_allocating_op, step->allocations.count},
        {add_allocations, (step->allocations.count + ALLOCATIONS_PER_EVENT - 1) / ALLOCATIONS_PER_EVENT},
    };
    if (!plan->is_in_step && !begin_step(plan)) return false;
    plan->is_in_step = true;
    for (; plan->section < SS_COUNT(sections); plan->section++, plan->items_done = 0) {
        while (plan->items_done < sections[plan->section].count) {
            if (plan->weight >= EVENTS_PER_PART) return true;
            if (!sections[plan->section].add(plan, step, plan->items_done++)) return false;
        }
    }
    plan->is_in_step = false;
    plan->section = 0;
    plan->steps_done++;
    return true;
}

bool ss_chrome_plan_next(ss_chrome_plan *plan, ss_planned_events *events) {
    plan->events = events;
    plan->weight = events->count = 0;
    bool ok = true;
    while (ok && plan->weight < EVENTS_PER_PART && plan->steps_done < plan->selection->steps.count)
        ok = plan_step(plan);
    return ok;
}

bool ss_chrome_plan_open(ss_chrome_plan *plan, const ss_selection *selection) {
    const ss_profile *profile = selection->profile;
    *plan = (ss_chrome_plan){.selection = selection,
                             .profile = profile,
                             .lanes.profile = profile,
                             .op_text = SS_NEW_ARRAY(ss_bytes, profile->ops.count),
                             .outputs_text = SS_NEW_ARRAY(ss_bytes, ss_pool_size(&profile->outputs)),
                             .allocator_text = SS_NEW_ARRAY(ss_bytes, profile->allocators.count),
                             .live_bytes = SS_NEW_ARRAY(int64_t, profile->allocators.count)};
    return ss_producers_open(&plan->producers, profile) && plan->op_text && plan->outputs_text &&
           plan->allocator_text && plan->live_bytes;
}

void ss_chrome_plan_free(ss_chrome_plan *plan) {
    ss_lanes_free(&plan->lanes);
    ss_producers_free(&plan->producers);
    ss_arena_free(&plan->arena);
    ss_text_free(&plan->scratch);
    free(plan->op_text);
    free(plan->outputs_text);
    free(plan->allocator_text);
    free(plan->lane_text.items);
    free(plan->lane_of.items);
    free(plan->allocations_in_order.items);
    free(plan->live_bytes);
}
