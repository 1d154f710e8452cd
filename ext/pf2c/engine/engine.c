#include "engine/engine.h"

#include <link.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/cruby/layout.h"
#include "engine/drain/drain.h"
#include "engine/os/fault_guard.h"
#include "engine/os/process_facts.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/records.h"
#include "engine/sources/counters.h"
#include "engine/sources/gc.h"
#include "engine/sources/libc_calls.h"
#include "engine/sources/objects.h"
#include "engine/sources/other_profilers.h"
#include "engine/sources/retention.h"
#include "engine/sources/upkeep.h"
#include "engine/symbols/symbols.h"

enum { RING_BYTES = 1 << 20, SMALLEST_VM_FRAME_BYTES = 7 * sizeof(VALUE), LARGEST_WALK = 1 << 22 };

/* Not round, so that samples never fall into step with work that repeats each millisecond. */
static const double PERIOD_SHARE_OF_INTERVAL = 0.98731;
/* CPU timers fire at most at the kernel tick. This is the usual one, fixed so that an interval behaves the same
 * on every machine. */
static const int64_t SHORTEST_COARSE_INTERVAL = 4 * PF2C_MILLISECOND;

pf2c_engine_state pf2c_engine;

static pf2c_collector *current;
static bool knows_internals;
static bool is_calibrated;
static uint64_t process_key;

static void *carve(char **next, size_t bytes) {
    void *piece = *next;
    *next += (bytes + 63) & ~(size_t)63;
    return piece;
}

/* Lays the ring and the lanes out from `pages`, and returns their size. */
static size_t lay_out(char *pages) {
    char *next = pages;
    size_t walk = (size_t)pf2c_engine.walk_capacity;
    pf2c_ring_init(&pf2c_engine.ring, carve(&next, RING_BYTES), RING_BYTES);
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++) {
        pf2c_lane *lane = &pf2c_engine.lanes[at];
        *lane = (pf2c_lane){.depth = 0};
        lane->frames = carve(&next, PF2C_MAX_DEPTH * sizeof(VALUE));
        lane->lines = carve(&next, PF2C_MAX_DEPTH * sizeof(int));
        lane->seen = (pf2c_seen_stack){carve(&next, PF2C_MAX_DEPTH * sizeof(pf2c_seen_frame)), 0, PF2C_MAX_DEPTH};
        lane->walked_frames = carve(&next, walk * sizeof(VALUE));
        lane->walked_lines = carve(&next, walk * sizeof(int));
    }
    return (size_t)(next - pages);
}

static bool map_pages(size_t vm_stack_bytes) {
    /* Room for the deepest stack that the VM can hold, since the root comes last. */
    size_t walk = vm_stack_bytes / SMALLEST_VM_FRAME_BYTES + 1;
    pf2c_engine.walk_capacity = walk < LARGEST_WALK ? (int)walk : LARGEST_WALK;
    size_t lane_bytes = (PF2C_MAX_DEPTH + (size_t)pf2c_engine.walk_capacity + 64) * (sizeof(VALUE) + sizeof(int)) +
                        PF2C_MAX_DEPTH * sizeof(pf2c_seen_frame);
    pf2c_engine.pages_size = RING_BYTES + PF2C_LANE_COUNT * lane_bytes;
    pf2c_engine.pages = pf2c_memory_map(pf2c_engine.pages_size);
    return pf2c_engine.pages && lay_out(pf2c_engine.pages) <= pf2c_engine.pages_size;
}

