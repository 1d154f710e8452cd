/* Which label block each fiber is in. Fiber storage holds it, so that new threads and fibers inherit it; each thread
 * keeps a copy for its current fiber, where samplers can read it. Needs the GVL, and works with no recording. */
#ifndef PF2C_VM_FIBER_LABELS_H
#define PF2C_VM_FIBER_LABELS_H

#include <ruby.h>

void pf2c_fiber_labels_init(void);

/* A block or nil, here and below. An interrupt may raise from these two, once they have done their work. */
VALUE pf2c_fiber_labels_current(void);
void pf2c_fiber_labels_set(VALUE block);

/* Of the fiber that a thread is in. */
VALUE pf2c_fiber_labels_of_thread(VALUE thread);

#endif
