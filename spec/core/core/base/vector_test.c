#include "core/base/vector.h"

#include <criterion/criterion.h>
#include <stdint.h>

Test(vector, keeps_its_items_as_it_grows) {
    PF2C_VECTOR(int) numbers = {0};
    for (int number = 0; number < 1000; number++) cr_assert(pf2c_vector_push(&numbers, number * 3));
    cr_assert_eq(numbers.count, 1000);
    for (int number = 0; number < 1000; number++) cr_assert_eq(numbers.items[number], number * 3);
    pf2c_vector_free(&numbers);
    cr_assert_eq(numbers.count + numbers.capacity + pf2c_memory_in_use(), 0);
}

Test(vector, is_unharmed_by_a_size_that_overflows) {
    PF2C_VECTOR(int64_t) numbers = {0};
    cr_assert(pf2c_vector_push(&numbers, 7));
    cr_assert_not(pf2c_vector_reserve(&numbers, SIZE_MAX / 4));
    cr_assert(numbers.count == 1 && numbers.items[0] == 7 && numbers.capacity < 100);
    pf2c_vector_free(&numbers);
}
