/* Samples the process's calls of malloc, and records when the sampled blocks are freed. */
#ifndef PF2C_ENGINE_SOURCES_MALLOC_H
#define PF2C_ENGINE_SOURCES_MALLOC_H

#include "engine/recording/recording.h"

/* Under the recording lock, on any thread: adds the frees that the hooks have seen so far. */
void pf2c_malloc_record_frees(pf2c_recording *recording);

#endif
