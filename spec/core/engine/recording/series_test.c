#include <criterion/criterion.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/random.h"
#include "engine/recording/series.h"

enum { BLOCK = 4096 };

static char root[] = "/tmp/pf2c-series-test-XXXXXX";
static char directory[PATH_MAX];
static pf2c_rotation rotation = {.directory = directory, .id = 0xabc, .period_s = 60, .most_bytes = 64L * BLOCK};
static pf2c_error error;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(const char *path) {
    nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void set_up(void) {
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    (void)snprintf(directory, sizeof directory, "%s/a/b", root);
}

static void tear_down(void) {
    remove_tree(root);
}

TestSuite(series, .init = set_up, .fini = tear_down);

static bool append(pf2c_series_file *file, char filler, size_t size) {
    static uint8_t bytes[8 * BLOCK];
    memset(bytes, filler, size);
    return pf2c_series_append(&rotation, file, &(pf2c_buffer){.bytes = bytes, .size = size}, &error);
}

static int64_t size_of(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    int64_t total = 0;
    for (size_t at = 0; at < found.gl_pathc; at++) {
        struct stat status;
        if (lstat(found.gl_pathv[at], &status) == 0) total += status.st_size;
    }
    globfree(&found);
    return total;
}

Test(series, names_a_file_by_the_calendar_of_the_c_library) {
    uint64_t random = 1;
    time_t moments[40] = {0, 951782400, 1709251199, 4107542400};
    for (size_t at = 4; at < 40; at++) moments[at] = pf2c_random_below(&random, INT64_C(1) << 33);
    for (size_t at = 0; at < 40; at++) {
        char name[128];
        cr_assert(strftime(name, sizeof name, "a/b/pf2c-%Y%m%dT%H%M%SZ-60s-00000abc.msgpack", gmtime(&moments[at])));
        cr_assert(append(&(pf2c_series_file){.period = moments[at]}, 'a', 100));
        cr_assert_eq(size_of(name), 100, "%s", name);
    }
}

Test(series, tells_its_file_from_a_later_one_of_that_name) {
    pf2c_series_file mine = {0};
    pf2c_series_file other = {0};
    cr_assert(append(&mine, 'a', 100) && append(&other, 'b', 100));
    cr_assert_eq(pf2c_series_look_at(&rotation, &mine), PF2C_SERIES_FILE_HAS_ROOM);
    cr_assert_eq(pf2c_series_look_at(&rotation, &other), PF2C_SERIES_FILE_HAS_ROOM);
    remove_tree("a");
    cr_assert_eq(pf2c_series_look_at(&rotation, &mine), PF2C_SERIES_FILE_IS_GONE);
    cr_assert(append(&(pf2c_series_file){0}, 'c', 100));
    cr_assert_eq(pf2c_series_look_at(&rotation, &mine), PF2C_SERIES_FILE_IS_GONE);
}

Test(series, begins_in_the_first_part_that_is_a_file_with_room) {
    pf2c_series_file first = {0};
    cr_assert(append(&first, 'a', 8L * BLOCK));
    cr_assert_eq(pf2c_series_look_at(&rotation, &first), PF2C_SERIES_FILE_IS_FULL);
    cr_assert_eq(symlink("../elsewhere", "a/b/pf2c-19700101T000000Z-60s-00000abc.1.msgpack"), 0);
    cr_assert(append(&(pf2c_series_file){0}, 'b', 100));
    cr_assert_eq(size_of("a/b/*abc.2.msgpack"), 100);
    cr_assert_eq(size_of("a/elsewhere"), 0);
}

Test(series, stays_within_its_limit_after_every_write) {
    uint64_t random = 2;
    for (int64_t period = 0; period < 200; period++) {
        pf2c_series_file file = {.period = period};
        for (int writes = 0; writes < 3; writes++) {
            cr_assert(append(&file, 'a', 30 + (size_t)pf2c_random_below(&random, 2L * BLOCK)));
            cr_assert_leq(size_of("a/b/*"), rotation.most_bytes);
        }
        if (period == 100) unlink("a/b/.pf2c-usage");
    }
    cr_assert_gt(size_of("a/b/*"), rotation.most_bytes / 2);
    cr_assert_eq(size_of("a/b/*T0000*"), 0);
    cr_assert_gt(size_of("a/b/*T000319Z*"), 0);
}

Test(series, shares_the_limit_among_processes) {
    enum { PROCESSES = 4 };
    for (uint32_t id = 0; id < PROCESSES; id++) {
        if (fork() != 0) continue;
        rotation.id = id;
        bool written = true;
        for (int64_t period = 0; period < 100; period++)
            written &= append(&(pf2c_series_file){.period = period}, 'a', BLOCK);
        _exit(!written);
    }
    for (int status = 0; wait(&status) > 0;) cr_assert_eq(status, 0);
    /* What a race left uncounted is found by the next listing. */
    for (int64_t period = 0; period < 65; period++)
        cr_assert(append(&(pf2c_series_file){.period = period}, 'a', BLOCK));
    cr_assert_leq(size_of("a/b/*"), rotation.most_bytes);
}
