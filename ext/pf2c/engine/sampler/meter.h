/* Decides how much time each sample stands for. Pure arithmetic on what the caller measured, in nanoseconds; the caller
 * owns the meters. Safe in a signal handler.
 *
 * A weight is the time measured since the last sample wherever that is fair. It is not when the sample was one of few
 * chances to be seen at all (a thread younger than two kernel ticks, a burst between two waits, a wait shorter than the
 * interval): such a sample stands for the ones that were missed too, and weighs one period of its timer. */
#ifndef PF2C_ENGINE_SAMPLER_METER_H
#define PF2C_ENGINE_SAMPLER_METER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A period for a CPU timer that has always passed by the next kernel tick. */
enum { PF2C_EVERY_KERNEL_TICK = 1000 };

typedef struct {
    int64_t cpu;
    int64_t wall;
} pf2c_weight;

/* Shared by the meters of a recording. */
typedef struct {
    int64_t period;
    int64_t kernel_tick;           /* CPU timers fire no faster */
    _Atomic int64_t young_balance; /* CPU of threads that ended young, less what their samples claimed */
    _Atomic int64_t burst_balance; /* the meters' own, of threads that have ended */
} pf2c_cadence;

/* Running time on one native thread. */
typedef struct {
    int64_t cpu_at_start;
    int64_t cpu_claimed;
    int64_t wall_unclaimed; /* with the GVL, up to `held_since` */
    int64_t held_since;     /* zero without the GVL, or when the time is not read */
    int64_t burst_balance;  /* time in which a fine timer could have begun a run of samples, less what those claimed */
    int64_t cpu_carried;    /* from ticks that came while the thread was off the CPU */
    double mean_earliness;  /* of the first samples of its recent bursts */
    bool is_looked_at;      /* it has had a look, so its youth is no handicap */
    bool unbroken;          /* the GVL has neither come nor gone since the last sample */
    pf2c_weight last_reading;
    int64_t last_ticked;
} pf2c_run_meter;

/* `period` is the fine timer's, if any. */
void pf2c_meter_gvl_taken(pf2c_run_meter *meter, int64_t now);
void pf2c_meter_gvl_released(pf2c_run_meter *meter, int64_t now, int64_t period);

/* A timer on the `ticked` clock fired, at intervals of a kernel tick or more. Wall time is claimed only while the GVL
 * is held. After a wait the weight is by that clock: the CPU time since the last sample is longest before a long burst.
 */
pf2c_weight pf2c_meter_cpu_tick(pf2c_run_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks, int64_t ticked);
/* Such a timer fired, and took no sample. */
void pf2c_meter_skip_tick(pf2c_run_meter *meter, int64_t ticked);
/* The period that such a timer should have now: young threads are sampled at every kernel tick, then ever less. */
int64_t pf2c_meter_cpu_period(const pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu, int64_t period);
/* What such a timer has not claimed when the thread or the recording ends. */
pf2c_weight pf2c_meter_remainder(pf2c_run_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks);
/* The thread was found holding the GVL without running, by a poll that stands for `wall`. */
void pf2c_meter_stall(pf2c_run_meter *meter, int64_t wall);
/* The time with the GVL and off the CPU that no sample has claimed yet. */
int64_t pf2c_meter_off_cpu(const pf2c_run_meter *meter, int64_t cpu);

/* Whether kernel ticks have lately found young threads far less or far more often than their CPU time calls for. */
bool pf2c_meter_misjudges_young(const pf2c_cadence *cadence);
/* The observer looked at the thread, as it does after each `period` of its CPU time. */
pf2c_weight pf2c_meter_look(pf2c_run_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks, int64_t period,
                            bool holds_gvl);
/* What is left when its looks end, given the CPU time of those that failed: that, and its time off the CPU. */
pf2c_weight pf2c_meter_look_remainder(pf2c_run_meter *meter, pf2c_weight clocks, int64_t missed);
/* One fell due inside a wait's own system calls. It makes up for nothing: the looks that fail are those of the work. */
pf2c_weight pf2c_meter_waking_look(pf2c_run_meter *meter, pf2c_weight clocks, int64_t period);

/* Below the kernel tick: a monotonic timer fired while the GVL was held, or a CPU timer while it was not. */
pf2c_weight pf2c_meter_fine_tick(pf2c_run_meter *meter, const pf2c_cadence *cadence, pf2c_weight clocks, int64_t period,
                                 int64_t lateness);
int64_t pf2c_meter_released_tick(pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu);
/* A monotonic timer fired in a hook of the burst that is ending. Returns what it stood for, unless a later tick has
 * that: time that belongs to the waits, and that other bursts must not make up for. */
int64_t pf2c_meter_dropped_tick(pf2c_run_meter *meter, int64_t period);
/* One short thread has too few such ticks to make up for what they miss, so it leaves that to the next thread. */
void pf2c_meter_bequeath_bursts(const pf2c_run_meter *meter, pf2c_cadence *cadence);
void pf2c_meter_inherit_bursts(pf2c_run_meter *meter, pf2c_cadence *cadence);

/* What to record for a wait: all of a long one; of short ones, a period each time `*credit` runs out. */
int64_t pf2c_meter_wait(int64_t *credit, int64_t period, int64_t length);

/* Stretches the period of a thread whose samples cost too much. Zeroed, it does not. */
typedef struct {
    int64_t mean_cost;
    unsigned doublings;
} pf2c_throttle;

/* The period to use after a sample that took `cost`. */
int64_t pf2c_meter_throttle(pf2c_throttle *throttle, int64_t period, int64_t cost);

/* A process that mostly waits would get few samples of its work. This is how many times more often it can be sampled,
 * given that it ran for `busy` of the last `elapsed`, and still take no more than one a period of wall time. */
unsigned pf2c_meter_density(int64_t busy, int64_t elapsed);
/* The period at that density, if samples are cheap enough for it. */
int64_t pf2c_meter_dense_period(const pf2c_throttle *throttle, int64_t period, unsigned density);
/* The same for looks, which can be denser: the work of a loop that mostly sleeps may be a thousandth of its time. */
int64_t pf2c_meter_look_period(const pf2c_throttle *throttle, int64_t period, unsigned density);

#endif
