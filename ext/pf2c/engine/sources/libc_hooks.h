/* Puts the hooks on malloc and I/O in while a recording or a trace wants them. Everything needs the GVL. */
#ifndef PF2C_ENGINE_SOURCES_LIBC_HOOKS_H
#define PF2C_ENGINE_SOURCES_LIBC_HOOKS_H

#include <stdbool.h>

/* Whether the hooks that this recording wants went in. If not, it has a notice. */
bool pf2c_libc_hooks_are_in(void);

/* When the first trace begins and when the last one ends. The hooks then stay in, idle, until a recording starts or
 * stops: putting them in takes far longer than a short trace. False if the threads' totals will not grow. */
bool pf2c_libc_hooks_begin_tracing(void);
void pf2c_libc_hooks_end_tracing(void);

#endif
