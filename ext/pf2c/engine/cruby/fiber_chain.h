/* The VM's frames of a fiber, below those of the fibers that resumed it, as one stack. Only this folder includes it.
 * The caller owns the memory. Safe in a signal handler.
 *
 *     root [ import, Enumerator#next ][ Enumerator#each, parse_row ] leaf
 */
#ifndef PF2C_ENGINE_CRUBY_FIBER_CHAIN_H
#define PF2C_ENGINE_CRUBY_FIBER_CHAIN_H

#include "engine/cruby/fiber_layout.h"
#include "engine/cruby/internals.h"

enum { PF2C_LONGEST_FIBER_CHAIN = 64 };

typedef struct {
    struct {
        const cruby_frame *root;
        ptrdiff_t count;
    } fibers[PF2C_LONGEST_FIBER_CHAIN]; /* the innermost first */
    int length;
    ptrdiff_t count; /* of frames, in all */
} pf2c_fiber_chain;

/* The outermost fibers are left out if there would be more than `most` frames. Returns the number of frames. */
static inline ptrdiff_t pf2c_fiber_chain_find(pf2c_fiber_chain *chain, const cruby_context *context, ptrdiff_t most) {
    chain->count = chain->length = 0;
    while (context && chain->length < PF2C_LONGEST_FIBER_CHAIN) {
        const cruby_context *caller = pf2c_vm_fiber_caller(context);
        /* Each stack begins with a frame that stands for no code. An Enumerator's second only repeats `next`. */
        const cruby_frame *root = (const cruby_frame *)(context->stack + context->stack_words) - 2;
        if (caller && root >= context->top && pf2c_vm_fiber_is_in_enumerator(caller)) root--;
        ptrdiff_t count = root - context->top + 1;
        if (chain->length && chain->count + count > most) break;
        chain->fibers[chain->length].root = root;
        chain->fibers[chain->length++].count = count;
        chain->count += count;
        context = caller;
    }
    return chain->count;
}

/* `position` counts from the root. */
static inline const cruby_frame *pf2c_fiber_chain_frame(const pf2c_fiber_chain *chain, ptrdiff_t position) {
    int at = chain->length - 1;
    while (at > 0 && position >= chain->fibers[at].count) position -= chain->fibers[at--].count;
    return chain->fibers[at].root - position;
}

#endif
