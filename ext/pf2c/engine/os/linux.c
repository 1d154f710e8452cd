#include "engine/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "engine/os/linux_files.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Bare system calls, since libc's timers allocate and hide the id that the signal carries. */
bool pf2c_os_create_timer(pf2c_timer *timer, clockid_t clock, pid_t tid, int signal, int value) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, .sigev_value.sival_int = value};
    event.sigev_notify_thread_id = tid;
    *timer = (pf2c_timer){0};
    timer->exists = syscall(SYS_timer_create, clock, &event, &timer->id) == 0;
    return timer->exists;
}

static void set_timer(pf2c_timer *timer, int flags, int64_t first, int64_t period) {
    if (!timer->exists) return;
    struct itimerspec times = {.it_value = pf2c_clock_timespec(first), .it_interval = pf2c_clock_timespec(period)};
    syscall(SYS_timer_settime, timer->id, flags, &times, NULL);
    timer->period = period;
}

void pf2c_os_set_timer(pf2c_timer *timer, int64_t first, int64_t period) {
    set_timer(timer, 0, first, period);
}

void pf2c_os_set_timer_at(pf2c_timer *timer, int64_t moment, int64_t period) {
    set_timer(timer, TIMER_ABSTIME, moment, period);
}

void pf2c_os_delete_timer(pf2c_timer *timer) {
    if (timer->exists) syscall(SYS_timer_delete, timer->id);
    *timer = (pf2c_timer){0};
}

int pf2c_os_timer_overruns(const pf2c_timer *timer, const siginfo_t *info) {
    return timer->exists && timer->id == info->si_timerid ? info->si_overrun : -1;
}

/* The kernel reads a new signal mask before it checks what to do with it. No sandbox forbids this call, unlike those
 * that are meant for reading memory. */
bool pf2c_os_is_readable(uintptr_t address) {
    const int no_such_operation = -1;
    int saved_errno = errno;
    bool is_readable =
        syscall(SYS_rt_sigprocmask, no_such_operation, address, NULL, sizeof(uint64_t)) && errno != EFAULT;
    errno = saved_errno;
    return is_readable;
}

pid_t pf2c_os_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

/* The kernel's encoding of a thread's clocks, as pthread_getcpuclockid makes it. */
enum { PER_THREAD = 4, TICKED_TIME = 0, SCHEDULER_TIME = 2 };

clockid_t pf2c_os_cpu_clock(pid_t tid) {
    return (clockid_t)(~(unsigned)tid << 3 | PER_THREAD | SCHEDULER_TIME);
}

clockid_t pf2c_os_ticked_clock(pid_t tid) {
    return (clockid_t)(~(unsigned)tid << 3 | PER_THREAD | TICKED_TIME);
}

static int64_t next_number(const char **text) {
    int64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) number = number * 10 + (**text - '0');
    if (**text) ++*text;
    return number;
}

/* Bare system calls and no stdio, for a signal handler; the hooks on libc do not see them either. */
pf2c_run_queue pf2c_os_run_queue(pid_t tid) {
    static const char directory[] = "/proc/self/task/", name[] = "/schedstat";
    char path[64];
    char *start = path + sizeof path - sizeof name;
    memcpy(start, name, sizeof name);
    for (; tid; tid /= 10) *--start = (char)('0' + tid % 10);
    start -= sizeof directory - 1;
    memcpy(start, directory, sizeof directory - 1);

    int saved_errno = errno;
    char numbers[64] = {0};
    long file = syscall(SYS_openat, AT_FDCWD, start, O_RDONLY | O_CLOEXEC);
    if (file >= 0) syscall(SYS_read, file, numbers, sizeof numbers - 1);
    if (file >= 0) syscall(SYS_close, file);
    errno = saved_errno;

    const char *text = numbers;
    int64_t ran = next_number(&text);
    int64_t waited = next_number(&text);
    return (pf2c_run_queue){ran, waited, next_number(&text)};
}

/* From <linux/futex.h>, which Alpine has in a package of its own. */
enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129 };

