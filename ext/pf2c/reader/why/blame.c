#include "reader/why/blame.h"

enum { HOLDERS_SHOWN = 2 };

/* Of a cause's time. The largest holder is named even where many share it. */
static const double LEAST_SHARE = 0.2, LEAST_SHARE_OF_FIRST = 0.05;

/* Waits that are followed together. */
typedef struct {
    uint32_t group;
    uint32_t cause;
    uint32_t site; /* for a lock; else 0 */
} wait_set;

/* What a holder did during a set of waits. */
typedef struct {
    uint32_t waits;
    uint32_t unit;
    uint32_t thread; /* 0 in a unit; PF2C_NO_ID if the holder is unknown */
    uint32_t site;
    uint32_t doing;
    uint32_t unused; /* a key may have no padding */
    double time;
} charge;

/* A unit's name or a thread, at one site or at all. */
typedef struct {
    uint32_t unit;
    uint32_t thread;
    uint32_t site;
    uint32_t unused; /* a key may have no padding */
    double time;
    charge largest;
} suspect;

bool pf2c_why_blame_begin(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_why_groups *groups,
                          const pf2c_why_stack *stacks) {
    *blame = (pf2c_why_blame){stacks, pf2c_holders_new(selection), .waits = PF2C_TABLE_OF(wait_set),
                              .charges = PF2C_TABLE_KEYED(charge, time)};
    for (size_t at = 0; at < groups->weights.count; at++) {
        for (size_t group = 0; group < groups->count; group++)
            blame->is_followed[group] |= groups->weights.items[at].of_group[group] > 0;
    }
    return blame->holders != NULL;
}

void pf2c_why_blame_add_wait(pf2c_why_blame *blame, const pf2c_sample *sample, pf2c_wait_kind wait,
                             pf2c_cause_kind cause, uint8_t group) {
    bool has_holder = cause == PF2C_CAUSE_GVL || cause == PF2C_CAUSE_LOCK || cause == PF2C_CAUSE_POOL;
    if (wait == PF2C_WAIT_NONE || !has_holder || !blame->is_followed[group]) return;
    wait_set own = {group, cause, cause == PF2C_CAUSE_LOCK ? blame->stacks[sample->node].site : 0};
    uint32_t id = pf2c_table_intern(&blame->waits, &own);
    blame->failed |= id == PF2C_NO_ID;
    if (id != PF2C_NO_ID) pf2c_holders_add_wait(blame->holders, sample, wait, id);
}

static bool add_charge(pf2c_table *charges, charge more) {
    double time = more.time;
    more.time = 0;
    uint32_t id = pf2c_table_intern(charges, &more);
    if (id != PF2C_NO_ID) ((charge *)pf2c_table_row(charges, id))->time += time;
    return id != PF2C_NO_ID;
}

static void charge_holder(void *context, const pf2c_holder *holder) {
    pf2c_why_blame *blame = context;
    charge more = {holder->group, .thread = PF2C_NO_ID, .time = (double)holder->waited};
    if (holder->is_known) {
        size_t unit = pf2c_units_at(blame->units, holder->thread, holder->fiber, pf2c_holder_moment(holder));
        const pf2c_why_stack *stack = &blame->stacks[holder->node];
        more.unit = unit == PF2C_NO_UNIT ? 0 : pf2c_units_get(blame->units, unit).name;
        more.thread = more.unit ? 0 : holder->thread;
        more.site = stack->site;
        more.doing = pf2c_why_stacks_cause(stack, holder->state, PF2C_WAIT_NONE);
    }
    blame->failed |= !add_charge(&blame->charges, more);
}

bool pf2c_why_blame_follow(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_units *units) {
    if (blame->waits.count == 0) return !blame->failed;
    /* The holder may be a unit that the filters leave out. */
    pf2c_selection everything = pf2c_select_all(selection->profile);
    everything.progress = selection->progress;
    pf2c_units all;
    bool needs_all = pf2c_select_is_filtered(selection);
    blame->units = needs_all ? &all : units;
    bool done = (!needs_all || pf2c_units_build(&all, &everything)) &&
                pf2c_holders_follow(blame->holders, charge_holder, blame);
    if (needs_all) pf2c_units_free(&all);
    blame->units = NULL;
    return done && !blame->failed;
}

