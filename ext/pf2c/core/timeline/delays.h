/* The metrics gvl-delay and lock-delay. A recording has neither: they are worked out from its waits, and added to the
 * loaded profile as samples of their own, which lie over those of the holders and have no other weight. Not for signal
 * handlers. */
#ifndef PF2C_CORE_TIMELINE_DELAYS_H
#define PF2C_CORE_TIMELINE_DELAYS_H

#include "core/profile/select.h"

#define PF2C_FRAME_UNKNOWN_HOLDER "[unknown holder]"

/* Whether the profile has wall time whose waits have not been charged. No wait is ever charged twice. */
bool pf2c_delays_are_due(const pf2c_profile *profile);
/* Charges those waits, whatever the selection leaves out. `found` starts zeroed, and the caller frees it. */
bool pf2c_delays_find(const pf2c_selection *selection, pf2c_samples *found, pf2c_error *error);
/* Adds them to the profile, which has not changed since. It gains the two metrics, and at most one stack. */
bool pf2c_delays_add(pf2c_profile *profile, const pf2c_samples *found, pf2c_error *error);

#endif
