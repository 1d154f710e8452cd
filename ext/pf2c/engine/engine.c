#include "engine/engine.h"

#include "core/base/fork.h"
#include "engine/guest.h"
#include "engine/live/live_threads.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/open_marks.h"
#include "engine/sources/table.h"

/* The program's. It is the active one, unless the toggle signal has halted it while no Ruby could run. */
static _Atomic(pf2c_engine *) own;
static bool has_job;

bool pf2c_engine_start(const pf2c_engine_request *request, pf2c_error *error) {
    if (own) return pf2c_error_set(error, "the profiler is already running");
    if (!has_job) return pf2c_error_set(error, "other extensions have taken all of Ruby's postponed jobs");
    pf2c_gvl_hooks_install();
    pf2c_lock(PF2C_LOCK_ENGINE);
    pf2c_guest_stop(true);
    pf2c_native_threads_avoid_blocked_signals();
    own = pf2c_lifecycle_launch(request, false, error);
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return own != NULL;
}

bool pf2c_engine_is_running(void) {
    return own != NULL;
}

/* Takes the engine lock. Gives the program's engine if that is sampling. */
static pf2c_engine *lock_own(void) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    return own == pf2c_active_engine ? own : NULL;
}

void pf2c_engine_begin_counting(void) {
    if (own) pf2c_sources_refresh(false);
    if (lock_own()) pf2c_lifecycle_begin_counting(own);
    pf2c_unlock(PF2C_LOCK_ENGINE);
}

void pf2c_engine_refresh(void) {
    if (own) pf2c_sources_refresh(true);
}

void pf2c_engine_end_counting(void) {
    if (lock_own()) pf2c_lifecycle_end_counting(own, true);
    pf2c_unlock(PF2C_LOCK_ENGINE);
}

bool pf2c_engine_snapshot(pf2c_buffer *unwritten) {
    if (lock_own()) {
        pf2c_lifecycle_catch_up(own, true);
        pf2c_writer_cut(&own->writer, false);
    }
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return pf2c_writer_copy_unwritten(&own->writer, unwritten);
}

uint64_t pf2c_engine_open_window(void) {
    uint64_t id = 0;
    if (lock_own()) {
        /* Opening may start the tables afresh, and a record in the ring may refer to a stack in the old ones. */
        PF2C_CALL_SOURCES(poll, true);
        pf2c_gvl_hooks_end_stretch();
        pf2c_drain_catch_up(false);
        id = pf2c_writer_open_window(&own->writer);
        /* Again, so that the window has its own first reading of RSS, the heap's size and the other counters. */
        PF2C_CALL_SOURCES(poll, true);
        pf2c_gvl_hooks_begin_stretch();
    }
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return id;
}

bool pf2c_engine_close_window(uint64_t id, pf2c_buffer *chunks) {
    bool is_kept = false;
    if (lock_own()) {
        pf2c_gvl_hooks_end_stretch();
        pf2c_lifecycle_catch_up(own, true);
        is_kept = pf2c_writer_close_window(&own->writer, id, chunks);
    }
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return is_kept;
}

pf2c_engine *pf2c_engine_stop(void) {
    pf2c_engine *engine = own;
    if (lock_own()) pf2c_lifecycle_halt(engine, true);
    own = NULL;
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return engine;
}

bool pf2c_engine_await(pf2c_engine *engine, int64_t timeout) {
    return pf2c_background_join(&engine->background, timeout);
}

/* Other libraries' fork handlers may call malloc while these locks are held. Such calls must not be recorded. */
static void before_fork(void) {
    pf2c_own_calls_begin();
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_lock(PF2C_LOCK_REGISTRY);
    PF2C_CALL_SOURCES(before_fork);
}

static void after_fork_in_parent(void) {
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_own_calls_end();
}

/* The child's copy of the recording is the parent's to write, so the child frees it. Ruby then starts a new one. A
 * fork does not wait for the engine lock, so an engine that was being made or freed just then stays in memory. */
static void after_fork_in_child(void) {
    pf2c_engine *engine = pf2c_active_engine;
    pf2c_reset_lock(PF2C_LOCK_ENGINE);
    PF2C_CALL_SOURCES(after_fork_in_child);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    pf2c_counted_close(true);
    if (engine) pf2c_lifecycle_abandon(engine, true);
    pf2c_gvl_hooks_forget();
    pf2c_live_threads_forget();
    pf2c_open_marks_disown();
    pf2c_writer_forget_streams();
    pf2c_guest_forget(engine);
    if (own == engine) pf2c_lifecycle_free(engine);
    own = NULL;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_own_calls_end();
}

/* A background thread that has no core, or waits for the disk, cannot empty the tables. */
static void cut_if_full(void) {
    if (!pf2c_try_lock(PF2C_LOCK_ENGINE, 0)) return;
    pf2c_own_calls_begin();
    if (pf2c_active_engine) pf2c_writer_cut_if_full(&pf2c_active_engine->writer);
    pf2c_own_calls_end();
    pf2c_unlock(PF2C_LOCK_ENGINE);
}

static void run_job(void) {
    if (pf2c_vm.is_unknown) pf2c_gvl_hooks_take_deferred_stack();
    pf2c_drain_in_job();
    cut_if_full();
    pf2c_guest_on_job();
    pf2c_sources_on_job();
}

static void mark(void) {
    pf2c_drain_mark();
    pf2c_live_threads_mark();
    pf2c_guest_on_mark();
    PF2C_CALL_SOURCES(mark);
}

static void compact(void) {
    PF2C_CALL_SOURCES(compact);
}

/* As a rule the recording has been stopped and saved by now. If not, the background thread writes what it has. */
static void tear_down(void) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    if (pf2c_active_engine) {
        pf2c_counted_close(false);
        pf2c_lock(PF2C_LOCK_RECORDING);
        pf2c_lifecycle_abandon(pf2c_active_engine, false);
        pf2c_unlock(PF2C_LOCK_RECORDING);
    }
    own = NULL;
    pf2c_guest_bar();
    pf2c_unlock(PF2C_LOCK_ENGINE);
}

void pf2c_engine_init(void) {
    pf2c_title_init();
    pf2c_sources = pf2c_source_table;
    has_job = pf2c_vm_init(&(pf2c_vm_callbacks){run_job, mark, compact, tear_down});
    PF2C_CALL_SOURCES(init);
    pf2c_fork_watch(PF2C_LOCK_RECORDING, (pf2c_fork_steps){before_fork, after_fork_in_parent, after_fork_in_child});
}
