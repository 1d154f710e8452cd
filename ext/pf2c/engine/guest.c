#include "engine/guest.h"

#include <string.h>

#include "engine/adoption.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/native_threads.h"
#include "engine/sampler/source.h"

static const int64_t LONGEST_SAVE = 2 * PF2C_SECOND;
static const int64_t LONGEST_WAIT_FOR_JOB = 100 * PF2C_MILLISECOND;
static const int64_t LONGEST_REFRESH = 5 * PF2C_SECOND;

typedef enum { NOT_WANTED, WANTED, UNDER_WAY } refresh_state;

static pf2c_process_facts facts;
static const char *full_program;
static bool is_barred = true;
static _Atomic refresh_state refresh;

/* A fork or a failed exec tells the same texts again, so each is copied once. */
static bool keep(const char **kept, const char *text) {
    if (!*kept) *kept = pf2c_memory_copy_text(text, strlen(text));
    return *kept != NULL;
}

void pf2c_guest_admit(const pf2c_process_facts *process, const char *program_in_full) {
    facts.main_thread = process->main_thread;
    facts.vm_stack_bytes = process->vm_stack_bytes;
    is_barred = !(keep(&facts.program, process->program) && keep(&full_program, program_in_full) &&
                  keep(&facts.ruby, process->ruby) && keep(&facts.stdlib_directory, process->stdlib_directory));
    pf2c_native_threads_avoid_blocked_signals();
}

void pf2c_guest_bar(void) {
    is_barred = true;
    pf2c_guest_stop(true);
}

const pf2c_process_facts *pf2c_guest_facts(void) {
    return is_barred ? NULL : &facts;
}

static void free_spool(pf2c_spool *spool) {
    if (spool) pf2c_spool_close(spool);
    pf2c_memory_free(spool);
}

/* Under a JIT the job throws the running method out of compiled code. So unless it `must` come at the next tick, it
 * waits for a thread to wake, or for a collection. */
static void ask_for_job(pf2c_engine *engine, bool must) {
    pf2c_sources_await_job = true;
    if (must || !pf2c_vm_has_jit()) engine->sampler->job = PF2C_JOB_NEEDED;
}

void pf2c_guest_plan_add_label(pf2c_guest_plan *plan, const char *text) {
    pf2c_buffer_append(&plan->label_texts, text, strlen(text) + 1);
    plan->text_count++;
}

static pf2c_engine *launch(const pf2c_guest_plan *plan, pf2c_spool *spool, bool gzip, pf2c_error *error) {
    const char **labels = plan->label_texts.failed ? NULL : pf2c_memory_zeroed(plan->text_count + 1, sizeof *labels);
    if (!labels) {
        pf2c_error_no_memory(error);
        return NULL;
    }
    const char *text = (const char *)plan->label_texts.bytes;
    for (size_t at = 0; at < plan->text_count; at++, text += strlen(text) + 1) labels[at] = text;
    pf2c_engine_request request = {plan->settings,       spool,      .gzip = gzip, facts, labels,
                                   plan->text_count / 2, plan->asked};
    if (plan->settings.command_line) request.process.program = full_program;
    pf2c_engine *engine = pf2c_lifecycle_launch(&request, true, error);
    pf2c_memory_free((void *)labels);
    return engine;
}

bool pf2c_guest_start(const pf2c_guest_plan *plan, pf2c_spool *spool, bool gzip, pf2c_error *error) {
    if (is_barred) pf2c_error_set(error, "the process is exiting");
    pf2c_engine *engine = is_barred ? NULL : launch(plan, spool, gzip, error);
    if (!engine) {
        free_spool(spool);
        return false;
    }
    pf2c_adopt_live_threads();
    const pf2c_settings *settings = &plan->settings;
    ask_for_job(engine, settings->allocations || settings->retained || settings->malloc || settings->io);
    return true;
}

void pf2c_guest_stop(bool has_gvl) {
    pf2c_engine *engine = pf2c_active_engine;
    if (!engine || !engine->is_guest) return;
    pf2c_spool *spool = engine->writer.spool;
    pf2c_lifecycle_halt(engine, has_gvl);
    pf2c_background_join(&engine->background, LONGEST_SAVE);
    pf2c_buffer unwritten = {0};
    if (pf2c_lifecycle_finish(engine, &unwritten, &(pf2c_error){0})) free_spool(spool);
    pf2c_buffer_free(&unwritten);
}

void pf2c_guest_forget(pf2c_engine *engine) {
    is_barred = true;
    refresh = NOT_WANTED;
    if (!engine || !engine->is_guest) return;
    free_spool(engine->writer.spool);
    pf2c_lifecycle_free(engine);
}

static void wait_while(refresh_state state, int64_t most) {
    for (int64_t deadline = pf2c_clock_now() + most; refresh == state && pf2c_clock_now() < deadline;)
        pf2c_clock_pause(PF2C_MILLISECOND);
}

void pf2c_guest_refresh(void) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    pf2c_engine *engine = pf2c_active_engine;
    if (engine && engine->has_sources && (engine->sampler->settings.retained || engine->sampler->settings.malloc)) {
        refresh = WANTED;
        ask_for_job(engine, true);
    }
    pf2c_unlock(PF2C_LOCK_ENGINE);
    wait_while(WANTED, LONGEST_WAIT_FOR_JOB);
    wait_while(UNDER_WAY, LONGEST_REFRESH);
    refresh = NOT_WANTED;
}

/* The job must not wait for the lock, whose holder may be reading a disk. It is asked for again. */
static bool enter(void) {
    bool has_entered = pf2c_try_lock(PF2C_LOCK_ENGINE, 0);
    if (!has_entered) pf2c_sources_await_job = true;
    return has_entered;
}

static void prepare_guest(pf2c_engine *engine) {
    pf2c_error error, notice;
    if (pf2c_lifecycle_prepare_sources(engine, &error)) return;
    pf2c_error_set(&notice, "Only time was recorded: %s.", error.message);
    pf2c_sampler_add_notice(notice.message);
}

/* The sources' `refresh` calls Ruby, so it runs outside the lock, and the engine may change meanwhile. */
static void do_what_needs_gvl(void) {
    pf2c_sources_await_job = false;
    if (!enter()) return;
    pf2c_lifecycle_stop_stray_sources();
    pf2c_engine *engine = pf2c_active_engine;
    if (engine && engine->is_guest && !engine->has_sources) prepare_guest(engine);
    pf2c_unlock(PF2C_LOCK_ENGINE);

    bool wants_result = atomic_compare_exchange_strong(&refresh, &(refresh_state){WANTED}, UNDER_WAY);
    pf2c_sources_refresh(wants_result);
    if (enter()) {
        engine = pf2c_active_engine;
        if (engine && engine->is_guest) pf2c_lifecycle_begin_counting(engine);
        if (engine && engine->has_sources && wants_result) PF2C_CALL_SOURCES(poll, true);
        pf2c_unlock(PF2C_LOCK_ENGINE);
    }
    if (wants_result) refresh = NOT_WANTED;
}

void pf2c_guest_on_job(void) {
    if (!pf2c_sources_await_job) return;
    pf2c_own_calls_begin();
    pf2c_vm_run_in_job(do_what_needs_gvl);
    pf2c_own_calls_end();
}

void pf2c_guest_on_mark(void) {
    if (pf2c_sources_await_job) pf2c_vm_trigger_job();
}
