#include "core/timeline/holders.h"

#include "core/timeline/holds.h"
#include "core/timeline/wait_grid.h"

/* Stand for the lock and the pool of a wait that was recorded without one. Nobody holds them. */
enum { SOME_POOL = PF2C_LOCK_IS_POOL, SOME_LOCK = PF2C_LOCK_IS_POOL << 1 };
enum { DEFAULT_INTERVAL = 9000 };

struct pf2c_holders {
    pf2c_selection all;
    uint32_t wall;
    pf2c_wait_kinds kinds;
    /* Two, so that a great many locks cannot make the GVL's coarse. */
    pf2c_wait_grid gvls;
    pf2c_wait_grid locks;
    pf2c_samples near; /* the holders' samples that are near a wait */
    pf2c_holds holds;
    bool failed;

    pf2c_holders_visit visit;
    void *context;
    const pf2c_sample *charged;
    double carried[PF2C_WAIT_KIND_COUNT]; /* what rounding to microseconds has left over */
};

static int64_t finest_interval(const pf2c_profile *profile) {
    int64_t finest = 0;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        int64_t interval = pf2c_profile_process(profile, id)->interval;
        if (interval > 0 && (!finest || interval < finest)) finest = interval;
    }
    return finest ? finest : DEFAULT_INTERVAL;
}

pf2c_holders *pf2c_holders_new(const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    pf2c_holders *holders = pf2c_memory_zeroed(1, sizeof *holders);
    if (!holders) return NULL;
    holders->all = pf2c_select_all(profile);
    holders->all.live_metrics = 0;
    holders->all.keeps_holds = true;
    holders->all.progress = selection->progress;
    holders->wall = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL);
    holders->gvls = holders->locks = pf2c_wait_grid_new(finest_interval(profile), profile->samples.count);
    holders->near.packed.limit = profile->spill_limit;
    holders->holds = pf2c_holds_new(profile);
    if (pf2c_wait_kinds_init(&holders->kinds, profile)) return holders;
    pf2c_holders_free(holders);
    return NULL;
}

void pf2c_holders_free(pf2c_holders *holders) {
    if (!holders) return;
    pf2c_wait_kinds_free(&holders->kinds);
    pf2c_wait_grid_free(&holders->gvls);
    pf2c_wait_grid_free(&holders->locks);
    pf2c_samples_free(&holders->near);
    pf2c_holds_free(&holders->holds);
    pf2c_memory_free(holders);
}

pf2c_wait_kind pf2c_holders_kind(const pf2c_holders *holders, const pf2c_sample *sample) {
    return pf2c_wait_kinds_of(&holders->kinds, sample);
}

static pf2c_stretch stretch_of(const pf2c_holders *holders, const pf2c_sample *sample, uint32_t lock) {
    const pf2c_thread *thread = pf2c_profile_thread(holders->all.profile, sample->thread);
    int64_t weight = pf2c_sample_is_hold(sample) ? sample->duration : pf2c_sample_weight(sample, holders->wall);
    return (pf2c_stretch){{thread->process, lock ? 0 : (uint32_t)thread->ractor, lock},
                          sample->thread,
                          sample->start,
                          sample->duration,
                          (double)weight};
}

static pf2c_wait_grid *grid_of(pf2c_holders *holders, uint32_t lock) {
    return lock ? &holders->locks : &holders->gvls;
}

void pf2c_holders_add_wait(pf2c_holders *holders, const pf2c_sample *sample, pf2c_wait_kind kind, uint32_t group) {
    if (kind == PF2C_WAIT_NONE || pf2c_sample_weight(sample, holders->wall) == 0) return;
    uint32_t lock = kind == PF2C_WAIT_GVL ? 0 : sample->lock;
    if (kind != PF2C_WAIT_GVL && (!lock || pf2c_wait_grid_is_full(&holders->locks)))
        lock = kind == PF2C_WAIT_POOL ? SOME_POOL : SOME_LOCK;
    pf2c_stretch wait = stretch_of(holders, sample, lock);
    pf2c_wait_grid_add_wait(grid_of(holders, lock), &wait, group);
}

