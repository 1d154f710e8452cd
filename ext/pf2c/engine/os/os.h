/* All that recording needs of the operating system beyond POSIX. linux.c implements it, and engine/posix/os.c does what
 * it can with POSIX alone. Native frames, the hooks on libc and heap dumps are optional, and keep their own knowledge
 * of ELF and Linux. Times are nanoseconds. */
#ifndef PF2C_ENGINE_OS_OS_H
#define PF2C_ENGINE_OS_OS_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* These are safe in a signal handler. */

/* A timer that signals one thread. A zeroed one does not exist, and none survives a fork. */
typedef struct {
    bool exists;
    int id;
    int64_t period; /* zero while it is off */
} pf2c_timer;

/* The signal carries `value` in si_value.sival_int. */
bool pf2c_os_create_timer(pf2c_timer *timer, clockid_t clock, pid_t tid, int signal, int value);
/* Zeros turn it off. */
void pf2c_os_set_timer(pf2c_timer *timer, int64_t first, int64_t period);
/* `moment` is a reading of the timer's clock. */
void pf2c_os_set_timer_at(pf2c_timer *timer, int64_t moment, int64_t period);
void pf2c_os_delete_timer(pf2c_timer *timer);
/* How many ticks were missed before this signal, or -1 if it is not from that timer. */
int pf2c_os_timer_overruns(const pf2c_timer *timer, const siginfo_t *info);

/* Whether the eight bytes at an address can be read. It takes one quick system call, and keeps errno. */
bool pf2c_os_is_readable(uintptr_t address);

pid_t pf2c_os_thread_id(void);
/* The CPU clock of any thread of this process. */
clockid_t pf2c_os_cpu_clock(pid_t tid);
/* CPU time as most kernels count it for `top`: a whole tick for each kernel tick that finds the thread running. */
clockid_t pf2c_os_ticked_clock(pid_t tid);

/* What the scheduler has counted for a thread. */
typedef struct {
    int64_t ran;
    int64_t waited; /* ready to run, for a core */
    int64_t turns;  /* on a core */
} pf2c_run_queue;

/* Zeros if the system does not say. It opens a file for some microseconds. */
pf2c_run_queue pf2c_os_run_queue(pid_t tid);

/* Wakes one sleeping thread, and needs no descriptor. A zeroed one is ready. */
typedef _Atomic uint32_t pf2c_wakeup;
/* With POSIX alone, the sleeper may take some milliseconds to notice. */
void pf2c_os_wake_soon(pf2c_wakeup *wakeup);

/* The rest is not for signal handlers. */

/* At once. On Linux it is the same as pf2c_os_wake_soon, so the hooks on libc may call it too. */
void pf2c_os_wake(pf2c_wakeup *wakeup);
/* Returns after `timeout`, or once it has been woken since the last sleep. */
void pf2c_os_sleep(pf2c_wakeup *wakeup, int64_t timeout);
/* The period of the kernel's scheduling tick. CPU timers fire no faster. */
int64_t pf2c_os_kernel_tick(void);
/* A signal that has no meaning of its own: the first for 0, and so on. Zero past the last. */
int pf2c_os_spare_signal(int number);

/* Starts a thread on which none of the program's signals can land. False sets errno. */
bool pf2c_os_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
/* Names the calling thread, for `top` and debuggers. */
void pf2c_os_name_thread(const char *name);
/* Whether it is safe to ask for short turns, and to bind a thread to a core. For one thread at a time. */
bool pf2c_os_may_schedule(void);
/* Asks that the calling thread get a core as soon as it wakes, in return for shorter turns on it. */
void pf2c_os_prefer_short_turns(void);
/* The caller's; -1 if the system does not say. */
int pf2c_os_current_core(void);
void pf2c_os_bind_to_core(pid_t tid, int core);

/* These three give zero, false and no text if the system does not say. */
int64_t pf2c_os_resident_bytes(void);
/* Whether a thread runs or waits for a CPU, rather than sleeps. */
bool pf2c_os_is_runnable(pid_t tid);
/* The arguments with a NUL after each, or the title that has replaced them. Cuts to fit, and gives the size. */
size_t pf2c_os_command_line(char *words, size_t size);

/* Where a thread is, as the kernel sees it. The registers are zero unless it sleeps, and the system tells them. */
typedef struct {
    bool is_runnable;
    uintptr_t stack_pointer;
    uintptr_t instruction;
} pf2c_thread_place;

pf2c_thread_place pf2c_os_thread_place(pid_t tid);

/* A limit on the CPU time of a group of processes, such as a container. */
typedef struct {
    int64_t millicores;
    int64_t throttled; /* how long it has held the group back so far, summed over the cores */
} pf2c_cpu_quota;

/* Gives the number of those that apply to this process, innermost first. `root` goes before the paths of the system's
 * files, and is empty but in tests. */
size_t pf2c_os_cpu_quotas(const char *root, pf2c_cpu_quota *quotas, size_t most);

typedef struct {
    uintptr_t start;
    uintptr_t end;
} pf2c_address_range;

/* The code of the program or library that holds a function. */
pf2c_address_range pf2c_os_code_around(uintptr_t function);

/* Zeroed pages, which take no RAM until they are touched. NULL when memory runs out. */
void *pf2c_os_map(size_t size);
void pf2c_os_unmap(void *pages, size_t size);
size_t pf2c_os_resident_part(void *pages, size_t size);

/* dup2, but the copy is closed by an exec. */
int pf2c_os_replace_descriptor(int replaced, int descriptor);

/* Takes a lock on one byte of a file, or changes its kind. A fork inherits it, and it lasts until every process has
 * closed the file. False if the lock of another opening of the file is in the way. */
bool pf2c_os_lock_while_open(int descriptor, off_t byte, bool is_exclusive);
/* Whether another opening of the file holds such a lock. */
bool pf2c_os_is_locked_while_open(int descriptor, off_t byte);

/* Sends one datagram to a local socket that has a name but no file. It waits a second at most. */
void pf2c_os_send_message(const char *socket_name, const char *text);

#endif
