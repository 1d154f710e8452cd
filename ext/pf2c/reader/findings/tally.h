/* Sums by a few keys, which the findings gather while a profile is read and then take apart key by key. It has a cap on
 * its size. The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_FINDINGS_TALLY_H
#define PF2C_READER_FINDINGS_TALLY_H

#include "core/base/table.h"

typedef enum {
    PF2C_BY_FAULT,  /* what tells one finding of a kind from another, such as a lock */
    PF2C_BY_ROLE,   /* what the weight measures: one bit, so that several can be asked for at once */
    PF2C_BY_LINE,   /* see pf2c_evidence_line */
    PF2C_BY_GROUP,  /* see pf2c_evidence_group */
    PF2C_BY_DETAIL, /* anything else */
    PF2C_TALLY_KEYS
} pf2c_tally_key;

#define PF2C_ANY_ROLE UINT32_MAX

typedef struct {
    uint32_t keys[PF2C_TALLY_KEYS];
    uint32_t count; /* of the weights that were added */
    int64_t weight;
} pf2c_tally_row;

typedef struct {
    pf2c_table table;
    bool failed; /* memory ran out */
} pf2c_tally;

/* A run of a tally's rows. The functions below sort it in place, so nothing may be added once one is taken. */
typedef struct {
    pf2c_tally_row *items;
    size_t count;
} pf2c_tally_rows;

pf2c_tally pf2c_tally_new(void);
void pf2c_tally_free(pf2c_tally *tally);
/* Past the cap, a new row keeps only its fault, role and group, and past twice that it is dropped. */
void pf2c_tally_add(pf2c_tally *tally, pf2c_tally_row row, int64_t weight);

/* All its rows, in the order of their faults. */
pf2c_tally_rows pf2c_tally_close(pf2c_tally *tally);
void pf2c_tally_sort(pf2c_tally_rows rows, pf2c_tally_key key);
/* Takes the rows that share the first one's key off the front of `rest`, which is sorted by it. None at the end. */
pf2c_tally_rows pf2c_tally_take(pf2c_tally_rows *rest, pf2c_tally_key key);

int64_t pf2c_tally_sum(pf2c_tally_rows rows, uint32_t roles);
int64_t pf2c_tally_count(pf2c_tally_rows rows, uint32_t roles);
/* The rows of the key's value that weighs most in these roles; none if nothing does. */
pf2c_tally_rows pf2c_tally_heaviest(pf2c_tally_rows rows, uint32_t roles, pf2c_tally_key key);
/* That value, or `otherwise`. */
uint32_t pf2c_tally_leader(pf2c_tally_rows rows, uint32_t roles, pf2c_tally_key key, uint32_t otherwise);

/* Makes one fault of those whose heaviest line is the same, and names it by that line. A fault's line is sought in
 * `roles`, or else in any. `rows` are in the order of their faults, before and after. */
void pf2c_tally_merge_by_line(pf2c_tally_rows rows, uint32_t roles);

#endif
