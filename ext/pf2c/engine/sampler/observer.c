#include "engine/sampler/observer.h"

#include "core/base/clock.h"
#include "engine/os/os.h"
#include "engine/os/signals.h"

static const int64_t LONG_SLEEP = 3600 * PF2C_SECOND;
static const int64_t PAUSE = 20 * PF2C_MICROSECOND;
enum { MOST_PAUSES = 50 };

static struct {
    pthread_t thread;
    _Atomic pid_t tid;
    atomic_int signal;
    atomic_int core;
    atomic_bool must_end;
    pf2c_wakeup wakeup;
    pf2c_wakeup has_started;
} observer;

/* The handler does the work. */
static void *run(void *unused) {
    pf2c_os_name_thread("pf2c observer");
    pf2c_os_prefer_short_turns();
    for (int open_to = 0; !observer.must_end; pf2c_os_sleep(&observer.wakeup, LONG_SLEEP)) {
        if (open_to == observer.signal) continue;
        if (open_to) pf2c_signal_block(open_to, true);
        open_to = observer.signal;
        if (open_to) pf2c_signal_block(open_to, false);
        observer.tid = pf2c_os_thread_id();
        pf2c_os_wake(&observer.has_started);
    }
    return NULL;
}

void pf2c_observer_start(int signal) {
    observer.signal = signal;
    observer.core = -1;
    observer.must_end = false;
    if (!pf2c_os_may_schedule() || !pf2c_os_start_thread(&observer.thread, run, NULL)) return;
    while (!observer.tid) pf2c_os_sleep(&observer.has_started, LONG_SLEEP);
    /* Only a thread that wakes is given the core at once, so it must have got as far as its sleep. */
    for (int tries = 0; tries < MOST_PAUSES && pf2c_os_is_runnable(observer.tid); tries++)
        pf2c_os_sleep(&observer.has_started, PAUSE);
}

void pf2c_observer_change_signal(int signal) {
    if (!observer.tid || signal == observer.signal) return;
    observer.has_started = 0;
    observer.signal = signal;
    pf2c_os_wake(&observer.wakeup);
    /* The old signal is about to be the program's, whose handler must not run on this thread. */
    pf2c_os_sleep(&observer.has_started, PF2C_SECOND);
}

void pf2c_observer_stop(bool is_child) {
    if (observer.tid && !is_child) {
        observer.must_end = true;
        pf2c_os_wake(&observer.wakeup);
        pthread_join(observer.thread, NULL);
    }
    observer.tid = 0;
}

pid_t pf2c_observer_id(void) {
    return observer.tid;
}

void pf2c_observer_come_here(void) {
    int core = pf2c_os_current_core();
    if (observer.tid && atomic_exchange(&observer.core, core) != core) pf2c_os_bind_to_core(observer.tid, core);
}
