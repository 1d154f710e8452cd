/* Starts and ends the recording of this process. Everything here needs the GVL and keeps it, unless it says otherwise:
 * so racing threads and trap handlers see a recording that either runs or does not. Nothing here raises. */
#ifndef PF2C_ENGINE_ENGINE_H
#define PF2C_ENGINE_ENGINE_H

#include <ruby.h>

#include "engine/drain/background.h"
#include "engine/sources/counting.h"

typedef struct {
    pf2c_recording_settings recording; /* the session fills in the process key, the start and what is counted */
    pf2c_counting_settings counting;
    pf2c_spool *spool; /* stays the caller's, until pf2c_session_finish is true */
    bool truncates;
    bool gzip;
    bool only_listed;
    bool native;
    bool native_lines;
    bool has_ractors;
    int64_t flush_period;
    size_t vm_stack_bytes; /* the largest of a thread or a fiber */
    const char *stdlib_directory;
} pf2c_session_settings;

/* Once, when the extension loads. */
void pf2c_session_init(void);
/* Then from a C method that interpreted Ruby has called, with its return address: where native stacks end. */
void pf2c_session_calibrate(const void *return_address);

/* No thread is sampled until it is adopted (engine/sampler/gvl_hooks.h) or next takes the GVL. */
bool pf2c_session_start(const pf2c_session_settings *settings, pf2c_error *error);
bool pf2c_session_is_running(void);
/* NULL unless it is running. */
pf2c_collector *pf2c_session_collector(void);
void pf2c_session_add_notice(const char *notice);
/* While it runs. The collector does it too, but not at the very start. */
void pf2c_session_record_counters(void);
/* Appends chunks that, with those in the file, make the profile up to now. */
bool pf2c_session_snapshot(pf2c_buffer *unwritten);

/* Ends the sampling. The collector goes on to save, and is for pf2c_session_finish. */
pf2c_collector *pf2c_session_stop(void);
/* Without the GVL. Waits for the collector and frees it. What did not reach the file is appended to `unwritten`, and
 * `error` says why; else that is empty. False if the disk hangs, and the spool must stay open. */
bool pf2c_session_finish(pf2c_collector *collector, pf2c_buffer *unwritten, pf2c_error *error);

#endif
