#include "read/graphs/node_settings.h"

#include "model/shape.h"
#include "read/schemas.h"
#include "wire/dtype.h"
#include "wire/tensorflow.h"

enum { FUNCTION_NAME = SS_LENGTH(1) };
enum { INTEGERS = 3, TENSOR_FLOATS = SS_LENGTH(5), TENSOR_INT32S = 7, TENSOR_INT64S = 10, TENSOR_FLAGS = 11 };
enum { DT_FLOAT = 1, DT_INT32 = 3, DT_INT64 = 9, DT_BOOL = 10 };
/* Enough for the paddings of a tensor of the highest rank. Floats matter only as the factors of a few sizes. */
enum { MOST_ELEMENTS = 16, MOST_FLOATS = 4 };

typedef struct {
    ss_profile *profile;
    ss_node *node;
    ss_numbers encoded;
} reader;

static bool keep_encoded(reader *state, ss_outputs *id) {
    const bool ok = ss_outputs_intern(state->profile, &state->encoded, 0, id);
    state->encoded.count = 0;
    return ok;
}

/* Numbers are kept in the form of a shape, whose slot and rank come first. */
static bool begin_numbers(reader *state) { return SS_PUSH(state->encoded, 0) && SS_PUSH(state->encoded, 0); }

static bool add_setting(reader *state, ss_setting setting) {
    state->encoded.items[1] = state->encoded.count - 2;
    state->node->settings.count++;
    return keep_encoded(state, &setting.numbers) && SS_PUSH(state->profile->settings, setting);
}

static bool read_setting(reader *state, ss_setting_key key, ss_wire in, ss_bytes value) {
    ss_setting setting = {.key = key};
    const ss_field list = ss_wire_find(&in, value, PB_ATTR_LIST);
    const uint64_t other = ss_wire_find(&in, value, key == SS_SETTING_CAST_TYPE ? PB_ATTR_DTYPE : PB_ATTR_FLAG).number;
    return ss_intern(state->profile, ss_wire_find(&in, value, PB_ATTR_TEXT).bytes, &setting.text) &&
           begin_numbers(state) &&
           ss_collect_integers(list.tag ? ss_wire_enter(&in, list.bytes) : in, INTEGERS, &state->encoded) &&
           (!other || SS_PUSH(state->encoded, (int64_t)other)) && add_setting(state, setting);
}

/* The list that an AttrValue holds, or else the AttrValue itself. */
static ss_wire open_values(const ss_wire *parent, ss_bytes value) {
    const ss_field list = ss_wire_find(parent, value, PB_ATTR_LIST);
    return ss_wire_enter(parent, list.tag ? list.bytes : value);
}

static bool read_functions(reader *state, ss_setting_key key, ss_wire in) {
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag != PB_ATTR_FUNCTION && field.tag != PB_LIST_FUNCTION) continue;
        ss_setting setting = {.key = key};
        if (!ss_intern(state->profile, ss_wire_find(&in, field.bytes, FUNCTION_NAME).bytes, &setting.text) ||
            !begin_numbers(state) || !add_setting(state, setting))
            return false;
    }
    return true;
}

/* Floats come packed, one by one, or spelled out. */
static bool collect_floats(ss_wire in, ss_numbers *bits) {
    bool ok = true;
    for (ss_field field; ok && bits->count <= 2 + MOST_FLOATS && ss_wire_next(&in, &field);) {
        if (field.tag == SS_FIXED32(5)) ok = SS_PUSH(*bits, (int64_t)field.number);
        for (size_t at = 0; ok && field.tag == TENSOR_FLOATS && at + 4 <= ss_head(field.bytes, 4 * MOST_FLOATS).size;
             at += 4)
            ok = SS_PUSH(*bits, ss_load32(field.bytes.data + at));
        if (field.tag != SS_LENGTH(SS_SPELLED_FLOAT_FIELD)) continue;
        char word[32] = {0};
        memcpy(word, field.bytes.data, ss_head(field.bytes, sizeof word - 1).size);
        const float value = strtof(word, NULL);
        uint32_t pattern;
        memcpy(&pattern, &value, sizeof pattern);
        ok = SS_PUSH(*bits, pattern);
    }
    return ok;
}

static bool collect_elements(reader *state, const ss_wire *parent, ss_bytes tensor, uint64_t dtype, ss_bytes content) {
    const size_t width = dtype == DT_BOOL ? 1 : dtype == DT_INT64 ? 8 : 4;
    const uint64_t listed = dtype == DT_BOOL ? TENSOR_FLAGS : dtype == DT_INT64 ? TENSOR_INT64S : TENSOR_INT32S;
    const ss_wire in = ss_wire_enter(parent, tensor);
    bool ok =
        dtype == DT_FLOAT ? collect_floats(in, &state->encoded) : ss_collect_integers(in, listed, &state->encoded);
    for (ss_bytes rest = ss_head(content, MOST_ELEMENTS * width); ok && rest.size >= width;
         rest = ss_after(rest, width)) {
        ok = SS_PUSH(state->encoded, width == 1   ? rest.data[0]
                                     : width == 4 ? (int32_t)ss_load32(rest.data)
                                                  : (int64_t)ss_load64(rest.data));
    }
    return ok;
}

