/* The C half of pf2c/perf. Pf2c::Perf gets its methods only when that file asks for them. */
#include "binding/binding.h"
#include "engine/drain/frame_names.h"
#include "perf/trampoline_exec.h"
#include "perf/trampoline_table.h"

static VALUE yield_through(uint32_t id) {
    return pf2c_trampoline_table_stub(id)(Qundef, rb_yield);
}

static uint32_t id_of(VALUE name) {
    uint32_t id = pf2c_trampoline_table_add(RSTRING_PTR(name), (size_t)RSTRING_LEN(name));
    RB_GC_GUARD(name);
    return id;
}

/* What a rewritten method calls. */
static VALUE numbered_frame(VALUE perf, VALUE id) {
    return yield_through(RB_FIXNUM_P(id) ? (uint32_t)RB_FIX2LONG(id) : PF2C_NO_ID);
}

static VALUE named_frame(VALUE perf, VALUE name) {
    if (!rb_block_given_p()) rb_raise(rb_eArgError, "Pf2c::Perf.frame needs a block");
    if (RB_SYMBOL_P(name)) name = rb_sym2str(name);
    return yield_through(id_of(StringValue(name)));
}

static VALUE evaluate(VALUE code) {
    return rb_funcall(code, rb_intern("eval"), 0);
}

/* Ends as Ruby does after its main script. With `exit`, at_exit blocks would find a SystemExit in $!. */
static VALUE run_main_script(VALUE perf, VALUE code) {
    int state = 0;
    VALUE path = rb_funcall(code, rb_intern("absolute_path"), 0);
    pf2c_frame_names_expect_rewritten(NIL_P(path) ? NULL : StringValueCStr(path));
    rb_protect(evaluate, code, &state);
    ruby_stop(state);
    UNREACHABLE_RETURN(Qnil);
}

/* Gives nil, or why there will be no trampolines. */
static VALUE start(VALUE trampolines, VALUE perf, VALUE directory) {
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(perf, "__frame", numbered_frame, 1);
    rb_define_singleton_method(perf, "frame", named_frame, 1);
    rb_ext_ractor_safe(false);
    rb_define_private_method(rb_singleton_class(perf), "__main", run_main_script, 1);
    pf2c_frame_names_expect_rewritten(NULL);
    pf2c_error error;
    return pf2c_trampoline_table_start(StringValueCStr(directory), &error) ? Qnil : rb_utf8_str_new_cstr(error.message);
}

static VALUE add(VALUE trampolines, VALUE name) {
    uint32_t id = id_of(StringValue(name));
    return id == PF2C_NO_ID ? Qnil : RB_UINT2NUM(id);
}

static VALUE follow_exec(VALUE trampolines) {
    if (rb_thread_alone()) pf2c_trampoline_exec_cover_old_mappings();
    return Qnil;
}

static VALUE follow_fork(VALUE trampolines) {
    pf2c_trampoline_table_follow_fork();
    return Qnil;
}

static VALUE describe_jit(VALUE trampolines, VALUE name, VALUE size) {
    size_t bytes = RB_NUM2SIZE(size);
    pf2c_trampoline_table_describe_jit(StringValueCStr(name), bytes);
    return Qnil;
}

static VALUE problem(VALUE trampolines) {
    pf2c_error error;
    return pf2c_trampoline_table_problem(&error) ? rb_utf8_str_new_cstr(error.message) : Qnil;
}

static VALUE call_method(VALUE call) {
    const VALUE *parts = (const VALUE *)call;
    return rb_funcallv(parts[0], RB_SYM2ID(parts[1]), RARRAY_LENINT(parts[2]), RARRAY_CONST_PTR(parts[2]));
}

static VALUE restore_verbose(VALUE verbose) {
    return ruby_verbose = verbose;
}

/* Calls a parser without its warnings. In Ruby, another thread could run while $VERBOSE is nil. */
static VALUE quietly(VALUE trampolines, VALUE receiver, VALUE method, VALUE arguments) {
    Check_Type(method, T_SYMBOL);
    Check_Type(arguments, T_ARRAY);
    VALUE call[] = {receiver, method, arguments};
    VALUE verbose = ruby_verbose;
    ruby_verbose = Qnil;
    return rb_ensure(call_method, (VALUE)call, restore_verbose, verbose);
}

void pf2c_binding_define_trampolines(VALUE native) {
    VALUE trampolines = rb_define_module_under(native, "Trampolines");
    rb_define_singleton_method(trampolines, "start", start, 2);
    rb_define_singleton_method(trampolines, "add", add, 1);
    rb_define_singleton_method(trampolines, "follow_exec", follow_exec, 0);
    rb_define_singleton_method(trampolines, "follow_fork", follow_fork, 0);
    rb_define_singleton_method(trampolines, "describe_jit", describe_jit, 2);
    rb_define_singleton_method(trampolines, "problem", problem, 0);
    rb_define_singleton_method(trampolines, "quietly", quietly, 3);
}
