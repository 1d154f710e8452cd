/* The one table of sources. engine/sampler/source.h says what a source is. */
#ifndef PF2C_ENGINE_SOURCES_TABLE_H
#define PF2C_ENGINE_SOURCES_TABLE_H

#include "engine/sampler/source.h"

/* It ends in NULL. */
extern const pf2c_sample_source *const pf2c_source_table[];

#endif
