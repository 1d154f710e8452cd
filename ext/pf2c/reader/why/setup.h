/* The time in lets, hooks and initializers, from their markers. The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_WHY_SETUP_H
#define PF2C_READER_WHY_SETUP_H

#include "core/timeline/innermost.h"
#include "core/timeline/steps.h"
#include "reader/why/groups.h"

typedef struct {
    const pf2c_profile *profile;
    uint32_t source_key;
    pf2c_table sums;
    pf2c_innermost spans;
    bool failed;
} pf2c_why_setups;

pf2c_why_setups pf2c_why_setups_new(const pf2c_profile *profile);
/* It passes over other kinds of step. */
void pf2c_why_setups_add(pf2c_why_setups *setups, const pf2c_marker *marker, pf2c_step step, uint8_t group);
/* These two yield false when memory runs out. The second needs the explanation's time. */
bool pf2c_why_setups_close(pf2c_why_setups *setups, const pf2c_selection *selection);
bool pf2c_why_setups_explain(const pf2c_why_setups *setups, pf2c_explanation *explanation,
                             const pf2c_why_weights *weights, size_t limit);
void pf2c_why_setups_free(pf2c_why_setups *setups);

#endif
