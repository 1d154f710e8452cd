/* A family of findings is one file, which gathers what it needs while the profile is read and then adds its rows.
 * findings.c calls them through one table. */
#ifndef PF2C_READER_FINDINGS_FAMILY_H
#define PF2C_READER_FINDINGS_FAMILY_H

#include "core/timeline/steps.h"
#include "core/timeline/wait_kinds.h"
#include "reader/findings/rows.h"

/* What findings.c has learnt of a sample or a marker, once for all families. */
typedef struct {
    const pf2c_unit *unit; /* or NULL */
    uint32_t group;
    pf2c_wait_kind wait; /* of a sample */
    pf2c_step step;      /* of a marker */
} pf2c_finding_event;

/* One with no state needs only `conclude`, and one with state `begin` and `free` too. The state starts zeroed. When
 * memory runs out, they set the evidence's `failed`. */
typedef struct {
    size_t state_size;
    void (*begin)(void *state, pf2c_evidence *evidence);
    void (*add_sample)(void *state, pf2c_evidence *evidence, const pf2c_sample *sample,
                       const pf2c_finding_event *event);
    void (*add_marker)(void *state, pf2c_evidence *evidence, const pf2c_marker *marker,
                       const pf2c_finding_event *event);
    /* The evidence is closed by then. */
    void (*conclude)(void *state, pf2c_evidence *evidence);
    void (*free)(void *state);
} pf2c_finding_family;

extern const pf2c_finding_family pf2c_query_findings, pf2c_exception_findings, pf2c_gc_findings, pf2c_lock_findings,
    pf2c_gvl_findings, pf2c_process_findings;

#endif
