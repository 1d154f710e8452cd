#include "engine/heapdump/dump_process.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

static char directory[] = "/tmp/pf2c-dump-XXXXXX";
static char path[sizeof directory + sizeof "/dump"];
static pf2c_error error;

static void make_directory(void) {
    cr_assert(mkdtemp(directory));
    (void)snprintf(path, sizeof path, "%s/dump", directory);
}

TestSuite(dump_process, .init = make_directory);

static pf2c_dump_process *start(pf2c_dump_writer writer, void *context, bool gzip) {
    pf2c_dump_process *process = pf2c_dump_process_prepare(path, gzip, &error);
    cr_assert(process && pf2c_dump_process_start(process, writer, context, &error), "%s", error.message);
    return process;
}

static pf2c_dump_state finish(pf2c_dump_process *process) {
    pf2c_dump_state state = PF2C_DUMP_RUNNING;
    while ((state = pf2c_dump_process_state(process, &error)) == PF2C_DUMP_RUNNING) usleep(1000);
    pf2c_dump_process_release(process);
    return state;
}

/* It fails if a temporary file is left. */
static void remove_directory(bool has_dump) {
    cr_assert_eq(unlink(path) == 0, has_dump);
    cr_assert_eq(rmdir(directory), 0);
}

enum { REPEATS = 20000 };
#define MEMBERS ", \"n\":-12, \"a\":\"0x7f00\", \"s\":\"é\\\"\\\\\\n\\u0000\\u007f\\\\xff\", \"yes\":true"

static void write_members(pf2c_dump_output *output, void *unused) {
    static const char awkward[] = "é\"\\\n\0\177\377";
    for (int round = 0; round < REPEATS; round++) {
        pf2c_dump_output_number_member(output, "n", -12);
        pf2c_dump_output_address_member(output, "a", 0x7f00);
        pf2c_dump_output_string_member(output, "s", awkward, sizeof awkward - 1);
        pf2c_dump_output_text_member(output, "absent", NULL);
        pf2c_dump_output_flag_member(output, "no", false);
        pf2c_dump_output_flag_member(output, "yes", true);
    }
}

Test(dump_process, writes_json_that_only_its_owner_can_read) {
    umask(0277);
    for (int gzip = 0; gzip < 2; gzip++) {
        cr_assert_eq(finish(start(write_members, NULL, gzip)), PF2C_DUMP_WRITTEN, "%s", error.message);
        struct stat facts;
        cr_assert(stat(path, &facts) == 0 && (facts.st_mode & 0777) == 0600);
        gzFile file = gzopen(path, "rb");
        char text[sizeof MEMBERS] = {0};
        int right = 0;
        while (gzread(file, text, sizeof text - 1) > 0) right += strcmp(text, MEMBERS) == 0;
        cr_assert(right == REPEATS && gzdirect(file) != gzip && gzclose(file) == Z_OK);
    }
    remove_directory(true);
}

static void wait_for_leave(pf2c_dump_output *output, void *may_leave) {
    while (!*(atomic_bool *)may_leave) usleep(1000);
}

Test(dump_process, is_not_seen_even_by_a_reaper_of_orphans_and_holds_no_pipe) {
    atomic_bool *may_leave = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    cr_assert(pipe(ends) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    pf2c_dump_process *process = start(wait_for_leave, may_leave, false);
    close(ends[1]);
    struct pollfd reading = {.fd = ends[0], .events = POLLIN};
    cr_assert(poll(&reading, 1, 30000) == 1 && (reading.revents & POLLHUP));
    cr_assert(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    cr_assert(pf2c_dump_process_state(process, &error) == PF2C_DUMP_RUNNING && access(path, F_OK) != 0);

    *may_leave = true;
    cr_assert_eq(finish(process), PF2C_DUMP_WRITTEN);
    cr_assert(sigpending(&signals) == 0 && !sigismember(&signals, SIGCHLD));
    cr_assert_neq(fcntl(ends[0], F_GETFD), -1);
    remove_directory(true);
}

static void end_by_signal(pf2c_dump_output *output, void *number) {
    kill(getpid(), *(const int *)number);
}

Test(dump_process, says_how_it_ended_and_leaves_no_file) {
    struct {
        const char *reason;
        int number;
    } endings[] = {{"on signal 11", SIGSEGV}, {"was killed", SIGKILL}, {"made no progress", SIGALRM}};
    for (size_t at = 0; at < sizeof endings / sizeof *endings; at++) {
        cr_assert_eq(finish(start(end_by_signal, &endings[at].number, false)), PF2C_DUMP_FAILED);
        cr_assert(strstr(error.message, endings[at].reason), "%s", error.message);
    }
    remove_directory(false);
}

static void write_past_the_limit(pf2c_dump_output *output, void *unused) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
    write_members(output, NULL);
}

Test(dump_process, keeps_the_earlier_dump_when_a_write_fails) {
    cr_assert_eq(finish(start(write_members, NULL, false)), PF2C_DUMP_WRITTEN);
    cr_assert_eq(finish(start(write_past_the_limit, NULL, false)), PF2C_DUMP_FAILED);
    cr_assert(strstr(error.message, strerror(EFBIG)), "%s", error.message);
    struct stat facts;
    cr_assert(stat(path, &facts) == 0 && facts.st_size == REPEATS * (sizeof MEMBERS - 1));
    remove_directory(true);
}
