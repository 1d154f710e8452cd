/* How the GVL was used in a selection: how busy it was, who held it most, and the longest wait. No state. */
#ifndef PF2C_READER_TOP_GVL_USE_H
#define PF2C_READER_TOP_GVL_USE_H

#include "core/profile/summary.h"

/* Times are microseconds. Each process has a GVL of its own. */
typedef struct {
    int64_t held; /* in all processes */
    int64_t longest_wait;
    struct {
        uint32_t process;
        int64_t held;
        int64_t span; /* for which it was recorded */
    } busiest;
    /* The application's line that held it longest; where the stack has none, its innermost line of any source. */
    struct {
        uint32_t frame; /* 0 if there is none */
        uint32_t line;
        uint32_t callee; /* the method in which most of that time was spent, if that is another; else 0 */
        int64_t held;
    } holder;
} pf2c_gvl_use;

/* Without wall time, CPU time stands for the time held. False when memory runs out. */
bool pf2c_gvl_use_find(pf2c_gvl_use *use, const pf2c_selection *selection, const pf2c_summary *summary);

#endif
