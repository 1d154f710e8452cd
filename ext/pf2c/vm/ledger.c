#include "vm/ledger.h"

#include "base/clock.h"
#include "profile/stat_names.h"

static const struct {
    const char *name;
    pf2c_category category;
} leaves[PF2C_LEAF_COUNT] = {
    [PF2C_LEAF_GC_MARK] = {"[gc mark]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GC_SWEEP] = {"[gc sweep]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GC] = {"[gc]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GVL_WAIT] = {"[gvl wait]", PF2C_CATEGORY_GVL_WAIT},
};

static const char *const marker_names[] = {[PF2C_RECORD_MINOR_GC] = "minor GC",
                                           [PF2C_RECORD_MAJOR_GC] = "major GC",
                                           [PF2C_RECORD_GC_MARK] = "GC mark",
                                           [PF2C_RECORD_GC_SWEEP] = "GC sweep"};

static const char *const loss_names[PF2C_LOSS_COUNT] = {
    [PF2C_LOSS_RING_FULL] = PF2C_STAT_LOST_RING_FULL,
    [PF2C_LOSS_BACKLOG_FULL] = PF2C_STAT_LOST_BACKLOG_FULL,
    [PF2C_LOSS_NO_STACK] = PF2C_STAT_LOST_NO_STACK,
};

static pf2c_thread_drained *account_of(const pf2c_ledger *ledger, pf2c_vm_thread *thread) {
    pf2c_thread_drained *account = &thread->drained;
    if (account->generation != ledger->recording->generation) {
        account->generation = ledger->recording->generation;
        account->row = account->last_node = account->last_running_node = PF2C_NO_ID;
    }
    return account;
}

/* A thread gets a row only once it has something to show. */
static uint32_t row_of(pf2c_ledger *ledger, pf2c_vm_thread *thread) {
    pf2c_thread_drained *account = account_of(ledger, thread);
    if (account->row == PF2C_NO_ID) {
        account->row =
            pf2c_profile_intern_thread(&ledger->recording->profile, &(pf2c_thread){.serial = thread->serial});
    }
    return account->row;
}

static void add_sample(pf2c_ledger *ledger, const pf2c_event *event, uint32_t node) {
    pf2c_sample sample = {.thread = row_of(ledger, event->thread), .node = node, .state = event->state};
    pf2c_recording_add_time(ledger->recording, &sample, pf2c_clock_microseconds(event->end),
                            pf2c_clock_microseconds(event->weight.cpu), pf2c_clock_microseconds(event->weight.wall));
}

static void add_marker(pf2c_ledger *ledger, const pf2c_record *record) {
    pf2c_profile *profile = &ledger->recording->profile;
    int64_t duration = pf2c_clock_microseconds(record->event.weight.wall);
    pf2c_marker marker = {.start = pf2c_clock_microseconds(record->event.end) - duration,
                          .duration = duration,
                          .thread = row_of(ledger, record->event.thread),
                          .name = pf2c_profile_intern_text(profile, marker_names[record->kind]),
                          .category = PF2C_CATEGORY_GC};
    pf2c_profile_add_marker(profile, marker);
}

static void add_time(pf2c_ledger *ledger, const pf2c_record *record, uint32_t node) {
    const pf2c_event *event = &record->event;
    if (!event->weight.cpu && !event->weight.wall) return;
    if (node == PF2C_NO_ID) {
        pf2c_records_lose(event->thread, PF2C_LOSS_NO_STACK, event->weight);
        return;
    }
    if (event->leaf) {
        node = pf2c_profile_intern_own_node(&ledger->recording->profile, node, leaves[event->leaf].name,
                                            leaves[event->leaf].category);
    }
    node = pf2c_native_frames_extend(&ledger->native_frames, record, node);
    if (event->weight.cpu) event->thread->drained.last_running_node = node;
    add_sample(ledger, event, node);
}

static void add_waiting_records(pf2c_ledger *ledger, pf2c_vm_thread *thread, uint32_t node) {
    pf2c_buffer *waiting = &thread->drained.awaiting_stack;
    for (size_t at = 0; at < waiting->size;) {
        const pf2c_record *record = (const void *)(waiting->bytes + at);
        add_time(ledger, record, node);
        at += pf2c_record_size(record);
    }
    pf2c_buffer_free(waiting);
}

void pf2c_ledger_book(pf2c_ledger *ledger, const pf2c_record *record, uint32_t node) {
    pf2c_vm_thread *thread = record->event.thread;
    pf2c_thread_drained *account = account_of(ledger, thread);
    if (pf2c_record_is_marker(record->kind)) {
        add_marker(ledger, record);
    } else if (record->kind == PF2C_RECORD_NEXT_STACK) {
        pf2c_buffer_append(&account->awaiting_stack, record, pf2c_record_size(record));
        if (account->awaiting_stack.failed) pf2c_ledger_refuse(ledger, record);
    } else {
        if (record->kind == PF2C_RECORD_STACK) {
            account->last_node = node;
            account->has_lost_stack = false;
        }
        add_waiting_records(ledger, thread, account->last_node);
        bool prefers_running = record->kind == PF2C_RECORD_RUNNING_STACK && account->last_running_node != PF2C_NO_ID;
        add_time(ledger, record, prefers_running ? account->last_running_node : account->last_node);
    }
}

void pf2c_ledger_refuse(pf2c_ledger *ledger, const pf2c_record *record) {
    pf2c_vm_thread *thread = record->event.thread;
    if (pf2c_record_is_marker(record->kind)) return;
    account_of(ledger, thread)->last_node = PF2C_NO_ID;
    thread->drained.has_lost_stack = true;
    add_waiting_records(ledger, thread, PF2C_NO_ID);
    pf2c_records_lose(thread, PF2C_LOSS_BACKLOG_FULL, record->event.weight);
}

/* With an `heir`, it is that thread's to book. */
static void book_lost_time(pf2c_ledger *ledger, pf2c_vm_thread *thread, pf2c_vm_thread *heir) {
    pf2c_profile *profile = &ledger->recording->profile;
    for (size_t loss = 0; loss < PF2C_LOSS_COUNT; loss++) {
        pf2c_weight weight = {atomic_exchange(&thread->lost_cpu[loss], 0),
                              atomic_exchange(&thread->lost_wall[loss], 0)};
        if (!weight.cpu && !weight.wall) continue;
        if (heir) {
            pf2c_records_lose(heir, (pf2c_loss)loss, weight);
            continue;
        }
        pf2c_event event = {thread, pf2c_clock_now(), weight, PF2C_STATE_RUNNING, PF2C_LEAF_NONE};
        add_sample(ledger, &event, pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER));
        pf2c_profile_add_stat(profile, 0, loss_names[loss],
                              pf2c_clock_microseconds(pf2c_engine.records_wall ? weight.wall : weight.cpu));
    }
}

