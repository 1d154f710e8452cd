#include "engine/cruby/mutexes.h"

#include <ruby/debug.h>
#include <string.h>

#include "core/base/vector.h"
#include "engine/cruby/internals.h"

static const char *const locking_names[] = {"lock", "synchronize", "enter"};
static const char *const releasing_names[] = {"unlock", "synchronize", "exit", "sleep"};

static bool is_in_method(VALUE thread, const char *const *names, size_t count) {
    /* A name would need the VM's lock. To wait for that in a hook, under our own locks, deadlocks with a collection. */
    if (pf2c_vm.has_ractors) return false;
    VALUE top = 0;
    VALUE name = rb_profile_thread_frames(thread, 0, 1, &top, NULL) ? rb_profile_frame_method_name(top) : Qnil;
    for (size_t at = 0; at < count && !NIL_P(name); at++) {
        size_t length = strlen(names[at]);
        if ((size_t)RSTRING_LEN(name) == length && memcmp(RSTRING_PTR(name), names[at], length) == 0) return true;
    }
    return false;
}

#if PF2C_RUBY_LAYOUT_IS_KNOWN
/* The leading member of rb_mutex_t, from thread_sync.c; and struct rb_monitor, from ext/monitor/monitor.c. */
typedef struct {
    uintptr_t owner;
} cruby_mutex;

typedef struct {
    long count;
    VALUE owner;
    VALUE mutex;
} cruby_monitor;

static const rb_data_type_t *mutex_type; /* NULL unless the probe has agreed */
static ID locking_ids[PF2C_COUNT_OF(locking_names)];

static const rb_data_type_t *type_of(VALUE object) {
    return RB_TYPE_P(object, T_DATA) && RTYPEDDATA_P(object) ? RTYPEDDATA_TYPE(object) : NULL;
}

static bool is_locking_frame(const cruby_frame *frame) {
    VALUE method = frame->ep[CRUBY_METHOD_SLOT];
    for (size_t at = 0; at < PF2C_COUNT_OF(locking_ids) && pf2c_internals_is_method(method); at++) {
        if (pf2c_internals_defined_name(method) == locking_ids[at]) return true;
    }
    return false;
}

/* Monitor is an extension that may not be loaded yet, so its type goes by its name. */
static pf2c_vm_mutex mutex_of(const cruby_frame *frame) {
    VALUE object = frame->self;
    const rb_data_type_t *type = type_of(object);
    if (!type || !is_locking_frame(frame)) return NULL;
    if (strcmp(type->wrap_struct_name, "monitor") == 0)
        object = ((const cruby_monitor *)RTYPEDDATA_GET_DATA(object))->mutex;
    return type_of(object) == mutex_type ? RTYPEDDATA_GET_DATA(object) : NULL;
}

void pf2c_vm_probe_mutexes(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(locking_ids); at++) locking_ids[at] = rb_intern(locking_names[at]);
    VALUE object = rb_mutex_new();
    const cruby_mutex *mutex = RTYPEDDATA_GET_DATA(object);
    rb_mutex_trylock(object);
    bool agrees = mutex->owner == pf2c_vm_fiber_as_owner(pf2c_internals_of(rb_thread_current())->context);
    rb_mutex_unlock(object);
    if (agrees && mutex->owner == 0) mutex_type = type_of(object);
}

uintptr_t pf2c_vm_mutex_owner(pf2c_vm_mutex mutex) {
    /* Relaxed: the background thread asks while the program runs, and any recent owner will do. */
    return __atomic_load_n(&((const cruby_mutex *)mutex)->owner, __ATOMIC_RELAXED);
}

uintptr_t pf2c_vm_fiber_as_owner(pf2c_vm_fiber fiber) {
    const cruby_context *context = fiber;
#if PF2C_RUBY_CONTEXT_HAS_SERIALS
    return (uintptr_t)context->serials[0];
#else
    return (uintptr_t)context->fiber;
#endif
}

uintptr_t pf2c_vm_thread_as_owner(pf2c_object thread) {
    const cruby_context *context = mutex_type ? pf2c_internals_of(thread)->context : NULL;
    return context ? pf2c_vm_fiber_as_owner(context) : 0;
}

pf2c_vm_mutex pf2c_vm_mutex_awaited_by(pf2c_vm_fiber fiber) {
    return mutex_type ? mutex_of(((const cruby_context *)fiber)->top + pf2c_vm_fiber_scheduler_frames(fiber)) : NULL;
}
#else
uintptr_t pf2c_vm_mutex_owner(pf2c_vm_mutex mutex) {
    return 0;
}

uintptr_t pf2c_vm_fiber_as_owner(pf2c_vm_fiber fiber) {
    return 0;
}

uintptr_t pf2c_vm_thread_as_owner(pf2c_object thread) {
    return 0;
}

pf2c_vm_mutex pf2c_vm_mutex_awaited_by(pf2c_vm_fiber fiber) {
    return NULL;
}
#endif

bool pf2c_vm_is_locking(pf2c_object thread, pf2c_vm_mutex *mutex) {
    *mutex = NULL;
    if (rb_during_gc() || (PF2C_USES_LAYOUT && !pf2c_internals_has_stack(thread))) return false;
#if PF2C_RUBY_LAYOUT_IS_KNOWN
    if (mutex_type) {
        *mutex = mutex_of(pf2c_internals_of(thread)->context->top);
        return *mutex != NULL;
    }
#endif
    return is_in_method(thread, locking_names, PF2C_COUNT_OF(locking_names));
}

bool pf2c_vm_has_released(pf2c_object caller, pf2c_vm_mutex mutex) {
    if (mutex) return pf2c_vm_mutex_owner(mutex) == 0;
    if (rb_during_gc() || (PF2C_USES_LAYOUT && !pf2c_internals_has_stack(caller))) return false;
    return is_in_method(caller, releasing_names, PF2C_COUNT_OF(releasing_names));
}
