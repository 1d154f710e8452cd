#include "engine/sampler/records.h"

#include <ruby/version.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/cruby/layout.h"
#include "engine/os/fault_guard.h"

typedef struct {
    VALUE thread;
    uintptr_t interrupted_at;
    int (*top_line)(void);
    pf2c_lane *lane;
    const void **volatile revealed; /* read after a fault */
    int walked;                     /* with the frames that were known to be unchanged, and so not written */
    int depth;
    int kept;
    bool is_whole;
} stack_walk;

/* Where the frame at `position` from the root lies in what was walked, or -1 for the cut. */
static int walked_index(const stack_walk *walk, int position) {
    if (walk->walked <= PF2C_MAX_DEPTH || position < PF2C_ROOT_DEPTH) return walk->walked - 1 - position;
    return position == PF2C_ROOT_DEPTH ? -1 : PF2C_MAX_DEPTH - 1 - position;
}

static VALUE frame_at(const stack_walk *walk, int position) {
    int index = walked_index(walk, position);
    return index < 0 ? PF2C_TRUNCATED : walk->lane->walked_frames[index];
}

static int line_at(const stack_walk *walk, int position) {
    int index = walked_index(walk, position);
    return index < 0 ? 0 : walk->lane->walked_lines[index];
}

/* Compiled code stores its position only when it calls out. Before 4.0 the VM itself then reports no line. */
static bool top_line_is_stale(const stack_walk *walk) {
    if (RUBY_API_VERSION_MAJOR < 4 || !walk->interrupted_at) return false;
    for (size_t at = 0; at < PF2C_COUNT_OF(pf2c_engine.interpreter_code); at++) {
        pf2c_address_range range = pf2c_engine.interpreter_code[at];
        if (walk->interrupted_at >= range.start && walk->interrupted_at < range.end) {
            return pf2c_internals_top_is_yjit(walk->thread);
        }
    }
    return true;
}

static void read_stack(void *argument) {
    stack_walk *walk = argument;
    pf2c_lane *lane = walk->lane;
    int position = 0;
    if (pf2c_internals_has_stack(walk->thread)) {
        if (walk->interrupted_at) walk->revealed = pf2c_internals_reveal_top_frame(walk->thread);
        int walked =
            pf2c_internals_walk_changes(walk->thread, &lane->seen, &position, lane->walked_frames, lane->walked_lines);
        if (walked < 0)
            walked = rb_profile_thread_frames(walk->thread, 0, pf2c_engine.walk_capacity, lane->walked_frames,
                                              lane->walked_lines);
        walk->walked = position + walked;
        if (top_line_is_stale(walk)) lane->walked_lines[0] = 0;
        if (walk->top_line && walked && pf2c_internals_top_is_yjit(walk->thread))
            lane->walked_lines[0] = walk->top_line();
    }
    walk->depth = walk->walked < PF2C_MAX_DEPTH ? walk->walked : PF2C_MAX_DEPTH;

    int shared = walk->depth < lane->depth ? walk->depth : lane->depth;
    while (position < shared && frame_at(walk, position) == lane->frames[position] &&
           line_at(walk, position) == lane->lines[position]) {
        position++;
    }
    walk->kept = position;
    /* Marking anything else would crash the collection. */
    for (; position < walk->depth; position++) {
        if (walked_index(walk, position) >= 0 && !pf2c_internals_is_frame(frame_at(walk, position))) return;
    }
    walk->is_whole = true;
}

static pf2c_lane *take_lane(void) {
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++) {
        if (pf2c_latch_try(&pf2c_engine.lanes[at].latch)) return &pf2c_engine.lanes[at];
    }
    return NULL;
}

static bool ends_at_address(const pf2c_native_stack *native) {
    return native->end == PF2C_UNWIND_GENERATED_CODE || native->end == PF2C_UNWIND_UNKNOWN_CODE;
}