static void configure(const pf2c_session_settings *settings) {
    int64_t interval = settings->recording.interval * PF2C_MICROSECOND;
    struct timespec kernel_tick = pf2c_clock_timespec(SHORTEST_COARSE_INTERVAL);
    clock_getres(CLOCK_MONOTONIC_COARSE, &kernel_tick);
    pf2c_engine.cadence = (pf2c_cadence){.period = (int64_t)((double)interval * PERIOD_SHARE_OF_INTERVAL),
                                         .kernel_tick = pf2c_clock_nanoseconds(kernel_tick)};
    pf2c_engine.records_wall = settings->recording.records_wall;
    pf2c_engine.is_fine = interval < SHORTEST_COARSE_INTERVAL;
    pf2c_engine.only_listed = settings->only_listed;
    pf2c_engine.native = settings->native && is_calibrated;
    pf2c_engine.native_lines = settings->native_lines;
    pf2c_engine.busy_time = 0;
    pf2c_engine.density = 1;
    pf2c_engine.main_thread = rb_thread_main();
    pf2c_engine.has_ractors |= settings->has_ractors;
    pf2c_engine.wants_job = pf2c_engine.has_lost_time = false;
    pf2c_engine.sampling_time = pf2c_engine.failed_walks = pf2c_engine.slowed_period = 0;
    pf2c_engine.notices = 0;
    memset(pf2c_engine.lost_amounts, 0, sizeof pf2c_engine.lost_amounts);
}

/* Nobody is inside the engine any more. */
static void dismantle(bool is_child) {
    pf2c_drain_lock();
    pf2c_drain_detach();
    pf2c_libc_calls_forget(is_child);
    pf2c_threads_clear();
    pf2c_memory_unmap(pf2c_engine.pages, pf2c_engine.pages_size);
    pf2c_engine.pages = NULL;
    pf2c_drain_unlock();
    current = NULL;
}

static void free_collector(pf2c_collector *collector) {
    if (collector) pf2c_recording_free(collector->writer.recording);
    pf2c_memory_free(collector);
}

static pf2c_collector *new_collector(const pf2c_session_settings *settings) {
    pf2c_self_report report = pf2c_self_report_begin();
    pf2c_collector *collector = pf2c_memory_zeroed(1, sizeof *collector);
    if (!collector) return NULL;
    if (!process_key) process_key = pf2c_random_id();
    pf2c_recording_settings recording = settings->recording;
    recording.process_key = process_key;
    recording.counts[PF2C_AMOUNT_OBJECTS] = settings->counting.allocation_interval != 0;
    recording.counts[PF2C_AMOUNT_MALLOC] = settings->counting.malloc_interval != 0;
    recording.counts[PF2C_AMOUNT_IO] = settings->counting.io;
    recording.retains = settings->counting.retains;
    recording.start = pf2c_clock_microseconds(pf2c_clock_now());
    collector->report = report;
    collector->flush_period = settings->flush_period;
    collector->writer =
        (pf2c_writer){.recording = pf2c_recording_new(&recording), .spool = settings->spool, .gzip = settings->gzip};
    return collector;
}

static bool assemble(pf2c_collector *collector, const pf2c_session_settings *settings) {
    if (!collector || !collector->writer.recording) return false;
    pf2c_drain_lock();
    configure(settings);
    bool assembled = map_pages(settings->vm_stack_bytes) &&
                     pf2c_drain_attach(collector->writer.recording, settings->stdlib_directory);
    pf2c_drain_unlock();
    return assembled;
}

static void install_hooks(void) {
    pf2c_gvl_hooks_install();
    pf2c_gc_hooks_install();
    pf2c_other_profilers_watch();
    pf2c_fault_guard_install();
}

static void remove_hooks(void) {
    pf2c_gc_hooks_remove();
    pf2c_other_profilers_unwatch();
    pf2c_fault_guard_remove();
}

bool pf2c_session_start(const pf2c_session_settings *settings, pf2c_error *error) {
    if (current) return pf2c_error_set(error, "the profiler is already running");
    if (!knows_internals) return pf2c_error_set(error, "this version of pf2c does not support this Ruby");
    if (!pf2c_counting_prepare(settings->counting, error)) return false;
    install_hooks();
    if (settings->native && is_calibrated) {
        pf2c_symbols_prepare();
        pf2c_modules_refresh();
    }

    pf2c_collector *collector = new_collector(settings);
    bool started = (assemble(collector, settings) || pf2c_error_no_memory(error)) && pf2c_carriers_open(error) &&
                   (!settings->truncates || pf2c_spool_truncate(settings->spool, error)) &&
                   pf2c_collector_start(collector, error);
    if (!started) {
        pf2c_carriers_close();
        dismantle(false);
        free_collector(collector);
        remove_hooks();
        return false;
    }
    pf2c_spool_set_busy(settings->spool, true);
    current = collector;
    pf2c_engine.active = true;
    if (settings->native && !is_calibrated)
        pf2c_session_add_notice("Native frames are not available on this processor or this build of Ruby.");
    return true;
}

