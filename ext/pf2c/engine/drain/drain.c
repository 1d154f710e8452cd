#include "engine/drain/drain.h"

#include "core/profile/stat_names.h"
#include "engine/cruby/vm.h"
#include "engine/drain/collections.h"
#include "engine/drain/stats.h"
#include "engine/os/fault_guard.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/open_marks.h"
#include "engine/sampler/source.h"
#include "engine/sampler/waits.h"

/* How long a catch-up without the GVL waits. */
static const int64_t LONGEST_WAIT_FOR_NAME = 100 * PF2C_MILLISECOND;
static const int64_t LONGEST_COLLECTION = 2 * PF2C_SECOND;
enum { MOST_REPEATS = 3 };

struct pf2c_drain {
    pf2c_sampler *sampler;
    pf2c_builder builder;
    pf2c_stack_tree tree;
    pf2c_collections collections;
    uint64_t followed;  /* the ring position up to which the tree has seen the records */
    uint64_t looked_up; /* and that up to which their native addresses have names */
    /* On an unknown Ruby: whether the ring's oldest record waits for the job, and how things were when it began to. */
    struct {
        bool is_waiting;
        uint64_t position;
        uint64_t collections;
    } oldest;
};

/* What to do with a sample whose native addresses have no names yet. */
typedef enum { READ_SYMBOLS, WAIT_FOR_SYMBOLS, DO_WITHOUT_SYMBOLS } symbol_policy;

/* One run over the ring. */
typedef struct {
    pf2c_drain *drain; /* NULL once it has been detached, since it may then be freed */
    bool has_gvl;
    bool may_guess;
    symbol_policy symbols;
    bool has_guessed;
    bool needs_ruby; /* it stopped at a name that an unknown Ruby gives only to its own threads */
    bool has_moved_records;
    /* What must be named before the next record can move: an object, or else a native address. */
    pf2c_object unknown_object;
    pf2c_code_address unknown_address;
} pass;

/* Under the recording lock. */
static pf2c_drain *attached;
static uint64_t attachments;

static atomic_int waiting_markers;

pf2c_drain *pf2c_drain_new(pf2c_sampler *sampler, const char *stdlib_directory) {
    pf2c_drain *drain = pf2c_memory_zeroed(1, sizeof *drain);
    if (!drain) return NULL;
    drain->sampler = sampler;
    drain->collections.builder = &drain->builder;
    drain->collections.tree = &drain->tree;
    if (pf2c_builder_init(&drain->builder, sampler, stdlib_directory) &&
        pf2c_stack_tree_init(&drain->tree, &drain->builder.names))
        return drain;
    pf2c_drain_free(drain);
    return NULL;
}

void pf2c_drain_free(pf2c_drain *drain) {
    if (!drain) return;
    pf2c_dead_names_free(&drain->collections.dead_names);
    pf2c_stack_tree_free(&drain->tree);
    pf2c_builder_free(&drain->builder);
    pf2c_memory_free(drain);
}

void pf2c_drain_attach(pf2c_drain *drain) {
    attached = drain;
    attachments++;
    pf2c_current_sampler = drain ? drain->sampler : NULL;
}

bool pf2c_drain_is_attached(const pf2c_drain *drain) {
    return drain == attached;
}

static uint64_t unlock(void) {
    uint64_t attachment = attachments;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return attachment;
}

/* False if the recording has ended meanwhile. */
static bool lock_again(pass *pass, uint64_t attachment) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (attachment != attachments) pass->drain = NULL;
    return pass->drain != NULL;
}

/* Reading symbols may wait for a disk, so it is done outside the lock. */
static bool learn_address(pass *pass) {
    pf2c_symbol *symbol = pf2c_memory_resize(NULL, sizeof *symbol);
    if (!symbol) return false;
    pf2c_code_address code = pass->unknown_address;
    pf2c_symbol_options options = {pass->drain->sampler->settings.native_lines, pf2c_vm.yjit_is_on, pf2c_vm.zjit_is_on};
    uint64_t attachment = unlock();
    pf2c_symbols_look_up((uintptr_t)code.address, (uint32_t)code.generation, options, symbol);
    if (lock_again(pass, attachment)) pf2c_native_frames_learn(&pass->drain->builder.native_frames, code, symbol);
    pf2c_memory_free(symbol);
    return pass->drain != NULL;
}

