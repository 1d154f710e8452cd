/* Who held the GVL, a lock or a pool's connections while the selection's samples waited. No state. Not for signal
 * handlers.
 *
 * Waits are followed in sets: those of one party, of one kind, at one line. In a small profile each cohort
 * (export/viewer_units.h) is a party. In a large one that would blur the times (core/timeline/holders.h), so a party is
 * the slowest cohorts of a name, or its others. The waits for the GVL are then not told apart by their lines, nor the
 * holders in a unit by their threads. */
#ifndef PF2C_READER_ANSWERS_WAITS_H
#define PF2C_READER_ANSWERS_WAITS_H

#include "core/profile/select.h"
#include "reader/export/viewer_parts.h"

/* False when memory runs out. */
bool pf2c_answers_add_waits(const pf2c_selection *selection, pf2c_viewer_parts *parts);

#endif