bool pf2c_session_is_running(void) {
    return current != NULL;
}

pf2c_collector *pf2c_session_collector(void) {
    return current;
}

void pf2c_session_add_notice(const char *notice) {
    pf2c_drain_lock();
    if (pf2c_drain_recording()) pf2c_profile_add_notice(&pf2c_drain_recording()->profile, notice);
    pf2c_drain_unlock();
}

void pf2c_session_record_counters(void) {
    pf2c_levels_read_heap();
    int64_t resident_bytes = pf2c_process_facts_resident_bytes();
    pf2c_drain_lock();
    pf2c_self_report_counters(&current->report, current->writer.recording, resident_bytes);
    pf2c_drain_unlock();
}

bool pf2c_session_snapshot(pf2c_buffer *unwritten) {
    pf2c_counting_catch_up();
    pf2c_session_record_counters();
    pf2c_collector_catch_up(current);
    pf2c_writer_digest_sources(&current->writer);
    pf2c_writer_cut(&current->writer, false);
    return pf2c_writer_copy_unwritten(&current->writer, unwritten);
}

static void settle_carrier(pf2c_carrier *carrier, int64_t now) {
    pf2c_latch_take(&carrier->latch);
    pf2c_vm_thread *thread = carrier->thread;
    if (thread) {
        pf2c_latch_take(&thread->latch);
        pf2c_records_flush_deferred(thread, now);
        if (thread->value) pf2c_gvl_hooks_settle(carrier, thread, now);
        pf2c_latch_release(&thread->latch);
    }
    pf2c_latch_release(&carrier->latch);
}

/* Taking each latch also waits for whoever saw the engine active. */
static void settle_running_time(void) {
    int64_t now = pf2c_clock_now();
    pf2c_carrier *carrier = NULL;
    for (uint32_t index = 0; (carrier = pf2c_slab_at(&pf2c_carriers, index)); index++) settle_carrier(carrier, now);

    /* CPU of threads that ended young, for which no other young thread's sample came. */
    int64_t unclaimed = pf2c_engine.cadence.young_balance;
    pf2c_vm_thread *caller = pf2c_threads_find(rb_thread_current());
    if (caller && unclaimed >= pf2c_engine.cadence.period) {
        pf2c_records_lose(caller, PF2C_LOSS_NO_STACK, (pf2c_weight){unclaimed, 0});
    }
}

static void wait_for_native_threads(void) {
    pf2c_vm_thread *thread = pf2c_engine.native_threads;
    if (!thread) return;
    pf2c_latch_take(&thread->latch);
    pf2c_latch_release(&thread->latch);
}

pf2c_collector *pf2c_session_stop(void) {
    pf2c_collector *collector = current;
    pf2c_counting_stop();
    pf2c_session_record_counters();
    pf2c_engine.active = false;
    wait_for_native_threads();
    settle_running_time();
    pf2c_carriers_close();
    pf2c_drain_hold(false);
    pf2c_collector_catch_up(collector);
    dismantle(false);
    pf2c_doorbell_ring(&pf2c_engine.doorbell);
    remove_hooks();
    return collector;
}

bool pf2c_session_finish(pf2c_collector *collector, pf2c_buffer *unwritten, pf2c_error *error) {
    bool has_ended = pf2c_collector_join(collector);
    pf2c_writer_copy_unwritten(&collector->writer, unwritten);
    error->message[0] = '\0';
    if (!has_ended) return pf2c_error_set(error, "the disk does not answer");
    if (!collector->has_saved) *error = collector->writer.error;
    pf2c_spool_set_busy(collector->writer.spool, false);
    free_collector(collector);
    return true;
}

