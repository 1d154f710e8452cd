/* Pf2c::Native::Tracer, on which Pf2c.trace builds. */
#include "binding/binding.h"
#include "core/base/clock.h"
#include "core/base/vector.h"
#include "engine/sources/traces.h"

static void mark_holder(void *trace) {
    pf2c_traces_mark(trace);
}

static void free_holder(void *trace) {
    pf2c_traces_release(trace);
}

static const rb_data_type_t holder_type = {.wrap_struct_name = "Pf2c trace",
                                           .function = {.dmark = mark_holder, .dfree = free_holder},
                                           .flags = RUBY_TYPED_FREE_IMMEDIATELY};

static VALUE run_block(VALUE holder) {
    return rb_yield_values2(0, NULL);
}

static VALUE end_trace(VALUE holder) {
    pf2c_traces_end(RTYPEDDATA_DATA(holder));
    return Qnil;
}

static VALUE count(bool is_known, int64_t value) {
    return is_known ? LL2NUM(value) : Qnil;
}

/* To the microsecond. */
static VALUE milliseconds(bool is_known, int64_t nanoseconds) {
    return is_known ? DBL2NUM((double)pf2c_clock_microseconds(nanoseconds) / 1000) : Qnil;
}

static VALUE measure(VALUE self) {
    VALUE holder = rb_data_typed_object_wrap(0, NULL, &holder_type);
    pf2c_trace *trace = RTYPEDDATA_DATA(holder) = pf2c_traces_new();
    if (!trace) rb_memerror();
    pf2c_traces_begin(trace);
    VALUE value = rb_ensure(run_block, holder, end_trace, holder);

    const pf2c_trace_figures *figures = pf2c_traces_figures(trace);
    const pf2c_thread_totals *totals = &figures->totals;
    bool has_vm = figures->has_vm_events, has_libc = figures->has_libc_calls;
    VALUE result[] = {value,
                      has_vm ? pf2c_traces_objects(trace) : Qnil,
                      milliseconds(true, figures->wall),
                      milliseconds(true, totals->cpu),
                      count(has_vm, figures->collections),
                      milliseconds(has_vm, figures->gc_time),
                      count(has_libc, totals->malloc.calls),
                      count(has_libc, totals->malloc.bytes),
                      count(has_libc, totals->io.calls),
                      count(has_libc, totals->io.bytes),
                      milliseconds(has_libc, totals->io.nanoseconds)};
    RB_GC_GUARD(holder);
    return rb_ary_new_from_values(PF2C_COUNT_OF(result), result);
}

void pf2c_binding_define_trace(VALUE native) {
    rb_define_singleton_method(rb_define_module_under(native, "Tracer"), "measure", measure, 0);
}
