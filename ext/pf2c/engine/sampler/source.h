/* A source is whatever adds to a recording apart from the timers and the GVL: the GC, objects, malloc and so on. The
 * rest of the engine calls them through one table (engine/sources/table.c), and names none. */
#ifndef PF2C_ENGINE_SAMPLER_SOURCE_H
#define PF2C_ENGINE_SAMPLER_SOURCE_H

#include "core/base/error.h"
#include "engine/cruby/vm.h"
#include "engine/sampler/sampler.h"

typedef enum { PF2C_GC_ENTER, PF2C_GC_START, PF2C_GC_END_MARK, PF2C_GC_END_SWEEP, PF2C_GC_EXIT } pf2c_gc_event;

/* Any member may be NULL. Unless its comment says otherwise, each runs with the GVL, in the main Ractor, under no lock
 * but the engine lock, and neither raises nor lets another thread run. All run for every recording, whether or not it
 * wants the source. Ruby may raise NoMemoryError in `prepare` and `start`, whose callers catch it. */
typedef struct {
    /* The metrics that its counted samples weigh: static names that end in NULL. NULL if it is not wanted. */
    const char *const *(*metrics)(const pf2c_settings *settings);

    /* Once, when the extension loads. */
    void (*init)(void);
    /* Before the first sample, and maybe without the GVL: forgets what `poll` knows of the last recording. */
    void (*reset)(void);
    /* Before `start`, and for a guest (engine/guest.h) after its first samples. It may refuse the recording. */
    bool (*prepare)(const pf2c_settings *settings, pf2c_error *error);
    /* Once the profiler has set itself up, so that none of that is counted. */
    void (*start)(pf2c_sampler *sampler);
    /* Moves what it has gathered into the recording. With the GVL before a snapshot or a stop; and without, on the
     * background thread, ten times a second or more, when the recording may have just ended. */
    void (*poll)(bool has_gvl);
    /* The one place where it may call Ruby, which may raise or switch threads. Before `start`, in the job after
     * pf2c_sources_request_refresh, and with `wants_result` before a snapshot or a stop. */
    void (*refresh)(bool wants_result);
    /* In reverse order, while samples can still be added; but after a guest, only when a thread next runs. Also after a
     * start that failed at any point. */
    void (*stop)(void);
    /* In the fork handler, on any thread, under the registry lock. The child has no recording, and gets no `stop`. */
    void (*before_fork)(void);
    void (*after_fork_in_child)(void);
    /* Under the recording lock, on any thread: memory that it has mapped and touched. */
    size_t (*resident_bytes)(void);

    /* The rest runs with or without a recording, in any Ractor, and may neither allocate an object nor raise. */

    /* In every collection. */
    void (*mark)(void);
    void (*compact)(void);
    /* In the VM's scheduler, maybe without the GVL, once engine/sampler/gvl_hooks.h is installed. Only with M:N threads
     * does it hear of more than a thread's start. */
    void (*on_thread)(pf2c_thread_event event, pf2c_object thread);
    /* While any source listens to engine/sources/gc_hook.h. */
    void (*on_gc)(pf2c_gc_event event);
    /* While this source listens to engine/sources/object_hook.h. Returns the gap to the next object that it wants: 1
     * for the very next, or 0 for no more. */
    int64_t (*on_object)(pf2c_object object);
} pf2c_sample_source;

/* The table, which ends in NULL. It is set when the extension loads. */
extern const pf2c_sample_source *const *pf2c_sources;

#define PF2C_CALL_SOURCES(member, ...)                                                                                 \
    for (const pf2c_sample_source *const *each = pf2c_sources; *each; each++)                                          \
        if ((*each)->member) (*each)->member(__VA_ARGS__)

/* Its place in the table; for NULL, the number of sources. Runs anywhere. */
uint32_t pf2c_sources_index(const pf2c_sample_source *source);

/* A guest has work for the job, which each thread that wakes triggers until it is done. */
extern atomic_bool pf2c_sources_await_job;

/* With the GVL: calls each `refresh`, for as long as something records. */
void pf2c_sources_refresh(bool wants_result);
/* On a Ruby thread, also in a hook: has the postponed job call `refresh`. */
void pf2c_sources_request_refresh(void);
/* Anywhere: the same, but only when a thread next wakes, since a job throws a running loop out of compiled code. */
void pf2c_sources_request_refresh_on_waking(void);
/* These two do what was requested: from the hook of a thread that takes the GVL, and from the job. */
void pf2c_sources_on_waking(void);
void pf2c_sources_on_job(void);

#endif
