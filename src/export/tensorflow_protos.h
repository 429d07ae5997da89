/* The profile as TensorFlow's own messages again, as far as it holds what they do. Each adds to `out`. */
#pragma once

#include "analyze/selection.h"
#include "sql/nodes.h"

/* A folder's graph; or, if none was saved, the ops that ran there. Returns the number of nodes. */
int64_t ss_encode_graph_def(ss_text *out, const ss_profile *profile, const ss_node_list *nodes, uint32_t folder);
bool ss_encode_run_metadata(ss_text *out, const ss_selection *selection, const ss_step *step);
/* The timeline of TensorBoard's profile plugin. Adds the number of its events to `*events`. */
bool ss_encode_trace(ss_text *out, const ss_selection *selection, const ss_step *step, int64_t *events);
