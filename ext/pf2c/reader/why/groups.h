/* Chooses what to explain. It sorts the units of the names that matter most into groups, such as the slow and the
 * typical ones, and says how each explanation is made of groups. The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_WHY_GROUPS_H
#define PF2C_READER_WHY_GROUPS_H

#include "reader/why/answer.h"

/* Group 0 is what is in no group; where there are no units, it is the whole program. */
enum { PF2C_WHY_MOST_GROUPS = 256, PF2C_WHY_LEAST_TO_COMPARE = 20 };

typedef struct {
    int64_t count;
    int64_t queued;
    int64_t durations[2]; /* within the window: of the units recorded in CPU mode, and in wall mode */
    int64_t outside;      /* the rest of their time */
} pf2c_why_group;

/* What a group's time counts for in an explanation: 1 in a sum, 1/count in a mean, and below zero if it is taken away.
 */
typedef struct {
    double of_group[PF2C_WHY_MOST_GROUPS];
} pf2c_why_weights;

typedef struct {
    uint8_t *of_unit;
    pf2c_why_group groups[PF2C_WHY_MOST_GROUPS];
    size_t count;
    PF2C_VECTOR(pf2c_why_weights) weights; /* by explanation */
    bool *is_wall;                         /* by thread: it was recorded in wall mode */
    bool is_cut;                           /* the window leaves out much of some group */
} pf2c_why_groups;

/* Adds the answer's rows, and its explanations without their times and causes. False when memory runs out; free it all
 * the same. */
bool pf2c_why_groups_choose(pf2c_why_groups *groups, pf2c_why_answer *answer, const pf2c_selection *selection,
                            const pf2c_units *units, size_t limit);
void pf2c_why_groups_free(pf2c_why_groups *groups);

#endif
