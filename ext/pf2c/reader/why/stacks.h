/* What `pf2c why` wants to know of each stack. The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_WHY_STACKS_H
#define PF2C_READER_WHY_STACKS_H

#include "core/profile/application.h"
#include "core/timeline/steps.h"
#include "core/timeline/wait_kinds.h"
#include "reader/why/answer.h"

typedef struct {
    /* Its innermost line in the application, or else in any Ruby code. All stacks give one node for one line. */
    uint32_t site;
    uint32_t call;   /* the name of its innermost method */
    uint8_t cause;   /* if it ends in a frame of the profiler's own, such as [gc]; else PF2C_CAUSE_CODE */
    uint8_t step;    /* PF2C_STEP_SQL or PF2C_STEP_HTTP, if its site has called a library for that */
    uint8_t methods; /* of the application, on it; it stops counting at 2 */
    bool is_in_application : 1;
    bool is_join : 1;     /* it waits for a thread or a process that is recorded too */
    bool awaits_work : 1; /* it pops a queue in its thread's own loop, and not deep in some work */
} pf2c_why_stack;

/* By node. For pf2c_memory_free; NULL when memory runs out. */
pf2c_why_stack *pf2c_why_stacks_study(const pf2c_profile *profile, const pf2c_application *application);

/* What a sample alone shows. Markers tell queries and outside calls from the code and the waits. */
static inline pf2c_cause_kind pf2c_why_stacks_cause(const pf2c_why_stack *stack, pf2c_state state,
                                                    pf2c_wait_kind wait) {
    if (stack->cause != PF2C_CAUSE_CODE) return stack->cause;
    if (state == PF2C_STATE_WAITING_FOR_GVL) return PF2C_CAUSE_GVL;
    if (wait == PF2C_WAIT_LOCK) return PF2C_CAUSE_LOCK;
    if (wait == PF2C_WAIT_POOL) return PF2C_CAUSE_POOL;
    return state == PF2C_STATE_BLOCKED ? PF2C_CAUSE_WAIT : PF2C_CAUSE_CODE;
}

#endif
