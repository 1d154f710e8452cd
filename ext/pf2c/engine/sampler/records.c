#include "engine/sampler/records.h"

#include <string.h>

#include "core/base/random.h"
#include "engine/cruby/vm.h"

static pf2c_walker *take_walker(pf2c_sampler *sampler, size_t first) {
    for (size_t at = first; at < PF2C_WALKER_COUNT; at++) {
        if (pf2c_spin_try(&sampler->walkers[at].lock, PF2C_LOCK_WALKER, 1)) return &sampler->walkers[at];
    }
    return NULL;
}

/* Fills in all but the frames and their lines. */
static pf2c_record *reserve(pf2c_record header, const pf2c_native_stack *native) {
    if (native) pf2c_record_expect_native(&header, native);
    pf2c_record *record = pf2c_ring_reserve(&header.event.thread->sampler->ring, pf2c_record_size(&header));
    if (!record) return NULL;
    *record = header;
    /* Acquire: the thread may have just made this label block, and its contents must be seen too. */
    record->labels = atomic_load_explicit(&header.event.thread->labels, memory_order_acquire);
    record->fiber = header.event.thread->fibers.serial;
    if (header.event.counted) *(pf2c_counted *)pf2c_record_counted(record) = *header.event.counted;
    if (native) pf2c_record_copy_native(record, native);
    return record;
}

static void publish(pf2c_record *record) {
    pf2c_sampler *sampler = record->event.thread->sampler;
    pf2c_ring_commit(record, pf2c_record_size(record));
    if (pf2c_sampler_ring_passes(sampler, 1)) pf2c_os_wake_soon(&sampler->wakeup);
}

static void describe_wait(pf2c_record *record, const pf2c_fiber_wait *wait) {
    record->labels = wait->labels;
    record->fiber = wait->serial;
    if (wait->length < record->event.weight.wall) record->waited_us = (uint32_t)(wait->length / PF2C_MICROSECOND) + 1;
}

static bool push_stack(pf2c_record_kind kind, const pf2c_event *event, pf2c_walker *walker,
                       const pf2c_native_stack *native, const pf2c_fiber_wait *wait) {
    const pf2c_vm_stack *walked = &walker->walked;
    int depth = walked->depth < PF2C_MAX_DEPTH ? walked->depth : PF2C_MAX_DEPTH;
    int kept = walked->unchanged;
    while (kept < depth && kept < walker->depth && pf2c_walked_frame(walked, kept) == walker->frames[kept] &&
           pf2c_walked_line(walked, kept) == walker->lines[kept]) {
        kept++;
    }
    pf2c_record header = {.event = *event,
                          .kind = (uint8_t)kind,
                          .walker = (uint8_t)(walker - event->thread->sampler->walkers),
                          .kept = (uint16_t)kept,
                          .added = (uint16_t)(depth - kept)};
    pf2c_record *record = reserve(header, native);
    if (!record) return false;
    if (wait) describe_wait(record, wait);

    for (int position = kept; position < depth; position++) {
        walker->frames[position] = pf2c_walked_frame(walked, position);
        walker->lines[position] = pf2c_walked_line(walked, position);
    }
    walker->depth = depth;
    /* Relaxed: a collection takes the walker's lock before it looks. */
    atomic_store_explicit(&walker->last_record_at, pf2c_ring_head(&event->thread->sampler->ring), memory_order_relaxed);
    memcpy(record->frames, walker->frames + kept, header.added * sizeof(pf2c_object));
    memcpy((int *)pf2c_record_lines(record), walker->lines + kept, header.added * sizeof(int));
    publish(record);
    return true;
}

static bool walk_thread(const pf2c_ruby_thread *thread, pf2c_walker *walker, pf2c_walk walk) {
    /* The walker is locked, so a collection that starts after this check waits for us before it moves anything. */
    if (!walk.ends_gc && pf2c_vm_is_collecting()) return false;
    walk.position.call = &thread->fibers.call;
    bool is_whole = pf2c_vm_walk(thread->value, walk.position, &walker->walked);
    if (!is_whole && !walk.position.still_clock) pf2c_sampler_count(&thread->sampler->failed_walks, 1);
    /* An unknown Ruby may refuse every walk from a signal handler. The job then takes the stack. */
    if (!is_whole && pf2c_vm.is_unknown && walk.position.interrupted_at) pf2c_vm_trigger_job();
    return is_whole;
}

