/* A guest is a recording that a thread of pf2c's starts and stops without the GVL, since the process may be idle, or
 * stuck in C. It takes its threads from engine/live/live_threads.h. What needs the GVL, such as hooking the collector,
 * is done by the job when a thread next runs. The program does not see a guest, and its own recording displaces one.
 * Unless its comment says otherwise, a function runs under the engine lock. */
#ifndef PF2C_ENGINE_GUEST_H
#define PF2C_ENGINE_GUEST_H

#include "engine/lifecycle.h"

/* What a guest is to record. It starts zeroed but for the first two, and its holder frees `label_texts`. */
typedef struct {
    pf2c_settings settings;
    pf2c_asker asked;
    pf2c_buffer label_texts; /* keys and values in turn, each with its NUL */
    size_t text_count;
} pf2c_guest_plan;

/* Adds a key or a value. It needs no lock. */
void pf2c_guest_plan_add_label(pf2c_guest_plan *plan, const char *text);

/* With the GVL, once the threads are listed: lets guests in. The facts are copied. `program_in_full` is for one that
 * keeps the command line. */
void pf2c_guest_admit(const pf2c_process_facts *process, const char *program_in_full);
/* With the GVL, before an exit or an exec: stops any guest, and lets none in until the next pf2c_guest_admit. */
void pf2c_guest_bar(void);
/* NULL while guests are barred. */
const pf2c_process_facts *pf2c_guest_facts(void);

/* While no engine is active. A spool comes from pf2c_memory, and is the guest's to close and free, even if this fails.
 */
bool pf2c_guest_start(const pf2c_guest_plan *plan, pf2c_spool *spool, bool gzip, pf2c_error *error);
/* Stops and frees the active engine, if that is a guest. */
void pf2c_guest_stop(bool has_gvl);
/* Frees one that has been abandoned, in the child of a fork. */
void pf2c_guest_forget(pf2c_engine *engine);

/* These three take the lock themselves. */

/* Without the GVL: has the job find out what is live, if the active engine asks that, and waits a little for it. */
void pf2c_guest_refresh(void);
void pf2c_guest_on_job(void);
/* In every collection. */
void pf2c_guest_on_mark(void);

#endif
