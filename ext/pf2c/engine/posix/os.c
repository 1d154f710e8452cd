/* engine/os/os.h with what macOS and the BSDs share of POSIX. What that cannot say is zero. */
#include "engine/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/thread_local.h"

/* A number that no system has a clock for, so that it reads as zero. */
#define NO_CLOCK ((clockid_t)0x7fff)

static _Atomic pid_t last_thread_id;
static PF2C_THREAD_LOCAL pid_t own_thread_id;

/* POSIX has no timer that signals one thread. */
bool pf2c_os_create_timer(pf2c_timer *timer, clockid_t clock, pid_t tid, int signal, int value) {
    *timer = (pf2c_timer){0};
    errno = ENOTSUP;
    return false;
}

void pf2c_os_set_timer(pf2c_timer *timer, int64_t first, int64_t period) {
}

void pf2c_os_set_timer_at(pf2c_timer *timer, int64_t moment, int64_t period) {
}

void pf2c_os_delete_timer(pf2c_timer *timer) {
}

int pf2c_os_timer_overruns(const pf2c_timer *timer, const siginfo_t *info) {
    return -1;
}

/* The kernel reads the bytes as a path, and says so if it cannot. */
bool pf2c_os_is_readable(uintptr_t address) {
    int saved_errno = errno;
    bool is_readable = address && (access((const char *)address, F_OK) == 0 || errno != EFAULT);
    errno = saved_errno;
    return is_readable;
}

pid_t pf2c_os_thread_id(void) {
    if (!own_thread_id) own_thread_id = ++last_thread_id;
    return own_thread_id;
}

/* macOS has no pthread_getcpuclockid, so a thread can read only its own clock. */
clockid_t pf2c_os_cpu_clock(pid_t tid) {
    return tid && tid == own_thread_id ? CLOCK_THREAD_CPUTIME_ID : NO_CLOCK;
}

clockid_t pf2c_os_ticked_clock(pid_t tid) {
    return pf2c_os_cpu_clock(tid);
}

pf2c_run_queue pf2c_os_run_queue(pid_t tid) {
    return (pf2c_run_queue){0};
}

/* The usual one on Linux. No timer depends on it here. */
int64_t pf2c_os_kernel_tick(void) {
    return 4 * PF2C_MILLISECOND;
}

/* There are no real-time signals. A socket sends this one only to a program that has asked for it. */
int pf2c_os_spare_signal(int number) {
    return number == 0 ? SIGURG : 0;
}

void pf2c_os_name_thread(const char *name) {
}

bool pf2c_os_may_schedule(void) {
    return false;
}

void pf2c_os_prefer_short_turns(void) {
}

int pf2c_os_current_core(void) {
    return -1;
}

void pf2c_os_bind_to_core(pid_t tid, int core) {
}

int64_t pf2c_os_resident_bytes(void) {
    return 0;
}

size_t pf2c_os_cpu_quotas(const char *root, pf2c_cpu_quota *quotas, size_t most) {
    return 0;
}

bool pf2c_os_is_runnable(pid_t tid) {
    return false;
}

pf2c_thread_place pf2c_os_thread_place(pid_t tid) {
    return (pf2c_thread_place){0};
}

size_t pf2c_os_command_line(char *words, size_t size) {
    words[0] = '\0';
    return 0;
}

pf2c_address_range pf2c_os_code_around(uintptr_t function) {
    return (pf2c_address_range){function, function};
}

int pf2c_os_replace_descriptor(int replaced, int descriptor) {
    int copy = dup2(descriptor, replaced);
    if (copy >= 0) fcntl(copy, F_SETFD, FD_CLOEXEC);
    return copy;
}

/* Only Linux has sockets without a file, so here the name is a path. */
void pf2c_os_send_message(const char *socket_name, const char *text) {
    int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (sender < 0) return;
    fcntl(sender, F_SETFD, FD_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_name);
    setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    sendto(sender, text, strlen(text), 0, (const struct sockaddr *)&address, sizeof address);
    close(sender);
}
