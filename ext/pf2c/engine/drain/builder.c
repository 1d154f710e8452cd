#include "engine/drain/builder.h"

#include "core/base/clock.h"
#include "core/profile/stat_names.h"
#include "engine/cruby/label_blocks.h"
#include "engine/drain/frame_names.h"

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

static pf2c_sample sample_for(pf2c_ledger *ledger, const pf2c_event *event, uint32_t node, VALUE labels) {
    pf2c_sample sample = {.thread = row_of(ledger, event->thread), .node = node, .state = event->state};
    sample.labels = pf2c_label_sets_intern(&ledger->label_sets, pf2c_label_block_in_force(labels, event->end));
    return sample;
}

static void add_time(pf2c_ledger *ledger, const pf2c_event *event, pf2c_sample sample) {
    pf2c_recording_add_time(ledger->recording, &sample, pf2c_clock_microseconds(event->end),
                            pf2c_clock_microseconds(event->weight.cpu), pf2c_clock_microseconds(event->weight.wall));
}

static pf2c_marker marker_for(pf2c_ledger *ledger, const pf2c_record *record, int64_t nanoseconds) {
    int64_t end = pf2c_clock_microseconds(record->event.end);
    int64_t start = pf2c_clock_microseconds(record->event.end - nanoseconds);
    if (start < ledger->recording->settings.start) start = ledger->recording->settings.start;
    pf2c_marker marker = {.start = start, .duration = end > start ? end - start : 0};
    marker.thread = row_of(ledger, record->event.thread);
    marker.labels =
        pf2c_label_sets_intern(&ledger->label_sets, pf2c_label_block_in_force(record->labels, record->event.end));
    return marker;
}

static void add_marker(pf2c_ledger *ledger, const pf2c_record *record) {
    pf2c_profile *profile = &ledger->recording->profile;
    pf2c_marker marker = marker_for(ledger, record, record->event.weight.wall);
    if (record->kind == PF2C_RECORD_MARK) {
        VALUE mark = pf2c_record_counted(record)->subject;
        marker.name = pf2c_frame_names_intern_string(profile, pf2c_label_block_of(mark)->name);
        marker.data = pf2c_label_sets_intern_data(&ledger->label_sets, mark);
        marker.category = PF2C_CATEGORY_MARK;
    } else {
        marker.name = pf2c_profile_intern_text(profile, marker_names[record->kind]);
        marker.category = PF2C_CATEGORY_GC;
    }
    pf2c_profile_add_marker(profile, marker);
}

static void add_amount(pf2c_ledger *ledger, const pf2c_record *record, pf2c_sample sample) {
    pf2c_profile *profile = &ledger->recording->profile;
    const pf2c_counted *counted = pf2c_record_counted(record);
    sample.class_name = counted->subject ? pf2c_frame_names_intern_string(profile, counted->subject)
                                         : pf2c_profile_intern_text(profile, counted->kind ? counted->kind : "");
    sample.start = pf2c_clock_microseconds(record->event.end);
    if (counted->slow_call) {
        pf2c_marker marker = marker_for(ledger, record, counted->slow_call);
        marker.name = sample.class_name;
        marker.category = PF2C_CATEGORY_IO;
        marker.node = sample.node;
        pf2c_profile_add_marker(profile, marker);
        sample.start = marker.start;
        sample.duration = marker.duration;
    }
    pf2c_tally_add(&ledger->tally, ledger->recording, &sample, &counted->amount);
}

static void lose(const pf2c_record *record, pf2c_loss loss) {
    pf2c_event event = record->event;
    event.counted = pf2c_record_counted(record);
    pf2c_records_lose_event(record->kind, &event, loss);
}

static void add_sample(pf2c_ledger *ledger, const pf2c_record *record, uint32_t node, VALUE labels) {
    const pf2c_event *event = &record->event;
    if (!event->weight.cpu && !event->weight.wall && !event->counted) return;
    if (node == PF2C_NO_ID) {
        lose(record, PF2C_LOSS_NO_STACK);
        return;
    }
    if (event->leaf) {
        node = pf2c_profile_intern_own_node(&ledger->recording->profile, node, leaves[event->leaf].name,
                                            leaves[event->leaf].category);
    }
    node = pf2c_native_frames_extend(&ledger->native_frames, record, node);
    if (event->weight.cpu) {
        event->thread->drained.last_running_node = node;
        event->thread->drained.last_running_labels = labels;
    }
    if (event->counted) {
        add_amount(ledger, record, sample_for(ledger, event, node, labels));
    } else {
        add_time(ledger, event, sample_for(ledger, event, node, labels));
    }
}

