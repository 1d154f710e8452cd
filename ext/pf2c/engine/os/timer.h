/* A kernel timer that signals one thread. A zeroed timer does not exist; its holder deletes it, though a fork already
 * has. These are bare system calls, safe in a signal handler. Times are nanoseconds. */
#ifndef PF2C_ENGINE_OS_TIMER_H
#define PF2C_ENGINE_OS_TIMER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

typedef struct {
    bool exists;
    int id;
    int64_t period; /* zero while it is off */
} pf2c_timer;

/* The signal carries `value` in si_value.sival_int. */
bool pf2c_timer_create(pf2c_timer *timer, clockid_t clock, pid_t tid, int signal, int value);
/* Zeros turn it off. */
void pf2c_timer_set(pf2c_timer *timer, int64_t first, int64_t period);
/* `moment` is a reading of its clock. */
void pf2c_timer_set_at(pf2c_timer *timer, int64_t moment, int64_t period);
void pf2c_timer_delete(pf2c_timer *timer);

pid_t pf2c_timer_own_tid(void);
/* The CPU clock of any thread of this process. */
clockid_t pf2c_timer_cpu_clock(pid_t tid);
/* CPU time as most kernels count it for `top`: a whole tick for each kernel tick that finds the thread running. */
clockid_t pf2c_timer_ticked_clock(pid_t tid);

#endif
