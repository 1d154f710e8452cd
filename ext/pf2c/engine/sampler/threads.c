#include "engine/sampler/threads.h"

#include <pthread.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/sampler/slab.h"

enum { BUCKET_COUNT = 1024, MAIN_SERIAL = 1 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pf2c_slab slab;
/* Not the VM's thread-specific storage: that is reached through the Thread object, and the hook for a thread that
 * becomes ready can run in the middle of a compaction. */
static pf2c_vm_thread *buckets[BUCKET_COUNT];
/* The last found in each bucket. Threads that hand the GVL to one another would otherwise pass the mutex along too. */
static _Atomic(pf2c_vm_thread *) last_found[BUCKET_COUNT];
static pf2c_vm_thread *first_ended;
static pf2c_vm_thread **ended_tail = &first_ended;
static uint32_t last_serial = MAIN_SERIAL;

void pf2c_threads_lock(void) {
    pthread_mutex_lock(&mutex);
}

void pf2c_threads_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static size_t bucket_of(VALUE value) {
    return pf2c_random_mix(value) % BUCKET_COUNT;
}

static pf2c_vm_thread **link_to(VALUE value) {
    pf2c_vm_thread **link = &buckets[bucket_of(value)];
    while (*link && (*link)->value != value) link = &(*link)->next;
    return link;
}

pf2c_vm_thread *pf2c_threads_find(VALUE value) {
    pf2c_vm_thread *thread = last_found[bucket_of(value)];
    if (thread && thread->value == value) return thread;
    pf2c_threads_lock();
    thread = *link_to(value);
    pf2c_threads_unlock();
    last_found[bucket_of(value)] = thread;
    return thread;
}

static void begin_waiting(pf2c_vm_thread *thread, VALUE value, int64_t now) {
    uint64_t random = (uint64_t)now;
    pf2c_latch_take(&thread->latch);
    /* Random credit gives a thread that waits only once a fair chance to be seen. */
    thread->sampling = (pf2c_thread_sampling){
        .wait_start = now,
        .blocked_credit = pf2c_random_below(&random, pf2c_engine.cadence.period),
        .gvl_credit = pf2c_random_below(&random, pf2c_engine.cadence.period),
    };
    thread->ready_at = 0;
    thread->tid = 0;
    thread->labels = Qnil;
    thread->value = value;
    pf2c_latch_release(&thread->latch);
}

pf2c_vm_thread *pf2c_threads_add(VALUE value, bool is_main, int64_t now) {
    pf2c_threads_lock();
    pf2c_vm_thread **link = link_to(value);
    uint32_t index = 0;
    pf2c_vm_thread *thread = *link || !pf2c_engine.active ? NULL : pf2c_slab_take(&slab, sizeof *thread, &index);
    if (thread) {
        thread->index = index;
        thread->serial = is_main ? MAIN_SERIAL : ++last_serial;
        thread->start = now;
        thread->end = 0;
        thread->next = NULL;
        begin_waiting(thread, value, now);
        *link = thread;
    }
    pf2c_threads_unlock();
    return thread;
}

void pf2c_threads_add_native(void) {
    static const char name[] = "[native threads]";
    pf2c_engine.native_threads = pf2c_threads_add(Qtrue, false, pf2c_clock_now());
    pf2c_threads_rename(Qtrue, name, sizeof name - 1);
}

void pf2c_threads_rename(VALUE value, const char *name, size_t length) {
    pf2c_threads_lock();
    pf2c_vm_thread *thread = *link_to(value);
    if (thread) {
        pf2c_memory_free(thread->name);
        thread->name = pf2c_memory_copy_text(name, length);
    }
    pf2c_threads_unlock();
}

void pf2c_threads_end(pf2c_vm_thread *thread, int64_t now) {
    pf2c_threads_lock();
    pf2c_vm_thread **link = link_to(thread->value);
    if (*link == thread) {
        *link = thread->next;
        pf2c_latch_take(&thread->latch);
        thread->value = 0;
        pf2c_latch_release(&thread->latch);
        thread->end = now;
        thread->ring_end = pf2c_ring_head(&pf2c_engine.ring);
        thread->next = NULL;
        *ended_tail = thread;
        ended_tail = &thread->next;
    }
    pf2c_threads_unlock();
}

pf2c_vm_thread *pf2c_threads_at(uint32_t index) {
    return pf2c_slab_at(&slab, index);
}

void pf2c_threads_describe(const pf2c_vm_thread *thread, pf2c_profile *profile, uint32_t row) {
    pf2c_threads_lock();
    pf2c_thread *described = pf2c_profile_thread(profile, row);
    described->tid = thread->tid;
    described->name = pf2c_profile_intern_text(profile, thread->name ? thread->name : "");
    described->start = pf2c_clock_microseconds(thread->start);
    described->end = pf2c_clock_microseconds(thread->end);
    pf2c_threads_unlock();
}

pf2c_vm_thread *pf2c_threads_take_ended(void) {
    pf2c_threads_lock();
    pf2c_vm_thread *thread = first_ended;
    if (thread && thread->ring_end > pf2c_ring_tail(&pf2c_engine.ring)) thread = NULL;
    if (thread) first_ended = thread->next;
    if (!first_ended) ended_tail = &first_ended;
    pf2c_threads_unlock();
    return thread;
}

static void wipe(pf2c_vm_thread *thread) {
    pf2c_memory_free(thread->name);
    thread->name = NULL;
    thread->value = 0;
    pf2c_buffer_free(&thread->drained.awaiting_stack);
    thread->drained = (pf2c_thread_drained){0};
    for (size_t loss = 0; loss < PF2C_LOSS_COUNT; loss++) thread->lost_cpu[loss] = thread->lost_wall[loss] = 0;
}

void pf2c_threads_recycle(pf2c_vm_thread *thread) {
    pf2c_threads_lock();
    wipe(thread);
    pf2c_slab_give(&slab, thread->index);
    pf2c_threads_unlock();
}

void pf2c_threads_clear(void) {
    pf2c_threads_lock();
    pf2c_engine.native_threads = NULL;
    for (uint32_t index = 0; pf2c_threads_at(index); index++) wipe(pf2c_threads_at(index));
    pf2c_slab_give_all(&slab);
    memset(buckets, 0, sizeof buckets);
    first_ended = NULL;
    ended_tail = &first_ended;
    pf2c_threads_unlock();
}
