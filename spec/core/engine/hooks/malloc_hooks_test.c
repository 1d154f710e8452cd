#include "engine/hooks/malloc_hooks.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>

#include "engine/hooks/import_detours.h"
#include "engine/os/own_calls.h"

/* The test program is the hooks' own module, so it asks for them. */
#define HOOKED(function) ((__typeof__(&(function)))pf2c_import_hooks_substitute((void *)(function)))

enum { MOST_SAMPLES = 1 << 16 };

static _Thread_local bool is_measuring;
static pf2c_malloc_totals estimate;
static int64_t live_bytes[MOST_SAMPLES];
static uint64_t sample_count;

static bool sink(pf2c_malloc_totals weight, size_t zeroed, uint64_t *allocation) {
    if (!is_measuring) return false;
    estimate.calls += weight.calls;
    estimate.bytes += weight.bytes;
    if (allocation) live_bytes[ *allocation = ++sample_count] = weight.bytes;
    HOOKED(free)(HOOKED(malloc)(1));
    errno = EDOM;
    return true;
}

static void note_free(uint64_t allocation, int64_t time, void *unused) {
    live_bytes[allocation] = 0;
}

static int64_t live(void) {
    pf2c_malloc_hooks_take_frees(note_free, NULL);
    int64_t sum = 0;
    for (uint64_t at = 1; at <= sample_count; at++) sum += live_bytes[at];
    return sum;
}

static void begin(void) {
    pf2c_error error;
    cr_assert(
        pf2c_import_hooks_set((const pf2c_import_group *[]){&pf2c_malloc_hooks, &pf2c_import_detours}, 2, &error));
}

static void end(void) {
    pf2c_error error;
    pf2c_malloc_hooks_forget(false);
    cr_assert(pf2c_import_hooks_set(NULL, 0, &error));
}

TestSuite(malloc_hooks, .init = begin, .fini = end);

static void start(double interval, uint32_t capacity) {
    cr_assert(pf2c_malloc_hooks_start((pf2c_malloc_sampling){interval, capacity, .seed = 1, .sink = sink}));
    is_measuring = true;
}