static void add_deferred(pf2c_ruby_thread *thread, int64_t now) {
    if (!thread->sampling.has_deferred) return;
    thread->sampling.has_deferred = false;
    for (int leaf = 0; leaf < PF2C_LEAF_COUNT; leaf++) {
        pf2c_event event = {thread, now, thread->sampling.deferred[leaf], PF2C_STATE_RUNNING, (pf2c_leaf)leaf};
        if (event.weight.cpu == 0 && event.weight.wall == 0) continue;
        thread->sampling.deferred[leaf] = (pf2c_weight){0, 0};
        if (thread->sampling.has_recorded_stack) {
            pf2c_records_push(PF2C_RECORD_SAME_STACK, &event, NULL);
        } else {
            pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, event.weight);
        }
    }
}

bool pf2c_records_take_stack(const pf2c_event *event, pf2c_walk walk, uint64_t *fingerprint) {
    pf2c_ruby_thread *thread = event->thread;
    pf2c_walker *walker = take_walker(thread->sampler, walk.is_shallow ? 1 : 0);
    if (!walker) return false;
    bool walked = walk_thread(thread, walker, walk);
    bool pushed = walked && push_stack(PF2C_RECORD_STACK, event, walker, walk.native, NULL);
    int top = walker->depth - 1;
    if (pushed && fingerprint && top >= 0)
        *fingerprint = pf2c_random_mix(walker->frames[top] ^ (uint64_t)walker->lines[top] << 48) ^ (uint64_t)top;
    /* The next walk may skip only the frames that the drain has been told of. */
    if (!pushed || top < 0) walker->walked.seen_count = 0;
    pf2c_spin_unlock(&walker->lock, PF2C_LOCK_WALKER);

    if (walked) thread->sampling.has_recorded_stack = pushed;
    if (walked && !pushed) pf2c_records_lose_event(PF2C_RECORD_STACK, event, PF2C_LOSS_RING_FULL);
    if (pushed) add_deferred(thread, event->end);
    return walked;
}

bool pf2c_records_take_fiber_wait(const pf2c_event *event, const pf2c_fiber_wait *wait) {
    pf2c_walker *walker = take_walker(event->thread->sampler, 0);
    if (!walker) return false;
    bool walked = walk_thread(event->thread, walker, (pf2c_walk){.position.fiber = wait->fiber});
    bool pushed = walked && push_stack(PF2C_RECORD_STACK, event, walker, NULL, wait);
    if (!pushed || !walker->depth) walker->walked.seen_count = 0;
    pf2c_spin_unlock(&walker->lock, PF2C_LOCK_WALKER);
    if (walked && !pushed) pf2c_records_lose_event(PF2C_RECORD_STACK, event, PF2C_LOSS_RING_FULL);
    return walked;
}

static bool take_callers_stack(pf2c_record_kind kind, const pf2c_event *event) {
    pf2c_walker *walker = take_walker(event->thread->sampler, 0);
    if (!walker) return false;
    bool pushed = walk_thread(event->thread, walker, (pf2c_walk){.position.line = pf2c_vm_current_line}) &&
                  push_stack(kind, event, walker, NULL, NULL);
    if (!pushed || !walker->depth) walker->walked.seen_count = 0;
    pf2c_spin_unlock(&walker->lock, PF2C_LOCK_WALKER);
    return pushed;
}

void pf2c_records_push_mark(pf2c_record_kind kind, const pf2c_event *event, pf2c_mark_place place) {
    pf2c_record *record =
        reserve((pf2c_record){.event = *event, .kind = (uint8_t)kind, .mark_serial = place.serial}, NULL);
    if (!record) {
        pf2c_records_lose_event(kind, event, PF2C_LOSS_RING_FULL);
        return;
    }
    record->labels = place.labels;
    record->fiber = place.fiber;
    publish(record);
}

