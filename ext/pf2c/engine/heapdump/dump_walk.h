/* Dumps the heap: a copy of the process follows references from the roots, and writes each object that it reaches.
 *
 * ObjectSpace.dump_all cannot run there. It needs the VM's own fork, which drops the stacks of other threads and so
 * what they hold, and it ends the collection in progress, which runs the free functions of the program's objects.
 * The walk runs no Ruby code and frees nothing. Needs the GVL, in the main Ractor. */
#ifndef PF2C_ENGINE_HEAPDUMP_DUMP_WALK_H
#define PF2C_ENGINE_HEAPDUMP_DUMP_WALK_H

#include <ruby.h>

#include "engine/heapdump/dump_process.h"

/* Whether other Ractors can be held still for the moment of the copy. If not, there must be none. */
bool pf2c_dump_walk_stops_ractors(void);
/* Starts the prepared `process`. It empties `labels`, which are as in engine/heapdump/dump_names.h. It may raise
 * NoMemoryError. */
bool pf2c_dump_walk_start(pf2c_dump_process *process, VALUE labels, pf2c_error *error);

#endif
