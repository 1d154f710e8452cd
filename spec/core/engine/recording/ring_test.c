#include <criterion/criterion.h>
#include <string.h>

#include "core/base/random.h"
#include "engine/recording/ring.h"

enum { CAPACITY = 256 };

static _Alignas(8) uint8_t memory[CAPACITY];
static pf2c_ring ring;

static void set_up(void) {
    pf2c_ring_init(&ring, memory, CAPACITY);
}

TestSuite(ring, .init = set_up);

static bool push(uint8_t size) {
    uint8_t *record = pf2c_ring_reserve(&ring, size);
    if (!record) return false;
    memset(record, size, size);
    pf2c_ring_commit(record, size);
    return true;
}

/* The size of the next record, after checking that it is whole; 0 if there is none. */
static uint8_t pop(void) {
    uint64_t position = pf2c_ring_tail(&ring);
    const uint8_t *record = pf2c_ring_next(&ring, &position);
    uint8_t size = record ? record[0] : 0;
    for (size_t at = 0; at < size; at++) cr_assert_eq(record[at], size);
    pf2c_ring_release(&ring, position);
    return size;
}

Test(ring, refuses_what_does_not_fit_and_keeps_the_rest) {
    cr_assert(push(120));
    cr_assert(push(112));
    cr_assert_not(push(1));
    cr_assert_eq(pop(), 120);
    cr_assert(push(100));
    cr_assert_eq(pop(), 112);
    cr_assert_eq(pop(), 100);
    cr_assert_eq(pop(), 0);
}

Test(ring, holds_later_records_back_until_an_earlier_one_is_committed) {
    uint8_t *first = pf2c_ring_reserve(&ring, 1);
    cr_assert(push(9));
    cr_assert_eq(pop(), 0);
    *first = 1;
    pf2c_ring_commit(first, 1);
    cr_assert_eq(pop(), 1);
    cr_assert_eq(pop(), 9);
}

Test(ring, gives_records_back_in_order_over_many_laps) {
    uint64_t random = 1;
    uint64_t pushed_sizes = 7;
    uint64_t popped_sizes = 7;
    size_t popped = 0;
    for (size_t step = 0; step < 20000; step++) {
        uint64_t before = pushed_sizes;
        if (pf2c_random_below(&random, 2)) {
            if (!push((uint8_t)(1 + pf2c_random_below(&pushed_sizes, 90)))) pushed_sizes = before;
            continue;
        }
        uint8_t size = pop();
        if (size) cr_assert_eq(size, 1 + pf2c_random_below(&popped_sizes, 90));
        popped += size != 0;
    }
    cr_assert_gt(popped, 5000);
}
