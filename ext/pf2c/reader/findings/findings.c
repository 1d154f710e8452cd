#include "reader/findings/findings.h"

#include <stdlib.h>
#include <string.h>

#include "reader/findings/family.h"

/* Causes come before what they can lead to, so that a later family can leave out what an earlier one has explained. */
static const pf2c_finding_family *const families[] = {
    &pf2c_query_findings, &pf2c_exception_findings, &pf2c_gc_findings,
    &pf2c_lock_findings,  &pf2c_gvl_findings,       &pf2c_process_findings,
};
enum { FAMILIES = PF2C_COUNT_OF(families) };

struct pf2c_findings_search {
    pf2c_evidence evidence;
    pf2c_steps steps;
    pf2c_wait_kinds waits;
    void *states[FAMILIES];
};

bool pf2c_findings_begin(pf2c_findings *findings, const pf2c_selection *selection, const pf2c_units *units,
                         const pf2c_application *application, pf2c_holder_names *holder_names) {
    *findings = (pf2c_findings){.search = pf2c_memory_zeroed(1, sizeof *findings->search)};
    struct pf2c_findings_search *search = findings->search;
    if (!search || !pf2c_evidence_init(&search->evidence, &findings->rows, selection, units, application) ||
        !pf2c_steps_init(&search->steps, selection->profile) ||
        !pf2c_wait_kinds_init(&search->waits, selection->profile))
        return false;
    search->evidence.holder_names = holder_names;
    for (size_t at = 0; at < FAMILIES; at++) {
        if (families[at]->state_size == 0) continue;
        search->states[at] = pf2c_memory_zeroed(1, families[at]->state_size);
        if (!search->states[at]) return false;
        families[at]->begin(search->states[at], &search->evidence);
    }
    return !search->evidence.failed;
}

void pf2c_findings_add_sample(pf2c_findings *findings, const pf2c_sample *sample, const pf2c_unit *unit, bool is_idle) {
    struct pf2c_findings_search *search = findings->search;
    pf2c_evidence *evidence = &search->evidence;
    pf2c_finding_event event = {unit, pf2c_evidence_group(evidence, unit), pf2c_wait_kinds_of(&search->waits, sample)};
    bool waits_for_lock = event.wait == PF2C_WAIT_LOCK || event.wait == PF2C_WAIT_POOL;
    if (!is_idle) pf2c_evidence_add(evidence, sample, event.group, waits_for_lock);
    for (size_t at = 0; at < FAMILIES; at++) {
        if (families[at]->add_sample) families[at]->add_sample(search->states[at], evidence, sample, &event);
    }
}

void pf2c_findings_add_marker(pf2c_findings *findings, const pf2c_marker *marker, const pf2c_unit *unit) {
    struct pf2c_findings_search *search = findings->search;
    pf2c_finding_event event = {unit, pf2c_evidence_group(&search->evidence, unit),
                                .step = pf2c_steps_kind(&search->steps, marker)};
    for (size_t at = 0; at < FAMILIES; at++) {
        if (families[at]->add_marker) families[at]->add_marker(search->states[at], &search->evidence, marker, &event);
    }
}

static int costliest_first(const void *left_row, const void *right_row) {
    const pf2c_finding *left = left_row, *right = right_row;
    if (left->cost != right->cost) return left->cost > right->cost ? -1 : 1;
    return strcmp(left->sentence, right->sentence);
}

static void end_search(pf2c_findings *findings) {
    struct pf2c_findings_search *search = findings->search;
    if (!search) return;
    for (size_t at = 0; at < FAMILIES; at++) {
        if (search->states[at]) families[at]->free(search->states[at]);
        pf2c_memory_free(search->states[at]);
    }
    pf2c_wait_kinds_free(&search->waits);
    pf2c_steps_free(&search->steps);
    pf2c_evidence_free(&search->evidence);
    pf2c_memory_free(search);
    findings->search = NULL;
}

bool pf2c_findings_end(pf2c_findings *findings) {
    pf2c_evidence *evidence = &findings->search->evidence;
    evidence->failed |= !pf2c_evidence_close(evidence);
    for (size_t at = 0; at < FAMILIES && !evidence->failed; at++)
        families[at]->conclude(findings->search->states[at], evidence);
    for (size_t at = 0; at < findings->rows.count; at++)
        findings->rows.items[at].node = pf2c_evidence_known_line(evidence, findings->rows.items[at].node);
    bool done = !evidence->failed;
    end_search(findings);
    if (findings->rows.count > 1)
        qsort(findings->rows.items, findings->rows.count, sizeof(pf2c_finding), costliest_first);
    return done;
}

void pf2c_findings_free(pf2c_findings *findings) {
    end_search(findings);
    pf2c_vector_free(&findings->rows);
}