bool pf2c_records_take_mark(const pf2c_event *event) {
    return take_callers_stack(PF2C_RECORD_STACK_MARK, event);
}

void pf2c_records_add_hold(const pf2c_event *event, uint32_t fiber, bool is_caller) {
    if (is_caller && take_callers_stack(PF2C_RECORD_STACK_HOLD, event)) return;
    pf2c_records_push_mark(PF2C_RECORD_HOLD, event, (pf2c_mark_place){.fiber = fiber});
}

void pf2c_records_push(pf2c_record_kind kind, const pf2c_event *event, const pf2c_native_stack *native) {
    pf2c_record *record = reserve((pf2c_record){.event = *event, .kind = (uint8_t)kind}, native);
    if (record) {
        publish(record);
    } else {
        pf2c_records_lose_event(kind, event, PF2C_LOSS_RING_FULL);
    }
}

void pf2c_records_defer(const pf2c_event *event, const pf2c_native_stack *native) {
    pf2c_thread_sampling *sampling = &event->thread->sampling;
    sampling->has_deferred = true;
    /* Nothing drains during a collection, however long it is. So past half the ring, its ticks are added up
     * on the thread, and go into one sample with its next stack. */
    bool has_room = !pf2c_sampler_ring_passes(event->thread->sampler, 2);
    pf2c_record *record =
        has_room ? reserve((pf2c_record){.event = *event, .kind = PF2C_RECORD_NEXT_STACK}, native) : NULL;
    if (record) {
        publish(record);
    } else if (event->counted) {
        pf2c_records_lose_counts(event->thread->sampler, &event->counted->counts);
    } else {
        sampling->deferred[event->leaf].cpu += event->weight.cpu;
        sampling->deferred[event->leaf].wall += event->weight.wall;
    }
}

void pf2c_records_flush_deferred(pf2c_ruby_thread *thread, int64_t now) {
    if (!thread->sampling.has_deferred) return;
    pf2c_records_push(PF2C_RECORD_SAME_STACK, &(pf2c_event){.thread = thread, .end = now}, NULL);
    add_deferred(thread, now);
}

void pf2c_records_lose(pf2c_ruby_thread *thread, pf2c_loss_reason reason, pf2c_weight weight) {
    pf2c_sampler_count(&thread->lost_cpu[reason], weight.cpu);
    pf2c_sampler_count(&thread->lost_wall[reason], weight.wall);
    thread->sampler->has_losses = true;
}

void pf2c_records_lose_counts(pf2c_sampler *sampler, const pf2c_counts *counts) {
    pf2c_sampler_count(&sampler->lost_counts[counts->source].count, counts->count);
    pf2c_sampler_count(&sampler->lost_counts[counts->source].bytes, counts->bytes);
    pf2c_sampler_count(&sampler->lost_counts[counts->source].nanoseconds, counts->nanoseconds);
    if (counts->allocation) pf2c_sampler_flag(sampler, PF2C_NOTICE_LOST_ALLOCATIONS);
    sampler->has_losses = true;
}

void pf2c_records_lose_event(pf2c_record_kind kind, const pf2c_event *event, pf2c_loss_reason reason) {
    if (pf2c_record_is_mark(kind)) pf2c_sampler_flag(event->thread->sampler, PF2C_NOTICE_LOST_MARKS);
    if (pf2c_record_is_marker(kind)) return;
    if (event->counted) pf2c_records_lose_counts(event->thread->sampler, &event->counted->counts);
    pf2c_records_lose(event->thread, reason, event->weight);
}

void pf2c_records_trigger_job(pf2c_sampler *sampler) {
    /* A ring this full means that the background thread is held up, so the job is worth its cost even under a JIT. */
    if (!atomic_load_explicit(&sampler->job, memory_order_relaxed) && !pf2c_sampler_ring_passes(sampler, 3)) return;
    sampler->job = PF2C_JOB_NOT_WANTED;
    pf2c_vm_trigger_job();
}
