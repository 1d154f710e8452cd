#include "reader/answers/waits.h"

#include "core/base/varint.h"
#include "core/timeline/holder_names.h"
#include "reader/export/viewer.h"
#include "reader/export/viewer_units.h"
#include "reader/why/blame.h"

enum { MOST_SAMPLES_OF_SMALL = 100000, NAMES_WITH_PARTIES = 16, SLOWEST_PERCENTILE = 95, MANY_CHARGES = 50000 };

typedef struct {
    uint32_t party;
    uint32_t kind; /* a pf2c_cause_kind */
    uint32_t site;
    uint32_t unused; /* a key may have no padding */
    int64_t time;
} wait_set;

/* A stack that waited, and the kind and site of its sets. */
typedef struct {
    uint32_t node;
    uint32_t kind;
    uint32_t site;
} waiting_stack;

/* What one holder did at one line, during a set of waits. */
typedef struct {
    uint32_t set;
    uint32_t of_thread; /* PF2C_NO_ID for any */
    uint32_t unit;
    uint32_t site;
    uint32_t doing;
    uint32_t unused; /* a key may have no padding */
    int64_t time;
    int64_t largest; /* of its shares, whose time, stack and thread follow */
    int64_t start;
    uint32_t node;
    uint32_t thread;
} charge;

typedef struct {
    pf2c_selection selection;
    bool is_small;
    pf2c_viewer_units units;
    uint32_t *party_of; /* by cohort */
    pf2c_why_stack *stacks;
    pf2c_holders *holders;
    pf2c_holder_names names;
    pf2c_table sets;
    pf2c_table waiting_stacks;
    pf2c_table charges;
    bool failed;
} search;

static uint32_t party_of(const search *state, uint32_t id) {
    if (state->is_small || id == 0) return id;
    const pf2c_viewer_cohort *cohort = pf2c_table_row(&state->units.cohorts, id);
    if (cohort->name >= NAMES_WITH_PARTIES) return 1;
    const pf2c_percentiles *by_name = &state->units.all.by_name;
    const pf2c_time_group *times = pf2c_percentiles_group(by_name, state->units.names.items[cohort->name].id);
    bool is_slow = pf2c_viewer_bin_edge(cohort->bin) >= pf2c_percentiles_at(by_name, times, SLOWEST_PERCENTILE);
    return 2 + 2 * cohort->name + is_slow;
}

static bool prepare(search *state) {
    const pf2c_profile *profile = state->selection.profile;
    pf2c_application application = {0};
    if (pf2c_application_find(&application, profile)) state->stacks = pf2c_why_stacks_study(profile, &application);
    pf2c_application_free(&application);
    state->holders = pf2c_holders_new(&state->selection);
    state->names = (pf2c_holder_names){&state->selection, &state->units.all};
    if (!state->stacks || !state->holders || !pf2c_viewer_units_build(&state->units, &state->selection)) return false;
    state->party_of = pf2c_memory_zeroed(state->units.cohorts.count, sizeof *state->party_of);
    for (uint32_t id = 0; state->party_of && id < state->units.cohorts.count; id++)
        state->party_of[id] = party_of(state, id);
    return state->party_of != NULL;
}

static bool add_waits(search *state) {
    static const pf2c_cause_kind causes[PF2C_WAIT_KIND_COUNT] = {
        [PF2C_WAIT_GVL] = PF2C_CAUSE_GVL, [PF2C_WAIT_LOCK] = PF2C_CAUSE_LOCK, [PF2C_WAIT_POOL] = PF2C_CAUSE_POOL};
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&state->selection, &cursor));) {
        int64_t wall = pf2c_sample_weight(sample, state->selection.metric);
        pf2c_wait_kind wait = wall > 0 ? pf2c_holders_kind(state->holders, sample) : PF2C_WAIT_NONE;
        if (wait == PF2C_WAIT_NONE) continue;
        uint32_t site = state->is_small || wait != PF2C_WAIT_GVL ? state->stacks[sample->node].site : 0;
        wait_set own = {state->party_of[pf2c_viewer_cohort_at(&state->units, &cursor)], causes[wait], site};
        uint32_t set = pf2c_table_intern(&state->sets, &own);
        uint32_t stack = pf2c_table_intern(&state->waiting_stacks, &(waiting_stack){sample->node, own.kind, site});
        if (set == PF2C_NO_ID || stack == PF2C_NO_ID) return false;
        pf2c_weight_add(&((wait_set *)pf2c_table_row(&state->sets, set))->time, wall);
        pf2c_holders_add_wait(state->holders, sample, wait, set);
    }
    return true;
}

/* Once there are many rows, a new line counts as none; at twice as many, a new holder is left unknown. The heavy ones
 * are mostly met early. */
