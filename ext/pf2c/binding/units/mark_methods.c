/* Pf2c.mark, and the spans of Pf2c::Native::Labels, on which the integrations build. */
#include <math.h>

#include "binding/binding.h"
#include "core/base/clock.h"
#include "engine/cruby/label_blocks.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/open_marks.h"
#include "engine/sources/fibers.h"
#include "engine/sources/objects.h"

typedef struct {
    pf2c_mark_ticket ticket;
    int64_t start;
} open_span;

typedef struct {
    open_span open;
    VALUE mark;
} marked_block;

static VALUE handle_class;

/* A handle is all that can close its span. If it is collected first, as an abandoned fiber's is, the span goes too. */
static void drop_handle(void *data) {
    pf2c_open_marks_remove(((const open_span *)data)->ticket);
}

static const rb_data_type_t handle_type = {.wrap_struct_name = "Pf2c span",
                                           .function = {.dfree = drop_handle},
                                           .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED |
                                                    RUBY_TYPED_EMBEDDABLE};

static VALUE new_handle(void) {
    return rb_data_typed_object_zalloc(handle_class, sizeof(open_span), &handle_type);
}

static open_span *span_of(VALUE handle) {
    return rb_check_typeddata(handle, &handle_type);
}

static open_span begin_span(VALUE mark, VALUE labels) {
    int64_t start = pf2c_clock_now();
    return (open_span){pf2c_open_marks_add(mark, labels, start), start};
}

static void unlist(open_span *open) {
    open->ticket = (pf2c_mark_ticket){.id = open->ticket.id};
}

/* `mark` is zero if there is no recording. */
static void end_span(open_span *open, VALUE mark, VALUE labels) {
    pf2c_span span = {mark, open->start, .kind = PF2C_RECORD_MARK, .labels = labels};
    span.serial = pf2c_open_marks_remove(open->ticket);
    unlist(open);
    if (mark && pf2c_is_sampling && !pf2c_open_marks_is_inherited(open->ticket)) pf2c_counted_mark(&span);
}

static VALUE run_block(VALUE unused) {
    return rb_yield_values2(0, NULL);
}

static VALUE end_block(VALUE argument) {
    marked_block *block = (marked_block *)argument;
    end_span(&block->open, block->mark, 0);
    return Qnil;
}

static VALUE mark_block(VALUE mark) {
    /* A thread's first fiber always leaves the block, so it is spared the handle. */
    pf2c_vm_fiber fiber = pf2c_vm_current_fiber(rb_thread_current());
    VALUE handle = fiber && pf2c_vm_fiber_is_root(fiber) ? Qnil : new_handle();
    marked_block block = {begin_span(mark, 0), mark};
    if (!NIL_P(handle)) *span_of(handle) = block.open;
    VALUE result = rb_ensure(run_block, Qnil, end_block, (VALUE)&block);
    if (!NIL_P(handle)) unlist(span_of(handle));
    return result;
}

/* Before a mark begins: whether anything would keep it. */
static bool prepare_mark(bool has_length) {
    if (!pf2c_is_sampling && !(has_length && pf2c_live_threads_are_on)) return false;
    pf2c_fibers_tell_apart();
    return pf2c_open_marks_has_use();
}

static VALUE mark(int count, VALUE *arguments, VALUE self) {
    VALUE data = rb_check_arity(count, 1, 2) == 2 ? arguments[1] : Qnil;
    bool has_block = rb_block_given_p();
    if (!prepare_mark(has_block)) return has_block ? run_block(Qnil) : Qnil;
    pf2c_span span = {pf2c_label_blocks_recent_mark(arguments[0], data), .kind = PF2C_RECORD_MARK};
    if (has_block) return mark_block(span.mark);
    pf2c_counted_mark(&span);
    return Qnil;
}

static VALUE labels_are_kept(VALUE self) {
    return pf2c_is_sampling || pf2c_live_threads_are_on ? Qtrue : Qfalse;
}

static VALUE labels_now(VALUE self) {
    if (pf2c_is_sampling) pf2c_fibers_tell_apart();
    return LL2NUM(pf2c_clock_now());
}

static VALUE labels_marker(VALUE self, VALUE name, VALUE data) {
    return pf2c_label_blocks_new_mark(name, data);
}

/* What `labels_marker` gave stands for a name and its data. Marks never change, so any number of spans can share one.
 */
static VALUE mark_for(VALUE name, VALUE data) {
    bool is_mark = pf2c_label_blocks_is_block(name) && pf2c_label_block_of(name)->text_count % 2;
    return is_mark ? name : pf2c_label_blocks_new_mark(name, data);
}

/* The arguments are the name, the start, the data and, unless it is now, the end. No `mark` if there is no recording.
 */
static pf2c_span read_span(int count, const VALUE *arguments, pf2c_record_kind kind) {
    bool has_end = rb_check_arity(count, 3, 4) == 4;
    pf2c_span span = {.start = NUM2LL(arguments[1]), .end = has_end ? NUM2LL(arguments[3]) : 0, .kind = kind};
    if (pf2c_is_sampling) span.mark = mark_for(arguments[0], arguments[2]);
    return span;
}

