/* Notes on what the figures about ops lack, and how to get it. */
#pragma once

#include "analyze/ops/totals.h"
#include "table/result.h"

bool ss_note_flops(const ss_selection *selection, const ss_op_total *totals, ss_result *result);
void ss_note_lines(const ss_selection *selection, const ss_op_total *totals, ss_result *result);
void ss_note_estimated_limits(const ss_selection *selection, ss_result *result);
/* Returns whether there are any. */
bool ss_note_untraced_gpus(const ss_selection *selection, ss_result *result);
