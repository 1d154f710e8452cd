#include "engine/portable/ticker.h"

#include "core/base/random.h"
#include "engine/cruby/facts.h"
#include "engine/os/own_calls.h"
#include "engine/portable/sender.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/records.h"

static const int64_t HURRIED_PERIOD = 400 * PF2C_MICROSECOND;
static const int64_t HURRY_TIME = 10 * PF2C_MILLISECOND;
static const int64_t IDLE_TIME = PF2C_SECOND;
static const int64_t LONGEST_GAP = 8 * PF2C_MILLISECOND; /* that dropping late ticks may leave */
static const int64_t HARMLESS_LATENESS = 100 * PF2C_MICROSECOND;
static const int64_t LONGEST_START = 100 * PF2C_MILLISECOND;
enum { LONGEST_GAP_PERIODS = 4, MOST_DOUBLINGS = 16 };

static struct {
    pthread_t thread;
    pf2c_sampler *sampler; /* NULL while there is no thread */
    bool may_schedule;
    atomic_bool must_end;
    _Atomic int64_t period;
    _Atomic int64_t hurried_at;
    pf2c_wakeup wakeup;
    pf2c_wakeup has_started;

    /* The thread's own. */
    pid_t tid;
    bool sees_states; /* the system says whether a thread sleeps */
    int64_t held_at;  /* when a tick last found a GVL held */
    int64_t ticked_at;
    int64_t usual_lateness; /* a quarter of its wakings are less late */
} ticker;

