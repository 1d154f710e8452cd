#include "core/base/memory.h"

#include <criterion/criterion.h>
#include <unistd.h>

Test(memory, counts_what_is_held) {
    char *block = pf2c_memory_zeroed(10, 100);
    cr_assert_eq(block[999], 0);
    cr_assert_geq(pf2c_memory_in_use(), 1000);
    block[0] = 'x';
    block = pf2c_memory_resize(block, 5000);
    cr_assert_eq(block[0], 'x');
    cr_assert(pf2c_memory_in_use() >= 5000 && pf2c_memory_in_use() < 6000);
    block = pf2c_memory_resize(block, 0);
    cr_assert_not_null(block);
    pf2c_memory_free(block);
    pf2c_memory_free(NULL);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

Test(memory, ends_a_copy_of_text) {
    char *copy = pf2c_memory_copy_text("abcdef", 3);
    cr_assert_str_eq(copy, "abc");
    pf2c_memory_free(copy);
}

Test(memory, maps_zeroed_pages_or_none) {
    char *pages = pf2c_memory_map(1 << 20);
    cr_assert_eq(pf2c_memory_resident(pages, 1 << 20), 0);
    cr_assert_eq(pages[(1 << 20) - 1]++, 0);
    cr_assert_eq(pf2c_memory_resident(pages, 1 << 20), sysconf(_SC_PAGESIZE));
    pf2c_memory_unmap(pages, 1 << 20);
    cr_assert_null(pf2c_memory_map((size_t)1 << 62));
}
