/* Floating-point operations of one execution, from the shapes that it really had. docs/flops.md has the formulas. */
#pragma once

#include "model/shape.h"
#include "simulate/producers.h"

typedef struct ss_flop_rule ss_flop_rule;

/* NULL if there is no formula for this type. */
const ss_flop_rule *ss_flop_rule_for(ss_bytes type);
/* SS_UNKNOWN if there is no rule, or a shape or attribute that it needs is missing. `producers` is in its step. */
int64_t ss_count_flops(const ss_flop_rule *rule, const ss_producers *producers, uint32_t execution);
ss_shape ss_input_shape(const ss_producers *producers, uint32_t execution, uint32_t input);
