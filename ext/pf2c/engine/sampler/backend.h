/* What makes ticks, and says how much time each stands for. The rest of the sampler is the same for every system, and
 * calls through this table. There are two: engine/sampler/timer_backend.h and engine/portable/backend.h. */
#ifndef PF2C_ENGINE_SAMPLER_BACKEND_H
#define PF2C_ENGINE_SAMPLER_BACKEND_H

#include "core/base/error.h"
#include "engine/os/signals.h"
#include "engine/sampler/threads.h"

enum { PF2C_MOST_SIGNALS = 2 };

typedef struct pf2c_backend {
    /* These four run under the registry lock. */

    /* Fills in those of the claims that it needs and that are empty. False if too few signals are free. */
    bool (*claim_signals)(const pf2c_sampler *sampler, pf2c_signal_claim claims[PF2C_MOST_SIGNALS], pf2c_error *error);
    /* A claim has moved to another signal, and the old one must not be sent after this. */
    void (*follow_signals)(void);
    bool (*start)(pf2c_sampler *sampler, pf2c_error *error);
    /* Every native thread has been removed. It also follows a start that failed. */
    void (*stop)(bool is_child);

    /* These run on any thread, with the native thread locked. */

    void (*add)(pf2c_native_thread *native);
    void (*remove)(pf2c_native_thread *native);
    /* Records the running time that no tick has claimed. Its Ruby thread is locked too. */
    void (*record_remainder)(pf2c_native_thread *native, int64_t now);
    /* It has held the GVL since before the recording, and may run no hook for a long time. */
    void (*adopt_holder)(pf2c_native_thread *native, pthread_t thread, int64_t now);

    /* These run on the native thread itself, locked. So is its Ruby thread, but for the first. */

    /* Its first hook of a recording. */
    void (*arrive)(pf2c_native_thread *native);
    /* It has taken the GVL, and its wait is about to be recorded. May be NULL. */
    void (*end_wait)(pf2c_native_thread *native, int64_t now);
    /* That has been done, if `has_waited`. */
    void (*take_gvl)(pf2c_native_thread *native, int64_t now, bool has_waited);
    /* The sampler's own state still says what held before. */
    void (*release_gvl)(pf2c_native_thread *native, int64_t now);
    /* Samples its next milliseconds closely, since a recording or a window may be shorter than the interval. */
    void (*begin_stretch)(pf2c_native_thread *native);

    /* On the background thread, for a thread that may sleep with the GVL: see pf2c_waits_poll_stall. NULL if the back
     * end sees to that itself. */
    bool (*poll_stall)(pf2c_native_thread *native, int64_t elapsed);
} pf2c_backend;

#endif
