/* Puts samples into the ring: the one way in for ticks, waits and sources. The caller holds the thread's lock.
 * Everything here is safe in a signal handler.
 *
 * Every collection looks at the objects in the ring (engine/drain/collections.h). A stack is taken only while its
 * walker is locked and no collection runs, and marking waits for every walker: so no frame moves or dies on its way in.
 */
#ifndef PF2C_ENGINE_SAMPLER_RECORDS_H
#define PF2C_ENGINE_SAMPLER_RECORDS_H

#include <string.h>

#include "engine/sampler/threads.h"
#include "engine/unwind/unwind.h"

/* Stands in a stack for the frames that were left out. */
#define PF2C_TRUNCATED 0

typedef enum {
    PF2C_RECORD_STACK,
    PF2C_RECORD_SAME_STACK,    /* it has the stack of the thread's last record */
    PF2C_RECORD_RUNNING_STACK, /* that of its last record with CPU time */
    PF2C_RECORD_NEXT_STACK,    /* that of its next record: a tick inside a collection */
    PF2C_RECORD_NATIVE_STACK,  /* of a thread that runs no Ruby or, with a leaf, of the collector */
    PF2C_RECORD_MARK,          /* this and the rest are markers, `weight.wall` long */
    PF2C_RECORD_STACK_MARK,    /* a mark with the stack of its call site */
    PF2C_RECORD_OPEN_MARK,     /* one that has not ended, as far as it has come */
    PF2C_RECORD_QUEUE,         /* the mark of a request's wait for its server */
    PF2C_RECORD_HOLD,          /* these two become samples that weigh nothing (engine/sampler/holds.h) */
    PF2C_RECORD_STACK_HOLD,
    PF2C_RECORD_MINOR_GC,
    PF2C_RECORD_MAJOR_GC,
    PF2C_RECORD_GC_MARK,
    PF2C_RECORD_GC_SWEEP,
} pf2c_record_kind;

typedef struct {
    pf2c_counts counts;
    pf2c_object subject; /* the name of an object's class, or a mark (engine/cruby/label_blocks.h); or zero */
    const char *kind; /* static text for the class column if there is no class, such as "read"; a GC's cause; or NULL */
    int64_t slow_call; /* if not zero, the call gets a marker named `kind`: this many nanoseconds, ending now */
} pf2c_counted;

typedef struct {
    pf2c_ruby_thread *thread;
    int64_t end;
    pf2c_weight weight;
    pf2c_state state;
    pf2c_leaf leaf;
    const pf2c_counted *counted; /* or NULL. In a record it only says that there is a copy. */
    uint32_t lock;               /* as in a sample */
} pf2c_event;

typedef struct {
    pf2c_event event;
    pf2c_object labels;
    uint8_t kind;
    uint8_t walker;
    uint16_t kept; /* frames from the root that it shares with its walker's last stack */
    uint16_t added;
    uint8_t address_count;
    uint8_t unwind_end;
    union {
        uint32_t module_generation;
        uint32_t waited_us;   /* of a fiber's wait that weighs more than it lasted; else zero */
        uint32_t mark_serial; /* as in pf2c_marker */
    };
    uint32_t fiber;
    pf2c_object frames[]; /* then what was counted; then native addresses, leaf first; then the frames' lines */
} pf2c_record;

/* NULL if it counts nothing. */
static inline const pf2c_counted *pf2c_record_counted(const pf2c_record *record) {
    return record->event.counted ? (const pf2c_counted *)(record->frames + record->added) : NULL;
}

static inline const uintptr_t *pf2c_record_addresses(const pf2c_record *record) {
    const pf2c_counted *counted = pf2c_record_counted(record);
    return counted ? (const uintptr_t *)(counted + 1) : (const uintptr_t *)(record->frames + record->added);
}

static inline const int *pf2c_record_lines(const pf2c_record *record) {
    return (const int *)(pf2c_record_addresses(record) + record->address_count);
}

static inline size_t pf2c_record_size(const pf2c_record *record) {
    return sizeof *record + record->added * (sizeof(pf2c_object) + sizeof(int)) +
           record->address_count * sizeof(uintptr_t) + (record->event.counted ? sizeof(pf2c_counted) : 0);
}

/* In a header, before its size is taken. A stack that ends in code of no module has that address too. */
static inline void pf2c_record_expect_native(pf2c_record *header, const pf2c_native_stack *native) {
    bool ends_at_address = native->end == PF2C_UNWIND_GENERATED_CODE || native->end == PF2C_UNWIND_UNKNOWN_CODE;
    header->address_count = (uint8_t)(native->depth + ends_at_address);
    header->unwind_end = native->end;
    header->module_generation = native->generation;
}

