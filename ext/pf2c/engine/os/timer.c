#include "engine/os/timer.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/clock.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

bool pf2c_timer_create(pf2c_timer *timer, clockid_t clock, pid_t tid, int signal, int value) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, .sigev_value.sival_int = value};
    event.sigev_notify_thread_id = tid;
    *timer = (pf2c_timer){0};
    timer->exists = syscall(SYS_timer_create, clock, &event, &timer->id) == 0;
    return timer->exists;
}

static void set(pf2c_timer *timer, int flags, int64_t first, int64_t period) {
    if (!timer->exists) return;
    struct itimerspec times = {.it_value = pf2c_clock_timespec(first), .it_interval = pf2c_clock_timespec(period)};
    syscall(SYS_timer_settime, timer->id, flags, &times, NULL);
    timer->period = period;
}

void pf2c_timer_set(pf2c_timer *timer, int64_t first, int64_t period) {
    set(timer, 0, first, period);
}

void pf2c_timer_set_at(pf2c_timer *timer, int64_t moment, int64_t period) {
    set(timer, TIMER_ABSTIME, moment, period);
}

void pf2c_timer_delete(pf2c_timer *timer) {
    if (timer->exists) syscall(SYS_timer_delete, timer->id);
    *timer = (pf2c_timer){0};
}

pid_t pf2c_timer_own_tid(void) {
    return (pid_t)syscall(SYS_gettid);
}

/* The kernel's encoding, as pthread_getcpuclockid makes it. */
enum { PER_THREAD = 4, TICKED_TIME = 0, SCHEDULER_TIME = 2 };

clockid_t pf2c_timer_cpu_clock(pid_t tid) {
    return (clockid_t)(~(unsigned)tid << 3 | PER_THREAD | SCHEDULER_TIME);
}

clockid_t pf2c_timer_ticked_clock(pid_t tid) {
    return (clockid_t)(~(unsigned)tid << 3 | PER_THREAD | TICKED_TIME);
}
