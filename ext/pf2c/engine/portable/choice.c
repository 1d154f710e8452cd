#include "engine/portable/choice.h"

#include <stdio.h>

#include "engine/portable/backend.h"
#include "engine/sampler/timer_backend.h"

/* A fine clock moves between two readings, or within a microsecond if it counts those. */
static const int64_t LONGEST_STANDSTILL = 50 * PF2C_MICROSECOND;
static const int64_t SHORTEST_STEP = 500 * PF2C_MICROSECOND;
static const int64_t LONGEST_WAIT_FOR_SIGNAL = 200 * PF2C_MILLISECOND;
enum { LEAST_READINGS = 4, TRIAL_VALUE = 0x1f2c };

typedef enum { NO_SIGNAL_YET, SIGNAL_IS_RIGHT, SIGNAL_IS_WRONG } trial_result;

static pf2c_timer trial_timer;
static _Atomic trial_result trial;

/* gVisor's moves by 10 ms at a time, though clock_getres says a nanosecond. */
static bool cpu_clock_steps(void) {
    int64_t deadline = pf2c_clock_now() + LONGEST_STANDSTILL;
    int64_t last = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int readings = 0; readings < LEAST_READINGS || pf2c_clock_now() < deadline; readings++) {
        int64_t cpu = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID);
        if (cpu > last && cpu - last < SHORTEST_STEP) return false;
        last = cpu;
    }
    return true;
}

PF2C_ALIGNS_STACK static void on_trial(int number, siginfo_t *info, void *context) {
    bool is_right = info->si_code == SI_TIMER && info->si_value.sival_int == TRIAL_VALUE &&
                    pf2c_os_timer_overruns(&trial_timer, info) >= 0;
    trial = is_right ? SIGNAL_IS_RIGHT : SIGNAL_IS_WRONG;
}

/* Under qemu-user a timer's signal names another timer. This one is monotonic, since a CPU timer takes a kernel tick.
 */
static bool timer_signal_is_right(int signal) {
    trial = NO_SIGNAL_YET;
    if (!pf2c_os_create_timer(&trial_timer, CLOCK_MONOTONIC, pf2c_os_thread_id(), signal, TRIAL_VALUE)) return false;
    /* The thread that starts a guest has every signal blocked. */
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    pf2c_signal_block(signal, false);
    int64_t now = pf2c_clock_now();
    pf2c_os_set_timer_at(&trial_timer, now, 0);
    while (trial == NO_SIGNAL_YET && pf2c_clock_now() < now + LONGEST_WAIT_FOR_SIGNAL)
        pf2c_clock_pause(PF2C_MILLISECOND);
    pf2c_os_delete_timer(&trial_timer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return trial == SIGNAL_IS_RIGHT;
}

/* NULL if they work. */
static const char *fault_of_timers(void) {
    pf2c_signal_claim claim = {0};
    if (!pf2c_signal_claim_free(&claim, on_trial, true)) return "no signal is free for timers";
    pf2c_timer timer;
    pid_t tid = pf2c_os_thread_id();
    const char *fault = "this system gives no CPU timer to a thread";
    if (pf2c_os_create_timer(&timer, pf2c_os_ticked_clock(tid), tid, claim.number, 0)) {
        pf2c_os_delete_timer(&timer);
        fault = timer_signal_is_right(claim.number) ? NULL : "timers do not signal here as they do on Linux";
    }
    pf2c_signal_release(&claim);
    return fault;
}

static const char *reason_for_portable(const pf2c_sampler *sampler) {
    if (sampler->settings.is_portable) return "it was asked for";
    if (sampler->clock_steps) return "CPU clocks move in coarse steps here";
    pf2c_lock(PF2C_LOCK_REGISTRY);
    const char *fault = fault_of_timers();
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return fault;
}

void pf2c_choose_backend(pf2c_sampler *sampler) {
    sampler->clock_steps = cpu_clock_steps();
    const char *reason = reason_for_portable(sampler);
    sampler->backend = reason ? &pf2c_portable_backend : &pf2c_timer_backend;
    if (!reason) return;

    char notice[400];
    (void)snprintf(notice, sizeof notice,
                   "The portable engine recorded this, since %s. %sCPU time without the GVL is counted when the call "
                   "ends, with no native frames. A C call that sleeps with the GVL can be interrupted.",
                   reason, sampler->clock_steps ? "Short runs with the GVL count as CPU time throughout. " : "");
    pf2c_profile_add_notice(&sampler->recording->profile, notice);
}
