/* The Ruby threads of a recording. The registry owns them, and reuses rather than frees them: whoever holds a pointer
 * takes the latch and then checks that it is still the same thread. The functions take the registry's mutex, so they
 * are not for signal handlers, but none needs the GVL or looks inside a Ruby object. */
#ifndef PF2C_ENGINE_SAMPLER_THREADS_H
#define PF2C_ENGINE_SAMPLER_THREADS_H

#include "core/profile/profile.h"
#include "engine/sampler/sampler.h"

typedef struct pf2c_carrier pf2c_carrier;

/* A frame of the profiler's own making on top of a Ruby stack. */
typedef enum {
    PF2C_LEAF_NONE,
    PF2C_LEAF_GC_MARK,
    PF2C_LEAF_GC_SWEEP,
    PF2C_LEAF_GC,
    PF2C_LEAF_GVL_WAIT,
    PF2C_LEAF_COUNT
} pf2c_leaf;

typedef enum { PF2C_LOSS_RING_FULL, PF2C_LOSS_BACKLOG_FULL, PF2C_LOSS_NO_STACK, PF2C_LOSS_COUNT } pf2c_loss;

/* Under the thread's latch. */
typedef struct {
    pf2c_carrier *carrier; /* where it last ran */
    bool holds_gvl;
    bool has_begun;
    bool has_recorded_stack;
    bool has_deferred;
    pf2c_weight deferred[PF2C_LEAF_COUNT]; /* time that waits for the next stack that can be taken */
    int64_t wait_start;                    /* of the part of the current wait that is not yet accounted for */
    int64_t blocked_credit;
    int64_t gvl_credit;
    uint64_t released_stack;    /* a hash of the stack that a tick last saw in this wait */
    uint32_t parked_generation; /* the tables that hold the stack of this wait, if any do */
} pf2c_thread_sampling;

/* Under the drain lock. */
typedef struct {
    uint32_t generation; /* the tables that the ids below belong to */
    uint32_t row;
    uint32_t last_node;
    uint32_t last_running_node;
    VALUE last_running_labels;
    bool has_lost_stack;        /* the recording had no room for its last one */
    pf2c_buffer awaiting_stack; /* copies of records */
} pf2c_thread_drained;

typedef struct pf2c_vm_thread {
    pf2c_latch latch;
    _Atomic VALUE value;      /* pinned; zero once it has ended */
    _Atomic VALUE labels;     /* pinned: the label block of its fiber, or nil */
    _Atomic int64_t ready_at; /* when it began to wait for the GVL; any thread may wake it */
    _Atomic uint32_t tid;
    _Atomic int64_t lost_cpu[PF2C_LOSS_COUNT];
    _Atomic int64_t lost_wall[PF2C_LOSS_COUNT];
    pf2c_thread_sampling sampling;
    pf2c_thread_drained drained;

    /* Under the registry's mutex. */
    uint32_t index;
    uint32_t serial;
    char *name;
    int64_t start;
    int64_t end;
    uint64_t ring_end;           /* its records all lie before this */
    struct pf2c_vm_thread *next; /* in its bucket, or among the ended */
} pf2c_vm_thread;

/* NULL if it is not in the recording. */
pf2c_vm_thread *pf2c_threads_find(VALUE value);
/* Adds it as one that waits, since `now`. NULL if it is already there, or the recording is over, or memory is. */
pf2c_vm_thread *pf2c_threads_add(VALUE value, bool is_main, int64_t now);
/* Adds pf2c_engine.native_threads. */
void pf2c_threads_add_native(void);
/* `name` is copied. */
void pf2c_threads_rename(VALUE value, const char *name, size_t length);
/* Unpins it. Its memory is reused once its records have been drained. */
void pf2c_threads_end(pf2c_vm_thread *thread, int64_t now);

/* Every slot, in use or not; NULL past the last. Takes no lock. */
pf2c_vm_thread *pf2c_threads_at(uint32_t index);
/* Copies what a profile says of the thread into its row there. */
void pf2c_threads_describe(const pf2c_vm_thread *thread, pf2c_profile *profile, uint32_t row);
/* An ended thread whose records have all been drained, or NULL. The caller gives it to pf2c_threads_recycle. */
pf2c_vm_thread *pf2c_threads_take_ended(void);
void pf2c_threads_recycle(pf2c_vm_thread *thread);
/* Forgets every thread: when nobody can be inside one, or in the child of a fork. */
void pf2c_threads_clear(void);

/* The registry's mutex, which guards the carriers' slab too. */
void pf2c_threads_lock(void);
void pf2c_threads_unlock(void);

#endif
