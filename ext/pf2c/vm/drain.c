#include "vm/drain.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "profile/stat_names.h"
#include "vm/records.h"
#include "vm/stack_tree.h"

static const struct {
    const char *name;
    pf2c_category category;
} leaves[PF2C_LEAF_COUNT] = {
    [PF2C_LEAF_GC_MARK] = {"[gc mark]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GC_SWEEP] = {"[gc sweep]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GC] = {"[gc]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GVL_WAIT] = {"[gvl wait]", PF2C_CATEGORY_GVL_WAIT},
};

static const char *const marker_names[] = {
    [PF2C_RECORD_MINOR_GC] = "minor GC", [PF2C_RECORD_MAJOR_GC] = "major GC", [PF2C_RECORD_GC_SWEEP] = "GC sweep"};

static const char *const loss_names[PF2C_LOSS_COUNT] = {
    [PF2C_LOSS_RING_FULL] = PF2C_STAT_LOST_RING_FULL,
    [PF2C_LOSS_BACKLOG_FULL] = PF2C_STAT_LOST_BACKLOG_FULL,
    [PF2C_LOSS_NO_STACK] = PF2C_STAT_LOST_NO_STACK,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pf2c_recording *recording;
static pf2c_stack_tree *tree;
static atomic_bool is_held;

void pf2c_drain_lock(void) {
    pthread_mutex_lock(&mutex);
}

void pf2c_drain_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

bool pf2c_drain_attach(pf2c_recording *attached, const char *stdlib_directory) {
    tree = pf2c_stack_tree_new(attached, stdlib_directory);
    recording = tree ? attached : NULL;
    return tree != NULL;
}

void pf2c_drain_detach(void) {
    pf2c_stack_tree_free(tree);
    tree = NULL;
    recording = NULL;
}

pf2c_recording *pf2c_drain_recording(void) {
    return recording;
}

static void refresh(pf2c_vm_thread *thread) {
    if (thread->drained.generation == recording->generation) return;
    thread->drained = (pf2c_thread_drained){recording->generation, PF2C_NO_ID, PF2C_NO_ID, PF2C_NO_ID};
}

/* A thread gets a row only once it has something to show. */
static uint32_t row_of(pf2c_vm_thread *thread) {
    refresh(thread);
    if (thread->drained.row == PF2C_NO_ID) {
        thread->drained.row = pf2c_profile_intern_thread(&recording->profile, &(pf2c_thread){.serial = thread->serial});
    }
    return thread->drained.row;
}

static void add_sample(const pf2c_event *event, uint32_t node) {
    pf2c_sample sample = {.thread = row_of(event->thread), .node = node, .state = event->state};
    if (sample.thread == PF2C_NO_ID) return;
    pf2c_recording_add_time(recording, &sample, pf2c_clock_microseconds(event->end),
                            pf2c_clock_microseconds(event->weight.cpu), pf2c_clock_microseconds(event->weight.wall));
}

static void add_marker(const pf2c_record *record) {
    int64_t duration = pf2c_clock_microseconds(record->event.weight.wall);
    pf2c_marker marker = {.start = pf2c_clock_microseconds(record->event.end) - duration,
                          .duration = duration,
                          .thread = row_of(record->event.thread),
                          .name = pf2c_profile_intern_text(&recording->profile, marker_names[record->kind]),
                          .category = PF2C_CATEGORY_GC};
    if (marker.thread != PF2C_NO_ID) pf2c_profile_add_marker(&recording->profile, marker);
}

static void add_time(const pf2c_record *record, uint32_t node) {
    const pf2c_event *event = &record->event;
    pf2c_thread_drained *drained = &event->thread->drained;
    if (record->kind == PF2C_RECORD_STACK) drained->last_node = node;
    bool prefers_running = record->kind == PF2C_RECORD_RUNNING_STACK && drained->last_running_node != PF2C_NO_ID;
    node = prefers_running ? drained->last_running_node : drained->last_node;
    if (node == PF2C_NO_ID) {
        pf2c_records_lose(event->thread, PF2C_LOSS_NO_STACK, event->weight);
        return;
    }
    if (event->weight.cpu) drained->last_running_node = node;
    if (event->leaf)
        node = pf2c_profile_intern_own_node(&recording->profile, node, leaves[event->leaf].name,
                                            leaves[event->leaf].category);
    add_sample(event, node);
}

/* Returns the frame that keeps the record from being added, or zero. */
static VALUE add_record(const pf2c_record *record, pf2c_naming naming) {
    pf2c_vm_thread *thread = record->event.thread;
    bool is_marker = record->kind >= PF2C_RECORD_MINOR_GC;
    refresh(thread);
    if (record->kind == PF2C_RECORD_STACK) pf2c_stack_tree_follow(tree, record);
    if (pf2c_recording_is_overfull(recording)) {
        if (record->kind == PF2C_RECORD_STACK) thread->drained.last_node = PF2C_NO_ID;
        if (!is_marker) pf2c_records_lose(thread, PF2C_LOSS_BACKLOG_FULL, record->event.weight);
        return 0;
    }
    uint32_t node = PF2C_NO_ID;
    VALUE unnamed = record->kind == PF2C_RECORD_STACK ? pf2c_stack_tree_resolve(tree, record->lane, naming, &node) : 0;
    if (is_marker) {
        add_marker(record);
    } else if (!unnamed) {
        add_time(record, node);
    }
    return unnamed;
}

static void settle_thread(pf2c_vm_thread *thread, pf2c_vm_thread *heir, bool has_lost_time) {
    for (size_t loss = 0; has_lost_time && loss < PF2C_LOSS_COUNT; loss++) {
        pf2c_weight weight = {atomic_exchange(&thread->lost_cpu[loss], 0),
                              atomic_exchange(&thread->lost_wall[loss], 0)};
        if (!weight.cpu && !weight.wall) continue;
        if (heir) {
            pf2c_records_lose(heir, (pf2c_loss)loss, weight);
            continue;
        }
        pf2c_event event = {thread, pf2c_clock_now(), weight, PF2C_STATE_RUNNING, PF2C_LEAF_NONE};
        add_sample(&event, pf2c_profile_intern_own_node(&recording->profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER));
        pf2c_profile_add_stat(&recording->profile, 0, loss_names[loss],
                              pf2c_clock_microseconds(pf2c_engine.records_wall ? weight.wall : weight.cpu));
    }
    refresh(thread);
    if (thread->drained.row != PF2C_NO_ID) pf2c_threads_describe(thread, &recording->profile, thread->drained.row);
}

static pf2c_vm_thread *any_live_thread(void) {
    pf2c_vm_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)) && !thread->value; index++) continue;
    return thread;
}

