#include "engine/cruby/heap.h"

enum { MOST_FLAGS = 16, SMALLEST_SLOT = 5 * sizeof(VALUE) };

typedef struct {
    ID name;
    VALUE value;
} metadata_entry;

extern size_t rb_gc_obj_slot_size(VALUE object) __attribute__((weak));
/* Ruby 3 has the first, and 4 the second. */
extern size_t rb_obj_gc_flags(VALUE object, ID *flags, size_t capacity) __attribute__((weak));
extern const metadata_entry *rb_gc_object_metadata(VALUE object) __attribute__((weak));

static ID marked_id;
static VALUE major_by_key;
static VALUE gc_by_key, by_method, by_c_api;
static bool shows_marks;

static bool has_flag(VALUE object, ID flag) {
    ID flags[MOST_FLAGS];
    for (size_t at = rb_obj_gc_flags(object, flags, MOST_FLAGS); at-- > 0;) {
        if (flags[at] == flag) return true;
    }
    return false;
}

static bool has_metadata(VALUE object, ID name) {
    /* With its shape, in the upper half of the flags, the VM would look up and cache the id of what may be dead. */
    VALUE flags = RBASIC(object)->flags;
    RBASIC(object)->flags = (uint32_t)flags;
    const metadata_entry *entry = rb_gc_object_metadata(object);
    RBASIC(object)->flags = flags;
    while (entry->name && entry->name != name) entry++;
    return entry->name != 0;
}

static bool reports(VALUE object, ID name) {
    return rb_gc_object_metadata ? has_metadata(object, name) : has_flag(object, name);
}

/* The first call of each of the VM's functions interns names, which a hook must not. */
void pf2c_vm_heap_probe(void) {
    marked_id = rb_intern("marked");
    major_by_key = ID2SYM(rb_intern("major_by"));
    gc_by_key = ID2SYM(rb_intern("gc_by"));
    by_method = ID2SYM(rb_intern("method"));
    by_c_api = ID2SYM(rb_intern("capi"));
    VALUE latest = rb_gc_latest_gc_info(rb_hash_new());
    shows_marks = RB_TYPE_P(latest, T_HASH) && rb_hash_lookup2(latest, major_by_key, Qundef) != Qundef &&
                  (rb_gc_object_metadata || rb_obj_gc_flags) && reports(rb_ary_new(), rb_intern("wb_protected"));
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

bool pf2c_vm_heap_is_marked(VALUE object) {
    return reports(object, marked_id);
}

int64_t pf2c_vm_heap_slot_size(VALUE object) {
    return rb_gc_obj_slot_size ? (int64_t)rb_gc_obj_slot_size(object) : SMALLEST_SLOT;
}

int64_t pf2c_vm_heap_objects_made(void) {
    return (int64_t)rb_gc_stat(ID2SYM(rb_intern("total_allocated_objects")));
}
