/* GraphNodeProto and MultiGraphNodeProto, in binary and as JSON. */
#include "base/escape.h"
#include "tfprof/fields.h"
#include "tfprof/outputs.h"
#include "wire/encode.h"

enum { RESULT_NAME = SS_LENGTH(1), RESULT_DEVICE = SS_LENGTH(10), RESULT_INPUT_SHAPE = SS_LENGTH(16) };
enum { GROUP_MEMBER = SS_LENGTH(10) };

/* Field numbers: for a node and then for a group, each own and then total. 0 where there is no such field. */
static const struct {
    const char *name;
    uint32_t numbers[2][2];
} figures[TFPROF_FIGURES] = {
    [TFPROF_BYTES] = {"requested_bytes", {{3, 7}, {3, 7}}},
    [TFPROF_PEAK_BYTES] = {"peak_bytes", {{24, 27}, {16, 19}}},
    [TFPROF_RESIDUAL_BYTES] = {"residual_bytes", {{25, 28}, {17, 20}}},
    [TFPROF_OUTPUT_BYTES] = {"output_bytes", {{26, 29}, {18, 21}}},
    [TFPROF_MICROS] = {"exec_micros", {{2, 6}, {2, 6}}},
    [TFPROF_ACCELERATOR_MICROS] = {"accelerator_exec_micros", {{17, 19}, {12, 14}}},
    [TFPROF_CPU_MICROS] = {"cpu_exec_micros", {{18, 20}, {13, 15}}},
    [TFPROF_PARAMS] = {"parameters", {{4, 8}, {4, 8}}},
    [TFPROF_FLOAT_OPS] = {"float_ops", {{13, 14}, {5, 9}}},
    [TFPROF_RUNS] = {"run_count", {{21, 22}, {0, 0}}},
    [TFPROF_DEFINITIONS] = {"definition_count", {{0, 23}, {0, 0}}},
};

/* A member of a group is given as a row of its own. */
static ss_tfprof_row member_row(const ss_tfprof_view *view, uint32_t position) {
    const uint32_t node = view->members.items[position];
    return (ss_tfprof_row){.name = ss_tfprof_text(view->store, view->store->nodes.items[node].name),
                           .node = node,
                           .own = view->costs[node].figures,
                           .total = view->costs[node].figures};
}

static void encode_row(ss_text *out, const ss_tfprof_store *store, const ss_tfprof_row *row, bool is_group) {
    ss_encode_bytes(out, RESULT_NAME, row->name);
    for (size_t i = 0; i < TFPROF_FIGURES; i++) {
        const uint32_t *numbers = figures[i].numbers[is_group];
        if (numbers[0]) ss_encode_number(out, SS_VARINT(numbers[0]), row->own.of[i]);
        if (numbers[1]) ss_encode_number(out, SS_VARINT(numbers[1]), row->total.of[i]);
    }
    if (row->node == SS_NONE) return;
    const ss_tfprof_node *node = &store->nodes.items[row->node];
    if (node->device) ss_encode_bytes(out, RESULT_DEVICE, ss_tfprof_text(store, node->device));
    for (uint32_t input = 0; input < node->inputs.count; input++) {
        const ss_tfprof_shape shape = ss_tfprof_input_shape(store, row->node, input);
        const size_t entry = ss_encode_begin(out, RESULT_INPUT_SHAPE);
        ss_encode_number(out, PB_ENTRY_NUMBER, input);
        const size_t value = ss_encode_begin(out, PB_ENTRY_VALUE);
        ss_encode_number(out, PB_SHAPE_UNKNOWN_RANK, shape.rank == 0);
        for (size_t i = 0; i < shape.rank; i++) {
            const size_t dim = ss_encode_begin(out, PB_SHAPE_DIM);
            ss_encode_number(out, PB_DIM_SIZE, shape.sizes[i]);
            ss_encode_end(out, dim);
        }
        ss_encode_end(out, value);
        ss_encode_end(out, entry);
    }
}

