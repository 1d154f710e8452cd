#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perf/trampoline_file.h"

static char directory[] = "/tmp/pf2c-append-XXXXXX";
static pf2c_trampoline_file file = {.path = "ours"};
static const pf2c_buffer LINE = {.bytes = (uint8_t *)"line\n", .size = 5};
static pf2c_error error;

static void start(void) {
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
    close(creat("other", 0600));
}

static void finish(void) {
    pf2c_trampoline_file_close(&file);
    unlink("ours");
    unlink("other");
    rmdir(directory);
}

static off_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

TestSuite(trampoline_file, .init = start, .fini = finish);

Test(trampoline_file, leaves_alone_a_descriptor_that_the_program_took_over) {
    cr_assert(pf2c_trampoline_file_append(&file, &LINE, &error));
    int taken = dup2(open("other", O_WRONLY), file.descriptor);
    cr_assert(pf2c_trampoline_file_append(&file, &LINE, &error));
    pf2c_trampoline_file_close(&file);
    cr_assert_eq(size_of("ours"), 10);
    cr_assert_eq(size_of("other"), 0);
    cr_assert_eq(close(taken), 0);
}

Test(trampoline_file, refuses_links_and_pipes) {
    cr_assert_eq(symlink("other", "ours"), 0);
    cr_assert_not(pf2c_trampoline_file_append(&file, &LINE, &error));
    cr_assert(unlink("ours") == 0 && link("other", "ours") == 0);
    cr_assert_not(pf2c_trampoline_file_append(&file, &LINE, &error));
    cr_assert(unlink("ours") == 0 && mkfifo("ours", 0600) == 0);
    cr_assert_not(pf2c_trampoline_file_append(&file, &LINE, &error));
    cr_assert_str_eq(error.message, "ours: not a plain file of this user's");
    cr_assert_eq(size_of("other"), 0);
}

Test(trampoline_file, stops_short_of_the_limit_on_file_size) {
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){7, before.rlim_max});
    bool first = pf2c_trampoline_file_append(&file, &LINE, &error);
    bool second = pf2c_trampoline_file_append(&file, &LINE, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    cr_assert(first && !second);
    cr_assert_eq(size_of("ours"), 5);
}
