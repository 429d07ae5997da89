/* What is recorded of the whole run of this process. There is one, shared by the hooks and the sampler's thread. */
#pragma once

#include <pthread.h>

#include "record/injected/sampling/frame_table.h"
#include "record/injected/sampling/samples_file.h"

typedef struct {
    /* Guards the next three. Its holder never waits for the disk or for the interpreter's lock. */
    pthread_mutex_t lock;
    ss_text unwritten;
    ss_stack_reader stacks; /* Its layout is NULL if they cannot be read. */
    ss_frame_table frames;

    /* For taking calls out of a log, which must not wait for a look. The sampler takes it only with the lock above. */
    pthread_mutex_t log_lock;

    pthread_mutex_t file_lock;
    ss_samples_file file;
    int64_t to_epoch_ns; /* Added to the monotonic clock. */
} ss_sampled_run;

extern ss_sampled_run ss_this_run;

/* The frame that the calling thread is in, or 0. Hold the run's lock and the interpreter's. */
uint32_t ss_number_own_stack(void);
/* Writes what is unwritten. Hold no lock. */
void ss_flush_run(bool is_last);
void ss_add_run_note(const char *text);
/* TensorFlow's, a space, and Keras's. */
void ss_add_run_versions(const char *text);
