#include "engine/portable/sender.h"

#include <errno.h>

#include "engine/os/fault_guard.h"

/* A signal is lost if another handler has its place for a moment. */
static const int64_t RESEND_DELAY = 100 * PF2C_MILLISECOND;

/* Each thread's native thread, which may be stale. Unlike a _Thread_local on macOS, reading it never allocates. */
static pthread_key_t own_key;
static bool has_key;
static atomic_int tick_signal;

static bool is_own(const pf2c_native_thread *native) {
    return pthread_equal(native->target.thread, pthread_self());
}

/* The VM has no hook for the end of a native thread that several Ruby threads have shared. */
static void on_thread_exit(void *value) {
    pf2c_native_thread *native = value;
    pf2c_spin_lock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    if (is_own(native)) pf2c_sender_narrow(native, PF2C_OUT_OF_REACH);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
}

bool pf2c_sender_prepare(void) {
    if (has_key) return true;
    errno = pthread_key_create(&own_key, on_thread_exit);
    has_key = errno == 0;
    return has_key;
}

void pf2c_sender_use_signal(int signal) {
    tick_signal = signal;
}

bool pf2c_sender_has_signal(void) {
    return tick_signal != 0;
}

static void do_nothing(void *unused) {
}

void pf2c_sender_enroll(pf2c_native_thread *native) {
    /* The guard has the handler's one _Thread_local. On macOS the first touch allocates, so it must be made here. */
    (void)pf2c_fault_guard_run(do_nothing, NULL);
    native->target.thread = pthread_self();
    if (pthread_setspecific(own_key, native) != 0) native->state.is_untimed = true;
}

void pf2c_sender_narrow(pf2c_native_thread *native, pf2c_reach reach) {
    pf2c_tick_target *target = &native->target;
    target->reach = reach;
    while (target->is_being_sent) pf2c_clock_pause(PF2C_MICROSECOND);
    if (!target->is_pending) return;
    /* POSIX has this call deliver a pending signal. The handler finds the lock held, and only notes the tick. */
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_BLOCK, &none, NULL);
    target->is_pending = false;
}

void pf2c_sender_send(pf2c_native_thread *native, pf2c_reach reach, int64_t period) {
    pf2c_tick_target *target = &native->target;
    int64_t now = pf2c_clock_now();
    /* The thread gets time of its own between two ticks, even where a signal takes longer than the period. */
    if (target->is_pending ? now - target->sent_at < RESEND_DELAY : now - target->handled_at < period / 4) return;
    target->is_being_sent = true;
    int signal = tick_signal;
    if (signal && target->reach == reach) {
        target->sent_at = now;
        target->period = period;
        target->is_pending = true;
        pthread_kill(target->thread, signal);
    }
    target->is_being_sent = false;
}

static bool awaits_tick(const pf2c_native_thread *native) {
    return is_own(native) && native->target.is_pending;
}

pf2c_native_thread *pf2c_sender_receive(void) {
    pf2c_native_thread *native = pthread_getspecific(own_key);
    if (native && awaits_tick(native)) return native;
    /* A holder that was adopted from another thread has yet to enroll. */
    for (uint32_t index = 0; (native = pf2c_native_threads_at(index)) && !awaits_tick(native);) index++;
    return native;
}
