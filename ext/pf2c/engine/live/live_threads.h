/* Every Ruby thread that is alive, and whether it has the GVL, kept while no recording runs. Ruby lists its threads
 * only for the GVL's holder, so this is what lets a thread of pf2c's look into a process that is stuck. It is off until
 * pf2c_live_threads_add is first called. Its structs are reused and never freed: take the lock, then check `value`.
 * Nothing here is for signal handlers. */
#ifndef PF2C_ENGINE_LIVE_LIVE_THREADS_H
#define PF2C_ENGINE_LIVE_LIVE_THREADS_H

#include <pthread.h>
#include <sys/types.h>

#include "core/base/locks.h"
#include "engine/cruby/vm.h"
#include "engine/live/live_fibers.h"
#include "engine/live/live_units.h"

/* Its times are of pf2c_clock_now, but may be a kernel tick early. */
typedef struct pf2c_live_thread {
    /* The thread holds it throughout its own hooks. So whoever has it keeps the thread from taking or releasing the
     * GVL, and from ending. */
    pf2c_spinlock lock;
    _Atomic pf2c_object value;  /* the Thread, pinned; zero once it has ended */
    _Atomic pf2c_object labels; /* the label block of the fiber that it is in, pinned; or zero */
    _Atomic int64_t ready_at;   /* when it began to wait for the GVL, or zero; any thread may wake it */
    _Atomic pid_t tid;          /* of its native thread; zero if it has none yet, or another thread has taken that */

    /* Under its lock. */
    bool has_begun;
    /* An interrupt can make a thread keep the GVL after it has told the hook otherwise. So one without it may run. */
    bool holds_gvl;
    int64_t since;     /* when it last took or released the GVL; zero if it has not since the list began */
    pthread_t pthread; /* good while it holds the GVL */
    pf2c_live_fibers fibers;

    pf2c_live_units units;

    /* Under the registry lock. */
    uint32_t index;
    uintptr_t ractor; /* a copy, since a compaction guards even the pages of pinned objects against reading */
    char *name;
    _Atomic(struct pf2c_live_thread *) next;
} pf2c_live_thread;

extern atomic_bool pf2c_live_threads_are_on;

/* With the GVL: adds a thread that began before the list did. That is the caller, or one that waits on the native
 * thread `tid` (or 0). */
void pf2c_live_threads_add(pf2c_object value, pid_t tid, bool is_ready);
/* NULL if it is not listed. */
pf2c_live_thread *pf2c_live_threads_find(pf2c_object value);
/* The same, under the registry lock. */
pf2c_live_thread *pf2c_live_threads_find_locked(pf2c_object value);
/* Every slot, in use or not; NULL past the last. Takes no lock. */
pf2c_live_thread *pf2c_live_threads_at(uint32_t index);
/* `name` is copied. */
void pf2c_live_threads_rename(pf2c_object value, const char *name, size_t length);
void pf2c_live_threads_set_labels(pf2c_object value, pf2c_object block);

/* In the VM's hook on threads: notes the event, and has `pass_on` deal with it under the thread's lock. */
void pf2c_live_threads_hear(pf2c_thread_event event, pf2c_object value,
                            void (*pass_on)(pf2c_thread_event, pf2c_object));
/* In every collection. */
void pf2c_live_threads_mark(void);
/* In the child of a fork: empties the list, and turns it off. */
void pf2c_live_threads_forget(void);

#endif
