/* The counters: the process's memory, and the figures of the GC and the JITs. The VM's are read where that is safe, and
 * kept for the background thread to record. */
#include <ruby.h>

#include "core/profile/metrics.h"
#include "core/profile/stat_names.h"
#include "engine/cruby/jits.h"
#include "engine/drain/stats.h"
#include "engine/sampler/source.h"

enum { RSS, OWN_MEMORY, YJIT_CODE, YJIT_MEMORY, ZJIT_CODE, ZJIT_MEMORY, JIT_FULL, FIRST_OF_GC };
enum { HEAP_SLOTS = FIRST_OF_GC, LIVE_SLOTS, MINOR_GCS, MAJOR_GCS, COUNTERS };
enum { SMALLEST_CHANGE_BYTES = 64 * 1024, UNREAD = -1 };
static const int64_t SHORTEST_PERIOD = 50 * PF2C_MILLISECOND;
static const int64_t JIT_PERIOD = PF2C_SECOND;

/* Those before JIT_FULL are in bytes. */
static const struct {
    const char *name;
    const char *key; /* in GC.stat */
} counters[COUNTERS] = {
    {PF2C_COUNTER_RSS},
    {PF2C_COUNTER_OWN_MEMORY},
    {PF2C_COUNTER_YJIT_CODE},
    {PF2C_COUNTER_YJIT_MEMORY},
    {PF2C_COUNTER_ZJIT_CODE},
    {PF2C_COUNTER_ZJIT_MEMORY},
    {PF2C_COUNTER_JIT_FULL},
    {PF2C_COUNTER_HEAP_SLOTS, "heap_available_slots"},
    {PF2C_COUNTER_LIVE_SLOTS, "total_allocated_objects"}, /* less those freed */
    {PF2C_COUNTER_MINOR_GCS, "minor_gc_count"},
    {PF2C_COUNTER_MAJOR_GCS, "major_gc_count"},
};

static VALUE keys[COUNTERS];
static VALUE freed_key;
static bool has_gc_figures;
static bool has_yjit;
static _Atomic int64_t latest[COUNTERS];

/* Under the recording lock. */
static struct {
    uint32_t generation; /* of the recording: each starts with every counter */
    int64_t values[COUNTERS];
    int64_t time;
    uint64_t ring_head;
    int64_t next_jit_reading;
} recorded;

/* Asking for a figure that this GC lacks would raise. */
static void learn_keys(void) {
    VALUE figures = rb_hash_new();
    rb_gc_stat(figures);
    freed_key = ID2SYM(rb_intern("total_freed_objects"));
    has_gc_figures = RB_FIXNUM_P(rb_hash_lookup(figures, freed_key));
    for (int at = FIRST_OF_GC; at < COUNTERS; at++) {
        keys[at] = ID2SYM(rb_intern(counters[at].key));
        rb_gc_register_mark_object(keys[at]);
        has_gc_figures &= RB_FIXNUM_P(rb_hash_lookup(figures, keys[at]));
    }
}

/* It runs in the GC's hook, so it asks only for figures that cannot fall below zero. heap_live_slots can, while Ractors
 * have yet to report their objects: it then wraps round, and Ruby 3.4 aborts as it makes a Bignum of it. */
static void read_gc(void) {
    for (int at = FIRST_OF_GC; has_gc_figures && at < COUNTERS; at++) {
        int64_t value = (int64_t)rb_gc_stat(keys[at]) - (at == LIVE_SLOTS ? (int64_t)rb_gc_stat(freed_key) : 0);
        if (value >= 0) latest[at] = value;
    }
}

static void note_jit(pf2c_jit_figures figures, int first) {
    latest[first] = figures.code;
    latest[first + 1] = figures.data;
    latest[JIT_FULL] = figures.is_full;
}

static void record_if_changed(pf2c_profile *profile, int at) {
    int64_t value = latest[at], before = recorded.values[at];
    bool is_bytes = at < JIT_FULL;
    bool has_changed = before < 0 || llabs(value - before) >= (is_bytes ? SMALLEST_CHANGE_BYTES : 1);
    bool is_absent = value == UNREAD || (value == 0 && (is_bytes || (at == JIT_FULL && before <= 0)));
    if (!has_changed || is_absent) return;
    pf2c_counter counter = {.time = pf2c_clock_microseconds(recorded.time), .value = value};
    counter.name = pf2c_profile_intern_text(profile, counters[at].name);
    counter.unit = pf2c_profile_intern_text(profile, is_bytes ? PF2C_UNIT_BYTES : PF2C_UNIT_COUNT);
    pf2c_profile_add_counter(profile, counter);
    recorded.values[at] = value;
}

static void record(pf2c_sampler *sampler) {
    pf2c_recording *recording = sampler->recording;
    recorded.time = pf2c_clock_now();
    recorded.ring_head = pf2c_ring_head(&sampler->ring);
    if (pf2c_recording_is_backed_up(recording)) return;
    latest[OWN_MEMORY] = pf2c_stats_measure_memory(sampler);
    for (int at = 0; at < COUNTERS; at++) {
        if (recorded.generation != recording->generation) recorded.values[at] = -1;
        record_if_changed(&recording->profile, at);
    }
    if (!has_yjit && recorded.generation != recording->generation)
        pf2c_profile_add_stat(&recording->profile, 0, PF2C_STAT_LACKS_JIT, 1);
    recorded.generation = recording->generation;
    if (recorded.time < recorded.next_jit_reading) return;
    if (recorded.next_jit_reading && pf2c_vm_has_jit()) pf2c_sources_request_refresh_on_waking();
    recorded.next_jit_reading = recorded.time + JIT_PERIOD;
}

/* A process that has made no sample since the last reading is idle, and its counters are too. */
static bool is_due(void) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_sampler *sampler = pf2c_current_sampler;
    bool is_busy = sampler && pf2c_ring_head(&sampler->ring) != recorded.ring_head;
    bool is_due = is_busy && pf2c_clock_now() - recorded.time >= SHORTEST_PERIOD;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return is_due;
}

static void poll(bool has_gvl) {
    if (!has_gvl && !is_due()) return;
    if (has_gvl) read_gc();
    latest[RSS] = pf2c_os_resident_bytes();
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (pf2c_current_sampler) record(pf2c_current_sampler);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static void init(void) {
    has_yjit = pf2c_jits_have_yjit();
}

static void reset(void) {
    for (int at = 0; at < COUNTERS; at++) latest[at] = UNREAD;
    pf2c_lock(PF2C_LOCK_RECORDING);
    memset(&recorded, 0, sizeof recorded);
    recorded.ring_head = UINT64_MAX;
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static bool prepare(const pf2c_settings *settings, pf2c_error *error) {
    if (!freed_key) learn_keys();
    read_gc();
    return true;
}

static void start(pf2c_sampler *sampler) {
    poll(true);
}

static void refresh(bool wants_result) {
    if (!pf2c_vm_may_call_methods()) return;
    if (pf2c_vm.yjit_is_on) note_jit(pf2c_jits_read_yjit(), YJIT_CODE);
    if (pf2c_vm.zjit_is_on) note_jit(pf2c_jits_read_zjit(), ZJIT_CODE);
}

static void on_gc(pf2c_gc_event event) {
    if (event == PF2C_GC_END_SWEEP && pf2c_is_sampling) read_gc();
}

const pf2c_sample_source pf2c_counters_source = {
    .init = init, .reset = reset, .prepare = prepare, .start = start, .poll = poll, .refresh = refresh, .on_gc = on_gc};
