/* Fills in an op from the user's graph and the log of its stacks. */
#pragma once

#include "model/profile.h"

typedef struct {
    uint32_t graph, log;         /* Either may be SS_NONE. */
    const uint32_t *user_frames; /* From `ss_user_frames`. */
} ss_description;

bool ss_describe_op(ss_profile *profile, const ss_description *from, ss_op *op);
