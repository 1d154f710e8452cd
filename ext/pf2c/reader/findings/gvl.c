/* The finding `gvl_hog`: work that runs for so long without letting go of the GVL that only Ruby's time slice ends it.
 * The cost is the time that others wait for the GVL while it holds it.
 *
 * Any busy server has waits for the GVL. What sets a hog apart is its long runs, and that the waits for it are long. */
#include "core/base/random.h"
#include "core/timeline/holders.h"
#include "reader/findings/family.h"

enum {
    LONG_RUN = 50000,         /* of CPU time */
    LEAST_SAMPLES_OF_RUN = 3, /* one alone may stand for the time of many units */
    TIME_SLICE = 80000,       /* Ruby's is 100 ms, and a sample may blur either end */
    LONG_WAIT = 20000,
    LEAST_IN_LONG_RUNS = 250000,
    LEAST_PERCENT = 3,
    MOST_EXPLAINED_PERCENT = 40,
};
/* Of a profile with more samples, the waits in only some of its seconds are followed, and stand for the rest. */
enum { MOST_SAMPLES = 1000000, SECOND_BITS = 20 };
/* Roles, which are also the groups of the waits that are followed. The waits of a server's own threads keep new
 * requests unread, so they are a part of the cost. They alone make no hog, since there may be no request. */
enum { SHORT_WAITS = 1 << 0, LONG_WAITS = 1 << 1, SHORT_SPARE_WAITS = 1 << 2, LONG_SPARE_WAITS = 1 << 3 };

/* What a thread has done since it last let go of the GVL by itself. */
typedef struct {
    int64_t unit_start;
    uint32_t group;
    uint32_t samples;
    int64_t cpu;
    int64_t held_since;
    int64_t in_long_runs; /* all along, outside units */
} run;

typedef struct {
    pf2c_evidence *evidence;
    pf2c_holders *holders;
    run *runs;             /* by thread */
    int64_t *in_long_runs; /* by group */
    int64_t long_waits;
    int64_t all_waits;
    int64_t followed_waits;
    pf2c_tally tally; /* a fault is a group, until those with the same line are merged */
} hogs;

static void begin(void *context, pf2c_evidence *evidence) {
    hogs *state = context;
    *state = (hogs){evidence, pf2c_holders_new(evidence->selection),
                    pf2c_memory_zeroed((size_t)evidence->profile->threads.count + 1, sizeof *state->runs),
                    pf2c_memory_zeroed((size_t)evidence->outside + 1, sizeof *state->in_long_runs),
                    .tally = pf2c_tally_new()};
    evidence->failed |= !state->holders || !state->runs || !state->in_long_runs;
}

static void free_state(void *context) {
    hogs *state = context;
    pf2c_holders_free(state->holders);
    pf2c_memory_free(state->runs);
    pf2c_memory_free(state->in_long_runs);
    pf2c_tally_free(&state->tally);
}

static void end_run(hogs *state, run *own) {
    if (own->cpu >= LONG_RUN && own->samples >= LEAST_SAMPLES_OF_RUN) {
        pf2c_weight_add(&state->in_long_runs[own->group], own->cpu);
        if (own->group == state->evidence->outside) pf2c_weight_add(&own->in_long_runs, own->cpu);
    }
    own->cpu = own->samples = 0;
}

static void add_running(hogs *state, run *own, const pf2c_sample *sample, const pf2c_finding_event *event) {
    const pf2c_evidence *evidence = state->evidence;
    int64_t cpu = pf2c_sample_weight(sample, evidence->cpu_metric);
    /* A pause of the collector is no choice of the code that it falls on. */
    if (cpu == 0 || evidence->traits[sample->node] & PF2C_STACK_IN_GC) return;
    int64_t unit_start = event->unit ? event->unit->start : 0;
    if (unit_start != own->unit_start) end_run(state, own);
    if (own->samples++ == 0) own->held_since = sample->start;
    own->unit_start = unit_start;
    own->group = event->group;
    pf2c_weight_add(&own->cpu, cpu);
}

static void add_sample(void *context, pf2c_evidence *evidence, const pf2c_sample *sample,
                       const pf2c_finding_event *event) {
    hogs *state = context;
    int64_t wall = pf2c_sample_weight(sample, evidence->wall_metric);
    if (wall == 0) return;
    run *own = &state->runs[sample->thread];
    if (sample->state == PF2C_STATE_RUNNING) return add_running(state, own, sample, event);
    if (evidence->traits[sample->node] & PF2C_STACK_LACKS_CORE) return;

    bool was_preempted = event->wait == PF2C_WAIT_GVL && sample->start - own->held_since >= TIME_SLICE;
    if (!was_preempted) end_run(state, own);
    own->held_since = sample->start + sample->duration;
    if (event->wait != PF2C_WAIT_GVL) return;
    bool is_work = pf2c_evidence_is_work(evidence, sample->node, event->group);
    /* A brief wait is sampled, and may then stand for a whole interval. */
    bool is_long = sample->duration >= LONG_WAIT && sample->duration > evidence->interval;
    if (is_long && is_work) pf2c_weight_add(&state->long_waits, wall);
    pf2c_weight_add(&state->all_waits, wall);
    size_t samples = evidence->profile->samples.count;
    if (samples > MOST_SAMPLES && pf2c_random_mix((uint64_t)sample->start >> SECOND_BITS) % samples >= MOST_SAMPLES)
        return;
    pf2c_weight_add(&state->followed_waits, wall);
    uint32_t role = is_long ? LONG_WAITS : SHORT_WAITS, spare_role = is_long ? LONG_SPARE_WAITS : SHORT_SPARE_WAITS;
    pf2c_holders_add_wait(state->holders, sample, PF2C_WAIT_GVL, is_work ? role : spare_role);
}