/* Fills in all but the frames and their lines. */
static pf2c_record *reserve(pf2c_record header, const pf2c_native_stack *native) {
    if (native) {
        header.address_count = (uint8_t)(native->depth + ends_at_address(native));
        header.unwind_end = native->end;
        header.module_generation = native->generation;
    }
    pf2c_record *record = pf2c_ring_reserve(&pf2c_engine.ring, pf2c_record_size(&header));
    if (!record) return NULL;
    *record = header;
    /* Acquire: pairs with the store that published the block. */
    record->labels = atomic_load_explicit(&header.event.thread->labels, memory_order_acquire);
    if (header.event.counted) *(pf2c_counted *)pf2c_record_counted(record) = *header.event.counted;
    if (native) {
        uintptr_t *addresses = (uintptr_t *)pf2c_record_addresses(record);
        memcpy(addresses, native->addresses, native->depth * sizeof *addresses);
        if (ends_at_address(native)) addresses[native->depth] = native->end_address;
    }
    return record;
}

static void publish(pf2c_record *record) {
    pf2c_ring_commit(record, pf2c_record_size(record));
    if (pf2c_ring_used(&pf2c_engine.ring) > pf2c_engine.ring.capacity / 4) pf2c_doorbell_ring(&pf2c_engine.doorbell);
}

static bool push_stack(const pf2c_event *event, const stack_walk *walk, const pf2c_native_stack *native) {
    pf2c_lane *lane = walk->lane;
    size_t added = (size_t)(walk->depth - walk->kept);
    pf2c_record header = {.event = *event,
                          .kind = PF2C_RECORD_STACK,
                          .lane = (uint8_t)(lane - pf2c_engine.lanes),
                          .kept = (uint16_t)walk->kept,
                          .added = (uint16_t)added};
    pf2c_record *record = reserve(header, native);
    if (!record) return false;

    for (int position = walk->kept; position < walk->depth; position++) {
        lane->frames[position] = frame_at(walk, position);
        lane->lines[position] = line_at(walk, position);
    }
    lane->depth = walk->depth;

    memcpy(record->frames, lane->frames + walk->kept, added * sizeof(VALUE));
    memcpy((int *)pf2c_record_lines(record), lane->lines + walk->kept, added * sizeof(int));
    publish(record);
    return true;
}

static bool walk_in_lane(stack_walk *walk, pf2c_walk rules) {
    /* After the lane's latch: a collection that starts from here on waits for us before it moves anything. */
    if (!rules.ends_gc && rb_during_gc()) return false;
    int64_t cpu = rules.still_clock ? pf2c_clock_read(rules.still_clock) : 0;
    if (rules.still_clock && pf2c_clock_read(rules.still_clock) != cpu) return false;

    bool survived = pf2c_fault_guard_run(read_stack, walk);
    if (walk->revealed) *walk->revealed = NULL;
    if (rules.still_clock && pf2c_clock_read(rules.still_clock) != cpu) return false;
    if (survived && walk->is_whole) return true;
    pf2c_engine_count(&pf2c_engine.failed_walks, 1);
    return false;
}

static void add_deferred(pf2c_vm_thread *thread, int64_t now) {
    if (!thread->sampling.has_deferred) return;
    thread->sampling.has_deferred = false;
    for (int leaf = 0; leaf < PF2C_LEAF_COUNT; leaf++) {
        pf2c_event event = {thread, now, thread->sampling.deferred[leaf], PF2C_STATE_RUNNING, (pf2c_leaf)leaf};
        if (event.weight.cpu == 0 && event.weight.wall == 0) continue;
        thread->sampling.deferred[leaf] = (pf2c_weight){0, 0};
        if (thread->sampling.has_recorded_stack) {
            pf2c_records_push(PF2C_RECORD_SAME_STACK, &event);
        } else {
            pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, event.weight);
        }
    }
}

bool pf2c_records_take_stack(const pf2c_event *event, pf2c_walk walk, uint64_t *fingerprint) {
    pf2c_vm_thread *thread = event->thread;
    stack_walk taken = {
        .thread = thread->value, .interrupted_at = walk.interrupted_at, .top_line = walk.top_line, .lane = take_lane()};
    if (!taken.lane) return false;
    bool walked = walk_in_lane(&taken, walk);
    bool pushed = walked && push_stack(event, &taken, walk.native);
    if (pushed && fingerprint && taken.depth) {
        int top = taken.depth - 1;
        *fingerprint =
            pf2c_random_mix(taken.lane->frames[top] ^ (uint64_t)taken.lane->lines[top] << 48) ^ (uint64_t)top;
    }
    if (!pushed || !taken.depth) taken.lane->seen.count = 0;
    pf2c_latch_release(&taken.lane->latch);

    if (walked) thread->sampling.has_recorded_stack = pushed;
    if (walked && !pushed) pf2c_records_lose_event(PF2C_RECORD_STACK, event, PF2C_LOSS_RING_FULL);
    if (pushed) add_deferred(thread, event->end);
    return walked;
}

