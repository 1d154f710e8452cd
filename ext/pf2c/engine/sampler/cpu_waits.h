/* Time in which a thread was ready to run and had no core. The kernel keeps one sum of it for each thread. That takes
 * microseconds to read, so it is read ten times a second, and more often only when there is a sign of it. The caller
 * holds the native thread's lock. Safe in a signal handler. */
#ifndef PF2C_ENGINE_SAMPLER_CPU_WAITS_H
#define PF2C_ENGINE_SAMPLER_CPU_WAITS_H

#include "engine/sampler/native_threads.h"

/* Leaves out what a thread from before the recording has had so far. */
void pf2c_cpu_waits_begin(pf2c_native_thread *native);
/* Brings the recording's sum up to date. */
void pf2c_cpu_waits_read(pf2c_native_thread *native, int64_t now);

/* How much of the wall time of a sample with the GVL it was. Call it at each such sample, in either time mode. */
int64_t pf2c_cpu_waits_in_sample(pf2c_native_thread *native, pf2c_weight weight, int64_t now);
/* How much of the last `length` without the GVL it was. */
int64_t pf2c_cpu_waits_in_wait(pf2c_native_thread *native, int64_t length, bool is_short, int64_t now);

#endif
