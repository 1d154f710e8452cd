#include "engine/attach/dump_signal.h"

#include <errno.h>
#include <unistd.h>

#include "engine/cruby/stacks.h"
#include "engine/drain/drain.h"
#include "engine/os/os.h"
#include "engine/os/signals.h"
#include "engine/sampler/meter.h"

/* Above the longest kernel tick. */
static const int64_t PATIENCE = 12 * PF2C_MILLISECOND;
static const int64_t POLL_PERIOD = 200 * PF2C_MICROSECOND;
enum { TIMER_TAG = 0x1f2d };

typedef enum { CLOSED, OPEN, BUSY } slot_state;

/* Static, since a signal may arrive after its question has been closed. Whoever has made one BUSY may use the rest. */
static struct slot {
    _Atomic slot_state state;
    _Atomic pid_t tid;
    bool is_locked_for_it; /* the asker has the thread's lock */
    pf2c_question *question;
} slots[PF2C_MOST_QUESTIONS];

pf2c_sighting pf2c_sighting_of(const pf2c_live_thread *thread) {
    bool is_collecting = thread->holds_gvl && pf2c_vm_is_collecting();
    return (pf2c_sighting){pf2c_clock_now(), thread->since,     thread->ready_at,
                           thread->labels,   thread->holds_gvl, is_collecting};
}

/* Under the thread's lock. */
static bool answer(pf2c_question *question, pid_t tid, const ucontext_t *context) {
    const pf2c_live_thread *thread = question->thread;
    if (thread->value != question->value || thread->tid != tid || !thread->has_begun) return false;
    question->sighting = pf2c_sighting_of(thread);
    question->native = (pf2c_native_stack){.end = PF2C_UNWIND_UNAVAILABLE};
    if (pf2c_vm.can_unwind) pf2c_unwind(context, &question->native);
    pf2c_vm_position position = {.interrupted_at = thread->holds_gvl ? pf2c_registers_instruction(context) : 0};
    if (!question->room) return true;
    question->room->seen_count = 0;
    return pf2c_vm_walk(question->value, position, question->room);
}

static void serve(struct slot *slot, pid_t tid, const ucontext_t *context) {
    slot_state expected = OPEN;
    if (!atomic_compare_exchange_strong(&slot->state, &expected, BUSY)) return;
    pf2c_question *question = slot->question;
    if (slot->is_locked_for_it) {
        question->is_answered = answer(question, tid, context);
    } else if (pf2c_spin_try(&question->thread->lock, PF2C_LOCK_LIVE_THREAD, 1)) {
        question->is_answered = answer(question, tid, context);
        pf2c_spin_unlock(&question->thread->lock, PF2C_LOCK_LIVE_THREAD);
    }
    slot->state = question->is_answered ? CLOSED : OPEN;
}

PF2C_ALIGNS_STACK static void on_question(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    pid_t tid = pf2c_os_thread_id();
    struct slot *slot = slots;
    while (slot < slots + PF2C_MOST_QUESTIONS && slot->tid != tid) slot++;
    if (slot < slots + PF2C_MOST_QUESTIONS) {
        serve(slot, tid, context);
    } else if (info->si_value.sival_int != TIMER_TAG && info->si_pid != getpid()) {
        pf2c_signal_pass_on(number, on_question);
    }
    errno = saved_errno;
}

static void open_slot(struct slot *slot, pf2c_question *question, bool is_locked_for_it) {
    slot->question = question;
    slot->is_locked_for_it = is_locked_for_it;
    slot->tid = question->thread->tid;
    slot->state = OPEN;
}

/* Waits for a handler that is under way. */
static void close_slot(struct slot *slot) {
    for (slot_state state = OPEN; !atomic_compare_exchange_strong(&slot->state, &state, CLOSED) && state != CLOSED;) {
        state = OPEN;
        pf2c_clock_pause(POLL_PERIOD);
    }
    slot->tid = 0;
}

/* A thread that collects waits for the recording lock, and would never answer. */
static void await_answers(size_t count) {
    int64_t deadline = pf2c_clock_now() + PATIENCE;
    for (size_t at = 0; at < count; at++) {
        while (slots[at].state != CLOSED && !pf2c_drain_holds_up_marking() && pf2c_clock_now() < deadline)
            pf2c_clock_pause(POLL_PERIOD);
    }
    for (size_t at = 0; at < count; at++) close_slot(&slots[at]);
}

bool pf2c_dump_signal_by_timer(pf2c_question *questions, size_t count) {
    pf2c_timer timers[PF2C_MOST_QUESTIONS] = {0};
    pf2c_signal_claim claim = {0};
    pf2c_lock(PF2C_LOCK_REGISTRY);
    bool has_timers = pf2c_signal_claim_free(&claim, on_question, false);
    for (size_t at = 0; at < count && has_timers; at++) {
        open_slot(&slots[at], &questions[at], false);
        pid_t tid = slots[at].tid;
        if (tid && pf2c_os_create_timer(&timers[at], pf2c_os_ticked_clock(tid), tid, claim.number, TIMER_TAG)) {
            pf2c_os_set_timer(&timers[at], PF2C_EVERY_KERNEL_TICK, PF2C_EVERY_KERNEL_TICK);
        } else {
            /* A thread that has just ended has no clock. */
            has_timers = !tid || questions[at].thread->tid != tid;
            close_slot(&slots[at]);
        }
    }
    await_answers(count);
    for (size_t at = 0; at < count; at++) pf2c_os_delete_timer(&timers[at]);
    pf2c_signal_release(&claim);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return has_timers;
}

void pf2c_dump_signal_holder(pf2c_question *question) {
    pf2c_live_thread *thread = question->thread;
    pf2c_signal_claim claim = {0};
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
    pf2c_lock(PF2C_LOCK_REGISTRY);
    if (thread->value == question->value && thread->holds_gvl && pf2c_signal_claim_free(&claim, on_question, false)) {
        open_slot(slots, question, true);
        pthread_kill(thread->pthread, claim.number);
        await_answers(1);
    }
    pf2c_signal_release(&claim);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
}
