/* The viewer in one file, with the answers that it needs inside. */
#pragma once

#include "export/exports.h"

bool ss_export_html(const ss_selection *selection, const ss_export_options *options, ss_output *output,
                    ss_export_totals *totals, ss_result *result, ss_error *err);
