#include "engine/cruby/heap.h"

#include "core/base/vector.h"
#include "engine/cruby/heap_layout.h"
#include "engine/cruby/versions.h"

static VALUE major_by_key;
static VALUE gc_by_key, by_method, by_c_api;
static const char *const cause_names[] = {"newobj", "malloc", "method", "capi",     "stress",
                                          "nofree", "oldgen", "shady",  "oldmalloc"};
static VALUE causes[PF2C_COUNT_OF(cause_names)];
static bool shows_phases;
static bool shows_marks;

static bool has_key(VALUE hash, VALUE key) {
    return RB_TYPE_P(hash, T_HASH) && rb_hash_lookup2(hash, key, Qundef) != Qundef;
}

/* The first call of each of the VM's functions interns names, which a hook must not. */
void pf2c_vm_heap_probe(void) {
    major_by_key = ID2SYM(rb_intern("major_by"));
    gc_by_key = ID2SYM(rb_intern("gc_by"));
    by_method = ID2SYM(rb_intern("method"));
    by_c_api = ID2SYM(rb_intern("capi"));
    for (size_t at = 0; at < PF2C_COUNT_OF(causes); at++) causes[at] = ID2SYM(rb_intern(cause_names[at]));
    VALUE latest = rb_gc_latest_gc_info(rb_hash_new());
    /* Asking for a key that this collector lacks would raise. */
    shows_phases =
        has_key(latest, major_by_key) && has_key(latest, gc_by_key) && has_key(latest, ID2SYM(rb_intern("state")));
    shows_marks = PF2C_USES_LAYOUT && shows_phases && pf2c_heap_layout_probe();
}

bool pf2c_vm_heap_shows_phases(void) {
    return shows_phases;
}

bool pf2c_vm_heap_shows_marks(void) {
    return shows_marks;
}

bool pf2c_vm_heap_is_in_major_collection(void) {
    return !NIL_P(rb_gc_latest_gc_info(major_by_key));
}

bool pf2c_vm_heap_collects_on_request(void) {
    VALUE cause = rb_gc_latest_gc_info(gc_by_key);
    return cause == by_method || cause == by_c_api;
}

static const char *cause_under(VALUE key) {
    VALUE cause = rb_gc_latest_gc_info(key);
    for (size_t at = 0; at < PF2C_COUNT_OF(causes); at++) {
        if (causes[at] == cause) return cause_names[at];
    }
    return NULL;
}

const char *pf2c_vm_heap_collection_cause(void) {
    const char *major_by = pf2c_vm_heap_collects_on_request() ? NULL : cause_under(major_by_key);
    return major_by ? major_by : cause_under(gc_by_key);
}

bool pf2c_vm_heap_is_marked(VALUE object) {
    return PF2C_USES_LAYOUT && pf2c_heap_layout_is_marked(object);
}

int64_t pf2c_vm_heap_slot_size(VALUE object) {
    return PF2C_USES_LAYOUT ? pf2c_heap_layout_slot_size(object) : 0;
}

int64_t pf2c_vm_heap_objects_made(void) {
    return (int64_t)rb_gc_stat(ID2SYM(rb_intern("total_allocated_objects")));
}
