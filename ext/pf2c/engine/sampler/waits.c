#include "engine/sampler/waits.h"

#include "engine/cruby/vm.h"
#include "engine/sampler/cpu_waits.h"
#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/holds.h"
#include "engine/sampler/records.h"

/* An idle thread has fewer, and one in a framework's request far more. */
enum { SHALLOW_FRAMES = 32 };

/* The blocked part of the wait since it was last accounted for, then the part spent waiting for the GVL, then that
 * spent waiting for a core. */
typedef struct {
    pf2c_event parts[3];
    int64_t blocked_credit;
    int64_t gvl_credit;
} wait_account;

typedef struct {
    int64_t blocked;
    int64_t queued;
} wait_lengths;

static wait_lengths lengths_of(pf2c_ruby_thread *thread, int64_t now) {
    const pf2c_thread_sampling *sampling = &thread->sampling;
    int64_t ready_at = thread->ready_at;
    if (!ready_at || ready_at > now) ready_at = now;
    if (ready_at < sampling->wait_start) ready_at = sampling->wait_start;
    bool is_own = sampling->has_begun && !pf2c_fiber_waits_cover(thread);
    return (wait_lengths){is_own ? ready_at - sampling->wait_start : 0, now - ready_at};
}

static wait_account account_for(pf2c_ruby_thread *thread, int64_t now) {
    const pf2c_thread_sampling *sampling = &thread->sampling;
    wait_lengths lengths = lengths_of(thread, now);
    int64_t ready_at = now - lengths.queued;
    wait_account account = {.blocked_credit = sampling->blocked_credit, .gvl_credit = sampling->gvl_credit};
    int64_t period = thread->sampler->cadence.period;
    int64_t blocked = pf2c_meter_wait(&account.blocked_credit, period, lengths.blocked);
    int64_t queued = pf2c_meter_wait(&account.gvl_credit, period, lengths.queued);
    account.parts[0] = (pf2c_event){thread, ready_at, {0, blocked}, PF2C_STATE_BLOCKED, PF2C_LEAF_NONE};
    account.parts[1] = (pf2c_event){thread, now, {0, queued}, PF2C_STATE_WAITING_FOR_GVL, PF2C_LEAF_GVL_WAIT};
    account.parts[2] = (pf2c_event){thread, now, {0, 0}, PF2C_STATE_RUNNING_WITHOUT_GVL, PF2C_LEAF_CPU_WAIT};
    for (pf2c_event *part = account.parts; part < account.parts + PF2C_COUNT_OF(account.parts); part++)
        part->lock = pf2c_holds_awaited(thread, part->state);
    return account;
}

static int64_t length_of(const wait_account *account) {
    return account->parts[0].weight.wall + account->parts[1].weight.wall + account->parts[2].weight.wall;
}

/* A thread that is woken needs a core before any hook can run on it, so that time is at the end of its wait. */
static void move_to_cpu_wait(wait_account *account, int64_t time) {
    pf2c_event *blocked = &account->parts[0], *queued = &account->parts[1];
    int64_t from_queued = time < queued->weight.wall ? time : queued->weight.wall;
    queued->weight.wall -= from_queued;
    queued->end -= from_queued;
    blocked->weight.wall -= time - from_queued;
    blocked->end -= time - from_queued;
    account->parts[2].weight.wall = time;
}

/* False, with nothing recorded, if it needs a stack that cannot be taken just now. */
static bool record(const wait_account *account, pf2c_walk walk, bool *has_stack) {
    for (size_t at = 0; at < PF2C_COUNT_OF(account->parts); at++) {
        const pf2c_event *part = &account->parts[at];
        if (part->weight.wall == 0) continue;
        if (*has_stack) {
            pf2c_records_push(PF2C_RECORD_SAME_STACK, part, NULL);
        } else if (pf2c_records_take_stack(part, walk, NULL)) {
            *has_stack = part->thread->sampling.has_recorded_stack;
        } else {
            return false;
        }
    }
    return true;
}

static void close_account(pf2c_ruby_thread *thread, const wait_account *account, bool recorded) {
    if (!recorded) pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, (pf2c_weight){0, length_of(account)});
    thread->sampling.wait_start = account->parts[2].end;
    thread->sampling.blocked_credit = account->blocked_credit;
    thread->sampling.gvl_credit = account->gvl_credit;
}

