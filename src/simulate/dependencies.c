#include "simulate/dependencies.h"

#include "model/op.h"

/* Some ops read nothing. But if not one in so many reads anything, the format has left the inputs out. */
enum { OPS_PER_READER = 10 };

typedef struct {
    const ss_producers *producers;
    const ss_profile *profile;
    ss_dependencies *graph;
    uint32_t first; /* The step's first execution. These three are by execution within the step. */
    uint32_t *task_of;
    uint32_t *last_kernel;  /* Its own, or else the latest behind its inputs. */
    uint32_t *execution_of; /* By task. */
    uint32_t *latest_on_track;
    uint32_t *source_on_device;
    ss_map copy_by_op;
} builder;

/* A recording says which ops were built inside a block of the user's. Grappler may keep any of them to hold its edge.
 */
static bool enters_users_block(const ss_profile *profile, const ss_op *from, const ss_op *to) {
    if (!to->control_frame) return false;
    const ss_bytes from_type = ss_bytes_at(profile, from->type);
    const ss_bytes from_name = ss_bytes_at(profile, from->name);
    const bool ends_a_step = (ss_is(from_type, "NoOp") || from->traits.is_update) && !ss_contains(from_name, "tuple/");
    return ends_a_step && ss_is(ss_bytes_at(profile, to->type), "Const") &&
           !ss_contains_any(ss_bytes_at(profile, to->name), SS_NAMES("/value", "ConstantFolding"));
}

/* Gradients, optimizers, loops and constant folding all order ops for reasons of their own. */
static bool is_users_control(const ss_profile *profile, const ss_op *from, const ss_op *to) {
    const ss_bytes from_name = ss_bytes_at(profile, from->name);
    const ss_bytes to_name = ss_bytes_at(profile, to->name);
    const ss_bytes to_type = ss_bytes_at(profile, to->type);
    /* A worker must hand in its gradients before it waits for the others. */
    if (to->waits_for == SS_WAITS_FOR_REMOTE) return false;
    if (enters_users_block(profile, from, to)) return true;
    return !ss_starts_with_any(
               ss_bytes_at(profile, from->type),
               SS_NAMES("Identity", "Switch", "Merge", "Enter", "Const", "Variable", "VarHandle", "_Arg", "Assert")) &&
           !from->traits.is_gradient && !ss_contains_any(from_name, SS_NAMES("ConstantFolding", "assert", "Assert")) &&
           !to->traits.is_update &&
           !ss_starts_with_any(to_type, SS_NAMES("NoOp", "Assign", "Scatter", "ResourceScatter", "NextIteration",
                                                 "Stack", "TensorArray", "_Retval")) &&
           !ss_contains_any(to_name, SS_NAMES("tuple/", "/update", "ConstantFolding", "Adam/", "_grad/"));
}

static bool order_records(const ss_profile *profile, const ss_step *step, ss_keyed_vector *order) {
    if (!SS_RESERVE(*order, step->executions.count)) return false;
    SS_EACH(i, step->executions) {
        /* The call of a function stands for the ops inside it. */
        if (!ss_op_of(profile, i)->in_function)
            order->items[order->count++] = (ss_keyed){profile->executions.items[i].start_ns, i};
    }
    const uint32_t executions = order->count;
    SS_EACH(i, step->activities) {
        const ss_activity *work = &profile->activities.items[i];
        if (!ss_is_gpu_work(work) && work->role != SS_ACTIVITY_TRANSFER) continue;
        const int64_t launched_ns =
            work->execution == SS_NONE ? INT64_MIN : profile->executions.items[work->execution].start_ns;
        if (!SS_PUSH(*order, (ss_keyed){ss_max(work->start_ns, launched_ns), ~(int64_t)i})) return false;
    }
    return order->count == executions || ss_sort_keyed(order->items, order->count);
}

/* The execution whose output a copy carries. */
static uint32_t source_of(const builder *state, const ss_activity *copy) {
    if (copy->execution != SS_NONE) return copy->execution;
    const ss_bytes name = ss_without_number(ss_without_number(ss_copied_tensor(state->profile, copy), "/_"), "_S");
    const ss_string id = name.size ? ss_pool_find(&state->profile->strings, name) : SS_NONE;
    return id == SS_NONE ? SS_NONE : ss_first_run_of(state->producers, id);
}

