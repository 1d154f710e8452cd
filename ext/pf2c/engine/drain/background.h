/* The profiler's own thread, which Ruby does not know of: it drains the ring, looks in on sleeping threads and writes
 * the file. It outlives the sampling by the time that its last write takes. */
#ifndef PF2C_ENGINE_DRAIN_BACKGROUND_H
#define PF2C_ENGINE_DRAIN_BACKGROUND_H

#include <pthread.h>

#include "engine/drain/stats.h"
#include "engine/recording/writer.h"

typedef struct {
    pf2c_writer writer;
    pf2c_self_report report;
    int64_t flush_period;
    pthread_t thread;
    bool has_saved; /* everything reached the file; valid once the thread has been joined */
} pf2c_collector;

/* The recording is attached to the drain. Once it is detached, and the doorbell rung, the thread saves and ends. */
bool pf2c_collector_start(pf2c_collector *collector, pf2c_error *error);
/* Without the GVL. False if the disk has not answered in time: the thread then goes on using the collector. */
bool pf2c_collector_join(pf2c_collector *collector);

/* With the GVL: brings the recording up to this moment, with the waits that are still going on. */
void pf2c_collector_catch_up(pf2c_collector *collector);
/* With the GVL: the writer's functions of these names, at this very moment of the recording. */
uint64_t pf2c_collector_open_tap(pf2c_collector *collector);
bool pf2c_collector_close_tap(pf2c_collector *collector, uint64_t tap, pf2c_buffer *out);

#endif
