/* Finds what a thread did while it held a lock or a connection, in its own wall samples. A recorded hold has only the
 * stack that let go. Add all holds, close, offer every sample, then share out. The holder frees it. Not for signal
 * handlers. */
#ifndef PF2C_CORE_TIMELINE_HOLDS_H
#define PF2C_CORE_TIMELINE_HOLDS_H

#include "core/profile/select.h"

/* A hold, or a part of one, and the waiting that it is charged with. */
typedef struct {
    int64_t start;
    int64_t end;
    double waited;
    uint32_t group;
    uint32_t lock;
    uint32_t thread;
    uint32_t fiber;
    uint32_t node; /* may be 0 if it had not ended */
    uint32_t labels;
    pf2c_state state;
    int64_t seen_at; /* when that stack was taken */
    pf2c_span whole; /* the hold that it is a part of */
} pf2c_hold;

typedef void (*pf2c_holds_visit)(void *context, const pf2c_hold *part);

typedef struct {
    const pf2c_profile *profile;
    PF2C_VECTOR(struct pf2c_followed_hold) rows;
    size_t *thread_starts; /* by thread: its first row, once closed */
    pf2c_list matches;
    bool failed; /* memory ran out */
} pf2c_holds;

pf2c_holds pf2c_holds_new(const pf2c_profile *profile);
void pf2c_holds_free(pf2c_holds *holds);

/* False if it is not followed, and is to be charged as it is. */
bool pf2c_holds_add(pf2c_holds *holds, const pf2c_hold *hold);
void pf2c_holds_close(pf2c_holds *holds);
/* Takes a sample that has wall time. */
void pf2c_holds_offer(pf2c_holds *holds, const pf2c_sample *sample);
/* Visits each hold in parts, one for each sample in it. One that has none goes with a like one nearby, or whole. */
void pf2c_holds_share_out(pf2c_holds *holds, pf2c_holds_visit visit, void *context);

#endif
