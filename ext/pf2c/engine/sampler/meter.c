#include "engine/sampler/meter.h"

#include <stdlib.h>

enum {
    YOUTH_TICKS = 2,
    MOST_YOUNG_BALANCE = 3, /* kernel ticks */
    OVERDRAFT_PERIODS = 4,
    MOST_DELIVERY_TIME = 100 * 1000,
    BALANCE_SPREAD = 8, /* samples */
    LOOK_BALANCE_SPREAD = 64,
    MEASURED_BALANCE_SPREAD = 256,
    BURST_EDGE = 300 * 1000,
    EARLINESS_MEMORY = 32, /* samples */
    COST_MEMORY = 16,      /* samples */
    MOST_COST_SHARE = 5,   /* of a period: a fifth */
    LEAST_COST_SHARE = 15, /* far enough from that not to flap */
    MOST_DOUBLINGS = 12,
    MOST_DENSITY = 32,
    MOST_TICK_DENSITY = 4,
    SHORTEST_DENSE_PERIOD = 200 * 1000,
};

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    if (value < low) return low;
    return value > high ? high : value;
}

static bool is_new(const pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu) {
    return cpu - meter->cpu_at_start < YOUTH_TICKS * cadence->kernel_tick;
}

static bool is_young(const pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu) {
    return !meter->is_looked_at && is_new(meter, cadence, cpu);
}

static int64_t cpu_unclaimed(const pf2c_run_meter *meter, int64_t cpu) {
    return cpu - meter->cpu_at_start - meter->cpu_claimed;
}

static void count_wall_until(pf2c_run_meter *meter, int64_t now) {
    if (!meter->held_since) return;
    meter->wall_unclaimed += now - meter->held_since;
    meter->held_since = now;
}

static pf2c_weight claim(pf2c_run_meter *meter, pf2c_weight weight) {
    weight = (pf2c_weight){clamp(weight.cpu, 0, INT64_MAX), clamp(weight.wall, 0, INT64_MAX)};
    meter->cpu_claimed += weight.cpu;
    meter->wall_unclaimed -= weight.wall;
    return weight;
}

void pf2c_meter_gvl_taken(pf2c_run_meter *meter, int64_t now) {
    count_wall_until(meter, now);
    meter->held_since = now;
    meter->unbroken = false;
}

/* More than a period means that the thread was not on a CPU, or the timer would have fired. */
static void count_exposure(pf2c_run_meter *meter, int64_t now, int64_t period) {
    if (meter->held_since) meter->burst_balance += clamp(now - meter->held_since, 0, period);
}

void pf2c_meter_gvl_released(pf2c_run_meter *meter, int64_t now, int64_t period) {
    count_exposure(meter, now, period);
    count_wall_until(meter, now);
    meter->held_since = 0;
    meter->unbroken = false;
}

static pf2c_weight take_reading(pf2c_run_meter *meter, pf2c_weight clocks) {
    pf2c_weight since = {clocks.cpu - meter->last_reading.cpu, clocks.wall - meter->last_reading.wall};
    meter->last_reading = clocks;
    meter->unbroken = true;
    return since;
}

/* With a little of what earlier samples have missed or overshot, so that their sum is the measured one. */
static int64_t balanced(int64_t fair, int64_t unclaimed, int64_t spread) {
    return fair + clamp((unclaimed - fair) / spread, -llabs(fair) / 2, INT64_MAX);
}

/* A part of a balance, for a sample that should get `due` times the usual part. */
static int64_t share_of(int64_t balance, double due, int64_t weight) {
    double part = due < BALANCE_SPREAD / 2.0 ? due / BALANCE_SPREAD : 0.5;
    return clamp((int64_t)((double)balance * part), -weight / 2, INT64_MAX);
}

/* The first sample of a burst, `age` into it. Kernel ticks miss a little of every burst, however long it is, so the
 * earliest samples make up for most of that. Time off the CPU goes by the CPU time. */
static pf2c_weight with_burst_balance(pf2c_run_meter *meter, int64_t fair, pf2c_weight unclaimed, int64_t age) {
    double lateness = (double)(clamp(age, 0, INT64_MAX) + BURST_EDGE);
    double earliness = 1 / (lateness * lateness);
    meter->mean_earliness += (earliness - meter->mean_earliness) / (meter->mean_earliness > 0 ? EARLINESS_MEMORY : 1);
    int64_t cpu = fair + share_of(unclaimed.cpu - fair, earliness / meter->mean_earliness, fair);
    double growth = fair > 0 ? (double)cpu / (double)fair : 1;
    return (pf2c_weight){cpu, cpu + share_of(unclaimed.wall - unclaimed.cpu, growth, cpu)};
}

/* Keeps the total of young threads at what the kernel measured. Relaxed: a race only delays that. */
static pf2c_weight with_young_share(pf2c_cadence *cadence, pf2c_weight weight) {
    int64_t balance = atomic_load_explicit(&cadence->young_balance, memory_order_relaxed);
    int64_t share = clamp(balance, -weight.cpu / 2, weight.cpu);
    atomic_fetch_sub_explicit(&cadence->young_balance, share, memory_order_relaxed);
    return (pf2c_weight){weight.cpu + share, weight.wall ? clamp(weight.wall + share, 0, INT64_MAX) : 0};
}

