#include "engine/hooks/io_hooks.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "core/base/clock.h"
#include "core/base/thread_local.h"
#include "core/base/vector.h"
#include "engine/hooks/hook_gate.h"
#include "engine/hooks/io_picker.h"
#include "engine/os/own_calls.h"

/* musl may define these as macros for the shorter names. */
#undef pread64
#undef preadv64
#undef pwrite64
#undef pwritev64
#undef sendfile64

typedef enum { READ, WRITE, SEND, RECEIVE, CONNECT, POLL, FAMILIES } family;
static const char *const family_names[FAMILIES] = {"read", "write", "send", "receive", "connect", "poll"};

enum { FOR_TOTALS = 1, FOR_SAMPLING = 2 };

static PF2C_THREAD_LOCAL struct {
    pf2c_io_totals totals;
    pf2c_io_runs runs[FAMILIES];
    unsigned epoch;
} own;

static int ignores_none(int descriptor) {
    return 0;
}

static int (*ignores)(int) = ignores_none;
static atomic_uint reasons_to_time;
static atomic_uint epoch;
static pf2c_hook_gate gate;
static pf2c_io_sink *_Atomic current_sink;
static _Atomic int64_t started_at;
static pf2c_io_budget budget;

/* Zero if the call is left out. */
static inline int64_t begin_call(int descriptor) {
    bool is_timed = atomic_load_explicit(&reasons_to_time, memory_order_relaxed) && !pf2c_own_calls_are_under_way();
    return is_timed && !ignores(descriptor) ? pf2c_clock_now() : 0;
}

__attribute__((noinline)) static void pass_on(family family, unsigned calls, int64_t bytes, int64_t start,
                                              int64_t end) {
    int saved_errno = errno;
    if (pf2c_hook_gate_enter(&gate)) {
        int64_t since = start > started_at ? start : started_at;
        int64_t duration = end > since ? end - since : 0;
        current_sink(family_names[family], (pf2c_io_totals){calls, calls * bytes, calls * duration},
                     duration >= PF2C_SLOW_CALL_NS);
        pf2c_hook_gate_leave(&gate);
    }
    errno = saved_errno;
}

static void end_call(family family, int64_t start, int64_t bytes) {
    int64_t end = pf2c_clock_now();
    own.totals.calls++;
    own.totals.bytes += bytes;
    own.totals.nanoseconds += end - start;
    if (!(atomic_load_explicit(&reasons_to_time, memory_order_relaxed) & FOR_SAMPLING)) return;
    unsigned current_epoch = atomic_load_explicit(&epoch, memory_order_relaxed);
    if (own.epoch != current_epoch) memset(own.runs, 0, sizeof own.runs);
    own.epoch = current_epoch;
    unsigned calls = pf2c_io_picker_weigh(&own.runs[family], &budget, end, end - start, bytes);
    if (calls) pass_on(family, calls, bytes, start, end);
}

static int64_t bytes_of(const struct mmsghdr *messages, int count) {
    int64_t bytes = 0;
    for (int at = 0; at < count; at++) bytes += messages[at].msg_len;
    return bytes;
}

/* The family, the name, the result's type, the parameters, the arguments, the descriptor, and the bytes if it succeeds.
 * Names that end in _chk are what _FORTIFY_SOURCE calls. */
