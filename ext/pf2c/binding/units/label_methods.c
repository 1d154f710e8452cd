/* Pf2c.label and add_label, and the blocks of Pf2c::Native::Labels, on which the integrations build. */
#include "binding/binding.h"
#include "core/base/clock.h"
#include "engine/cruby/label_blocks.h"
#include "engine/sampler/sampler.h"
#include "engine/sources/fibers.h"

typedef struct {
    VALUE thread;
    VALUE block;
    VALUE outer;
    bool closes;
} visit;

static VALUE checked(VALUE block) {
    if (!pf2c_label_blocks_is_block(block)) rb_raise(rb_eTypeError, "not a label block");
    return block;
}

static VALUE enter(VALUE argument) {
    const visit *visited = (const visit *)argument;
    pf2c_fibers_follow();
    pf2c_fiber_labels_set(visited->thread, visited->block);
    return rb_yield_values2(0, NULL);
}

static void close_block(VALUE block) {
    if (pf2c_is_sampling)
        atomic_store_explicit(&pf2c_label_block_of(block)->ended_at, pf2c_clock_now(), memory_order_relaxed);
    /* Release: the drain that finds it closed sees its end, and all that was added. */
    atomic_store_explicit(&pf2c_label_block_of(block)->is_open, false, memory_order_release);
}

static VALUE labels_close(VALUE self, VALUE block) {
    close_block(checked(block));
    atomic_store_explicit(&pf2c_label_block_of(block)->has_expired, true, memory_order_release);
    return Qnil;
}

static VALUE leave(VALUE argument) {
    const visit *visited = (const visit *)argument;
    if (visited->closes) close_block(visited->block);
    pf2c_fiber_labels_set(visited->thread, visited->outer);
    return Qnil;
}

static VALUE label(int count, VALUE *arguments, VALUE self) {
    VALUE pairs = rb_check_arity(count, 0, 1) ? arguments[0] : Qnil;
    if (!rb_block_given_p()) rb_raise(rb_eArgError, "Pf2c.label needs a block");
    VALUE thread = rb_thread_current();
    VALUE outer = pf2c_fiber_labels_of(thread);
    visit visited = {thread, pf2c_label_blocks_open(outer, pairs), outer, true};
    return rb_ensure(enter, (VALUE)&visited, leave, (VALUE)&visited);
}

static VALUE add_label(int count, VALUE *arguments, VALUE self) {
    VALUE pairs = rb_check_arity(count, 0, 1) ? arguments[0] : Qnil;
    VALUE block = pf2c_fiber_labels_of(rb_thread_current());
    if (block) pf2c_label_blocks_amend(block, pairs);
    return Qnil;
}

static VALUE labels_pairs(VALUE self, VALUE pairs) {
    return pf2c_label_blocks_new_pairs(pairs);
}

static VALUE labels_open(VALUE self, VALUE pairs) {
    return pf2c_label_blocks_open(pf2c_fiber_labels_of(rb_thread_current()), pairs);
}

static VALUE labels_within(VALUE self, VALUE block) {
    VALUE thread = rb_thread_current();
    visit visited = {thread, checked(block), pf2c_fiber_labels_of(thread), false};
    return rb_ensure(enter, (VALUE)&visited, leave, (VALUE)&visited);
}

static VALUE labels_amend(VALUE self, VALUE block, VALUE pairs) {
    pf2c_label_blocks_amend(checked(block), pairs);
    return Qnil;
}

void pf2c_binding_define_labels(VALUE native) {
    VALUE pf2c = rb_define_module("Pf2c");
    VALUE labels = rb_define_module_under(native, "Labels");
    pf2c_label_blocks_init(rb_define_class_under(labels, "Block", rb_cObject));

    rb_ext_ractor_safe(true);
    rb_define_singleton_method(pf2c, "label", label, -1);
    rb_define_singleton_method(pf2c, "add_label", add_label, -1);
    rb_define_singleton_method(labels, "pairs", labels_pairs, 1);
    rb_define_singleton_method(labels, "open", labels_open, 1);
    rb_define_singleton_method(labels, "within", labels_within, 1);
    rb_define_singleton_method(labels, "amend", labels_amend, 2);
    rb_define_singleton_method(labels, "close", labels_close, 1);
    rb_ext_ractor_safe(false);
}
