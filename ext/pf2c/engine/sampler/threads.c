#include "engine/sampler/threads.h"

#include <string.h>

#include "core/base/random.h"
#include "core/base/slab.h"
#include "engine/live/live_threads.h"

enum { BUCKET_COUNT = 1024, MAIN_SERIAL = 1 };

static pf2c_slab slab;
/* A hash table of our own, because the VM's thread-specific storage is reached through the Thread object, and the hook
 * for a thread that becomes ready can run in the middle of a compaction. */
static pf2c_ruby_thread *buckets[BUCKET_COUNT];
/* Read without the registry lock, which threads that hand the GVL to one another would otherwise pass along too. */
static _Atomic(pf2c_ruby_thread *) last_found[BUCKET_COUNT];
static pf2c_ruby_thread *first_ended;
static pf2c_ruby_thread **ended_tail = &first_ended;
static uint32_t last_serial = MAIN_SERIAL;

static size_t bucket_of(pf2c_object value) {
    return pf2c_random_mix(value) % BUCKET_COUNT;
}

static pf2c_ruby_thread **link_to(pf2c_object value) {
    pf2c_ruby_thread **link = &buckets[bucket_of(value)];
    while (*link && (*link)->value != value) link = &(*link)->next;
    return link;
}

pf2c_ruby_thread *pf2c_threads_find(pf2c_object value) {
    pf2c_ruby_thread *thread = last_found[bucket_of(value)];
    if (thread && thread->value == value) return thread;
    pf2c_lock(PF2C_LOCK_REGISTRY);
    thread = *link_to(value);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    last_found[bucket_of(value)] = thread;
    return thread;
}

/* A guest has no Ruby to ask for these. The thread may be changing its labels just now: it writes them to the list
 * first, and then looks for this struct, for which it waits on the registry lock. */
static void take_from_live_thread(pf2c_ruby_thread *thread, pf2c_object value) {
    const pf2c_live_thread *live = thread->live = pf2c_live_threads_find_locked(value);
    thread->labels = live ? live->labels : 0;
    if (live && thread->sampler->settings.records_wall) thread->holds.pool = live->fibers.pool;
    if (live && live->name) thread->name = pf2c_memory_copy_text(live->name, strlen(live->name));
}

