/* Calls that wait for a disk, from a thread that has the GVL. Ruby's own methods give it up for each, and beside a busy
 * thread wait 100 ms to get it back. But to keep it would stop every thread while a mount hangs. */
#ifndef PF2C_BINDING_DISK_CALLS_H
#define PF2C_BINDING_DISK_CALLS_H

#include <stdbool.h>

/* Runs `work`, which may not call Ruby, and gives up the GVL only if that is slow. Gives its result and its errno. If
 * it raises, `work` has ended. */
bool pf2c_disk_call(bool (*work)(void *), void *argument);

#endif
