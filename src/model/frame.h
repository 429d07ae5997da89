/* Telling the user's own code from the libraries that it calls. */
#pragma once

#include "base/text.h"
#include "model/profile.h"

/* For each frame, the innermost one of its stack that is the user's, or SS_NONE. The caller frees the array. */
uint32_t *ss_user_frames(const ss_profile *profile);
/* "path/file.py:42" */
void ss_frame_write(ss_text *out, const ss_profile *profile, uint32_t frame);
