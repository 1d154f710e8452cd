#include "engine/hooks/io_hooks.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "engine/hooks/import_detours.h"
#include "engine/os/own_calls.h"

/* The test program is the hooks' own module, so it asks for them. */
#define HOOKED(function) ((__typeof__(&(function)))pf2c_import_hooks_substitute((void *)(function)))

static int ends[2], ignored = -2;
static _Thread_local char log_text[512];
static _Thread_local int64_t slow_time;

static void sink(const char *family, pf2c_io_totals weight, bool is_slow) {
    size_t used = strlen(log_text);
    snprintf(log_text + used, sizeof log_text - used, "%s %d/%d ", family, (int)weight.calls, (int)weight.bytes);
    if (is_slow) slow_time = weight.nanoseconds;
    HOOKED(poll)(NULL, 0, 0);
    errno = EDOM;
}

static int is_ignored(int descriptor) {
    return descriptor == ignored;
}

static void begin(void) {
    pf2c_error error;
    cr_assert_eq(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends), 0);
    pf2c_io_hooks_ignore(is_ignored);
    cr_assert(pf2c_import_hooks_set((const pf2c_import_group *[]){&pf2c_io_hooks, &pf2c_import_detours}, 2, &error));
}

static void end(void) {
    pf2c_error error;
    cr_assert(pf2c_import_hooks_set(NULL, 0, &error));
}

TestSuite(io_hooks, .init = begin, .fini = end);

Test(io_hooks, passes_each_family_on_with_its_bytes) {
    char text[] = "abcdefgh";
    struct iovec parts[] = {{text, 2}, {text, 3}};
    struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
                                 {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}}};
    pf2c_io_hooks_start(sink);
    HOOKED(write)(ends[0], text, 4);
    HOOKED(writev)(ends[0], parts, 2);
    HOOKED(send)(ends[0], text, 1, 0);
    HOOKED(sendmmsg)(ends[0], messages, 2, 0);
    HOOKED(poll)(&(struct pollfd){.fd = ends[1], .events = POLLIN}, 1, 0);
    HOOKED(read)(ends[1], text, sizeof text);
    HOOKED(recv)(ends[1], text, sizeof text, 0);
    HOOKED(recvmsg)(ends[1], &messages[1].msg_hdr, 0);
    HOOKED(recvmmsg)(ends[1], messages, 2, 0, NULL);
    pf2c_io_hooks_stop(false);
    HOOKED(write)(ends[0], text, 4);
    cr_assert_str_eq(log_text, "write 1/4 write 1/5 send 1/1 send 1/7 poll 1/0 read 1/4 receive 1/5 receive 1/1 "
                               "receive 1/7 ");
}

Test(io_hooks, counts_bytes_that_were_peeked_at_only_when_they_are_taken) {
    char text[] = "abcdefgh";
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){text, sizeof text}, .msg_iovlen = 1}};
    cr_assert_eq(write(ends[0], text, 4), 4);
    pf2c_io_hooks_start(sink);
    HOOKED(recv)(ends[1], text, sizeof text, MSG_PEEK);
    HOOKED(recvfrom)(ends[1], text, sizeof text, MSG_PEEK, NULL, NULL);
    HOOKED(recvmsg)(ends[1], &message.msg_hdr, MSG_PEEK);
    HOOKED(recvmmsg)(ends[1], &message, 1, MSG_PEEK, NULL);
    HOOKED(recvmsg)(ends[1], &message.msg_hdr, 0);
    pf2c_io_hooks_stop(false);
    cr_assert_str_eq(log_text, "receive 1/0 receive 1/0 receive 1/0 receive 1/0 receive 1/4 ");
}

Test(io_hooks, keeps_a_failure_and_its_errno) {
    char byte;
    pf2c_io_hooks_start(sink);
    ssize_t result = HOOKED(read)(ends[1], &byte, 1);
    int failure = errno;
    pf2c_io_hooks_stop(false);
    cr_assert(result == -1 && failure == EAGAIN);
    cr_assert_str_eq(log_text, "read 1/0 ");
}

Test(io_hooks, times_a_slow_call) {
    pf2c_io_hooks_start(sink);
    int64_t start = pf2c_clock_now();
    HOOKED(poll)(NULL, 0, 3);
    int64_t elapsed = pf2c_clock_now() - start;
    pf2c_io_hooks_stop(false);
    cr_assert(slow_time >= 3 * PF2C_MILLISECOND && slow_time <= elapsed);
}

Test(io_hooks, keeps_totals_only_of_what_is_asked_for) {
    ignored = ends[1];
    HOOKED(write)(ends[0], "a", 1);
    pf2c_io_hooks_keep_totals(true);
    HOOKED(write)(ends[0], "bb", 2);
    HOOKED(write)(ends[1], "cccc", 4);
    pf2c_own_calls_begin();
    HOOKED(write)(ends[0], "dddddddd", 8);
    pf2c_own_calls_end();
    pf2c_io_hooks_keep_totals(false);
    pf2c_io_totals totals = pf2c_io_hooks_totals();
    cr_assert(totals.calls == 1 && totals.bytes == 2 && totals.nanoseconds > 0);
}
