#include "engine/sampler/waits.h"

#include "core/base/clock.h"
#include "engine/os/process_facts.h"
#include "engine/sampler/records.h"

/* The blocked part of the wait since it was last accounted for, then the part spent waiting for the GVL. */
typedef struct {
    pf2c_event parts[2];
    int64_t blocked_credit;
    int64_t gvl_credit;
} wait_account;

static wait_account account_for(pf2c_vm_thread *thread, int64_t now) {
    const pf2c_thread_sampling *sampling = &thread->sampling;
    int64_t ready_at = thread->ready_at;
    if (!ready_at || ready_at > now) ready_at = now;
    if (ready_at < sampling->wait_start) ready_at = sampling->wait_start;

    wait_account account = {.blocked_credit = sampling->blocked_credit, .gvl_credit = sampling->gvl_credit};
    int64_t period = pf2c_engine.cadence.period;
    int64_t blocked =
        pf2c_meter_wait(&account.blocked_credit, period, sampling->has_begun ? ready_at - sampling->wait_start : 0);
    int64_t queued = pf2c_meter_wait(&account.gvl_credit, period, now - ready_at);
    account.parts[0] = (pf2c_event){thread, ready_at, {0, blocked}, PF2C_STATE_BLOCKED, PF2C_LEAF_NONE};
    account.parts[1] = (pf2c_event){thread, now, {0, queued}, PF2C_STATE_WAITING_FOR_GVL, PF2C_LEAF_GVL_WAIT};
    return account;
}

/* False, with nothing recorded, if it needs a stack that cannot be taken just now. */
static bool record(const wait_account *account, pf2c_walk walk, bool *has_stack) {
    for (size_t at = 0; at < PF2C_COUNT_OF(account->parts); at++) {
        const pf2c_event *part = &account->parts[at];
        if (part->weight.wall == 0) continue;
        if (*has_stack) {
            pf2c_records_push(PF2C_RECORD_SAME_STACK, part);
        } else if (pf2c_records_take_stack(part, walk, NULL)) {
            *has_stack = part->thread->sampling.has_recorded_stack;
        } else {
            return false;
        }
    }
    return true;
}

static void close_account(pf2c_vm_thread *thread, const wait_account *account, bool recorded) {
    if (!recorded) {
        pf2c_weight weight = {0, account->parts[0].weight.wall + account->parts[1].weight.wall};
        pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, weight);
    }
    thread->sampling.wait_start = account->parts[1].end;
    thread->sampling.blocked_credit = account->blocked_credit;
    thread->sampling.gvl_credit = account->gvl_credit;
}

void pf2c_waits_end(pf2c_vm_thread *thread, int64_t now) {
    wait_account account = account_for(thread, now);
    bool has_stack = false;
    close_account(thread, &account, record(&account, (pf2c_walk){0}, &has_stack));
    if (has_stack) pf2c_engine_count_cost(now);
}

static void report_latched(pf2c_vm_thread *thread, uint32_t generation, bool final) {
    pf2c_thread_sampling *sampling = &thread->sampling;
    if (!thread->value || sampling->holds_gvl || (!sampling->has_begun && !thread->ready_at)) return;

    /* The latch keeps it from taking the GVL, unless it never gave it up (see engine/sampler/ticks.c): so check that it
     * is still. At the end the caller holds the GVL itself. */
    pf2c_carrier *carrier = sampling->carrier;
    bool is_on_carrier = carrier && carrier->thread == thread;
    pf2c_walk walk = {.still_clock = is_on_carrier && !final ? pf2c_timer_cpu_clock((pid_t)carrier->state.tid) : 0};
    wait_account account = account_for(thread, pf2c_clock_now());
    bool has_stack =
        sampling->parked_generation == generation && sampling->has_recorded_stack && !thread->drained.has_lost_stack;
    bool recorded = record(&account, walk, &has_stack);
    if (recorded || final) close_account(thread, &account, recorded);
    if (has_stack) sampling->parked_generation = generation;
}

void pf2c_waits_report(pf2c_vm_thread *thread, uint32_t generation, bool final) {
    if (final) {
        pf2c_latch_take(&thread->latch);
    } else if (!pf2c_latch_try(&thread->latch)) {
        return;
    }
    report_latched(thread, generation, final);
    pf2c_latch_release(&thread->latch);
}

bool pf2c_waits_poll_stall(pf2c_carrier *carrier, int64_t elapsed) {
    /* Most polls find it running, and must not get in its way: no latch until its clock stands still. */
    pf2c_vm_thread *thread = carrier->thread;
    if (!thread || !carrier->state.holds_gvl) return false;
    clockid_t clock = carrier->state.cpu_clock;
    int64_t cpu = pf2c_clock_read(clock);
    if (pf2c_clock_read(clock) != cpu) return false;
    /* If it only waits for a CPU, this thread has often just taken that, and is most likely to in a long burst. */
    if (pf2c_process_facts_is_runnable(carrier->state.tid) || !pf2c_latch_try(&carrier->latch)) return false;

    if (carrier->thread == thread && carrier->state.holds_gvl && pf2c_latch_try(&thread->latch)) {
        pf2c_event event = {thread, pf2c_clock_now(), {0, elapsed}, PF2C_STATE_RUNNING, PF2C_LEAF_NONE};
        if (thread->value &&
            pf2c_records_take_stack(&event, (pf2c_walk){.still_clock = carrier->state.cpu_clock}, NULL)) {
            pf2c_meter_stall(&carrier->state.meter, elapsed);
        }
        pf2c_latch_release(&thread->latch);
    }
    pf2c_latch_release(&carrier->latch);
    return true;
}
