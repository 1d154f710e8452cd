/* Costs in order, the heaviest first. A zeroed ranking is empty, and its holder frees it with pf2c_vector_free.
 * Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_RANKING_H
#define PF2C_CORE_PROFILE_RANKING_H

#include "core/profile/aggregate.h"

typedef struct {
    uint32_t id;
    pf2c_cost cost;
} pf2c_rank;

typedef PF2C_VECTOR(pf2c_rank) pf2c_ranking;

/* Adds the ids whose total is not zero, and sorts by self. False when memory runs out. */
bool pf2c_ranking_of_costs(pf2c_ranking *ranking, const pf2c_cost *costs, uint32_t count);
/* Ties go by the other figure, then by id, so the order is always the same. */
void pf2c_ranking_by_self(pf2c_ranking *ranking);
void pf2c_ranking_by_total(pf2c_ranking *ranking);

#endif
