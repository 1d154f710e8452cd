/* The one hook on the garbage collector. It calls the sources' `on_gc`, and is in only while one of them listens. Both
 * need the GVL, in the main Ractor. */
#ifndef PF2C_ENGINE_SOURCES_GC_HOOK_H
#define PF2C_ENGINE_SOURCES_GC_HOOK_H

#include "engine/sampler/source.h"

void pf2c_gc_hook_listen(const pf2c_sample_source *source, bool listens);
/* Puts it in again, for the VM drops every hook as it exits, and Ruby 3 turns them off when it frees a Ractor. */
void pf2c_gc_hook_revive(void);

#endif
