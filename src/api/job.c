#include "api/job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "api/open.h"

/* Each holds one worker's traces in memory. */
enum { MOST_THREADS_CHOSEN = 8 };

typedef struct {
    const ss_job_request *request;
    const ss_ledger *survey;
    const ss_indices *pieces;
    atomic_uint next;
} backlog;

typedef struct {
    backlog *work;
    ss_job job;
    pthread_t thread;
    bool started, ok;
} reader;

/* Steps are numbered across all workers, so `--step` needs them all. */
bool ss_job_can_answer(const ss_job_request *request) {
    return ss_job_has_view(request->view) && !request->query->filter.has_steps && request->path_count > 0;
}

bool ss_job_suits(const ss_job_request *request, const ss_ledger *survey) {
    return ss_survey_is_job(survey, strcmp(request->view->name, "workers") == 0);
}

static bool read_piece(const ss_job_request *request, const ss_piece *piece, ss_job *job) {
    if (piece->sort == SS_PIECE_COPY)
        return ss_job_remark(job, SS_REMARK_NOTE, "%s is a copy of another process's folder, and counts once.",
                             piece->path);
    const char *const own[] = {piece->path, piece->manifest};
    ss_load_options options = {.paths = own, .path_count = piece->manifest ? 2 : 1, .as_found = true};
    ss_job_source source = {.origin = piece->path, .is_loose = piece->sort == SS_PIECE_FILE};
    char label[48];
    if (piece->sort == SS_PIECE_WHOLE) {
        options =
            (ss_load_options){.paths = request->paths, .path_count = request->path_count, .format = request->format};
        snprintf(label, sizeof label, "input of rank %lld", (long long)-piece->minus_holder);
        source.origin = source.name = label;
    }
    options.limit_factor = request->limit_factor;
    ss_profile profile = {0};
    ss_error err = {0};
    const bool ok = ss_open(&profile, &options, false, &err)
                        ? ss_job_take_in(job, &profile, source, request->view, request->query)
                        : err.kind != SS_NO_MEMORY &&
                              ss_job_remark(job, SS_REMARK_WARNING, "%s. Left out: %s.", err.message, source.origin);
    ss_profile_free(&profile);
    return ok;
}

static void *read_pieces(void *context) {
    reader *self = context;
    backlog *work = self->work;
    for (uint32_t next; self->ok && (next = atomic_fetch_add(&work->next, 1)) < work->pieces->count;)
        self->ok = read_piece(work->request, ss_piece_at(work->survey, work->pieces->items[next]), &self->job);
    return NULL;
}

static int64_t choose_threads(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? ss_min(CPU_COUNT(&cores), MOST_THREADS_CHOSEN) : 1;
}

bool ss_job_read(const ss_job_request *request, const ss_ledger *survey, const ss_indices *pieces, ss_job *job) {
    const int64_t count = ss_max(ss_min(request->threads ? request->threads : choose_threads(), pieces->count), 1);
    backlog work = {.request = request, .survey = survey, .pieces = pieces};
    reader *readers = SS_NEW_ARRAY(reader, count);
    if (!readers) return false;
    readers[0] = (reader){.work = &work, .job = *job, .ok = true};
    /* The share of a thread that does not start goes to the others. */
    for (int64_t i = 1; i < count; i++) {
        readers[i] = (reader){.work = &work, .ok = true};
        ss_job_init(&readers[i].job);
        readers[i].started = pthread_create(&readers[i].thread, NULL, read_pieces, &readers[i]) == 0;
    }
    read_pieces(&readers[0]);
    *job = readers[0].job;
    bool ok = readers[0].ok;
    for (int64_t i = 1; i < count; i++) {
        if (readers[i].started) pthread_join(readers[i].thread, NULL);
        ok = ok && readers[i].ok && ss_job_merge(job, &readers[i].job);
        ss_job_free(&readers[i].job);
    }
    free(readers);
    return ok;
}

bool ss_job_answer(const ss_job_request *request, ss_result *result, bool *answered, ss_error *err) {
    *answered = false;
    if (!ss_job_can_answer(request)) return true;
    ss_ledger survey;
    ss_job job;
    ss_indices pieces = {0};
    ss_survey_init(&survey);
    ss_job_init(&job);
    bool ok = ss_survey_add(&survey, request->paths, request->path_count, 0, NULL);
    ss_ledger_close(&survey);
    *answered = ok && ss_job_suits(request, &survey);
    for (uint32_t i = 0; ok && *answered && i < survey.table.count; i++) ok = SS_PUSH(pieces, i);
    ok = ok && (!*answered || (ss_job_read(request, &survey, &pieces, &job) &&
                               ss_job_present(&job, request->view, request->query, request->strict, result, err)));
    free(pieces.items);
    ss_job_free(&job);
    ss_ledger_free(&survey);
    return ok;
}
