#include "engine/attach/toggle.h"

#include <errno.h>
#include <unistd.h>

#include "engine/os/own_calls.h"
#include "engine/os/signals.h"
#include "engine/recording/series.h"

static const int64_t PATIENCE = 50 * PF2C_MILLISECOND;
static const int64_t LONGEST_SLEEP = 86400 * PF2C_SECOND;

static pf2c_toggle toggle;
static struct sigaction rubys_action;
static pf2c_wakeup wakeup;
static pid_t thread_is_in;

/* Counts of signals: those that have come, that have been dealt with, and that the trap has run for. The last two and
 * what follows change under the engine lock. */
static atomic_uint arrived;
static atomic_uint served;
static unsigned trapped;
static bool is_in_trap;
static pf2c_toggle_state left = PF2C_TOGGLE_IS_DONE;

PF2C_ALIGNS_STACK static void on_toggle(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    arrived++;
    pf2c_os_wake_soon(&wakeup);
    errno = saved_errno;
    if (rubys_action.sa_flags & SA_SIGINFO) {
        rubys_action.sa_sigaction(number, info, context);
    } else {
        rubys_action.sa_handler(number);
    }
}

void pf2c_toggle_install(const pf2c_toggle *given) {
    if (toggle.signal || sigaction(given->signal, NULL, &rubys_action) != 0) return;
    if (rubys_action.sa_handler == SIG_DFL || rubys_action.sa_handler == SIG_IGN) return;
    toggle = *given;
    struct sigaction action = rubys_action;
    action.sa_sigaction = on_toggle;
    action.sa_flags |= SA_SIGINFO;
    sigaction(toggle.signal, &action, NULL);
}

static bool open_spool(pf2c_spool *spool, pf2c_error *error) {
    if (!toggle.rotation.directory) return pf2c_spool_open(spool, toggle.path, true, error);
    if (!pf2c_spool_open_rotating(spool, &toggle.rotation, error)) return false;
    pf2c_series_open(&spool->rotation);
    return true;
}

static bool switch_on(pf2c_error *error) {
    pf2c_spool *spool = pf2c_memory_zeroed(1, sizeof *spool);
    if (!spool) return pf2c_error_no_memory(error);
    if (!open_spool(spool, error)) {
        pf2c_memory_free(spool);
        return false;
    }
    spool->listener = toggle.listener;
    pf2c_guest_stop(false);
    return pf2c_guest_start(&toggle.plan, spool, toggle.gzip, error);
}

static void switch_over(void) {
    pf2c_engine *engine = pf2c_active_engine;
    pf2c_error error;
    if (engine && engine->asked == PF2C_BY_PROGRAM) return;
    if (engine && engine->asked == PF2C_BY_TOGGLE) {
        engine->is_guest ? pf2c_guest_stop(false) : pf2c_lifecycle_halt(engine, false);
        left = PF2C_TOGGLE_HAS_LEFT_OFF;
    } else if (switch_on(&error)) {
        left = PF2C_TOGGLE_HAS_LEFT_ON;
    } else {
        pf2c_loss_report(&toggle.listener, 0, error.message);
    }
}

static void *run(void *unused) {
    pf2c_own_calls_begin();
    pf2c_os_name_thread("pf2c toggle");
    for (;;) {
        unsigned due = arrived;
        if (served >= due) {
            pf2c_os_sleep(&wakeup, LONGEST_SLEEP);
            continue;
        }
        pf2c_clock_pause(PATIENCE);
        pf2c_lock(PF2C_LOCK_ENGINE);
        for (; served < due && !is_in_trap; served++) switch_over();
        pf2c_unlock(PF2C_LOCK_ENGINE);
    }
    return NULL;
}

void pf2c_toggle_stand_by(void) {
    if (!toggle.signal || thread_is_in == getpid()) return;
    thread_is_in = getpid();
    arrived = served = trapped = 0;
    is_in_trap = false;
    left = PF2C_TOGGLE_IS_DONE;
    pthread_t thread;
    if (pf2c_os_start_thread(&thread, run, NULL)) pthread_detach(thread);
}

pf2c_toggle_state pf2c_toggle_begin_trap(void) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    is_in_trap = true;
    /* The handler has not seen a signal that was pending at a fork. */
    if (arrived < ++trapped) arrived++;
    pf2c_toggle_state state = served < trapped ? PF2C_TOGGLE_IS_NEW : left;
    if (served < trapped) served = trapped;
    left = PF2C_TOGGLE_IS_DONE;
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return state;
}

void pf2c_toggle_end_trap(void) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    is_in_trap = false;
    pf2c_unlock(PF2C_LOCK_ENGINE);
}