static inline void pf2c_record_copy_native(pf2c_record *record, const pf2c_native_stack *native) {
    uintptr_t *addresses = (uintptr_t *)pf2c_record_addresses(record);
    memcpy(addresses, native->addresses, native->depth * sizeof *addresses);
    if (record->address_count > native->depth) addresses[native->depth] = native->end_address;
}

/* Where the frame at `position` from the root lies in what was walked, or -1 for the gap that is left in the middle of
 * a stack that is too deep. */
static inline int pf2c_walked_index(const pf2c_vm_stack *walked, int position) {
    if (walked->depth <= PF2C_MAX_DEPTH || position < PF2C_ROOT_DEPTH) return walked->depth - 1 - position;
    return position == PF2C_ROOT_DEPTH ? -1 : PF2C_MAX_DEPTH - 1 - position;
}

static inline pf2c_object pf2c_walked_frame(const pf2c_vm_stack *walked, int position) {
    int index = pf2c_walked_index(walked, position);
    return index < 0 ? PF2C_TRUNCATED : walked->frames[index];
}

static inline int pf2c_walked_line(const pf2c_vm_stack *walked, int position) {
    int index = pf2c_walked_index(walked, position);
    return index < 0 ? 0 : walked->lines[index];
}

static inline bool pf2c_record_is_marker(unsigned kind) {
    return kind >= PF2C_RECORD_MARK;
}

static inline bool pf2c_record_is_mark(unsigned kind) {
    return kind >= PF2C_RECORD_MARK && kind <= PF2C_RECORD_QUEUE;
}

static inline bool pf2c_record_has_stack(unsigned kind) {
    return kind == PF2C_RECORD_STACK || kind == PF2C_RECORD_STACK_MARK || kind == PF2C_RECORD_STACK_HOLD;
}

typedef struct {
    bool ends_gc;    /* the caller is the collection, which has left everything in place */
    bool is_shallow; /* it has little in common with the deep stacks, so it should not displace their walker's last */
    pf2c_vm_position position;
    const pf2c_native_stack *native;
} pf2c_walk;

/* Records the event, and any deferred time, under the thread's stack. False, with nothing recorded, if that cannot be
 * taken just now. `fingerprint`, unless NULL, gets a hash of the stack. */
bool pf2c_records_take_stack(const pf2c_event *event, pf2c_walk walk, uint64_t *fingerprint);

typedef struct {
    pf2c_vm_fiber fiber;
    pf2c_object labels;
    uint32_t serial;
    int64_t length;
} pf2c_fiber_wait;

/* The same, under the stack and labels of one of the thread's fibers. It does not become the thread's last stack. */
bool pf2c_records_take_fiber_wait(const pf2c_event *event, const pf2c_fiber_wait *wait);

/* Records a mark with the stack of the caller, who holds the GVL. That does not become the thread's last stack. False,
 * with nothing recorded, if it cannot be taken or does not fit. */
bool pf2c_records_take_mark(const pf2c_event *event);

typedef struct {
    pf2c_object labels;
    uint32_t fiber;
    uint32_t serial; /* as in pf2c_marker */
} pf2c_mark_place;

/* Records a mark that has no stack. */
void pf2c_records_push_mark(pf2c_record_kind kind, const pf2c_event *event, pf2c_mark_place place);

/* Records a hold by one of the thread's fibers; if that `is_caller`, with its stack if it can. */
void pf2c_records_add_hold(const pf2c_event *event, uint32_t fiber, bool is_caller);

/* Records an event that needs no walk. `native` may be NULL. */
void pf2c_records_push(pf2c_record_kind kind, const pf2c_event *event, const pf2c_native_stack *native);

/* Keeps running time, with its native frames if any, until the thread's next stack. */
void pf2c_records_defer(const pf2c_event *event, const pf2c_native_stack *native);
/* Puts what is deferred under the last stack. */
void pf2c_records_flush_deferred(pf2c_ruby_thread *thread, int64_t now);
/* These need no lock. */
void pf2c_records_lose(pf2c_ruby_thread *thread, pf2c_loss_reason reason, pf2c_weight weight);
void pf2c_records_lose_counts(pf2c_sampler *sampler, const pf2c_counts *counts);
/* Counts as lost whatever the event has: time, counts or a mark. */
void pf2c_records_lose_event(pf2c_record_kind kind, const pf2c_event *event, pf2c_loss_reason reason);

/* On a thread that holds the GVL: triggers the postponed job if it is wanted. */
void pf2c_records_trigger_job(pf2c_sampler *sampler);

#endif
