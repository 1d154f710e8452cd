/* Builds a recording's samples and markers from records, and keeps each thread's row there. It owns each thread's
 * `drained` part. The drain owns it, and calls it under the recording lock. */
#ifndef PF2C_ENGINE_DRAIN_BUILDER_H
#define PF2C_ENGINE_DRAIN_BUILDER_H

#include "engine/drain/frame_names.h"
#include "engine/drain/label_sets.h"
#include "engine/drain/merger.h"
#include "engine/drain/native_frames.h"

typedef struct {
    pf2c_sampler *sampler;
    pf2c_recording *recording;
    pf2c_frame_names names;
    pf2c_native_frames native_frames;
    pf2c_label_sets label_sets;
    pf2c_merger merger;
} pf2c_builder;

/* It starts zeroed. False when memory runs out; free it all the same. */
bool pf2c_builder_init(pf2c_builder *builder, pf2c_sampler *sampler, const char *stdlib_directory);
void pf2c_builder_free(pf2c_builder *builder);

/* The name of the record's class, if that has yet to be learnt; else zero. */
pf2c_object pf2c_builder_unknown_class(pf2c_builder *builder, const pf2c_record *record);
/* `node` is the Ruby stack of a record that has one. */
void pf2c_builder_add(pf2c_builder *builder, const pf2c_record *record, uint32_t node);
/* Counts the record as lost, since the recording has no room. */
void pf2c_builder_refuse(pf2c_builder *builder, const pf2c_record *record);
/* Before the lock is released: adds what was held back, and gives the threads that have ended back to the registry. */
void pf2c_builder_close_batch(pf2c_builder *builder);
/* Adds what was lost, and brings every thread's row up to date. */
void pf2c_builder_settle(pf2c_builder *builder);

#endif