/* What Criterion itself allocates is left out. */
#define ASSERT_NEAR(figure, truth, share)                                                                              \
    do {                                                                                                               \
        double seen = (double)(figure);                                                                                \
        pf2c_own_calls_begin();                                                                                        \
        cr_assert_float_eq(seen, (double)(truth), (share) * (double)(truth), "%s is %.0f", #figure, seen);             \
        pf2c_own_calls_end();                                                                                          \
    } while (0)
#define ASSERT_IS(figure, truth) ASSERT_NEAR(figure, truth, 0)

Test(malloc_hooks, counts_every_form_exactly_at_an_interval_of_one) {
    start(1, 0);
    void *blocks[] = {HOOKED(malloc)(1),           HOOKED(calloc)(2, 5),
                      HOOKED(realloc)(NULL, 100),  HOOKED(valloc)(1000),
                      HOOKED(memalign)(64, 10000), HOOKED(aligned_alloc)(32, 100000),
                      HOOKED(malloc)(0),           NULL};
    ASSERT_IS(HOOKED(posix_memalign)(&blocks[7], 64, 1000000), 0);
    ASSERT_IS(estimate.calls, 8);
    ASSERT_IS(estimate.bytes, 1111111);
    ASSERT_IS(live(), 1111111);
    for (int at = 0; at < 8; at++) HOOKED(free)(blocks[at]);
    HOOKED(free)(NULL);
    ASSERT_IS(live(), 0);
}

Test(malloc_hooks, weighs_small_and_large_blocks_without_bias) {
    enum { ROUNDS = 20000 };
    static void *kept[ROUNDS];
    start(4096, 0);
    for (int round = 0; round < ROUNDS; round++) {
        kept[round] = HOOKED(malloc)(1096);
        HOOKED(free)(HOOKED(malloc)(3000));
    }
    ASSERT_NEAR(estimate.bytes, ROUNDS * 4096, 0.03);
    ASSERT_NEAR(estimate.calls, ROUNDS * 2, 0.03);
    ASSERT_NEAR(live(), ROUNDS * 1096, 0.05);
    for (int round = 0; round < ROUNDS; round++) HOOKED(free)(kept[round]);
    ASSERT_IS(live(), 0);
}

Test(malloc_hooks, charges_an_older_buffer_only_for_its_growth) {
    void *buffer = HOOKED(malloc)(5000);
    start(1, 0);
    for (size_t size = 6000; size <= 9000; size += 1000) buffer = HOOKED(realloc)(buffer, size);
    ASSERT_IS(estimate.bytes, 4000);
    ASSERT_IS(live(), 4000);
    buffer = HOOKED(realloc)(buffer, 6500);
    ASSERT_IS(live(), 1500);
    buffer = HOOKED(realloc)(buffer, 100);
    ASSERT_IS(live(), 0);
    buffer = HOOKED(realloc)(buffer, 400);
    ASSERT_IS(live(), 300);
    HOOKED(free)(buffer);
    ASSERT_IS(live(), 0);
}

Test(malloc_hooks, stays_unbiased_for_buffers_that_grow_and_shrink) {
    enum { BUFFERS = 4000 };
    static void *buffers[BUFFERS];
    start(2048, 0);
    for (int at = 0; at < BUFFERS; at++) {
        for (size_t size = 500; size <= 4000; size *= 2) buffers[at] = HOOKED(realloc)(buffers[at], size);
        buffers[at] = HOOKED(realloc)(buffers[at], 2500);
    }
    ASSERT_NEAR(live(), BUFFERS * 2500, 0.05);
    for (int at = 0; at < BUFFERS; at++) ASSERT_IS(HOOKED(realloc)(buffers[at], 0) == NULL, true);
    ASSERT_IS(live(), 0);
}

Test(malloc_hooks, keeps_errno) {
    start(1, 0);
    errno = EINTR;
    HOOKED(free)(HOOKED(realloc)(HOOKED(malloc)(10), 1000));
    ASSERT_IS(errno, EINTR);
    ASSERT_IS(estimate.calls, 2);
}

Test(malloc_hooks, counts_what_it_has_no_room_to_follow) {
    void *blocks[100];
    start(1, 64);
    for (int at = 0; at < 100; at++) blocks[at] = HOOKED(malloc)(10);
    pf2c_malloc_totals overflow = pf2c_malloc_hooks_take_overflow();
    ASSERT_IS(estimate.bytes, 1000);
    ASSERT_IS(overflow.calls >= 36, true);
    ASSERT_IS(live() + overflow.bytes, 1000);
    for (int at = 0; at < 100; at++) HOOKED(free)(blocks[at]);
    ASSERT_IS(live(), 0);
}

Test(malloc_hooks, keeps_exact_totals_whether_or_not_it_samples) {
    pf2c_malloc_totals before = pf2c_malloc_hooks_totals();
    for (int round = 0; round < 3000; round++) {
        pf2c_own_calls_begin();
        if (round == 1000) start(1000, 0);
        if (round == 2000) pf2c_malloc_hooks_stop();
        HOOKED(free)(HOOKED(malloc)(7));
        pf2c_own_calls_end();
        HOOKED(free)(HOOKED(realloc)(HOOKED(malloc)(100), 300));
    }
    pf2c_malloc_totals after = pf2c_malloc_hooks_totals();
    ASSERT_IS(after.calls - before.calls, 6000);
    ASSERT_IS(after.bytes - before.bytes, 900000);
}

Test(malloc_hooks, sees_a_free_by_its_own_code_and_none_after_the_stop) {
    start(1, 0);
    void *freed = HOOKED(malloc)(10), *kept = HOOKED(malloc)(200);
    pf2c_own_calls_begin();
    HOOKED(free)(freed);
    pf2c_own_calls_end();
    pf2c_malloc_hooks_stop();
    HOOKED(free)(kept);
    HOOKED(free)(HOOKED(malloc)(3000));
    ASSERT_IS(estimate.bytes, 210);
    ASSERT_IS(live(), 200);
}

static void *allocate_elsewhere(void *block) {
    is_measuring = true;
    HOOKED(free)(block);
    block = HOOKED(malloc)(30);
    is_measuring = false;
    return block;
}

Test(malloc_hooks, follows_a_block_from_thread_to_thread) {
    start(1, 0);
    void *block = HOOKED(malloc)(500);
    is_measuring = false;
    pthread_t thread;
    pthread_create(&thread, NULL, allocate_elsewhere, block);
    pthread_join(thread, &block);
    ASSERT_IS(live(), 30);
    HOOKED(free)(block);
    ASSERT_IS(live(), 0);
}
