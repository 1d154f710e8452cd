/* The names of frames that a collection frees while they are still in the ring. Each is copied just before, and a
 * stand-in takes the frame's place: an odd number, which no object is. It starts zeroed. The drain owns it, and calls
 * it under the recording lock. */
#ifndef PF2C_ENGINE_DRAIN_DEAD_NAMES_H
#define PF2C_ENGINE_DRAIN_DEAD_NAMES_H

#include "core/base/string_pool.h"
#include "engine/cruby/names.h"

typedef struct {
    pf2c_string_pool packed; /* one string for each name */
    pf2c_vm_name scratch;    /* too large for the stack of a collection */
} pf2c_dead_names;

static inline bool pf2c_is_stand_in(pf2c_object frame) {
    return frame & 1;
}

/* In a collection, before anything is swept. Returns the frame's stand-in, or zero when memory runs out. */
pf2c_object pf2c_dead_names_add(pf2c_dead_names *names, pf2c_object frame);
/* The same for a name that has been read already. */
pf2c_object pf2c_dead_names_keep(pf2c_dead_names *names, const pf2c_vm_name *name);
void pf2c_dead_names_read(const pf2c_dead_names *names, pf2c_object stand_in, pf2c_vm_name *name);
/* Leaves it empty and usable. */
void pf2c_dead_names_free(pf2c_dead_names *names);

#endif
