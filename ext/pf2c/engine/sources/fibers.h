/* Which label block each fiber is in. Fiber storage holds it, so that new threads and fibers inherit it; during a
 * recording each thread keeps a copy, where samplers can read it. Needs the GVL, and works with no recording. */
#ifndef PF2C_ENGINE_SOURCES_FIBERS_H
#define PF2C_ENGINE_SOURCES_FIBERS_H

#include <ruby.h>

/* Before a block is entered: from then on this Ractor's fibers are followed. */
void pf2c_fiber_labels_prepare(void);

/* The block of the fiber that a thread of this Ractor is in, or zero. An interrupt may raise from these two. */
VALUE pf2c_fiber_labels_of(VALUE thread);
/* `thread` is the caller. */
void pf2c_fiber_labels_set(VALUE thread, VALUE block);

#endif
