#include "engine/cruby/jits.h"

#include <ruby.h>

#include "engine/cruby/versions.h"
#include "engine/os/os.h"

enum { MIB = 1 << 20, ZJIT_DEFAULT_MIB = 128, COMMAND_LINE_BYTES = 4096 };

typedef struct {
    VALUE jit;
    ID method;
    VALUE all; /* where a figure cannot be asked for alone */
} statistics;

static statistics statistics_of(const char *module, const char *method) {
    statistics of = {rb_path2class(module), rb_intern(method), Qnil};
    if (!PF2C_RUBY_JIT_STATS_TAKE_A_KEY) of.all = rb_funcallv(of.jit, of.method, 0, NULL);
    return of;
}

static int64_t figure(const statistics *of, const char *name) {
    VALUE key = ID2SYM(rb_intern(name));
    VALUE value = PF2C_RUBY_JIT_STATS_TAKE_A_KEY ? rb_funcallv(of->jit, of->method, 1, &key) : Qnil;
    if (RB_TYPE_P(of->all, T_HASH)) value = rb_hash_lookup(of->all, key);
    return RB_FIXNUM_P(value) ? RB_FIX2LONG(value) : 0;
}

static int64_t number_after(const char *text, const char *flag) {
    const char *found = text ? strstr(text, flag) : NULL;
    return found ? strtol(found + strlen(flag), NULL, 10) : 0;
}

/* No JIT tells its limit, so it is taken from the flag that sets it. A server may overwrite its command line, so the
 * caller keeps the answer. */
static int64_t limit_in_mib(const char *flag, int64_t unless_given) {
    char words[COMMAND_LINE_BYTES];
    size_t size = pf2c_os_command_line(words, sizeof words);
    int64_t limit = 0;
    for (size_t at = 0; at < size && limit <= 0; at += strlen(words + at) + 1) limit = number_after(words + at, flag);
    if (limit <= 0) limit = number_after(getenv("RUBYOPT"), flag);
    return limit > 0 ? limit : unless_given;
}

bool pf2c_jits_have_yjit(void) {
    return rb_const_defined_at(rb_path2class("RubyVM"), rb_intern("YJIT"));
}

/* YJIT fails to compile for other reasons too, though seldom. It was one of those if its code has grown since. */
static bool has_stopped(int64_t failures, int64_t code) {
    static int64_t known_failures, code_by_then;
    if (failures != known_failures) code_by_then = code;
    known_failures = failures;
    return failures > 0 && code <= code_by_then;
}

pf2c_jit_figures pf2c_jits_read_yjit(void) {
    static int64_t limit;
    statistics of = statistics_of("RubyVM::YJIT", "runtime_stats");
    pf2c_jit_figures figures = {figure(&of, "code_region_size"), figure(&of, "yjit_alloc_size"), false};
    if (PF2C_RUBY_YJIT_COUNTS_FAILURES) {
        figures.is_full = has_stopped(figure(&of, "compilation_failure"), figures.code);
    } else {
        if (!limit) limit = limit_in_mib("--yjit-exec-mem-size=", PF2C_RUBY_YJIT_DEFAULT_MIB);
        /* It never passes its limit: if it has, the flag was missed. */
        figures.is_full = figures.code % MIB == 0 && figures.code / MIB == limit;
    }
    return figures;
}

pf2c_jit_figures pf2c_jits_read_zjit(void) {
    static int64_t limit;
    if (!limit) limit = limit_in_mib("--zjit-mem-size=", ZJIT_DEFAULT_MIB);
    statistics of = statistics_of("RubyVM::ZJIT", "stats");
    pf2c_jit_figures figures = {figure(&of, "code_region_bytes"), figure(&of, "zjit_alloc_bytes"), false};
    /* It stops before the page that would pass the limit. */
    figures.is_full = (figures.code + figures.data + MIB / 16) / MIB >= limit;
    return figures;
}
