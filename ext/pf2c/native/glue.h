/* The functions with which the VM gets from one method or block to the next. They say nothing that the Ruby stack does
 * not. Runs anywhere. */
#ifndef PF2C_NATIVE_GLUE_H
#define PF2C_NATIVE_GLUE_H

#include <stdbool.h>

/* For a function of the interpreter's own module. */
bool pf2c_glue_has_name(const char *name);

#endif
