/* The passes of linking that concern distributed jobs. Each fails only for lack of memory. */
#pragma once

#include "model/profile.h"

/* Names the tasks and ranks, and makes one run of each job. It comes before any other pass. */
bool ss_link_members(ss_profile *profile);
/* Finds what the steps say about the clocks of their tasks. */
bool ss_link_causes(ss_profile *profile);
/* Puts all records of a job on one clock. Steps have not been measured yet. */
bool ss_link_clocks(ss_profile *profile);
/* With clocks that disagreed, a transfer seems to begin as soon as it is asked for. Delays it until there is a tensor.
 */
bool ss_link_transfers(ss_profile *profile);
/* Marks the ops that wait for other members, and whose type does not show it. */
bool ss_link_barriers(ss_profile *profile);
