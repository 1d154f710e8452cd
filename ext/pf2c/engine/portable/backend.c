#include "engine/portable/backend.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/random.h"
#include "engine/cruby/vm.h"
#include "engine/portable/sender.h"
#include "engine/portable/ticker.h"
#include "engine/sampler/records.h"
#include "engine/sampler/samples.h"

enum {
    ASLEEP_SHARE = 4, /* a thread that has run for under a quarter of the time */
    STEPS_TO_JUDGE = 3,
    WAIT_PER_READING = 20,
};
static const int64_t LONGEST_DELIVERY = 50 * PF2C_MICROSECOND;
static const int64_t USUAL_STEP = 10 * PF2C_MILLISECOND;

/* Where the CPU clock steps it is slow to read too, and says little of a short call. So it is read only around C calls,
 * and no sooner than this after the last reading. */
static int64_t least_time_between_readings;

static pf2c_weight read_own_clocks(int64_t now) {
    return (pf2c_weight){pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID), now};
}

static pf2c_weight read_clocks_of(const pf2c_native_thread *native, int64_t now) {
    int64_t cpu = pf2c_clock_read(pf2c_os_cpu_clock(native->tid));
    return (pf2c_weight){cpu ? cpu : PF2C_UNREAD, now};
}

/* `unread` is the time that has passed without a reading. */
static pf2c_weight read_in_hook(const pf2c_native_thread_state *state, int64_t unread, int64_t now) {
    bool is_worth_it = state->portable.is_in_c && unread >= least_time_between_readings;
    return is_worth_it || !state->sampler->clock_steps ? read_own_clocks(now) : (pf2c_weight){PF2C_UNREAD, now};
}

/* Relaxed: the lock orders the writers, and the ticker only guesses from these. */
static void note_change(pf2c_tick_target *target, unsigned ticks_asleep) {
    atomic_store_explicit(&target->ticks_asleep, ticks_asleep, memory_order_relaxed);
    unsigned changes = atomic_load_explicit(&target->changes, memory_order_relaxed);
    atomic_store_explicit(&target->changes, changes + 1, memory_order_relaxed);
}

/* How many ticks in a row have found the GVL's holder asleep, with this one. A thread that has had no core has used
 * little CPU time too, but it gets its tick late. */
static unsigned count_ticks_asleep(const pf2c_tick *tick, pf2c_weight clocks) {
    pf2c_portable_state *state = &tick->native->state.portable;
    int64_t elapsed = clocks.wall - state->last_busy.wall;
    if (!state->meter.unbroken || clocks.cpu - state->last_busy.cpu >= elapsed / ASLEEP_SHARE ||
        clocks.wall - tick->native->target.sent_at >= elapsed / ASLEEP_SHARE) {
        state->last_busy = clocks;
        return 0;
    }
    if (tick->sampler->clock_steps && elapsed < STEPS_TO_JUDGE * USUAL_STEP) return 0;
    if (!tick->sampler->clock_steps) state->last_busy = clocks;
    return tick->native->target.ticks_asleep + 1;
}

static pf2c_weight weigh(pf2c_native_thread *native, pf2c_weight clocks) {
    pf2c_sampler *sampler = native->state.sampler;
    const pf2c_tick_target *target = &native->target;
    pf2c_tick_timing timing = {target->period, clocks.wall - target->sent_at, sampler->clock_steps};
    pf2c_weight weight = pf2c_portable_meter_tick(&native->state.portable.meter, &sampler->cadence, clocks, timing);
    pf2c_sampler_count(&sampler->busy_time, weight.wall);
    return weight;
}

static void sample_holder(const pf2c_tick *tick, pf2c_weight clocks) {
    note_change(&tick->native->target, count_ticks_asleep(tick, clocks));
    pf2c_samples_with_gvl(tick, weigh(tick->native, clocks));
}

static void sample_waiter(const pf2c_tick *tick, pf2c_weight clocks) {
    pf2c_native_thread *native = tick->native;
    /* Such a clock often steps just as a thread goes to sleep or wakes. */
    if (tick->sampler->clock_steps) clocks.cpu = PF2C_UNREAD;
    int64_t cpu = pf2c_portable_meter_without_gvl(&native->state.portable.meter, clocks);
    note_change(&native->target, cpu < native->target.period / ASLEEP_SHARE ? native->target.ticks_asleep + 1 : 0);
    if (!pf2c_samples_without_gvl(tick, cpu)) return;
    pf2c_portable_meter_kept(&native->state.portable.meter);
    native->target.reach = PF2C_HOLDS_GVL;
}

static bool has_come_too_soon(const pf2c_native_thread *native) {
    return native->state.sampler->clock_steps && !native->holds_gvl &&
           native->target.sent_at - native->target.released_at < PF2C_AIM_AHEAD_TIME;
}

