/* Finds the interpreter's functions, where native stacks end, without symbols. It is for one thread, before any sample,
 * and refreshes the modules itself. `return_address` is __builtin_return_address(0) of the C method that calls it. */
#ifndef PF2C_ENGINE_UNWIND_CALIBRATION_H
#define PF2C_ENGINE_UNWIND_CALIBRATION_H

#include "engine/unwind/unwind.h"

/* From a C method that interpreted Ruby has called. False if no interpreter was found. */
bool pf2c_unwind_calibrate(const void *return_address);
/* Afterwards, from a C method that C has called (rb_funcallv) or a C block that C has yielded to (rb_block_call). The
 * VM pushes a frame there, so native frames beyond it belong to an older Ruby frame. */
void pf2c_unwind_calibrate_callback(const void *return_address);

/* Whether calibration saw the address's function between the interpreter and a C method. */
bool pf2c_unwind_is_glue(uintptr_t address);
/* An address in the interpreter, or 0. */
uintptr_t pf2c_unwind_interpreter(void);

#endif
