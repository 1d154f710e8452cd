#include "vm/fiber_labels.h"

#include <ruby/ractor.h>

#include "vm/gvl_hooks.h"
#include "vm/label_blocks.h"

static VALUE fiber_class;
static VALUE storage_key;
static ID get_id;
static ID set_id;
static ID thread_copy_id;                  /* no @, so Ruby code does not see it */
static rb_ractor_local_key_t has_hook_key; /* each Ractor has hooks of its own */

void pf2c_fiber_labels_init(void) {
    fiber_class = rb_path2class("Fiber");
    rb_gc_register_mark_object(fiber_class);
    storage_key = ID2SYM(rb_intern("pf2c_labels"));
    get_id = rb_intern("[]");
    set_id = rb_intern("[]=");
    thread_copy_id = rb_intern("pf2c_labels");
    has_hook_key = rb_ractor_local_storage_ptr_newkey(NULL);
}

VALUE pf2c_fiber_labels_current(void) {
    VALUE stored = rb_funcallv(fiber_class, get_id, 1, &storage_key);
    return NIL_P(stored) || pf2c_label_blocks_is_block(stored) ? stored : Qnil;
}

VALUE pf2c_fiber_labels_of_thread(VALUE thread) {
    return rb_attr_get(thread, thread_copy_id);
}

static void publish(VALUE block) {
    VALUE thread = rb_thread_current();
    if (!RB_OBJ_FROZEN(thread)) rb_ivar_set(thread, thread_copy_id, block);
    if (pf2c_engine.active) pf2c_gvl_hooks_set_labels(thread, block);
}

static void follow_fiber(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    publish(pf2c_fiber_labels_current());
}

void pf2c_fiber_labels_set(VALUE block) {
    /* From the first label on, so that a recording may start inside any block. */
    if (!rb_ractor_local_storage_ptr(has_hook_key)) {
        rb_ractor_local_storage_ptr_set(has_hook_key, &has_hook_key);
        rb_add_event_hook(follow_fiber, RUBY_EVENT_FIBER_SWITCH | RUBY_EVENT_THREAD_BEGIN, Qnil);
    }
    publish(block);
    rb_funcallv(fiber_class, set_id, 2, (VALUE[]){storage_key, block});
}
