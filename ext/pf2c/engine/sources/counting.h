/* Starts and stops the sources that count rather than time: objects, their retention, malloc and I/O. The session calls
 * it, with the GVL. */
#ifndef PF2C_ENGINE_SOURCES_COUNTING_H
#define PF2C_ENGINE_SOURCES_COUNTING_H

#include "core/base/error.h"
#include "engine/recording/recording.h"

typedef struct {
    int64_t allocation_interval; /* zero if objects are left alone */
    bool retains;
    int64_t malloc_interval; /* likewise */
    bool io;
} pf2c_counting_settings;

/* Before the engine is active. False for what cannot be done on this Ruby. */
bool pf2c_counting_prepare(pf2c_counting_settings settings, pf2c_error *error);
/* Once it is, and the profiler has set itself up. What the system refuses gets a notice. */
void pf2c_counting_begin(void);
/* Runs a full collection, if that is needed to tell what is still live. It may switch threads, and raise. */
void pf2c_counting_collect(void);
/* Before a snapshot. */
void pf2c_counting_catch_up(void);
/* Counts nothing more, but still sees what is freed. */
void pf2c_counting_end(void);
/* While the engine is still active. */
void pf2c_counting_stop(void);

#endif