static bool add_activity(builder *state, uint32_t id) {
    const ss_activity *work = &state->profile->activities.items[id];
    const uint32_t task = state->graph->tasks.count;
    const bool is_kernel = work->role == SS_ACTIVITY_KERNEL;
    const uint32_t execution = state->execution_of[task] = is_kernel ? work->execution : source_of(state, work);
    const uint32_t op = execution == SS_NONE ? work->op : state->profile->executions.items[execution].op;
    if (is_kernel && execution != SS_NONE) state->last_kernel[execution - state->first] = task;
    const uint32_t receiver =
        work->direction == SS_DEVICE_TO_HOST ? SS_NONE : ss_device_of_activity(state->profile, work);
    return (is_kernel || op == SS_NONE || ss_map_put(&state->copy_by_op, SS_KEY(op, receiver, 0), task)) &&
           SS_PUSH(state->graph->tasks,
                   (ss_task){work->start_ns, work->duration_ns, op, id, 0, is_kernel ? SS_TASK_KERNEL : SS_TASK_COPY});
}

static bool add_tasks(builder *state, const ss_keyed_vector *order) {
    ss_dependencies *graph = state->graph;
    uint32_t executions = 0; /* Not those inside functions, which can be nearly all. */
    uint32_t with_inputs = 0;
    bool ok = SS_RESERVE(graph->tasks, order->count);
    for (uint32_t i = 0; ok && i < order->count; i++) {
        if (order->items[i].value < 0) {
            ok = add_activity(state, (uint32_t)~order->items[i].value);
            continue;
        }
        const uint32_t id = state->execution_of[i] = (uint32_t)order->items[i].value;
        const ss_execution *execution = &state->profile->executions.items[id];
        const ss_op *op = ss_op_of(state->profile, id);
        state->task_of[id - state->first] = i;
        executions++;
        with_inputs += op->inputs.count > 0;
        ok = SS_PUSH(graph->tasks, (ss_task){execution->start_ns, execution->duration_ns, execution->op, SS_NONE, 0,
                                             op->waits_for ? SS_TASK_WAIT : SS_TASK_OP});
    }
    graph->knows_inputs = with_inputs * OPS_PER_READER >= executions && with_inputs > 0;
    return ok;
}

static bool add_link(builder *state, uint32_t from, uint32_t to, ss_link_sort sort) {
    if (from >= to) return true;
    state->graph->has_users_controls |= sort == SS_LINK_USERS_CONTROL;
    return SS_PUSH(state->graph->links, (ss_link_from){from, sort});
}

/* What comes from another device comes through its copy, and after its kernels. */
static uint32_t task_that_delivers(const builder *state, uint32_t producer, const ss_op *consumer, uint32_t to) {
    const uint32_t op = state->profile->executions.items[producer].op;
    if (state->profile->ops.items[op].device == consumer->device) return state->task_of[producer - state->first];
    uint32_t task = ss_map_get(&state->copy_by_op, SS_KEY(op, consumer->device, 0));
    if (task == SS_NONE) task = ss_map_get(&state->copy_by_op, SS_KEY(op, SS_NONE, 0));
    if (task >= to) task = state->last_kernel[producer - state->first];
    return task < to ? task : state->task_of[producer - state->first];
}

static bool link_execution(builder *state, uint32_t task, uint32_t execution) {
    const ss_profile *profile = state->profile;
    const ss_op *op = ss_op_of(profile, execution);
    uint32_t *own_kernel = &state->last_kernel[execution - state->first];
    const bool hands_on = *own_kernel == SS_NONE && profile->devices.items[op->device].kind == SS_GPU;
    /* Labels leave out the edges from _SOURCE, which every op of its device waits for. */
    if (ss_is(ss_bytes_at(profile, op->name), "_SOURCE"))
        state->source_on_device[op->device] = task;
    else if (op->inputs.count == 0 && !add_link(state, state->source_on_device[op->device], task, SS_LINK_DATA))
        return false;
    for (uint32_t input = 0; input < op->inputs.count; input++) {
        const uint32_t producer = ss_producer_of(state->producers, execution, input);
        if (producer == SS_NONE) continue;
        const ss_link_sort sort = profile->edges.items[op->inputs.first + input].slot != SS_CONTROL_SLOT ? SS_LINK_DATA
                                  : ss_run_count(state->producers, execution) == 1 &&
                                          is_users_control(profile, ss_op_of(profile, producer), op)
                                      ? SS_LINK_USERS_CONTROL
                                      : SS_LINK_CONTROL;
        if (!add_link(state, task_that_delivers(state, producer, op, task), task, sort)) return false;
        const uint32_t kernel = state->last_kernel[producer - state->first];
        if (hands_on && kernel != SS_NONE && (*own_kernel == SS_NONE || kernel > *own_kernel)) *own_kernel = kernel;
    }
    return true;
}

