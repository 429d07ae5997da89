#include "explore/study.h"

#include "analyze/peaks.h"

static void forget_step(ss_study *study) {
    ss_dependencies_free(&study->graph);
    ss_critical_path_free(&study->path);
    ss_consumers_free(&study->consumers);
    free(study->task_of_execution);
    free(study->task_of_activity);
    free(study->persistent_bytes);
    *study = (ss_study){.producers = study->producers, .allocations = study->allocations};
}

bool ss_study_step(ss_study *study, const ss_profile *profile, const ss_step *step) {
    if (study->step == step) return true;
    forget_step(study);
    study->task_of_execution = ss_new_indices(step->executions.count);
    study->task_of_activity = ss_new_indices(step->activities.count);
    study->persistent_bytes = SS_NEW_ARRAY(int64_t, profile->ops.count);
    if (!study->task_of_execution || !study->task_of_activity || !study->persistent_bytes ||
        (!study->producers.profile && !ss_producers_open(&study->producers, profile)) ||
        !ss_find_dependencies(&study->producers, step, &study->graph) ||
        !ss_find_critical_path(&study->graph, &study->path) || !ss_find_consumers(&study->graph, &study->consumers) ||
        !ss_order_allocations(profile, step, &study->allocations)) {
        ss_study_free(study);
        return false;
    }
    for (uint32_t i = 0; i < study->graph.tasks.count; i++) {
        const uint32_t activity = study->graph.tasks.items[i].activity;
        if (activity == SS_NONE) study->task_of_execution[study->graph.execution_of[i] - step->executions.first] = i;
        if (activity != SS_NONE) study->task_of_activity[activity - step->activities.first] = i;
    }
    SS_EACH(i, step->allocations) {
        const ss_allocation *record = &profile->allocations.items[i];
        if (record->role == SS_MEMORY_PERSISTENT && record->op != SS_NONE)
            study->persistent_bytes[record->op] = ss_max(study->persistent_bytes[record->op], record->size_bytes);
    }
    study->step = step;
    return true;
}

void ss_study_free(ss_study *study) {
    forget_step(study);
    ss_producers_free(&study->producers);
    free(study->allocations.items);
    *study = (ss_study){0};
}
