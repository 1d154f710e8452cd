/* Which frames of two profiles are the same code, though the two may come from different checkouts. A method goes by
 * its name. Code that shares its name with other code, as blocks do, goes by its file and its place in that file too.
 * The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_DIFF_PAIRING_H
#define PF2C_CORE_DIFF_PAIRING_H

#include "core/profile/aggregate.h"

enum { PF2C_BEFORE, PF2C_AFTER, PF2C_SIDES };

typedef struct {
    const pf2c_profile *profile; /* the later one, if the code is in it */
    uint32_t frame;
    bool shares_name; /* only its file and line say which code it is */
} pf2c_paired_code;

typedef struct {
    PF2C_VECTOR(pf2c_paired_code) codes;
    uint32_t *code_of[PF2C_SIDES]; /* by frame; PF2C_NO_ID for one that weighs nothing */
} pf2c_pairing;

/* False when memory runs out; free it all the same. */
bool pf2c_pairing_build(pf2c_pairing *pairing, const pf2c_aggregate *before, const pf2c_aggregate *after);
void pf2c_pairing_free(pf2c_pairing *pairing);

#endif