static bool link_activity(builder *state, uint32_t task, uint32_t execution) {
    const ss_task *own = &state->graph->tasks.items[task];
    const ss_activity *work = &state->profile->activities.items[own->activity];
    uint32_t *latest = &state->latest_on_track[work->track];
    const uint32_t before = work->role == SS_ACTIVITY_TRANSFER ? SS_NONE : *latest;
    *latest = task;
    const bool same_op = before != SS_NONE && execution != SS_NONE && state->execution_of[before] == execution;
    bool ok = add_link(state, before, task, same_op ? SS_LINK_DATA : SS_LINK_STREAM);
    if (execution == SS_NONE || same_op) return ok;
    ok = ok && add_link(state, state->task_of[execution - state->first], task, SS_LINK_DATA);
    if (own->role == SS_TASK_COPY)
        return ok && add_link(state, state->last_kernel[execution - state->first], task, SS_LINK_DATA);
    for (uint32_t input = 0; ok && input < ss_op_of(state->profile, execution)->inputs.count; input++) {
        const uint32_t producer = ss_producer_of(state->producers, execution, input);
        ok = producer == SS_NONE || add_link(state, state->last_kernel[producer - state->first], task, SS_LINK_DATA);
    }
    return ok;
}

bool ss_find_dependencies(ss_producers *producers, const ss_step *step, ss_dependencies *graph) {
    const ss_profile *profile = producers->profile;
    *graph = (ss_dependencies){.profile = profile, .step = step};
    builder state = {.producers = producers,
                     .profile = profile,
                     .graph = graph,
                     .first = step->executions.first,
                     .task_of = ss_new_indices(step->executions.count),
                     .last_kernel = ss_new_indices(step->executions.count),
                     .execution_of = ss_new_indices((size_t)step->executions.count + step->activities.count),
                     .latest_on_track = ss_new_indices(profile->tracks.count),
                     .source_on_device = ss_new_indices(profile->devices.count)};
    ss_keyed_vector order = {0};
    bool ok = state.task_of && state.last_kernel && state.execution_of && state.latest_on_track &&
              state.source_on_device && ss_producers_enter(producers, step) && order_records(profile, step, &order) &&
              add_tasks(&state, &order);
    free(order.items);
    for (uint32_t i = 0; ok && i < graph->tasks.count; i++) {
        graph->tasks.items[i].first_link = graph->links.count;
        ok = graph->tasks.items[i].activity == SS_NONE ? link_execution(&state, i, state.execution_of[i])
                                                       : link_activity(&state, i, state.execution_of[i]);
    }
    free(state.task_of);
    free(state.last_kernel);
    graph->execution_of = state.execution_of;
    free(state.latest_on_track);
    free(state.source_on_device);
    ss_map_free(&state.copy_by_op);
    return ok;
}

void ss_dependencies_free(ss_dependencies *graph) {
    free(graph->tasks.items);
    free(graph->links.items);
    free(graph->execution_of);
}

bool ss_find_consumers(const ss_dependencies *graph, ss_consumers *consumers) {
    *consumers = (ss_consumers){SS_NEW_ARRAY(uint32_t, (size_t)graph->tasks.count + 2),
                                SS_NEW_ARRAY(uint32_t, graph->links.count), SS_NEW_ARRAY(uint8_t, graph->links.count)};
    uint32_t *first = consumers->first;
    if (!first || !consumers->tasks || !consumers->sorts) return false;
    for (uint32_t i = 0; i < graph->links.count; i++) first[graph->links.items[i].from + 2]++;
    for (uint32_t i = 0; i < graph->tasks.count; i++) first[i + 2] += first[i + 1];
    for (uint32_t task = 0; task < graph->tasks.count; task++) {
        SS_EACH(i, ss_links_of(graph, task)) {
            const ss_link_from link = graph->links.items[i];
            const uint32_t place = first[link.from + 1]++;
            consumers->tasks[place] = task;
            consumers->sorts[place] = (uint8_t)link.sort;
        }
    }
    return true;
}

void ss_consumers_free(ss_consumers *consumers) {
    free(consumers->first);
    free(consumers->tasks);
    free(consumers->sorts);
}
