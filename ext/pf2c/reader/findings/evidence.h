/* What all families of findings share: the time of each stack, unit name and thread, what a stack is doing, the test of
 * whether a cost matters, and the rows found so far. findings.c holds and frees it. Not for signal handlers.
 *
 * A *line* is the first node that was met at one line of the application's code, and stands for all of them. A *group*
 * is that of a unit's name (core/timeline/units.h), or `outside` for what is in no unit. Times are microseconds. */
#ifndef PF2C_READER_FINDINGS_EVIDENCE_H
#define PF2C_READER_FINDINGS_EVIDENCE_H

#include "core/profile/application.h"
#include "core/timeline/holder_names.h"
#include "reader/findings/finding.h"
#include "reader/findings/tally.h"

/* Bits that describe a stack. */
enum {
    PF2C_STACK_IN_GC = 1 << 0,
    PF2C_STACK_LACKS_CORE = 1 << 1,
    PF2C_STACK_IN_QUERY = 1 << 2,    /* the database has the statement */
    PF2C_STACK_INTERPRETED = 1 << 3, /* its last frame is Ruby code, with no compiled code above it */
};

typedef struct {
    int64_t cpu;
    int64_t time; /* wall time without the waits for locks and pools; in a CPU recording, CPU time */
} pf2c_stack_times;

static inline void pf2c_stack_times_add(pf2c_stack_times *sum, pf2c_stack_times part) {
    pf2c_weight_add(&sum->cpu, part.cpu);
    pf2c_weight_add(&sum->time, part.time);
}

typedef struct {
    int64_t cpu;
    int64_t time;      /* of the units; outside them, of the application's stacks */
    int64_t explained; /* the CPU time that findings have accounted for so far */
} pf2c_group_times;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    const pf2c_units *units;
    pf2c_holder_names *holder_names;
    const uint32_t *sites; /* by node: the innermost that is the application's */
    pf2c_finding_list *found;
    uint32_t cpu_metric;
    uint32_t wall_metric;
    int64_t interval;
    uint32_t outside;

    uint8_t *traits;          /* by node, as are the next three */
    uint32_t *last_requires;  /* the innermost `require` or `load` on its stack, or 0 */
    pf2c_stack_times *stacks; /* of the samples that end there */
    uint32_t *known_lines;    /* for a site: its line, once that has been asked for */
    pf2c_table lines;
    pf2c_group_times *groups;
    int64_t *thread_cpu;

    /* Once it is closed. */
    bool *is_load; /* by node of `last_requires` */
    int64_t cpu;   /* but for that of loading code */
    int64_t time;  /* of all groups */

    bool failed; /* memory ran out */
} pf2c_evidence;

/* False when memory runs out; free it all the same. */
bool pf2c_evidence_init(pf2c_evidence *evidence, pf2c_finding_list *found, const pf2c_selection *selection,
                        const pf2c_units *units, const pf2c_application *application);
void pf2c_evidence_free(pf2c_evidence *evidence);
void pf2c_evidence_add(pf2c_evidence *evidence, const pf2c_sample *sample, uint32_t group, bool waits_for_lock);
bool pf2c_evidence_close(pf2c_evidence *evidence);

static inline uint32_t pf2c_evidence_group(const pf2c_evidence *evidence, const pf2c_unit *unit) {
    return unit ? unit->group : evidence->outside;
}

uint32_t pf2c_evidence_group_of_holder(const pf2c_evidence *evidence, const pf2c_holder *holder);
/* The application's line of a stack; 0 if it has none. */
uint32_t pf2c_evidence_line(pf2c_evidence *evidence, uint32_t node);

/* Whether a wait keeps the program's own work waiting, as that of a server's spare thread does not. */
static inline bool pf2c_evidence_is_work(const pf2c_evidence *evidence, uint32_t node, uint32_t group) {
    return group != evidence->outside || evidence->sites[node] != 0;
}

/* Once it is closed: whether the stack is loading code, as in a boot. What that costs is no finding. */
static inline bool pf2c_evidence_is_loading(const pf2c_evidence *evidence, uint32_t node) {
    return evidence->is_load[evidence->last_requires[node]];
}

/* Whether a cost is at least `percent` of `whole`, and large enough to be worth anyone's while in this recording. */
bool pf2c_evidence_matters(const pf2c_evidence *evidence, int64_t cost, int64_t whole, int percent);
/* The line with the most CPU time among stacks that have these traits, but for lines that findings name already. */
uint32_t pf2c_evidence_hottest_line(pf2c_evidence *evidence, uint8_t traits);
/* Compiled code does not tell its line. For such a line, this is the one of its method that samples did see most, if
 * they saw enough of it; for any other, itself. */
uint32_t pf2c_evidence_known_line(const pf2c_evidence *evidence, uint32_t line);
/* Whether a finding of this kind, or of any if that is NULL, names the line. */
bool pf2c_evidence_names(const pf2c_evidence *evidence, const char *kind, uint32_t line);

#endif
