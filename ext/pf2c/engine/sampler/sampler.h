/* One recording's state, as far as the signal handler, the VM's hooks and the drain share it. A start makes one and the
 * end of the recording frees it, so code that can run at any time must first make sure that it is still there:
 *
 * - under the recording lock, pf2c_current_sampler is either good or NULL;
 * - under any later lock, it is good if pf2c_is_sampling. A stop clears that flag, then takes each such lock once. */
#ifndef PF2C_ENGINE_SAMPLER_SAMPLER_H
#define PF2C_ENGINE_SAMPLER_SAMPLER_H

#include "core/base/clock.h"
#include "core/base/locks.h"
#include "engine/cruby/stacks.h"
#include "engine/os/os.h"
#include "engine/recording/recording.h"
#include "engine/recording/ring.h"
#include "engine/sampler/meter.h"
#include "engine/sampler/settings.h"

enum {
    PF2C_WALKER_COUNT = 16,
    PF2C_MAX_DEPTH = 2048,
    PF2C_ROOT_DEPTH = 512, /* of a deeper stack, this many frames from the root are kept, and the rest from the leaf */
};

/* Room to take one stack in. A record holds only what differs from the last stack of the same walker. */
typedef struct {
    _Alignas(64) pf2c_spinlock lock;
    pf2c_vm_stack walked;
    pf2c_object *frames; /* the last stack that went into the ring, root first */
    int *lines;
    int depth;
    _Atomic uint64_t last_record_at; /* none of its records lies past this ring position */
} pf2c_walker;

/* For code that may not take the recording lock. engine/drain/stats.c has the texts. */
typedef enum {
    PF2C_NOTICE_NO_TIMER,
    PF2C_NOTICE_NO_SIGNAL,
    PF2C_NOTICE_LOST_ALLOCATIONS,
    PF2C_NOTICE_LOST_MARKS,
    PF2C_NOTICE_CLUSTERS,
    PF2C_NOTICE_COUNT
} pf2c_notice;

/* The background thread asks for the postponed job here, since only a Ruby thread may trigger it. */
typedef enum {
    PF2C_JOB_NOT_WANTED,
    PF2C_JOB_OFFERED, /* it is the job's turn to drain */
    PF2C_JOB_NEEDED,  /* the drain is stuck at a name that takes the GVL */
} pf2c_job_request;

typedef struct {
    pf2c_walker walkers[PF2C_WALKER_COUNT];

    /* Set before the first sample. */
    pf2c_settings settings;
    const struct pf2c_backend *backend;
    pf2c_recording *recording;
    pf2c_object main_thread;
    bool is_fine;        /* the interval is below the kernel tick, which CPU timers cannot keep up with */
    bool clock_steps;    /* CPU clocks move by milliseconds at a time */
    bool waits_for_room; /* counted samples wait for room in the ring, rather than be lost */
    struct pf2c_ruby_thread *outside_ruby; /* stands for all threads that run no Ruby; may be NULL */
    size_t mapped_bytes;                   /* this struct, the ring and the walkers' arrays lie in one mapping */
    pf2c_cadence cadence;

    pf2c_ring ring;
    pf2c_wakeup wakeup; /* the background thread's */
    _Atomic pf2c_job_request job;
    _Atomic uint64_t stalled_at; /* the ring's tail when a counted sample last gave up waiting for room */
    atomic_bool has_met_unknown_code;
    atomic_bool has_losses;
    _Atomic int64_t busy_time; /* that ticks have stood for since the density was last set */
    atomic_uint density;
    _Atomic int64_t stepped_at;    /* when a thread last woke in step with the kernel tick */
    _Atomic int64_t queue_read_at; /* when any thread last read its time without a core */
    _Atomic int64_t starved_until; /* a thread has lately had to wait for a core */

    /* Moved into the recording before each chunk. */
    _Atomic int64_t sampling_time;
    _Atomic int64_t cpu_wait_time;
    _Atomic int64_t failed_walks;
    _Atomic int64_t slowed_period;
    atomic_uint notices;
    struct {
        _Atomic int64_t count, bytes, nanoseconds;
    } lost_counts[PF2C_MAX_SOURCES];

    /* Under the recording lock: what has been reported so far, since stats are stored as increments. */
    struct {
        size_t memory_before;
        int64_t most_memory;
        int64_t process_cpu;
        int64_t slowest_period;
    } reported;
} pf2c_sampler;

extern _Atomic(pf2c_sampler *) pf2c_current_sampler;
extern atomic_bool pf2c_is_sampling;

/* `vm_stack_bytes` is the largest of a thread or a fiber. NULL when memory runs out. */
pf2c_sampler *pf2c_sampler_new(const pf2c_settings *settings, size_t vm_stack_bytes);
void pf2c_sampler_free(pf2c_sampler *sampler);
/* The entries that a walk needs room for. */
size_t pf2c_sampler_walk_capacity(size_t vm_stack_bytes);

/* Adds a notice to the current recording, if there is one. It takes the recording lock. */
void pf2c_sampler_add_notice(const char *notice);

/* The rest is safe in a signal handler. */

/* Relaxed, since these counters order nothing. */
static inline void pf2c_sampler_count(_Atomic int64_t *counter, int64_t change) {
    atomic_fetch_add_explicit(counter, change, memory_order_relaxed);
}

static inline void pf2c_sampler_flag(pf2c_sampler *sampler, pf2c_notice notice) {
    atomic_fetch_or_explicit(&sampler->notices, 1U << notice, memory_order_relaxed);
}

/* Counts a hook's time since `start` as the profiler's cost. No hook takes a millisecond unless it has lost the CPU. */
static inline void pf2c_sampler_count_cost(pf2c_sampler *sampler, int64_t start) {
    int64_t cost = pf2c_clock_now() - start;
    if (cost < PF2C_MILLISECOND) pf2c_sampler_count(&sampler->sampling_time, cost);
}

static inline bool pf2c_sampler_ring_passes(pf2c_sampler *sampler, unsigned quarters) {
    return pf2c_ring_used(&sampler->ring) > sampler->ring.capacity / 4 * quarters;
}

#endif