static void read_with_gvl(pf2c_object object, pf2c_vm_name *name) {
    pf2c_vm_read_name(object, true, name);
    pf2c_own_calls_begin();
    pf2c_vm_complete_name(object, name);
    pf2c_own_calls_end();
}

/* Two things happen outside the lock. With the GVL, reading a name may take the VM's lock and wait there for a
 * collection. And converting its encoding may load a library. */
static bool read_name(pass *pass, pf2c_vm_name *name) {
    pf2c_sampler *sampler = pass->drain->sampler;
    bool is_dead = pf2c_is_stand_in(pass->unknown_object), uses_gvl = pass->has_gvl && !is_dead;
    pass->needs_ruby = pf2c_vm.is_unknown && !uses_gvl && !pass->may_guess;
    if (pass->needs_ruby) return false;
    if (is_dead) pf2c_dead_names_read(&pass->drain->collections.dead_names, pass->unknown_object, name);
    bool is_whole = is_dead || uses_gvl || pf2c_vm_read_name(pass->unknown_object, false, name);
    if (!is_whole && !pass->may_guess) {
        sampler->job = PF2C_JOB_NEEDED;
        return false;
    }
    if (uses_gvl || name->owner.encoding || name->label.encoding || name->path.encoding) {
        uint64_t collections = pass->drain->collections.count;
        uint64_t attachment = unlock();
        if (uses_gvl) read_with_gvl(pass->unknown_object, name);
        pf2c_vm_convert_text(&name->owner);
        pf2c_vm_convert_text(&name->label);
        pf2c_vm_convert_text(&name->path);
        if (!lock_again(pass, attachment)) return false;
        /* The object may have died meanwhile, unless it was on the stack of a thread that the collector knows. */
        if (collections != pass->drain->collections.count && !(uses_gvl && pf2c_vm.is_unknown)) return true;
    }
    pass->has_guessed |= !is_whole;
    pf2c_frame_names_learn(&pass->drain->builder.names, pass->unknown_object, name);
    return true;
}

static bool learn_name(pass *pass) {
    pf2c_vm_name *name = pf2c_memory_resize(NULL, sizeof *name);
    bool goes_on = name && read_name(pass, name);
    pf2c_memory_free(name);
    return goes_on;
}

/* False if something in the record has no name yet. `end` is the ring position after it. */
static bool move_record(pass *pass, const pf2c_record *record, uint64_t end) {
    pf2c_drain *drain = pass->drain;
    pf2c_builder *builder = &drain->builder;
    bool has_stack = pf2c_record_has_stack(record->kind);
    if (has_stack && end > drain->followed) pf2c_stack_tree_follow(&drain->tree, record);
    drain->followed = end;
    if (pf2c_recording_is_overfull(builder->recording)) {
        pf2c_builder_refuse(builder, record);
        return true;
    }
    uint32_t node = PF2C_NO_ID;
    pass->unknown_object = has_stack ? pf2c_stack_tree_resolve(&drain->tree, record->walker, &node) : 0;
    if (!pass->unknown_object) pass->unknown_object = pf2c_builder_unknown_class(builder, record);
    if (pass->unknown_object) return false;
    if (pass->symbols != DO_WITHOUT_SYMBOLS &&
        pf2c_native_frames_find_unknown(&builder->native_frames, record, &pass->unknown_address))
        return false;
    pf2c_builder_add(builder, record, node);
    return true;
}

/* Moves the records that lie before `end`, as far as the first that needs a name. True if there is none. */
static bool move_records(pass *pass, uint64_t end) {
    pf2c_ring *ring = &pass->drain->sampler->ring;
    uint64_t done = pf2c_ring_tail(ring);
    bool is_clear = true;
    for (uint64_t position = done; done < end && is_clear;) {
        const pf2c_record *record = pf2c_ring_next(ring, &position);
        if (!record) break;
        is_clear = move_record(pass, record, position);
        if (is_clear) done = position;
        pass->has_moved_records |= is_clear;
    }
    pf2c_ring_release(ring, done);
    pf2c_builder_close_batch(&pass->drain->builder);
    return is_clear;
}

