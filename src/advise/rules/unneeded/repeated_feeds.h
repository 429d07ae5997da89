/* The part of hot-op that finds work on a feed that never changes, or whose rows are copies of one. */
#pragma once

#include "advise/rule.h"
#include "analyze/ops/dataflow.h"

bool ss_check_repeated_feeds(ss_rule_context *context, const ss_dataflow *flow);
