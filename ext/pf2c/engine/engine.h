/* The way into the engine: starts and ends the program's own recording. Everything here needs the GVL and keeps it,
 * and does not raise, unless it says otherwise. So racing threads and trap handlers see a recording that either runs or
 * does not. */
#ifndef PF2C_ENGINE_ENGINE_H
#define PF2C_ENGINE_ENGINE_H

#include "engine/lifecycle.h"

/* Once, while a Ruby file requires the extension. */
void pf2c_engine_init(void);

/* No thread is sampled until it is adopted (engine/sampler/gvl_hooks.h) or next takes the GVL. */
bool pf2c_engine_start(const pf2c_engine_request *request, pf2c_error *error);
/* In any Ractor. */
bool pf2c_engine_is_running(void);

/* These do nothing unless a recording runs. The first two call Ruby, and so may raise or switch threads. */

/* Once the profiler has set itself up: starts the sources. */
void pf2c_engine_begin_counting(void);
/* Before a snapshot, a window's end or a stop: has the sources find out what is live. */
void pf2c_engine_refresh(void);
/* Before a stop: the sources count nothing more, but still see what is freed. */
void pf2c_engine_end_counting(void);

/* These need a running recording. */

/* Appends chunks that, with those in the file, make the profile up to now. */
bool pf2c_engine_snapshot(pf2c_buffer *unwritten);
/* A window keeps a copy of the chunks from now on. Gives its id, or 0 if it cannot. */
uint64_t pf2c_engine_open_window(void);
/* Appends the window's chunks. False if they were too many to keep. */
bool pf2c_engine_close_window(uint64_t id, pf2c_buffer *chunks);
/* Ends the sampling. The background thread goes on to save, and the result is for pf2c_lifecycle_finish. */
pf2c_engine *pf2c_engine_stop(void);

/* It needs no GVL. Waits for the background thread to end, for so many nanoseconds at most. */
bool pf2c_engine_await(pf2c_engine *engine, int64_t timeout);

#endif