/* True if it has moved all that was in the ring when it began. */
static bool run(pass *pass) {
    uint64_t end = pf2c_ring_head(&pass->drain->sampler->ring);
    do {
        if (!pass->has_gvl && (pf2c_vm_is_collecting() || !pf2c_drain_set_guard(true))) return false;
        if (move_records(pass, end)) return true;
    } while (pass->unknown_object ? learn_name(pass) : pass->symbols == READ_SYMBOLS && learn_address(pass));
    return false;
}

static void count_pass(const pass *pass, const char *stat) {
    if (pass->drain && pass->has_moved_records)
        pf2c_profile_add_stat(&pass->drain->builder.recording->profile, 0, stat, 1);
}

uint64_t pf2c_drain_look_up_symbols(pf2c_drain *drain) {
    pf2c_ring *ring = &drain->sampler->ring;
    uint64_t end = pf2c_ring_head(ring);
    for (pass pass = {.drain = drain};;) {
        if (drain->looked_up < pf2c_ring_tail(ring)) drain->looked_up = pf2c_ring_tail(ring);
        uint64_t next = drain->looked_up;
        const pf2c_record *record = next < end ? pf2c_ring_next(ring, &next) : NULL;
        if (!record || pf2c_recording_is_overfull(drain->builder.recording)) return drain->looked_up;
        if (!pf2c_native_frames_find_unknown(&drain->builder.native_frames, record, &pass.unknown_address)) {
            drain->looked_up = next;
        } else if (!learn_address(&pass)) {
            return drain->looked_up;
        }
    }
}

bool pf2c_drain_awaits_ruby(const pf2c_drain *drain) {
    return drain == attached && drain->oldest.is_waiting &&
           drain->oldest.position == pf2c_ring_tail(&drain->sampler->ring);
}

/* Under a JIT the job throws the running method out of compiled code. So there it comes when a thread next wakes,
 * unless a collection has had to keep the frames alive, or the ring is filling. */
static void ask_for_names(pf2c_drain *drain) {
    if (!pf2c_drain_awaits_ruby(drain)) drain->oldest.collections = drain->collections.count;
    drain->oldest.is_waiting = true;
    drain->oldest.position = pf2c_ring_tail(&drain->sampler->ring);
    /* The job would stop at the first native address that has no name. */
    pf2c_drain_look_up_symbols(drain);
    if (drain != attached) return;
    if (pf2c_vm_has_jit() && drain->oldest.collections == drain->collections.count &&
        !pf2c_sampler_ring_passes(drain->sampler, 1)) {
        pf2c_sources_request_refresh_on_waking();
    } else {
        drain->sampler->job = PF2C_JOB_NEEDED;
    }
}

static bool run_without_gvl(pass *pass) {
    pf2c_drain *drain = pass->drain;
    bool is_done = run(pass);
    count_pass(pass, PF2C_STAT_BACKGROUND_DRAINS);
    if (pass->needs_ruby) ask_for_names(drain);
    /* Later samples should get the real name. */
    if (pass->drain && pass->has_guessed) {
        pf2c_drain_forget_names(drain);
        pf2c_stack_tree_forget_nodes(&drain->tree);
    }
    return is_done;
}

bool pf2c_drain_without_gvl(pf2c_drain *drain, bool may_guess) {
    /* On an unknown Ruby no frame has a class without the job. So records wait for it until the ring is nearly full. */
    if (pf2c_vm.is_unknown) may_guess = pf2c_drain_awaits_ruby(drain) && pf2c_sampler_ring_passes(drain->sampler, 3);
    return run_without_gvl(&(pass){.drain = drain, .may_guess = may_guess, .symbols = READ_SYMBOLS});
}