/* Most waits are short, and only use up some credit. */
static bool is_passed_over(pf2c_ruby_thread *thread, int64_t now) {
    pf2c_thread_sampling *sampling = &thread->sampling;
    wait_lengths lengths = lengths_of(thread, now);
    if (lengths.blocked > sampling->blocked_credit || lengths.queued > sampling->gvl_credit) return false;
    if (lengths.blocked < 0 || lengths.queued < 0) return false;
    sampling->blocked_credit -= lengths.blocked;
    sampling->gvl_credit -= lengths.queued;
    sampling->wait_start = now;
    return true;
}

void pf2c_waits_end(pf2c_native_thread *native, pf2c_ruby_thread *thread, int64_t now) {
    if (is_passed_over(thread, now)) return;
    wait_account account = account_for(thread, now);
    bool is_short = now - thread->sampling.wait_start < thread->sampler->cadence.period;
    move_to_cpu_wait(&account, pf2c_cpu_waits_in_wait(native, length_of(&account), is_short, now));
    bool has_stack = false;
    pf2c_walk walk = {.is_shallow = pf2c_vm_depth(thread->value) < SHALLOW_FRAMES};
    close_account(thread, &account, record(&account, walk, &has_stack));
    if (has_stack) pf2c_sampler_count_cost(thread->sampler, now);
}

/* False if it is not known to be waiting. */
static bool report(pf2c_ruby_thread *thread, uint32_t generation, bool final) {
    pf2c_thread_sampling *sampling = &thread->sampling;
    if (!thread->value || sampling->holds_gvl || (!sampling->has_begun && !thread->ready_at)) return false;

    /* Its lock keeps the thread from taking the GVL. But it may never have given that up (see engine/sampler/ticks.c),
     * so the stack counts only if its clock stands still. A final report comes from the GVL's holder. */
    pf2c_native_thread *native = thread->native;
    bool is_on_native = native && native->thread == thread;
    pf2c_walk walk = {.position.still_clock = is_on_native && !final ? pf2c_os_cpu_clock(native->tid) : 0};
    wait_account account = account_for(thread, pf2c_clock_now());
    bool has_stack =
        sampling->parked_generation == generation && sampling->has_recorded_stack && !thread->drained.has_lost_stack;
    bool recorded = record(&account, walk, &has_stack);
    if (recorded || final) close_account(thread, &account, recorded);
    if (has_stack) sampling->parked_generation = generation;
    return recorded;
}

bool pf2c_waits_report(pf2c_sampler *sampler, uint32_t *next, bool final) {
    for (pf2c_ruby_thread *thread = NULL; sampler->settings.records_wall && (thread = pf2c_threads_at(*next));) {
        ++*next;
        if (final) pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
        if (!final && !pf2c_spin_try(&thread->lock, PF2C_LOCK_THREAD, 1)) continue;
        pf2c_open_hold open = {0};
        if (report(thread, sampler->recording->generation, final))
            open = pf2c_holds_find_open(thread, pf2c_clock_now());
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
        pf2c_holds_record_open(&open);
        if (pf2c_sampler_ring_passes(sampler, 1)) return false;
    }
    return true;
}

bool pf2c_waits_poll_stall(pf2c_native_thread *native, int64_t elapsed) {
    /* Most polls find it running, and must not get in its way: take no lock until its clock stands still. */
    pf2c_ruby_thread *thread = native->thread;
    if (!thread || !native->holds_gvl) return false;
    clockid_t clock = pf2c_os_cpu_clock(native->tid);
    int64_t cpu = pf2c_clock_read(clock);
    if (pf2c_clock_read(clock) != cpu) return false;
    /* It may only be waiting for a CPU, often the one that this thread has just taken. Counting that would favour long
     * bursts. */
    if (pf2c_os_is_runnable(native->tid) || !pf2c_spin_try(&native->lock, PF2C_LOCK_NATIVE_THREAD, 1)) return false;

    if (native->thread == thread && native->holds_gvl && pf2c_spin_try(&thread->lock, PF2C_LOCK_THREAD, 1)) {
        pf2c_event event = {thread, pf2c_clock_now(), {0, elapsed}, PF2C_STATE_RUNNING, PF2C_LEAF_NONE};
        if (thread->value && pf2c_records_take_stack(
                                 &event, (pf2c_walk){.position.still_clock = pf2c_os_cpu_clock(native->tid)}, NULL)) {
            pf2c_meter_stall(&native->state.meter, elapsed);
        }
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    }
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    return true;
}
