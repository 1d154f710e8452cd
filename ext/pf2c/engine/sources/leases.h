/* Records who had a pool's connections while others waited for one, in wall mode. A timed wait does not show who ends
 * it, so lib/pf2c/recording/pools.rb tells of each lease and each wait. Pools and connections come as numbers, and
 * none is kept alive. Where there are live threads they are followed all the time, so that a recording which
 * begins with a pool used up knows by whom. Each function needs the GVL, in any Ractor. */
#ifndef PF2C_ENGINE_SOURCES_LEASES_H
#define PF2C_ENGINE_SOURCES_LEASES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the rest would do anything. */
bool pf2c_leases_are_followed(void);

void pf2c_leases_begin(uint64_t pool, uint64_t connection);
void pf2c_leases_end(uint64_t pool, uint64_t connection);
/* As the calling fiber begins to wait for a connection, and as it stops. */
void pf2c_leases_set_waiting(uint64_t pool, bool is_waiting);

#endif
