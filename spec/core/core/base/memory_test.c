#include "core/base/memory.h"

#include <criterion/criterion.h>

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
