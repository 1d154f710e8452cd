#include "engine/engine.h"

#include <math.h>

#include "core/base/fork.h"
#include "core/base/random.h"
#include "engine/drain/background.h"
#include "engine/live/live_threads.h"
#include "engine/os/fault_guard.h"
#include "engine/os/own_calls.h"
#include "engine/portable/choice.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/open_marks.h"
#include "engine/sources/table.h"
#include "engine/symbols/symbols.h"

struct pf2c_engine {
    pf2c_sampler *sampler;
    pf2c_drain *drain;
    pf2c_writer writer;
    pf2c_background background;
    bool has_begun_counting;
    bool keeps_sampler; /* a hook on libc was still using it at the stop, so it must not be freed */
};

static _Atomic(pf2c_engine *) current;
static bool has_job;
static uint64_t process_key;

static void free_engine(pf2c_engine *engine) {
    if (!engine) return;
    pf2c_drain_free(engine->drain);
    pf2c_writer_free(&engine->writer);
    if (!engine->keeps_sampler) pf2c_sampler_free(engine->sampler);
    pf2c_memory_free(engine);
}

static pf2c_recording *new_recording(const pf2c_engine_request *request) {
    if (!process_key) process_key = pf2c_random_id();
    pf2c_recording_settings settings = {.process_key = process_key,
                                        .ruby = request->ruby,
                                        .records_wall = request->settings.records_wall,
                                        .interval = llround(request->settings.interval_ms * 1000),
                                        .start = pf2c_clock_microseconds(pf2c_clock_now()),
                                        .labels = request->labels,
                                        .label_count = request->label_count};
    for (size_t at = 0; pf2c_sources[at]; at++) {
        if (pf2c_sources[at]->metrics) settings.source_metrics[at] = pf2c_sources[at]->metrics(&request->settings);
    }
    return pf2c_recording_new(&settings);
}

/* NULL when memory runs out. */
static pf2c_engine *new_engine(const pf2c_engine_request *request) {
    pf2c_engine *engine = pf2c_memory_zeroed(1, sizeof *engine);
    if (engine) engine->sampler = pf2c_sampler_new(&request->settings, request->vm_stack_bytes);
    if (engine && engine->sampler) {
        engine->sampler->recording = new_recording(request);
        engine->writer = (pf2c_writer){engine->sampler->recording, request->spool, request->gzip,
                                       pf2c_title_rule_for(request->program, request->settings.command_line)};
        if (engine->writer.recording) engine->drain = pf2c_drain_new(engine->sampler, request->stdlib_directory);
        engine->background = (pf2c_background){engine->sampler, engine->drain, &engine->writer};
        if (engine->drain) return engine;
    }
    free_engine(engine);
    return NULL;
}

/* Under the recording lock, once no tick and no hook can be under way. */
static void detach(pf2c_engine *engine, bool is_child) {
    pf2c_threads_clear(is_child);
    pf2c_drain_attach(NULL);
    engine->writer.before_cut = NULL;
    current = NULL;
}

static bool prepare_sources(const pf2c_settings *settings, pf2c_error *error) {
    for (const pf2c_sample_source *const *source = pf2c_sources; *source; source++) {
        if ((*source)->prepare && !(*source)->prepare(settings, error)) return false;
    }
    return true;
}

static void stop_sources(void) {
    for (uint32_t at = pf2c_sources_index(NULL); at-- > 0;) {
        if (pf2c_sources[at]->stop) pf2c_sources[at]->stop();
    }
}

static bool launch(pf2c_engine *engine, pf2c_error *error) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_choose_backend(engine->sampler);
    pf2c_drain_attach(engine->drain);
    engine->writer.before_cut = pf2c_drain_settle;
    bool launched =
        pf2c_native_threads_open(engine->sampler, error) && pf2c_background_start(&engine->background, error);
    if (launched) {
        current = engine;
    } else {
        pf2c_native_threads_close(false);
        detach(engine, false);
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return launched;
}

bool pf2c_engine_start(const pf2c_engine_request *request, pf2c_error *error) {
    if (current) return pf2c_error_set(error, "the profiler is already running");
    if (!has_job) return pf2c_error_set(error, "other extensions have taken all of Ruby's postponed jobs");
    pf2c_gvl_hooks_prepare(&request->settings);
    pf2c_fault_guard_install();
    if (request->settings.native && pf2c_vm.can_unwind) {
        pf2c_symbols_prepare();
        pf2c_modules_refresh();
    }

    pf2c_engine *engine = NULL;
    bool started = prepare_sources(&request->settings, error) &&
                   ((engine = new_engine(request)) || pf2c_error_no_memory(error)) &&
                   (!request->truncates || pf2c_spool_truncate(request->spool, error)) && launch(engine, error);
    if (!started) {
        stop_sources();
        free_engine(engine);
        pf2c_fault_guard_remove();
        return false;
    }
    pf2c_spool_set_busy(request->spool, true);
    pf2c_is_sampling = true;
    if (request->settings.native && !pf2c_vm.can_unwind)
        pf2c_sampler_add_notice("Native frames are not available on this processor or this build of Ruby.");
    return true;
}

bool pf2c_engine_is_running(void) {
    return current != NULL;
}

static void refresh_sources(bool wants_result) {
    for (const pf2c_sample_source *const *source = pf2c_sources; *source && current; source++) {
        if ((*source)->refresh) (*source)->refresh(wants_result);
    }
}

static void poll_sources(void) {
    PF2C_CALL_SOURCES(poll, true);
}

