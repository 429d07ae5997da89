/* The views that list what the input holds. Each adds its tables to `result`. */
#pragma once

#include "analyze/selection.h"

#define SS_NO_KERNELS_NOTE                                                                                    \
    "Ops ran on a GPU, but its kernels were not traced, most likely because CUPTI did not load. GPU time is " \
    "unknown, and those ops' times are only launch times. Put CUDA's extras/CUPTI/lib64 on LD_LIBRARY_PATH, " \
    "and trace with FULL_TRACE."

bool ss_list_steps(const ss_selection *selection, ss_result *result);
bool ss_list_calls(const ss_selection *selection, ss_result *result);
bool ss_list_kernels(const ss_selection *selection, ss_result *result);
/* Copies to, from and between GPUs, and transfers between tasks. */
bool ss_list_transfers(const ss_selection *selection, ss_result *result);
/* The files, what was skipped in them, and the files that were passed over. */
bool ss_list_inputs(const ss_profile *profile, ss_result *result);
/* The devices, kinds and processes. */
bool ss_list_contents(const ss_selection *selection, ss_result *result);
/* One note that counts what `ss_list_inputs` would show as skipped or passed over. */
void ss_note_skipped(const ss_profile *profile, ss_result *result);
/* The value of a process's fact, or NULL. */
const char *ss_process_fact(const ss_profile *profile, uint32_t process, const char *name);
