#include "core/base/sorter.h"

#include <criterion/criterion.h>

#include "core/base/random.h"

typedef struct {
    int64_t key;
    uint64_t position;
    uint64_t check;
} row;

static int by_key(const void *left, const void *right) {
    return (((const row *)left)->key > ((const row *)right)->key) -
           (((const row *)left)->key < ((const row *)right)->key);
}

Test(sorter, is_stable_and_loses_nothing_with_batches_of_any_size) {
    const size_t limits[] = {0, 1, 1000, 128 * sizeof(row), 50000};
    const size_t counts[] = {0, 1, 128, 129, 5000};
    uint64_t random = 1;
    for (size_t round = 0; round < PF2C_COUNT_OF(limits) * PF2C_COUNT_OF(counts); round++) {
        size_t count = counts[round % PF2C_COUNT_OF(counts)];
        pf2c_sorter sorter = PF2C_SORTER_OF(row, by_key, limits[round / PF2C_COUNT_OF(counts)]);
        for (size_t at = 0; at < count; at++) {
            pf2c_sorter_add(&sorter, &(row){pf2c_random_below(&random, 300) - 150, at, pf2c_random_mix(at)});
        }
        row last = {INT64_MIN, 0, 0};
        for (const row *next; (next = pf2c_sorter_next(&sorter)); last = *next, count--) {
            cr_assert(next->key > last.key || (next->key == last.key && next->position > last.position));
            cr_assert_eq(next->check, pf2c_random_mix(next->position));
        }
        cr_assert_eq(count, 0);
        cr_assert_null(pf2c_sorter_next(&sorter));
        pf2c_sorter_free(&sorter);
    }
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

Test(list, gives_any_row_while_it_grows_and_takes_little_memory) {
    pf2c_list list = PF2C_LIST_OF(row, 4096);
    uint64_t random = 2;
    for (size_t count = 0; count < 50000; count++) {
        cr_assert(pf2c_list_add(&list, &(row){-(int64_t)count, count, pf2c_random_mix(count)}));
        if (count % 16 != 0) continue;
        size_t at = (size_t)pf2c_random_below(&random, (int64_t)count + 1);
        const row *found = pf2c_list_row(&list, at);
        cr_assert(found->key == -(int64_t)at && found->position == at && found->check == pf2c_random_mix(at));
    }
    cr_assert_lt(pf2c_list_memory(&list), 16384);
    pf2c_list_free(&list);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}