void pf2c_engine_begin_counting(void) {
    refresh_sources(false);
    /* Two threads that race to start and stop may both come here. */
    pf2c_engine *engine = current;
    if (!engine || engine->has_begun_counting) return;
    engine->has_begun_counting = true;
    PF2C_CALL_SOURCES(start, engine->sampler);
    pf2c_counted_open();
}

void pf2c_engine_refresh(void) {
    refresh_sources(true);
}

void pf2c_engine_end_counting(void) {
    if (!current || !pf2c_counted_is_open()) return;
    poll_sources();
    current->keeps_sampler |= !pf2c_counted_close(false);
}

/* Brings the recording up to this moment. */
static void catch_up(void) {
    poll_sources();
    pf2c_drain_catch_up(true);
    pf2c_writer_digest_sources(&current->writer);
}

bool pf2c_engine_snapshot(pf2c_buffer *unwritten) {
    catch_up();
    pf2c_writer_cut(&current->writer, false);
    return pf2c_writer_copy_unwritten(&current->writer, unwritten);
}

uint64_t pf2c_engine_open_window(void) {
    /* Opening may start the tables afresh, and a record in the ring may refer to a stack in the old ones. */
    poll_sources();
    pf2c_gvl_hooks_end_stretch();
    pf2c_drain_catch_up(false);
    uint64_t id = pf2c_writer_open_window(&current->writer);
    /* Again, so that the window has its own first reading of RSS, the heap's size and the other counters. */
    poll_sources();
    pf2c_gvl_hooks_begin_stretch();
    return id;
}

bool pf2c_engine_close_window(uint64_t id, pf2c_buffer *chunks) {
    pf2c_gvl_hooks_end_stretch();
    catch_up();
    return pf2c_writer_close_window(&current->writer, id, chunks);
}

pf2c_engine *pf2c_engine_stop(void) {
    pf2c_engine *engine = current;
    pf2c_engine_end_counting();
    poll_sources();
    stop_sources();
    pf2c_is_sampling = false;
    pf2c_gvl_hooks_settle(engine->sampler);
    pf2c_native_threads_close(false);
    pf2c_drain_catch_up(true);

    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_drain_settle();
    detach(engine, false);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_os_wake(&engine->sampler->wakeup);
    pf2c_fault_guard_remove();
    return engine;
}

bool pf2c_engine_await(pf2c_engine *engine, int64_t timeout) {
    return pf2c_background_join(&engine->background, timeout);
}

bool pf2c_engine_finish(pf2c_engine *engine, pf2c_buffer *unwritten, pf2c_error *error) {
    if (!pf2c_engine_await(engine, 0)) {
        pthread_detach(engine->background.thread);
        pf2c_writer_copy_without_file(&engine->writer, unwritten);
        pf2c_error_set(error, "%s: the disk does not answer", pf2c_spool_name(engine->writer.spool));
        pf2c_loss_report(&engine->writer.spool->listener, 0, error->message);
        return false;
    }
    pf2c_writer_copy_unwritten(&engine->writer, unwritten);
    error->message[0] = '\0';
    if (!engine->background.has_saved) *error = engine->writer.error;
    pf2c_spool_set_busy(engine->writer.spool, false);
    free_engine(engine);
    return true;
}

/* Ends the sampling without calling Ruby, and without saving what is left. Under the recording lock. */
static void abandon(pf2c_engine *engine, bool is_child) {
    pf2c_is_sampling = false;
    pf2c_native_threads_close(is_child);
    detach(engine, is_child);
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

/* The child's copy of the recording is the parent's to write, so the child frees it. Ruby then starts a new one. */
static void after_fork_in_child(void) {
    pf2c_engine *engine = current;
    PF2C_CALL_SOURCES(after_fork_in_child);
    pf2c_unlock(PF2C_LOCK_REGISTRY);
    pf2c_counted_close(true);
    if (engine) abandon(engine, true);
    pf2c_gvl_hooks_forget();
    pf2c_live_threads_forget();
    pf2c_open_marks_disown();
    free_engine(engine);
    process_key = 0;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_own_calls_end();
}

static void run_job(void) {
    if (pf2c_vm.is_unknown) pf2c_gvl_hooks_take_deferred_stack();
    pf2c_drain_in_job();
    /* A background thread that has no core, or waits for the disk, cannot empty the tables. With Ractors the job may
     * run beside a stop, which frees the writer. */
    if (current && pf2c_is_sampling && !pf2c_vm.has_ractors) {
        pf2c_own_calls_begin();
        pf2c_writer_cut_if_full(&current->writer);
        pf2c_own_calls_end();
    }
    pf2c_sources_on_job();
}

static void mark(void) {
    pf2c_drain_mark();
    pf2c_live_threads_mark();
    PF2C_CALL_SOURCES(mark);
}

static void compact(void) {
    PF2C_CALL_SOURCES(compact);
}

/* As a rule the recording has been stopped and saved by now. If not, the background thread writes what it has. */
static void tear_down(void) {
    if (!current) return;
    pf2c_counted_close(false);
    pf2c_lock(PF2C_LOCK_RECORDING);
    abandon(current, false);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

void pf2c_engine_init(void) {
    pf2c_title_init();
    pf2c_sources = pf2c_source_table;
    has_job = pf2c_vm_init(&(pf2c_vm_callbacks){run_job, mark, compact, tear_down});
    PF2C_CALL_SOURCES(init);
    pf2c_fork_watch(PF2C_LOCK_RECORDING, (pf2c_fork_steps){before_fork, after_fork_in_parent, after_fork_in_child});
}
