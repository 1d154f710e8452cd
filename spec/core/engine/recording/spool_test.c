#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/recording/spool.h"

static char path[] = "/tmp/pf2c-spool-test-XXXXXX";
static pf2c_spool spool;
static pf2c_error error;

static void set_up(void) {
    close(mkstemp(path));
    cr_assert(pf2c_spool_open(&spool, path, false, &error));
}

static void tear_down(void) {
    pf2c_spool_close(&spool);
    unlink(path);
}

TestSuite(spool, .init = set_up, .fini = tear_down);

static bool append(const char *text) {
    return pf2c_spool_append(&spool, &(pf2c_buffer){.bytes = (uint8_t *)text, .size = strlen(text)}, &error);
}

static void assert_holds(const char *text) {
    pf2c_spill bytes = {0};
    cr_assert(pf2c_spool_read(&spool, &bytes, &error));
    cr_assert_eq(bytes.tail.size, strlen(text));
    cr_assert_arr_eq(bytes.tail.bytes, text, bytes.tail.size);
    pf2c_spill_free(&bytes);
}

Test(spool, never_writes_into_a_file_that_took_its_descriptor) {
    int other[2];
    char byte = 0;
    cr_assert(append("one"));
    cr_assert_eq(pipe2(other, O_NONBLOCK), 0);
    cr_assert_geq(dup2(other[1], spool.file.descriptor), 0);
    cr_assert(append("two"));
    assert_holds("onetwo");
    cr_assert_eq(read(other[0], &byte, 1), -1);
}

Test(spool, says_when_the_program_has_closed_a_file_with_no_name) {
    pf2c_spool_close(&spool);
    cr_assert(pf2c_spool_open_temporary(&spool, "/tmp", &error));
    close(spool.file.descriptor);
    cr_assert_not(append("one"));
    cr_assert_str_eq(error.message, "the recording's temporary file: closed by the program");
}

static bool looks_busy_to_a_child(void) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) _exit(pf2c_spool_is_busy_elsewhere(&spool));
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WEXITSTATUS(status);
}

Test(spool, tells_other_processes_that_it_is_in_use) {
    pf2c_spool_set_busy(&spool, true);
    cr_assert_not(pf2c_spool_is_busy_elsewhere(&spool));
    cr_assert(looks_busy_to_a_child());
    pf2c_spool_set_busy(&spool, false);
    cr_assert_not(looks_busy_to_a_child());
}

Test(spool, is_still_in_use_after_the_program_has_read_the_file) {
    pf2c_spool_set_busy(&spool, true);
    close(open(path, O_RDONLY));
    cr_assert(append("one"));
    cr_assert(looks_busy_to_a_child());
}

Test(spool, is_neither_claimed_nor_emptied_while_another_opening_has_it) {
    pf2c_spool other;
    cr_assert(pf2c_spool_claim(&spool) && append("one"));
    cr_assert_not(pf2c_spool_is_open_elsewhere(&spool));
    cr_assert(pf2c_spool_open(&other, path, false, &error));
    cr_assert_not(pf2c_spool_claim(&other));
    cr_assert(pf2c_spool_truncate(&other, &error) && pf2c_spool_is_open_elsewhere(&spool));
    assert_holds("one");
    pf2c_spool_close(&other);
    cr_assert(pf2c_spool_truncate(&spool, &error));
    assert_holds("");
}

Test(spool, goes_to_the_first_of_two_that_open_it_beside_one_file) {
    pf2c_spool first;
    pf2c_spool second;
    cr_assert(pf2c_spool_open_beside(&first, path, &error) && pf2c_spool_open_beside(&second, path, &error));
    cr_expect_not(pf2c_spool_claim(&second));
    cr_expect(pf2c_spool_claim(&first));
    unlink(first.path);
    pf2c_spool_close(&first);
    pf2c_spool_close(&second);
}

Test(spool, is_not_claimed_once_it_has_left_its_path) {
    unlink(path);
    cr_assert_not(pf2c_spool_claim(&spool));
}