static bool read_elements(reader *state, const ss_wire *parent, ss_bytes tensor, uint64_t dtype, int64_t count) {
    const ss_bytes content = ss_wire_find(parent, tensor, PB_TENSOR_CONTENT).bytes;
    const bool is_small = count <= (dtype == DT_FLOAT ? MOST_FLOATS : MOST_ELEMENTS);
    if (!is_small && content.size) return true;
    if (!begin_numbers(state) || !collect_elements(state, parent, tensor, dtype, content)) return false;
    /* A recording's graph has had its large constants emptied, so those are not taken for zeros. */
    if (!is_small && state->encoded.count != 3) {
        state->encoded.count = 0;
        return true;
    }
    /* A short list repeats its last value, and an empty one is all zeros. */
    while (is_small && state->encoded.count - 2 < count) {
        const int64_t last = state->encoded.count > 2 ? *SS_LAST(state->encoded) : 0;
        if (!SS_PUSH(state->encoded, last)) return false;
    }
    if (is_small) state->encoded.count = 2 + (uint32_t)count;
    const ss_setting_key key = dtype == DT_FLOAT  ? SS_SETTING_FLOATS
                               : dtype == DT_BOOL ? SS_SETTING_FLAGS
                                                  : SS_SETTING_VALUE;
    return add_setting(state, (ss_setting){.key = key});
}

static bool read_shape(reader *state, const ss_wire *parent, ss_field shape) {
    return !shape.tag || (ss_shape_proto_encode(parent, shape.bytes, 0, &state->encoded) &&
                          keep_encoded(state, &state->node->attributes.shape));
}

static uint8_t small_integer_in(const ss_wire *parent, ss_bytes tensor) {
    ss_bytes bytes = ss_wire_find(parent, tensor, TENSOR_FLOATS).bytes;
    if (bytes.size == 0) bytes = ss_wire_find(parent, tensor, PB_TENSOR_CONTENT).bytes;
    if (bytes.size != sizeof(float)) return 0;
    const uint32_t bits = ss_load32(bytes.data);
    float value;
    memcpy(&value, &bits, sizeof value);
    return (uint8_t)(value >= 2 && value <= 8 && value == (float)(uint8_t)value ? value : 0);
}

static bool read_constant(reader *state, const ss_wire *parent, ss_bytes tensor) {
    const uint64_t dtype = ss_wire_find(parent, tensor, PB_TENSOR_DTYPE).number;
    ss_field shape = ss_wire_find(parent, tensor, PB_TENSOR_SHAPE);
    shape.tag = PB_TENSOR_SHAPE; /* A scalar may leave it out. */
    if (!read_shape(state, parent, shape)) return false;
    const int64_t count = ss_shape_elements(ss_output_shape(state->profile, state->node->attributes.shape, 0));
    if (dtype == DT_FLOAT && count == 1) state->node->attributes.small_integer = small_integer_in(parent, tensor);
    const bool is_followed = dtype == DT_INT32 || dtype == DT_INT64 || dtype == DT_BOOL || dtype == DT_FLOAT;
    return !is_followed || count < 0 || read_elements(state, parent, tensor, dtype, count);
}

static bool read_shapes(reader *state, ss_wire list, ss_outputs *shapes) {
    int64_t slot = 0;
    for (ss_field field; ss_wire_next(&list, &field);) {
        if (field.tag == PB_ATTR_SHAPE && !ss_shape_proto_encode(&list, field.bytes, slot++, &state->encoded))
            return false;
    }
    return keep_encoded(state, shapes);
}

static bool read_keyed(reader *state, ss_setting_key key, const ss_wire *parent, ss_bytes value) {
    if (key == SS_SETTING_FUNCTION || key == SS_SETTING_ELSE_FUNCTION || key == SS_SETTING_CONDITION)
        return read_functions(state, key, open_values(parent, value));
    if (key != SS_SETTING_SHAPES) return read_setting(state, key, ss_wire_enter(parent, value), value);
    ss_setting setting = {.key = key};
    state->node->settings.count++;
    return read_shapes(state, open_values(parent, value), &setting.numbers) &&
           SS_PUSH(state->profile->settings, setting);
}