static void deliver(void *context, const pf2c_hold *part) {
    const double most = 0x1p62;
    pf2c_holders *holders = context;
    pf2c_wait_kind kind = part->lock ? pf2c_wait_kinds_of_lock(part->lock) : PF2C_WAIT_GVL;
    double due = part->waited + holders->carried[kind];
    int64_t waited = (int64_t)(due < most ? due + 0.5 : most);
    holders->carried[kind] = due < most ? due - (double)waited : 0;
    if (waited <= 0) return;

    pf2c_holder holder = {kind, part->group, waited, part->start, part->end - part->start};
    holder.process = pf2c_profile_thread(holders->all.profile, part->thread)->process;
    holder.lock = part->lock;
    holder.thread = part->thread;
    holder.is_known = part->node != 0;
    if (holder.is_known) {
        holder.fiber = part->fiber;
        holder.node = part->node;
        holder.labels = part->labels;
        holder.state = part->state;
        int64_t lag = part->seen_at - part->end;
        holder.lag = lag > 0 && lag <= UINT32_MAX ? (uint32_t)lag : 0;
    }
    holders->visit(holders->context, &holder);
}

static void on_share(void *context, uint32_t group, const pf2c_stretch *share) {
    pf2c_holders *holders = context;
    const pf2c_sample *sample = holders->charged;
    pf2c_hold part = {share->start, share->start + share->duration, share->weight,
                      group,        share->resource.lock,           share->thread};
    if (sample) {
        part.fiber = sample->fiber;
        part.node = sample->node;
        part.labels = sample->labels;
        part.seen_at = sample->start + sample->duration + sample->lag;
        part.whole = (pf2c_span){sample->start, sample->start + sample->duration};
    }
    if (!sample || !sample->lock || !pf2c_holds_add(&holders->holds, &part)) deliver(holders, &part);
}

/* A thread that runs holds the GVL, even in a collection or without a core. */
static void gather_holders(pf2c_holders *holders) {
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&holders->all, &cursor));) {
        pf2c_wait_grid *grid = grid_of(holders, sample->lock);
        if (sample->state != PF2C_STATE_RUNNING || grid->waits.count == 0) continue;
        pf2c_stretch hold = stretch_of(holders, sample, sample->lock);
        if (hold.weight > 0 && pf2c_wait_grid_add_hold(grid, &hold))
            holders->failed |= !pf2c_samples_add(&holders->near, sample);
    }
}

static void charge_holders(pf2c_holders *holders) {
    pf2c_sample_cursor cursor = {0};
    const pf2c_sample *sample = holders->charged = &cursor.sample;
    for (size_t at = 0; pf2c_select_step(&holders->all, at, holders->near.count); at++) {
        if (!pf2c_samples_next(&holders->near, &cursor)) break;
        pf2c_stretch hold = stretch_of(holders, sample, sample->lock);
        pf2c_wait_grid_charge(grid_of(holders, sample->lock), &hold, on_share, holders);
    }
    holders->charged = NULL;
}

static void look_into_holds(pf2c_holders *holders) {
    pf2c_holds_close(&holders->holds);
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&holders->all, &cursor));) {
        if (pf2c_sample_weight(sample, holders->wall) > 0) pf2c_holds_offer(&holders->holds, sample);
    }
    pf2c_holds_share_out(&holders->holds, deliver, holders);
}

bool pf2c_holders_follow(pf2c_holders *holders, pf2c_holders_visit visit, void *context) {
    holders->visit = visit;
    holders->context = context;
    pf2c_wait_grid_close(&holders->gvls);
    pf2c_wait_grid_close(&holders->locks);
    if (holders->gvls.waits.count || holders->locks.waits.count) gather_holders(holders);
    pf2c_wait_grid_share_out(&holders->gvls, on_share, holders);
    pf2c_wait_grid_share_out(&holders->locks, on_share, holders);
    charge_holders(holders);
    if (holders->holds.rows.count) look_into_holds(holders);
    return !holders->failed && !holders->gvls.failed && !holders->locks.failed && !holders->holds.failed;
}
