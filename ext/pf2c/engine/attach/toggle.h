/* Answers `toggle_signal` when Ruby cannot. Its trap runs on the main thread, with the GVL, and so never while another
 * thread is in a long C call. A handler in front of Ruby's counts the signals, and a thread that sleeps until then
 * deals with each that the trap has left for too long. The trap takes over from there when it does run. */
#ifndef PF2C_ENGINE_ATTACH_TOGGLE_H
#define PF2C_ENGINE_ATTACH_TOGGLE_H

#include "engine/guest.h"

/* How to record, and into what. It lasts as long as the process. */
typedef struct {
    int signal;
    pf2c_guest_plan plan;
    const char *path;
    pf2c_rotation rotation; /* if it has a directory, `path` does not count */
    bool gzip;
    pf2c_loss_listener listener;
} pf2c_toggle;

typedef enum {
    PF2C_TOGGLE_IS_NEW,       /* the trap is to deal with it */
    PF2C_TOGGLE_IS_DONE,      /* nothing is left to do */
    PF2C_TOGGLE_HAS_LEFT_ON,  /* a guest records; the program's engine, if it has one, has been halted */
    PF2C_TOGGLE_HAS_LEFT_OFF, /* the same, with no guest */
} pf2c_toggle_state;

/* These need the GVL. */

/* Once Ruby traps the signal. Only the first call counts. */
void pf2c_toggle_install(const pf2c_toggle *given);
/* Starts the thread, unless this process has it. Without it the trap still works. */
void pf2c_toggle_stand_by(void);
/* Around each run of the trap. */
pf2c_toggle_state pf2c_toggle_begin_trap(void);
void pf2c_toggle_end_trap(void);

#endif
