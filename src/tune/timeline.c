#include "tune/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LEAST_STEADY_STEPS = 12 };
static const double steady_within = 0.15;

ss_step_timeline *ss_step_timeline_create(const char *path, ss_error *err) {
    const int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    void *mapped = file >= 0 && ftruncate(file, sizeof(ss_step_timeline)) == 0
                       ? mmap(NULL, sizeof(ss_step_timeline), PROT_READ, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED) ss_fail(err, SS_BAD_OUTPUT, "%s: %s", path, strerror(errno));
    if (file >= 0) close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

void ss_step_timeline_free(ss_step_timeline *timeline) {
    if (timeline) munmap(timeline, sizeof *timeline);
}

int64_t ss_steps_made(const ss_step_timeline *timeline) {
    return ss_min(ss_max(ss_round(*(const volatile double *)&timeline->count), 0), SS_MOST_TRIAL_STEPS);
}

ss_step_window ss_steady_window(const ss_step_timeline *timeline, double seconds) {
    const int64_t most = ss_steps_made(timeline) / 3;
    int64_t third = ss_min(LEAST_STEADY_STEPS / 3, most);
    for (; third < most; third++) {
        const double middle = timeline->ends[2 * third - 1] - timeline->ends[third - 1];
        const double last = timeline->ends[3 * third - 1] - timeline->ends[2 * third - 1];
        if (middle + last >= seconds && fabs(last / middle - 1) <= steady_within) break;
    }
    return (ss_step_window){third, 3 * third};
}
