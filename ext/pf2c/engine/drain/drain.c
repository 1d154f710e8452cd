#include "engine/drain/drain.h"

#include <pthread.h>

#include "core/base/clock.h"
#include "engine/drain/builder.h"
#include "engine/drain/stack_tree.h"
#include "engine/sources/libc_calls.h"

/* What has to be named, outside the lock, before the next record can be booked. */
typedef struct {
    VALUE frame;
    pf2c_code_address code;
} obstacle;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pf2c_ledger ledger;
static pf2c_stack_tree *tree;
static uint64_t attachments;
static atomic_bool is_held;

void pf2c_drain_lock(void) {
    pthread_mutex_lock(&mutex);
}

void pf2c_drain_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

bool pf2c_drain_attach(pf2c_recording *recording, const char *stdlib_directory) {
    tree = pf2c_stack_tree_new(recording, stdlib_directory);
    if (!tree) return false;
    ledger.recording = recording;
    pf2c_native_frames_init(&ledger.native_frames, recording);
    pf2c_label_sets_init(&ledger.label_sets, recording);
    return true;
}

void pf2c_drain_detach(void) {
    pf2c_stack_tree_free(tree);
    pf2c_native_frames_free(&ledger.native_frames);
    pf2c_label_sets_free(&ledger.label_sets);
    tree = NULL;
    ledger.recording = NULL;
    attachments++;
}

pf2c_recording *pf2c_drain_recording(void) {
    return ledger.recording;
}

static bool book(const pf2c_record *record, pf2c_naming naming, bool may_read_symbols, obstacle *obstacle) {
    bool has_stack = record->kind == PF2C_RECORD_STACK;
    if (has_stack) pf2c_stack_tree_follow(tree, record);
    if (pf2c_recording_is_overfull(ledger.recording)) {
        pf2c_ledger_refuse(&ledger, record);
        return true;
    }
    uint32_t node = PF2C_NO_ID;
    obstacle->frame = has_stack ? pf2c_stack_tree_resolve(tree, record->lane, naming, &node) : 0;
    if (obstacle->frame) return false;
    if (may_read_symbols && pf2c_native_frames_find_unknown(&ledger.native_frames, record, &obstacle->code))
        return false;
    pf2c_ledger_book(&ledger, record, node);
    return true;
}

/* Books the records before `end`. False if it met an obstacle. */
static bool drain(uint64_t end, pf2c_naming naming, bool may_read_symbols, obstacle *obstacle) {
    pf2c_ring *ring = &pf2c_engine.ring;
    uint64_t done = pf2c_ring_tail(ring);
    bool is_clear = true;
    for (uint64_t position = done; done < end && is_clear && !is_held;) {
        const pf2c_record *record = pf2c_ring_next(ring, &position);
        if (!record) break;
        is_clear = book(record, naming, may_read_symbols, obstacle);
        if (is_clear) done = position;
    }
    pf2c_ring_release(ring, done);
    pf2c_ledger_close_batch(&ledger);
    pf2c_libc_calls_take_frees(ledger.recording);
    return is_clear;
}

/* Reading symbols may wait for a disk; the VM may take its own lock to read a name, and wait there for a collection.
 * So this lets go of the drain lock. False if the recording was detached meanwhile, or memory ran out. */
static bool clear(obstacle obstacle) {
    union {
        pf2c_frame_text text;
        pf2c_symbol symbol;
    } *found = pf2c_memory_resize(NULL, sizeof *found);
    if (!found) return false;
    uint64_t attachment = attachments;
    pf2c_symbol_options options = {pf2c_engine.native_lines, pf2c_engine.yjit_is_on, pf2c_engine.zjit_is_on};
    pf2c_drain_unlock();
    if (obstacle.frame) {
        pf2c_frame_names_read(obstacle.frame, true, &found->text);
    } else {
        pf2c_symbols_look_up((uintptr_t)obstacle.code.address, (uint32_t)obstacle.code.generation, options,
                             &found->symbol);
    }
    pf2c_drain_lock();
    bool is_attached = attachment == attachments;
    if (is_attached && obstacle.frame) pf2c_stack_tree_name(tree, RB_GC_GUARD(obstacle.frame), &found->text);
    if (is_attached && !obstacle.frame) pf2c_native_frames_learn(&ledger.native_frames, obstacle.code, &found->symbol);
    pf2c_memory_free(found);
    return is_attached;
}

bool pf2c_drain_run(bool may_stand_in) {
    uint64_t end = pf2c_ring_head(&pf2c_engine.ring);
    obstacle obstacle = {0};
    do {
        if (rb_during_gc()) return false;
        if (drain(end, may_stand_in ? PF2C_NAMING_STAND_IN : PF2C_NAMING_EXACT, true, &obstacle)) return true;
    } while (!obstacle.frame && clear(obstacle));
    if (obstacle.frame) pf2c_engine.wants_job = true;
    return false;
}

void pf2c_drain_run_with_gvl(bool may_read_symbols) {
    pf2c_drain_lock();
    uint64_t end = pf2c_ring_head(&pf2c_engine.ring);
    obstacle obstacle = {0};
    bool goes_on = ledger.recording != NULL;
    while (goes_on) goes_on = !drain(end, PF2C_NAMING_KNOWN_ONLY, may_read_symbols, &obstacle) && clear(obstacle);
    pf2c_drain_unlock();
}

void pf2c_drain_settle(void) {
    pf2c_ledger_settle(&ledger);
}

void pf2c_drain_unpin(void) {
    pf2c_stack_tree_unpin(tree);
}

static void mark_record(const pf2c_record *record) {
    rb_gc_mark(record->labels);
    if (record->event.counted) rb_gc_mark(pf2c_record_counted(record)->subject);
    for (size_t at = 0; at < record->added; at++) rb_gc_mark(record->frames[at]);
}

static void mark_thread(const pf2c_vm_thread *thread) {
    rb_gc_mark(thread->value);
    if (thread->value) rb_gc_mark(thread->labels);
    rb_gc_mark(thread->drained.last_running_labels);
    const pf2c_buffer *waiting = &thread->drained.awaiting_stack;
    for (size_t at = 0; at < waiting->size; at += pf2c_record_size((const void *)(waiting->bytes + at)))
        mark_record((const void *)(waiting->bytes + at));
}

static void mark_ring(void) {
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++) {
        pf2c_latch_take(&pf2c_engine.lanes[at].latch);
        pf2c_latch_release(&pf2c_engine.lanes[at].latch);
    }
    /* A record that another thread is still writing has no frames, but hides those behind it until it is done. */
    uint64_t end = pf2c_ring_head(&pf2c_engine.ring);
    for (uint64_t position = pf2c_ring_tail(&pf2c_engine.ring); position < end;) {
        const pf2c_record *record = pf2c_ring_next(&pf2c_engine.ring, &position);
        if (record) mark_record(record);
        if (!record) nanosleep(&(struct timespec){.tv_nsec = PF2C_MICROSECOND}, NULL);
    }
}

void pf2c_drain_mark(void) {
    pf2c_drain_lock();
    if (ledger.recording) {
        /* Threads first: one that ends meanwhile, in another Ractor, leaves its labels in the ring. */
        pf2c_vm_thread *thread = NULL;
        for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) mark_thread(thread);
        mark_ring();
        pf2c_stack_tree_mark(tree);
        pf2c_label_sets_mark(&ledger.label_sets);
    }
    pf2c_drain_unlock();
}

void pf2c_drain_hold(bool held) {
    is_held = held;
}
