#include "core/store/packer.h"

#include <criterion/criterion.h>
#include <msgpack.h>

Test(packer, counts_the_entries_of_a_map_of_any_size) {
    for (uint32_t count = 0; count < 300; count++) {
        pf2c_buffer out = {0};
        pf2c_map_packer outer = pf2c_pack_map(&out);
        pf2c_map_packer inner = pf2c_pack_map(pf2c_pack_key(outer, "inner"));
        for (uint32_t at = 0; at < count; at++) pf2c_pack_unsigned(pf2c_pack_key(inner, "key"), at);
        pf2c_pack_unsigned(pf2c_pack_key(outer, "after"), 7);

        msgpack_unpacked unpacked;
        msgpack_unpacked_init(&unpacked);
        size_t used = 0;
        cr_assert_eq(msgpack_unpack_next(&unpacked, (const char *)out.bytes, out.size, &used), MSGPACK_UNPACK_SUCCESS);
        cr_assert_eq(used, out.size);
        msgpack_object_map map = unpacked.data.via.map.ptr[0].val.via.map;
        cr_assert_eq(map.size, count);
        for (uint32_t at = 0; at < count; at++) cr_assert_eq(map.ptr[at].val.via.u64, at);
        msgpack_unpacked_destroy(&unpacked);
        pf2c_buffer_free(&out);
    }
}
