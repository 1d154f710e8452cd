/* The finding `exceptions`: a line raises so many that raising is much of the work.
 *
 * No event tells when an exception is rescued, so the cost comes from the timer's samples. An exception and its
 * backtrace are made at the line that raises, or in C methods or an `initialize` that this line calls. Unwinding shows
 * as the own time of the frames above. That line may do other work too, so the cost is capped by the number of raises.
 */
#include <string.h>

#include "core/profile/names.h"
#include "reader/findings/family.h"

enum { LEAST_PERCENT = 10, LEAST_SAMPLES = 10, LEAST_RAISES = 500, MOST_UNWINDING_PERCENT = 10 };
/* Several times what a raise takes on a slow machine. Its backtrace makes it dearer with each frame. */
static const double MOST_FOR_A_RAISE = 15, MOST_FOR_A_FRAME = 0.15;
/* Roles. Until the end a row's fault is the stack that raised, and its detail the class. */
enum { RAISED = 1 };

typedef struct {
    uint32_t metric;
    pf2c_tally tally;
} exceptions;

/* All by node. */
typedef struct {
    uint32_t *origins;         /* the innermost line of Ruby on its stack, leaving out those that make an exception */
    pf2c_stack_times *at_line; /* of the stacks with this origin */
    pf2c_stack_times *own;     /* of the stacks that end there, or in native frames above it */
} line_times;

static void begin(void *context, pf2c_evidence *evidence) {
    *(exceptions *)context =
        (exceptions){pf2c_profile_find_metric(evidence->profile, PF2C_METRIC_EXCEPTIONS), pf2c_tally_new()};
}

static void free_state(void *context) {
    pf2c_tally_free(&((exceptions *)context)->tally);
}

static void add_sample(void *context, pf2c_evidence *evidence, const pf2c_sample *sample,
                       const pf2c_finding_event *event) {
    exceptions *state = context;
    int64_t raised = pf2c_sample_weight(sample, state->metric);
    if (raised == 0) return;
    pf2c_tally_add(&state->tally, (pf2c_tally_row){{sample->node, RAISED, 0, event->group, sample->class_name}},
                   raised);
}

static bool is_initializer(const pf2c_profile *profile, uint32_t node) {
    const char *method = strrchr(pf2c_names_frame(profile, pf2c_profile_node(profile, node)->frame), '#');
    return method && strcmp(method, "#initialize") == 0;
}

/* `rows` say where exceptions were raised: an `initialize` is a part of raising only if none was raised in it. */
static bool find_line_times(line_times *times, const pf2c_evidence *evidence, pf2c_tally_rows rows) {
    const pf2c_profile *profile = evidence->profile;
    times->origins = pf2c_names_sites(profile);
    times->at_line = pf2c_memory_zeroed(profile->nodes.count, sizeof *times->at_line);
    times->own = pf2c_memory_zeroed(profile->nodes.count, sizeof *times->own);
    bool *raises = pf2c_memory_zeroed(profile->nodes.count, sizeof *raises);
    bool fits = times->origins && times->at_line && times->own && raises;
    for (size_t at = 0; fits && at < rows.count; at++)
        raises[times->origins[rows.items[at].keys[PF2C_BY_FAULT]]] = true;
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        uint32_t outer = times->origins[pf2c_profile_node(profile, id)->parent];
        if (times->origins[id] != id || (raises[outer] && !raises[id] && is_initializer(profile, id)))
            times->origins[id] = outer;
        pf2c_stack_times_add(&times->at_line[times->origins[id]], evidence->stacks[id]);
        pf2c_stack_times_add(&times->own[pf2c_names_below_native(profile, id)], evidence->stacks[id]);
    }
    pf2c_memory_free(raises);
    return fits;
}

static pf2c_stack_times scaled(pf2c_stack_times times, double most_cpu) {
    if ((double)times.cpu <= most_cpu) return times;
    return (pf2c_stack_times){(int64_t)most_cpu, (int64_t)((double)times.time * (most_cpu / (double)times.cpu))};
}

/* A timer's sample of compiled code has no line, so the same stack without one counts too. */
static pf2c_stack_times times_at(const pf2c_profile *profile, const pf2c_stack_times *by_node, uint32_t node) {
    const pf2c_node *place = pf2c_profile_node(profile, node);
    pf2c_stack_times sum = by_node[node];
    uint32_t compiled = pf2c_table_find(&profile->nodes, &(pf2c_node){place->parent, place->frame, 0});
    if (compiled != PF2C_NO_ID && compiled != node) pf2c_stack_times_add(&sum, by_node[compiled]);
    return sum;
}

