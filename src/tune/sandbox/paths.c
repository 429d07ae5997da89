/* Follows a path as the kernel would, through real links and the trial's own. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tune/sandbox/overlay.h"

enum { MOST_LINKS = 40 };

unsigned ss_overlay_marks(const ss_overlay *overlay, const char *name) {
    const uint32_t id = ss_pool_find(&overlay->paths, ss_bytes_of(name));
    return id < overlay->marks.count ? overlay->marks.items[id] : 0;
}

bool ss_overlay_mark(ss_overlay *overlay, const char *name, unsigned mark) {
    uint32_t id;
    if (!ss_pool_add(&overlay->paths, ss_bytes_of(name), &id)) return false;
    while (overlay->marks.count <= id) {
        if (!SS_PUSH(overlay->marks, 0)) return false;
    }
    overlay->marks.items[id] |= (uint8_t)mark;
    return true;
}

int ss_overlay_locate(const ss_overlay *overlay, const ss_overlay_place *place, char *actual) {
    const char *name = *place->name ? place->name : "/";
    return snprintf(actual, PATH_MAX, "%s%s", place->is_own ? overlay->root : "", name) < PATH_MAX ? 0 : ENAMETOOLONG;
}

const char *ss_overlay_own_name(const ss_overlay *overlay, const char *actual) {
    const size_t size = strlen(overlay->root);
    if (strncmp(actual, overlay->root, size) != 0) return NULL;
    return actual[size] == '/' ? actual + size : actual[size] ? NULL : "/";
}

typedef struct {
    ss_overlay_place *place;
    size_t size;
    size_t own_size; /* Of the start of the name that is the trial's own, or 0. */
    char rest[2 * PATH_MAX];
    char *next;
} walk;

static void cut_to(walk *state, size_t size) {
    state->place->name[state->size = size] = '\0';
    if (size < state->own_size) state->own_size = 0;
    state->place->is_own = state->own_size > 0;
}

static void go_up(walk *state) {
    const char *slash = strrchr(state->place->name, '/');
    cut_to(state, slash ? (size_t)(slash - state->place->name) : 0);
}

static int go_down(const ss_overlay *overlay, pid_t thread, walk *state, ss_bytes part) {
    char *name = state->place->name;
    if (state->size + part.size + 2 > PATH_MAX) return ENAMETOOLONG;
    state->size += (size_t)sprintf(name + state->size, "/%.*s", (int)part.size, part.data);
    if (strcmp(name, "/proc/self") == 0 || strcmp(name, "/proc/thread-self") == 0)
        state->size = (size_t)sprintf(name, "/proc/%d", (int)thread);
    /* The kernel tells the trial such paths, as that of a folder which it has open. */
    if (strcmp(name, overlay->root) == 0) {
        state->place->is_detour = true;
        cut_to(state, 0);
    }
    return 0;
}

static int follow(walk *state, const char *target) {
    if (ss_starts_with(ss_bytes_of(state->place->name), "/proc/") &&
        ((*target != '/' && strchr(target, ':')) || ss_ends_with(ss_bytes_of(target), " (deleted)"))) {
        state->place->is_special = true;
        return *state->next ? ENOENT : 0;
    }
    char joined[sizeof state->rest];
    if (snprintf(joined, sizeof joined, "%s%s", target, state->next) >= (int)sizeof joined) return ENAMETOOLONG;
    state->next = memcpy(state->rest, joined, strlen(joined) + 1);
    if (*target == '/') {
        cut_to(state, 0);
    } else {
        go_up(state);
    }
    return 0;
}

/* Deals with the part that was just added. A last part may be absent. */
static int enter(ss_overlay *overlay, walk *state, bool follows_last, int *links) {
    ss_overlay_place *place = state->place;
    const unsigned marks = place->is_own ? 0 : ss_overlay_marks(overlay, place->name);
    if (marks & SS_MARK_OWN) {
        state->own_size = state->size;
        place->is_own = place->is_detour = true;
    }
    const bool is_last = !state->next[strspn(state->next, "/")];
    if ((is_last && !follows_last) || (!place->is_own && (marks & SS_MARK_NO_LINK))) return 0;
    char actual[PATH_MAX];
    char target[PATH_MAX];
    if (ss_overlay_locate(overlay, place, actual) != 0) return ENAMETOOLONG;
    const ssize_t size = readlink(actual, target, sizeof target - 1);
    if (size >= 0) {
        target[size] = '\0';
        return ++*links > MOST_LINKS ? ELOOP : follow(state, target);
    }
    if (is_last) return 0;
    if (errno != EINVAL) return errno;
    const bool stays = !place->is_own && !ss_starts_with(ss_bytes_of(place->name), "/proc/");
    return !stays || ss_overlay_mark(overlay, place->name, SS_MARK_NO_LINK) ? 0 : ENOMEM;
}

int ss_overlay_resolve(ss_overlay *overlay, pid_t thread, const char *path, bool follows_last,
                       ss_overlay_place *place) {
    walk state;
    state.place = place;
    state.own_size = 0;
    state.next = state.rest;
    place->is_detour = place->is_special = false;
    cut_to(&state, 0);
    if (snprintf(state.rest, sizeof state.rest, "%s", path) >= (int)sizeof state.rest) return ENAMETOOLONG;
    int cause = 0;
    for (int links = 0; !cause && *(state.next += strspn(state.next, "/"));) {
        const ss_bytes part = {state.next, strcspn(state.next, "/")};
        state.next += part.size;
        if (ss_is(part, "..")) {
            go_up(&state);
        } else if (!ss_is(part, ".") && !(cause = go_down(overlay, thread, &state, part)) && state.size) {
            cause = enter(overlay, &state, follows_last, &links);
        }
    }
    return cause;
}

void ss_overlay_free(ss_overlay *overlay) {
    ss_pool_free(&overlay->paths);
    free(overlay->marks.items);
}