void ss_tfprof_write_rows(const ss_tfprof_view *view, ss_text *out) {
    for (uint32_t position = 0; position < view->shown.count; position++) {
        const ss_tfprof_row *row = ss_tfprof_shown_row(view, position);
        uint32_t header[2] = {row->level, 0};
        const size_t start = out->size;
        ss_text_add(out, (ss_bytes){(const char *)header, sizeof header});
        encode_row(out, view->store, row, ss_tfprof_groups_nodes(view));
        SS_EACH(i, row->members) {
            const ss_tfprof_row member = member_row(view, i);
            const size_t mark = ss_encode_begin(out, GROUP_MEMBER);
            encode_row(out, view->store, &member, false);
            ss_encode_end(out, mark);
        }
        if (out->failed) return;
        header[1] = (uint32_t)(out->size - start - sizeof header);
        memcpy(out->data + start, header, sizeof header);
    }
}

/* As protobuf has it: a 64-bit integer is a string, and a zero is left out. */
static void write_number(ss_text *out, const char *before, const char *name, int64_t value) {
    if (value == 0) return;
    ss_text_put(out, before);
    ss_text_put(out, name);
    ss_text_put(out, "\":\"");
    ss_text_integer(out, value);
    ss_text_put(out, "\"");
}

static void write_shape(ss_text *out, ss_tfprof_shape shape) {
    for (size_t i = 0; i < shape.rank; i++) {
        ss_text_put(out, i ? ",{" : "{\"dim\":[{");
        write_number(out, "\"", "size", shape.sizes[i]);
        ss_text_put(out, "}");
    }
    ss_text_put(out, shape.rank ? "]}" : "{\"unknown_rank\":true}");
}

/* Leaves the object open. */
static void write_row(ss_text *out, const ss_tfprof_store *store, const ss_tfprof_row *row, bool is_group) {
    ss_text_put(out, "{\"name\":\"");
    ss_escape_json(out, row->name);
    ss_text_put(out, "\"");
    for (size_t i = 0; i < TFPROF_FIGURES; i++) {
        if (figures[i].numbers[is_group][0]) write_number(out, ",\"", figures[i].name, row->own.of[i]);
        if (figures[i].numbers[is_group][1]) write_number(out, ",\"total_", figures[i].name, row->total.of[i]);
    }
    if (row->node == SS_NONE) return;
    const ss_tfprof_node *node = &store->nodes.items[row->node];
    if (node->device) {
        ss_text_put(out, ",\"devices\":[\"");
        ss_escape_json(out, ss_tfprof_text(store, node->device));
        ss_text_put(out, "\"]");
    }
    for (uint32_t input = 0; input < node->inputs.count; input++) {
        ss_text_put(out, input ? ",\"" : ",\"input_shapes\":{\"");
        ss_text_integer(out, input);
        ss_text_put(out, "\":");
        write_shape(out, ss_tfprof_input_shape(store, row->node, input));
    }
    if (node->inputs.count > 0) ss_text_put(out, "}");
}

void ss_tfprof_write_json(const ss_tfprof_view *view, ss_text *out) {
    for (uint32_t position = 0; position < view->shown.count; position++) {
        const ss_tfprof_row *row = ss_tfprof_shown_row(view, position);
        write_row(out, view->store, row, ss_tfprof_groups_nodes(view));
        SS_EACH(i, row->members) {
            const ss_tfprof_row member = member_row(view, i);
            ss_text_put(out, i == row->members.first ? ",\"graph_nodes\":[\n" : ",\n");
            write_row(out, view->store, &member, false);
            ss_text_put(out, "}");
        }
        if (row->members.count > 0) ss_text_put(out, "]");
        const uint32_t next = position + 1 < view->shown.count ? ss_tfprof_shown_row(view, position + 1)->level : 0;
        if (next > row->level) {
            ss_text_put(out, ",\"children\":[\n");
        } else {
            ss_text_put(out, "}");
            ss_text_repeat(out, "]}", row->level - next);
            ss_text_put(out, next ? ",\n" : "\n");
        }
    }
}