static void add_waiting_records(pf2c_ledger *ledger, pf2c_vm_thread *thread, uint32_t node) {
    pf2c_buffer *waiting = &thread->drained.awaiting_stack;
    for (size_t at = 0; at < waiting->size;) {
        const pf2c_record *record = (const void *)(waiting->bytes + at);
        add_sample(ledger, record, node, record->labels);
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
    } else if (record->kind == PF2C_RECORD_NATIVE_STACK) {
        node = pf2c_profile_intern_own_node(&ledger->recording->profile, 0, "[native thread]", PF2C_CATEGORY_OTHER);
        add_sample(ledger, record, node, Qnil);
    } else {
        if (record->kind == PF2C_RECORD_STACK) {
            account->last_node = node;
            account->has_lost_stack = false;
        }
        add_waiting_records(ledger, thread, account->last_node);
        if (record->kind == PF2C_RECORD_RUNNING_STACK && account->last_running_node != PF2C_NO_ID) {
            add_sample(ledger, record, account->last_running_node, account->last_running_labels);
        } else {
            add_sample(ledger, record, account->last_node, record->labels);
        }
    }
}

void pf2c_ledger_refuse(pf2c_ledger *ledger, const pf2c_record *record) {
    pf2c_vm_thread *thread = record->event.thread;
    lose(record, PF2C_LOSS_BACKLOG_FULL);
    if (pf2c_record_is_marker(record->kind)) return;
    account_of(ledger, thread)->last_node = PF2C_NO_ID;
    thread->drained.has_lost_stack = true;
    add_waiting_records(ledger, thread, PF2C_NO_ID);
}

static pf2c_sample lost_sample(pf2c_ledger *ledger, pf2c_vm_thread *thread) {
    uint32_t node = pf2c_profile_intern_own_node(&ledger->recording->profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER);
    return sample_for(ledger, &(pf2c_event){.thread = thread}, node, Qnil);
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
        add_time(ledger, &(pf2c_event){.end = pf2c_clock_now(), .weight = weight}, lost_sample(ledger, thread));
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

static void retire_threads(pf2c_ledger *ledger) {
    /* While the disk is stuck even a row for each thread would grow without bound. */
    pf2c_vm_thread *heir = pf2c_recording_is_overfull(ledger->recording) ? any_live_thread() : NULL;
    for (pf2c_vm_thread *thread = NULL; (thread = pf2c_threads_take_ended());) {
        add_waiting_records(ledger, thread, PF2C_NO_ID);
        book_lost_time(ledger, thread, heir);
        update_row(ledger, thread);
        pf2c_threads_recycle(thread);
    }
}

void pf2c_ledger_close_batch(pf2c_ledger *ledger) {
    retire_threads(ledger);
    pf2c_tally_empty(&ledger->tally, ledger->recording);
    pf2c_label_sets_announce(&ledger->label_sets);
}

static void book_lost_amounts(pf2c_ledger *ledger, pf2c_vm_thread *heir) {
    for (int source = 0; heir && source < PF2C_AMOUNT_SOURCES; source++) {
        pf2c_lost_amount *lost = &pf2c_engine.lost_amounts[source];
        pf2c_amount amount = {.source = (pf2c_amount_source)source,
                              .count = atomic_exchange(&lost->count, 0),
                              .bytes = atomic_exchange(&lost->bytes, 0),
                              .nanoseconds = atomic_exchange(&lost->nanoseconds, 0)};
        if (!amount.count && !amount.bytes && !amount.nanoseconds) continue;
        pf2c_sample sample = lost_sample(ledger, heir);
        sample.start = pf2c_clock_microseconds(pf2c_clock_now());
        pf2c_recording_add_amount(ledger->recording, &sample, &amount);
    }
}

void pf2c_ledger_settle(pf2c_ledger *ledger) {
    bool has_lost_time = atomic_exchange(&pf2c_engine.has_lost_time, false);
    if (has_lost_time) book_lost_amounts(ledger, any_live_thread());
    pf2c_vm_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) {
        if (has_lost_time) book_lost_time(ledger, thread, NULL);
        update_row(ledger, thread);
    }
}
