#include "core/base/spill.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/memory.h"

enum { RECORDS = 50000 };

/* Of a size that makes records lie across the pages of the cache. */
typedef struct {
    uint32_t words[5];
} record;

static pf2c_spill filled(void) {
    pf2c_spill spill = {.limit = 10000};
    for (uint32_t at = 0; at < RECORDS; at++) {
        cr_assert(pf2c_spill_append(&spill, &(record){{at, 1, 2, 3, at}}, sizeof(record)));
    }
    return spill;
}

static void assert_holds(const pf2c_spill *spill, uint32_t added) {
    for (uint32_t at = 0; at < RECORDS; at++) {
        const uint8_t *view = pf2c_spill_view(spill, at * sizeof(record));
        cr_assert_eq(memcmp(view, &(record){{at + added, 1, 2, 3, at + added}}, sizeof(record)), 0, "at %u", at);
    }
}

Test(spill, moves_to_a_file_and_gives_back_what_was_put_or_overwritten) {
    pf2c_spill spill = filled();
    cr_assert_lt(spill.tail.capacity, 10000);
    assert_holds(&spill, 0);
    for (uint32_t at = 0; at < RECORDS; at++) {
        pf2c_spill_overwrite(&spill, at * sizeof(record), &(record){{at + 7, 1, 2, 3, at + 7}}, sizeof(record));
    }
    assert_holds(&spill, 7);

    record *all = pf2c_memory_zeroed(RECORDS, sizeof *all);
    cr_assert(pf2c_spill_copy(&spill, 0, all, RECORDS * sizeof *all));
    for (uint32_t at = 0; at < RECORDS; at++) cr_assert_eq(all[at].words[4], at + 7);
    pf2c_memory_free(all);
    pf2c_spill_free(&spill);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

Test(spill, stays_in_memory_without_a_directory) {
    setenv("TMPDIR", "/no/such/directory", 1);
    pf2c_spill spill = filled();
    cr_assert_eq(spill.trouble, ENOENT);
    assert_holds(&spill, 0);
    pf2c_spill_free(&spill);
}

Test(spill, keeps_in_memory_what_is_past_the_limit_on_the_size_of_files) {
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, before.rlim_max});
    pf2c_spill spill = filled();
    setrlimit(RLIMIT_FSIZE, &before);
    cr_assert_eq(spill.trouble, EFBIG);
    cr_assert_gt(spill.stored, 0);
    assert_holds(&spill, 0);
    pf2c_spill_free(&spill);
}

Test(spill, neither_reads_nor_closes_a_file_that_took_its_descriptor) {
    int zeros = open("/dev/zero", O_RDONLY);
    int next = dup(zeros);
    close(next);
    pf2c_spill spill = filled();
    dup2(zeros, next);
    cr_assert_null(pf2c_spill_view(&spill, 0));
    cr_assert_eq(pf2c_spill_faults(), 1);
    pf2c_spill_free(&spill);
    cr_assert_eq(close(next), 0);
}
