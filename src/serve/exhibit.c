#include "serve/exhibit.h"

/* One reading of the inputs. It lives until the last request that uses it has ended. */
typedef struct ss_edition {
    ss_profile profile, baseline;
    ss_explorer *explorer;
    int64_t users;
} edition;

static void release(ss_exhibit *exhibit, edition *used) {
    pthread_mutex_lock(&exhibit->lock);
    const bool was_last = used && --used->users == 0;
    pthread_mutex_unlock(&exhibit->lock);
    if (!was_last) return;
    ss_explorer_free(used->explorer);
    ss_profile_free(&used->profile);
    ss_profile_free(&used->baseline);
    free(used);
}

static void replace(ss_exhibit *exhibit, edition *next) {
    pthread_mutex_lock(&exhibit->lock);
    edition *previous = exhibit->current;
    exhibit->current = next;
    pthread_mutex_unlock(&exhibit->lock);
    release(exhibit, previous);
}

bool ss_exhibit_load(ss_exhibit *exhibit, ss_error *err) {
    edition *next = calloc(1, sizeof *next);
    if (!next) return false;
    next->users = 1;
    bool has_baseline = false;
    pthread_mutex_lock(&exhibit->loading);
    if (exhibit->open(exhibit->context, &next->profile, &next->baseline, &has_baseline, err))
        next->explorer = ss_explorer_new(&next->profile, has_baseline ? &next->baseline : NULL, (ss_filter){0});
    const bool ok = next->explorer != NULL;
    (ok ? replace : release)(exhibit, next);
    pthread_mutex_unlock(&exhibit->loading);
    return ok;
}

bool ss_exhibit_answer(ss_exhibit *exhibit, const ss_question *question, ss_text *out, ss_error *err) {
    pthread_mutex_lock(&exhibit->lock);
    edition *used = exhibit->current;
    used->users++;
    pthread_mutex_unlock(&exhibit->lock);
    const bool ok = ss_explorer_answer(used->explorer, question, out, err);
    release(exhibit, used);
    return ok;
}

void ss_exhibit_close(ss_exhibit *exhibit) { replace(exhibit, NULL); }
