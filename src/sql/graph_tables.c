/* The model: its nodes, their inputs, and the Python stacks that made them. */
#include "sql/base_tables.h"

static bool list_all(uint32_t count, ss_references *rows) {
    for (uint32_t i = 0; i < count; i++) {
        if (!SS_PUSH(*rows, (ss_reference){.index = i})) return false;
    }
    return true;
}

typedef struct {
    int64_t id, trainable, frame;
    const char *name, *type, *function, *shapes, *line, *folder;
    bool in_graph;
} node_row;

#define COLUMN(member, type, meaning) SS_COLUMN(node_row, member, type, SS_SHOWN, NULL, meaning)
static const ss_column node_columns[] = {
    COLUMN(id, SS_TYPE_ID, "Position, from 0"),
    COLUMN(name, SS_TYPE_TEXT, "TensorFlow's name for it"),
    COLUMN(type, SS_TYPE_TEXT, "As written; `executions` has what it ran as"),
    COLUMN(in_graph, SS_TYPE_FLAG, "Whether a saved graph has it, and not only a trace"),
    COLUMN(function, SS_TYPE_TEXT, "The function of the graph's library that it is in"),
    COLUMN(shapes, SS_TYPE_TEXT, "Of its outputs where they were saved; of a variable, its own"),
    COLUMN(trainable, SS_TYPE_ID, "1 for a trainable variable, else 0; NULL if the input does not say"),
    COLUMN(line, SS_TYPE_TEXT, "The innermost line of your own in the stack that made it"),
    COLUMN(frame, SS_TYPE_ID, "The innermost row in `frames` of that stack"),
    COLUMN(folder, SS_TYPE_TEXT, "Each folder of the input has nodes of its own"),
};
#undef COLUMN

static bool list_nodes(const ss_records *records, ss_references *rows) {
    return list_all(records->nodes.rows.count, rows);
}

static void fill_node(ss_records *records, ss_reference at, uint32_t position, void *row) {
    const ss_profile *profile = records->profile;
    const ss_listed_node *node = &records->nodes.rows.items[at.index];
    *(node_row *)row = (node_row){
        .id = position,
        .name = ss_text_at(profile, node->name),
        .type = ss_text_or_null(profile, node->type),
        .in_graph = node->in_graph,
        .function = ss_text_or_null(profile, node->function),
        .shapes = ss_records_shapes(records, node->outputs),
        .trainable = node->trainable,
        .line = node->frame == SS_NONE ? NULL : ss_records_line(records, records->user_frames[node->frame]),
        .frame = ss_id_or_unknown(node->frame),
        .folder = ss_text_at(profile, profile->folders.items[node->folder].path),
    };
}

const ss_base_table ss_nodes_table = {
    .schema = {SS_SCHEMA("nodes", node_row, node_columns)},
    .meaning = "The nodes of the graphs, run or not, and the ops that ran and are in no graph",
    .list = list_nodes,
    .fill = fill_node,
};

typedef struct {
    int64_t id, source, target, input, slot;
    const char *source_name, *target_name;
    bool control;
} edge_row;

#define COLUMN(member, type, meaning) SS_COLUMN(edge_row, member, type, SS_SHOWN, NULL, meaning)
static const ss_column edge_columns[] = {
    COLUMN(id, SS_TYPE_ID, "Position, from 0"),
    COLUMN(source, SS_TYPE_ID, "The producer's row in `nodes`; NULL if it has none, like a function's argument"),
    COLUMN(source_name, SS_TYPE_TEXT, "The producer's name"),
    COLUMN(slot, SS_TYPE_ID, "Which of its outputs; NULL for a control edge, or if a transfer hides it"),
    COLUMN(target, SS_TYPE_ID, "The consumer's row in `nodes`"),
    COLUMN(target_name, SS_TYPE_TEXT, "The consumer's name"),
    COLUMN(input, SS_TYPE_ID, "Which of its inputs, from 0"),
    COLUMN(control, SS_TYPE_FLAG, "Whether it is a control dependency"),
};
#undef COLUMN

static bool list_edges(const ss_records *records, ss_references *rows) {
    for (uint32_t node = 0; node < records->nodes.rows.count; node++) {
        SS_EACH(edge, records->nodes.rows.items[node].inputs) {
            if (!SS_PUSH(*rows, (ss_reference){node, edge})) return false;
        }
    }
    return true;
}

static void fill_edge(ss_records *records, ss_reference at, uint32_t position, void *row) {
    const ss_profile *profile = records->profile;
    const ss_listed_node *target = &records->nodes.rows.items[at.owner];
    const ss_edge *edge = &profile->edges.items[at.index];
    *(edge_row *)row = (edge_row){
        .id = position,
        .source = ss_id_or_unknown(ss_node_list_producer(&records->nodes, target, edge)),
        .source_name = ss_text_at(profile, edge->producer),
        .slot = edge->slot < 0 ? SS_UNKNOWN : edge->slot,
        .target = at.owner,
        .target_name = ss_text_at(profile, target->name),
        .input = at.index - target->inputs.first,
        .control = edge->slot == SS_CONTROL_SLOT,
    };
}

const ss_base_table ss_edges_table = {
    .schema = {SS_SCHEMA("edges", edge_row, edge_columns)},
    .meaning = "The inputs of each node: as written, or as they ran for a node that is in no graph",
    .list = list_edges,
    .fill = fill_edge,
};

typedef struct {
    int64_t id, caller, number;
    const char *line, *file, *function, *code;
} frame_row;

#define COLUMN(member, type, meaning) SS_COLUMN(frame_row, member, type, SS_SHOWN, NULL, meaning)
static const ss_column frame_columns[] = {
    COLUMN(id, SS_TYPE_ID, "Position, from 0"),
    COLUMN(caller, SS_TYPE_ID, "The frame that called it; NULL for the outermost"),
    COLUMN(line, SS_TYPE_TEXT, "Its file and number, as other tables give a line"),
    COLUMN(file, SS_TYPE_TEXT, "The source file"),
    COLUMN(number, SS_TYPE_ID, "The line's number"),
    COLUMN(function, SS_TYPE_TEXT, "The Python function"),
    COLUMN(code, SS_TYPE_TEXT, "The line's text, where that was saved"),
};

static bool list_frames(const ss_records *records, ss_references *rows) {
    return list_all(records->profile->frames.count, rows);
}

static void fill_frame(ss_records *records, ss_reference at, uint32_t position, void *row) {
    const ss_profile *profile = records->profile;
    const ss_frame *frame = &profile->frames.items[at.index];
    *(frame_row *)row = (frame_row){
        .id = position,
        .caller = ss_id_or_unknown(frame->caller),
        .line = ss_records_line(records, at.index),
        .file = ss_text_or_null(profile, frame->file),
        .number = frame->line,
        .function = ss_text_or_null(profile, frame->function),
        .code = ss_text_or_null(profile, frame->code),
    };
}

const ss_base_table ss_frames_table = {
    .schema = {SS_SCHEMA("frames", frame_row, frame_columns)},
    .meaning = "Python stacks, as a tree",
    .list = list_frames,
    .fill = fill_frame,
};
