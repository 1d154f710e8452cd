/* Records who held a Mutex or a Monitor while others waited for it, in wall mode. A lock that nobody waits for costs
 * nothing, since all is learnt from the waiters:
 *
 *     holder   ----[ hold ]--------------------
 *                         | 2: it wakes the waiter, in whose hook it takes its own stack
 *     waiter   ----|......|~~~~~~~~|-----------
 *                  1: its top frame names the lock   3: it has the GVL again
 *
 * The waits and the holds carry the lock's number, and the reader joins them (core/timeline/holders.h). Unless its
 * comment says otherwise, a function needs the lock of the thread that it is given. Not for signal handlers. */
#ifndef PF2C_ENGINE_SAMPLER_HOLDS_H
#define PF2C_ENGINE_SAMPLER_HOLDS_H

#include "engine/sampler/threads.h"

typedef struct {
    uint32_t lock;
    uint32_t fiber;
    int64_t start;
    int64_t end;
} pf2c_held_span;

/* The number for a lock or a pool. `identity` is anything that tells it from the others. */
uint32_t pf2c_holds_number(uint64_t identity, bool is_pool);
/* Brief ones are sampled. With `is_caller`, the thread is letting go just now, and its stack is taken. */
void pf2c_holds_record(pf2c_ruby_thread *holder, pf2c_held_span span, bool is_caller);

/* As the thread gives up the GVL, and as it has it again. */
void pf2c_holds_on_suspended(pf2c_ruby_thread *thread, int64_t now);
void pf2c_holds_on_resumed(pf2c_ruby_thread *thread, int64_t now);
/* `waker` is the caller. It needs no lock on `waiter`. False if it has interrupted the wait rather than let go. */
bool pf2c_holds_on_woken(pf2c_ruby_thread *waker, pf2c_ruby_thread *waiter, int64_t now);
/* The lock or pool that a part of the thread's present wait is for, or 0. */
uint32_t pf2c_holds_awaited(const pf2c_ruby_thread *thread, pf2c_state state);

/* A hold that has not ended. It is found while the waiter cannot run, and recorded under no thread's lock. */
typedef struct {
    pf2c_held_span span;
    uintptr_t owner; /* 0 if there is none */
    uint32_t ractor;
} pf2c_open_hold;

pf2c_open_hold pf2c_holds_find_open(const pf2c_ruby_thread *waiter, int64_t now);
void pf2c_holds_record_open(const pf2c_open_hold *hold);

/* Under a scheduler no hook sees a release. So a fiber's wait is charged to the fiber of the same thread that had the
 * lock when it began, and then to each waiter in turn. These run as the wait begins, and as a part of it is recorded.
 */
void pf2c_holds_on_fiber_suspended(pf2c_ruby_thread *thread, pf2c_fiber *row);
void pf2c_holds_on_fiber_waited(pf2c_ruby_thread *thread, const pf2c_fiber *row, int64_t now);
void pf2c_holds_on_fiber_resumed(pf2c_ruby_thread *thread, const pf2c_fiber *row);

#endif
