/* The finding `gc`: collecting takes much of the CPU time, of the program or of one kind of unit. A collection falls on
 * the line that needs the next slot or byte, so over many of them the lines get their shares of what is allocated. */
#include <math.h>
#include <string.h>

#include "core/profile/stat_names.h"
#include "reader/findings/family.h"

enum { LEAST_COST = 200000, LEAST_COLLECTIONS = 5, LEAST_PERCENT_OF_PROGRAM = 20, LEAST_PERCENT_OF_UNIT = 25 };
/* The one role. A row's detail is the `require` that its stack is in. */
enum { COLLECTING = 1 };

/* The first is for a collection whose marker does not say. The variables are the same from Ruby 3.3 to 4.0. Each of the
 * limits on malloc grows by itself up to its _MAX, which is therefore the one that binds in a long run. */
static const struct {
    const char *by;
    const char *because;
    const char *variable;
} causes[] = {
    {"", NULL, "RUBY_GC_HEAP_FREE_SLOTS"},
    {"newobj", "the heap is out of free slots", "RUBY_GC_HEAP_FREE_SLOTS"},
    {"nofree", "minor ones free too few slots", "RUBY_GC_HEAP_FREE_SLOTS"},
    {"malloc", "the limit on malloc is reached", "RUBY_GC_MALLOC_LIMIT_MAX"},
    {"oldmalloc", "the limit on malloc since the last major one is reached", "RUBY_GC_OLDMALLOC_LIMIT_MAX"},
    {"oldgen", "the number of old objects has grown", "RUBY_GC_HEAP_OLDOBJECT_LIMIT_FACTOR"},
    {"shady", "objects without write barriers pile up", "RUBY_GC_HEAP_REMEMBERED_WB_UNPROTECTED_OBJECTS_LIMIT_RATIO"},
    {"method", "the program calls GC.start", NULL},
    {"capi", "an extension calls rb_gc", NULL},
    {"stress", "GC.stress is on", NULL},
};
enum { CAUSES = PF2C_COUNT_OF(causes) };

typedef struct {
    pf2c_tally tally;
    uint32_t cause_key;
    uint32_t minor_name;
    uint32_t major_name;
    uint8_t *latest_causes; /* by process: a collection's later steps have markers of their own */
    int64_t pauses[CAUSES];
    int64_t minor;
    int64_t major;
} collections;

static void begin(void *context, pf2c_evidence *evidence) {
    const pf2c_profile *profile = evidence->profile;
    collections *state = context;
    *state = (collections){pf2c_tally_new(), pf2c_steps_key(profile, PF2C_GC_CAUSE_KEY),
                           pf2c_steps_key(profile, "minor GC"), pf2c_steps_key(profile, "major GC"),
                           pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof *state->latest_causes)};
    evidence->failed |= !state->latest_causes;
}

static void free_state(void *context) {
    collections *state = context;
    pf2c_tally_free(&state->tally);
    pf2c_memory_free(state->latest_causes);
}

static void add_sample(void *context, pf2c_evidence *evidence, const pf2c_sample *sample,
                       const pf2c_finding_event *event) {
    int64_t cpu = pf2c_sample_weight(sample, evidence->cpu_metric);
    if (cpu == 0 || !(evidence->traits[sample->node] & PF2C_STACK_IN_GC)) return;
    pf2c_tally_row row = {{0, COLLECTING, pf2c_evidence_line(evidence, sample->node), event->group,
                           evidence->last_requires[sample->node]}};
    pf2c_tally_add(&((collections *)context)->tally, row, cpu);
}

static uint8_t cause_of(const collections *state, const pf2c_profile *profile, const pf2c_marker *marker) {
    uint32_t value = pf2c_steps_value(profile, marker->data, state->cause_key);
    pf2c_text_space space;
    const char *by = value == PF2C_NO_ID ? "" : pf2c_profile_value(profile, value, &space);
    uint8_t cause = CAUSES - 1;
    while (cause > 0 && strcmp(causes[cause].by, by) != 0) cause--;
    return cause;
}

static void add_marker(void *context, pf2c_evidence *evidence, const pf2c_marker *marker,
                       const pf2c_finding_event *event) {
    if (marker->category != PF2C_CATEGORY_GC) return;
    collections *state = context;
    uint8_t *cause = &state->latest_causes[pf2c_profile_thread(evidence->profile, marker->thread)->process];
    state->minor += marker->name == state->minor_name;
    state->major += marker->name == state->major_name;
    if (marker->name == state->minor_name || marker->name == state->major_name)
        *cause = cause_of(state, evidence->profile, marker);
    pf2c_weight_add(&state->pauses[*cause], marker->duration);
}

