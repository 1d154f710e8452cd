#include "engine/sampler/native_threads.h"

#include "core/base/random.h"
#include "engine/sampler/observer.h"
#include "engine/sampler/slab.h"

/* A timer's signal carries this tag and the index of its native thread. */
enum { TAG = 0x1f2c << PF2C_SLAB_INDEX_BITS };
static const int64_t SHORTEST_SLEEP = 100 * PF2C_MICROSECOND;
static const int64_t SIGNAL_LATENCY = 12 * PF2C_MICROSECOND;

/* Under the registry lock. The second claim is for the CPU timers, at fine intervals only. */
static pf2c_slab slab;
static pf2c_signal_claim claims[2];
static size_t claims_needed;
static pf2c_signal_handler tick_handler;
/* The same numbers, for a native thread that holds only its own lock. */
static atomic_int fine_signal;
static atomic_int cpu_signal;

pf2c_native_thread *pf2c_native_threads_named_by(int value) {
    bool is_tagged = (value & ~(PF2C_SLAB_CAPACITY - 1)) == TAG;
    return is_tagged ? pf2c_slab_at(&slab, (uint32_t)value & (PF2C_SLAB_CAPACITY - 1)) : NULL;
}

static bool claim_signals(void) {
    bool claimed = true;
    for (size_t at = 0; at < claims_needed; at++)
        claimed &= claims[at].number || pf2c_signal_claim_free(&claims[at], tick_handler, at == 0);
    fine_signal = claims_needed > 1 ? claims[0].number : 0;
    cpu_signal = claims[claims_needed - 1].number;
    return claimed;
}

static void release_signals(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) pf2c_signal_release(&claims[at]);
}

static bool create_timer(pf2c_native_thread *native, pf2c_timer *timer, clockid_t clock, int signal) {
    if (pf2c_os_create_timer(timer, clock, native->tid, signal, TAG | (int)native->index)) return true;
    native->state.is_untimed = true;
    pf2c_sampler_flag(native->state.sampler, PF2C_NOTICE_NO_TIMER);
    return false;
}

static void start_cpu_timer(pf2c_native_thread *native) {
    pf2c_native_thread_state *state = &native->state;
    /* The first tick gives it the period that it should have, or turns it off. */
    clockid_t clock = (state->sampler->is_fine ? pf2c_os_cpu_clock : pf2c_os_ticked_clock)(native->tid);
    if (create_timer(native, &state->cpu_timer, clock, cpu_signal)) {
        pf2c_os_set_timer(&state->cpu_timer, PF2C_EVERY_KERNEL_TICK, PF2C_EVERY_KERNEL_TICK);
    }
}

/* Setting a timer and delivering its signal take microseconds, so ticks near the start of a burst would be missed or
 * pile up there. When one is that close, both it and the thread are held back by the same short while. */
static int64_t set_fine_timer(pf2c_native_thread_state *state, int64_t due, int64_t period, int64_t now) {
    int64_t delay = due < now + SIGNAL_LATENCY ? 2 * SIGNAL_LATENCY : 0;
    state->fine_due = due + delay;
    pf2c_os_set_timer_at(&state->fine_timer, state->fine_due, period);
    int64_t release = pf2c_clock_now() + delay;
    while (delay && pf2c_clock_now() < release) continue;
    return release;
}

int64_t pf2c_native_threads_start_fine_timer(pf2c_native_thread *native, int64_t now) {
    pf2c_native_thread_state *state = &native->state;
    if (!state->sampler->is_fine || state->is_untimed) return now;
    int64_t period = state->fine_timer.period;
    if (!state->fine_timer.exists) {
        state->fine_signal = fine_signal;
        if (!create_timer(native, &state->fine_timer, CLOCK_MONOTONIC, state->fine_signal)) return now;
        period = pf2c_meter_dense_period(&state->throttle, state->sampler->cadence.period, state->sampler->density);
        pf2c_meter_inherit_bursts(&state->meter, &state->sampler->cadence);
        now = pf2c_clock_now();
    } else {
        state->waits_briefly = now - state->released_at < SHORTEST_SLEEP;
        if (state->waits_briefly) return now;
    }
    /* A random phase gives a thread that lives for less than a period a fair chance to be seen. It is drawn again after
     * a sleep: the kernel ends one a little early to share another timer's interrupt, so the thread may be in step with
     * this timer, which would then favour one part of each burst. */
    uint64_t random = (uint64_t)now;
    return set_fine_timer(state, now - SIGNAL_LATENCY + pf2c_random_below(&random, period), period, now);
}

