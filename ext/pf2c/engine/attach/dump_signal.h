/* Has threads that are running take their own stacks, in a signal handler. The signal is claimed, and the timers
 * exist, only within one call. That holds the registry lock, for which the program's `trap` and `fork` wait. For the
 * dump's thread, under the recording lock. */
#ifndef PF2C_ENGINE_ATTACH_DUMP_SIGNAL_H
#define PF2C_ENGINE_ATTACH_DUMP_SIGNAL_H

#include "engine/cruby/stack_walk.h"
#include "engine/live/live_threads.h"
#include "engine/unwind/unwind.h"

enum { PF2C_MOST_QUESTIONS = 16 };

/* A live thread's state at one moment. */
typedef struct {
    int64_t time;
    int64_t since;
    int64_t ready_at;
    pf2c_object labels;
    bool holds_gvl;
    bool is_collecting;
} pf2c_sighting;

/* Under its lock. Safe in a signal handler. */
pf2c_sighting pf2c_sighting_of(const pf2c_live_thread *thread);

typedef struct {
    pf2c_live_thread *thread;
    pf2c_object value;
    pf2c_vm_stack *room; /* for its Ruby frames; NULL if objects may move */

    bool is_answered; /* only then does the rest count */
    pf2c_sighting sighting;
    pf2c_native_stack native;
} pf2c_question;

/* Both wait for some milliseconds at most. */

/* By a timer on each thread's CPU time, which never interrupts a system call. False if the system gives none. */
bool pf2c_dump_signal_by_timer(pf2c_question *questions, size_t count);
/* At once, for a thread that has been seen to run Ruby code. It is asked only if it still has the GVL, and cannot
 * release that meanwhile, so the signal lands in no call that is made without. */
void pf2c_dump_signal_holder(pf2c_question *question);

#endif
