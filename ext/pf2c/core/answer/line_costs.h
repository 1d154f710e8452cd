/* What each line of source costs. A line's self is that of the stacks whose site it is, so it takes in the C methods
 * and GC that it calls, and with the application's sites the libraries too. The holder frees it, whether or not it
 * could be built. Not for signal handlers. */
#ifndef PF2C_CORE_ANSWER_LINE_COSTS_H
#define PF2C_CORE_ANSWER_LINE_COSTS_H

#include "core/profile/ranking.h"

typedef struct {
    uint32_t file;
    uint32_t line;  /* 0 if unknown */
    uint32_t frame; /* the first seen there; part of the key only where the line is unknown */
} pf2c_place;

typedef struct {
    PF2C_VECTOR(pf2c_place) places;
    uint32_t *place_of;   /* by node; PF2C_NO_ID for one that is no site, or has no cost */
    pf2c_cost *costs;     /* by place */
    pf2c_ranking ranking; /* by self; the ids are of places */
} pf2c_line_costs;

/* Of all source in one method, or in every one if `frame` is PF2C_NO_ID. False when memory runs out. */
bool pf2c_line_costs_build(pf2c_line_costs *lines, const pf2c_aggregate *aggregate, uint32_t frame);
/* The same for other sites: by node, the innermost node of its stack that counts. */
bool pf2c_line_costs_build_at(pf2c_line_costs *lines, const pf2c_aggregate *aggregate, const uint32_t *sites);
void pf2c_line_costs_free(pf2c_line_costs *lines);

#endif
