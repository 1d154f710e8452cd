/* The findings `lock_convoy` and `small_pool`: work queues again and again for a lock, or for a connection. The cost is
 * all the waiting for it, and the line is where its holders spend most of the time for which others wait.
 *
 * A holder that is itself kept waiting, for the GVL, a core or another lock, only passes that wait on. A queue that is
 * mostly of this kind is no fault of the lock's. */
#include <stdlib.h>
#include <string.h>

#include "core/profile/names.h"
#include "core/timeline/holders.h"
#include "reader/findings/family.h"

enum { LEAST_WAITS = 5, LEAST_PERCENT = 10, LEAST_OWN_PERCENT = 25 };
/* Roles. The detail of WAITING, and of a holder, is its stack. A holder's group is the name of its unit. */
enum {
    WAITING = 1 << 0,
    WORKING = 1 << 1,
    QUERYING = 1 << 2,
    BLOCKED = 1 << 3, /* on anything but a query: an outside call, say */
    STARVED = 1 << 4, /* of the GVL or a core */
    LOCKED_OUT = 1 << 5,
    LOADING = 1 << 6,
    WAKING = 1 << 7, /* a waiter's, from when it was woken until it ran again */
    HOLDING = WAKING - 1 - WAITING,
    OWN_DOING = WORKING | QUERYING | BLOCKED,
};

/* A thread's latest wait for a lock or a pool. */
typedef struct {
    uint32_t node;
    uint32_t fault;
    pf2c_wait_kind kind;
} latest_wait;

typedef struct {
    pf2c_evidence *evidence;
    pf2c_holders *holders;
    pf2c_table locks;                       /* a row's id is a fault */
    pf2c_tally waits[PF2C_WAIT_KIND_COUNT]; /* those of locks and of pools */
    latest_wait *latest;                    /* by thread */
    pf2c_table checkouts;
} queues;

typedef struct {
    uint32_t process;
    uint32_t lock;
} lock_key;

/* The data of a marker of a wait for a pool, which says which pool that line uses. */
typedef struct {
    uint32_t line;
    uint32_t data;
} checkout;

enum { MOST_LOCKS = 1 << 16 };

static void begin(void *context, pf2c_evidence *evidence) {
    queues *state = context;
    *state = (queues){evidence, pf2c_holders_new(evidence->selection), PF2C_TABLE_OF(lock_key)};
    for (size_t kind = 0; kind < PF2C_WAIT_KIND_COUNT; kind++) state->waits[kind] = pf2c_tally_new();
    state->checkouts = PF2C_TABLE_KEYED(checkout, data);
    state->latest = pf2c_memory_zeroed((size_t)evidence->profile->threads.count + 1, sizeof *state->latest);
    evidence->failed |= !state->holders || !state->latest;
}

static void free_state(void *context) {
    queues *state = context;
    pf2c_holders_free(state->holders);
    pf2c_table_free(&state->locks);
    pf2c_table_free(&state->checkouts);
    pf2c_memory_free(state->latest);
    for (size_t kind = 0; kind < PF2C_WAIT_KIND_COUNT; kind++) pf2c_tally_free(&state->waits[kind]);
}

/* Locks past the cap count as one. */
static uint32_t fault_of(queues *state, uint32_t thread, uint32_t lock) {
    lock_key key = {pf2c_profile_thread(state->evidence->profile, thread)->process, lock};
    if (state->locks.count == MOST_LOCKS) return pf2c_table_find(&state->locks, &key);
    uint32_t id = pf2c_table_intern(&state->locks, &key);
    state->evidence->failed |= id == PF2C_NO_ID;
    return id;
}

/* A waiter that has been woken needs the GVL and a core before it can go on, which it would not have without the wait.
 */