static VALUE add_span(pf2c_span span) {
    if (span.mark) pf2c_counted_mark(&span);
    return Qnil;
}

static VALUE labels_span(int count, VALUE *arguments, VALUE self) {
    return add_span(read_span(count, arguments, PF2C_RECORD_MARK));
}

static VALUE labels_span_with_stack(int count, VALUE *arguments, VALUE self) {
    return add_span(read_span(count, arguments, PF2C_RECORD_STACK_MARK));
}

static VALUE labels_repeatable_span(VALUE self, VALUE marker, VALUE seconds) {
    int64_t length = (int64_t)fmin(fmax(NUM2DBL(seconds), 0) * 1e9, 1e18);
    if (!pf2c_is_sampling) return Qnil;
    pf2c_fibers_tell_apart();
    pf2c_span span = {mark_for(marker, Qnil), .end = pf2c_clock_now(), .kind = PF2C_RECORD_MARK};
    span.start = length < span.end ? span.end - length : 1;
    const pf2c_label_block *block = pf2c_label_block_of(span.mark);
    if (block->text_count > 1) {
        pf2c_label_text first_value = pf2c_label_block_text(block, 1);
        span.hash = pf2c_index_hash(first_value.bytes, first_value.length);
    }
    return add_span(span);
}

static VALUE block_or_zero(VALUE block) {
    if (!NIL_P(block) && !pf2c_label_blocks_is_block(block)) rb_raise(rb_eTypeError, "not a label block");
    return NIL_P(block) ? 0 : block;
}

static VALUE labels_open_span(VALUE self, VALUE name, VALUE data, VALUE block) {
    VALUE labels = block_or_zero(block), handle = new_handle();
    open_span open =
        prepare_mark(true) ? begin_span(mark_for(name, data), labels) : (open_span){.start = pf2c_clock_now()};
    *span_of(handle) = open;
    return handle;
}

static VALUE labels_open_service_span(VALUE self, VALUE name, VALUE data, VALUE block) {
    pf2c_objects_on_unit();
    return labels_open_span(self, name, data, block);
}

static VALUE labels_rename_span(VALUE self, VALUE handle, VALUE name) {
    pf2c_mark_ticket ticket = span_of(handle)->ticket;
    if (pf2c_open_marks_is_listed(ticket)) pf2c_open_marks_rename(ticket, mark_for(name, Qnil));
    return Qnil;
}

static VALUE labels_close_span(VALUE self, VALUE handle, VALUE name, VALUE data, VALUE block) {
    VALUE mark = pf2c_is_sampling ? mark_for(name, data) : 0;
    end_span(span_of(handle), mark, block_or_zero(block));
    RB_GC_GUARD(block);
    RB_GC_GUARD(handle);
    return Qnil;
}

static VALUE labels_drop_span(VALUE self, VALUE handle) {
    end_span(span_of(handle), 0, 0);
    return Qnil;
}

static VALUE labels_queue_before(VALUE self, VALUE handle, VALUE nanoseconds, VALUE block) {
    int64_t length = NUM2LL(nanoseconds), end = span_of(handle)->start;
    if (!pf2c_is_sampling || length <= 0) return Qnil;
    VALUE mark = pf2c_label_blocks_new_mark(ID2SYM(rb_intern("queue")), Qnil);
    return add_span(
        (pf2c_span){mark, length < end ? end - length : 1, end, PF2C_RECORD_QUEUE, .labels = block_or_zero(block)});
}

void pf2c_binding_define_marks(VALUE native) {
    VALUE labels = rb_define_module_under(native, "Labels");
    handle_class = rb_define_class_under(labels, "Span", rb_cObject);
    rb_gc_register_mark_object(handle_class);
    rb_undef_alloc_func(handle_class);

    rb_ext_ractor_safe(true);
    rb_define_singleton_method(rb_define_module("Pf2c"), "mark", mark, -1);
    rb_define_singleton_method(labels, "now", labels_now, 0);
    rb_define_singleton_method(labels, "span", labels_span, -1);
    rb_define_singleton_method(labels, "span_with_stack", labels_span_with_stack, -1);
    rb_define_singleton_method(labels, "repeatable_span", labels_repeatable_span, 2);
    rb_define_singleton_method(labels, "marker", labels_marker, 2);
    rb_define_singleton_method(labels, "are_kept?", labels_are_kept, 0);
    rb_define_singleton_method(labels, "open_span", labels_open_span, 3);
    rb_define_singleton_method(labels, "open_service_span", labels_open_service_span, 3);
    rb_define_singleton_method(labels, "rename_span", labels_rename_span, 2);
    rb_define_singleton_method(labels, "close_span", labels_close_span, 4);
    rb_define_singleton_method(labels, "drop_span", labels_drop_span, 1);
    rb_define_singleton_method(labels, "queue_before", labels_queue_before, 3);
    rb_ext_ractor_safe(false);
}
