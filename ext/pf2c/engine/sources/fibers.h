/* Follows fiber switches, for labels, for the waits of fibers and to tell their samples apart. A program with neither
 * labels, nor a scheduler, nor marks in fibers gets no hook.
 *
 * Fiber storage holds each fiber's label block, so that new threads and fibers inherit it; during a recording each
 * thread keeps a copy, where samplers can read it. Needs the GVL, and works with no recording. */
#ifndef PF2C_ENGINE_SOURCES_FIBERS_H
#define PF2C_ENGINE_SOURCES_FIBERS_H

#include <ruby.h>

/* Before a block is entered: from then on this Ractor's fibers are followed. */
void pf2c_fibers_follow(void);
/* The same, before the caller sets a scheduler. */
void pf2c_fibers_expect_scheduler(void);
/* Before a mark begins: gives the caller's fiber a number of its own, unless it is its thread's first. */
void pf2c_fibers_tell_apart(void);
/* For each thread, at the start of a recording or of the list of live threads. True if it has a scheduler, whose fibers
 * are then to be adopted. */
bool pf2c_fibers_adopt_thread(VALUE value);
void pf2c_fibers_adopt(VALUE object);

/* The block of the fiber that a thread of this Ractor is in, or zero. An interrupt may raise from these two. */
VALUE pf2c_fiber_labels_of(VALUE thread);
/* `thread` is the caller. */
void pf2c_fiber_labels_set(VALUE thread, VALUE block);

#endif
