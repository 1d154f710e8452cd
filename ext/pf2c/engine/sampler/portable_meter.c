#include "engine/sampler/portable_meter.h"

enum {
    BALANCE_SPREAD = 16, /* samples */
    MEASURED_BALANCE_SPREAD = 256,
    YOUTH_TICKS = 2,
    MOST_DELIVERY_TIME = 100 * 1000,
    MOST_CARRIED_PERIODS = 4,
    MOST_CARRIED = 12 * 1000 * 1000,
    MOST_OVERDRAWN = 10 * 1000 * 1000,
};

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    if (value < low) return low;
    return value > high ? high : value;
}

static int64_t at_least_zero(int64_t value) {
    return value > 0 ? value : 0;
}

pf2c_portable_meter pf2c_portable_meter_new(pf2c_weight clocks) {
    return (pf2c_portable_meter){.at = clocks, .last_read = clocks};
}

/* Returns the time since the last reading. */
static pf2c_weight take_reading(pf2c_portable_meter *meter, pf2c_weight clocks) {
    pf2c_weight since = {clocks.cpu - meter->at.cpu, clocks.wall - meter->at.wall};
    if (clocks.cpu == PF2C_UNREAD || meter->at.cpu == PF2C_UNREAD) since.cpu = since.wall;
    if (meter->holds_gvl) {
        meter->unclaimed.cpu += since.cpu;
        meter->unclaimed.wall += since.wall;
    }
    meter->at = clocks;
    meter->outside_calls = clocks.cpu == PF2C_UNREAD ? meter->outside_calls + since.wall : 0;
    if (clocks.cpu != PF2C_UNREAD) meter->last_read = clocks;
    return since;
}

int64_t pf2c_portable_meter_without_gvl(pf2c_portable_meter *meter, pf2c_weight clocks) {
    if (meter->holds_gvl) return 0;
    bool is_known = clocks.cpu != PF2C_UNREAD && meter->last_read.cpu != PF2C_UNREAD;
    int64_t cpu = clocks.cpu - meter->last_read.cpu - meter->outside_calls - meter->overdrawn;
    meter->at.wall = clocks.wall;
    take_reading(meter, clocks);
    if (!is_known) return 0;
    meter->overdrawn = clamp(-cpu, 0, MOST_OVERDRAWN);
    return at_least_zero(cpu);
}

void pf2c_portable_meter_taken(pf2c_portable_meter *meter, pf2c_weight clocks) {
    take_reading(meter, clocks);
    meter->holds_gvl = true;
}

void pf2c_portable_meter_kept(pf2c_portable_meter *meter) {
    meter->holds_gvl = true;
}

void pf2c_portable_meter_released(pf2c_portable_meter *meter, pf2c_weight clocks) {
    take_reading(meter, clocks);
    meter->holds_gvl = meter->unbroken = false;
}

static pf2c_weight claim(pf2c_portable_meter *meter, pf2c_weight weight) {
    meter->unclaimed.cpu -= weight.cpu;
    meter->unclaimed.wall -= weight.wall;
    return weight;
}

/* With a little of what earlier samples have missed or overshot, so that their sum is the measured one. */
static int64_t balanced(int64_t fair, int64_t balance, int64_t spread) {
    return fair + clamp(balance / spread, -fair / 2, INT64_MAX);
}

/* A short thread gets one tick or none, so what it misses or overshoots goes to the first tick of a later one.
 * Relaxed: a race only delays that. */
static pf2c_weight with_young_share(pf2c_cadence *cadence, pf2c_weight weight) {
    int64_t balance = atomic_load_explicit(&cadence->young_balance, memory_order_relaxed);
    int64_t share = clamp(balance, -weight.cpu / 2, weight.cpu);
    atomic_fetch_sub_explicit(&cadence->young_balance, share, memory_order_relaxed);
    return (pf2c_weight){weight.cpu + share, weight.wall + share};
}

static pf2c_weight fair_weight(const pf2c_portable_meter *meter, pf2c_weight since, pf2c_tick_timing timing) {
    pf2c_weight measured = {at_least_zero(timing.clock_steps ? since.wall : since.cpu), at_least_zero(since.wall)};
    if (meter->unbroken || measured.wall >= timing.period) return measured;
    double share_on_cpu = measured.cpu < measured.wall ? (double)measured.cpu / (double)measured.wall : 1;
    return (pf2c_weight){(int64_t)((double)timing.period * share_on_cpu), timing.period};
}

/* On a busy machine a late tick finds the thread where it lost its core, not where it ran. So the time that it ran for
 * is left to the next one. */
static pf2c_weight carry_if_late(pf2c_portable_meter *meter, pf2c_weight weight, pf2c_tick_timing timing) {
    bool had_no_core = timing.lateness > MOST_DELIVERY_TIME && weight.cpu < weight.wall - timing.lateness / 2;
    bool carries =
        had_no_core && meter->carried + weight.cpu < clamp(MOST_CARRIED_PERIODS * timing.period, 0, MOST_CARRIED);
    int64_t moved = carries ? weight.cpu : -meter->carried;
    meter->carried += moved;
    return (pf2c_weight){weight.cpu - moved, weight.wall - moved};
}

pf2c_weight pf2c_portable_meter_tick(pf2c_portable_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks,
                                     pf2c_tick_timing timing) {
    /* From before this reading, or a tick would weigh more the later in a hold it came. */
    pf2c_weight balance = {meter->unclaimed.cpu - meter->carried, meter->unclaimed.wall - meter->carried};
    pf2c_weight fair = fair_weight(meter, take_reading(meter, clocks), timing);
    /* The balance is that of the bursts. A measured sample has its own time already. */
    int64_t spread = meter->unbroken && !timing.clock_steps ? MEASURED_BALANCE_SPREAD : BALANCE_SPREAD;
    meter->unbroken = true;
    bool is_first = meter->ticks == 0;
    if (meter->ticks < YOUTH_TICKS) meter->ticks++;
    if (is_first) return with_young_share(cadence, claim(meter, fair));
    pf2c_weight weight = {balanced(fair.cpu, balance.cpu, spread), balanced(fair.wall, balance.wall, spread)};
    return claim(meter, carry_if_late(meter, weight, timing));
}

void pf2c_portable_meter_stall(pf2c_portable_meter *meter, int64_t wall) {
    meter->at.wall += wall;
}

pf2c_weight pf2c_portable_meter_remainder(pf2c_portable_meter *meter, pf2c_cadence *cadence, pf2c_weight clocks) {
    if (meter->holds_gvl) take_reading(meter, clocks);
    pf2c_weight left = claim(meter, meter->unclaimed);
    meter->carried = 0;
    pf2c_weight weight = {0, 0};
    if (meter->ticks >= YOUTH_TICKS || left.cpu >= YOUTH_TICKS * cadence->period) {
        /* What one thread's samples have overshot comes off the next one's remainder. */
        int64_t debt = clamp(atomic_load_explicit(&cadence->young_balance, memory_order_relaxed), INT64_MIN, 0);
        weight = (pf2c_weight){at_least_zero(left.cpu + debt), at_least_zero(left.wall + debt)};
    }
    atomic_fetch_add_explicit(&cadence->young_balance, left.cpu - weight.cpu, memory_order_relaxed);
    return weight;
}
