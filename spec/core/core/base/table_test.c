#include "core/base/table.h"

#include <criterion/criterion.h>

#include "core/base/memory.h"
#include "core/base/random.h"

typedef struct {
    uint32_t key;
    uint32_t value;
} pair;

Test(table, gives_equal_keys_one_dense_id_and_keeps_the_first_value) {
    enum { KEYS = 5000 };
    static uint32_t id_plus_one[KEYS];
    pf2c_table table = PF2C_TABLE_KEYED(pair, value);
    uint64_t random = 1;
    uint32_t distinct = 0;
    for (int round = 0; round < 3 * KEYS; round++) {
        pair row = {(uint32_t)pf2c_random_below(&random, KEYS), distinct};
        cr_assert_eq(pf2c_table_find(&table, &row.key), id_plus_one[row.key] - 1);
        if (!id_plus_one[row.key]) id_plus_one[row.key] = ++distinct;
        uint32_t id = pf2c_table_intern(&table, &row);
        cr_assert_eq(id, id_plus_one[row.key] - 1);
        cr_assert_eq(((pair *)pf2c_table_row(&table, id))->value, id);
    }
    cr_assert_eq(table.count, distinct);
    pf2c_table_free(&table);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

Test(table, is_usable_after_it_is_freed) {
    pf2c_table table = PF2C_TABLE_OF(pair);
    cr_assert_eq(pf2c_table_intern(&table, &(pair){1, 1}), 0);
    cr_assert_eq(pf2c_table_intern(&table, &(pair){1, 2}), 1);
    pf2c_table_free(&table);
    cr_assert_eq(pf2c_table_intern(&table, &(pair){1, 2}), 0);
    pf2c_table_free(&table);
}
