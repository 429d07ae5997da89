#include "record/injected/sampling/run.h"

#include "read/recording/samples_format.h"
#include "record/injected/python/abi.h"
#include "record/injected/sampling/records.h"

ss_sampled_run ss_this_run = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .log_lock = PTHREAD_MUTEX_INITIALIZER, .file_lock = PTHREAD_MUTEX_INITIALIZER};

uint32_t ss_number_own_stack(void) {
    ss_sampled_run *run = &ss_this_run;
    ss_python_thread thread;
    const bool is_read = run->stacks.layout && ss_read_thread(&run->stacks, (uintptr_t)PyThreadState_Get(), &thread) &&
                         ss_read_stack(&run->stacks, &thread);
    return is_read ? ss_number_stack(&run->frames, &run->stacks) : 0;
}

void ss_flush_run(bool is_last) {
    ss_sampled_run *run = &ss_this_run;
    pthread_mutex_lock(&run->file_lock);
    pthread_mutex_lock(&run->lock);
    ss_text records = run->unwritten;
    run->unwritten = (ss_text){0};
    pthread_mutex_unlock(&run->lock);
    /* Later records would refer to those that were lost. */
    if (records.failed) run->file.is_full = run->file.is_broken = true;
    ss_samples_write(&run->file, ss_text_bytes(&records), is_last);
    pthread_mutex_unlock(&run->file_lock);
    ss_text_free(&records);
}

static void add_text_record(int type, const char *text) {
    ss_sampled_run *run = &ss_this_run;
    pthread_mutex_lock(&run->lock);
    const size_t start = ss_record_begin(&run->unwritten, type);
    ss_text_put(&run->unwritten, text);
    ss_record_end(&run->unwritten, start);
    pthread_mutex_unlock(&run->lock);
}

void ss_add_run_note(const char *text) { add_text_record(SAMPLES_NOTE, text); }

void ss_add_run_versions(const char *text) { add_text_record(SAMPLES_VERSIONS, text); }
