#include "support/unit.h"
#include "wire/protobuf.h"

#define BYTES(literal) ((ss_bytes){literal, sizeof(literal) - 1})

static void reads_each_wire_type(void **state) {
    (void)state;
    ss_wire_fault fault;
    ss_field field = {0};
    ss_wire in = ss_wire_open(
        BYTES("\x08\x96\x01\x12\x02hi\x1d\x01\0\0\x80\x20\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), &fault);
    assert_true(ss_wire_next(&in, &field) && field.tag == SS_VARINT(1) && field.number == 150);
    assert_true(ss_wire_next(&in, &field) && field.tag == SS_LENGTH(2) && ss_is(field.bytes, "hi"));
    assert_true(ss_wire_next(&in, &field) && field.tag == SS_FIXED32(3) && field.number == 0x80000001);
    assert_true(ss_wire_next(&in, &field) && field.tag == SS_VARINT(4) && (int64_t)field.number == -1);
    assert_false(ss_wire_next(&in, &field));
    assert_null(fault.at);
}

static void check_fault(ss_bytes bytes, ptrdiff_t offset, bool cut_off) {
    ss_wire_fault fault;
    const ss_wire in = ss_wire_open(bytes, &fault);
    ss_wire_find(&in, bytes, 0);
    assert_ptr_equal(fault.at, bytes.data + offset);
    assert_int_equal(fault.cut_off, cut_off);
}

static void tells_a_cut_from_damage(void **state) {
    (void)state;
    check_fault(BYTES("\x08\x01\x12\x05hi"), 2, true);
    check_fault(BYTES("\x08\x96"), 0, true);
    check_fault(BYTES("\x08\x01\x0b\x01"), 2, false);
    check_fault(BYTES("\0\0\0"), 0, false);
}

static void a_fault_inside_ends_the_outer_cursor(void **state) {
    (void)state;
    ss_wire_fault fault;
    ss_field field = {0};
    ss_wire in = ss_wire_open(BYTES("\x0a\x02\x12\x09\x08\x01"), &fault);
    assert_true(ss_wire_next(&in, &field));
    ss_wire_find(&in, field.bytes, 0);
    assert_false(fault.cut_off);
    assert_false(ss_wire_next(&in, &field));
}

static void peeking_gives_what_there_is_of_a_field(void **state) {
    (void)state;
    ss_field field = {0};
    assert_true(ss_wire_peek_for(BYTES("\x08\x01\x12\x7fxyz"), SS_LENGTH(2), &field));
    assert_true(ss_is(field.bytes, "xyz") && field.number == 127);
}

static void varints_of_every_length_read_the_same_with_or_without_bytes_after_them(void **state) {
    (void)state;
    for (unsigned bits = 1; bits <= 64; bits++) {
        const uint64_t value = 0xdeadbeefcafef00dU >> (64 - bits);
        char bytes[20];
        memset(bytes, bits % 2 ? 0xff : 1, sizeof bytes);
        size_t size = 0;
        for (uint64_t rest = value; rest; rest >>= 7) bytes[size++] = (char)(rest > 127 ? rest | 128 : rest);
        for (size_t end = size - 1; end <= sizeof bytes; end++) {
            ss_wire in = {bytes, bytes + end, NULL};
            uint64_t read = 0;
            assert_int_equal(ss_wire_varint(&in, &read), end >= size);
            assert_true(end < size || (read == value && in.at == bytes + size));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_wire_type),
        cmocka_unit_test(varints_of_every_length_read_the_same_with_or_without_bytes_after_them),
        cmocka_unit_test(tells_a_cut_from_damage),
        cmocka_unit_test(a_fault_inside_ends_the_outer_cursor),
        cmocka_unit_test(peeking_gives_what_there_is_of_a_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
