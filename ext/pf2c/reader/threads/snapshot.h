/* What dumps of threads (docs/reference/file-format.md) say: each thread and suspended fiber, who holds what it waits
 * for, the deadlocks, and which are alike. The holder frees it, whether or not it could be built. Times are
 * microseconds. */
#ifndef PF2C_READER_THREADS_SNAPSHOT_H
#define PF2C_READER_THREADS_SNAPSHOT_H

#include "core/profile/application.h"

typedef enum {
    PF2C_DOING_RUBY,   /* these three have the GVL */
    PF2C_DOING_ASLEEP, /* in C code */
    PF2C_DOING_GC,
    PF2C_DOING_C, /* without the GVL */
    PF2C_DOING_GVL_WAIT,
    PF2C_DOING_MUTEX_WAIT,
    PF2C_DOING_MONITOR_WAIT,
    PF2C_DOING_JOIN,
    PF2C_DOING_POOL_WAIT,
    PF2C_DOING_BLOCKED,
    PF2C_DOING_SUSPENDED,
} pf2c_doing;

/* What matters most comes first. */
typedef enum {
    PF2C_RANK_DEADLOCKED,
    PF2C_RANK_GVL_HOLDER,
    PF2C_RANK_OLDEST_UNIT,
    PF2C_RANK_HOLDER,
    PF2C_RANK_UNIT,
    PF2C_RANK_WAITER, /* for a lock or a pool, or behind a deadlock */
    PF2C_RANK_OTHER,
    PF2C_RANK_BACKGROUND, /* a library's own thread that waits for the GVL */
    PF2C_RANK_IDLE,
} pf2c_strand_rank;

/* A thread, in whichever fiber it is; or a suspended fiber. Others are given by their position, or PF2C_NO_ID. */
typedef struct {
    uint32_t thread;
    uint32_t fiber; /* zero for a thread */
    uint32_t process;
    pf2c_doing doing;
    int64_t duration; /* zero if it is not known */
    uint32_t node;
    uint32_t labels;
    bool has_unit;
    pf2c_marker unit;

    uint32_t lock;
    bool is_lasting; /* its wait has no timeout, and began before the dump did */
    uint32_t first_hold;
    uint32_t waiters;  /* for what it holds */
    uint32_t blocker;  /* the one without which it can never go on */
    uint32_t deadlock; /* the first member of the cycle that it is in, or is stuck behind */
    pf2c_strand_rank rank;
} pf2c_strand;

/* One of those that have what a strand waits for. */
typedef struct {
    uint32_t holder;
    uint32_t next;
} pf2c_strand_hold;

typedef struct {
    const pf2c_profile *profile;
    pf2c_application application;
    PF2C_VECTOR(pf2c_strand) strands;
    PF2C_VECTOR(pf2c_strand_hold) holds;
} pf2c_snapshot;

/* False when memory runs out. */
bool pf2c_snapshot_build(pf2c_snapshot *snapshot, const pf2c_profile *profile);
void pf2c_snapshot_free(pf2c_snapshot *snapshot);

/* The stack without its native frames, and without the frames of the profiler's own making at its top. */
uint32_t pf2c_snapshot_ruby_top(const pf2c_profile *profile, uint32_t node);

enum { PF2C_MOST_SHOWN_LABELS = 64 };
/* The pairs of a label set that count, outermost first. Gives their number. */
size_t pf2c_snapshot_labels(const pf2c_profile *profile, uint32_t set, pf2c_label pairs[PF2C_MOST_SHOWN_LABELS]);

static inline uint32_t pf2c_snapshot_first_holder(const pf2c_snapshot *snapshot, const pf2c_strand *strand) {
    return strand->first_hold == PF2C_NO_ID ? PF2C_NO_ID : snapshot->holds.items[strand->first_hold].holder;
}

/* Whether it is the first member of a deadlock. */
static inline bool pf2c_snapshot_begins_deadlock(const pf2c_snapshot *snapshot, size_t at) {
    return snapshot->strands.items[at].deadlock == at;
}

#endif
