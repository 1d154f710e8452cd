/* The samples of a profile, packed to about 14 bytes each and read back in the order they were added (which is not
 * time order). A zeroed list is empty, and its holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_SAMPLES_H
#define PF2C_CORE_PROFILE_SAMPLES_H

#include "core/base/spill.h"
#include "core/base/vector.h"

enum { PF2C_MAX_METRICS = 16 };

/* A sample or a marker may be added with this bit in a label set. The rest is then a position in `late_labels`, and it
 * is read back with the set that stands there by then. */
#define PF2C_LATE_LABELS (UINT32_C(1) << 31)

/* The numbers are stored in profile files. */
typedef enum {
    PF2C_STATE_RUNNING = 0,
    PF2C_STATE_RUNNING_WITHOUT_GVL = 1,
    PF2C_STATE_BLOCKED = 2,
    PF2C_STATE_WAITING_FOR_GVL = 3,
    PF2C_STATE_COUNT
} pf2c_state;

typedef struct {
    int64_t start;    /* microseconds */
    int64_t duration; /* a selection that takes a part of it takes that part of the weights; zero is an instant */
    uint32_t thread;
    uint32_t node;
    uint32_t labels;
    uint32_t class_name; /* a string: the object's class, "malloc", or the call for I/O; empty for time */
    pf2c_state state;
    uint32_t metrics;                  /* bit N: metric N has a weight */
    uint64_t allocation;               /* what its free names: rising, unique in its process, at most 2^53; or 0 */
    int64_t weights[PF2C_MAX_METRICS]; /* by metric; use the two functions below */
    uint32_t fiber;                    /* a number that is unique in its thread; 0 is the thread's first fiber */
    uint32_t lock; /* the lock or pool that it waits for or holds: a number that is unique in its process; or 0 */
    /* Its stack was taken this long after its end, since a [cpu wait] with that stack follows. The reader sets it. */
    uint32_t lag;
    uint32_t cluster; /* samples of a process that have the same one were drawn together (counting.h); or 0 */
} pf2c_sample;

/* A pool's number has this bit, and a lock's does not. Numbers below the least are the reader's own. */
enum { PF2C_LOCK_IS_POOL = 1, PF2C_LEAST_LOCK = 4 };

/* A span in which its thread held a lock or a connection that another waited for. It weighs nothing. */
static inline bool pf2c_sample_is_hold(const pf2c_sample *sample) {
    return sample->lock && sample->state == PF2C_STATE_RUNNING;
}

/* Zero for PF2C_NO_ID. */
static inline int64_t pf2c_sample_weight(const pf2c_sample *sample, uint32_t metric) {
    return metric < PF2C_MAX_METRICS && sample->metrics >> metric & 1 ? sample->weights[metric] : 0;
}

/* Weights are never negative. */
static inline void pf2c_sample_set_weight(pf2c_sample *sample, uint32_t metric, int64_t weight) {
    sample->weights[metric] = weight;
    sample->metrics = (sample->metrics & ~(1U << metric)) | (uint32_t)(weight > 0) << metric;
}

/* The samples between two offsets of a cursor. */
typedef struct {
    uint64_t from;
    uint64_t to;
} pf2c_sample_run;

typedef struct {
    pf2c_spill packed;
    size_t count;
    int64_t last_start;
    PF2C_VECTOR(uint32_t) late_labels;
    PF2C_VECTOR(pf2c_sample_run) charged; /* in order: those whose waits are in the metrics of delay already */
} pf2c_samples;

static inline uint32_t pf2c_samples_labels(const pf2c_samples *samples, uint32_t set) {
    return set & PF2C_LATE_LABELS ? samples->late_labels.items[set & ~PF2C_LATE_LABELS] : set;
}

/* A zeroed cursor is before the first sample. It stays valid while samples are added, and may be copied. */
typedef struct {
    size_t offset;
    pf2c_sample sample;
} pf2c_sample_cursor;

/* False when memory runs out. */
bool pf2c_samples_add(pf2c_samples *samples, const pf2c_sample *sample);
/* Moves the next sample into `cursor->sample`. False at the end. */
bool pf2c_samples_next(const pf2c_samples *samples, pf2c_sample_cursor *cursor);
/* Notes that all from this offset on are charged. False when memory runs out. */
bool pf2c_samples_set_charged(pf2c_samples *samples, uint64_t from);
/* Keeps the limit of the spill. */
void pf2c_samples_free(pf2c_samples *samples);

#endif
