/* The code that a framework calls in turn: a linter's rules, a site's generators, a server's controllers. Each may be
 * too small for any other table, and yet the question is which of them is the slowest. They are known by their
 * caller, a line that calls methods in many different files. The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_ANSWER_DISPATCH_H
#define PF2C_CORE_ANSWER_DISPATCH_H

#include "core/profile/ranking.h"

typedef struct {
    pf2c_ranking callees; /* a row for each file, by total; its id is the node of the heaviest call into that file */
    int64_t total;        /* of them all */
    uint32_t caller;      /* a node at the line that called the most */
    bool *is_callee;      /* by node; NULL if there are none */
} pf2c_dispatch;

/* Only a node that is its own site can be a callee. False when memory runs out; free it all the same. */
bool pf2c_dispatch_find(pf2c_dispatch *dispatch, const pf2c_aggregate *aggregate, const uint32_t *sites);
void pf2c_dispatch_free(pf2c_dispatch *dispatch);

#endif
