/* Measures how fast this machine computes and moves memory. */
#pragma once

#include "model/machine_limits.h"

/* Keeps every usable core busy for part of about 0.04 s, so nothing that is being timed may run. All 0 if there is no
 * memory for it. */
ss_machine_limits ss_measure_limits(void);
