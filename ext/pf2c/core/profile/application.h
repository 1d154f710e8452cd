/* Which code is the application's: the one rule behind every "application line". It needs nothing but the profile, and
 * no filter on a selection changes it. The holder frees it. Not for signal handlers.
 *
 * The program's own code is whatever has source and is no gem's, not Ruby's and not pf2c's. That takes in templates,
 * gems used by path, and text that it evals. A script that only starts something else, such as a binstub, is left out.
 *
 * Where a gem's executable was run and own code is a small part of the work, as in a linter, that gem is the
 * application too, with the gems whose names extend its own (NAME-plugin). Own code still comes first: what it calls
 * in that gem is a library to it. */
#ifndef PF2C_CORE_PROFILE_APPLICATION_H
#define PF2C_CORE_PROFILE_APPLICATION_H

#include "core/profile/profile.h"

#define PF2C_FRAME_OUTSIDE "[outside the application]"

typedef struct {
    uint32_t *sites; /* by node: the innermost node of its stack (itself included) that is the application's; else 0 */
    char gem[64];    /* the gem that counts as the application; empty if none does */
} pf2c_application;

/* Takes time in proportion to the nodes, so find it once. False when memory runs out; free it all the same. */
bool pf2c_application_find(pf2c_application *application, const pf2c_profile *profile);
void pf2c_application_free(pf2c_application *application);

/* Adds to the profile each stack as it is with only the application's frames, and gives that by node. One that has
 * none becomes PF2C_FRAME_OUTSIDE. For pf2c_memory_free; NULL when memory runs out. */
uint32_t *pf2c_application_add_stacks(pf2c_profile *profile);

/* The frame and line at which a stack was last in the application. Both are 0 if it never was. */
static inline const pf2c_node *pf2c_application_line(const pf2c_application *application, const pf2c_profile *profile,
                                                     uint32_t node) {
    return pf2c_profile_node(profile, application->sites[node]);
}

/* Whether the last frame of a stack is the application's. */
static inline bool pf2c_application_has(const pf2c_application *application, uint32_t node) {
    return node != 0 && application->sites[node] == node;
}

#endif
