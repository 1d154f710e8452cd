/* Names the unit that a holder was in, even one that the filters leave out. The holder frees it. Not for signal
 * handlers. */
#ifndef PF2C_CORE_TIMELINE_HOLDER_NAMES_H
#define PF2C_CORE_TIMELINE_HOLDER_NAMES_H

#include "core/timeline/holders.h"
#include "core/timeline/units.h"

/* Set the first two fields, and zero the rest. */
typedef struct {
    const pf2c_selection *selection;
    const pf2c_units *selected;
    pf2c_units all; /* only under a filter, and once a name has been asked for */
    bool failed;    /* memory ran out */
} pf2c_holder_names;

/* A string; 0 if the holder was in no unit. */
uint32_t pf2c_holder_names_unit(pf2c_holder_names *names, const pf2c_holder *holder);
void pf2c_holder_names_free(pf2c_holder_names *names);

#endif
