#include "engine/lifecycle.h"

#include <math.h>
#include <unistd.h>

#include "core/base/random.h"
#include "engine/os/own_calls.h"
#include "engine/portable/choice.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/source.h"
#include "engine/symbols/symbols.h"

_Atomic(pf2c_engine *) pf2c_active_engine;

static bool are_sources_on;

/* The same for all the recordings of one process. */
static uint64_t process_key(void) {
    static uint64_t key;
    static pid_t keyed;
    if (keyed != getpid()) key = pf2c_random_id();
    keyed = getpid();
    return key;
}

void pf2c_lifecycle_free(pf2c_engine *engine) {
    if (!engine) return;
    pf2c_drain_free(engine->drain);
    pf2c_writer_free(&engine->writer);
    if (!engine->keeps_sampler) pf2c_sampler_free(engine->sampler);
    pf2c_memory_free(engine);
}

static pf2c_recording *new_recording(const pf2c_engine_request *request) {
    pf2c_recording_settings settings = {.process_key = process_key(),
                                        .ruby = request->process.ruby,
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
    const pf2c_process_facts *process = &request->process;
    pf2c_engine *engine = pf2c_memory_zeroed(1, sizeof *engine);
    if (engine) engine->sampler = pf2c_sampler_new(&request->settings, process->vm_stack_bytes);
    if (engine && engine->sampler) {
        engine->asked = request->asked;
        engine->sampler->main_thread = process->main_thread;
        engine->sampler->recording = new_recording(request);
        engine->writer = (pf2c_writer){engine->sampler->recording, request->spool, request->gzip,
                                       pf2c_title_rule_for(process->program, request->settings.command_line)};
        if (engine->writer.recording) engine->drain = pf2c_drain_new(engine->sampler, process->stdlib_directory);
        engine->background = (pf2c_background){engine->sampler, engine->drain, &engine->writer};
        if (engine->drain) return engine;
    }
    pf2c_lifecycle_free(engine);
    return NULL;
}

static void stop_sources(void) {
    for (uint32_t at = pf2c_sources_index(NULL); at-- > 0;) {
        if (pf2c_sources[at]->stop) pf2c_sources[at]->stop();
    }
    are_sources_on = false;
}

void pf2c_lifecycle_stop_stray_sources(void) {
    const pf2c_engine *engine = pf2c_active_engine;
    if (are_sources_on && !(engine && engine->has_sources)) stop_sources();
}

typedef struct {
    const pf2c_settings *settings;
    pf2c_error *error;
    bool is_refused;
} preparation;

static void prepare_each(void *argument) {
    preparation *work = argument;
    for (const pf2c_sample_source *const *source = pf2c_sources; *source && !work->is_refused; source++)
        work->is_refused = (*source)->prepare && !(*source)->prepare(work->settings, work->error);
}

static bool prepare_sources(const pf2c_settings *settings, pf2c_error *error) {
    pf2c_lifecycle_stop_stray_sources();
    are_sources_on = true;
    preparation work = {settings, error};
    return pf2c_vm_protect(prepare_each, &work) ? !work.is_refused : pf2c_error_no_memory(error);
}

bool pf2c_lifecycle_prepare_sources(pf2c_engine *engine, pf2c_error *error) {
    engine->has_sources = prepare_sources(&engine->sampler->settings, error);
    pf2c_lifecycle_stop_stray_sources();
    return engine->has_sources;
}

/* Under the recording lock, once no tick and no hook can be under way. */
static void detach(pf2c_engine *engine, bool is_child) {
    pf2c_threads_clear(is_child);
    pf2c_drain_attach(NULL);
    pf2c_drain_set_guard(false); /* if it has to stay, it only passes faults on */
    engine->writer.before_cut = NULL;
    pf2c_active_engine = NULL;
}

static bool attach(pf2c_engine *engine, pf2c_error *error) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_choose_backend(engine->sampler);
    pf2c_drain_attach(engine->drain);
    pf2c_drain_set_guard(true); /* or the background thread does, after the collection */
    engine->writer.before_cut = pf2c_drain_settle;
    bool is_attached =
        pf2c_native_threads_open(engine->sampler, error) && pf2c_background_start(&engine->background, error);
    if (is_attached) {
        pf2c_active_engine = engine;
        pf2c_is_sampling = true;
    } else {
        pf2c_native_threads_close(false);
        detach(engine, false);
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return is_attached;
}

pf2c_engine *pf2c_lifecycle_launch(const pf2c_engine_request *request, bool is_guest, pf2c_error *error) {
    pf2c_gvl_hooks_prepare(&request->settings);
    if (request->settings.native && pf2c_vm.can_unwind) {
        pf2c_symbols_prepare();
        pf2c_modules_refresh();
    }
    PF2C_CALL_SOURCES(reset);
    pf2c_sources_await_job = is_guest;

    pf2c_engine *engine = NULL;
    bool is_ready = (is_guest || prepare_sources(&request->settings, error)) &&
                    ((engine = new_engine(request)) || pf2c_error_no_memory(error));
    if (engine) {
        engine->is_guest = is_guest;
        engine->has_sources = !is_guest;
    }
    if (!is_ready || (request->truncates && !pf2c_spool_truncate(request->spool, error)) || !attach(engine, error)) {
        if (!is_guest) stop_sources();
        pf2c_lifecycle_free(engine);
        return NULL;
    }
    if (request->spool) pf2c_spool_set_busy(request->spool, true);
    if (request->settings.native && !pf2c_vm.can_unwind)
        pf2c_sampler_add_notice("Native frames are not available on this processor or this build of Ruby.");
    return engine;
}

static void start_each(void *sampler) {
    PF2C_CALL_SOURCES(start, sampler);
}

void pf2c_lifecycle_begin_counting(pf2c_engine *engine) {
    /* Two threads that race to start and stop may both come here. */
    if (!engine->has_sources || engine->has_begun_counting) return;
    engine->has_begun_counting = true;
    unsigned own_calls_depth = pf2c_own_calls_depth;
    if (!pf2c_vm_protect(start_each, engine->sampler)) {
        pf2c_own_calls_depth = own_calls_depth;
        pf2c_sampler_add_notice("Memory ran out as the recording began, so metrics other than time may be empty.");
    }
    pf2c_counted_open();
}

static void poll_sources(const pf2c_engine *engine, bool has_gvl) {
    PF2C_CALL_SOURCES(poll, has_gvl && engine->has_sources);
}

void pf2c_lifecycle_end_counting(pf2c_engine *engine, bool has_gvl) {
    if (!pf2c_counted_is_open()) return;
    poll_sources(engine, has_gvl);
    engine->keeps_sampler |= !pf2c_counted_close(false);
}

void pf2c_lifecycle_catch_up(pf2c_engine *engine, bool has_gvl) {
    poll_sources(engine, has_gvl);
    if (has_gvl) pf2c_drain_catch_up(true);
    if (!has_gvl) pf2c_drain_catch_up_without_gvl(true);
    pf2c_writer_digest_sources(&engine->writer);
}

void pf2c_lifecycle_halt(pf2c_engine *engine, bool has_gvl) {
    pf2c_lifecycle_end_counting(engine, has_gvl);
    poll_sources(engine, has_gvl);
    if (has_gvl && are_sources_on) stop_sources();
    /* Only the hooks keep another thread's stack still, so without the GVL the waits are recorded while those run. */
    if (!has_gvl) pf2c_drain_catch_up_without_gvl(true);
    pf2c_is_sampling = false;
    pf2c_gvl_hooks_settle(engine->sampler, has_gvl ? pf2c_vm_current_thread() : engine->sampler->main_thread);
    pf2c_native_threads_close(false);
    if (has_gvl) pf2c_drain_catch_up(true);
    if (!has_gvl && !pf2c_drain_catch_up_without_gvl(false))
        pf2c_sampler_add_notice("The recording ended during a long collection, and its last samples are missing.");
    pf2c_writer_cut_for_streams(&engine->writer);

    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_drain_settle();
    detach(engine, false);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_os_wake(&engine->sampler->wakeup);
    pf2c_sources_await_job = are_sources_on;
}

void pf2c_lifecycle_abandon(pf2c_engine *engine, bool is_child) {
    pf2c_is_sampling = false;
    pf2c_native_threads_close(is_child);
    detach(engine, is_child);
    pf2c_sources_await_job = is_child && are_sources_on;
}

bool pf2c_lifecycle_finish(pf2c_engine *engine, pf2c_buffer *unwritten, pf2c_error *error) {
    pf2c_spool *spool = engine->writer.spool;
    error->message[0] = '\0';
    if (!pf2c_background_join(&engine->background, 0)) {
        pthread_detach(engine->background.thread);
        if (!spool) return false;
        pf2c_writer_copy_without_file(&engine->writer, unwritten);
        pf2c_error_set(error, "%s: the disk does not answer", pf2c_spool_name(spool));
        pf2c_loss_report(&spool->listener, 0, error->message);
        return false;
    }
    pf2c_writer_copy_unwritten(&engine->writer, unwritten);
    if (!engine->background.has_saved) *error = engine->writer.error;
    if (spool) pf2c_spool_set_busy(spool, false);
    pf2c_lifecycle_free(engine);
    return true;
}
