/* Seeded profiles with every kind of row, and a way to compare them. The caller frees what it gets. */
#ifndef PF2C_SUPPORT_RANDOM_PROFILE_H
#define PF2C_SUPPORT_RANDOM_PROFILE_H

#include "core/profile/profile.h"

/* Where each process starts, give or take a second: microseconds since the epoch. */
#define RANDOM_PROFILE_START INT64_C(1700000000000000)

/* Initializes `profile`. Its metrics are cpu, wall, object-bytes and live-bytes; it has recursion and awkward names. */
void random_profile(pf2c_profile *profile, uint64_t seed, unsigned processes, size_t samples);

/* The steps of the above, for a profile that grows: a process with its threads, then more of everything for it. */
uint32_t random_profile_add_process(pf2c_profile *profile, uint64_t *random);
void random_profile_add_events(pf2c_profile *profile, uint32_t process, uint64_t *random, size_t samples);

/* All that the profile says, as sorted lines that do not depend on ids. Rows that nothing points to are left out.
 * For pf2c_memory_free. */
char *describe_profile(const pf2c_profile *profile);
/* Of one metric; 0 if there is none of that name. */
int64_t total_weight(const pf2c_profile *profile, const char *metric);
/* Of live-bytes, just before that time. */
int64_t live_weight(const pf2c_profile *profile, int64_t at);

#endif
