/* Makes, launches, halts and frees an engine. One samples at a time: the program's (engine.h) or a guest (guest.h).
 * Unless its comment says otherwise, a function runs under the engine lock, with or without the GVL. */
#ifndef PF2C_ENGINE_LIFECYCLE_H
#define PF2C_ENGINE_LIFECYCLE_H

#include "engine/drain/background.h"

/* Who has asked for a recording. */
typedef enum { PF2C_BY_PROGRAM, PF2C_BY_TOGGLE, PF2C_BY_CLIENT } pf2c_asker;

/* What only Ruby can tell of the process. */
typedef struct {
    pf2c_object main_thread;
    size_t vm_stack_bytes; /* the largest of a thread or a fiber */
    const char *program;   /* with its script, and no argument unless the settings ask for them */
    const char *ruby;
    const char *stdlib_directory;
} pf2c_process_facts;

/* Its texts are copied. */
typedef struct {
    pf2c_settings settings;
    pf2c_spool *spool; /* stays open until pf2c_lifecycle_finish is true; NULL if only streams get the chunks */
    bool truncates;
    bool gzip;
    pf2c_process_facts process;
    const char *const *labels; /* keys and values in turn */
    size_t label_count;
    pf2c_asker asked;
} pf2c_engine_request;

/* All that belongs to one recording. */
typedef struct pf2c_engine {
    pf2c_sampler *sampler;
    pf2c_drain *drain;
    pf2c_writer writer;
    pf2c_background background;
    pf2c_asker asked;
    bool is_guest;
    bool has_sources; /* they have been prepared for it */
    bool has_begun_counting;
    bool keeps_sampler; /* a hook on libc was still using it at the stop, so it must not be freed */
} pf2c_engine;

/* The one that samples, or NULL. It changes under the engine lock and the recording lock together. */
extern _Atomic(pf2c_engine *) pf2c_active_engine;

/* While none is active. No thread is sampled until it is adopted or next takes the GVL. A guest begins without its
 * sources, since they need the GVL. NULL if it fails. */
pf2c_engine *pf2c_lifecycle_launch(const pf2c_engine_request *request, bool is_guest, pf2c_error *error);

/* These three need the GVL. */
bool pf2c_lifecycle_prepare_sources(pf2c_engine *engine, pf2c_error *error);
void pf2c_lifecycle_begin_counting(pf2c_engine *engine);
/* Stops those that have outlasted their engine. */
void pf2c_lifecycle_stop_stray_sources(void);

/* The next three are for the active engine. */

/* The sources count nothing more, but still see what is freed. */
void pf2c_lifecycle_end_counting(pf2c_engine *engine, bool has_gvl);
/* Brings the recording up to this moment. */
void pf2c_lifecycle_catch_up(pf2c_engine *engine, bool has_gvl);
/* Ends the sampling, and the background thread goes on to save. Without the GVL, the sources are left to the job. */
void pf2c_lifecycle_halt(pf2c_engine *engine, bool has_gvl);

/* Under the recording lock alone: ends the sampling without calling Ruby, and without saving what is left. */
void pf2c_lifecycle_abandon(pf2c_engine *engine, bool is_child);

/* These two need no lock, and are for an engine that has been halted or abandoned. */

/* Frees the engine. What did not reach the file is appended to `unwritten`, and `error` says why; else that is empty.
 * False if the background thread has not ended: it keeps the engine and the spool, and `unwritten` needs no file. */
bool pf2c_lifecycle_finish(pf2c_engine *engine, pf2c_buffer *unwritten, pf2c_error *error);
void pf2c_lifecycle_free(pf2c_engine *engine);

#endif