static void add_if_waking(queues *state, const pf2c_sample *sample, const pf2c_finding_event *event) {
    pf2c_evidence *evidence = state->evidence;
    const latest_wait *latest = &state->latest[sample->thread];
    bool is_ready = event->wait == PF2C_WAIT_GVL || evidence->traits[sample->node] & PF2C_STACK_LACKS_CORE;
    if (!latest->node || !is_ready || pf2c_profile_node(evidence->profile, sample->node)->parent != latest->node)
        return;
    pf2c_tally_row row = {{latest->fault, WAKING, pf2c_evidence_line(evidence, sample->node), event->group}};
    pf2c_tally_add(&state->waits[latest->kind], row, pf2c_sample_weight(sample, evidence->wall_metric));
}

static void add_sample(void *context, pf2c_evidence *evidence, const pf2c_sample *sample,
                       const pf2c_finding_event *event) {
    queues *state = context;
    if (event->wait != PF2C_WAIT_LOCK && event->wait != PF2C_WAIT_POOL) return add_if_waking(state, sample, event);
    int64_t waited = pf2c_sample_weight(sample, evidence->wall_metric);
    if (waited == 0 || !pf2c_evidence_is_work(evidence, sample->node, event->group)) return;
    /* A file of 0.1.0 does not tell locks apart, so there each line that waits stands for one. */
    uint32_t line = pf2c_evidence_line(evidence, sample->node);
    uint32_t fault = fault_of(state, sample->thread, sample->lock ? sample->lock : line);
    pf2c_tally_add(&state->waits[event->wait], (pf2c_tally_row){{fault, WAITING, line, event->group, sample->node}},
                   waited);
    state->latest[sample->thread] = (latest_wait){sample->node, fault, event->wait};
    if (sample->lock) pf2c_holders_add_wait(state->holders, sample, event->wait, 0);
}

/* A CPU recording has no samples of waits, but its markers still tell of those for a pool. */
static void add_marker(void *context, pf2c_evidence *evidence, const pf2c_marker *marker,
                       const pf2c_finding_event *event) {
    if (event->step != PF2C_STEP_POOL || marker->node == 0) return;
    queues *state = context;
    uint32_t line = pf2c_evidence_line(evidence, marker->node);
    evidence->failed |= pf2c_table_intern(&state->checkouts, &(checkout){line, marker->data}) == PF2C_NO_ID;
    if (evidence->wall_metric != PF2C_NO_ID) return;
    pf2c_tally_row row = {{0, WAITING, line, event->group, marker->node}};
    pf2c_tally_add(&state->waits[PF2C_WAIT_POOL], row, marker->duration);
}

static uint32_t role_of(const queues *state, const pf2c_holder *holder) {
    const pf2c_evidence *evidence = state->evidence;
    uint8_t traits = evidence->traits[holder->node];
    if (pf2c_evidence_is_loading(evidence, holder->node)) return LOADING;
    if (holder->state == PF2C_STATE_WAITING_FOR_GVL || traits & PF2C_STACK_LACKS_CORE) return STARVED;
    if (pf2c_holders_kind(state->holders, &(pf2c_sample){.node = holder->node, .state = holder->state}))
        return LOCKED_OUT;
    if (traits & PF2C_STACK_IN_QUERY) return QUERYING;
    return holder->state == PF2C_STATE_BLOCKED ? BLOCKED : WORKING;
}

static void add_holder(void *context, const pf2c_holder *holder) {
    queues *state = context;
    if (!holder->is_known) return;
    pf2c_evidence *evidence = state->evidence;
    pf2c_tally_row row = {{fault_of(state, holder->thread, holder->lock), role_of(state, holder),
                           pf2c_evidence_line(evidence, holder->node),
                           pf2c_holder_names_unit(evidence->holder_names, holder),
                           pf2c_names_below_native(evidence->profile, holder->node)}};
    pf2c_tally_add(&state->waits[holder->kind], row, holder->waited);
}