static uint32_t row_for(search *state, charge own) {
    if (state->charges.count >= MANY_CHARGES) {
        uint32_t known = pf2c_table_find(&state->charges, &own);
        if (known != PF2C_NO_ID) return known;
        own.site = 0;
        if (state->charges.count >= 2 * MANY_CHARGES) return pf2c_table_find(&state->charges, &own);
    }
    uint32_t id = pf2c_table_intern(&state->charges, &own);
    state->failed |= id == PF2C_NO_ID;
    return id;
}

static void charge_holder(void *context, const pf2c_holder *holder) {
    search *state = context;
    if (!holder->is_known) return;
    uint32_t unit = pf2c_holder_names_unit(&state->names, holder);
    charge own = {holder->group, state->is_small || !unit ? holder->thread : PF2C_NO_ID, unit,
                  state->stacks[holder->node].site, pf2c_why_blame_doing(state->holders, state->stacks, holder)};
    uint32_t id = row_for(state, own);
    if (id == PF2C_NO_ID) return;
    charge *sum = pf2c_table_row(&state->charges, id);
    pf2c_weight_add(&sum->time, holder->waited);
    if (holder->waited <= sum->largest) return;
    sum->largest = holder->waited;
    sum->start = holder->start;
    sum->node = holder->node;
    sum->thread = holder->thread;
}

static void add_charges(const search *state, pf2c_viewer_parts *parts) {
    const pf2c_table *charges = &state->charges;
    int64_t origin = pf2c_viewer_origin(state->selection.profile);
    pf2c_viewer_table holders = {.names = {"holder.set", "holder.thread", "holder.unit", "holder.site", "holder.doing",
                                           "holder.time", "holder.node", "holder.start"}};
    for (uint32_t id = 0; id < charges->count; id++) {
        const charge *own = pf2c_table_row(charges, id);
        PF2C_VIEWER_ROW(&holders, own->set, own->thread, own->unit, own->site, own->doing, (uint64_t)own->time,
                        own->node, pf2c_zigzag(pf2c_viewer_time_since(own->start, origin)));
    }
    pf2c_viewer_parts_add_table(parts, &holders);
}

static void add_sets(const search *state, pf2c_viewer_parts *parts) {
    pf2c_viewer_table cohorts = {.names = {"cohort.party"}};
    for (uint32_t id = 0; id < state->units.cohorts.count; id++) PF2C_VIEWER_ROW(&cohorts, state->party_of[id]);
    pf2c_viewer_parts_add_table(parts, &cohorts);

    pf2c_viewer_table sets = {.names = {"wait.party", "wait.kind", "wait.site", "wait.time"}};
    for (uint32_t id = 0; id < state->sets.count; id++) {
        const wait_set *set = pf2c_table_row(&state->sets, id);
        PF2C_VIEWER_ROW(&sets, set->party, set->kind, set->site, (uint64_t)set->time);
    }
    pf2c_viewer_parts_add_table(parts, &sets);

    pf2c_viewer_table stacks = {.names = {"waitStack.node", "waitStack.kind", "waitStack.site"}};
    for (uint32_t id = 0; id < state->waiting_stacks.count; id++) {
        const waiting_stack *stack = pf2c_table_row(&state->waiting_stacks, id);
        PF2C_VIEWER_ROW(&stacks, stack->node, stack->kind, stack->site);
    }
    pf2c_viewer_parts_add_table(parts, &stacks);
}

bool pf2c_answers_add_waits(const pf2c_selection *selection, pf2c_viewer_parts *parts) {
    search state = {.selection = pf2c_select_real_stacks(selection),
                    .is_small = selection->profile->samples.count <= MOST_SAMPLES_OF_SMALL,
                    .sets = PF2C_TABLE_KEYED(wait_set, time),
                    .waiting_stacks = PF2C_TABLE_OF(waiting_stack),
                    .charges = PF2C_TABLE_KEYED(charge, time)};
    state.selection.metric = pf2c_profile_find_metric(selection->profile, PF2C_METRIC_WALL);
    if (state.selection.metric == PF2C_NO_ID) return true;

    bool done = prepare(&state) && add_waits(&state) && pf2c_holders_follow(state.holders, charge_holder, &state) &&
                !state.failed && !state.names.failed;
    if (done) {
        add_sets(&state, parts);
        add_charges(&state, parts);
    }
    pf2c_table_free(&state.charges);
    pf2c_table_free(&state.waiting_stacks);
    pf2c_table_free(&state.sets);
    pf2c_holder_names_free(&state.names);
    pf2c_holders_free(state.holders);
    pf2c_memory_free(state.stacks);
    pf2c_memory_free(state.party_of);
    pf2c_viewer_units_free(&state.units);
    return done;
}
