#include "engine/sampler/native_threads.h"

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/os/signals.h"
#include "engine/sampler/ticks.h"

static const int64_t SHORTEST_SLEEP = 100 * PF2C_MICROSECOND;
static const int64_t SIGNAL_LATENCY = 12 * PF2C_MICROSECOND;

pf2c_slab pf2c_carriers;

/* Under the registry's mutex. The second is for the CPU timer, at fine intervals only. */
static pf2c_signal_claim claims[2];
/* The same numbers, for a carrier that holds only its latch. */
static atomic_int fine_signal;
static atomic_int cpu_signal;

static bool claim_signals(void) {
    size_t needed = pf2c_engine.is_fine ? 2 : 1;
    bool claimed = true;
    for (size_t at = 0; at < needed; at++) {
        claimed &= claims[at].number || pf2c_signal_claim_free(&claims[at], pf2c_ticks_handle, at == 0);
    }
    fine_signal = claims[0].number;
    cpu_signal = claims[needed - 1].number;
    return claimed;
}

static void release_signals(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) pf2c_signal_release(&claims[at]);
}

static bool create_timer(pf2c_carrier *carrier, pf2c_timer *timer, clockid_t clock, int signal) {
    if (pf2c_timer_create(timer, clock, carrier->state.tid, signal, PF2C_CARRIER_TAG | (int)carrier->index))
        return true;
    carrier->state.is_untimed = true;
    pf2c_engine_notice(PF2C_NOTICE_NO_TIMER);
    return false;
}

static void start_cpu_timer(pf2c_carrier *carrier) {
    pf2c_carrier_state *state = &carrier->state;
    /* The first tick gives it the period that it should have, or turns it off. */
    clockid_t clock = pf2c_engine.is_fine ? state->cpu_clock : pf2c_timer_ticked_clock(state->tid);
    if (create_timer(carrier, &state->cpu_timer, clock, cpu_signal)) {
        pf2c_timer_set(&state->cpu_timer, PF2C_EVERY_KERNEL_TICK, PF2C_EVERY_KERNEL_TICK);
    }
}

/* Setting a timer and delivering its signal take microseconds, so ticks near the start of a burst would be missed or
 * pile up there. When one is that close, both it and the thread are held back by the same short while. */
static int64_t set_fine_timer(pf2c_carrier_state *state, int64_t due, int64_t period, int64_t now) {
    int64_t delay = due < now + SIGNAL_LATENCY ? 2 * SIGNAL_LATENCY : 0;
    state->fine_due = due + delay;
    pf2c_timer_set_at(&state->fine_timer, state->fine_due, period);
    int64_t release = pf2c_clock_now() + delay;
    while (delay && pf2c_clock_now() < release) continue;
    return release;
}

int64_t pf2c_carriers_start_fine_timer(pf2c_carrier *carrier, int64_t now) {
    pf2c_carrier_state *state = &carrier->state;
    if (!pf2c_engine.is_fine || state->is_untimed) return now;
    int64_t period = state->fine_timer.period;
    if (!state->fine_timer.exists) {
        state->fine_signal = fine_signal;
        if (!create_timer(carrier, &state->fine_timer, CLOCK_MONOTONIC, state->fine_signal)) return now;
        period = pf2c_engine.cadence.period;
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

int pf2c_carriers_fine_signal(void) {
    return pf2c_engine.is_fine ? fine_signal : 0;
}

static void delete_timers(pf2c_carrier *carrier) {
    pf2c_timer_delete(&carrier->state.cpu_timer);
    pf2c_timer_delete(&carrier->state.fine_timer);
}

static void each_carrier(void (*visit)(pf2c_carrier *)) {
    pf2c_carrier *carrier = NULL;
    for (uint32_t index = 0; (carrier = pf2c_slab_at(&pf2c_carriers, index)); index++) {
        pf2c_latch_take(&carrier->latch);
        if (carrier->state.tid) visit(carrier);
        pf2c_latch_release(&carrier->latch);
    }
}

static void empty(pf2c_carrier *carrier) {
    delete_timers(carrier);
    carrier->thread = NULL;
    carrier->state = (pf2c_carrier_state){0};
}

bool pf2c_carriers_open(pf2c_error *error) {
    pf2c_threads_lock();
    pf2c_signal_avoid_blocked();
    bool claimed = claim_signals();
    if (!claimed) release_signals();
    pf2c_threads_unlock();
    return claimed || pf2c_error_set(error, "SIGPROF and the real-time signals are all in use");
}

void pf2c_carriers_close(void) {
    pf2c_threads_lock();
    each_carrier(empty);
    pf2c_slab_give_all(&pf2c_carriers);
    release_signals();
    pf2c_threads_unlock();
}

void pf2c_carriers_forget(void) {
    pf2c_carrier *carrier = NULL;
    for (uint32_t index = 0; (carrier = pf2c_slab_at(&pf2c_carriers, index)); index++) {
        *carrier = (pf2c_carrier){.index = index};
    }
    pf2c_carriers_close();
}

pf2c_carrier *pf2c_carriers_add(pid_t tid, bool measured_from_start) {
    pf2c_threads_lock();
    uint32_t index = 0;
    pf2c_carrier *carrier = pf2c_engine.active ? pf2c_slab_take(&pf2c_carriers, sizeof *carrier, &index) : NULL;
    if (carrier) pf2c_latch_take(&carrier->latch);
    pf2c_threads_unlock();
    if (!carrier) return NULL;

    carrier->index = index;
    carrier->state = (pf2c_carrier_state){.tid = tid, .cpu_clock = pf2c_timer_cpu_clock(tid)};
    carrier->state.meter.cpu_at_start = pf2c_clock_read(carrier->state.cpu_clock);
    carrier->state.meter.measured_from_start = measured_from_start;
    start_cpu_timer(carrier);
    return carrier;
}

void pf2c_carriers_remove(pf2c_carrier *carrier) {
    uint32_t epoch = pf2c_carriers.epoch;
    empty(carrier);
    pf2c_latch_release(&carrier->latch);
    pf2c_threads_lock();
    /* A recording that stopped in between has taken every slot back already. */
    if (pf2c_carriers.epoch == epoch) pf2c_slab_give(&pf2c_carriers, carrier->index);
    pf2c_threads_unlock();
}

static void restart_timers(pf2c_carrier *carrier) {
    delete_timers(carrier);
    start_cpu_timer(carrier);
    /* Without the GVL it has the old signal blocked, not the new one: it starts that timer itself, later. */
    if (carrier->state.holds_gvl) pf2c_carriers_start_fine_timer(carrier, pf2c_clock_now());
}

static void move_off(pf2c_signal_claim *claim) {
    pf2c_signal_claim old = *claim;
    pf2c_signal_avoid(old.number);
    claim->number = 0;
    (void)claim_signals(); /* with none free the timers fail, and are counted */
    each_carrier(restart_timers);
    pf2c_signal_release(&old);
}

void pf2c_carriers_vacate_signal(int number) {
    pf2c_threads_lock();
    pf2c_signal_avoid(number);
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) {
        if (number && claims[at].number == number) move_off(&claims[at]);
    }
    pf2c_threads_unlock();
}

bool pf2c_carriers_flee_stolen_signals(void) {
    bool fled = false;
    pf2c_threads_lock();
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) {
        if (!claims[at].number || pf2c_signal_is_held(&claims[at])) continue;
        move_off(&claims[at]);
        fled = true;
    }
    pf2c_threads_unlock();
    return fled;
}
