#include "engine/live/live_threads.h"

#include "core/base/clock.h"
#include "core/base/fork.h"
#include "core/base/random.h"
#include "core/base/slab.h"
#include "core/base/thread_local.h"
#include "engine/os/os.h"

enum { BUCKET_COUNT = 1024, LONGEST_UNLOCKED_SEARCH = 64 };

typedef _Atomic(pf2c_live_thread *) chain;

atomic_bool pf2c_live_threads_are_on;

/* They change under the registry lock. */
static pf2c_slab slab;
static chain buckets[BUCKET_COUNT];

static PF2C_THREAD_LOCAL struct {
    pid_t tid;
    pf2c_live_thread *last; /* that ran on this native thread; it may have ended since */
    pf2c_object made;       /* the thread that it is starting; only compared */
} own;

static chain *bucket_of(pf2c_object value) {
    return &buckets[pf2c_random_mix(value) % BUCKET_COUNT];
}

static pf2c_live_thread *search(pf2c_object value, size_t most) {
    pf2c_live_thread *thread = *bucket_of(value);
    for (; thread && most--; thread = thread->next) {
        if (thread->value == value) return thread;
    }
    return NULL;
}

pf2c_live_thread *pf2c_live_threads_find_locked(pf2c_object value) {
    return search(value, SIZE_MAX);
}

pf2c_live_thread *pf2c_live_threads_find(pf2c_object value) {
    if (!pf2c_live_threads_are_on) return NULL;
    if (own.last && own.last->value == value) return own.last;
    /* Without the lock a search can stray into another chain, through a thread that ends meanwhile. */
    pf2c_live_thread *thread = search(value, LONGEST_UNLOCKED_SEARCH);
    if (thread) return thread;
    pf2c_lock(PF2C_LOCK_REGISTRY);
    thread = search(value, SIZE_MAX);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return thread;
}

pf2c_live_thread *pf2c_live_threads_at(uint32_t index) {
    return pf2c_slab_at(&slab, index);
}

/* NULL when memory runs out. */
static pf2c_live_thread *find_or_insert(pf2c_object value) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_live_thread *thread = search(value, SIZE_MAX);
    uint32_t index = 0;
    if (!thread && (thread = pf2c_slab_take(&slab, sizeof *thread, &index))) {
        thread->index = index;
        thread->ractor = pf2c_vm_ractor_of(value);
        thread->labels = 0;
        thread->ready_at = 0;
        thread->value = value;
        thread->next = *bucket_of(value);
        *bucket_of(value) = thread;
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    return thread;
}

