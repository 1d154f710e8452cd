/* All that pf2c knows of CRuby's private structures, checked against the running VM at load. It owns nothing.
 * pf2c_internals_probe needs the GVL; the rest only touch memory, and run anywhere that the objects cannot move. */
#ifndef PF2C_ENGINE_CRUBY_LAYOUT_H
#define PF2C_ENGINE_CRUBY_LAYOUT_H

#include <ruby.h>
#include <stdbool.h>

/* Call it while a Ruby file requires the extension. If it is false, only the fiber storage may be asked for. */
bool pf2c_internals_probe(void);

/* False before a thread begins and once it is ending. Ruby 3.3's walker runs off the end of such a stack. */
bool pf2c_internals_has_stack(VALUE thread);
bool pf2c_internals_is_in_main_ractor(VALUE thread);
bool pf2c_internals_top_is_yjit(VALUE thread);

/* YJIT does not store a new frame's instruction pointer, and the walker skips a frame whose pointer happens to be null,
 * as it is after a call to a C method. This stores a stand-in, on the interrupted thread, and returns the slot to clear
 * after the walk; or NULL if there is no need. */
const void **pf2c_internals_reveal_top_frame(VALUE thread);

/* One of the VM's frames, as it was at the last walk. */
typedef struct {
    const void *pc;
    VALUE code;
    VALUE method;
    int depth; /* of the profile's stack, up to and with this frame */
} pf2c_seen_frame;

typedef struct {
    pf2c_seen_frame *frames; /* root first */
    int count;
    int capacity;
} pf2c_seen_stack;

/* Like rb_profile_thread_frames, but it leaves out the `*unchanged` frames at the root that were there at the last
 * walk: finding a frame's method and line is most of the cost of a sample. Returns how many others there are; or -1,
 * having forgotten the last walk, if the stack is too deep or this Ruby is newer than we know. */
int pf2c_internals_walk_changes(VALUE thread, pf2c_seen_stack *seen, int *unchanged, VALUE *frames, int *lines);

/* The Hash behind Fiber[] in the fiber that a thread is in; nil if it has none; undef if its place is not known. */
VALUE pf2c_internals_fiber_storage(VALUE thread);

/* In a postponed job on that thread: keeps it from being switched, killed or raised into. False if it cannot. */
bool pf2c_internals_hold_interrupts(VALUE thread);
void pf2c_internals_release_interrupts(VALUE thread);

/* Whether a word from the walker is a method entry or an instruction sequence. */
bool pf2c_internals_is_frame(VALUE word);
/* The class or module that has a method, as its own or for its instances. Nil for a method of any other single object,
 * and for code outside methods. */
VALUE pf2c_internals_owner(VALUE frame);

#endif
