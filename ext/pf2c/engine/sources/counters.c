#include "engine/sources/counters.h"

#include <ruby/version.h>

#include "core/base/vector.h"
#include "engine/sampler/sampler.h"

static const char *const key_names[PF2C_LEVEL_COUNT] = {
    [PF2C_LEVEL_HEAP_SLOTS] = "heap_available_slots", [PF2C_LEVEL_LIVE_SLOTS] = "heap_live_slots",
    [PF2C_LEVEL_MINOR_GCS] = "minor_gc_count",        [PF2C_LEVEL_MAJOR_GCS] = "major_gc_count",
    [PF2C_LEVEL_YJIT_CODE] = "code_region_size",      [PF2C_LEVEL_YJIT_MEMORY] = "yjit_alloc_size",
    [PF2C_LEVEL_ZJIT_CODE] = "code_region_bytes",     [PF2C_LEVEL_ZJIT_MEMORY] = "zjit_alloc_bytes"};

static VALUE keys[PF2C_LEVEL_COUNT];
static _Atomic int64_t latest[PF2C_LEVEL_COUNT];
static bool has_heap_figures;

/* Asking for a figure that a collector lacks would raise. */
static void learn_keys(void) {
    VALUE figures = rb_hash_new();
    rb_gc_stat(figures);
    has_heap_figures = true;
    for (int level = 0; level < PF2C_LEVEL_COUNT; level++) {
        keys[level] = ID2SYM(rb_intern(key_names[level]));
        rb_gc_register_mark_object(keys[level]);
        if (level < PF2C_LEVEL_YJIT_CODE) has_heap_figures &= RB_FIXNUM_P(rb_hash_lookup(figures, keys[level]));
    }
}

void pf2c_levels_read_heap(void) {
    if (!keys[0]) learn_keys();
    for (int level = 0; has_heap_figures && level < PF2C_LEVEL_YJIT_CODE; level++)
        latest[level] = (int64_t)rb_gc_stat(keys[level]);
}

static void read_jit(const char *module, const char *method, pf2c_level first) {
    VALUE jit = rb_path2class(module);
    /* Ruby 3.3 can only give all of its figures at once. */
    VALUE all = RUBY_API_VERSION_CODE < 30400 ? rb_funcallv(jit, rb_intern(method), 0, NULL) : Qnil;
    for (pf2c_level level = first; level <= first + 1; level++) {
        VALUE bytes = RB_TYPE_P(all, T_HASH)          ? rb_hash_lookup(all, keys[level])
                      : RUBY_API_VERSION_CODE < 30400 ? Qnil
                                                      : rb_funcallv(jit, rb_intern(method), 1, &keys[level]);
        if (RB_FIXNUM_P(bytes)) latest[level] = RB_FIX2LONG(bytes);
    }
}

void pf2c_levels_read_jits(void) {
    if (!keys[0]) learn_keys();
    if (pf2c_engine.yjit_is_on) read_jit("RubyVM::YJIT", "runtime_stats", PF2C_LEVEL_YJIT_CODE);
    if (pf2c_engine.zjit_is_on) read_jit("RubyVM::ZJIT", "stats", PF2C_LEVEL_ZJIT_CODE);
}

int64_t pf2c_levels_latest(pf2c_level level) {
    return latest[level];
}
