#include "engine/sources/counting.h"

#include "engine/cruby/heap.h"
#include "engine/engine.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/threads.h"
#include "engine/sources/gc.h"
#include "engine/sources/libc_calls.h"
#include "engine/sources/objects.h"
#include "engine/sources/retention.h"
#include "engine/sources/upkeep.h"

/* Whoever asks for samples this close together wants every one, more than speed. */
enum { DENSE_OBJECTS = 100, DENSE_BYTES = 16384 };
enum { FEW_OBJECTS = 1000 };

static pf2c_counting_settings wanted;
static bool has_begun;
static bool awaits_exit;
static int64_t objects_at_exit;

bool pf2c_counting_prepare(pf2c_counting_settings settings, pf2c_error *error) {
    if (settings.retains && !pf2c_heap_internals_probe())
        return pf2c_error_set(error, "retained does not work with this Ruby's garbage collector");
    /* A forked child still has its parent's. */
    pf2c_amounts_count(false);
    pf2c_allocations_stop();
    pf2c_retention_forget();
    wanted = settings;
    has_begun = false;
    objects_at_exit = 0;
    pf2c_engine.waits_for_room = (settings.allocation_interval && settings.allocation_interval < DENSE_OBJECTS) ||
                                 (settings.malloc_interval && settings.malloc_interval < DENSE_BYTES);
    return true;
}

static bool finds_what_is_live(void) {
    return wanted.retains || wanted.malloc_interval;
}

/* A recording that is left running stops after the other threads have been killed, and have let go of their objects. */
static void collect_at_exit(VALUE unused) {
    awaits_exit = false;
    if (!pf2c_engine.active) return;
    pf2c_counting_collect();
    objects_at_exit = pf2c_allocations_made();
}

void pf2c_counting_begin(void) {
    /* Two threads that race to start and stop may both come here. */
    if (has_begun) return;
    has_begun = true;
    if (finds_what_is_live() && !awaits_exit) rb_set_end_proc(collect_at_exit, Qnil);
    awaits_exit |= finds_what_is_live();
    bool hooks_libc = wanted.malloc_interval || wanted.io;
    if (hooks_libc && !pf2c_engine.only_listed) pf2c_threads_add_native();
    pf2c_error error;
    if (hooks_libc && !pf2c_libc_calls_start((pf2c_libc_settings){(double)wanted.malloc_interval, wanted.io}, &error)) {
        pf2c_libc_calls_stop();
        pf2c_error notice;
        pf2c_error_set(&notice, "Calls of malloc and I/O were not recorded: %s.", error.message);
        pf2c_session_add_notice(notice.message);
    }
    if (wanted.allocation_interval) pf2c_allocations_start(wanted.allocation_interval, wanted.retains);
    if (pf2c_allocations_are_paused()) pf2c_upkeep_revive_hooks();
    pf2c_amounts_count(true);
}

void pf2c_counting_collect(void) {
    bool has_just_collected = objects_at_exit && pf2c_allocations_made() - objects_at_exit < FEW_OBJECTS;
    if (!finds_what_is_live() || has_just_collected) return;
    /* The VM drops every hook as it exits. */
    pf2c_gc_hooks_install();
    rb_funcallv(rb_mGC, rb_intern("start"), 0, NULL);
}

void pf2c_counting_catch_up(void) {
    pf2c_allocations_account_for_unseen();
    pf2c_libc_calls_catch_up();
}

void pf2c_counting_end(void) {
    pf2c_counting_catch_up();
    pf2c_allocations_stop();
    pf2c_amounts_count(false);
}

void pf2c_counting_stop(void) {
    pf2c_counting_end();
    pf2c_libc_calls_stop();
}