static void sample(pf2c_native_thread *native, ucontext_t *context) {
    pf2c_ruby_thread *thread = native->thread;
    if (!pf2c_is_sampling || !thread || has_come_too_soon(native) || !pf2c_spin_try(&thread->lock, PF2C_LOCK_THREAD, 1))
        return;
    /* An M:N thread may have ended, or gone on to another native thread. */
    if (thread->value && thread->native == native) {
        pf2c_weight clocks = read_own_clocks(pf2c_clock_now());
        pf2c_tick tick = {native->state.sampler, native, thread, context, pf2c_clock_now()};
        (native->holds_gvl ? sample_holder : sample_waiter)(&tick, clocks);
        pf2c_ticker_set_period(pf2c_samples_next_period(&tick, pf2c_samples_count_cost(&tick, clocks.cpu)));
    } else {
        native->target.reach = PF2C_OUT_OF_REACH;
    }
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

PF2C_ALIGNS_STACK static void on_tick(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    pf2c_native_thread *native = pf2c_sender_receive();
    if (native) {
        /* A tick that finds a lock held gives way; the clocks keep its time for later ones. */
        if (pf2c_spin_try(&native->lock, PF2C_LOCK_NATIVE_THREAD, 1)) {
            sample(native, context);
            pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
        } else {
            native->has_dropped_tick = true;
        }
        native->target.handled_at = pf2c_clock_now();
        native->target.is_pending = false;
    }
    /* A tick carries no mark, so only a signal from another process is sure not to be one. */
    if (number != SIGURG && info->si_code == SI_USER && info->si_pid && info->si_pid != getpid())
        pf2c_signal_pass_on(number, on_tick);
    errno = saved_errno;
}

/* SIGURG comes first since it is ignored by default. A SIGPROF that is pending when C code calls exec would kill the
 * new program. */
static bool claim_signals(const pf2c_sampler *sampler, pf2c_signal_claim *claims, pf2c_error *error) {
    bool claimed = claims->number || pf2c_signal_claim_one(claims, on_tick, SIGURG) ||
                   pf2c_signal_claim_free(claims, on_tick, true);
    pf2c_sender_use_signal(claims->number);
    return claimed || pf2c_error_set(error, "SIGURG, SIGPROF and any real-time signals are all in use");
}

static void follow_signal(pf2c_native_thread *native) {
    pf2c_sender_narrow(native, native->target.reach);
    if (pf2c_sender_has_signal()) return;
    native->state.is_untimed = true;
    pf2c_sampler_flag(native->state.sampler, PF2C_NOTICE_NO_SIGNAL);
}

static void follow_signals(void) {
    pf2c_native_threads_each(follow_signal);
}

static int64_t time_a_reading(void) {
    int64_t least = INT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        int64_t start = pf2c_clock_now();
        (void)read_own_clocks(start);
        int64_t took = pf2c_clock_now() - start;
        if (took < least) least = took;
    }
    return least;
}

static bool start(pf2c_sampler *sampler, pf2c_error *error) {
    if (sampler->clock_steps) least_time_between_readings = WAIT_PER_READING * time_a_reading();
    return (pf2c_sender_prepare() && pf2c_ticker_start(sampler)) ||
           pf2c_error_from_errno(error, "cannot start the profiler's thread");
}

static void add(pf2c_native_thread *native) {
    int64_t now = pf2c_clock_now();
    uint64_t random = (uint64_t)now;
    /* A thread from before the recording may be in a C call. Random credit gives a short one a fair chance. */
    native->state.portable =
        (pf2c_portable_state){.meter = pf2c_portable_meter_new(read_clocks_of(native, now)),
                              .is_in_c = true,
                              .credit = pf2c_random_below(&random, native->state.sampler->cadence.period)};
    native->state.is_untimed = !pf2c_sender_has_signal();
}

static void remove_thread(pf2c_native_thread *native) {
    pf2c_sender_narrow(native, PF2C_OUT_OF_REACH);
}

/* The thread has used CPU time since it released the GVL, and its stack is still that of the call. */
static void record_call(pf2c_native_thread *native, pf2c_weight clocks) {
    pf2c_sampler *sampler = native->state.sampler;
    pf2c_ruby_thread *thread = native->thread;
    int64_t used = pf2c_portable_meter_without_gvl(&native->state.portable.meter, clocks);
    int64_t cpu = pf2c_meter_wait(&native->state.portable.credit, sampler->cadence.period, used);
    if (!cpu || !thread->sampling.has_begun) return;

    /* That part of its wait counts as running. */
    int64_t start = thread->sampling.wait_start, ready_at = thread->ready_at;
    int64_t waited = (ready_at ? ready_at : clocks.wall) - start;
    int64_t wall = cpu < waited ? cpu : waited;
    if (wall < 0 || !sampler->settings.records_wall) wall = 0;
    pf2c_event event = {thread, wall ? start + wall : clocks.wall, {cpu, wall}, PF2C_STATE_RUNNING_WITHOUT_GVL};
    if (!pf2c_records_take_stack(&event, (pf2c_walk){0}, NULL)) pf2c_records_defer(&event, NULL);
    thread->sampling.wait_start += wall;
    pf2c_sampler_count(&sampler->busy_time, cpu);
}

