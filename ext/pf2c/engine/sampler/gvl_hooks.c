#include "engine/sampler/gvl_hooks.h"

#include "core/base/fork.h"
#include "core/base/thread_local.h"
#include "engine/live/live_threads.h"
#include "engine/sampler/cpu_waits.h"
#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/holds.h"
#include "engine/sampler/records.h"
#include "engine/sampler/source.h"
#include "engine/sampler/waits.h"

enum { LOCK_TRIES = 1000 };
/* Timing every hand-over of the GVL would add half to its cost. The number is odd, to favour no step of a cycle. */
enum { HAND_OVERS_PER_TIMING = 17 };

static PF2C_THREAD_LOCAL struct {
    pid_t tid;
    pf2c_native_thread *native; /* stale unless it still has this tid */
    int blocked_signal;
    unsigned adopted_holders; /* as it last saw that count */
    unsigned hand_overs;
    int64_t timed_from; /* when its hook began, if that one is timed */
} own;

static _Atomic(pf2c_native_thread *) last_holder;
/* How often a thread has been given its native thread by another, while it held the GVL. */
static atomic_uint adopted_holders;
/* A copy of the setting, for the one hook that takes no lock. */
static atomic_bool records_wall;

static void begin_timing(pf2c_thread_event event) {
    own.hand_overs += event == PF2C_THREAD_SUSPENDED;
    own.timed_from = own.hand_overs % HAND_OVERS_PER_TIMING ? 0 : pf2c_clock_now();
}

/* Under the native thread's lock. One that was slow has taken a stack, which is counted apart, or lost its core. */
static void end_timing(const pf2c_native_thread *native) {
    int64_t cost = own.timed_from ? pf2c_clock_now() - own.timed_from : 0;
    if (cost && cost < 5 * PF2C_MICROSECOND)
        pf2c_sampler_count(&native->state.sampler->sampling_time, cost * HAND_OVERS_PER_TIMING);
}

static void unblock_signal(void) {
    if (own.blocked_signal) pf2c_signal_block(own.blocked_signal, false);
    own.blocked_signal = 0;
}

static const pf2c_backend *backend_of(const pf2c_native_thread *native) {
    return native->state.sampler->backend;
}

static bool lock_if_own(pf2c_native_thread *native) {
    if (!native) return false;
    pf2c_spin_lock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    if (pf2c_is_sampling && native->tid == own.tid) return true;
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    return false;
}

/* Zero tries means no limit. */
static bool take(pf2c_spinlock *lock, pf2c_lock_name name, unsigned tries) {
    if (!tries) pf2c_spin_lock(lock, name);
    return !tries || pf2c_spin_try(lock, name, tries);
}

