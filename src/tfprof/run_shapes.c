/* The shapes that tensors had at run time, from which tfprof completes those of the graph. */
#include "tfprof/fields.h"
#include "tfprof/steps.h"
#include "wire/encode.h"

static void cut_down(ss_wire record, ss_bytes name, ss_text *out) {
    out->size = 0;
    ss_encode_bytes(out, PB_RECORD_NAME, name);
    for (ss_field field; next_with(&record, PB_RECORD_OUTPUT, &field);) {
        const size_t output = ss_encode_begin(out, PB_RECORD_OUTPUT);
        const size_t tensor = ss_encode_begin(out, PB_OUTPUT_TENSOR);
        const ss_bytes description = bytes_in(&record, field.bytes, PB_OUTPUT_TENSOR);
        ss_encode_bytes(out, PB_TENSOR_SHAPE, bytes_in(&record, description, PB_TENSOR_SHAPE));
        ss_encode_end(out, tensor);
        ss_encode_end(out, output);
    }
}

bool ss_tfprof_write_run_shapes(ss_wire stats, const ss_pool *names, ss_text *out) {
    ss_pool distinct = {0};
    ss_text shapes = {0};
    bool ok = true;
    for (ss_field row; ok && next_with(&stats, PB_STATS_ROW, &row);) {
        ss_wire records = ss_wire_enter(&stats, row.bytes);
        for (ss_field field; ok && next_with(&records, PB_ROW_RECORD, &field);) {
            ss_wire record = ss_wire_enter(&records, field.bytes);
            ss_field name;
            if (!next_with(&record, PB_RECORD_NAME, &name) || ss_pool_find(names, name.bytes) == SS_NONE) continue;
            cut_down(ss_wire_enter(&records, field.bytes), name.bytes, &shapes);
            uint32_t id;
            ok = ss_pool_add(&distinct, ss_text_bytes(&shapes), &id);
        }
    }
    for (uint32_t i = 1; i < ss_pool_size(&distinct); i++)
        ss_encode_bytes(out, PB_ROW_RECORD, ss_pool_get(&distinct, i));
    ss_pool_free(&distinct);
    return ss_text_free(&shapes) && ok;
}
