/* Puts samples into the ring: the one way in for ticks, waits and collections. The caller holds the thread's latch.
 * Everything here is safe in a signal handler.
 *
 * Objects in the ring are marked by the collector's root (engine/engine.c). A stack is taken only while its lane's
 * latch is held and no collection runs, and marking waits for every lane: so no frame moves or dies on its way in. */
#ifndef PF2C_ENGINE_SAMPLER_RECORDS_H
#define PF2C_ENGINE_SAMPLER_RECORDS_H

#include "engine/sampler/counted.h"
#include "engine/sampler/threads.h"
#include "engine/unwind/unwind.h"

/* Stands in a stack for the frames that were left out. */
#define PF2C_TRUNCATED Qnil

typedef enum {
    PF2C_RECORD_STACK,
    PF2C_RECORD_SAME_STACK,    /* as the thread's last record */
    PF2C_RECORD_RUNNING_STACK, /* as its last record that had CPU time */
    PF2C_RECORD_NEXT_STACK,    /* as its next record: a tick inside a collection */
    PF2C_RECORD_NATIVE_STACK,  /* of a thread that runs no Ruby */
    PF2C_RECORD_MARK,          /* markers, `weight.wall` long */
    PF2C_RECORD_MINOR_GC,
    PF2C_RECORD_MAJOR_GC,
    PF2C_RECORD_GC_MARK,
    PF2C_RECORD_GC_SWEEP,
} pf2c_record_kind;

typedef struct {
    pf2c_vm_thread *thread;
    int64_t end;
    pf2c_weight weight;
    pf2c_state state;
    pf2c_leaf leaf;
    const pf2c_counted *counted; /* or NULL. In a record it only says that there is a copy. */
} pf2c_event;

typedef struct {
    pf2c_event event;
    VALUE labels;
    uint8_t kind;
    uint8_t lane;
    uint16_t kept; /* frames from the root that it shares with its lane's last stack */
    uint16_t added;
    uint8_t address_count;
    uint8_t unwind_end;
    uint32_t module_generation;
    VALUE frames[]; /* then what was counted; then native addresses, leaf first; then the frames' lines */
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
    return sizeof *record + record->added * (sizeof(VALUE) + sizeof(int)) + record->address_count * sizeof(uintptr_t) +
           (record->event.counted ? sizeof(pf2c_counted) : 0);
}

static inline bool pf2c_record_is_marker(unsigned kind) {
    return kind >= PF2C_RECORD_MARK;
}

typedef struct {
    bool ends_gc;             /* the caller is the collection, which has left everything in place */
    int (*top_line)(void);    /* knows the line of compiled code that has called out */
    uintptr_t interrupted_at; /* the instruction at which a signal caught the GVL's holder */
    clockid_t still_clock;    /* another thread's CPU clock: the stack counts only if it did not run meanwhile */
    const pf2c_native_stack *native;
} pf2c_walk;

/* Records the event, and any deferred time, under the thread's stack. False, with nothing recorded, if that cannot be
 * taken just now. `fingerprint`, unless NULL, gets a hash of the stack. */
bool pf2c_records_take_stack(const pf2c_event *event, pf2c_walk walk, uint64_t *fingerprint);
/* Records an event that needs no walk. */
void pf2c_records_push(pf2c_record_kind kind, const pf2c_event *event);
void pf2c_records_push_native(const pf2c_event *event, const pf2c_native_stack *native);

/* Keeps running time, with its native frames if any, until the thread's next stack. */
void pf2c_records_defer(const pf2c_event *event, const pf2c_native_stack *native);
/* Puts what is deferred under the last stack. */
void pf2c_records_flush_deferred(pf2c_vm_thread *thread, int64_t now);
/* These need no latch. */
void pf2c_records_lose(pf2c_vm_thread *thread, pf2c_loss loss, pf2c_weight weight);
void pf2c_records_lose_amount(const pf2c_amount *amount);
/* All that the event has: time, an amount or a mark. */
void pf2c_records_lose_event(pf2c_record_kind kind, const pf2c_event *event, pf2c_loss loss);

/* On a thread that holds the GVL: asks for the postponed job if the collector cannot do without it. */
void pf2c_records_request_job(void);

#endif