/* Whether the waits matter to the units that wait most, or to all work together. */
static bool is_felt(const pf2c_evidence *evidence, pf2c_tally_rows fault) {
    int64_t waited = pf2c_tally_sum(fault, WAITING);
    if (pf2c_tally_count(fault, WAITING) < LEAST_WAITS) return false;
    pf2c_tally_rows victim = pf2c_tally_heaviest(fault, WAITING, PF2C_BY_GROUP);
    int64_t whole = victim.count ? evidence->groups[victim.items->keys[PF2C_BY_GROUP]].time : 0;
    return pf2c_evidence_matters(evidence, waited, evidence->time, LEAST_PERCENT) ||
           pf2c_evidence_matters(evidence, pf2c_tally_sum(victim, WAITING), whole, LEAST_PERCENT);
}

static bool is_own_fault(pf2c_tally_rows fault) {
    int64_t held = pf2c_tally_sum(fault, HOLDING);
    return pf2c_tally_sum(fault, OWN_DOING) >= held / 100 * LEAST_OWN_PERCENT &&
           pf2c_tally_sum(fault, LOCKED_OUT | LOADING) <= held / 2;
}

/* The first method of a library that the application's line calls, or else the line's own. */
static const char *method_at(const pf2c_evidence *evidence, uint32_t node) {
    uint32_t site = evidence->sites[node];
    while (site != 0 && node != site && pf2c_profile_node(evidence->profile, node)->parent != site)
        node = pf2c_profile_node(evidence->profile, node)->parent;
    return pf2c_names_frame(evidence->profile, pf2c_names_method_at(evidence->profile, node));
}

/* Whether the application's line calls, at any depth, a method whose name starts so. */
static bool calls(const pf2c_evidence *evidence, uint32_t node, const char *prefix) {
    for (uint32_t site = evidence->sites[node]; node != site;
         node = pf2c_profile_node(evidence->profile, node)->parent) {
        const char *name = pf2c_names_frame(evidence->profile, pf2c_profile_node(evidence->profile, node)->frame);
        if (strncmp(name, prefix, strlen(prefix)) == 0) return true;
    }
    return false;
}

/* Yields what the holders mostly do at the finding's line: one of the roles in OWN_DOING, or 0 if they are not known.
 */
static uint32_t describe_holder(const pf2c_evidence *evidence, pf2c_tally_rows held, pf2c_finding *finding) {
    uint32_t role = pf2c_tally_leader(held, OWN_DOING, PF2C_BY_ROLE, 0);
    if (role == 0) return 0;
    uint32_t stack = pf2c_tally_leader(held, role, PF2C_BY_DETAIL, 0);
    const char *method = method_at(evidence, stack);
    finding->unit = pf2c_tally_leader(held, OWN_DOING, PF2C_BY_GROUP, 0);
    pf2c_finding_say(finding, ", mostly while %s holds it", pf2c_finding_subject(evidence, finding, "a thread").text);
    if (role == QUERYING) {
        pf2c_finding_say(finding, " for a query");
    } else if (calls(evidence, stack, "Net::HTTP")) {
        pf2c_finding_say(finding, " for an outside call");
    } else {
        pf2c_finding_say(finding, " and %s in %s", role == BLOCKED ? "waits" : "works",
                         pf2c_finding_excerpt(method).text);
    }
    pf2c_finding_text(finding, "holder_method", method);
    pf2c_finding_time(finding, "line_ms", pf2c_tally_sum(held, HOLDING));
    return role;
}

static const char *checkout_value(const queues *state, uint32_t waiter, const char *key, pf2c_text_space *space) {
    const pf2c_profile *profile = state->evidence->profile;
    uint32_t line = pf2c_evidence_line(state->evidence, waiter), id = pf2c_table_find(&state->checkouts, &line);
    uint32_t data = id == PF2C_NO_ID ? 0 : ((const checkout *)pf2c_table_row(&state->checkouts, id))->data;
    uint32_t value = pf2c_steps_value(profile, data, pf2c_steps_key(profile, key));
    return value == PF2C_NO_ID ? "" : pf2c_profile_value(profile, value, space);
}