void pf2c_os_wake_soon(pf2c_wakeup *wakeup) {
    if (!atomic_exchange(wakeup, 1)) syscall(SYS_futex, wakeup, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void pf2c_os_wake(pf2c_wakeup *wakeup) {
    pf2c_os_wake_soon(wakeup);
}

void pf2c_os_sleep(pf2c_wakeup *wakeup, int64_t timeout) {
    struct timespec time = pf2c_clock_timespec(timeout);
    if (timeout > 0) syscall(SYS_futex, wakeup, FUTEX_WAIT_PRIVATE, 0, &time, NULL, 0);
    atomic_store(wakeup, 0);
}

int64_t pf2c_os_kernel_tick(void) {
    struct timespec tick = pf2c_clock_timespec(4 * PF2C_MILLISECOND);
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return pf2c_clock_nanoseconds(tick);
}

int pf2c_os_spare_signal(int number) {
    /* Libraries that take a real-time signal count from either end, so start in the middle. */
    int signal = SIGRTMIN + 9 + number;
    return signal <= SIGRTMAX ? signal : 0;
}

void pf2c_os_name_thread(const char *name) {
    pthread_setname_np(pthread_self(), name);
}

int64_t pf2c_os_resident_bytes(void) {
    char pages[128];
    pf2c_os_read_start("/proc/self/statm", pages, sizeof pages);
    const char *second = strchr(pages, ' ');
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

bool pf2c_os_is_runnable(pid_t tid) {
    char path[64];
    char start[64]; /* the id, the name in brackets, and the state */
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)tid);
    pf2c_os_read_start(path, start, sizeof start);
    const char *name_end = strrchr(start, ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

/* The file has "running", or a system call with its arguments and then the two registers. A process that has changed
 * its user may not open it. */
pf2c_thread_place pf2c_os_thread_place(pid_t tid) {
    char path[64];
    char call[256];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/syscall", (int)tid);
    if (!pf2c_os_read_start(path, call, sizeof call)) return (pf2c_thread_place){pf2c_os_is_runnable(tid)};
    pf2c_thread_place place = {.is_runnable = call[0] == 'r'};
    for (char *word = strchr(call, ' '); word; word = strchr(word + 1, ' ')) {
        place.stack_pointer = place.instruction;
        place.instruction = (uintptr_t)strtoull(word, NULL, 16);
    }
    return place;
}

size_t pf2c_os_command_line(char *words, size_t size) {
    return pf2c_os_read_start("/proc/self/cmdline", words, size);
}

static int widen_to_segment(struct dl_phdr_info *module, size_t size, void *argument) {
    pf2c_address_range *range = argument;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || range->start - start >= segment->p_memsz) continue;
        *range = (pf2c_address_range){start, start + segment->p_memsz};
        return 1;
    }
    return 0;
}

pf2c_address_range pf2c_os_code_around(uintptr_t function) {
    pf2c_address_range range = {function, function};
    dl_iterate_phdr(widen_to_segment, &range);
    return range;
}

void *pf2c_os_map(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    /* One touched byte would otherwise cost a huge page. */
    (void)madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

size_t pf2c_os_resident_part(void *pages, size_t size) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t page_count = (size + page_size - 1) / page_size;
    unsigned char *present = pf2c_memory_zeroed(page_count, 1);
    size_t resident = 0;
    if (present && mincore(pages, size, present) == 0) {
        for (size_t page = 0; page < page_count; page++) resident += present[page] & 1 ? page_size : 0;
    }
    pf2c_memory_free(present);
    return resident;
}

int pf2c_os_replace_descriptor(int replaced, int descriptor) {
    return dup3(descriptor, replaced, O_CLOEXEC);
}

void pf2c_os_send_message(const char *socket_name, const char *text) {
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0) return;
    /* A name that starts with a NUL is in the abstract namespace. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", socket_name);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    sendto(sender, text, strlen(text), MSG_NOSIGNAL, (const struct sockaddr *)&address, size);
    close(sender);
}