/* Of the thread if the system says, and else of all but the ticker. */
static int64_t cpu_time_around(const pf2c_native_thread *native) {
    int64_t cpu = pf2c_clock_read(pf2c_os_cpu_clock(native->tid));
    return cpu ? cpu : pf2c_clock_read(CLOCK_PROCESS_CPUTIME_ID) - pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Whether a thread that is thought to sleep may be running after all. The CPU time may be other threads', so each tick
 * that finds it asleep doubles what the next one waits for. A call that starts afresh after EINTR then ends too. */
static bool seems_awake(pf2c_native_thread *native, int64_t period) {
    pf2c_tick_target *target = &native->target;
    int64_t cpu = cpu_time_around(native);
    unsigned changes = target->changes, doublings = target->ticks_asleep;
    if (target->watched_changes != changes) target->watched_from = cpu;
    target->watched_changes = changes;
    return cpu - target->watched_from >= period / 2 << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
}

static bool is_runnable(const pf2c_native_thread *native) {
    clockid_t clock = pf2c_os_cpu_clock(native->tid);
    if (!ticker.sampler->clock_steps) {
        int64_t cpu = pf2c_clock_read(clock);
        if (pf2c_clock_read(clock) != cpu) return true;
    }
    return pf2c_os_is_runnable(native->tid);
}

/* A system that does not say, as after a chroot, calls no thread runnable: not even this one. */
static bool still_sees_states(void) {
    ticker.sees_states = pf2c_os_is_runnable(ticker.tid);
    return ticker.sees_states;
}

/* Only the thread's own clock, and one that does not step, can show that it stood still while its stack was read. */
static bool can_watch(const pf2c_native_thread *native) {
    return !ticker.sampler->clock_steps && pf2c_clock_read(pf2c_os_cpu_clock(native->tid));
}

/* `has_stack` takes the thread to be in the sleep that its last tick found. */
static void record_stall(pf2c_native_thread *native, int64_t period, bool has_stack) {
    pf2c_event event = {native->thread, pf2c_clock_now(), {0, period}, PF2C_STATE_RUNNING};
    pf2c_walk walk = {.position.still_clock = pf2c_os_cpu_clock(native->tid)};
    if (!ticker.sampler->settings.records_wall) {
        /* Only the meter needs to know. */
    } else if (has_stack && event.thread->sampling.has_recorded_stack) {
        pf2c_records_push(PF2C_RECORD_SAME_STACK, &event, NULL);
    } else if (has_stack || ticker.sampler->clock_steps) {
        pf2c_records_lose(event.thread, PF2C_LOSS_NO_STACK, event.weight);
    } else if (!pf2c_records_take_stack(&event, walk, NULL)) {
        return;
    }
    pf2c_portable_meter_stall(&native->state.portable.meter, period);
}

/* Nothing is counted if the thread has had a hook or a tick since `changes` was read. */
static void count_stall(pf2c_native_thread *native, unsigned changes, int64_t period, bool has_stack) {
    if (!pf2c_spin_try(&native->lock, PF2C_LOCK_NATIVE_THREAD, 1)) return;
    pf2c_ruby_thread *thread = native->thread;
    if (pf2c_is_sampling && thread && native->holds_gvl && native->target.changes == changes &&
        pf2c_spin_try(&thread->lock, PF2C_LOCK_THREAD, 1)) {
        if (thread->value) record_stall(native, period, has_stack);
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    }
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
}

/* It holds the GVL, or may do so by the time that a signal arrives. */
static void tick_thread(pf2c_native_thread *native, int64_t period, bool aims_ahead) {
    pf2c_tick_target *target = &native->target;
    unsigned changes = target->changes;
    bool may_sleep = ticker.sees_states && !is_runnable(native);
    pf2c_reach reach = target->reach;
    if (reach != PF2C_HOLDS_GVL) {
        if (aims_ahead && reach == PF2C_WAITS_IN_VM) pf2c_sender_send(native, reach, period);
        return;
    }
    ticker.held_at = ticker.ticked_at;
    if (may_sleep && target->changes == changes && still_sees_states()) {
        count_stall(native, changes, period, false);
    } else if (!ticker.sees_states && target->ticks_asleep && !seems_awake(native, period)) {
        count_stall(native, changes, period, !can_watch(native));
    } else {
        pf2c_sender_send(native, reach, period);
    }
}

static void tick_last_holder(pf2c_native_thread *native, int64_t period) {
    /* Under gVisor a signal takes so long that the start of each short run would never be met. So a thread that has
     * only just begun to wait on the VM's condition variable is signalled too; on Linux that does not end the wait. */
    bool aims_ahead = ticker.sampler->clock_steps && ticker.sees_states &&
                      ticker.ticked_at - native->target.released_at < PF2C_AIM_AHEAD_TIME;
    pf2c_reach reach = native->target.reach;
    if (reach == PF2C_HOLDS_GVL || aims_ahead) {
        tick_thread(native, period, aims_ahead);
    } else if (reach == PF2C_WAITS_IN_VM && seems_awake(native, period)) {
        /* No thread has taken the GVL from it, so it may have kept it: see pf2c_samples_without_gvl. */
        pf2c_sender_send(native, reach, period);
    }
}

static void tick(int64_t period) {
    pf2c_native_thread *last = pf2c_gvl_hooks_last_holder(), *native = NULL;
    if (last) tick_last_holder(last, period);
    for (uint32_t index = 0; pf2c_vm.has_ractors && (native = pf2c_native_threads_at(index)); index++) {
        if (native != last && native->target.reach == PF2C_HOLDS_GVL) tick_thread(native, period, false);
    }
}

static bool is_hurried(int64_t now) {
    return now - ticker.hurried_at < HURRY_TIME;
}

static int64_t period_at(int64_t now) {
    int64_t period = ticker.period, asked = ticker.sampler->cadence.period;
    /* A process that mostly waits is sampled more densely, but one that only waits should be left in peace. */
    if (now - ticker.held_at > IDLE_TIME && period < asked) period = asked;
    return is_hurried(now) && period > HURRIED_PERIOD ? HURRIED_PERIOD : period;
}

/* A ticker that had to wait for a core got it at a kernel tick, or when a thread went to sleep. Samples from such
 * moments would favour whatever the program does then. */
static bool is_unusually_late(int64_t lateness) {
    int64_t step = ticker.usual_lateness / 32 + PF2C_MICROSECOND;
    ticker.usual_lateness += lateness > ticker.usual_lateness ? step : -3 * step;
    return lateness > 2 * ticker.usual_lateness + HARMLESS_LATENESS;
}

static void tick_if_in_time(int64_t due, int64_t period, int64_t now) {
    int64_t gap = now - ticker.ticked_at;
    int64_t longest = LONGEST_GAP_PERIODS * period < LONGEST_GAP ? LONGEST_GAP_PERIODS * period : LONGEST_GAP;
    if (is_unusually_late(now - due) && gap < longest && !is_hurried(now)) return;
    ticker.ticked_at = now;
    /* It stands for the ticks that were dropped too. */
    int64_t periods = ((gap < longest ? gap : longest) + period / 2) / period;
    if (pf2c_is_sampling) tick(periods > 1 && !is_hurried(now) ? periods * period : period);
}

static void *run(void *unused) {
    pf2c_own_calls_begin();
    pf2c_os_name_thread("pf2c ticker");
    if (ticker.may_schedule) pf2c_os_prefer_short_turns();
    ticker.tid = pf2c_os_thread_id();
    ticker.sees_states = true;
    ticker.held_at = ticker.ticked_at = ticker.usual_lateness = 0;
    pf2c_os_wake(&ticker.has_started);

    /* Ticks keep to a grid, so that how late one was says nothing about when the next one comes. */
    for (int64_t last = pf2c_clock_now(), hurried_at = 0; !ticker.must_end;) {
        if (hurried_at != ticker.hurried_at) last = hurried_at = ticker.hurried_at;
        int64_t period = period_at(last), now = pf2c_clock_now();
        if (now < last + period) {
            pf2c_os_sleep(&ticker.wakeup, last + period - now);
            continue;
        }
        tick_if_in_time(last + period, period, now);
        last = now - (now - last) % period;
    }
    return NULL;
}

bool pf2c_ticker_start(pf2c_sampler *sampler) {
    ticker.sampler = sampler;
    ticker.may_schedule = pf2c_os_may_schedule();
    ticker.must_end = false;
    ticker.period = sampler->cadence.period;
    ticker.hurried_at = 0;
    ticker.has_started = 0;
    if (!pf2c_os_start_thread(&ticker.thread, run, NULL)) {
        ticker.sampler = NULL;
        return false;
    }
    /* A short recording could be over before a new thread has had a core. */
    pf2c_os_sleep(&ticker.has_started, LONGEST_START);
    return true;
}

void pf2c_ticker_stop(bool is_child) {
    if (ticker.sampler && !is_child) {
        ticker.must_end = true;
        pf2c_os_wake(&ticker.wakeup);
        pthread_join(ticker.thread, NULL);
    }
    ticker.sampler = NULL;
}

void pf2c_ticker_hurry(void) {
    /* At a random phase, or many short recordings would all be sampled at the same points. */
    int64_t now = pf2c_clock_now();
    uint64_t random = (uint64_t)now;
    ticker.hurried_at = now - pf2c_random_below(&random, HURRIED_PERIOD);
    pf2c_os_wake(&ticker.wakeup);
}

void pf2c_ticker_set_period(int64_t period) {
    ticker.period = period;
}
