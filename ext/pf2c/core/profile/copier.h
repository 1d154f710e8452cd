/* Copies rows from one profile into another, with all that they point to. Running out of memory sets the target's
 * `failed`. The holder frees the copier; both profiles stay the caller's. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_COPIER_H
#define PF2C_CORE_PROFILE_COPIER_H

#include "core/profile/profile.h"

typedef struct {
    const pf2c_profile *from;
    pf2c_profile *to;
    pf2c_table nodes;
    pf2c_table labels;
    pf2c_table threads;
    PF2C_VECTOR(uint32_t) path;
} pf2c_copier;

pf2c_copier pf2c_copier_new(const pf2c_profile *from, pf2c_profile *to);
void pf2c_copier_free(pf2c_copier *copier);

/* Each takes an id in `from` and yields one in `to`, or 0 when memory runs out. */
uint32_t pf2c_copier_string(pf2c_copier *copier, uint32_t id);
uint32_t pf2c_copier_node(pf2c_copier *copier, uint32_t id);
uint32_t pf2c_copier_labels(pf2c_copier *copier, uint32_t id);
uint32_t pf2c_copier_process(pf2c_copier *copier, uint32_t id);
uint32_t pf2c_copier_thread(pf2c_copier *copier, uint32_t id);

#endif
