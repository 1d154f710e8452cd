/* Works out the answer of `pf2c why`. Its holder frees it, and keeps the profile until then. Not for signal handlers.
 *
 *   units ─► groups.c    which units to explain: the slow and the typical ones of a few names
 *   markers, samples ─► shares.c, setup.c, findings.c    one pass over each
 *   shares ─► causes.c   the few that stand out of the noise
 *   waits ─► blame.c     who held the GVL, the lock or the connection
 *   the answer ─► screen.c    what there is room for */
#ifndef PF2C_READER_WHY_WHY_H
#define PF2C_READER_WHY_WHY_H

#include "reader/why/answer.h"

/* `limit` is that of each list; 0 fills about one screen. The selection's metric does not matter. False when memory
 * runs out; free it all the same. */
bool pf2c_why_build(pf2c_why_answer *answer, const pf2c_selection *selection, size_t limit);
void pf2c_why_free(pf2c_why_answer *answer);

#endif