/* Only of Active Record's connections is it known when they are in use. A wait with any other may be its own. */
static void describe_pool(const queues *state, uint32_t waiter, pf2c_tally_rows held, pf2c_finding *finding) {
    pf2c_text_space space;
    long size = strtol(checkout_value(state, waiter, "size", &space), NULL, 10);
    pf2c_finding_text(finding, "pool", checkout_value(state, waiter, "pool", &space));
    pf2c_finding_say(finding, " for a connection");
    if (size > 0) {
        pf2c_finding_say(finding, " from a pool of %ld", size);
        pf2c_finding_number(finding, "size", (double)size);
    }
    if (describe_holder(state->evidence, held, finding) == BLOCKED && calls(state->evidence, waiter, "ActiveRecord")) {
        pf2c_finding_advise(finding, "Give the connection back before this wait: end the transaction, or release it.");
    } else {
        pf2c_finding_advise(finding, "Give the pool a connection for each thread.");
    }
}

static void describe_lock(const queues *state, pf2c_tally_rows held, pf2c_finding *finding) {
    pf2c_finding_say(finding, " for a lock");
    bool knows_holder = describe_holder(state->evidence, held, finding) != 0;
    pf2c_finding_advise(finding, "%s",
                        knows_holder ? "Move this out of the lock, or use a lock for each resource."
                                     : "Do less under the lock that this line waits for.");
}

static void judge(const queues *state, pf2c_wait_kind kind, pf2c_tally_rows fault) {
    pf2c_evidence *evidence = state->evidence;
    if (!is_felt(evidence, fault) || !is_own_fault(fault)) return;
    int64_t waited = pf2c_tally_sum(fault, WAITING | WAKING);
    uint32_t line = fault.items->keys[PF2C_BY_FAULT];
    uint32_t victim = pf2c_tally_leader(fault, WAITING, PF2C_BY_GROUP, evidence->outside);
    uint32_t waiter = pf2c_tally_leader(fault, WAITING, PF2C_BY_DETAIL, 0);
    pf2c_tally_rows held = pf2c_tally_heaviest(fault, OWN_DOING, PF2C_BY_LINE);
    bool is_pool = kind == PF2C_WAIT_POOL;
    pf2c_finding finding = pf2c_finding_new(evidence, is_pool ? "small_pool" : "lock_convoy",
                                            is_pool ? "Small pool" : "Lock convoy", victim, line, waited);
    pf2c_finding_say(&finding, "threads wait %s", pf2c_finding_ms(waited).text);
    if (is_pool) {
        describe_pool(state, waiter, held, &finding);
    } else {
        describe_lock(state, held, &finding);
    }
    pf2c_finding_add(evidence, &finding);
}

static void conclude(void *context, pf2c_evidence *evidence) {
    static const pf2c_wait_kind kinds[] = {PF2C_WAIT_LOCK, PF2C_WAIT_POOL};
    queues *state = context;
    int64_t waited = 0;
    for (size_t at = 0; at < PF2C_COUNT_OF(kinds); at++) {
        const pf2c_table *table = &state->waits[kinds[at]].table;
        pf2c_weight_add(&waited, pf2c_tally_sum((pf2c_tally_rows){table->rows, table->count}, WAITING));
    }
    if (!pf2c_evidence_matters(evidence, waited, 0, 0)) return;
    evidence->failed |= !pf2c_holders_follow(state->holders, add_holder, state);
    for (size_t at = 0; at < PF2C_COUNT_OF(kinds); at++) {
        evidence->failed |= state->waits[kinds[at]].failed;
        pf2c_tally_rows rest = pf2c_tally_close(&state->waits[kinds[at]]);
        pf2c_tally_merge_by_line(rest, OWN_DOING);
        for (pf2c_tally_rows fault; (fault = pf2c_tally_take(&rest, PF2C_BY_FAULT)).count;)
            judge(state, kinds[at], fault);
    }
}

const pf2c_finding_family pf2c_lock_findings = {.state_size = sizeof(queues),
                                                .begin = begin,
                                                .add_sample = add_sample,
                                                .add_marker = add_marker,
                                                .conclude = conclude,
                                                .free = free_state};
