#include "engine/drain/collections.h"

#include "engine/cruby/vm.h"

typedef struct {
    pf2c_collections *collections;
    pf2c_marking marking;
    bool has_met_young;
} letting_go;

typedef struct {
    pf2c_frame_visitor *visit;
    void *argument;
} frame_visit;

/* Visits the records from a position on. Gives that of the first for which `visit` was true, or else the end. */
static uint64_t each_record(pf2c_ring *ring, uint64_t from, bool (*visit)(pf2c_record *, void *), void *argument) {
    uint64_t end = pf2c_ring_head(ring), first = UINT64_MAX;
    uint64_t position = from > pf2c_ring_tail(ring) ? from : pf2c_ring_tail(ring);
    while (position < end) {
        uint64_t start = position;
        pf2c_record *record = pf2c_ring_next(ring, &position);
        if (record && visit(record, argument) && start < first) first = start;
        /* A record that another thread is still writing has no frames, but hides those behind it until it is done. */
        if (!record) nanosleep(&(struct timespec){.tv_nsec = PF2C_MICROSECOND}, NULL);
    }
    return first < position ? first : position;
}

static bool visit_frames(pf2c_record *record, void *argument) {
    const frame_visit *visit = argument;
    for (size_t at = 0; at < record->added; at++) visit->visit(&record->frames[at], visit->argument);
    return false;
}

static void each_frame(const pf2c_collections *collections, pf2c_frame_visitor *visit, void *argument) {
    each_record(&collections->builder->sampler->ring, 0, visit_frames, &(frame_visit){visit, argument});
    pf2c_stack_tree_each_frame(collections->tree, visit, argument);
}

static bool mark_record(pf2c_record *record, void *unused) {
    pf2c_object subject = record->event.counted ? pf2c_record_counted(record)->subject : 0;
    if (record->labels) pf2c_vm_mark(record->labels);
    if (subject) pf2c_vm_mark(subject);
    return record->labels || subject;
}

static void mark_thread(const pf2c_ruby_thread *thread) {
    pf2c_vm_mark(thread->value);
    if (thread->value) pf2c_vm_mark(thread->labels);
    pf2c_vm_mark(thread->drained.last_running_labels);
    /* No lock is needed, since no Ruby thread runs, and nothing else changes the list but under the recording lock. */
    for (size_t at = 0; at < thread->open_marks.rows.count; at++) {
        pf2c_vm_mark(thread->open_marks.rows.items[at].mark);
        pf2c_vm_mark(thread->open_marks.rows.items[at].labels);
    }
    const pf2c_buffer *waiting = &thread->drained.awaiting_stack;
    for (size_t at = 0; at < waiting->size; at += pf2c_record_size((const void *)(waiting->bytes + at)))
        mark_record((void *)(waiting->bytes + at), NULL);
}

/* Waits for the walks that are under way. The next ones start from the root, for a new frame may take the address of
 * one that dies. */
static void restart_walkers(pf2c_sampler *sampler) {
    for (pf2c_walker *walker = sampler->walkers; walker < sampler->walkers + PF2C_WALKER_COUNT; walker++) {
        pf2c_spin_lock(&walker->lock, PF2C_LOCK_WALKER);
        walker->depth = walker->walked.seen_count = 0;
        pf2c_spin_unlock(&walker->lock, PF2C_LOCK_WALKER);
    }
}

void pf2c_collections_mark(pf2c_collections *collections) {
    /* Threads first: one that ends meanwhile, in another Ractor, leaves its labels in the ring. */
    pf2c_ruby_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) mark_thread(thread);
    restart_walkers(collections->builder->sampler);
    collections->unpinned_end =
        each_record(&collections->builder->sampler->ring, collections->unpinned_end, mark_record, NULL);
    pf2c_label_sets_mark(&collections->builder->label_sets);
}

/* The walkers have been restarted, so only a record that is in the ring now can need a walker's last stack. */
static void forget_spent_stacks(const pf2c_collections *collections) {
    pf2c_sampler *sampler = collections->builder->sampler;
    for (size_t walker = 0; walker < PF2C_WALKER_COUNT; walker++) {
        if (sampler->walkers[walker].last_record_at <= pf2c_ring_tail(&sampler->ring))
            pf2c_stack_tree_forget_stack(collections->tree, walker);
    }
}

static void replace_if_dying(pf2c_object *frame, void *argument) {
    letting_go *job = argument;
    if (*frame == PF2C_TRUNCATED || pf2c_is_stand_in(*frame)) return;
    pf2c_fate fate = job->marking.fate_of(*frame);
    job->has_met_young |= fate == PF2C_LIVES;
    if (fate != PF2C_DIES) return;
    *frame = pf2c_dead_names_add(&job->collections->dead_names, *frame);
    job->collections->stand_ins_end = pf2c_ring_head(&job->collections->builder->sampler->ring);
}

static bool replace_dying_frames(pf2c_record *record, void *job) {
    for (size_t at = 0; at < record->added; at++) replace_if_dying(&record->frames[at], job);
    return ((const letting_go *)job)->has_met_young;
}

/* Reading a name may itself set a collection off. If that forgot the names before it, the drain might never end. */
static void keep_name(pf2c_object *frame, void *names) {
    pf2c_named_frame *named = pf2c_frame_names_find(names, *frame);
    if (named) named->is_pinned = true;
}

void pf2c_collections_let_go(pf2c_collections *collections, pf2c_marking marking) {
    collections->count++;
    if (pf2c_ring_tail(&collections->builder->sampler->ring) >= collections->stand_ins_end)
        pf2c_dead_names_free(&collections->dead_names);
    forget_spent_stacks(collections);
    if (marking.pins) each_frame(collections, keep_name, &collections->builder->names);
    pf2c_frame_names_forget_dying(&collections->builder->names, marking);
    letting_go job = {collections, marking};
    collections->old_end = each_record(&collections->builder->sampler->ring,
                                       marking.spares_old ? collections->old_end : 0, replace_dying_frames, &job);
    pf2c_stack_tree_each_frame(collections->tree, replace_if_dying, &job);
}

static void follow_move(pf2c_object *frame, void *unused) {
    *frame = pf2c_vm_location(*frame);
}

void pf2c_collections_follow_moves(pf2c_collections *collections) {
    pf2c_frame_names_forget(&collections->builder->names);
    each_frame(collections, follow_move, NULL);
}
