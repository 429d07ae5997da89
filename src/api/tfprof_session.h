/* What `stepscope.profiler` and `stepscope.timeline` call. The library exports it for them alone: it is not in the
 * public header, and changes with them. */
#pragma once

#include <stepscope.h>

#include "base/bytes.h"

typedef struct ss_tfprof_session ss_tfprof_session;

/* These last until the session's next call. */
typedef struct {
    ss_bytes text;   /* A report or a trace. */
    ss_bytes result; /* As the request defines it. Empty if there is none. */
    ss_bytes notes;  /* Lines that are safe to print. They include the reason for a failure. */
    bool failed;
} ss_tfprof_texts;

/* Graph timelines and saved profiles need `keeps_details`. NULL when memory runs out. */
SS_API ss_tfprof_session *ss_tfprof_session_new(bool keeps_details);
SS_API void ss_tfprof_session_free(ss_tfprof_session *session);
/* The request `name` is a view, with an OptionsProto as its data, or one of those listed in the source file. False only
 * when memory runs out: tfprof reports any other failure, and carries on. */
SS_API bool ss_tfprof_session_call(ss_tfprof_session *session, const char *name, int64_t number, const char *data,
                                   size_t size, ss_tfprof_texts *texts);