/* An observer that has lost the core to this thread can finish only if this thread sleeps. */
static void let_observer_finish(const pf2c_native_thread *native) {
    enum { MOST_SLEEPS = 2000 };
    for (int sleeps = 0; sleeps < MOST_SLEEPS && native->is_looked_at; sleeps++)
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

/* The caller may be such a holder, and then has had no hook in which to learn its native thread. */
static void look_for_own(void) {
    own.adopted_holders = adopted_holders;
    if (!own.tid) own.tid = pf2c_os_thread_id();
    pf2c_native_thread *native = NULL;
    for (uint32_t index = 0; (native = pf2c_native_threads_at(index)); index++) {
        if (native->tid == own.tid && native->holds_gvl) own.native = native;
    }
}

bool pf2c_gvl_hooks_try_enter(pf2c_native_thread **entered, unsigned tries) {
    if (own.adopted_holders != adopted_holders) look_for_own();
    pf2c_native_thread *native = own.native;
    *entered = NULL;
    if (!native) return true;
    if (!take(&native->lock, PF2C_LOCK_NATIVE_THREAD, tries)) {
        let_observer_finish(native);
        if (!take(&native->lock, PF2C_LOCK_NATIVE_THREAD, tries)) return false;
    }
    pf2c_ruby_thread *thread = pf2c_is_sampling && native->tid == own.tid ? native->thread : NULL;
    bool has_thread = thread && take(&thread->lock, PF2C_LOCK_THREAD, tries);
    if (has_thread && thread->value && thread->native == native) {
        *entered = native;
        return true;
    }
    if (has_thread) pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    return has_thread || !thread;
}

pf2c_native_thread *pf2c_gvl_hooks_enter(void) {
    pf2c_native_thread *native = NULL;
    pf2c_gvl_hooks_try_enter(&native, 0);
    return native;
}

void pf2c_gvl_hooks_leave(pf2c_native_thread *native) {
    pf2c_spin_unlock(&native->thread->lock, PF2C_LOCK_THREAD);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
}

static pf2c_ruby_thread *find(pf2c_object value) {
    pf2c_ruby_thread *last = own.native ? own.native->thread : NULL;
    return last && last->value == value ? last : pf2c_threads_find(value);
}

static void arrive(pf2c_native_thread *native) {
    if (!native->state.has_arrived) backend_of(native)->arrive(native);
    native->state.has_arrived = true;
}

/* Returns the caller's native thread, locked. A thread from before the recording was given one while it slept. */
static pf2c_native_thread *lock_own(const pf2c_ruby_thread *thread) {
    if (lock_if_own(own.native)) return own.native;
    if (!thread) return NULL;
    if (!own.tid) own.tid = pf2c_os_thread_id();
    pf2c_native_thread *given = thread->native;
    own.native = lock_if_own(given) ? given : pf2c_native_threads_add(own.tid);
    return own.native;
}

/* The relaxed stores here and in release_gvl are published by the locks that the caller holds. */
static void take_gvl(pf2c_native_thread *native, pf2c_ruby_thread *thread) {
    pf2c_thread_sampling *sampling = &thread->sampling;
    int64_t now = pf2c_clock_now();
    if (!thread->tid) pf2c_threads_note_identity(thread, own.tid);
    bool ends_wait = thread->sampler->settings.records_wall && !sampling->holds_gvl;
    bool has_waited = ends_wait && sampling->has_begun;
    if (backend_of(native)->end_wait) backend_of(native)->end_wait(native, now);
    if (ends_wait) pf2c_waits_end(native, thread, now);
    if (thread->sampler->settings.records_wall) pf2c_holds_on_resumed(thread, now);
    if (sampling->has_deferred) {
        pf2c_records_take_stack(&(pf2c_event){.thread = thread, .end = pf2c_clock_now()}, (pf2c_walk){0}, NULL);
    }
    atomic_store_explicit(&thread->ready_at, 0, memory_order_relaxed);
    atomic_store_explicit(&thread->native, native, memory_order_relaxed);
    atomic_store_explicit(&native->holds_gvl, true, memory_order_relaxed);
    atomic_store_explicit(&last_holder, native, memory_order_relaxed);
    sampling->holds_gvl = sampling->has_begun = true;
    sampling->parked_generation = 0;
    backend_of(native)->take_gvl(native, now, has_waited);
    pf2c_records_trigger_job(thread->sampler);
    if (!native->state.is_shared) pf2c_sources_on_waking();
}

static void resume(pf2c_object value, pf2c_ruby_thread *thread) {
    pf2c_native_thread *native = lock_own(thread);
    if (!native) return;
    arrive(native);
    if (native->thread != thread) {
        native->state.is_shared |= native->thread != NULL;
        native->thread = thread;
    }
    /* A tick from during the wait is delivered now, finds the lock held, and so is dropped. */
    unblock_signal();
    if (thread) {
        pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
        if (thread->value == value) take_gvl(native, thread);
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    }
    end_timing(native);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
}

static pf2c_ruby_thread *add_new(pf2c_object value) {
    if (!pf2c_vm_is_in_main_ractor(value)) pf2c_vm.has_ractors = true;
    return pf2c_vm_hides_caller() ? NULL : pf2c_threads_add(value, false);
}

static void on_resumed(pf2c_object value) {
    pf2c_ruby_thread *thread = find(value);
    /* An unknown Ruby cannot tell a new Ractor's thread from its maker's until it runs. */
    if (thread && pf2c_vm_hides_caller()) {
        pf2c_threads_end(value, pf2c_clock_now());
        thread = NULL;
    }
    resume(value, thread ? thread : add_new(value));
}

int pf2c_gvl_hooks_blocked_signal(void) {
    return own.blocked_signal;
}

void pf2c_gvl_hooks_note_blocked(int signal) {
    own.blocked_signal = signal;
}

void pf2c_gvl_hooks_block(int signal) {
    if (own.blocked_signal != signal) unblock_signal();
    pf2c_signal_block(signal, true);
    own.blocked_signal = signal;
}

static void release_gvl(pf2c_native_thread *native) {
    pf2c_thread_sampling *sampling = &native->thread->sampling;
    int64_t now = pf2c_clock_now();
    backend_of(native)->release_gvl(native, now);
    atomic_store_explicit(&native->holds_gvl, false, memory_order_relaxed);
    sampling->holds_gvl = false;
    sampling->wait_start = native->state.released_at = now;
    if (native->thread->sampler->settings.records_wall) pf2c_holds_on_suspended(native->thread, now);
    sampling->released_stack = 0;
    sampling->parked_generation = 0;
}

static void on_suspended(pf2c_object value) {
    pf2c_native_thread *native = pf2c_gvl_hooks_enter();
    if (!native) return;
    arrive(native);
    if (native->thread->value == value) release_gvl(native);
    end_timing(native);
    pf2c_gvl_hooks_leave(native);
}

/* The hook runs on the waker. If that holds the GVL, it has either released the lock or interrupted the wait. */
static void on_lock_waiter_woken(pf2c_ruby_thread *waiter, int64_t now) {
    pf2c_native_thread *native = NULL;
    if (!pf2c_gvl_hooks_try_enter(&native, LOCK_TRIES) || !native) return;
    pf2c_open_hold open = {0};
    if (native->holds_gvl && native->thread != waiter && !pf2c_holds_on_woken(native->thread, waiter, now))
        open = pf2c_holds_find_open(waiter, now);
    pf2c_spin_unlock(&native->thread->lock, PF2C_LOCK_THREAD);
    /* The recording cannot end while this native thread is locked. */
    pf2c_holds_record_open(&open);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
}

static void on_ready(pf2c_object value) {
    /* A fork stalls every thread that writes to memory. If it catches one in here, Ruby 3 leaves the child with its
     * lock on the hooks held. */
    if (!records_wall || pf2c_fork_is_under_way()) return;
    pf2c_ruby_thread *thread = find(value);
    if (!thread) return;
    int64_t now = pf2c_clock_now();
    /* Relaxed: the scheduler's lock orders these with the thread's own hooks. */
    atomic_store_explicit(&thread->ready_at, now, memory_order_relaxed);
    if (atomic_load_explicit(&thread->holds.lock, memory_order_relaxed)) on_lock_waiter_woken(thread, now);
}

/* Records the running time since the thread's last tick. Both are locked. */
static void record_remainder(pf2c_native_thread *native, int64_t now) {
    if (native->state.cpu_waits.read_at) pf2c_cpu_waits_read(native, now);
    backend_of(native)->record_remainder(native, now);
}

static void on_exited(pf2c_object value) {
    int64_t now = pf2c_clock_now();
    pf2c_ruby_thread *thread = find(value);
    pf2c_native_thread *native = thread ? pf2c_gvl_hooks_enter() : NULL;
    if (native && native->thread == thread) {
        pf2c_fiber_waits_end(thread, now);
        pf2c_records_flush_deferred(thread, now);
        if (!native->state.is_shared) record_remainder(native, now);
        thread->sampling = (pf2c_thread_sampling){0};
        thread->native = NULL;
        thread->ready_at = 0;
    }
    if (native && !native->state.is_shared) {
        pf2c_spin_unlock(&native->thread->lock, PF2C_LOCK_THREAD);
        pf2c_native_threads_remove(native);
    } else if (native) {
        pf2c_gvl_hooks_leave(native);
    }
    if (thread) pf2c_threads_end(value, now);
}

static void sample_event(pf2c_thread_event event, pf2c_object thread) {
    if (pf2c_is_sampling) {
        if (event == PF2C_THREAD_RESUMED || event == PF2C_THREAD_SUSPENDED) begin_timing(event);
        switch (event) {
        case PF2C_THREAD_STARTED: add_new(thread); break;
        case PF2C_THREAD_READY: on_ready(thread); break;
        case PF2C_THREAD_RESUMED: on_resumed(thread); break;
        case PF2C_THREAD_SUSPENDED: on_suspended(thread); break;
        case PF2C_THREAD_EXITED: on_exited(thread); break;
        }
        own.timed_from = 0;
    }
}

static void on_event(pf2c_thread_event event, pf2c_object thread) {
    if (pf2c_live_threads_are_on) {
        pf2c_live_threads_hear(event, thread, sample_event);
    } else {
        sample_event(event, thread);
    }
    if (event == PF2C_THREAD_RESUMED) {
        unblock_signal();
        if (pf2c_sources_await_job && pf2c_vm_is_in_main_ractor(thread)) pf2c_vm_trigger_job();
    }
    if (event == PF2C_THREAD_STARTED || pf2c_vm.has_mn_threads) {
        PF2C_CALL_SOURCES(on_thread, event, thread);
    }
}

void pf2c_gvl_hooks_install(void) {
    pf2c_vm_hook_threads(on_event);
}

void pf2c_gvl_hooks_prepare(const pf2c_settings *settings) {
    records_wall = settings->records_wall;
}

static void on_own_thread(void (*step)(pf2c_native_thread *)) {
    pf2c_native_thread *native = pf2c_gvl_hooks_enter();
    if (!native) return;
    step(native);
    pf2c_gvl_hooks_leave(native);
}

static void begin_stretch(pf2c_native_thread *native) {
    backend_of(native)->begin_stretch(native);
}

static void begin_as_starter(pf2c_native_thread *native) {
    pf2c_cpu_waits_begin(native);
    begin_stretch(native);
}

static void record_own_remainder(pf2c_native_thread *native) {
    record_remainder(native, pf2c_clock_now());
}

static void take_deferred_stack(pf2c_native_thread *native) {
    if (!native->thread->sampling.has_deferred) return;
    pf2c_records_take_stack(&(pf2c_event){.thread = native->thread, .end = pf2c_clock_now()}, (pf2c_walk){0}, NULL);
}

void pf2c_gvl_hooks_take_deferred_stack(void) {
    on_own_thread(take_deferred_stack);
}

void pf2c_gvl_hooks_end_stretch(void) {
    on_own_thread(record_own_remainder);
}

void pf2c_gvl_hooks_begin_stretch(void) {
    on_own_thread(begin_stretch);
}

void pf2c_gvl_hooks_adopt_caller(pf2c_ruby_thread *thread) {
    resume(thread->value, thread);
    on_own_thread(begin_as_starter);
}

void pf2c_gvl_hooks_adopt_holder(pf2c_native_thread *native, pthread_t pthread) {
    native->thread->sampling.holds_gvl = true;
    native->holds_gvl = true;
    last_holder = native;
    adopted_holders++;
    backend_of(native)->adopt_holder(native, pthread, pf2c_clock_now());
}

void pf2c_gvl_hooks_set_labels(pf2c_object value, pf2c_object block) {
    pf2c_live_threads_set_labels(value, block);
    pf2c_ruby_thread *thread = pf2c_is_sampling ? find(value) : NULL;
    /* Release: the background thread may copy it into a record. */
    if (thread) atomic_store_explicit(&thread->labels, block, memory_order_release);
}

pf2c_native_thread *pf2c_gvl_hooks_last_holder(void) {
    return atomic_load_explicit(&last_holder, memory_order_relaxed);
}

static void settle(pf2c_native_thread *native) {
    pf2c_ruby_thread *thread = native->thread;
    if (!thread) return;
    int64_t now = pf2c_clock_now();
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (thread->value) {
        pf2c_records_flush_deferred(thread, now);
        record_remainder(native, now);
    }
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

void pf2c_gvl_hooks_settle(pf2c_sampler *sampler, pf2c_object stopper) {
    pf2c_native_threads_each(settle);
    /* This is the CPU time of threads that ended young, and that no later young thread's sample has made up for. */
    int64_t unclaimed = sampler->cadence.young_balance;
    pf2c_ruby_thread *caller = pf2c_threads_find(stopper);
    if (caller && unclaimed >= sampler->cadence.period)
        pf2c_records_lose(caller, PF2C_LOSS_NO_STACK, (pf2c_weight){unclaimed, 0});
}

void pf2c_gvl_hooks_forget(void) {
    unblock_signal();
    own.tid = 0;
    own.native = NULL;
}
