/* What the engine asks of the garbage collector. It owns nothing. All need the GVL, and all but the probe may be called
 * from the hooks on the GC and on new objects. */
#ifndef PF2C_ENGINE_CRUBY_HEAP_H
#define PF2C_ENGINE_CRUBY_HEAP_H

#include <ruby.h>
#include <stdbool.h>

/* Once, at load. */
void pf2c_vm_heap_probe(void);
/* Whether the next three may be used: not with a collector other than CRuby's own. Runs anywhere. */
bool pf2c_vm_heap_shows_phases(void);
/* Whether the collection that is under way can free old objects. */
bool pf2c_vm_heap_is_in_major_collection(void);
/* Whether the program asked for it, as by GC.start, rather than ran out of room. */
bool pf2c_vm_heap_collects_on_request(void);
/* Static text for PF2C_GC_CAUSE_KEY; NULL for a cause that pf2c does not know. */
const char *pf2c_vm_heap_collection_cause(void);
/* Whether the next one may be used too: not on an unknown Ruby. Runs anywhere. */
bool pf2c_vm_heap_shows_marks(void);
/* When marking has just ended, this says whether the object will outlive the collection. */
bool pf2c_vm_heap_is_marked(VALUE object);
/* Zero on an unknown Ruby. */
int64_t pf2c_vm_heap_slot_size(VALUE object);
/* By the VM's own count, since the process began. Not in a hook. */
int64_t pf2c_vm_heap_objects_made(void);

#endif
