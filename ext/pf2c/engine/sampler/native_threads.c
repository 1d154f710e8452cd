#include "engine/sampler/native_threads.h"

#include "core/base/slab.h"

/* Under the registry lock. */
static pf2c_slab slab;
static pf2c_signal_claim claims[PF2C_MOST_SIGNALS];
static const pf2c_sampler *opened_for;

pf2c_native_thread *pf2c_native_threads_at(uint32_t index) {
    return pf2c_slab_at(&slab, index);
}

static void release_signals(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(claims); at++) pf2c_signal_release(&claims[at]);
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
    native->state.sampler->backend->remove(native);
    native->tid = 0;
    native->holds_gvl = false;
    native->thread = NULL;
    native->state = (pf2c_native_thread_state){0};
}

void pf2c_native_threads_avoid_blocked_signals(void) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_signal_avoid_blocked();
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

bool pf2c_native_threads_open(pf2c_sampler *sampler, pf2c_error *error) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    opened_for = sampler;
    bool is_open = sampler->backend->claim_signals(sampler, claims, error) && sampler->backend->start(sampler, error);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return is_open;
}

void pf2c_native_threads_close(bool is_child) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    /* A child has none of the timers, and none of the threads that may hold these locks. */
    pf2c_native_thread *native = NULL;
    for (uint32_t index = 0; is_child && (native = pf2c_slab_at(&slab, index)); index++)
        *native = (pf2c_native_thread){.index = index};
    pf2c_native_threads_each(empty);
    pf2c_slab_give_all(&slab);
    if (opened_for) opened_for->backend->stop(is_child);
    opened_for = NULL;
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
    native->state.sampler->backend->add(native);
    return native;
}

void pf2c_native_threads_remove(pf2c_native_thread *native) {
    uint32_t epoch = slab.epoch, index = native->index;
    empty(native);
    pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    pf2c_lock(PF2C_LOCK_REGISTRY);
    /* A recording that stopped in between has taken every slot back already. */
    if (slab.epoch == epoch) pf2c_slab_give(&slab, index);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

static void move_off(pf2c_signal_claim *claim) {
    pf2c_signal_claim old = *claim;
    pf2c_signal_avoid(old.number);
    claim->number = 0;
    /* With none free no tick comes, and the back end counts the time as lost. */
    (void)opened_for->backend->claim_signals(opened_for, claims, &(pf2c_error){0});
    opened_for->backend->follow_signals();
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
