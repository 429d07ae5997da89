/* Turns what the readers found into one consistent profile. After this, nothing changes it. */
#pragma once

#include "model/profile.h"

bool ss_link(ss_profile *profile);
