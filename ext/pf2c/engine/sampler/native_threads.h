/* The operating system's threads that run Ruby threads, and the signals that bring them ticks. Usually a native thread
 * runs one Ruby thread for life; with M:N threads it runs many in turn. Their structs are reused like those of
 * engine/sampler/threads.h. None of this needs the GVL, and only pf2c_native_threads_at is for signal handlers. */
#ifndef PF2C_ENGINE_SAMPLER_NATIVE_THREADS_H
#define PF2C_ENGINE_SAMPLER_NATIVE_THREADS_H

#include "engine/sampler/backend.h"
#include "engine/sampler/portable_meter.h"
#include "engine/sampler/rhythm.h"

/* For engine/sampler/looks.c. */
typedef struct {
    pf2c_timer timer; /* monotonic; it signals the observer */
    int64_t due;      /* the thread's CPU time at the next look; zero while it gets none */
    int64_t period;
    uint16_t phase;     /* of the last first look, in 65,536ths of a period */
    int64_t began_at;   /* its CPU time when this run of looks began */
    int64_t opened_at;  /* its CPU time at pf2c_looks_begin */
    int64_t covered_to; /* the CPU time up to which its samples stand, each for half of the way to the next */
    pf2c_weight set_at; /* the clocks when the timer was set */
    int64_t fires_at;
    int64_t ran_at; /* when its CPU clock was last seen to have moved */
} pf2c_looks;

/* For engine/sampler/cpu_waits.c. */
typedef struct {
    pf2c_run_queue reading;
    int64_t read_at;
    int64_t unclaimed;
} pf2c_cpu_waits;

/* For engine/portable/backend.c. */
typedef struct {
    pf2c_portable_meter meter;
    bool is_in_c;          /* it has released the GVL for a C call, rather than for a wait of the VM's own */
    int64_t credit;        /* of short calls without the GVL, for pf2c_meter_wait */
    pf2c_weight last_busy; /* the clocks at a recent tick, to tell whether it has slept since */
} pf2c_portable_state;

typedef enum { PF2C_OUT_OF_REACH, PF2C_HOLDS_GVL, PF2C_WAITS_IN_VM } pf2c_reach;

/* What the portable engine's ticker shares with a thread, with no lock. See engine/portable/sender.h. */
typedef struct {
    _Atomic pthread_t thread;
    _Atomic pf2c_reach reach;
    atomic_bool is_being_sent;
    atomic_bool is_pending;
    _Atomic int64_t period; /* these three are of its last tick */
    _Atomic int64_t sent_at;
    _Atomic int64_t handled_at;
    _Atomic int64_t released_at;
    atomic_uint changes;      /* counts its hooks and ticks */
    atomic_uint ticks_asleep; /* in a row, that found that it had hardly run */
    unsigned watched_changes; /* these two are the ticker's: the CPU time when it first saw that count */
    int64_t watched_from;
} pf2c_tick_target;

/* Under the native thread's lock. */
typedef struct {
    pf2c_sampler *sampler;
    bool has_arrived; /* a hook has run on it in this recording */
    bool is_shared;   /* it has run more than one Ruby thread */
    bool is_untimed;  /* no tick can reach it */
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
    pf2c_rhythm rhythm;
    pf2c_looks looks;
    pf2c_cpu_waits cpu_waits;
    pf2c_portable_state portable;
} pf2c_native_thread_state;

struct pf2c_native_thread {
    pf2c_spinlock lock;
    uint32_t index;
    /* These three change under the lock, and may be read without it. */
    _Atomic pid_t tid; /* zero while the slot is unused */
    atomic_bool holds_gvl;
    _Atomic(pf2c_ruby_thread *) thread; /* that runs here or last did; NULL for one that is left alone */
    atomic_bool has_dropped_tick;       /* one has found the lock held since it took the GVL */
    atomic_bool is_looked_at;           /* the observer holds the lock */

    pf2c_tick_target target;
    pf2c_native_thread_state state;
};

/* Every slot, in use or not; NULL past the last. Takes no lock. */
pf2c_native_thread *pf2c_native_threads_at(uint32_t index);

/* On a thread of the program's, before a recording: leaves it the signals that it blocks. */
void pf2c_native_threads_avoid_blocked_signals(void);
/* Claims signals for a recording, and starts its back end. Closing undoes that, and follows a failure too. */
bool pf2c_native_threads_open(pf2c_sampler *sampler, pf2c_error *error);
void pf2c_native_threads_close(bool is_child);

/* Returns it locked, or NULL if the recording has ended or memory has run out. */
pf2c_native_thread *pf2c_native_threads_add(pid_t tid);
/* Takes it locked, and unlocks it. */
void pf2c_native_threads_remove(pf2c_native_thread *native);
/* Visits each that is in use, under its lock. */
void pf2c_native_threads_each(void (*visit)(pf2c_native_thread *));

/* Moves the ticks to another signal if `number` is one of ours, and never uses it again. */
void pf2c_native_threads_vacate_signal(int number);
/* Does that for each of our signals that has been given another handler. True if there was one. */
bool pf2c_native_threads_vacate_stolen_signals(void);

#endif