/* Whether GC is that much of the CPU time, by more than two standard deviations of the sampling. */
static bool is_surely_over(pf2c_tally_rows rows, int64_t cpu, int percent) {
    double time = (double)pf2c_tally_sum(rows, COLLECTING), samples = (double)pf2c_tally_count(rows, COLLECTING);
    if (time < LEAST_COST) return false;
    double share = fmin(1, time / (double)cpu);
    return share * (1 - 2 * sqrt((1 - share) / samples)) * 100 >= percent;
}

static void describe_cause(const collections *state, pf2c_finding *finding) {
    size_t cause = 0;
    for (size_t at = 1; at < CAUSES; at++) cause = state->pauses[at] > state->pauses[cause] ? at : cause;
    if (causes[cause].because) pf2c_finding_say(finding, ", mostly because %s", causes[cause].because);
    pf2c_finding_text(finding, "by", causes[cause].by);
    if (!causes[cause].variable) {
        pf2c_finding_advise(finding, "Leave it to Ruby when to collect.");
        return;
    }
    pf2c_finding_advise(finding, "Allocate less%s, or trade memory for time by raising %s.",
                        finding->node ? " here" : "", causes[cause].variable);
    pf2c_finding_text(finding, "variable", causes[cause].variable);
}

static void conclude(void *context, pf2c_evidence *evidence) {
    collections *state = context;
    evidence->failed |= state->tally.failed;
    pf2c_tally_rows rows = pf2c_tally_close(&state->tally);
    for (size_t at = 0; at < rows.count; at++) {
        pf2c_tally_row *row = &rows.items[at];
        if (evidence->is_load[row->keys[PF2C_BY_DETAIL]]) row->keys[PF2C_BY_ROLE] = 0;
    }
    int64_t cost = pf2c_tally_sum(rows, COLLECTING);
    if (state->minor + state->major < LEAST_COLLECTIONS || !pf2c_evidence_matters(evidence, cost, 0, 0)) return;
    bool is_general = is_surely_over(rows, evidence->cpu, LEAST_PERCENT_OF_PROGRAM);
    pf2c_tally_rows lead = pf2c_tally_heaviest(rows, COLLECTING, PF2C_BY_GROUP);
    uint32_t group = lead.items->keys[PF2C_BY_GROUP];
    int64_t in_group = pf2c_tally_sum(lead, COLLECTING), group_cpu = evidence->groups[group].cpu;
    bool is_local = group != evidence->outside && is_surely_over(lead, group_cpu, LEAST_PERCENT_OF_UNIT);
    if (!is_general && !is_local) return;
    pf2c_tally_rows at_line = pf2c_tally_heaviest(is_general ? rows : lead, COLLECTING, PF2C_BY_LINE);
    uint32_t line = at_line.items->keys[PF2C_BY_LINE];
    int64_t of_line = pf2c_tally_sum(at_line, COLLECTING);
    /* The garbage is then that of the repeated queries or the exceptions, and is in their cost. */
    if (pf2c_evidence_names(evidence, NULL, line)) return;

    bool names_unit = is_local || in_group > cost / 2;
    pf2c_finding finding = pf2c_finding_new(evidence, "gc", "GC", names_unit ? group : evidence->outside, line, cost);
    pf2c_words share = is_general ? pf2c_finding_share(cost, evidence->cpu) : pf2c_finding_share(in_group, group_cpu);
    pf2c_finding_say(&finding, "collecting takes %s in all, and %s of the CPU time of %s", pf2c_finding_ms(cost).text,
                     share.text, is_general ? "the program" : pf2c_finding_subject(evidence, &finding, "").text);
    describe_cause(state, &finding);
    if (line && of_line < cost / 10 * 9)
        pf2c_finding_say(&finding, "; this line sets off %s of it", pf2c_finding_share(of_line, cost).text);
    pf2c_finding_number(&finding, "minor_collections", (double)state->minor);
    pf2c_finding_number(&finding, "major_collections", (double)state->major);
    pf2c_finding_time(&finding, "line_ms", of_line);
    pf2c_finding_add(evidence, &finding);
    pf2c_weight_add(&evidence->groups[group].explained, in_group);
}

const pf2c_finding_family pf2c_gc_findings = {.state_size = sizeof(collections),
                                              .begin = begin,
                                              .add_sample = add_sample,
                                              .add_marker = add_marker,
                                              .conclude = conclude,
                                              .free = free_state};
