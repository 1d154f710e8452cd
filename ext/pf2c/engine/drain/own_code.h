/* Tells pf2c's own methods from the program's, so that what they allocate is left out, and their time is known. No
 * state. */
#ifndef PF2C_ENGINE_DRAIN_OWN_CODE_H
#define PF2C_ENGINE_DRAIN_OWN_CODE_H

#include "core/profile/profile.h"

/* Whether the stack ends in pf2c's code, or in built-in methods that it called. A block of the program's that pf2c
 * yields to is the program's, and so is a method of Ruby's that pf2c has wrapped. */
bool pf2c_own_code_is_running(const pf2c_profile *profile, uint32_t node);
/* The same, or it ends in the lines that pf2c has wrapped around a method. */
bool pf2c_own_code_takes_time(const pf2c_profile *profile, uint32_t node);
/* The stack without the frames of pf2c's own at its top. */
uint32_t pf2c_own_code_caller(const pf2c_profile *profile, uint32_t node);

#endif
