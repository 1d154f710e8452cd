/* The one place that a report of a profile should lead to, and the calls that lead there. It is the application's
 * heaviest line; or, where the application is a gem and no line stands out, the slowest of what that calls in turn.
 * The holder frees it, whether or not it could be found. Not for signal handlers. */
#ifndef PF2C_CORE_ANSWER_ANSWER_H
#define PF2C_CORE_ANSWER_ANSWER_H

#include "core/answer/dispatch.h"
#include "core/answer/line_costs.h"
#include "core/profile/application.h"

/* The method in which much of some cost was spent, such as a wait. Zeroed if none stands out. */
typedef struct {
    uint32_t frame;
    int64_t weight;
} pf2c_leaf;

typedef struct {
    pf2c_application application; /* if that has no cost, its sites are those of all source */
    bool has_application;
    pf2c_line_costs lines;  /* at those sites */
    pf2c_dispatch dispatch; /* empty if it is too little to show */
    pf2c_place place;
    int64_t weight;  /* 0 if no line has any cost, and there is no answer */
    uint32_t node;   /* the heaviest stack that ends at the place */
    pf2c_leaf leaf;  /* of the line's self */
    int64_t outside; /* the weight that is at no line */
    pf2c_leaf outside_leaf;
} pf2c_answer;

/* False when memory runs out. */
bool pf2c_answer_find(pf2c_answer *answer, const pf2c_aggregate *aggregate);
void pf2c_answer_free(pf2c_answer *answer);

/* Fills `path` with up to `most` nodes of the application that lead to the answer, from that outwards, and gives their
 * number. Where there are more, those that a library called are kept first, since each begins a piece of work. */
size_t pf2c_answer_path(const pf2c_answer *answer, const pf2c_profile *profile, uint32_t *path, size_t most);

#endif