pf2c_weight pf2c_meter_cpu_tick(pf2c_run_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks, int64_t ticked) {
    bool is_measured = meter->unbroken;
    int64_t age = clocks.wall - meter->held_since;
    pf2c_weight fair = take_reading(meter, clocks);
    count_wall_until(meter, clocks.wall);
    pf2c_weight unclaimed = {cpu_unclaimed(meter, clocks.cpu), meter->wall_unclaimed};
    if (!is_measured) fair.cpu = fair.wall = ticked - meter->last_ticked;
    bool is_first = !meter->last_ticked;
    if (is_first) fair = unclaimed;
    meter->last_ticked = ticked;
    if (is_young(meter, cadence, clocks.cpu)) {
        int64_t tick = cadence->kernel_tick;
        return with_young_share(cadence, claim(meter, (pf2c_weight){tick, meter->held_since ? tick : 0}));
    }
    if (!is_measured && !is_first && meter->held_since)
        return claim(meter, with_burst_balance(meter, fair.cpu, unclaimed, age));
    /* The balance is that of the bursts: on a busy machine, all of their time off the CPU. A measured sample has its
     * own already. */
    int64_t spread = is_measured ? MEASURED_BALANCE_SPREAD : BALANCE_SPREAD;
    return claim(meter, (pf2c_weight){balanced(fair.cpu, unclaimed.cpu, spread),
                                      meter->held_since ? balanced(fair.wall, unclaimed.wall, spread) : 0});
}

void pf2c_meter_skip_tick(pf2c_run_meter *meter, int64_t ticked) {
    meter->last_ticked = ticked;
}

int64_t pf2c_meter_cpu_period(const pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu, int64_t period) {
    int64_t age = cpu - meter->cpu_at_start;
    return age < YOUTH_TICKS * cadence->kernel_tick ? PF2C_EVERY_KERNEL_TICK : clamp(age, 0, period);
}

pf2c_weight pf2c_meter_remainder(pf2c_run_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks) {
    count_wall_until(meter, clocks.wall);
    int64_t cpu = cpu_unclaimed(meter, clocks.cpu);
    pf2c_weight weight = {0, 0};
    if (!is_young(meter, cadence, clocks.cpu)) {
        /* What one thread's samples have overshot comes off the next one's remainder. */
        int64_t debt = clamp(atomic_load_explicit(&cadence->young_balance, memory_order_relaxed), INT64_MIN, 0);
        weight = claim(meter, (pf2c_weight){cpu + debt, meter->wall_unclaimed + debt});
    }
    atomic_fetch_add_explicit(&cadence->young_balance, cpu - weight.cpu, memory_order_relaxed);
    meter->cpu_claimed += cpu - weight.cpu;
    return weight;
}

void pf2c_meter_stall(pf2c_run_meter *meter, int64_t wall) {
    meter->wall_unclaimed -= wall;
    meter->last_reading.wall += wall;
}

int64_t pf2c_meter_off_cpu(const pf2c_run_meter *meter, int64_t cpu) {
    return clamp(meter->wall_unclaimed - cpu_unclaimed(meter, cpu), 0, INT64_MAX);
}

bool pf2c_meter_misjudges_young(const pf2c_cadence *cadence) {
    int64_t balance = atomic_load_explicit(&cadence->young_balance, memory_order_relaxed);
    return llabs(balance) > MOST_YOUNG_BALANCE * cadence->kernel_tick;
}

pf2c_weight pf2c_meter_look(pf2c_run_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks, int64_t period,
                            bool holds_gvl) {
    meter->is_looked_at = true;
    take_reading(meter, clocks);
    count_wall_until(meter, clocks.wall);
    /* The later in a burst a look is, the more is unclaimed. So that may count for very little in any one. */
    int64_t unclaimed = cpu_unclaimed(meter, clocks.cpu);
    int64_t cpu = period + clamp((unclaimed - period) / LOOK_BALANCE_SPREAD, -period / 2, INT64_MAX);
    int64_t wall = balanced(cpu, cpu + meter->wall_unclaimed - unclaimed, BALANCE_SPREAD);
    pf2c_weight weight = claim(meter, (pf2c_weight){cpu, holds_gvl ? wall : 0});
    return is_new(meter, cadence, clocks.cpu) ? with_young_share(cadence, weight) : weight;
}

pf2c_weight pf2c_meter_look_remainder(pf2c_run_meter *meter, pf2c_weight clocks, int64_t missed) {
    count_wall_until(meter, clocks.wall);
    return claim(meter, (pf2c_weight){missed, missed + meter->wall_unclaimed - cpu_unclaimed(meter, clocks.cpu)});
}

pf2c_weight pf2c_meter_waking_look(pf2c_run_meter *meter, pf2c_weight clocks, int64_t period) {
    take_reading(meter, clocks);
    return claim(meter, (pf2c_weight){period, 0});
}

/* The thread may not have been on a CPU for all that a tick stands for: never run far ahead of its clock. A tick
 * without the GVL may rightly have run a kernel tick ahead. */
