/* Steps are the markers that pf2c's integrations put inside a unit: a query, a render, a `let`. One is known by the
 * first word of its name together with a key of its data, so that a program's Pf2c.mark("render page") is none.
 * The holder frees it. The profile must not grow meanwhile. Not for signal handlers. */
#ifndef PF2C_CORE_TIMELINE_STEPS_H
#define PF2C_CORE_TIMELINE_STEPS_H

#include "core/profile/profile.h"

typedef enum {
    PF2C_STEP_NONE,
    PF2C_STEP_SQL,
    PF2C_STEP_CACHE,
    PF2C_STEP_RENDER,
    PF2C_STEP_ENQUEUE,
    PF2C_STEP_REQUIRE,
    PF2C_STEP_HTTP,
    PF2C_STEP_POOL,
    PF2C_STEP_INITIALIZER,
    PF2C_STEP_LET,
    PF2C_STEP_HOOK,
    PF2C_STEP_QUEUE,
    PF2C_STEP_COUNT
} pf2c_step;

typedef struct {
    const pf2c_profile *profile;
    uint8_t *by_name;                  /* the step that a name's first word suggests, plus one; 0 until it is met */
    uint32_t keys[PF2C_STEP_COUNT][2]; /* strings, of which the data must have one */
} pf2c_steps;

/* False when memory runs out; free it all the same. */
bool pf2c_steps_init(pf2c_steps *steps, const pf2c_profile *profile);
void pf2c_steps_free(pf2c_steps *steps);

pf2c_step pf2c_steps_kind(const pf2c_steps *steps, const pf2c_marker *marker);
/* PF2C_STEP_SQL or PF2C_STEP_HTTP if a stack with a method of this name is inside a query or an outside call. */
pf2c_step pf2c_steps_of_method(const char *name);

/* The string that is this key, or PF2C_NO_ID if the profile has none. Find it once, for the function below. */
uint32_t pf2c_steps_key(const pf2c_profile *profile, const char *key);
/* A key's value in a marker's data or any other label set, for pf2c_profile_value; or PF2C_NO_ID. In a large profile
 * the value of a marker may be deferred, and equal texts then have different ids. */
uint32_t pf2c_steps_value(const pf2c_profile *profile, uint32_t set, uint32_t key);

#endif
