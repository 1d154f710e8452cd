/* Wakes a sleeping thread, with no descriptor. A zeroed doorbell is ready. Ringing is safe in a signal handler. */
#ifndef PF2C_ENGINE_OS_DOORBELL_H
#define PF2C_ENGINE_OS_DOORBELL_H

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic uint32_t pf2c_doorbell;

void pf2c_doorbell_ring(pf2c_doorbell *doorbell);
/* Returns when it has been rung since the last wait, or after `timeout` nanoseconds. */
void pf2c_doorbell_wait(pf2c_doorbell *doorbell, int64_t timeout);

#endif
