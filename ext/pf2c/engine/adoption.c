#include "engine/adoption.h"

#include "engine/drain/drain.h"
#include "engine/live/live_threads.h"
#include "engine/os/fault_guard.h"
#include "engine/sampler/cpu_waits.h"
#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/holds.h"

typedef struct {
    pid_t tid;
    bool is_ready;
    bool has_begun;
    const pthread_t *holder; /* NULL unless it holds a GVL */
    bool is_listed;          /* it comes from a live thread, which is locked */
    bool is_guarded;         /* no object moves, and a read that faults is abandoned */
} situation;

static void note_awaited_lock(void *thread) {
    pf2c_holds_on_suspended(thread, ((pf2c_ruby_thread *)thread)->sampling.wait_start);
}

/* It gets its native thread now, since it may be deep in a C call that burns CPU. */
static void adopt_other(pf2c_ruby_thread *thread, situation found) {
    pf2c_native_thread *native = found.tid ? pf2c_native_threads_add(found.tid) : NULL;
    if (native) pf2c_cpu_waits_begin(native);
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    thread->ready_at = found.is_ready ? thread->sampling.wait_start : 0;
    thread->sampling.has_begun = found.has_begun;
    if (found.has_begun) pf2c_threads_note_identity(thread, found.tid);
    /* The guard is for a thread that has kept the GVL unknown to the hooks, and so changes its frames meanwhile. */
    if (found.has_begun && !found.holder && thread->sampler->settings.records_wall && found.is_guarded)
        (void)pf2c_fault_guard_run(note_awaited_lock, thread);
    if (found.is_listed) pf2c_fiber_waits_adopt_listed(thread);
    if (native && !thread->native) {
        thread->native = native;
        native->thread = thread;
        if (found.holder) pf2c_gvl_hooks_adopt_holder(native, *found.holder);
    }
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    if (native) pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
}

void pf2c_adopt_thread(pf2c_object value, pid_t tid, bool is_ready) {
    bool has_begun = pf2c_vm_has_stack(value);
    /* One that has yet to run needs only a place, which the option `threads` would deny it later. */
    pf2c_ruby_thread *thread = has_begun || is_ready ? pf2c_threads_add(value, true) : NULL;
    if (!thread || !has_begun) return;
    thread->holds.may_have_lease = true;
    if (value == pf2c_vm_current_thread()) {
        pf2c_gvl_hooks_adopt_caller(thread);
    } else {
        adopt_other(thread, (situation){tid, is_ready, .has_begun = true, .is_guarded = true});
    }
}

void pf2c_adopt_live_threads(void) {
    pf2c_live_thread *live = NULL;
    for (uint32_t index = 0; (live = pf2c_live_threads_at(index)); index++) {
        /* The first keeps a collection from beginning to move objects. */
        pf2c_lock(PF2C_LOCK_RECORDING);
        pf2c_spin_lock(&live->lock, PF2C_LOCK_LIVE_THREAD);
        pf2c_ruby_thread *thread = live->value ? pf2c_threads_add(live->value, true) : NULL;
        if (thread) {
            thread->holds.may_have_lease = true;
            adopt_other(thread, (situation){live->tid, live->ready_at && !live->holds_gvl, live->has_begun,
                                            live->holds_gvl ? &live->pthread : NULL, .is_listed = true,
                                            .is_guarded = pf2c_drain_set_guard(true)});
        }
        pf2c_spin_unlock(&live->lock, PF2C_LOCK_LIVE_THREAD);
        pf2c_unlock(PF2C_LOCK_RECORDING);
    }
}