static const struct {
    const char *name;
    ss_setting_key key;
} settings[] = {
    {"strides", SS_SETTING_STRIDES},
    {"ksize", SS_SETTING_KSIZE},
    {"dilations", SS_SETTING_DILATIONS},
    {"padding", SS_SETTING_PADDING},
    {"data_format", SS_SETTING_DATA_FORMAT},
    {"transpose_a", SS_SETTING_TRANSPOSE_A},
    {"adj_x", SS_SETTING_TRANSPOSE_A},
    {"transpose_b", SS_SETTING_TRANSPOSE_B},
    {"adj_y", SS_SETTING_TRANSPOSE_B},
    {"keep_dims", SS_SETTING_KEEP_DIMS},
    {"axis", SS_SETTING_AXIS},
    {"squeeze_dims", SS_SETTING_SQUEEZE_DIMS},
    {"begin_mask", SS_SETTING_BEGIN_MASK},
    {"end_mask", SS_SETTING_END_MASK},
    {"shrink_axis_mask", SS_SETTING_SHRINK_AXIS_MASK},
    {"ksizes", SS_SETTING_KSIZE},
    {"block_size", SS_SETTING_KSIZE},
    {"window_size", SS_SETTING_KSIZE},
    {"stride", SS_SETTING_STRIDES},
    {"rates", SS_SETTING_DILATIONS},
    {"explicit_paddings", SS_SETTING_PADDINGS},
    {"adjoint_a", SS_SETTING_TRANSPOSE_A},
    {"adjoint_b", SS_SETTING_TRANSPOSE_B},
    {"ellipsis_mask", SS_SETTING_ELLIPSIS_MASK},
    {"new_axis_mask", SS_SETTING_NEW_AXIS_MASK},
    {"batch_dims", SS_SETTING_BATCH_DIMS},
    {"num_split", SS_SETTING_COUNT},
    {"num_elements", SS_SETTING_COUNT},
    {"num_sampled", SS_SETTING_COUNT},
    {"num_outs", SS_SETTING_COUNT},
    {"num_sparse", SS_SETTING_COUNT},
    {"Nsparse", SS_SETTING_COUNT},
    {"k", SS_SETTING_COUNT},
    {"dct_coefficient_count", SS_SETTING_COUNT},
    {"desired_samples", SS_SETTING_COUNT},
    {"pad_to_max_output_size", SS_SETTING_COUNT},
    {"channels", SS_SETTING_CHANNELS},
    {"desired_channels", SS_SETTING_CHANNELS},
    {"dynamic_size", SS_SETTING_GROWS},
    {"direction", SS_SETTING_DIRECTION},
    {"time_major", SS_SETTING_TIME_MAJOR},
    {"DstT", SS_SETTING_CAST_TYPE},
    {"element_shape", SS_SETTING_SHAPES},
    {"output_shapes", SS_SETTING_SHAPES},
    {"dense_shapes", SS_SETTING_SHAPES},
    {"shapes", SS_SETTING_SHAPES},
    {"frame_name", SS_SETTING_FRAME},
    {"branches", SS_SETTING_FUNCTION},
    {"else_branch", SS_SETTING_ELSE_FUNCTION},
    {"cond", SS_SETTING_CONDITION},
    {"f", SS_SETTING_FUNCTION},
    {"body", SS_SETTING_FUNCTION},
    {"then_branch", SS_SETTING_FUNCTION},
};

static bool read_attribute(reader *state, const ss_wire *parent, ss_bytes key, ss_bytes value) {
    if (key.size == 0 || key.data[0] == 'T') return true; /* Types, which nearly every node has. */
    if (ss_is(key, "_output_shapes")) return read_shapes(state, open_values(parent, value), &state->node->outputs);
    if (ss_is(key, "value")) return read_constant(state, parent, ss_wire_find(parent, value, PB_ATTR_TENSOR).bytes);
    if (ss_is(key, "shape")) return read_shape(state, parent, ss_wire_find(parent, value, PB_ATTR_SHAPE));
    if (ss_is(key, "dtype")) {
        const uint64_t dtype = ss_wire_find(parent, value, PB_ATTR_DTYPE).number;
        state->node->holds_floats = ss_dtype_is_float(dtype);
        state->node->element_bytes = (uint8_t)ss_dtype_bytes(dtype);
    }
    for (size_t i = 0; i < SS_COUNT(settings); i++) {
        if (key.data[0] == settings[i].name[0] && ss_is(key, settings[i].name))
            return read_keyed(state, settings[i].key, parent, value);
    }
    return true;
}

static bool read_entry(reader *state, ss_wire in) {
    ss_bytes key = SS_NO_BYTES;
    ss_bytes value = SS_NO_BYTES;
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == PB_ENTRY_NAME) key = field.bytes;
        if (field.tag == PB_ENTRY_VALUE) value = field.bytes;
    }
    return read_attribute(state, &in, key, value);
}

bool ss_node_settings_read(ss_profile *profile, const ss_node_def *def, ss_node *node) {
    reader state = {.profile = profile, .node = node};
    node->settings.first = profile->settings.count;
    ss_wire in = def->fields;
    bool ok = true;
    for (ss_field field; ok && ss_wire_next(&in, &field);) {
        if (field.tag == PB_NODE_ATTR) ok = read_entry(&state, ss_wire_enter(&in, field.bytes));
    }
    free(state.encoded.items);
    return ok;
}
