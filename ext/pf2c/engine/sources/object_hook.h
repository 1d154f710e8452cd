/* The one hook on new objects. It calls the `on_object` of the sources that listen, at the gaps that they ask for, and
 * stays out while the VM cannot run it safely. Everything needs the GVL, in the main Ractor. */
#ifndef PF2C_ENGINE_SOURCES_OBJECT_HOOK_H
#define PF2C_ENGINE_SOURCES_OBJECT_HOOK_H

#include "engine/sampler/source.h"

/* `gap` is as `on_object` returns it: 0 stops listening. */
void pf2c_object_hook_listen(const pf2c_sample_source *source, int64_t gap);
/* Pauses or resumes the hook, as the hazards are now. It may call Ruby, and so raise. */
void pf2c_object_hook_review(void);
/* False while it is paused, and where it would miss a hazard that arose while it was out. */
bool pf2c_object_hook_may_come_and_go(void);
/* Makes one object to see whether the VM still calls the hook, and puts it in again if not. */
void pf2c_object_hook_check(void);
/* Before anything listens: the nanoseconds that the VM takes to call the hook for one object. It makes some garbage. */
double pf2c_object_hook_measure(void);

typedef struct {
    int64_t seen;     /* objects, since the process began */
    uint64_t changes; /* goes up whenever the hook pauses, resumes or turns out to be dead */
    bool is_paused;
    const char *notice; /* tells the user the cause of the last pause */
} pf2c_object_hook_status;

extern pf2c_object_hook_status pf2c_object_hook;

#endif
