/* Adds up exactly what one Ruby thread does between two moments. Any number of traces may be under way, nested or not,
 * with or without a recording. Everything needs the GVL, in the main Ractor, unless it says otherwise. */
#ifndef PF2C_ENGINE_SOURCES_TRACES_H
#define PF2C_ENGINE_SOURCES_TRACES_H

#include <ruby.h>
#include <stdbool.h>

#include "engine/hooks/io_hooks.h"
#include "engine/hooks/malloc_hooks.h"

typedef struct pf2c_trace pf2c_trace;

/* What a native thread keeps count of. Times are in nanoseconds. */
typedef struct {
    int64_t cpu;
    pf2c_malloc_totals malloc;
    pf2c_io_totals io;
} pf2c_thread_totals;

typedef struct {
    int64_t wall;
    pf2c_thread_totals totals;
    int64_t collections; /* that the thread started */
    int64_t gc_time;     /* in its pauses, which may serve another thread's collection */
    bool has_libc_calls;
    bool has_vm_events; /* objects and collections */
} pf2c_trace_figures;

/* NULL when memory runs out. The holder marks it, and releases it whether or not it has ended. */
pf2c_trace *pf2c_traces_new(void);
void pf2c_traces_mark(const pf2c_trace *trace);
/* Runs anywhere. */
void pf2c_traces_release(pf2c_trace *trace);

/* An interrupt may raise from the first, before it has done anything. On the same thread. Only the first end counts: a
 * continuation can leave a block twice. */
void pf2c_traces_begin(pf2c_trace *trace);
void pf2c_traces_end(pf2c_trace *trace);

/* Once it has ended. */
const pf2c_trace_figures *pf2c_traces_figures(const pf2c_trace *trace);
/* A Hash of counts by the name of the class. */
VALUE pf2c_traces_objects(const pf2c_trace *trace);

#endif
