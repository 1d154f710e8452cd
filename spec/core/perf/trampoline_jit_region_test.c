#include <criterion/criterion.h>

#include "perf/trampoline_jit_region.h"

static char MAPS[] = "10000-20000 r-xp 00000000 00:00 0 \n"
                     "30000-35000 r-xp 00000000 08:01 77    /lib/libruby.so\n"
                     "35000-36000 ---p 00000000 00:00 0 \n"
                     "40000-44000 r-xp 00000000 00:00 0 \n"
                     "44000-90000 ---p 00000000 00:00 0 \n"
                     "a0000-c0000 r-xp 00000000 00:00 0     [anon:Ruby:rb_jit_reserve_addr_space]\n"
                     "c0000-f0000 ---p 00000000 00:00 0     [anon:Ruby:rb_jit_reserve_addr_space]\n"
                     "f0000-f5000 r-xp 00000000 00:00 0     [vdso]\n"
                     "100000-300000 r-xp 00000000 00:00 0 \n";

static uintptr_t start_for(size_t text_size, size_t size) {
    FILE *maps = fmemopen(MAPS, text_size, "r");
    pf2c_machine_bytes region = pf2c_trampoline_jit_region_find(maps, size);
    fclose(maps);
    return (uintptr_t)region.bytes;
}

Test(trampoline_jit_region, takes_the_nearest_size_among_nameless_code_before_a_reserve) {
    cr_assert_eq(start_for(strlen(MAPS), 0x5000), 0x40000);
    cr_assert_eq(start_for(strlen(MAPS), 0x1f000), 0xa0000);
    cr_assert_eq(start_for(strlen(MAPS), 0xf000), 0x40000);
}

Test(trampoline_jit_region, takes_a_full_region_by_its_very_size) {
    cr_assert_eq(start_for(strlen(MAPS), 0x200000), 0x100000);
}

Test(trampoline_jit_region, takes_no_arena_of_trampolines_for_a_full_region) {
    cr_assert_eq(start_for(strlen(MAPS), 0x10000), 0x40000);
}

Test(trampoline_jit_region, finds_nothing_without_a_jit) {
    cr_assert_eq(start_for((size_t)(strstr(MAPS, "40000-") - MAPS), 0x5000), 0);
}
