/* Records what is counted rather than timed: objects, calls of malloc and I/O, and marks. Not for signal handlers, but
 * it allocates nothing, and may be called from inside malloc, on any thread, with or without the GVL. */
#ifndef PF2C_ENGINE_SAMPLER_COUNTED_H
#define PF2C_ENGINE_SAMPLER_COUNTED_H

#include "engine/sampler/records.h"

/* With the GVL: nothing is counted before the first or after the second. Closing waits for the threads that are inside.
 * It is false if one does not leave, and the sampler must then never be freed. */
void pf2c_counted_open(void);
bool pf2c_counted_close(bool is_child);
bool pf2c_counted_is_open(void);

/* Records it under the caller's Ruby stack, or the next that can be taken, with `native` on top unless that is NULL. On
 * a thread that runs no Ruby there is only `native`. What cannot be recorded goes under [lost]. False if the sample is
 * not in the recording, so that its free need not be reported. */
bool pf2c_counted_record(const pf2c_counted *counted, const pf2c_native_stack *native);
/* The same for a call of malloc. One that the collector makes, in a pause or because it `grows_heap`, gets no Ruby
 * stack: the line that happened to set the collector off is not the cause. */
bool pf2c_counted_record_malloc(const pf2c_counted *counted, const pf2c_native_stack *native, bool grows_heap);
/* Puts it straight under [lost]. */
void pf2c_counted_lose(const pf2c_counts *counts);
/* Adds nanoseconds that no clock of pf2c's sees to the profiler's cost. */
void pf2c_counted_add_cost(int64_t cost);
void pf2c_counted_flag(pf2c_notice notice);
/* An id for `counts.allocation`. Never zero, and never the same twice in a process. */
uint64_t pf2c_counted_new_allocation(void);

typedef struct {
    pf2c_object mark; /* which the caller keeps alive */
    int64_t start;    /* zero for an instant */
    int64_t end;      /* zero for now */
    pf2c_record_kind kind;
    uint32_t serial;    /* as in pf2c_marker */
    uint32_t hash;      /* unless zero, it gets its stack if a mark with this hash has been in its unit before */
    pf2c_object labels; /* a block that the caller keeps alive, or zero for its own; not for one that gets its stack */
} pf2c_span;

/* With the GVL: puts a mark on the timeline. */
void pf2c_counted_mark(const pf2c_span *span);

#endif
