/* The model as its author wrote it: nodes, their inputs and attributes, and the Python code that made them. */
#pragma once

#include "base/vector.h"

/* Ids in the profile's pools. 0 is the empty string, or no known outputs. */
typedef uint32_t ss_string;
typedef uint32_t ss_outputs;

/* A transfer hides which output it carries, unless a partition graph tells. */
enum { SS_CONTROL_SLOT = -1, SS_UNKNOWN_SLOT = -2 };

/* An input. It names its producer, because which op bears a name depends on the step. */
typedef struct {
    ss_string producer;
    int32_t slot;
} ss_edge;

/* The few attributes that analyses use. */
typedef struct {
    int64_t window;      /* The elements in a pooling window; 0 if not known. */
    ss_outputs shape;    /* A variable's shape, as output 0. */
    ss_string fused_ops; /* What a fused op absorbed, joined by commas. */
} ss_attributes;

typedef struct {
    ss_string name, type;
    ss_range inputs; /* In `edges`. */
    ss_attributes attributes;
    uint32_t frame;   /* The innermost frame of the stack that made it, or SS_NONE. */
    bool trainable;   /* Meaningful only if its graph `knows_trainable`. */
    bool in_function; /* From the function library, where names need not be unique. */
} ss_node;

/* A GraphDef, or a log: the names of a graph's nodes with their stacks, and nothing of its structure. */
typedef struct {
    uint32_t source, folder;
    ss_range nodes;
    bool is_log, knows_trainable;
    bool used; /* It describes at least one step. */
} ss_graph;

/* Stacks share their callers, so frames form a tree. */
typedef struct {
    uint32_t caller; /* An earlier frame, or SS_NONE. */
    ss_string file, function, code;
    int32_t line;
} ss_frame;