static void push(pf2c_record_kind kind, const pf2c_event *event, const pf2c_native_stack *native) {
    pf2c_record *record = reserve((pf2c_record){.event = *event, .kind = (uint8_t)kind}, native);
    if (record) {
        publish(record);
    } else {
        pf2c_records_lose_event(kind, event, PF2C_LOSS_RING_FULL);
    }
}

void pf2c_records_push(pf2c_record_kind kind, const pf2c_event *event) {
    push(kind, event, NULL);
}

void pf2c_records_push_native(const pf2c_event *event, const pf2c_native_stack *native) {
    push(PF2C_RECORD_NATIVE_STACK, event, native);
}

void pf2c_records_defer(const pf2c_event *event, const pf2c_native_stack *native) {
    pf2c_thread_sampling *sampling = &event->thread->sampling;
    sampling->has_deferred = true;
    /* Nothing drains during a collection, however long: at some point its ticks must only be summed. */
    bool has_room = pf2c_ring_used(&pf2c_engine.ring) < pf2c_engine.ring.capacity / 2;
    pf2c_record *record =
        has_room ? reserve((pf2c_record){.event = *event, .kind = PF2C_RECORD_NEXT_STACK}, native) : NULL;
    if (record) {
        publish(record);
    } else if (event->counted) {
        pf2c_records_lose_amount(&event->counted->amount);
    } else {
        sampling->deferred[event->leaf].cpu += event->weight.cpu;
        sampling->deferred[event->leaf].wall += event->weight.wall;
    }
}

void pf2c_records_flush_deferred(pf2c_vm_thread *thread, int64_t now) {
    if (!thread->sampling.has_deferred) return;
    pf2c_records_push(PF2C_RECORD_SAME_STACK, &(pf2c_event){.thread = thread, .end = now});
    add_deferred(thread, now);
}

void pf2c_records_lose(pf2c_vm_thread *thread, pf2c_loss loss, pf2c_weight weight) {
    pf2c_engine_count(&thread->lost_cpu[loss], weight.cpu);
    pf2c_engine_count(&thread->lost_wall[loss], weight.wall);
    pf2c_engine.has_lost_time = true;
}

void pf2c_records_lose_amount(const pf2c_amount *amount) {
    pf2c_lost_amount *lost = &pf2c_engine.lost_amounts[amount->source];
    pf2c_engine_count(&lost->count, amount->count);
    pf2c_engine_count(&lost->bytes, amount->bytes);
    pf2c_engine_count(&lost->nanoseconds, amount->nanoseconds);
    if (amount->allocation) pf2c_engine_notice(PF2C_NOTICE_LOST_AMOUNTS);
    pf2c_engine.has_lost_time = true;
}

void pf2c_records_lose_event(pf2c_record_kind kind, const pf2c_event *event, pf2c_loss loss) {
    if (kind == PF2C_RECORD_MARK) pf2c_engine_notice(PF2C_NOTICE_LOST_MARKS);
    if (pf2c_record_is_marker(kind)) return;
    if (event->counted) pf2c_records_lose_amount(&event->counted->amount);
    pf2c_records_lose(event->thread, loss, event->weight);
}

void pf2c_records_request_job(void) {
    /* Each trigger throws the running method out of compiled code, so this is the last resort. */
    bool is_filling = pf2c_ring_used(&pf2c_engine.ring) > pf2c_engine.ring.capacity / 4 * 3;
    if (!is_filling && !atomic_load_explicit(&pf2c_engine.wants_job, memory_order_relaxed)) return;
    pf2c_engine.wants_job = false;
    rb_postponed_job_trigger(pf2c_engine.drain_job);
}
