/* The state that the signal handler, the VM's hooks and the drain share. There is one, since a process has one set of
 * signals. engine/engine.c fills it before `active` is set, and empties it once nobody can be inside.
 *
 * Locks, in the order in which they are taken: the drain lock (engine/drain/drain.h), the registry
 * (engine/sampler/threads.c), a carrier's latch, a thread's latch, a lane's latch. Nothing that can start a collection
 * runs under any of them. */
#ifndef PF2C_ENGINE_SAMPLER_SAMPLER_H
#define PF2C_ENGINE_SAMPLER_SAMPLER_H

#include <ruby.h>
#include <ruby/debug.h>

#include "core/base/clock.h"
#include "core/base/spinlock.h"
#include "engine/cruby/layout.h"
#include "engine/os/doorbell.h"
#include "engine/recording/recording.h"
#include "engine/recording/ring.h"
#include "engine/sampler/meter.h"

enum {
    PF2C_LANE_COUNT = 16,
    PF2C_MAX_DEPTH = 2048,
    PF2C_ROOT_DEPTH = 512, /* of a deeper stack, this many frames from the root are kept */
};

/* Room to take one stack in. Records hold only what differs from the last stack of their lane. */
typedef struct {
    _Alignas(64) pf2c_latch latch;
    VALUE *walked_frames; /* leaf first, as the VM gives them */
    int *walked_lines;
    VALUE *frames; /* the last stack recorded, root first */
    int *lines;
    int depth;
    pf2c_seen_stack seen; /* what that stack was made from, or nothing */
} pf2c_lane;

typedef struct {
    uintptr_t start;
    uintptr_t end;
} pf2c_address_range;

/* For code that may not take the drain lock. engine/drain/stats.c has the texts. */
typedef enum {
    PF2C_NOTICE_NO_TIMER,
    PF2C_NOTICE_LOST_AMOUNTS,
    PF2C_NOTICE_LOST_MARKS,
    PF2C_NOTICE_UNSEEN_OBJECTS,
    PF2C_NOTICE_STACK_RAN_SHORT,
    PF2C_NOTICE_RACTORS_RAN,
    PF2C_NOTICE_TOO_MANY_OBJECTS,
    PF2C_NOTICE_DEATHS_UNSEEN,
    PF2C_NOTICE_COUNT
} pf2c_notice;

typedef struct {
    _Atomic int64_t count;
    _Atomic int64_t bytes;
    _Atomic int64_t nanoseconds;
} pf2c_lost_amount;

typedef struct {
    pf2c_lane lanes[PF2C_LANE_COUNT];

    atomic_bool active; /* read after taking a latch; the session clears it, then takes every latch once */
    bool records_wall;
    bool is_fine;     /* the interval is below the kernel tick: a monotonic timer samples code that holds the GVL */
    bool only_listed; /* new threads are left alone */
    bool native;
    bool native_lines;
    bool waits_for_room; /* in the ring, rather than lose an amount */
    atomic_bool yjit_is_on;
    atomic_bool zjit_is_on;
    VALUE main_thread;
    _Atomic(struct pf2c_vm_thread *) native_threads; /* stands for all that run no Ruby; may be NULL */
    pf2c_cadence cadence;
    pf2c_address_range interpreter_code[2]; /* libruby and libc */
    rb_postponed_job_handle_t drain_job;

    void *pages; /* the ring and the lanes */
    size_t pages_size;
    pf2c_ring ring;
    int walk_capacity;
    pf2c_doorbell doorbell; /* the collector's */

    atomic_bool gc_is_marking;
    atomic_bool has_ractors; /* the VM now takes a lock to read a name, which only a Ruby thread can */
    atomic_bool is_forking;
    atomic_bool wants_job;
    atomic_bool has_met_unknown_code;
    atomic_bool has_lost_time;

    _Atomic int64_t busy_time; /* that ticks have stood for since the collector last set the density */
    atomic_uint density;

    /* Taken, and zeroed, by each flush. */
    _Atomic int64_t sampling_time;
    _Atomic int64_t failed_walks;
    _Atomic int64_t slowed_period;
    pf2c_lost_amount lost_amounts[PF2C_AMOUNT_SOURCES];
    atomic_uint notices;
} pf2c_engine_state;

extern pf2c_engine_state pf2c_engine;

/* For counters, which order nothing. */
static inline void pf2c_engine_count(_Atomic int64_t *counter, int64_t amount) {
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static inline void pf2c_engine_notice(pf2c_notice notice) {
    atomic_fetch_or_explicit(&pf2c_engine.notices, 1U << notice, memory_order_relaxed);
}

/* Counts a hook's time since `start`. One that took longer than any walk does had lost the CPU. */
static inline void pf2c_engine_count_cost(int64_t start) {
    int64_t cost = pf2c_clock_now() - start;
    if (cost < PF2C_MILLISECOND) pf2c_engine_count(&pf2c_engine.sampling_time, cost);
}

#endif