static pf2c_stack_times cost_of(const pf2c_profile *profile, const line_times *times, uint32_t origin, int64_t raised) {
    pf2c_stack_times cost = times_at(profile, times->at_line, origin), unwinding = {0};
    double most = MOST_FOR_A_RAISE;
    for (uint32_t node = origin; (node = pf2c_profile_node(profile, node)->parent) != 0;) {
        pf2c_stack_times_add(&unwinding, times_at(profile, times->own, node));
        most += MOST_FOR_A_FRAME;
    }
    pf2c_stack_times_add(&cost, scaled(unwinding, (double)cost.cpu * MOST_UNWINDING_PERCENT / 100));
    return scaled(cost, most * (double)raised);
}

/* A fault's rows are those of one line of the application, and their lines are their origins. */
static void judge(pf2c_evidence *evidence, const line_times *times, pf2c_tally_rows fault) {
    int64_t raised = pf2c_tally_sum(fault, RAISED);
    if (raised < LEAST_RAISES) return;
    pf2c_stack_times cost = {0};
    pf2c_tally_rows rest = fault;
    pf2c_tally_sort(rest, PF2C_BY_LINE);
    for (pf2c_tally_rows part; (part = pf2c_tally_take(&rest, PF2C_BY_LINE)).count;)
        pf2c_stack_times_add(
            &cost, cost_of(evidence->profile, times, part.items->keys[PF2C_BY_LINE], pf2c_tally_sum(part, RAISED)));
    uint32_t group = pf2c_tally_leader(fault, RAISED, PF2C_BY_GROUP, evidence->outside);
    int64_t whole = 0;
    rest = fault;
    for (pf2c_tally_rows part; (part = pf2c_tally_take(&rest, PF2C_BY_GROUP)).count;) {
        uint32_t each = part.items->keys[PF2C_BY_GROUP];
        pf2c_weight_add(&whole, each == evidence->outside ? evidence->cpu : evidence->groups[each].cpu);
    }
    if (whole > evidence->cpu) whole = evidence->cpu;
    if (!pf2c_evidence_matters(evidence, cost.cpu, whole, LEAST_PERCENT) ||
        cost.cpu / LEAST_SAMPLES < evidence->interval)
        return;

    const char *class_name = pf2c_profile_text(evidence->profile, pf2c_tally_leader(fault, RAISED, PF2C_BY_DETAIL, 0));
    uint32_t line = fault.items->keys[PF2C_BY_FAULT];
    pf2c_finding finding = pf2c_finding_new(evidence, "exceptions", "Exceptions", group, line, cost.time);
    pf2c_finding_say(&finding, "%s raises %s about %s times in all: %s, and %s of its CPU time",
                     pf2c_finding_subject(evidence, &finding, "the program").text,
                     pf2c_finding_excerpt(class_name).text, pf2c_words_count(raised).text,
                     pf2c_finding_ms(cost.time).text, pf2c_finding_share(cost.cpu, whole).text);
    pf2c_finding_advise(&finding, "Test for the case or return a value, rather than raise and rescue.");
    pf2c_finding_text(&finding, "class", class_name);
    pf2c_finding_number(&finding, "raised", (double)raised);
    pf2c_finding_time(&finding, "cpu_ms", cost.cpu);
    pf2c_finding_add(evidence, &finding);
    pf2c_weight_add(&evidence->groups[group].explained, cost.cpu);
}

static void conclude(void *context, pf2c_evidence *evidence) {
    exceptions *state = context;
    evidence->failed |= state->tally.failed;
    pf2c_tally_rows rest = pf2c_tally_close(&state->tally);
    if (pf2c_tally_sum(rest, RAISED) < LEAST_RAISES) return;
    line_times times = {0};
    evidence->failed |= !find_line_times(&times, evidence, rest);
    for (size_t at = 0; !evidence->failed && at < rest.count; at++) {
        pf2c_tally_row *row = &rest.items[at];
        uint32_t node = row->keys[PF2C_BY_FAULT];
        if (times.origins[node] == 0 || pf2c_evidence_is_loading(evidence, node)) row->weight = 0;
        row->keys[PF2C_BY_LINE] = times.origins[node];
        row->keys[PF2C_BY_FAULT] = pf2c_evidence_line(evidence, node);
    }
    pf2c_tally_sort(rest, PF2C_BY_FAULT);
    for (pf2c_tally_rows fault; !evidence->failed && (fault = pf2c_tally_take(&rest, PF2C_BY_FAULT)).count;)
        judge(evidence, &times, fault);
    pf2c_memory_free(times.origins);
    pf2c_memory_free(times.at_line);
    pf2c_memory_free(times.own);
}

const pf2c_finding_family pf2c_exception_findings = {.state_size = sizeof(exceptions),
                                                     .begin = begin,
                                                     .add_sample = add_sample,
                                                     .conclude = conclude,
                                                     .free = free_state};
