/* The file that lists changes to make: for one trial, or as `tune` leaves it for `apply`. */
#pragma once

#include "base/error.h"
#include "tune/trial_report.h"

#define SS_PLAN_NAME "tuning.json"
/* With this in its environment, and the recorder's folder on PYTHONPATH, Python makes the changes. */
#define SS_PLAN_VARIABLE "STEPSCOPE_TUNING"

bool ss_write_plan(const char *path, const ss_offer *const *offers, size_t count, ss_error *err);
/* Checks the plan in `folder`, and counts its changes. `path` gets its absolute path, and has PATH_MAX bytes. */
bool ss_check_plan(const char *folder, char *path, size_t *count, ss_error *err);