/* Under its lock. */
static void remove_thread(pf2c_live_thread *thread) {
    thread->has_begun = thread->holds_gvl = false;
    thread->since = 0;
    thread->tid = 0;
    pf2c_live_fibers_free(&thread->fibers);
    pf2c_live_units_free(&thread->units, false);
    pf2c_lock(PF2C_LOCK_REGISTRY);
    chain *link = bucket_of(thread->value);
    while (*link != thread) link = &(*link)->next;
    *link = thread->next;
    thread->value = 0;
    pf2c_memory_free(thread->name);
    thread->name = NULL;
    pf2c_slab_give(&slab, thread->index);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

/* With M:N threads, the one that ran here before no longer has this native thread. */
static void move_in(pf2c_live_thread *thread) {
    if (!own.tid) own.tid = pf2c_os_thread_id();
    pid_t tid = own.tid;
    if (own.last) atomic_compare_exchange_strong(&own.last->tid, &tid, 0);
    own.last = thread;
    thread->tid = own.tid;
    thread->pthread = pthread_self();
}

/* Relaxed: its lock publishes them. */
static void take_gvl(pf2c_live_thread *thread) {
    if (own.last != thread || atomic_load_explicit(&thread->tid, memory_order_relaxed) != own.tid) move_in(thread);
    atomic_store_explicit(&thread->ready_at, 0, memory_order_relaxed);
    thread->has_begun = thread->holds_gvl = true;
}

void pf2c_live_threads_add(pf2c_object value, pid_t tid, bool is_ready) {
    pf2c_live_threads_are_on = true;
    /* It may have ended since Ruby listed it. If it has yet to begin, the hook adds it then. */
    if (value != pf2c_vm_current_thread() && !pf2c_vm_has_stack(value)) return;
    pf2c_live_thread *thread = find_or_insert(value);
    if (!thread) return;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
    if (value == pf2c_vm_current_thread()) {
        take_gvl(thread);
    } else if (!thread->has_begun) {
        thread->has_begun = true;
        thread->tid = tid;
        if (is_ready) thread->ready_at = pf2c_clock_roughly_now();
    }
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
}

void pf2c_live_threads_rename(pf2c_object value, const char *name, size_t length) {
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_live_thread *thread = search(value, SIZE_MAX);
    if (thread) {
        pf2c_memory_free(thread->name);
        thread->name = pf2c_memory_copy_text(name, length);
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

void pf2c_live_threads_set_labels(pf2c_object value, pf2c_object block) {
    pf2c_live_thread *thread = pf2c_live_threads_find(value);
    /* Sequentially consistent: the caller goes on to ask whether a recording has begun, which would copy this. */
    if (thread) thread->labels = block;
}

static pf2c_live_thread *insert_new(pf2c_object value) {
    if (!pf2c_vm_is_in_main_ractor(value)) pf2c_vm.has_ractors = true;
    return pf2c_vm_hides_caller() ? NULL : find_or_insert(value);
}

/* The thread whose own hook this is, or NULL. The two that run on another thread are dealt with here. */
static pf2c_live_thread *subject_of(pf2c_thread_event event, pf2c_object value) {
    if (event == PF2C_THREAD_STARTED) {
        /* The system may yet refuse the thread, and no event would say so: it is listed once it is ready. An unknown
         * Ruby cannot tell a new Ractor's thread from its maker's until it runs. */
        if (!pf2c_vm.is_unknown) own.made = value;
        return NULL;
    }
    /* As in engine/sampler/gvl_hooks.c, a fork must not catch this hook waiting for a lock. */
    if (event == PF2C_THREAD_READY && pf2c_fork_is_under_way()) return NULL;
    pf2c_live_thread *thread = pf2c_live_threads_find(value);
    if (event != PF2C_THREAD_READY) return thread || event != PF2C_THREAD_RESUMED ? thread : insert_new(value);
    if (!thread && value == own.made) thread = insert_new(value);
    if (value == own.made) own.made = 0;
    /* Relaxed: the scheduler's lock orders this with the thread's own hooks. */
    if (thread) atomic_store_explicit(&thread->ready_at, pf2c_clock_roughly_now(), memory_order_relaxed);
    return NULL;
}

void pf2c_live_threads_hear(pf2c_thread_event event, pf2c_object value,
                            void (*pass_on)(pf2c_thread_event, pf2c_object)) {
    pf2c_live_thread *thread = pf2c_live_threads_are_on ? subject_of(event, value) : NULL;
    if (!thread) {
        pass_on(event, value);
        return;
    }
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
    thread->since = pf2c_clock_roughly_now();
    thread->holds_gvl = false;
    if (event == PF2C_THREAD_RESUMED) take_gvl(thread);
    pass_on(event, value);
    if (event == PF2C_THREAD_EXITED && thread->value == value) remove_thread(thread);
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
}

void pf2c_live_threads_mark(void) {
    pf2c_live_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_live_threads_at(index)); index++) {
        pf2c_object value = thread->value;
        pf2c_vm_mark(value);
        if (value) pf2c_vm_mark(thread->labels);
        if (value) pf2c_live_units_mark(&thread->units);
    }
}

void pf2c_live_threads_forget(void) {
    pf2c_live_threads_are_on = false;
    pf2c_live_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_live_threads_at(index)); index++) {
        if (thread->value) *bucket_of(thread->value) = NULL;
        pf2c_memory_free(thread->name);
        /* The fork may have caught a thread as it grew the table, which then cannot be freed. */
        if (!thread->lock) pf2c_live_fibers_free(&thread->fibers);
        pf2c_live_units_free(&thread->units, true);
        *thread = (pf2c_live_thread){0};
    }
    pf2c_slab_give_all(&slab);
    own.tid = 0;
    own.last = NULL;
}
