#include "wire/protobuf.h"

bool ss_wire_peek(ss_bytes *rest, ss_field *field) {
    ss_wire_fault fault;
    ss_wire in = ss_wire_open(*rest, &fault);
    if (!ss_wire_next(&in, field)) {
        in.at = rest->data;
        if (!fault.cut_off || !ss_wire_varint(&in, &field->tag) || (field->tag & 7) != 2 ||
            !ss_wire_varint(&in, &field->number)) {
            return false;
        }
        field->bytes = (ss_bytes){in.at, (size_t)(in.end - in.at)};
        in.at = in.end;
    }
    *rest = (ss_bytes){in.at, (size_t)(in.end - in.at)};
    return true;
}

bool ss_wire_peek_for(ss_bytes message, uint64_t tag, ss_field *field) {
    while (ss_wire_peek(&message, field)) {
        if (field->tag == tag) return true;
    }
    return false;
}

bool ss_collect_integers(ss_wire in, uint64_t number, ss_numbers *values) {
    for (ss_field field; ss_wire_next(&in, &field);) {
        if (field.tag == SS_VARINT(number) && !SS_PUSH(*values, (int64_t)field.number)) return false;
        ss_wire packed = ss_wire_enter(&in, field.tag == SS_LENGTH(number) ? field.bytes : SS_NO_BYTES);
        for (uint64_t value; ss_wire_varint(&packed, &value);) {
            if (!SS_PUSH(*values, (int64_t)value)) return false;
        }
    }
    return true;
}
