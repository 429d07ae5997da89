/* What every reader is given. A reader keeps what is whole, reports the rest here, and fails only for lack of memory.
 */
#pragma once

#include "base/input.h"
#include "model/profile.h"
#include "wire/protobuf.h"

typedef struct {
    ss_profile *profile;
    ss_input *input;
    uint32_t source, folder;
    bool found_something; /* So the file is usable, even if the rest of it is damaged. */

    void (*on_progress)(void *context, double share_of_file);
    void *context;
    size_t reported_offset;
} ss_reading;

enum { SS_PROGRESS_BYTES = 4 << 20 };

void ss_reading_report(ss_reading *reading, size_t offset);

/* Says that the input before `at` is done with. Cheap enough to call for every record. */
static inline void ss_reading_advance(ss_reading *reading, const char *at) {
    const size_t offset = (size_t)(at - reading->input->data.data);
    if (offset >= reading->reported_offset + SS_PROGRESS_BYTES) ss_reading_report(reading, offset);
}

static inline void ss_reading_skip(ss_reading *reading, ss_skip_reason reason) {
    reading->profile->sources.items[reading->source].skipped[reason]++;
}

/* Counts a damaged record at `at`, and keeps the first cause for the warning. */
bool ss_reading_damage(ss_reading *reading, const char *at, const char *cause);
/* The same for a fault in a protobuf message; `what` names the message, such as "the graph". */
bool ss_reading_fault(ss_reading *reading, const ss_wire_fault *fault, const char *what);

/* A step's number from a file name or a tag: the one after "step", else the last. SS_UNKNOWN if there is none. */
int64_t ss_step_label(ss_bytes name);
