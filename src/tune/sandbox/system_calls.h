/* The system calls of x86-64 that can reach a file by name, or change one through a descriptor that only reads. */
#pragma once

#include "tune/sandbox/overlay.h"

enum { SS_NO_ARGUMENT = -1 };

typedef enum {
    SS_CALL_PLAIN,
    SS_CALL_OPEN,
    SS_CALL_UNLINK_AT,
    SS_CALL_RENAME,
    SS_CALL_LINK,
    SS_CALL_EXECUTE,
    SS_CALL_SOCKET,     /* Its path is in an address. */
    SS_CALL_DESCRIPTOR, /* It sets the metadata of an open file. */
    SS_CALL_GETCWD,
    SS_CALL_SIGNAL,
} ss_call_form;

/* The numbers of arguments count from 0. */
typedef struct {
    int8_t folder, path;
} ss_path_arguments;

typedef struct {
    uint32_t number;
    ss_call_form form;
    ss_intent intent;
    bool follows; /* A link that is the last part of the path, unless `flags` say otherwise. */
    int8_t flags;
    ss_path_arguments first, second;
} ss_system_call;

/* NULL if the filter does not stop at it. */
const ss_system_call *ss_find_system_call(uint64_t number);
/* From now on, this process and all that it starts stop for their tracer at those calls. With no tracer, the calls
 * fail. Calls that could go around the tracer fail too. On failure, errno says why. */
bool ss_install_filter(void);
