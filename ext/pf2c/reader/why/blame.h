/* Follows each group's waits to the units and lines that held the GVL, the lock or the connections. Add the waits,
 * follow them, then explain. The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_WHY_BLAME_H
#define PF2C_READER_WHY_BLAME_H

#include "core/timeline/holder_names.h"
#include "reader/why/groups.h"
#include "reader/why/stacks.h"

typedef struct {
    const pf2c_why_stack *stacks;
    pf2c_holders *holders;
    pf2c_holder_names *names;
    bool is_followed[PF2C_WHY_MOST_GROUPS]; /* some explanation adds the group */
    pf2c_table waits;
    pf2c_table charges;
    pf2c_table calls; /* the time of outside calls by site and name, if a holder made any */
    bool needs_calls;
    bool failed;
} pf2c_why_blame;

/* These yield false when memory runs out; free it all the same. */
bool pf2c_why_blame_begin(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_why_groups *groups,
                          const pf2c_why_stack *stacks, pf2c_holder_names *names);
void pf2c_why_blame_add_wait(pf2c_why_blame *blame, const pf2c_sample *sample, pf2c_wait_kind wait,
                             pf2c_cause_kind cause, uint8_t group);
bool pf2c_why_blame_follow(pf2c_why_blame *blame, const pf2c_selection *selection, const pf2c_steps *steps);
/* Gives each of the explanation's causes its holders. */
bool pf2c_why_blame_explain(const pf2c_why_blame *blame, pf2c_explanation *explanation, const pf2c_why_weights *weights,
                            size_t limit);
void pf2c_why_blame_free(pf2c_why_blame *blame);

/* What a holder did meanwhile. */
pf2c_cause_kind pf2c_why_blame_doing(const pf2c_holders *holders, const pf2c_why_stack *stacks,
                                     const pf2c_holder *holder);

#endif