static void update_row(pf2c_ledger *ledger, pf2c_vm_thread *thread) {
    uint32_t row = account_of(ledger, thread)->row;
    if (row != PF2C_NO_ID) pf2c_threads_describe(thread, &ledger->recording->profile, row);
}

static pf2c_vm_thread *any_live_thread(void) {
    pf2c_vm_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)) && !thread->value; index++) continue;
    return thread;
}

void pf2c_ledger_retire_threads(pf2c_ledger *ledger) {
    /* While the disk is stuck even a row for each thread would grow without bound. */
    pf2c_vm_thread *heir = pf2c_recording_is_overfull(ledger->recording) ? any_live_thread() : NULL;
    for (pf2c_vm_thread *thread = NULL; (thread = pf2c_threads_take_ended());) {
        add_waiting_records(ledger, thread, PF2C_NO_ID);
        book_lost_time(ledger, thread, heir);
        update_row(ledger, thread);
        pf2c_threads_recycle(thread);
    }
}

void pf2c_ledger_settle(pf2c_ledger *ledger) {
    bool has_lost_time = atomic_exchange(&pf2c_engine.has_lost_time, false);
    pf2c_vm_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) {
        if (has_lost_time) book_lost_time(ledger, thread, NULL);
        update_row(ledger, thread);
    }
}
