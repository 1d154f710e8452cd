/* The registry of a recording's Ruby threads. It reuses their structs and never frees one, so a late hook always finds
 * memory of the right type: it takes the thread's lock, and then checks `value`. The functions take the registry lock,
 * so they are not for signal handlers, but none needs the GVL or looks inside a Ruby object. */
#ifndef PF2C_ENGINE_SAMPLER_THREADS_H
#define PF2C_ENGINE_SAMPLER_THREADS_H

#include "engine/cruby/mutexes.h"
#include "engine/live/live_threads.h"
#include "engine/sampler/sampler.h"

typedef struct pf2c_native_thread pf2c_native_thread;

/* A frame of the profiler's own making on top of a Ruby stack. */
typedef enum {
    PF2C_LEAF_NONE,
    PF2C_LEAF_GC_MARK,
    PF2C_LEAF_GC_SWEEP,
    PF2C_LEAF_GC,
    PF2C_LEAF_CPU_WAIT,
    PF2C_LEAF_FIBER_WAIT,
    PF2C_LEAF_GVL_WAIT,
    PF2C_LEAF_COUNT
} pf2c_leaf;

typedef enum { PF2C_LOSS_RING_FULL, PF2C_LOSS_BACKLOG_FULL, PF2C_LOSS_NO_STACK, PF2C_LOSS_COUNT } pf2c_loss_reason;

/* Under the thread's lock. */
typedef struct {
    bool holds_gvl;
    bool has_begun;
    bool has_recorded_stack; /* its last stack reached the ring, so later records can refer to it */
    bool has_deferred;
    pf2c_weight deferred[PF2C_LEAF_COUNT]; /* time that waits for the next stack that can be taken */
    int64_t wait_start;                    /* of the part of the current wait that is not yet accounted for */
    int64_t blocked_credit;                /* these two are for pf2c_meter_wait */
    int64_t gvl_credit;
    uint64_t released_stack;    /* a hash of the stack that a tick last saw in this wait */
    uint32_t parked_generation; /* the tables that hold the stack of this wait, if any do */
} pf2c_thread_sampling;

/* Under the thread's lock. engine/sampler/fiber_waits.h keeps it. */
typedef struct {
    atomic_bool are_followed; /* until then the rest is zero */
    bool is_in_task;          /* the fiber that it is in hands its waits to the scheduler */
    uint32_t serial;          /* of that fiber */
    pf2c_vm_fiber current;    /* that fiber, if it has a row */
    pf2c_fiber_table table;
    pf2c_vm_fiber setter; /* the fiber that has set a scheduler, until that starts its first one */
    pf2c_vm_scheduler_call call;
    uint32_t waiting;
    int64_t credit; /* these two are for pf2c_meter_wait */
    int64_t coarse_credit;
    int64_t spent_until; /* the time up to which the budget of records is used up */
} pf2c_thread_fibers;

/* Under the thread's lock. engine/sampler/open_marks.h keeps it. */
typedef struct {
    PF2C_VECTOR(pf2c_open_mark)
    rows; /* by id, and so the outermost of a fiber first; one that has ended leaves a gap */
    size_t gaps;
    pf2c_seen_hashes seen; /* outside any mark */
} pf2c_thread_open_marks;

/* Under the thread's lock; its waker and the background thread use the atomics without. engine/sampler/holds.h keeps
 * it. */
typedef struct {
    _Atomic uint32_t lock; /* that it waits for, or 0; the next three are of that wait */
    _Atomic pf2c_vm_mutex mutex;
    _Atomic int64_t waits_since;
    atomic_bool was_released;
    _Atomic uintptr_t as_owner; /* what a mutex that it has would name */
    uint32_t pool;              /* that its present fiber waits for, or 0 */
    uint32_t taken_lock;        /* the last one that it waited for, and when that wait ended */
    int64_t taken_at;
    int64_t exact_at; /* these two sample its brief holds */
    int64_t credit;
    size_t owner_row;    /* among its fibers, the one that was last found to have a mutex */
    bool may_have_lease; /* from before the recording */
} pf2c_thread_holds;

/* Under the recording lock. */
typedef struct {
    uint32_t generation; /* the tables that the ids below belong to */
    uint32_t row;
    uint32_t last_node;
    uint32_t last_running_node;
    pf2c_object last_running_labels;
    pf2c_object outlived_labels; /* an inherited block that it has been idle in since that ended; only compared */
    bool has_lost_stack;         /* the recording had no room for its last one */
    pf2c_buffer awaiting_stack;  /* copies of records */
} pf2c_thread_drained;

typedef struct pf2c_ruby_thread {
    pf2c_spinlock lock;
    _Atomic pf2c_object value;            /* the Thread, pinned; zero once it has ended */
    _Atomic pf2c_object labels;           /* the label block of its fiber, pinned; or zero */
    _Atomic(pf2c_native_thread *) native; /* where it last ran */
    _Atomic int64_t ready_at;             /* when it began to wait for the GVL; any thread may wake it */
    _Atomic uint32_t tid;
    _Atomic uint32_t serial;
    _Atomic uint32_t ractor; /* as in the profile */
    _Atomic int64_t lost_cpu[PF2C_LOSS_COUNT];
    _Atomic int64_t lost_wall[PF2C_LOSS_COUNT];
    pf2c_sampler *sampler;
    pf2c_live_thread *live; /* or NULL; under its lock, and good for as long as `value` is */
    pf2c_thread_sampling sampling;
    pf2c_thread_fibers fibers;
    pf2c_thread_open_marks open_marks;
    pf2c_thread_holds holds;
    pf2c_thread_drained drained;

    /* Under the registry lock. */
    uint32_t index;
    char *name;
    int64_t start;
    int64_t end;
    uint64_t ring_end;             /* once it has ended, its records all lie before this */
    struct pf2c_ruby_thread *next; /* in its bucket, or among the ended */
} pf2c_ruby_thread;

/* NULL if it is not in the recording. */
pf2c_ruby_thread *pf2c_threads_find(pf2c_object value);
/* Adds a thread, as one that waits from now on. Returns NULL if nothing was added: the thread is there already, the
 * recording has ended, it takes only threads that are `is_listed`, or memory has run out. */
pf2c_ruby_thread *pf2c_threads_add(pf2c_object value, bool is_listed);
/* Adds the sampler's `outside_ruby`. */
void pf2c_threads_add_outside_ruby(pf2c_sampler *sampler);
/* Under the thread's lock, and no other: notes its native thread and its Ractor. */
void pf2c_threads_note_identity(pf2c_ruby_thread *thread, pid_t tid);
/* `name` is copied. */
void pf2c_threads_rename(pf2c_object value, const char *name, size_t length);
/* Unpins it. Its struct is reused once its records have been drained. */
void pf2c_threads_end(pf2c_object value, int64_t now);

/* Every slot, in use or not; NULL past the last. Takes no lock. */
pf2c_ruby_thread *pf2c_threads_at(uint32_t index);
/* Copies what a profile says of the thread into its row there. */
void pf2c_threads_describe(const pf2c_ruby_thread *thread, pf2c_profile *profile, uint32_t row);
/* An ended thread whose records have all been drained, or NULL. The caller gives it to pf2c_threads_recycle. */
pf2c_ruby_thread *pf2c_threads_take_ended(void);
void pf2c_threads_recycle(pf2c_ruby_thread *thread);
/* Forgets every thread, once the sampling has ended. Under the recording lock. */
void pf2c_threads_clear(bool is_child);

#endif