static void before_fork(void) {
    pf2c_engine.is_forking = true;
    pf2c_drain_lock();
    pf2c_threads_lock();
}

static void after_fork_in_parent(void) {
    pf2c_threads_unlock();
    pf2c_drain_unlock();
    pf2c_engine.is_forking = false;
}

/* What the child has of the recording is the parent's to write. Its collector, which is gone, may have been using it.
 */
static void after_fork_in_child(void) {
    after_fork_in_parent();
    process_key = 0;
    pf2c_engine.active = false;
    pf2c_vm_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) pf2c_latch_release(&thread->latch);
    pf2c_carriers_forget();
    pf2c_gvl_hooks_forget();
    dismantle(true);
}

/* A walk of the heap calls this too, with a callback that may start a collection. It need not see what is pinned. */
static void mark_root(void *unused) {
    if (!rb_during_gc()) return;
    pf2c_drain_mark();
    pf2c_retention_mark(pf2c_gc_hooks_see_marking());
    bool is_unseen = pf2c_engine.has_ractors && !pf2c_gc_hooks_see_marking();
    if (pf2c_engine.active && (is_unseen || pf2c_allocations_are_paused())) pf2c_upkeep_revive_hooks();
}

static void compact_root(void *unused) {
    pf2c_retention_follow_compaction();
}

/* The VM is being torn down. As a rule the recording has been stopped and saved by now; no Ruby may be called here. */
static void free_root(void *unused) {
    pf2c_engine.active = false;
    wait_for_native_threads();
    pf2c_carriers_close();
    dismantle(false);
}

static void run_job(void *unused) {
    pf2c_drain_run_with_gvl(false);
}

static int find_interpreter_code(struct dl_phdr_info *module, size_t size, void *unused) {
    const uintptr_t known[] = {(uintptr_t)&rb_profile_frames, (uintptr_t)&pthread_self};
    for (size_t at = 0; at < module->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[at];
        pf2c_address_range range = {module->dlpi_addr + segment->p_vaddr,
                                    module->dlpi_addr + segment->p_vaddr + segment->p_memsz};
        for (size_t which = 0; segment->p_type == PT_LOAD && which < PF2C_COUNT_OF(known); which++) {
            if (known[which] >= range.start && known[which] < range.end) pf2c_engine.interpreter_code[which] = range;
        }
    }
    return 0;
}

static VALUE calibrate_method(VALUE self) {
    pf2c_unwind_calibrate_callback(__builtin_return_address(0));
    return Qnil;
}

static VALUE calibrate_block(RB_BLOCK_CALL_FUNC_ARGLIST(element, unused)) {
    pf2c_unwind_calibrate_callback(__builtin_return_address(0));
    return Qnil;
}

void pf2c_session_calibrate(const void *return_address) {
    if (is_calibrated || current || !pf2c_unwind_is_available() || !pf2c_unwind_calibrate(return_address)) return;
    VALUE probe = rb_ary_new_from_args(1, Qnil);
    rb_define_singleton_method(probe, "calibrate", calibrate_method, 0);
    rb_funcallv(probe, rb_intern("calibrate"), 0, NULL);
    rb_block_call(probe, rb_intern("reverse_each"), 0, NULL, calibrate_block, Qnil);
    is_calibrated = true;
}

void pf2c_session_init(void) {
    /* Without a write barrier, so that every collection marks it, and last of all. */
    static const rb_data_type_t root_type = {
        .wrap_struct_name = "Pf2c root",
        .function = {.dmark = mark_root, .dfree = free_root, .dcompact = compact_root},
        .flags = RUBY_TYPED_FREE_IMMEDIATELY};
    rb_gc_register_mark_object(rb_data_typed_object_wrap(0, &pf2c_engine, &root_type));
    pf2c_engine.drain_job = rb_postponed_job_preregister(0, run_job, NULL);
    knows_internals = pf2c_internals_probe() && pf2c_engine.drain_job != POSTPONED_JOB_HANDLE_INVALID;
    pf2c_retention_init();
    pf2c_upkeep_init();
    dl_iterate_phdr(find_interpreter_code, NULL);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
