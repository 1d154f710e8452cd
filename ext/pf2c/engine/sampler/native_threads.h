/* The native threads that carry Ruby threads, with their timers and the signals that those send. Usually a carrier has
 * one Ruby thread for life; with M:N threads it has many in turn. They are reused like threads
 * (engine/sampler/threads.h). Only the inline function is for signal handlers. None needs the GVL. */
#ifndef PF2C_ENGINE_SAMPLER_NATIVE_THREADS_H
#define PF2C_ENGINE_SAMPLER_NATIVE_THREADS_H

#include "core/base/error.h"
#include "engine/os/timer.h"
#include "engine/sampler/slab.h"
#include "engine/sampler/threads.h"

/* A timer's signal carries this tag and its carrier's index. */
enum { PF2C_CARRIER_TAG = 0x1f2c << PF2C_SLAB_INDEX_BITS };

/* Under the carrier's latch. */
typedef struct {
    pid_t tid; /* zero while the slot is unused */
    clockid_t cpu_clock;
    bool is_shared;
    bool holds_gvl;
    bool is_untimed; /* the kernel refused a timer */
    bool in_gc;
    int64_t gc_start;
    /* At coarse intervals the CPU timer takes every sample. At fine ones it runs only without the GVL, while the
     * monotonic timer's signal is blocked: unlike that one, it never interrupts a system call. */
    pf2c_timer cpu_timer;
    pf2c_timer fine_timer;
    int fine_signal;
    int64_t released_at;
    bool waits_briefly; /* its last wait was too short to be a sleep */
    int64_t fine_due;   /* a moment at which the fine timer fires; the others are whole periods from it */
    unsigned late_ticks;
    pf2c_run_meter meter;
    pf2c_throttle throttle;
} pf2c_carrier_state;

struct pf2c_carrier {
    pf2c_latch latch;
    uint32_t index;
    _Atomic(pf2c_vm_thread *) thread; /* that runs here or last did; NULL for one that is left alone */

    pf2c_carrier_state state;
};

extern pf2c_slab pf2c_carriers;

/* NULL if the value is not from one of our timers. */
static inline pf2c_carrier *pf2c_carriers_named_by(int value) {
    bool is_tagged = (value & ~(PF2C_SLAB_CAPACITY - 1)) == PF2C_CARRIER_TAG;
    return is_tagged ? pf2c_slab_at(&pf2c_carriers, (uint32_t)value & (PF2C_SLAB_CAPACITY - 1)) : NULL;
}

/* Claims signals for a recording; `pf2c_carriers_close` deletes every timer and gives them back. */
bool pf2c_carriers_open(pf2c_error *error);
void pf2c_carriers_close(void);
/* In the child of a fork, where no timer and no other thread is left. */
void pf2c_carriers_forget(void);

/* A carrier with its CPU timer running, returned latched. NULL when the recording is over, or memory is. */
pf2c_carrier *pf2c_carriers_add(pid_t tid, bool measured_from_start);
/* Takes it latched, and releases it. */
void pf2c_carriers_remove(pf2c_carrier *carrier);
/* On the carrier itself, latched, as it takes the GVL. Returns the time afterwards. */
int64_t pf2c_carriers_start_fine_timer(pf2c_carrier *carrier, int64_t now);

/* Zero at coarse intervals. */
int pf2c_carriers_fine_signal(void);
/* Moves the timers to other signals if `number` is one of ours, and never uses it again. */
void pf2c_carriers_vacate_signal(int number);
/* Does that for a signal that has been given another handler. True if one had. */
bool pf2c_carriers_flee_stolen_signals(void);

#endif
