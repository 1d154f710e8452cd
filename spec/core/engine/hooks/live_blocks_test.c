#include "engine/hooks/live_blocks.h"

#include <criterion/criterion.h>
#include <pthread.h>

enum { CAPACITY = 8192, THREADS = 3, ROUNDS = 20000 };

static pf2c_live_blocks *blocks;

static void begin(void) {
    blocks = pf2c_live_blocks_new(CAPACITY);
}

static void end(void) {
    pf2c_live_blocks_discard(blocks, true);
}

TestSuite(live_blocks, .init = begin, .fini = end);

static const void *block_at(uint64_t number) {
    return (const void *)(uintptr_t)(number * 16);
}

static bool add(uint64_t allocation) {
    pf2c_live_list list = 0;
    pf2c_live_sample *sample = pf2c_live_blocks_prepend(blocks, &list);
    if (sample) sample->allocation = allocation;
    return sample && pf2c_live_blocks_put(blocks, block_at(allocation), list);
}

static bool release(uint64_t allocation) {
    pf2c_live_list list = pf2c_live_blocks_take(blocks, block_at(allocation));
    if (!list || pf2c_live_blocks_first(blocks, list)->allocation != allocation) return false;
    pf2c_live_blocks_end_first(blocks, &list, (int64_t)allocation * 10);
    return list == 0;
}

typedef struct {
    uint64_t count;
    uint64_t sum;
    uint64_t last;
} frees;

static void note_free(uint64_t allocation, int64_t time, void *argument) {
    frees *seen = argument;
    if (time != (int64_t)allocation * 10) cr_assert_fail("the time of %llu", (unsigned long long)allocation);
    *seen = (frees){seen->count + 1, seen->sum + allocation, allocation};
}

Test(live_blocks, finds_only_what_it_holds) {
    cr_assert(add(7));
    cr_assert(pf2c_live_blocks_may_hold(block_at(7)));
    cr_assert_not(pf2c_live_blocks_may_hold(block_at(8)));
    const void *look_alike = block_at((1 << 16) + 6);
    cr_assert(pf2c_live_blocks_may_hold(look_alike));
    cr_assert_eq(pf2c_live_blocks_take(blocks, look_alike), 0);
    cr_assert(release(7));
    cr_assert_not(pf2c_live_blocks_may_hold(block_at(7)));
    cr_assert_not(release(7));
}

Test(live_blocks, has_room_again_once_the_frees_are_taken) {
    for (uint64_t allocation = 1; allocation <= CAPACITY; allocation++) cr_assert(add(allocation));
    cr_assert(release(5) && release(3));
    cr_assert_not(add(CAPACITY + 1));
    frees seen = {0};
    pf2c_live_blocks_take_frees(blocks, note_free, &seen);
    cr_assert(seen.count == 2 && seen.sum == 8 && seen.last == 3);
    cr_assert(add(CAPACITY + 1) && add(CAPACITY + 2));
    cr_assert_not(add(CAPACITY + 3));
}

Test(live_blocks, refuses_a_block_that_its_filter_cannot_count) {
    for (uint64_t high = 1; high <= UINT8_MAX; high++) cr_assert(add(high << 16 | high));
    cr_assert_not(add(256 << 16 | 256));
    cr_assert(release(9 << 16 | 9));
}

Test(live_blocks, finds_every_block_of_a_full_table) {
    for (uint64_t allocation = 1; allocation <= CAPACITY; allocation++) cr_assert(add(allocation));
    for (uint64_t allocation = 1; allocation <= CAPACITY; allocation++) cr_assert(release(allocation));
}

Test(live_blocks, takes_little_memory_for_few_blocks) {
    end();
    blocks = pf2c_live_blocks_new(1 << 20);
    for (uint64_t allocation = 1; allocation <= 2000; allocation++) cr_assert(add(allocation));
    cr_assert_lt(pf2c_live_blocks_resident_bytes(blocks), 2 << 20);
}

static _Atomic uint64_t last_allocation;

static void *churn(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t allocation = ++last_allocation;
        while (!add(allocation)) sched_yield();
        if (!release(allocation)) abort();
    }
    return NULL;
}

Test(live_blocks, reports_each_free_once_among_threads) {
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, churn, NULL);
    frees seen = {0};
    uint64_t total = (uint64_t)THREADS * ROUNDS;
    for (; seen.count < total; sched_yield()) pf2c_live_blocks_take_frees(blocks, note_free, &seen);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    cr_assert_eq(seen.sum, total * (total + 1) / 2);
}
