/* The hooks on system I/O. While anybody asks for it they time each call and add it to its thread's totals, and while
 * sampling is on they pass some on. The state is static; starting and stopping are for one thread at a time. */
#ifndef PF2C_ENGINE_HOOKS_IO_HOOKS_H
#define PF2C_ENGINE_HOOKS_IO_HOOKS_H

#include <stdint.h>

#include "engine/hooks/import_hooks.h"

extern const pf2c_import_group pf2c_io_hooks;

typedef struct {
    int64_t calls;
    int64_t bytes;
    int64_t nanoseconds;
} pf2c_io_totals;

/* Before the hooks go in: calls on a descriptor for which `is_ignored` is not zero are left out. It must be safe in a
 * signal handler. */
void pf2c_io_hooks_ignore(int (*is_ignored)(int descriptor));

/* Calls are timed while this is on, or sampling is. */
void pf2c_io_hooks_keep_totals(bool keeps);
/* The calling thread's, which only grow. */
pf2c_io_totals pf2c_io_hooks_totals(void);

/* Runs inside the hook, just after the call. `family` is static text; `is_slow` is for a call that stands for itself.
 */
typedef void pf2c_io_sink(const char *family, pf2c_io_totals weight, bool is_slow);

void pf2c_io_hooks_start(pf2c_io_sink *sink);
void pf2c_io_hooks_stop(bool is_child);

#endif
