/* Finds what a mistyped word was meant to be, and lists the choices. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const char *typed;
    const char *best; /* NULL until a choice is close enough. */
    size_t best_distance, offered;
    ss_text choices;
} ss_suggestion;

/* `choice` must outlive the suggestion. */
void ss_suggestion_offer(ss_suggestion *suggestion, const char *choice);
/* Fails with a usage error that says there is no such `noun`, and what there is. Frees the suggestion. */
bool ss_suggestion_fail(ss_suggestion *suggestion, const char *noun, ss_error *err);