/* Adds up the charges of a cause over an explanation's groups. */
static bool gather(const pf2c_why_blame *blame, const pf2c_why_cause *cause, const pf2c_why_weights *weights,
                   pf2c_table *own) {
    for (uint32_t id = 0; id < blame->charges.count; id++) {
        charge more = *(const charge *)pf2c_table_row(&blame->charges, id);
        const wait_set *waits = pf2c_table_row(&blame->waits, more.waits);
        double weight = weights->of_group[waits->group];
        if (weight <= 0 || waits->cause != cause->kind || (waits->site && waits->site != cause->site)) continue;
        more.waits = 0;
        more.time *= weight;
        if (!add_charge(own, more)) return false;
    }
    return true;
}

static bool accuse(pf2c_table *suspects, uint32_t site, charge own) {
    uint32_t row = pf2c_table_intern(suspects, &(suspect){own.unit, own.thread, site});
    if (row == PF2C_NO_ID) return false;
    suspect *who = pf2c_table_row(suspects, row);
    who->time += own.time;
    if (own.time > who->largest.time) who->largest = own;
    return true;
}

/* Gives each suspect the site at which it spent most time, and what it mostly did there. */
static bool line_up(const pf2c_table *charges, pf2c_table *suspects, double *total) {
    pf2c_table by_site = PF2C_TABLE_KEYED(suspect, time);
    bool fits = true;
    for (uint32_t id = 0; fits && id < charges->count; id++) {
        const charge *own = pf2c_table_row(charges, id);
        *total += own->time;
        fits = own->thread == PF2C_NO_ID || accuse(&by_site, own->site, *own);
    }
    for (uint32_t id = 0; fits && id < by_site.count; id++) {
        const suspect *at_site = pf2c_table_row(&by_site, id);
        charge sum = at_site->largest;
        sum.time = at_site->time;
        fits = accuse(suspects, 0, sum);
    }
    pf2c_table_free(&by_site);
    return fits;
}

static void name_holders(pf2c_why_cause *cause, pf2c_table *suspects, double total, size_t limit) {
    suspect *rows = suspects->rows;
    while (suspects->count > 0 && cause->holder_count < (limit ? PF2C_WHY_MOST_HOLDERS : HOLDERS_SHOWN)) {
        suspect *first = rows;
        for (uint32_t id = 1; id < suspects->count; id++) first = rows[id].time > first->time ? &rows[id] : first;
        double share = first->time / total;
        if (share < (cause->holder_count == 0 || limit ? LEAST_SHARE_OF_FIRST : LEAST_SHARE)) return;
        cause->holders[cause->holder_count++] =
            (pf2c_why_holder){first->unit, first->thread, first->largest.site, first->largest.doing,
                              (int64_t)(share * (double)cause->time)};
        first->time = 0;
    }
}

bool pf2c_why_blame_explain(const pf2c_why_blame *blame, pf2c_explanation *explanation, const pf2c_why_weights *weights,
                            size_t limit) {
    bool fits = true;
    for (size_t at = 0; fits && at < explanation->causes.count; at++) {
        pf2c_why_cause *cause = &explanation->causes.items[at];
        pf2c_table charges = PF2C_TABLE_KEYED(charge, time);
        pf2c_table suspects = PF2C_TABLE_KEYED(suspect, time);
        double total = 0;
        fits = gather(blame, cause, weights, &charges) && line_up(&charges, &suspects, &total);
        if (fits && total > 0) name_holders(cause, &suspects, total, limit);
        pf2c_table_free(&charges);
        pf2c_table_free(&suspects);
    }
    return fits;
}

void pf2c_why_blame_free(pf2c_why_blame *blame) {
    pf2c_holders_free(blame->holders);
    pf2c_table_free(&blame->waits);
    pf2c_table_free(&blame->charges);
}
