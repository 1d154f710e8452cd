/* What a stack says of whose work a thread or fiber is at: the program's, or a library's own. No state, and no
 * allocation. */
#ifndef PF2C_CORE_PROFILE_ROLES_H
#define PF2C_CORE_PROFILE_ROLES_H

#include "core/profile/profile.h"

typedef enum {
    PF2C_ROLE_NONE,        /* a C method or a native function, say: it leaves the question to its caller */
    PF2C_ROLE_LIBRARY,     /* Ruby code of a gem or of the standard library */
    PF2C_ROLE_PARKING,     /* a wait for something to do, such as Queue#pop, sleep or an event loop's select */
    PF2C_ROLE_FIBER_WAIT,  /* a suspended fiber, whatever it waits for */
    PF2C_ROLE_APPLICATION, /* also [lost], which may have been the application's */
    PF2C_ROLE_UNIT,        /* the method that runs the block of a request, a job, a label or a mark */
} pf2c_role;

pf2c_role pf2c_role_of(const pf2c_profile *profile, const pf2c_frame *frame);

#endif