static void begin_waiting(pf2c_ruby_thread *thread, pf2c_sampler *sampler, pf2c_object value) {
    uint64_t random = (uint64_t)thread->start;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    /* Random credit gives a thread that waits only once a fair chance to be seen. */
    thread->sampling = (pf2c_thread_sampling){
        .wait_start = thread->start,
        .blocked_credit = pf2c_random_below(&random, sampler->cadence.period),
        .gvl_credit = pf2c_random_below(&random, sampler->cadence.period),
    };
    thread->sampler = sampler;
    thread->native = NULL;
    thread->ready_at = 0;
    thread->tid = 0;
    thread->ractor = 0;
    thread->holds.lock = thread->holds.pool = thread->holds.taken_lock = 0;
    thread->holds.as_owner = 0;
    thread->holds.credit = pf2c_random_below(&random, sampler->cadence.period / 2);
    thread->holds.may_have_lease = false;
    take_from_live_thread(thread, value);
    thread->value = value;
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

pf2c_ruby_thread *pf2c_threads_add(pf2c_object value, bool is_listed) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_sampler *sampler = pf2c_is_sampling ? pf2c_current_sampler : NULL;
    pf2c_ruby_thread **link = link_to(value);
    bool is_wanted = sampler && !*link && (is_listed || !sampler->settings.only_listed);
    uint32_t index = 0;
    pf2c_ruby_thread *thread = is_wanted ? pf2c_slab_take(&slab, sizeof *thread, &index) : NULL;
    if (thread) {
        thread->index = index;
        thread->serial = value == sampler->main_thread ? MAIN_SERIAL : ++last_serial;
        thread->start = pf2c_clock_now();
        thread->end = 0;
        thread->next = NULL;
        begin_waiting(thread, sampler, value);
        *link = thread;
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return thread;
}

void pf2c_threads_add_outside_ruby(pf2c_sampler *sampler) {
    static const char name[] = "[native threads]";
    const pf2c_object not_an_object = 1;
    sampler->outside_ruby = pf2c_threads_add(not_an_object, false);
    pf2c_threads_rename(not_an_object, name, sizeof name - 1);
}

void pf2c_threads_note_identity(pf2c_ruby_thread *thread, pid_t tid) {
    uintptr_t ractor = thread->live ? thread->live->ractor : pf2c_vm_ractor_of(thread->value);
    thread->tid = (uint32_t)tid;
    thread->ractor = ractor ? (uint32_t)pf2c_random_mix(ractor) | 1 : 0;
}

void pf2c_threads_rename(pf2c_object value, const char *name, size_t length) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_ruby_thread *thread = *link_to(value);
    if (thread) {
        pf2c_memory_free(thread->name);
        thread->name = pf2c_memory_copy_text(name, length);
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

void pf2c_threads_end(pf2c_object value, int64_t now) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_ruby_thread **link = link_to(value);
    pf2c_ruby_thread *thread = *link;
    if (thread) {
        *link = thread->next;
        pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
        thread->value = 0;
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
        thread->end = now;
        thread->ring_end = pf2c_ring_head(&thread->sampler->ring);
        thread->next = NULL;
        *ended_tail = thread;
        ended_tail = &thread->next;
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

pf2c_ruby_thread *pf2c_threads_at(uint32_t index) {
    return pf2c_slab_at(&slab, index);
}

void pf2c_threads_describe(const pf2c_ruby_thread *thread, pf2c_profile *profile, uint32_t row) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_thread *described = pf2c_profile_thread(profile, row);
    described->tid = thread->tid;
    described->ractor = thread->ractor;
    described->name = pf2c_profile_intern_text(profile, thread->name ? thread->name : "");
    described->start = pf2c_clock_microseconds(thread->start);
    described->end = pf2c_clock_microseconds(thread->end);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

pf2c_ruby_thread *pf2c_threads_take_ended(void) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_ruby_thread *thread = first_ended;
    if (thread && thread->ring_end > pf2c_ring_tail(&thread->sampler->ring)) thread = NULL;
    if (thread) first_ended = thread->next;
    if (!first_ended) ended_tail = &first_ended;
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return thread;
}

static void wipe(pf2c_ruby_thread *thread) {
    pf2c_memory_free(thread->name);
    thread->name = NULL;
    thread->value = 0;
    pf2c_buffer_free(&thread->drained.awaiting_stack);
    thread->drained = (pf2c_thread_drained){0};
    /* Another Ractor may still be in the hook on fiber switches. */
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    pf2c_fiber_table_free(&thread->fibers.table);
    thread->fibers = (pf2c_thread_fibers){0};
    pf2c_vector_free(&thread->open_marks.rows);
    thread->open_marks = (pf2c_thread_open_marks){0};
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    for (size_t loss = 0; loss < PF2C_LOSS_COUNT; loss++) thread->lost_cpu[loss] = thread->lost_wall[loss] = 0;
}

void pf2c_threads_recycle(pf2c_ruby_thread *thread) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    wipe(thread);
    pf2c_slab_give(&slab, thread->index);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

void pf2c_threads_clear(bool is_child) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    for (uint32_t index = 0; pf2c_threads_at(index); index++) {
        pf2c_ruby_thread *thread = pf2c_threads_at(index);
        /* The fork may have caught another Ractor as it grew these, which then cannot be freed. */
        if (is_child && atomic_exchange(&thread->lock, false)) {
            thread->fibers.table = (pf2c_fiber_table){0};
            thread->open_marks = (pf2c_thread_open_marks){0};
        }
        wipe(thread);
    }
    pf2c_slab_give_all(&slab);
    memset(buckets, 0, sizeof buckets);
    first_ended = NULL;
    ended_tail = &first_ended;
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}
