/* Samples the process's calls of malloc and of system I/O, for engine/sampler/counted.h, and decides which hooks are
 * in. */
#ifndef PF2C_ENGINE_SOURCES_LIBC_CALLS_H
#define PF2C_ENGINE_SOURCES_LIBC_CALLS_H

#include "core/base/error.h"
#include "engine/recording/recording.h"

typedef struct {
    double malloc_interval; /* zero if malloc is left alone */
    bool io;
} pf2c_libc_settings;

/* With the GVL, once the engine is active. After a failure the session stops it. */
bool pf2c_libc_calls_start(pf2c_libc_settings settings, pf2c_error *error);
/* With the GVL, while the engine is still active. Frees may still be taken afterwards. It may not have started. */
void pf2c_libc_calls_stop(void);
/* With the GVL, before a snapshot. */
void pf2c_libc_calls_catch_up(void);
/* Under the drain lock, after each drain: adds the frees that have been seen since. */
void pf2c_libc_calls_take_frees(pf2c_recording *recording);
/* Under the drain lock, when the recording is gone; `is_child` in the fork handler of a child, with no stop before. */
void pf2c_libc_calls_forget(bool is_child);

/* With the GVL, when the first trace begins and when the last one ends. The hooks then stay in, idle, until a recording
 * starts or stops: putting them in takes far longer than a short trace. False if the threads' totals will not grow. */
bool pf2c_libc_calls_begin_tracing(void);
void pf2c_libc_calls_end_tracing(void);

#endif
