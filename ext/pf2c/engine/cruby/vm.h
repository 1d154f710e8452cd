/* What the engine asks of the VM, apart from stacks, names and labels. Each function needs the GVL unless it says
 * otherwise. */
#ifndef PF2C_ENGINE_CRUBY_VM_H
#define PF2C_ENGINE_CRUBY_VM_H

#include <stddef.h>

#include "engine/cruby/fiber_layout.h"

/* What the VM calls for the life of the process. */
typedef struct {
    void (*job)(void);      /* the postponed job, with the GVL, in any Ractor */
    void (*mark)(void);     /* in every collection, and in the pause in which its marking ends */
    void (*compact)(void);  /* after objects have moved */
    void (*teardown)(void); /* as the VM ends; no Ruby may be called */
} pf2c_vm_callbacks;

/* Once, while a Ruby file requires the extension. False if the VM has no room for one more job. */
bool pf2c_vm_init(const pf2c_vm_callbacks *callbacks);
/* Sets pf2c_vm.can_unwind. Call it from a C method that interpreted Ruby has called, with its return address. */
void pf2c_vm_calibrate(const void *return_address);

/* In the `mark` callback: keeps an object alive and in place. */
void pf2c_vm_mark(pf2c_object object);
/* In the `compact` callback: where a live object is now. */
pf2c_object pf2c_vm_location(pf2c_object object);
/* These two are safe in a signal handler. The job will run on the caller, which must be a Ruby thread. */
bool pf2c_vm_is_collecting(void);
void pf2c_vm_trigger_job(void);
/* With the GVL: runs work that allocates through Ruby, for a caller that holds a lock. False if that has raised. */
bool pf2c_vm_protect(void (*work)(void *), void *argument);
/* In the job: runs work that calls Ruby, and drops what it raises. False, with nothing run, outside the main Ractor. */
bool pf2c_vm_run_in_job(void (*work)(void));
/* False in that work on an unknown Ruby. A Thread#raise could arrive in a method there, and the VM would drop it. */
bool pf2c_vm_may_call_methods(void);

typedef enum {
    PF2C_THREAD_STARTED,   /* on the thread that makes it */
    PF2C_THREAD_READY,     /* it now waits for the GVL; on whichever thread wakes it */
    PF2C_THREAD_RESUMED,   /* it has taken the GVL */
    PF2C_THREAD_SUSPENDED, /* it is about to release the GVL */
    PF2C_THREAD_EXITED,
} pf2c_thread_event;

/* The hook runs inside the VM's scheduler, so it may call no Ruby and allocate no object. There is only one, and it is
 * never removed: on Ruby 3 removing one after a fork can hang. */
void pf2c_vm_hook_threads(void (*hook)(pf2c_thread_event event, pf2c_object thread));

pf2c_object pf2c_vm_current_thread(void);
pf2c_object pf2c_vm_main_thread(void);
/* False before a thread begins and once it is ending. */
bool pf2c_vm_has_stack(pf2c_object thread);
/* Of a thread that takes the GVL: roughly how many frames it has. Zero on an unknown Ruby. */
size_t pf2c_vm_depth(pf2c_object thread);
/* These two also run in that hook. An unknown Ruby tells only the Ractor of the caller, whatever the thread. */
bool pf2c_vm_is_in_main_ractor(pf2c_object thread);
/* In that hook too: a number for its Ractor. It is 0 for the main one, which is all that an unknown Ruby records. */
uintptr_t pf2c_vm_ractor_of(pf2c_object thread);
/* Whether the caller is in C code that has released the GVL, rather than in the VM's own wait for it. */
bool pf2c_vm_is_in_blocking_region(void);

/* Whether the caller is to be left alone. An unknown Ruby may give each Ractor a heap that it collects by itself, as
 * 4.1 does. pf2c could not keep such a Ractor's labels and threads alive, so it records the main one only. */
static inline bool pf2c_vm_hides_caller(void) {
    return pf2c_vm.is_unknown && !pf2c_vm_is_in_main_ractor(0);
}

/* The Hash behind Fiber[] in the fiber that a thread is in; nil if it has none; undef if its place is not known. */
pf2c_object pf2c_vm_fiber_storage(pf2c_object thread);
/* The same, of any fiber. */
pf2c_object pf2c_vm_storage_of(pf2c_vm_fiber fiber);

#endif