void pf2c_drain_in_job(void) {
    int64_t cpu = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID);
    pf2c_own_calls_begin();
    pf2c_lock(PF2C_LOCK_RECORDING);
    pass pass = {.drain = attached, .has_gvl = true};
    if (pass.drain) {
        /* A ring that is filling cannot wait for the background thread, which may be stuck. */
        pass.symbols = pf2c_sampler_ring_passes(attached->sampler, 2) ? DO_WITHOUT_SYMBOLS : WAIT_FOR_SYMBOLS;
        run(&pass);
    }
    count_pass(&pass, PF2C_STAT_JOB_DRAINS);
    if (pass.drain)
        pf2c_sampler_count(&attached->sampler->sampling_time, pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_own_calls_end();
}

void pf2c_drain_catch_up(bool reports_waits) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pass pass = {.drain = attached, .has_gvl = true, .symbols = READ_SYMBOLS};
    uint32_t next_thread = 0;
    pf2c_fiber_cursor next_fiber = {0};
    pf2c_open_marks_cursor next_mark = {0};
    for (bool is_done = false; pass.drain && !is_done;) {
        is_done = !reports_waits || (pf2c_waits_report(pass.drain->sampler, &next_thread, true) &&
                                     pf2c_fiber_waits_report(pass.drain->sampler, &next_fiber, PF2C_REPORT_FINAL) &&
                                     pf2c_open_marks_report(pass.drain->sampler, &next_mark));
        run(&pass);
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

/* Under the recording lock, which it lets go of while a collection runs, or while a name waits for the job. */
static bool drain_patiently(void) {
    for (int64_t start = pf2c_clock_now(), waited = 0; waited < LONGEST_COLLECTION; waited = pf2c_clock_now() - start) {
        pass pass = {.drain = attached, .may_guess = waited > LONGEST_WAIT_FOR_NAME, .symbols = READ_SYMBOLS};
        if (run_without_gvl(&pass)) return true;
        pf2c_unlock(PF2C_LOCK_RECORDING);
        pf2c_clock_pause(PF2C_MILLISECOND);
        pf2c_lock(PF2C_LOCK_RECORDING);
    }
    return false;
}

bool pf2c_drain_catch_up_without_gvl(bool reports_waits) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_sampler *sampler = attached->sampler;
    uint32_t next_thread = 0;
    pf2c_fiber_cursor next_fiber = {0};
    pf2c_open_marks_cursor next_mark = {0};
    int repeats = 0;
    bool is_drained = drain_patiently();
    for (bool is_done = !reports_waits; is_drained && !is_done; is_drained = drain_patiently()) {
        is_done = pf2c_waits_report(sampler, &next_thread, false) &&
                  pf2c_fiber_waits_report(sampler, &next_fiber, PF2C_REPORT_ALL_WAITS) &&
                  pf2c_open_marks_report(sampler, &next_mark);
        /* No stack is taken once a collection has begun, so the threads are gone through again after it. */
        if (!is_done || !pf2c_vm_is_collecting() || repeats++ == MOST_REPEATS) continue;
        is_done = false;
        next_thread = 0;
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return is_drained;
}

void pf2c_drain_settle(void) {
    pf2c_builder_settle(&attached->builder);
    pf2c_stats_report(attached->sampler);
}

void pf2c_drain_forget_names(pf2c_drain *drain) {
    pf2c_frame_names_forget(&drain->builder.names);
}

bool pf2c_drain_holds_up_marking(void) {
    return waiting_markers > 0;
}

bool pf2c_drain_set_guard(bool is_wanted) {
    if (pf2c_vm_is_collecting() && !pf2c_drain_holds_up_marking()) return false;
    if (is_wanted) pf2c_fault_guard_install();
    if (!is_wanted) pf2c_fault_guard_remove();
    return true;
}

void pf2c_drain_mark(void) {
    waiting_markers++;
    pf2c_lock(PF2C_LOCK_RECORDING);
    waiting_markers--;
    if (attached) pf2c_collections_mark(&attached->collections);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

void pf2c_drain_let_go(pf2c_marking marking) {
    pf2c_own_calls_begin();
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (attached) pf2c_collections_let_go(&attached->collections, marking);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_own_calls_end();
}

void pf2c_drain_follow_moves(void) {
    pf2c_own_calls_begin();
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (attached) pf2c_collections_follow_moves(&attached->collections);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_own_calls_end();
}
