#include "engine/sources/fibers.h"

#include <ruby/ractor.h>

#include "engine/cruby/label_blocks.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/source.h"

static VALUE fiber_class;
static VALUE storage_key;
static ID get_id;
static ID set_id;
static rb_ractor_local_key_t has_hook_key; /* each Ractor has hooks of its own */

static void init(void) {
    fiber_class = rb_path2class("Fiber");
    rb_gc_register_mark_object(fiber_class);
    storage_key = ID2SYM(rb_intern("pf2c_labels"));
    get_id = rb_intern("[]");
    set_id = rb_intern("[]=");
    has_hook_key = rb_ractor_local_storage_ptr_newkey(NULL);
}

const pf2c_sample_source pf2c_fibers_source = {.init = init};

static VALUE block_in(VALUE stored) {
    return !NIL_P(stored) && pf2c_label_blocks_is_block(stored) ? stored : 0;
}

VALUE pf2c_fiber_labels_of(VALUE thread) {
    VALUE storage = pf2c_vm_fiber_storage(thread);
    if (storage != Qundef) return NIL_P(storage) ? 0 : block_in(rb_hash_lookup(storage, storage_key));
    return thread == rb_thread_current() ? block_in(rb_funcallv(fiber_class, get_id, 1, &storage_key)) : 0;
}

static void follow_fiber(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    if (!pf2c_is_sampling) return;
    VALUE thread = rb_thread_current();
    pf2c_gvl_hooks_set_labels(thread, pf2c_fiber_labels_of(thread));
}

void pf2c_fiber_labels_prepare(void) {
    if (rb_ractor_local_storage_ptr(has_hook_key)) return;
    rb_ractor_local_storage_ptr_set(has_hook_key, &has_hook_key);
    rb_add_event_hook(follow_fiber, RUBY_EVENT_FIBER_SWITCH | RUBY_EVENT_THREAD_BEGIN, Qnil);
}

void pf2c_fiber_labels_set(VALUE thread, VALUE block) {
    if (pf2c_is_sampling) pf2c_gvl_hooks_set_labels(thread, block);
    /* Calling Fiber[]= twice would double the cost of a label. */
    VALUE storage = pf2c_vm_fiber_storage(thread);
    if (!RB_TYPE_P(storage, T_HASH)) {
        rb_funcallv(fiber_class, set_id, 2, (VALUE[]){storage_key, block ? block : Qnil});
    } else if (!block) {
        rb_hash_delete(storage, storage_key);
    } else {
        rb_hash_aset(storage, storage_key, block);
    }
}
