#include "engine/heapdump/word_map.h"

#include <criterion/criterion.h>

#include "core/base/memory.h"

enum { COUNT = 10000 };

Test(word_map, keeps_its_values_as_it_grows_without_malloc) {
    size_t before = pf2c_memory_in_use();
    pf2c_word_map map = {0};
    cr_assert_eq(pf2c_word_map_get(&map, 8), 0);
    for (uint64_t key = 1; key <= 2 * COUNT; key++) *pf2c_word_map_place(&map, (key % COUNT + 1) * 8) += key % COUNT;
    size_t right = 0;
    for (uint64_t at = 0; at < COUNT; at++) right += pf2c_word_map_get(&map, (at + 1) * 8) == 2 * at;
    cr_assert(right == COUNT && map.count == COUNT && pf2c_word_map_get(&map, 9) == 0);
    cr_assert_eq(pf2c_memory_in_use(), before);
    pf2c_word_map_free(&map);
}

Test(word_map, has_a_stack_that_keeps_its_order) {
    pf2c_word_stack stack = {0};
    for (uint64_t word = 0; word < COUNT; word++) pf2c_word_stack_push(&stack, word * 3);
    size_t right = 0;
    for (size_t at = 0; at < stack.count; at++) right += stack.words[at] == at * 3;
    cr_assert_eq(right, COUNT);
    pf2c_word_stack_free(&stack);
}
