#include "core/base/varint.h"

#include <criterion/criterion.h>

Test(varint, round_trips_at_every_width_and_refuses_a_cut_number) {
    for (unsigned bits = 1; bits <= 64; bits++) {
        uint64_t written = UINT64_MAX >> (64 - bits);
        uint8_t bytes[PF2C_VARINT_MAX_BYTES];
        const uint8_t *end = pf2c_varint_put(bytes, written);
        cr_assert_eq(end - bytes, (bits + 6) / 7);

        const uint8_t *at = bytes;
        uint64_t read = 0;
        cr_assert(pf2c_varint_get(&at, end, &read) && read == written && at == end);
        at = bytes;
        cr_assert_not(pf2c_varint_get(&at, end - 1, &read));
    }
}

Test(varint, refuses_more_than_64_bits) {
    const uint8_t eleven_bytes[] = {0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0};
    const uint8_t bit_65[] = {0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 2};
    uint64_t read = 0;
    const uint8_t *at = eleven_bytes;
    cr_assert_not(pf2c_varint_get(&at, at + sizeof eleven_bytes, &read));
    at = bit_65;
    cr_assert_not(pf2c_varint_get(&at, at + sizeof bit_65, &read));
}

Test(varint, zigzags) {
    const int64_t numbers[] = {0, -1, 1, -2, INT64_MAX, INT64_MIN};
    const uint64_t mapped[] = {0, 1, 2, 3, UINT64_MAX - 1, UINT64_MAX};
    for (size_t at = 0; at < 6; at++) {
        cr_assert_eq(pf2c_zigzag(numbers[at]), mapped[at]);
        cr_assert_eq(pf2c_unzigzag(mapped[at]), numbers[at]);
    }
}

Test(varint, the_branchless_reader_takes_up_to_three_bytes) {
    for (uint64_t value = 0; value < 1 << 22; value += 1 + value / 300) {
        uint8_t bytes[PF2C_VARINT_MAX_BYTES] = {0xff, 0xff, 0x7f};
        const uint8_t *end = pf2c_varint_put(bytes, value);
        const uint8_t *at = bytes;
        uint64_t read = 0;
        bool is_short = pf2c_varint_get_uneven(&at, &read);
        cr_assert(value < 1 << 21 ? is_short && read == value && at == end : !is_short && at == bytes, "%lu", value);
    }
}
