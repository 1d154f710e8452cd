/* Turns label blocks into the label sets of a recording. There may be any number of those, since the recording starts
 * its tables afresh when they are large. A block that is still open gets a placeholder, and is watched until it closes:
 * what is added to it then reaches the samples that are already on disk. The drain owns this, and calls it under the
 * recording lock, outside a collection. */
#ifndef PF2C_ENGINE_DRAIN_LABEL_SETS_H
#define PF2C_ENGINE_DRAIN_LABEL_SETS_H

#include "engine/cruby/facts.h"
#include "engine/recording/recording.h"

typedef struct {
    pf2c_recording *recording;
    bool is_momentary; /* it takes each block as it is now, and leaves the watching to the recording that runs */
    uint64_t id;
    uint32_t generation; /* of the recording */
    uint64_t tables;     /* names that generation among those of every recording */
    PF2C_VECTOR(pf2c_object) watched;
    /* The records of a few requests take turns in the ring. A block is zero if its place is empty. */
    struct {
        pf2c_object block;
        uint32_t set;
    } recent[8];
    size_t next_recent;
} pf2c_label_sets;

void pf2c_label_sets_init(pf2c_label_sets *sets, pf2c_recording *recording);
void pf2c_label_sets_free(pf2c_label_sets *sets);

/* The set of a block, or of zero, on top of the recording's own labels. */
uint32_t pf2c_label_sets_intern(pf2c_label_sets *sets, pf2c_object block);
/* Before anything that it has interned may have changed or died. */
void pf2c_label_sets_forget_recent(pf2c_label_sets *sets);
/* Fills in the marker's name and data. */
void pf2c_label_sets_describe_mark(pf2c_label_sets *sets, pf2c_object mark, pf2c_marker *marker);
/* Records what has been added to the watched blocks. */
void pf2c_label_sets_announce(pf2c_label_sets *sets);

void pf2c_label_sets_mark(const pf2c_label_sets *sets);

#endif
