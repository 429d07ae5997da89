/* Gets the Python recorder, which is built into this program, into the recorded one. */
#pragma once

#include <sys/types.h>

#include "base/files/input.h"
#include "base/vector.h"

/* The build generates this from python/ and from injected/. */
extern const ss_embedded_file ss_recorder_files[];

typedef struct {
    ss_text folder; /* Temporary. Empty until it exists. */
    ss_text python_path, recording;
    SS_VECTOR(char *) environment; /* Ours, with those two. Ends with NULL. */
    pid_t compiler;                /* 0 if there is none. */
} ss_recorder;

/* Unpacks the recorder, and makes an environment in which Python loads it. Remove it even on failure. With no
 * `recording_folder`, it only tunes. */
bool ss_recorder_install(ss_recorder *recorder, const char *recording_folder, ss_error *err);
/* The same with no recording, in `parent` if libraries can be loaded from there. */
bool ss_recorder_install_under(ss_recorder *recorder, const char *parent, ss_error *err);
/* Optional, and just before `program` is run: it then starts sooner. */
void ss_recorder_precompile(ss_recorder *recorder, const char *program);
void ss_recorder_remove(ss_recorder *recorder);

/* Writes them under `folder`, for this user alone. On failure, errno says why. */
bool ss_unpack_files(const char *folder, const ss_embedded_file *files);
