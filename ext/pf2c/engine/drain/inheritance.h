/* Which of the labels that a thread or fiber has inherited really apply. One that does a request's work counts for the
 * request. A helper that the request happened to start, such as Timeout's thread or a pool's, does not:
 *
 * * while it is parked in a library, with no frame of the application on its stack;
 * * while it runs only a library's code, once the block that it inherited has ended;
 * * ever again, once it has parked after that end, since what it does next is another's work.
 *
 * Under the recording lock, where no block can move. */
#ifndef PF2C_ENGINE_DRAIN_INHERITANCE_H
#define PF2C_ENGINE_DRAIN_INHERITANCE_H

#include "engine/sampler/records.h"

/* Each gives `block`, one around it, or zero. */
pf2c_object pf2c_inheritance_of_sample(const pf2c_profile *profile, const pf2c_event *event, uint32_t node,
                                       pf2c_object block);
pf2c_object pf2c_inheritance_of_marker(const pf2c_event *event, pf2c_object block);

#endif