bool pf2c_native_threads_create_look_timer(pf2c_native_thread *native) {
    pid_t observer = pf2c_observer_id();
    return observer && !native->state.is_untimed &&
           pf2c_os_create_timer(&native->state.looks.timer, CLOCK_MONOTONIC, observer, cpu_signal,
                                TAG | (int)native->index);
}

int pf2c_native_threads_fine_signal(void) {
    return fine_signal;
}

static void delete_timers(pf2c_native_thread *native) {
    pf2c_os_delete_timer(&native->state.cpu_timer);
    pf2c_os_delete_timer(&native->state.fine_timer);
    pf2c_os_delete_timer(&native->state.looks.timer);
    native->state.looks = (pf2c_looks){0};
}

void pf2c_native_threads_each(void (*visit)(pf2c_native_thread *)) {
    pf2c_native_thread *native = NULL;
    for (uint32_t index = 0; (native = pf2c_slab_at(&slab, index)); index++) {
        pf2c_spin_lock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
        if (native->tid) visit(native);
        pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    }
}

static void empty(pf2c_native_thread *native) {
    delete_timers(native);
    native->tid = 0;
    native->holds_gvl = false;
    native->thread = NULL;
    native->state = (pf2c_native_thread_state){0};
}

bool pf2c_native_threads_open(const pf2c_sampler *sampler, pf2c_signal_handler handler, pf2c_error *error) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    claims_needed = sampler->is_fine ? 2 : 1;
    tick_handler = handler;
    pf2c_signal_avoid_blocked();
    bool claimed = claim_signals();
    if (!claimed) release_signals();
    if (claimed && !sampler->is_fine) pf2c_observer_start(cpu_signal);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return claimed || pf2c_error_set(error, "SIGPROF and the real-time signals are all in use");
}

void pf2c_native_threads_close(bool is_child) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    /* A child has none of the timers, and none of the threads that may hold these locks. */
    pf2c_native_thread *native = NULL;
    for (uint32_t index = 0; is_child && (native = pf2c_slab_at(&slab, index)); index++)
        *native = (pf2c_native_thread){.index = index};
    pf2c_native_threads_each(empty);
    pf2c_slab_give_all(&slab);
    pf2c_observer_stop(is_child);
    release_signals();
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

pf2c_native_thread *pf2c_native_threads_add(pid_t tid) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    uint32_t index = 0;
    pf2c_native_thread *native = pf2c_is_sampling ? pf2c_slab_take(&slab, sizeof *native, &index) : NULL;
    if (native) {
        pf2c_spin_lock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
        native->state = (pf2c_native_thread_state){.sampler = pf2c_current_sampler};
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    if (!native) return NULL;

    native->index = index;
    native->tid = tid;
    native->state.meter.cpu_at_start = pf2c_clock_read(pf2c_os_cpu_clock(tid));
    start_cpu_timer(native);
    return native;
}

void pf2c_native_threads_remove(pf2c_native_thread *native) {
    uint32_t epoch = slab.epoch, index = native->index;
    pf2c_native_thread_state *state = &native->state;
    if (state->fine_timer.exists) {
        pf2c_meter_gvl_released(&state->meter, pf2c_clock_now(), state->fine_timer.period);
        pf2c_meter_bequeath_bursts(&state->meter, &state->sampler->cadence);
    }
    empty(native);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    pf2c_lock(PF2C_LOCK_REGISTRY);
    /* A recording that stopped in between has taken every slot back already. */
    if (slab.epoch == epoch) pf2c_slab_give(&slab, index);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

static void restart_timers(pf2c_native_thread *native) {
    delete_timers(native);
    start_cpu_timer(native);
    /* Without the GVL it has the old signal blocked, not the new one: it starts that timer itself, later. */
    if (native->holds_gvl) pf2c_native_threads_start_fine_timer(native, pf2c_clock_now());
}

static void move_off(pf2c_signal_claim *claim) {
    pf2c_signal_claim old = *claim;
    pf2c_signal_avoid(old.number);
    claim->number = 0;
    (void)claim_signals(); /* with none free the timers fail, and are counted */
    pf2c_native_threads_each(restart_timers);
    pf2c_observer_change_signal(cpu_signal);
    pf2c_signal_release(&old);
}

void pf2c_native_threads_vacate_signal(int number) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_signal_avoid(number);
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) {
        if (number && claims[at].number == number) move_off(&claims[at]);
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

bool pf2c_native_threads_vacate_stolen_signals(void) {
    bool has_moved = false;
    pf2c_lock(PF2C_LOCK_REGISTRY);
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) {
        if (!claims[at].number || pf2c_signal_is_held(&claims[at])) continue;
        move_off(&claims[at]);
        has_moved = true;
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return has_moved;
}
