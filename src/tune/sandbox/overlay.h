/* The files as a trial sees them: the real ones, under what it has written itself. Nothing here changes a real file.
 *
 * A path that the trial creates, changes or removes becomes its own. From then on it stands, with all below it, for
 * the same path under `root`, where it may be absent. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/pool.h"

typedef struct {
    const char *root;          /* An empty folder, with no link in its path. */
    const char *const *shared; /* Folders of ours in which a trial really writes. Ends with NULL. */
    int64_t bytes_to_copy;     /* What is left of the room for copies of real files. */
    char refusal[PATH_MAX];    /* Why the trial must not go on. Empty if it may. */

    int root_descriptor; /* It gives `root` a short name, in /proc. */
    ss_pool paths;
    SS_VECTOR(uint8_t) marks; /* By the id of a path. */
} ss_overlay;

/* What a system call will do at a path. */
typedef enum {
    SS_LOOKS,
    SS_STATS,      /* A folder must then be the same one as when it is opened. */
    SS_OPENS,      /* For reading; a folder may be listed. */
    SS_CREATES,    /* It fails if there is something. */
    SS_MAY_CREATE, /* It opens for reading what is there. */
    SS_WRITES,
    SS_REPLACES, /* The contents are not needed. */
    SS_SETS_METADATA,
    SS_MOVES, /* With all that is below it. */
    SS_UNLINKS,
    SS_REMOVES_FOLDER,
    SS_CREATES_INSIDE, /* A file with no name. */
} ss_intent;

typedef struct {
    char name[PATH_MAX]; /* Absolute, with no link; empty for the root folder. */
    bool is_own;
    bool is_detour;  /* The kernel, given the original path, would not arrive here. */
    bool is_special; /* It leads through /proc to a pipe or the like, which has no path. */
} ss_overlay_place;

enum { SS_PRETEND_SUCCESS = -1 };

/* These return 0 or an errno. `path` is absolute, and `thread` is who asks. */
int ss_overlay_resolve(ss_overlay *overlay, pid_t thread, const char *path, bool follows_last, ss_overlay_place *place);
/* Makes it safe to do that at `actual`, which has PATH_MAX bytes. May also return SS_PRETEND_SUCCESS. */
int ss_overlay_prepare(ss_overlay *overlay, ss_overlay_place *place, ss_intent intent, char *actual);
/* Where it is now. */
int ss_overlay_locate(const ss_overlay *overlay, const ss_overlay_place *place, char *actual);
/* What the trial calls a path that the kernel gave: the part after `root`, or NULL if it is not under that. */
const char *ss_overlay_own_name(const ss_overlay *overlay, const char *actual);
void ss_overlay_free(ss_overlay *overlay);

/* For paths.c and overlay.c. */
enum {
    SS_MARK_OWN = 1,
    SS_MARK_MERGED = 2, /* A real folder with something of the trial's below it. It has a twin under `root`. */
    SS_MARK_LISTED = 4, /* That twin has an empty stand-in for each real entry, so listing it shows both. */
    SS_MARK_NO_LINK = 8,
};
unsigned ss_overlay_marks(const ss_overlay *overlay, const char *name);
bool ss_overlay_mark(ss_overlay *overlay, const char *name, unsigned mark);
