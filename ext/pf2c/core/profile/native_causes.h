/* Which native functions explain the self time of each method, and how much of it ran as compiled code.
 * The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_NATIVE_CAUSES_H
#define PF2C_CORE_PROFILE_NATIVE_CAUSES_H

#include "core/profile/aggregate.h"

enum { PF2C_MAX_NATIVE_CAUSES = 3 };

typedef struct {
    uint32_t frame; /* 0 past the last */
    int64_t weight; /* with the native functions that it calls */
} pf2c_native_cause;

typedef struct {
    pf2c_native_cause causes[PF2C_MAX_NATIVE_CAUSES]; /* the heaviest first */
    int64_t compiled;
} pf2c_native_story;

/* By frame, from an aggregate that pf2c_aggregate_build_methods made, and its costs by frame. For pf2c_memory_free;
 * NULL when memory runs out. */
pf2c_native_story *pf2c_native_causes_find(const pf2c_aggregate *aggregate, const pf2c_cost *frames);

/* Whether a native frame is Ruby's own, or the C library's or an allocator's. */
bool pf2c_native_causes_is_runtime(const pf2c_profile *profile, uint32_t frame);
/* For the stack of a call to malloc or to the kernel: the innermost native node that tells what it was for, else the
 * method beneath them. */
uint32_t pf2c_native_causes_of_call(const pf2c_profile *profile, uint32_t node);

#endif
