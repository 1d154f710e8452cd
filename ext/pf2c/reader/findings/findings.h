/* The findings of `pf2c why`: faults of known kinds, each with its cost, its line and one action. They are rows of
 * data, which the caller prints. The holder frees them. Not for signal handlers.
 *
 * Begin; add every sample and every marker of the selection once, in the order in which the selection yields them
 * (either kind may come first); end; read the rows. */
#ifndef PF2C_READER_FINDINGS_FINDINGS_H
#define PF2C_READER_FINDINGS_FINDINGS_H

#include "core/profile/application.h"
#include "core/timeline/holder_names.h"
#include "reader/findings/finding.h"

typedef struct {
    pf2c_finding_list rows;              /* once it has ended: the costliest first */
    struct pf2c_findings_search *search; /* until then */
} pf2c_findings;

/* `units` are the selection's, and may be none. The last four arguments must last until the end. False when memory
 * runs out; free it all the same. */
bool pf2c_findings_begin(pf2c_findings *findings, const pf2c_selection *selection, const pf2c_units *units,
                         const pf2c_application *application, pf2c_holder_names *holder_names);
/* `unit` is the one that it is in, or NULL. Give the samples of every metric, and the idle ones too: those that only
 * wait for another thread. */
void pf2c_findings_add_sample(pf2c_findings *findings, const pf2c_sample *sample, const pf2c_unit *unit, bool is_idle);
void pf2c_findings_add_marker(pf2c_findings *findings, const pf2c_marker *marker, const pf2c_unit *unit);
/* It reads the samples again only if waits are long enough to be worth following. False when memory has run out. */
bool pf2c_findings_end(pf2c_findings *findings);
void pf2c_findings_free(pf2c_findings *findings);

#endif
