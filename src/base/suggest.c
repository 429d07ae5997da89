#include "base/suggest.h"

#include <ctype.h>

enum { LONGEST_WORD = 40, MOST_LISTED = 24 };

static bool alike(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(ss_bytes a, ss_bytes b) {
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int64_t)(i + j);
                continue;
            }
            cost[i][j] = ss_min(ss_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + !alike(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && alike(a.data[i - 1], b.data[j - 2]) && alike(a.data[i - 2], b.data[j - 1])) {
                cost[i][j] = ss_min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return (size_t)cost[a.size][b.size];
}

void ss_suggestion_offer(ss_suggestion *suggestion, const char *choice) {
    if (++suggestion->offered <= MOST_LISTED) ss_text_list(&suggestion->choices, choice);
    const ss_bytes typed = ss_head(ss_bytes_of(suggestion->typed), LONGEST_WORD);
    const size_t letters = typed.size - strspn(typed.data, "-");
    const size_t allowed = letters < 5 ? 1 : 2;
    size_t distance = edit_distance(typed, ss_head(ss_bytes_of(choice), LONGEST_WORD));
    if (distance > allowed && letters >= 3 && ss_starts_with(ss_bytes_of(choice), suggestion->typed))
        distance = allowed;
    if (distance > allowed || (suggestion->best && distance >= suggestion->best_distance)) return;
    suggestion->best = choice;
    suggestion->best_distance = distance;
}

bool ss_suggestion_fail(ss_suggestion *suggestion, const char *noun, ss_error *err) {
    if (suggestion->best) {
        ss_fail(err, SS_BAD_USAGE, "no %s '%s'. Did you mean '%s'?", noun, suggestion->typed, suggestion->best);
    } else if (suggestion->offered == 0) {
        ss_fail(err, SS_BAD_USAGE, "no %s '%s': there are none", noun, suggestion->typed);
    } else {
        ss_fail(err, SS_BAD_USAGE, "no %s '%s'. Choose from: %s%s", noun, suggestion->typed,
                ss_text_string(&suggestion->choices), suggestion->offered > MOST_LISTED ? " and more" : "");
    }
    ss_text_free(&suggestion->choices);
    return false;
}
