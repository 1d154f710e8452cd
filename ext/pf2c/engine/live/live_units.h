/* The open unit of each fiber of a live thread: its outermost request, job or Pf2c.mark block. It is here whether or
 * not anything records, and a recording reads it from here (engine/sampler/open_marks.h). Each function takes the
 * units' own lock, and none needs the GVL. A unit's objects are good while the caller holds the recording lock, outside
 * a collection. Not for signal handlers. */
#ifndef PF2C_ENGINE_LIVE_LIVE_UNITS_H
#define PF2C_ENGINE_LIVE_LIVE_UNITS_H

#include "core/base/locks.h"
#include "engine/live/fiber_table.h"

/* A Bloom filter. */
typedef struct {
    uint64_t bits[8];
} pf2c_seen_hashes;

typedef struct {
    uint64_t id;
    int64_t start;      /* of pf2c_clock_now */
    pf2c_object mark;   /* a label block whose last text is its name, pinned; zero once it has ended */
    pf2c_object labels; /* a label block, pinned; or zero */
    uint32_t fiber;     /* as in a sample */
    bool is_reported;
    pf2c_seen_hashes seen;
} pf2c_open_mark;

/* Zeroed, there are none. A fiber here is a pf2c_vm_fiber_owner, or NULL for a thread's first. It is only compared. */
typedef struct {
    pf2c_spinlock lock;
    _Atomic pf2c_vm_fiber present;    /* the fiber that the thread is in */
    PF2C_VECTOR(pf2c_open_mark) rows; /* the first fiber's, and then one for each row of `fibers` */
    pf2c_fiber_table fibers;
} pf2c_live_units;

/* These copy a unit out, and are false if there is none. */

bool pf2c_live_units_of(pf2c_live_units *units, pf2c_vm_fiber fiber, pf2c_open_mark *unit);
/* That of the fiber that the thread is in, or else of its first fiber. */
bool pf2c_live_units_present(pf2c_live_units *units, pf2c_open_mark *unit);
/* The next from the place `*next` on, which starts at 0. It counts as reported from then on. */
bool pf2c_live_units_report(pf2c_live_units *units, size_t *next, pf2c_open_mark *unit);
/* Whether a fiber other than the first has ever had one. */
bool pf2c_live_units_has_fibers(pf2c_live_units *units);

/* The rest is for the thread itself. */

/* Where a unit is. It stays safe to use after the unit or its thread has ended. */
typedef struct {
    pf2c_live_units *units; /* NULL if it is nowhere */
    uint32_t row;
} pf2c_unit_place;

/* Nowhere, if the present fiber has a unit already. A fiber that is not the first gets a serial unless it has one. */
pf2c_unit_place pf2c_live_units_open(pf2c_live_units *units, const pf2c_open_mark *unit);
void pf2c_live_units_rename(pf2c_unit_place place, uint64_t id, pf2c_object mark);
/* Whether it was there, and had not been reported. */
bool pf2c_live_units_close(pf2c_unit_place place, uint64_t id);
/* Notes a hash in the present fiber's unit, as pf2c_seen_hashes_add does. False if there is no unit. */
bool pf2c_live_units_note(pf2c_live_units *units, uint32_t hash, bool *was_seen);
/* True if it was there already; and now and then for a new one, the more often the more there are. */
bool pf2c_seen_hashes_add(pf2c_seen_hashes *seen, uint32_t hash);

/* In every collection. */
void pf2c_live_units_mark(pf2c_live_units *units);
/* When the thread ends, and in the child of a fork. */
void pf2c_live_units_free(pf2c_live_units *units, bool is_child);

#endif