static void record_remainder(pf2c_native_thread *native, int64_t now) {
    pf2c_portable_state *state = &native->state.portable;
    pf2c_weight clocks = read_clocks_of(native, now);
    pf2c_samples_remainder(native,
                           pf2c_portable_meter_remainder(&state->meter, &native->state.sampler->cadence, clocks), now);
    if (native->holds_gvl || !state->is_in_c || native->thread->native != native) return;
    record_call(native, clocks);
    pf2c_records_flush_deferred(native->thread, now);
}

static void end_wait(pf2c_native_thread *native, int64_t now) {
    pf2c_portable_meter *meter = &native->state.portable.meter;
    pf2c_weight clocks = read_in_hook(&native->state, now - meter->last_read.wall, now);
    if (native->state.portable.is_in_c || !native->state.sampler->clock_steps) record_call(native, clocks);
    pf2c_portable_meter_taken(meter, clocks);
}

static void take_gvl(pf2c_native_thread *native, int64_t now, bool has_waited) {
    note_change(&native->target, 0);
    native->state.portable.is_in_c = false;
    native->target.reach = native->state.is_untimed ? PF2C_OUT_OF_REACH : PF2C_HOLDS_GVL;
}

static void adopt_holder(pf2c_native_thread *native, pthread_t thread, int64_t now) {
    native->target.thread = thread;
    pf2c_portable_meter_taken(&native->state.portable.meter, read_clocks_of(native, now));
    take_gvl(native, now, false);
}

/* A hold that is shorter than a signal takes to arrive is met by no tick, and its time would go to longer ones. So a
 * tick that has only just found the thread in a hook is recorded at the release. */
static void record_dropped_tick(pf2c_native_thread *native, pf2c_weight clocks) {
    if (!atomic_load_explicit(&native->has_dropped_tick, memory_order_relaxed)) return;
    native->has_dropped_tick = false;
    /* A crowded kernel tends to switch a thread out as it reads its CPU clock, and a tick then waits for it here. */
    int64_t sent_at = native->target.sent_at;
    if (pf2c_clock_now() - (sent_at < clocks.wall ? sent_at : clocks.wall) > LONGEST_DELIVERY) return;
    pf2c_event event = {native->thread, clocks.wall, weigh(native, clocks), PF2C_STATE_RUNNING};
    if (!pf2c_records_take_stack(&event, (pf2c_walk){0}, NULL)) pf2c_records_defer(&event, NULL);
}

static void release_gvl(pf2c_native_thread *native, int64_t now) {
    pf2c_portable_state *state = &native->state.portable;
    state->is_in_c = pf2c_vm_is_in_blocking_region();
    int64_t outside_calls = state->meter.outside_calls + now - state->meter.at.wall;
    pf2c_weight clocks = read_in_hook(&native->state, outside_calls, now);
    pf2c_sender_narrow(native, state->is_in_c || native->state.is_untimed ? PF2C_OUT_OF_REACH : PF2C_WAITS_IN_VM);
    note_change(&native->target, 0);
    atomic_store_explicit(&native->target.released_at, now, memory_order_relaxed);
    /* Two releases in a row mean that an interrupt made it keep the GVL the first time. */
    pf2c_portable_meter_kept(&state->meter);
    /* Where ticks are sent ahead, this one would have been the wait's. */
    if (!native->state.sampler->clock_steps) record_dropped_tick(native, clocks);
    pf2c_portable_meter_released(&state->meter, clocks);
}

static void begin_stretch(pf2c_native_thread *native) {
    pf2c_ticker_hurry();
}

const pf2c_backend pf2c_portable_backend = {.claim_signals = claim_signals,
                                            .follow_signals = follow_signals,
                                            .start = start,
                                            .stop = pf2c_ticker_stop,
                                            .add = add,
                                            .remove = remove_thread,
                                            .record_remainder = record_remainder,
                                            .adopt_holder = adopt_holder,
                                            .arrive = pf2c_sender_enroll,
                                            .end_wait = end_wait,
                                            .take_gvl = take_gvl,
                                            .release_gvl = release_gvl,
                                            .begin_stretch = begin_stretch};
