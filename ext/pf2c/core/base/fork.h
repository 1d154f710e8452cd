/* The one fork handler. The owner of a mutex says what a fork should do about it. The steps run in the order of the
 * locks before the fork, and in reverse after it. */
#ifndef PF2C_CORE_BASE_FORK_H
#define PF2C_CORE_BASE_FORK_H

#include "core/base/locks.h"

/* Any may be NULL. */
typedef struct {
    void (*before)(void);
    void (*in_parent)(void);
    void (*in_child)(void);
} pf2c_fork_steps;

/* Call it once, as pf2c is loaded. */
void pf2c_fork_watch(pf2c_lock_name mutex, pf2c_fork_steps steps);
/* Whether some thread is forking just now. Runs anywhere. */
bool pf2c_fork_is_under_way(void);

#endif
