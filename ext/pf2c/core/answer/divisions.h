/* The methods in which the cost divides. Ranked by total, the chain of calls above all the work would come first. So
 * the smallest method that is large enough claims its samples, then the smallest of what is left, and so on; one that
 * has lost most of its total to others is part of that chain. No state. Not for signal handlers. */
#ifndef PF2C_CORE_ANSWER_DIVISIONS_H
#define PF2C_CORE_ANSWER_DIVISIONS_H

#include "core/profile/ranking.h"

/* Adds those that have one part in `parts` of the whole or more, by total; the ids are frames. Only a node that is its
 * own site counts, and the others are its self. `claimed` is by node, for stacks that are
 * accounted for already; it may be NULL. Passes over the nodes up to `parts` times. False when memory runs out.
 */
bool pf2c_divisions_find(pf2c_ranking *methods, const pf2c_aggregate *aggregate, const uint32_t *sites,
                         const bool *claimed, uint32_t parts);

#endif
