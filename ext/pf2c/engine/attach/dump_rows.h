/* What a dump has found out about each thread and suspended fiber, and how that goes into its profile. The dump owns
 * it. Running out of memory sets the profile's `failed`. */
#ifndef PF2C_ENGINE_ATTACH_DUMP_ROWS_H
#define PF2C_ENGINE_ATTACH_DUMP_ROWS_H

#include "engine/drain/label_sets.h"
#include "engine/live/live_threads.h"

/* Whoever can hold what another waits for: a fiber, as the owner of a mutex in its Ractor; or a thread, with the
 * fiber of it that has leased a connection, if that is not its first. */
typedef struct {
    uintptr_t ractor;
    uintptr_t owner;
    pf2c_object thread;
    pf2c_vm_fiber lessee;
} pf2c_dump_party;

typedef struct {
    const char *kind;       /* of core/profile/dump_terms.h; or NULL */
    uint64_t object;        /* the mutex, the thread or the pool; or zero */
    pf2c_dump_party holder; /* zeroed for a pool, which has several */
    bool is_pool;
} pf2c_dump_wait;

/* Its times are of pf2c_clock_now. */
typedef struct {
    bool is_seen;
    uint32_t thread; /* in the profile */
    uint32_t fiber;  /* zero for the one that its thread is in */
    pf2c_state state;
    int64_t since; /* zero if it is not known */
    int64_t time;
    uint32_t stack; /* its number among the dump's stacks */
    uint32_t labels;
    pf2c_dump_wait wait;
    int64_t unit_start; /* zero if no unit is open */
    uint32_t unit_name;
    uint32_t unit_data;
} pf2c_dump_row;

typedef struct {
    pf2c_recording *recording;
    pf2c_label_sets label_sets;
    PF2C_VECTOR(pf2c_dump_row) all;
    pf2c_table parties; /* with the row of each */
} pf2c_dump_rows;

void pf2c_dump_rows_init(pf2c_dump_rows *rows, pf2c_recording *recording);
void pf2c_dump_rows_free(pf2c_dump_rows *rows);

/* These run under the recording lock while no object can move, for the row at a position. */

void pf2c_dump_rows_set_labels(pf2c_dump_rows *rows, size_t at, pf2c_object block);
void pf2c_dump_rows_set_unit(pf2c_dump_rows *rows, size_t at, const pf2c_open_mark *unit);

typedef struct {
    pf2c_object thread;
    pf2c_vm_fiber fiber; /* or NULL */
    pf2c_vm_fiber owner; /* what engine/live/live_units.h calls it */
    uint32_t pool;       /* that it waits for, or 0 */
} pf2c_dump_fiber;

/* Under the thread's lock too, once the row has its state. Notes what the fiber waits for; and that it may be a holder,
 * as may those that wait for it to yield. */
void pf2c_dump_rows_set_locks(pf2c_dump_rows *rows, size_t at, pf2c_dump_fiber found);

/* Adds the samples, the holds and the units. `nodes` are those of the stacks. */
void pf2c_dump_rows_write(pf2c_dump_rows *rows, const uint32_t *nodes);

#endif
