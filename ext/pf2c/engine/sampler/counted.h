/* Records what is counted rather than timed: objects, malloc, I/O and marks. It owns nothing. Not for signal handlers,
 * but it allocates nothing and may be called from inside malloc, on any thread, with or without the GVL. */
#ifndef PF2C_ENGINE_SAMPLER_COUNTED_H
#define PF2C_ENGINE_SAMPLER_COUNTED_H

#include <ruby.h>

#include "engine/recording/recording.h"
#include "engine/unwind/unwind.h"

typedef struct {
    pf2c_amount amount;
    VALUE subject;     /* the name of an object's class, or a mark (engine/cruby/label_blocks.h); or zero */
    const char *kind;  /* static text for the class column if there is no class, such as "read"; or NULL */
    int64_t slow_call; /* if not zero, a marker named `kind` that is this many nanoseconds long, and ends now */
} pf2c_counted;

/* Under the caller's Ruby stack, or the next that can be taken, with `native` on top unless it is NULL. On a thread
 * that runs no Ruby there is only `native`. False if it does not belong in the recording: that is over, or leaves the
 * thread alone. What cannot be recorded goes under [lost]. */
bool pf2c_amounts_record(const pf2c_counted *counted, const pf2c_native_stack *native);

/* Nothing is counted until this turns it on. */
void pf2c_amounts_count(bool counts);
/* With the GVL: puts a mark on the timeline, from `start` until now; an instant if that is zero. */
void pf2c_amounts_mark(VALUE mark, int64_t start);

/* For `amount.allocation`. Never zero, and never the same twice in a process. */
uint64_t pf2c_amounts_new_allocation(void);

#endif
