#include "reader/why/blame.h"

enum { HOLDERS_SHOWN = 2 };

/* Of a cause's time. The largest holder is named even where many share it. */
static const double LEAST_SHARE = 0.2, LEAST_SHARE_OF_FIRST = 0.05;
static const double NEARLY_ALL = 0.9;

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
    uint32_t count; /* of the charges in it */
} suspect;

typedef struct {
    uint32_t site;
    uint32_t name;
    double time;
} call;

bool pf2c_why_blame_begin(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_why_groups *groups,
                          const pf2c_why_stack *stacks, pf2c_holder_names *names) {
    *blame = (pf2c_why_blame){stacks,
                              pf2c_holders_new(selection),
                              names,
                              .waits = PF2C_TABLE_OF(wait_set),
                              .charges = PF2C_TABLE_KEYED(charge, time),
                              .calls = PF2C_TABLE_KEYED(call, time)};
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

pf2c_cause_kind pf2c_why_blame_doing(const pf2c_holders *holders, const pf2c_why_stack *stacks,
                                     const pf2c_holder *holder) {
    const pf2c_why_stack *stack = &stacks[holder->node];
    pf2c_wait_kind wait = pf2c_holders_kind(holders, &(pf2c_sample){.node = holder->node, .state = holder->state});
    pf2c_cause_kind doing = pf2c_why_stacks_cause(stack, holder->state, wait);
    if (stack->step == PF2C_STEP_NONE || (doing != PF2C_CAUSE_CODE && doing != PF2C_CAUSE_WAIT)) return doing;
    if (stack->step == PF2C_STEP_SQL) return PF2C_CAUSE_SQL;
    return doing == PF2C_CAUSE_WAIT ? PF2C_CAUSE_HTTP : doing;
}

static void charge_holder(void *context, const pf2c_holder *holder) {
    pf2c_why_blame *blame = context;
    charge more = {holder->group, .thread = PF2C_NO_ID, .time = (double)holder->waited};
    if (holder->is_known) {
        more.unit = pf2c_holder_names_unit(blame->names, holder);
        more.thread = more.unit ? 0 : holder->thread;
        more.site = blame->stacks[holder->node].site;
        more.doing = pf2c_why_blame_doing(blame->holders, blame->stacks, holder);
        blame->needs_calls |= more.doing == PF2C_CAUSE_HTTP;
    }
    blame->failed |= !add_charge(&blame->charges, more);
}

/* Of all units, since the filters may leave the holder out. */
static bool sum_calls(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_steps *steps) {
    size_t count = selection->profile->markers.count;
    for (size_t at = 0; at < count && pf2c_select_step(selection, at, count); at++) {
        pf2c_marker marker = pf2c_profile_marker(selection->profile, at);
        if (marker.node == 0 || pf2c_steps_kind(steps, &marker) != PF2C_STEP_HTTP) continue;
        uint32_t id = pf2c_table_intern(&blame->calls, &(call){blame->stacks[marker.node].site, marker.name});
        if (id == PF2C_NO_ID) return false;
        ((call *)pf2c_table_row(&blame->calls, id))->time += (double)marker.duration;
    }
    return true;
}

/* The name of nearly all outside calls of the site; 0 if it calls several hosts. */
static uint32_t call_at(const pf2c_why_blame *blame, uint32_t site) {
    call most = {0};
    double total = 0;
    for (uint32_t id = 0; id < blame->calls.count; id++) {
        const call *own = pf2c_table_row(&blame->calls, id);
        if (own->site != site) continue;
        total += own->time;
        if (own->time > most.time) most = *own;
    }
    return most.time >= total * NEARLY_ALL ? most.name : 0;
}

bool pf2c_why_blame_follow(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_steps *steps) {
    if (blame->waits.count == 0) return !blame->failed;
    return pf2c_holders_follow(blame->holders, charge_holder, blame) && !blame->failed &&
           (!blame->needs_calls || sum_calls(blame, selection, steps));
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

static bool accuse(pf2c_table *suspects, suspect key, charge own) {
    uint32_t row = pf2c_table_intern(suspects, &key);
    if (row == PF2C_NO_ID) return false;
    suspect *who = pf2c_table_row(suspects, row);
    who->time += own.time;
    who->count++;
    if (own.time > who->largest.time) who->largest = own;
    return true;
}

/* All of a suspect's time, as if it were spent on its largest part. */
static charge summary_of(const pf2c_table *suspects, uint32_t id) {
    const suspect *who = pf2c_table_row(suspects, id);
    charge sum = who->largest;
    sum.time = who->time;
    return sum;
}

/* Gives each suspect the site at which it spent most time, and what it mostly did there. Threads with the same site,
 * such as the workers of a pool, then become one suspect. */
static bool line_up(const pf2c_table *charges, pf2c_table *suspects, double *total) {
    pf2c_table by_site = PF2C_TABLE_KEYED(suspect, time);
    pf2c_table by_holder = PF2C_TABLE_KEYED(suspect, time);
    bool fits = true;
    for (uint32_t id = 0; fits && id < charges->count; id++) {
        const charge *own = pf2c_table_row(charges, id);
        *total += own->time;
        fits = own->thread == PF2C_NO_ID || accuse(&by_site, (suspect){own->unit, own->thread, own->site}, *own);
    }
    for (uint32_t id = 0; fits && id < by_site.count; id++) {
        charge sum = summary_of(&by_site, id);
        fits = accuse(&by_holder, (suspect){sum.unit, sum.thread}, sum);
    }
    for (uint32_t id = 0; fits && id < by_holder.count; id++) {
        charge sum = summary_of(&by_holder, id);
        fits = accuse(suspects, (suspect){sum.unit, .site = sum.site}, sum);
    }
    pf2c_table_free(&by_site);
    pf2c_table_free(&by_holder);
    return fits;
}

static void name_holders(const pf2c_why_blame *blame, pf2c_why_cause *cause, pf2c_table *suspects, double total,
                         size_t limit) {
    suspect *rows = suspects->rows;
    while (suspects->count > 0 && cause->holder_count < (limit ? PF2C_WHY_MOST_HOLDERS : HOLDERS_SHOWN)) {
        suspect *first = rows;
        for (uint32_t id = 1; id < suspects->count; id++) first = rows[id].time > first->time ? &rows[id] : first;
        double share = first->time / total;
        if (share < (cause->holder_count == 0 || limit ? LEAST_SHARE_OF_FIRST : LEAST_SHARE)) return;
        pf2c_why_holder holder = {first->unit, first->largest.thread, first->count, first->site, first->largest.doing};
        holder.subject = holder.doing == PF2C_CAUSE_HTTP ? call_at(blame, holder.site) : 0;
        holder.time = (int64_t)(share * (double)cause->time);
        cause->holders[cause->holder_count++] = holder;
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
        if (fits && total > 0) name_holders(blame, cause, &suspects, total, limit);
        pf2c_table_free(&charges);
        pf2c_table_free(&suspects);
    }
    return fits;
}

void pf2c_why_blame_free(pf2c_why_blame *blame) {
    pf2c_holders_free(blame->holders);
    pf2c_table_free(&blame->waits);
    pf2c_table_free(&blame->charges);
    pf2c_table_free(&blame->calls);
}