/* clang-format off */
#define MOVES(X, family, name, parameters, arguments) X(family, name, ssize_t, parameters, arguments, fd, result)
/* What is only peeked at will be received again, as Ruby's recvmsg does to find a message's size. */
#define TAKEN(bytes) (flags & MSG_PEEK ? 0 : (bytes))
#define RECEIVES(X, name, parameters, arguments) X(RECEIVE, name, ssize_t, parameters, arguments, fd, TAKEN(result))
#define CALLS(X) \
    MOVES(X, READ, read, (int fd, void *to, size_t size), (fd, to, size)) \
    MOVES(X, READ, __read_chk, (int fd, void *to, size_t size, size_t room), (fd, to, size, room)) \
    MOVES(X, READ, readv, (int fd, const struct iovec *to, int count), (fd, to, count)) \
    MOVES(X, READ, pread, (int fd, void *to, size_t size, off_t at), (fd, to, size, at)) \
    MOVES(X, READ, pread64, (int fd, void *to, size_t size, off_t at), (fd, to, size, at)) \
    MOVES(X, READ, __pread_chk, (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room)) \
    MOVES(X, READ, __pread64_chk, (int fd, void *to, size_t size, off_t at, size_t room), (fd, to, size, at, room)) \
    MOVES(X, READ, preadv, (int fd, const struct iovec *to, int count, off_t at), (fd, to, count, at)) \
    MOVES(X, READ, preadv64, (int fd, const struct iovec *to, int count, off_t at), (fd, to, count, at)) \
    MOVES(X, WRITE, write, (int fd, const void *from, size_t size), (fd, from, size)) \
    MOVES(X, WRITE, writev, (int fd, const struct iovec *from, int count), (fd, from, count)) \
    MOVES(X, WRITE, pwrite, (int fd, const void *from, size_t size, off_t at), (fd, from, size, at)) \
    MOVES(X, WRITE, pwrite64, (int fd, const void *from, size_t size, off_t at), (fd, from, size, at)) \
    MOVES(X, WRITE, pwritev, (int fd, const struct iovec *from, int count, off_t at), (fd, from, count, at)) \
    MOVES(X, WRITE, pwritev64, (int fd, const struct iovec *from, int count, off_t at), (fd, from, count, at)) \
    MOVES(X, WRITE, copy_file_range, (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags), \
          (from, from_at, fd, at, size, flags)) \
    MOVES(X, WRITE, splice, (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags), \
          (from, from_at, fd, at, size, flags)) \
    MOVES(X, SEND, send, (int fd, const void *from, size_t size, int flags), (fd, from, size, flags)) \
    MOVES(X, SEND, sendto, (int fd, const void *from, size_t size, int flags, const void *peer, socklen_t length), \
          (fd, from, size, flags, peer, length)) \
    MOVES(X, SEND, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags)) \
    MOVES(X, SEND, sendfile, (int fd, int from, off_t *at, size_t size), (fd, from, at, size)) \
    MOVES(X, SEND, sendfile64, (int fd, int from, off_t *at, size_t size), (fd, from, at, size)) \
    X(SEND, sendmmsg, int, (int fd, struct mmsghdr *messages, unsigned count, int flags), \
      (fd, messages, count, flags), fd, bytes_of(messages, result)) \
    RECEIVES(X, recv, (int fd, void *to, size_t size, int flags), (fd, to, size, flags)) \
    RECEIVES(X, __recv_chk, (int fd, void *to, size_t size, size_t room, int flags), \
             (fd, to, size, room, flags)) \
    RECEIVES(X, recvfrom, (int fd, void *to, size_t size, int flags, void *peer, socklen_t *length), \
             (fd, to, size, flags, peer, length)) \
    RECEIVES(X, __recvfrom_chk, \
             (int fd, void *to, size_t size, size_t room, int flags, void *peer, socklen_t *length), \
             (fd, to, size, room, flags, peer, length)) \
    RECEIVES(X, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags)) \
    X(RECEIVE, recvmmsg, int, (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *limit), \
      (fd, messages, count, flags, limit), fd, TAKEN(bytes_of(messages, result))) \
    X(CONNECT, connect, int, (int fd, const void *peer, socklen_t length), (fd, peer, length), fd, 0) \
    X(POLL, poll, int, (struct pollfd *set, nfds_t count, int limit), (set, count, limit), -1, 0) \
    X(POLL, __poll_chk, int, (struct pollfd *set, nfds_t count, int limit, size_t room), \
      (set, count, limit, room), -1, 0) \
    X(POLL, ppoll, int, (struct pollfd *set, nfds_t count, const struct timespec *limit, const sigset_t *mask), \
      (set, count, limit, mask), -1, 0) \
    X(POLL, __ppoll_chk, int, \
      (struct pollfd *set, nfds_t count, const struct timespec *limit, const sigset_t *mask, size_t room), \
      (set, count, limit, mask, room), -1, 0) \
    X(POLL, select, int, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit), \
      (count, in, out, odd, limit), -1, 0) \
    X(POLL, pselect, int, \
      (int count, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *limit, const sigset_t *mask), \
      (count, in, out, odd, limit, mask), -1, 0) \
    X(POLL, epoll_wait, int, (int fd, struct epoll_event *events, int count, int limit), \
      (fd, events, count, limit), fd, 0) \
    X(POLL, epoll_pwait, int, (int fd, struct epoll_event *events, int count, int limit, const sigset_t *mask), \
      (fd, events, count, limit, mask), fd, 0) \
    X(POLL, epoll_pwait2, int, \
      (int fd, struct epoll_event *events, int count, const struct timespec *limit, const sigset_t *mask), \
      (fd, events, count, limit, mask), fd, 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): types and lists take none */
#define DEFINE_HOOK(family, name, type, parameters, arguments, descriptor, bytes) \
    static type(*real_##name) parameters; \
    static type on_##name parameters { \
        int64_t start = begin_call(descriptor); \
        if (!start) return real_##name arguments; \
        type result = real_##name arguments; \
        end_call(family, start, result < 0 ? 0 : (bytes)); \
        return result; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define IMPORT(family, name, ...) {#name, (void *)on_##name, (void **)&real_##name, NULL},

CALLS(DEFINE_HOOK)
static const pf2c_import imports[] = {CALLS(IMPORT)};
/* clang-format on */

const pf2c_import_group pf2c_io_hooks = {imports, PF2C_COUNT_OF(imports)};

void pf2c_io_hooks_ignore(int (*is_ignored)(int descriptor)) {
    ignores = is_ignored;
}

void pf2c_io_hooks_keep_totals(bool keeps) {
    if (keeps) reasons_to_time |= FOR_TOTALS;
    if (!keeps) reasons_to_time &= ~(unsigned)FOR_TOTALS;
}

pf2c_io_totals pf2c_io_hooks_totals(void) {
    return own.totals;
}

void pf2c_io_hooks_start(pf2c_io_sink *sink) {
    current_sink = sink;
    started_at = pf2c_clock_now();
    budget = 0;
    epoch++;
    pf2c_hook_gate_open(&gate);
    reasons_to_time |= FOR_SAMPLING;
}

void pf2c_io_hooks_stop(bool is_child) {
    reasons_to_time &= ~(unsigned)FOR_SAMPLING;
    if (is_child) pf2c_hook_gate_reset(&gate);
    if (gate.is_open) pf2c_hook_gate_close(&gate);
}