static void retire_ended_threads(void) {
    /* While the disk is stuck even a row for each thread would grow without bound. */
    pf2c_vm_thread *heir = pf2c_recording_is_overfull(recording) ? any_live_thread() : NULL;
    for (pf2c_vm_thread *thread = NULL; (thread = pf2c_threads_take_ended());) {
        settle_thread(thread, heir, true);
        pf2c_threads_recycle(thread);
    }
}

static VALUE drain(pf2c_naming naming) {
    pf2c_ring *ring = &pf2c_engine.ring;
    uint64_t done = pf2c_ring_tail(ring);
    uint64_t end = is_held ? done : pf2c_ring_head(ring);
    VALUE unnamed = 0;
    for (uint64_t position = done; done < end && !unnamed;) {
        const pf2c_record *record = pf2c_ring_next(ring, &position);
        if (!record) break;
        unnamed = add_record(record, naming);
        if (!unnamed) done = position;
    }
    pf2c_ring_release(ring, done);
    retire_ended_threads();
    return unnamed;
}

bool pf2c_drain_run(pf2c_drain_names names) {
    if (!drain(names == PF2C_DRAIN_NAMES_EXACT ? PF2C_NAMING_EXACT : PF2C_NAMING_STAND_IN)) return true;
    pf2c_engine.wants_job = true;
    return false;
}

void pf2c_drain_run_with_gvl(void) {
    pf2c_frame_text *text = NULL;
    VALUE unnamed = 0;
    do {
        /* Outside the lock: the VM may take its own to read a name, and wait there for a collection. */
        if (unnamed && !text) text = pf2c_memory_zeroed(1, sizeof *text);
        if (unnamed && !text) break;
        if (unnamed) pf2c_frame_names_read(unnamed, true, text);
        pf2c_drain_lock();
        if (recording && unnamed) pf2c_stack_tree_name(tree, RB_GC_GUARD(unnamed), text);
        unnamed = recording ? drain(PF2C_NAMING_KNOWN_ONLY) : 0;
        pf2c_drain_unlock();
    } while (unnamed);
    pf2c_memory_free(text);
}

void pf2c_drain_settle(void) {
    bool has_lost_time = atomic_exchange(&pf2c_engine.has_lost_time, false);
    pf2c_vm_thread *thread = NULL;
    /* Also threads that have ended and wait to be retired: they may have a row already. */
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) settle_thread(thread, NULL, has_lost_time);
}

void pf2c_drain_unpin(void) {
    pf2c_stack_tree_unpin(tree);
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
        for (size_t at = 0; record && at < record->added; at++) rb_gc_mark(record->frames[at]);
        if (!record) nanosleep(&(struct timespec){.tv_nsec = PF2C_MICROSECOND}, NULL);
    }
}

void pf2c_drain_mark(void) {
    pf2c_drain_lock();
    if (recording) {
        mark_ring();
        pf2c_stack_tree_mark(tree);
        pf2c_vm_thread *thread = NULL;
        for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) rb_gc_mark(thread->value);
    }
    pf2c_drain_unlock();
}

void pf2c_drain_hold(bool held) {
    is_held = held;
}
