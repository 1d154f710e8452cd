#include "engine/sources/gc_hook.h"

#include <errno.h>
#include <ruby.h>

static uint32_t listeners; /* a bit for each source */
/* A sweep has hundreds of steps, each with two events, so the table of sources is not gone through for these. */
static void (*hearers[PF2C_MAX_SOURCES + 1])(pf2c_gc_event);

static pf2c_gc_event translate(rb_event_flag_t event) {
    switch (event) {
    case RUBY_INTERNAL_EVENT_GC_ENTER: return PF2C_GC_ENTER;
    case RUBY_INTERNAL_EVENT_GC_START: return PF2C_GC_START;
    case RUBY_INTERNAL_EVENT_GC_END_MARK: return PF2C_GC_END_MARK;
    case RUBY_INTERNAL_EVENT_GC_END_SWEEP: return PF2C_GC_END_SWEEP;
    default: return PF2C_GC_EXIT;
    }
}

static void on_event(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    if (pf2c_vm_hides_caller()) return;
    int saved_errno = errno;
    for (void (**hear)(pf2c_gc_event) = hearers; *hear; hear++) (*hear)(translate(event));
    errno = saved_errno;
}

static void list_hearers(void) {
    for (size_t at = 0, count = 0; pf2c_sources[at]; at++) {
        if (pf2c_sources[at]->on_gc) hearers[count++] = pf2c_sources[at]->on_gc;
    }
}

void pf2c_gc_hook_revive(void) {
    rb_remove_event_hook(on_event);
    if (!listeners) return;
    if (!hearers[0]) list_hearers();
    rb_add_event_hook(on_event,
                      RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_START | RUBY_INTERNAL_EVENT_GC_END_MARK |
                          RUBY_INTERNAL_EVENT_GC_END_SWEEP | RUBY_INTERNAL_EVENT_GC_EXIT,
                      Qnil);
}

void pf2c_gc_hook_listen(const pf2c_sample_source *source, bool listens) {
    uint32_t bit = 1U << pf2c_sources_index(source), others = listeners & ~bit;
    listeners = others | (listens ? bit : 0);
    if (!others) pf2c_gc_hook_revive();
}
