/* Folds the strands of a snapshot that are alike, and puts what matters most first. The holder frees it, whether or not
 * it could be built. */
#ifndef PF2C_READER_THREADS_FOLDS_H
#define PF2C_READER_THREADS_FOLDS_H

#include "reader/threads/snapshot.h"

/* Strands of one process with the same stack, that do the same and wait for the same holder. */
typedef struct {
    uint32_t node;
    const pf2c_strand **members; /* the one that matters most comes first */
    size_t count;
} pf2c_fold;

typedef struct {
    PF2C_VECTOR(pf2c_fold) all; /* those of a process are together */
    const pf2c_strand **members;
} pf2c_folds;

/* Unless it `keeps_all_frames`, a wait loses its native frames if they are only Ruby's and libc's, and so say nothing
 * new. False when memory runs out. */
bool pf2c_folds_build(pf2c_folds *folds, const pf2c_snapshot *snapshot, bool keeps_all_frames);
void pf2c_folds_free(pf2c_folds *folds);

/* How many folds there are of the same process, from this one on. */
size_t pf2c_folds_of_process(const pf2c_folds *folds, size_t first);

#endif
