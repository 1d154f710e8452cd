#include "core/base/index.h"

#include <criterion/criterion.h>

Test(index, yields_every_id_under_a_hash_and_no_other) {
    pf2c_index index = {0};
    uint32_t probes = 0;
    cr_assert_eq(pf2c_index_next(&index, 1, &probes), PF2C_NO_ID);

    /* Both hashes start in the last slot, so the probes collide and wrap. */
    const uint32_t hashes[] = {UINT32_MAX, UINT32_MAX >> 1};
    for (uint32_t id = 0; id < 64; id++) cr_assert(pf2c_index_add(&index, hashes[id % 2], id));
    uint64_t seen = 0;
    for (uint32_t id = 0; (id = pf2c_index_next(&index, hashes[0], &probes)) != PF2C_NO_ID;) seen ^= UINT64_C(1) << id;
    cr_assert_eq(seen, UINT64_C(0x5555555555555555));
    pf2c_index_free(&index);
}

Test(index, hashes_every_byte_and_the_length) {
    uint8_t bytes[21] = {0};
    uint32_t plain = pf2c_index_hash(bytes, sizeof bytes);
    for (size_t at = 0; at < sizeof bytes; at++) {
        cr_assert_neq(pf2c_index_hash(bytes, at), plain);
        bytes[at] = 1;
        cr_assert_neq(pf2c_index_hash(bytes, sizeof bytes), plain);
        bytes[at] = 0;
    }
}
