/* Records who had a pool's connections while others waited for one, in wall mode. A timed wait does not show who ends
 * it, so lib/pf2c/recording/pools.rb tells of each lease and each wait. Pools and connections come as numbers, and
 * none is kept alive. Where there are live threads they are followed all the time, so that a recording which
 * begins with a pool used up knows by whom. Each function but the last needs the GVL, in any Ractor. */
#ifndef PF2C_ENGINE_SOURCES_LEASES_H
#define PF2C_ENGINE_SOURCES_LEASES_H

#include <stddef.h>

#include "engine/cruby/fiber_layout.h"

/* Whether the rest would do anything. */
bool pf2c_leases_are_followed(void);

void pf2c_leases_begin(uint64_t pool, uint64_t connection);
void pf2c_leases_end(uint64_t pool, uint64_t connection);
/* As the calling fiber begins to wait for a connection, and as it stops. */
void pf2c_leases_set_waiting(uint64_t pool, bool is_waiting);

/* These are only to be compared. The fiber is as in engine/live/live_units.h. */
typedef struct {
    pf2c_object thread;
    pf2c_vm_fiber fiber;
} pf2c_lessee;

/* Who has the connections of a pool, given by its number in a live thread. Gives how many it has written. */
size_t pf2c_leases_lessees(uint32_t pool, pf2c_lessee *lessees, size_t most);

#endif