static int64_t within_overdraft(const pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu, int64_t wanted) {
    return clamp(cpu_unclaimed(meter, cpu) + cadence->kernel_tick + OVERDRAFT_PERIODS * wanted, 0, wanted);
}

/* The first sample of a burst: a period, and a little of what such samples have missed or overshot. Their sum is then
 * the measured one. */
static int64_t take_burst_share(pf2c_run_meter *meter, int64_t now, int64_t period) {
    int64_t share = period + clamp(meter->burst_balance / BALANCE_SPREAD, -period / 2, period);
    count_exposure(meter, now, period);
    meter->burst_balance -= share;
    return share;
}

pf2c_weight pf2c_meter_fine_tick(pf2c_run_meter *meter, const pf2c_cadence *cadence, pf2c_weight clocks, int64_t period,
                                 int64_t lateness) {
    bool is_measured = meter->unbroken;
    int64_t held = clocks.wall - meter->held_since;
    pf2c_weight weight = take_reading(meter, clocks);
    /* On a busy machine such a tick finds the thread where it lost the CPU, often a system call, not where it ran. */
    bool was_off_cpu = lateness > MOST_DELIVERY_TIME && weight.cpu < held - lateness / 2;
    if (!is_measured && was_off_cpu) {
        weight = (pf2c_weight){0, held};
    } else if (!is_measured) {
        int64_t share = take_burst_share(meter, clocks.wall, period) + clamp(held - period, 0, INT64_MAX);
        weight = (pf2c_weight){within_overdraft(meter, cadence, clocks.cpu, share), share};
    }
    count_wall_until(meter, clocks.wall);
    weight.cpu += meter->cpu_carried;
    meter->cpu_carried = was_off_cpu && weight.cpu < OVERDRAFT_PERIODS * period ? weight.cpu : 0;
    weight.cpu -= meter->cpu_carried;
    return claim(meter, weight);
}

int64_t pf2c_meter_released_tick(pf2c_run_meter *meter, const pf2c_cadence *cadence, int64_t cpu) {
    bool is_measured = meter->unbroken;
    int64_t since = take_reading(meter, (pf2c_weight){cpu, 0}).cpu;
    /* Ticks that fall in the GVL hooks are dropped, which is much of a short system call. So these lean towards the CPU
     * time that the samples with the GVL have left. */
    int64_t tick = cadence->kernel_tick;
    int64_t estimate = clamp((tick + cpu_unclaimed(meter, cpu)) / 2, 0, OVERDRAFT_PERIODS * tick);
    return claim(meter, (pf2c_weight){is_measured ? since : estimate, 0}).cpu;
}

int64_t pf2c_meter_dropped_tick(pf2c_run_meter *meter, int64_t period) {
    if (meter->unbroken) return 0;
    meter->burst_balance -= period;
    return period;
}

void pf2c_meter_bequeath_bursts(const pf2c_run_meter *meter, pf2c_cadence *cadence) {
    atomic_fetch_add_explicit(&cadence->burst_balance, meter->burst_balance, memory_order_relaxed);
}

void pf2c_meter_inherit_bursts(pf2c_run_meter *meter, pf2c_cadence *cadence) {
    meter->burst_balance += atomic_exchange_explicit(&cadence->burst_balance, 0, memory_order_relaxed);
}

int64_t pf2c_meter_wait(int64_t *credit, int64_t period, int64_t length) {
    if (length >= period) return length;
    *credit -= clamp(length, 0, period);
    if (*credit >= 0) return 0;
    *credit += period;
    return period;
}

int64_t pf2c_meter_throttle(pf2c_throttle *throttle, int64_t period, int64_t cost) {
    int64_t current = period << throttle->doublings;
    /* Capped, so that one sample in which the thread was descheduled changes nothing. */
    throttle->mean_cost += (clamp(cost, 0, current) - throttle->mean_cost) / COST_MEMORY;
    if (throttle->mean_cost > current / MOST_COST_SHARE && throttle->doublings < MOST_DOUBLINGS) {
        throttle->doublings++;
    } else if (throttle->mean_cost < current / LEAST_COST_SHARE && throttle->doublings > 0) {
        throttle->doublings--;
    }
    return period << throttle->doublings;
}

unsigned pf2c_meter_density(int64_t busy, int64_t elapsed) {
    unsigned density = 1;
    while (density < MOST_DENSITY && busy * density * 2 < elapsed) density *= 2;
    return density;
}

int64_t pf2c_meter_look_period(const pf2c_throttle *throttle, int64_t period, unsigned density) {
    for (; density > 1 && !throttle->doublings; density /= 2) {
        if (period / 2 < SHORTEST_DENSE_PERIOD || throttle->mean_cost > period / 2 / LEAST_COST_SHARE) break;
        period /= 2;
    }
    return period;
}

int64_t pf2c_meter_dense_period(const pf2c_throttle *throttle, int64_t period, unsigned density) {
    return pf2c_meter_look_period(throttle, period, density < MOST_TICK_DENSITY ? density : MOST_TICK_DENSITY);
}
