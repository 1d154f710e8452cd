#include "core/base/string_pool.h"

#include <criterion/criterion.h>
#include <stdio.h>

Test(string_pool, tells_strings_apart_by_all_their_bytes) {
    pf2c_string_pool pool = {0};
    cr_assert_eq(pf2c_string_pool_find(&pool, "", 0), PF2C_NO_ID);
    for (uint32_t length = 0; length <= 3; length++)
        cr_assert_eq(pf2c_string_pool_intern(&pool, "a\0b", length), length);
    for (uint32_t length = 0; length <= 3; length++) {
        cr_assert_eq(pf2c_string_pool_find(&pool, "a\0b", length), length);
        cr_assert_eq(pf2c_string_pool_length(&pool, length), length);
    }
    cr_assert_eq(pf2c_string_pool_intern(&pool, NULL, 0), 0);
    pf2c_string_pool_free(&pool);
}

Test(string_pool, keeps_ids_and_text_as_it_grows) {
    pf2c_string_pool pool = {0};
    for (uint32_t round = 0; round < 10000; round++) {
        char name[32];
        int length = snprintf(name, sizeof name, "Order#total_%u", round % 5000);
        cr_assert_eq(pf2c_string_pool_intern(&pool, name, (size_t)length), round % 5000);
        cr_assert_str_eq(pf2c_string_pool_text(&pool, round % 5000), name);
    }
    pf2c_string_pool_free(&pool);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}
