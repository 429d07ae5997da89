/* What is being served. It can be read again from its files while requests go on. */
#pragma once

#include <pthread.h>

#include "explore/explorer.h"

typedef struct {
    /* Fills the empty profiles. `*has_baseline` says whether it filled the second. */
    bool (*open)(const void *context, ss_profile *profile, ss_profile *baseline, bool *has_baseline, ss_error *err);
    const void *context;
    pthread_mutex_t lock, loading;
    struct ss_edition *current;
} ss_exhibit;

#define SS_EXHIBIT(opener, its_context) \
    { (opener), (its_context), PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, NULL }

/* On failure, what was there before stays. */
bool ss_exhibit_load(ss_exhibit *exhibit, ss_error *err);
bool ss_exhibit_answer(ss_exhibit *exhibit, const ss_question *question, ss_text *out, ss_error *err);
void ss_exhibit_close(ss_exhibit *exhibit);