/* Where another finding accounts for much of a group's work, that is the fault. Less is enough if the rest of a unit
 * would fit in one time slice. */
static bool is_suspect(const hogs *state, uint32_t group) {
    const pf2c_evidence *evidence = state->evidence;
    if (state->in_long_runs[group] < LEAST_IN_LONG_RUNS) return false;
    const pf2c_group_times *times = &evidence->groups[group];
    size_t units = group == evidence->outside ? 1 : pf2c_percentiles_group(&evidence->units->by_name, group)->count;
    bool is_mild = (times->cpu - times->explained) / (int64_t)units < TIME_SLICE;
    return times->explained < times->cpu / 100 * (is_mild ? MOST_EXPLAINED_PERCENT / 2 : MOST_EXPLAINED_PERCENT);
}

static void add_holder(void *context, const pf2c_holder *holder) {
    hogs *state = context;
    pf2c_evidence *evidence = state->evidence;
    if (!holder->is_known || pf2c_evidence_is_loading(evidence, holder->node)) return;
    uint32_t group = pf2c_evidence_group_of_holder(evidence, holder);
    if (!is_suspect(state, group)) return;
    bool is_outside = group == evidence->outside;
    if (is_outside && state->runs[holder->thread].in_long_runs < evidence->thread_cpu[holder->thread] / 2) return;
    /* Where only some of a name's units are hogs, the others share the GVL like any request. */
    double share = is_outside ? 1 : (double)state->in_long_runs[group] / (double)evidence->groups[group].cpu;
    if (share < 0.5 && holder->group & (SHORT_WAITS | SHORT_SPARE_WAITS)) return;
    pf2c_tally_row row = {{group, holder->group, pf2c_evidence_line(evidence, holder->node), group}};
    double waited = (double)holder->waited * ((double)state->all_waits / (double)state->followed_waits);
    pf2c_tally_add(&state->tally, row, waited < 0x1p62 ? (int64_t)waited : INT64_MAX);
}

static void judge(const hogs *state, pf2c_tally_rows fault) {
    pf2c_evidence *evidence = state->evidence;
    int64_t waited = pf2c_tally_sum(fault, PF2C_ANY_ROLE), in_long_waits = pf2c_tally_sum(fault, LONG_WAITS);
    uint32_t line = fault.items->keys[PF2C_BY_FAULT];
    int64_t of_work = pf2c_tally_sum(fault, SHORT_WAITS | LONG_WAITS);
    if (in_long_waits < of_work / 2 || !pf2c_evidence_matters(evidence, of_work, evidence->time, LEAST_PERCENT) ||
        pf2c_evidence_names(evidence, "lock_convoy", line))
        return;
    uint32_t group = pf2c_tally_leader(fault, PF2C_ANY_ROLE, PF2C_BY_GROUP, evidence->outside);
    pf2c_finding finding = pf2c_finding_new(evidence, "gvl_hog", "GVL hog", group, line, waited);
    pf2c_finding_say(&finding, "%s computes for long stretches, and other threads wait %s for the GVL meanwhile",
                     pf2c_finding_subject(evidence, &finding, "a thread").text, pf2c_finding_ms(waited).text);
    pf2c_finding_advise(&finding, "Move this work to a job or a process of its own.");
    pf2c_finding_time(&finding, "long_runs_ms", state->in_long_runs[group]);
    pf2c_finding_time(&finding, "long_waits_ms", in_long_waits);
    pf2c_finding_add(evidence, &finding);
}

static void conclude(void *context, pf2c_evidence *evidence) {
    hogs *state = context;
    for (uint32_t thread = 0; thread < evidence->profile->threads.count; thread++) end_run(state, &state->runs[thread]);
    bool has_suspect = false;
    for (uint32_t group = 0; group <= evidence->outside; group++) has_suspect |= is_suspect(state, group);
    if (!has_suspect || !pf2c_evidence_matters(evidence, state->long_waits, evidence->time / 2, LEAST_PERCENT)) return;

    evidence->failed |= !pf2c_holders_follow(state->holders, add_holder, state) || state->tally.failed;
    pf2c_tally_rows rest = pf2c_tally_close(&state->tally);
    pf2c_tally_merge_by_line(rest, LONG_WAITS);
    for (pf2c_tally_rows fault; (fault = pf2c_tally_take(&rest, PF2C_BY_FAULT)).count;) judge(state, fault);
}

const pf2c_finding_family pf2c_gvl_findings = {
    .state_size = sizeof(hogs), .begin = begin, .add_sample = add_sample, .conclude = conclude, .free = free_state};
