/* Answers that come straight from one StepStats. They leave `fault` set if it is malformed, and otherwise fail only for
 * lack of memory, which may also just set `failed` in a text. */
#pragma once

#include "base/pool.h"
#include "base/text.h"
#include "wire/protobuf.h"

typedef struct {
    bool show_dataflow, show_memory;
} ss_timeline_options;

/* The Chrome trace that TensorFlow's `timeline.Timeline` makes. With `show_memory`, `maximums` gets a JSON object with
 * the time, the bytes and the tensors of each allocator's peak. */
bool ss_tfprof_write_step_timeline(ss_wire stats, ss_timeline_options options, ss_text *out, ss_text *maximums);
/* A TensorDescription in protobuf's text form, less the quotes. */
void ss_tfprof_describe_tensor(ss_wire description, ss_text *out);

/* A DeviceStepStats with the records that have one of `names`, cut down to the shapes of their outputs. Repeats are
 * left out. */
bool ss_tfprof_write_run_shapes(ss_wire stats, const ss_pool *names, ss_text *out);
