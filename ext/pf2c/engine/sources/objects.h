/* Samples Ruby objects as they are made, at geometric gaps: a fixed gap would favour one of two lines that take turns.
 * Everything needs the GVL, in the main Ractor. */
#ifndef PF2C_ENGINE_SOURCES_OBJECTS_H
#define PF2C_ENGINE_SOURCES_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

void pf2c_allocations_start(int64_t interval, bool retains);
/* It may not have started. */
void pf2c_allocations_stop(void);
/* By the VM's own count, since the process began. */
int64_t pf2c_allocations_made(void);
/* For a hazard (engine/cruby/object_hook_hazards.h). This one also runs in a collection. */
bool pf2c_allocations_are_paused(void);
/* Pauses or resumes, as the hazards are now. It calls Ruby. */
void pf2c_allocations_review(void);
/* Counts as lost what the hook has missed: in a pause, and before 4.0 in other Ractors. */
void pf2c_allocations_account_for_unseen(void);

#endif
