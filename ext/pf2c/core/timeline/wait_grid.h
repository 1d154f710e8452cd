/* Shares waiting time out among those who held what was waited for. Time is cut into slots of about one sampling
 * interval, so nothing is sorted, and each slot's waits go to its holders in proportion.
 *
 * Brief waits and brief holds are both sampled, so their samples need not meet. The waits of a slot with too little
 * holding in it go to the holders around it, in the narrowest window that has enough:
 *
 *     waits    . . # # # # # . . . # . . . . . . . .  ~  . # # # .
 *     holds    . # # # . # # # . . . . # . . . . . .  ~  . . . . .
 *                     <->           ---^                   unknown
 *
 * Add all waits, close, add all holds, share out, then charge each hold. The holder frees it. Not for signal handlers.
 */
#ifndef PF2C_CORE_TIMELINE_WAIT_GRID_H
#define PF2C_CORE_TIMELINE_WAIT_GRID_H

#include "core/base/table.h"

/* One GVL, or one lock or pool. */
typedef struct {
    uint32_t process;
    uint32_t ractor; /* of a GVL; else 0 */
    uint32_t lock;   /* 0 for a GVL */
} pf2c_resource;

/* Microseconds of waiting or holding, spread evenly over a span of time. */
typedef struct {
    pf2c_resource resource;
    uint32_t thread;
    int64_t start;
    int64_t duration;
    double weight;
} pf2c_stretch;

typedef struct {
    pf2c_table waits; /* of pages, each a run of slots */
    pf2c_table holds;
    pf2c_table rates;   /* the waiting that a microsecond of holding is charged with */
    unsigned shift;     /* a slot lasts 2^shift microseconds; it grows to bound memory and work */
    unsigned doublings; /* those that were for memory */
    uint64_t steps;     /* slots that the waits so far would take to fill at this size */
    uint64_t most_steps;
    uint32_t last_hold; /* a page: the next sample is likely to be on it too */
    bool failed;        /* memory ran out */
} pf2c_wait_grid;

/* Gets a part of a group's waits, with the stretch that held the resource or else the one that nobody is known for. */
typedef void (*pf2c_wait_grid_visit)(void *context, uint32_t group, const pf2c_stretch *part);

pf2c_wait_grid pf2c_wait_grid_new(int64_t interval, size_t sample_count);
void pf2c_wait_grid_free(pf2c_wait_grid *grid);

/* Whether it is as coarse as it may get, and has no room for more resources. */
bool pf2c_wait_grid_is_full(const pf2c_wait_grid *grid);
void pf2c_wait_grid_add_wait(pf2c_wait_grid *grid, const pf2c_stretch *wait, uint32_t group);
void pf2c_wait_grid_close(pf2c_wait_grid *grid);
/* False if no wait is near it, so that it will be charged nothing. */
bool pf2c_wait_grid_add_hold(pf2c_wait_grid *grid, const pf2c_stretch *hold);
/* Visits the waits that have no holder, each with the thread of a waiter. */
void pf2c_wait_grid_share_out(pf2c_wait_grid *grid, pf2c_wait_grid_visit visit, void *context);
/* Visits what the hold is charged with. A long one comes in several parts. */
void pf2c_wait_grid_charge(pf2c_wait_grid *grid, const pf2c_stretch *hold, pf2c_wait_grid_visit visit, void *context);

#endif
