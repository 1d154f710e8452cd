/* Keeps a profile that goes on growing short, so that each look at its last seconds costs the same. No state. */
#ifndef PF2C_READER_TOP_HISTORY_H
#define PF2C_READER_TOP_HISTORY_H

#include "core/profile/profile.h"

/* Drops the samples, markers and readings that ended before `time`. The tables stay, and so does all else that the
 * profile's decoder points at, so reading may go on. Delays are dropped too, and are due again. False when memory runs
 * out, which fails the profile. */
bool pf2c_history_forget(pf2c_profile *profile, int64_t time);

#endif
