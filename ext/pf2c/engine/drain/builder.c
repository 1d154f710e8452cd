#include "engine/drain/builder.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/profile/stat_names.h"
#include "core/timeline/units.h"
#include "engine/drain/inheritance.h"
#include "engine/drain/own_code.h"

static const struct {
    const char *name;
    pf2c_category category;
} leaves[PF2C_LEAF_COUNT] = {
    [PF2C_LEAF_GC_MARK] = {"[gc mark]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GC_SWEEP] = {"[gc sweep]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_GC] = {"[gc]", PF2C_CATEGORY_GC},
    [PF2C_LEAF_CPU_WAIT] = {PF2C_FRAME_CPU_WAIT, PF2C_CATEGORY_OTHER},
    [PF2C_LEAF_FIBER_WAIT] = {PF2C_FRAME_FIBER_WAIT, PF2C_CATEGORY_OTHER},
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

bool pf2c_builder_init(pf2c_builder *builder, pf2c_sampler *sampler, const char *stdlib_directory) {
    builder->sampler = sampler;
    builder->recording = sampler->recording;
    pf2c_native_frames_init(&builder->native_frames, sampler->recording);
    pf2c_label_sets_init(&builder->label_sets, sampler->recording);
    return pf2c_frame_names_init(&builder->names, sampler->recording, stdlib_directory);
}

void pf2c_builder_free(pf2c_builder *builder) {
    pf2c_frame_names_free(&builder->names);
    pf2c_native_frames_free(&builder->native_frames);
    pf2c_label_sets_free(&builder->label_sets);
}

/* The thread's ids are forgotten when the recording starts its tables afresh. */
static pf2c_thread_drained *drained_of(const pf2c_builder *builder, pf2c_ruby_thread *thread) {
    pf2c_thread_drained *drained = &thread->drained;
    if (drained->generation != builder->recording->generation) {
        drained->generation = builder->recording->generation;
        drained->row = drained->last_node = drained->last_running_node = PF2C_NO_ID;
    }
    return drained;
}

/* A thread gets a row only once it has something to show. */
static uint32_t row_of(pf2c_builder *builder, pf2c_ruby_thread *thread) {
    pf2c_thread_drained *drained = drained_of(builder, thread);
    if (drained->row == PF2C_NO_ID) {
        drained->row =
            pf2c_profile_intern_thread(&builder->recording->profile, &(pf2c_thread){.serial = thread->serial});
    }
    return drained->row;
}

static pf2c_sample sample_for(pf2c_builder *builder, const pf2c_event *event, uint32_t node, pf2c_object labels) {
    pf2c_sample sample = {
        .thread = row_of(builder, event->thread), .node = node, .state = event->state, .lock = event->lock};
    labels = pf2c_inheritance_of_sample(&builder->recording->profile, event, node, labels);
    sample.labels = pf2c_label_sets_intern(&builder->label_sets, labels);
    return sample;
}

static void add_time(pf2c_builder *builder, const pf2c_event *event, pf2c_sample sample) {
    pf2c_recording_add_time(builder->recording, &sample, pf2c_clock_microseconds(event->end),
                            pf2c_clock_microseconds(event->weight.cpu), pf2c_clock_microseconds(event->weight.wall));
}

static pf2c_marker marker_for(pf2c_builder *builder, const pf2c_record *record, int64_t nanoseconds) {
    int64_t end = pf2c_clock_microseconds(record->event.end);
    int64_t start = pf2c_clock_microseconds(record->event.end - nanoseconds);
    if (start < builder->recording->settings.start) start = builder->recording->settings.start;
    pf2c_marker marker = {.start = start, .duration = end > start ? end - start : 0, .fiber = record->fiber};
    marker.thread = row_of(builder, record->event.thread);
    marker.labels =
        pf2c_label_sets_intern(&builder->label_sets, pf2c_inheritance_of_marker(&record->event, record->labels));
    return marker;
}

static uint32_t describe_cause(pf2c_profile *profile, const char *cause) {
    pf2c_label pair = {.key = pf2c_profile_intern_text(profile, PF2C_GC_CAUSE_KEY)};
    pair.value = pf2c_profile_intern_text(profile, cause);
    return pf2c_profile_intern_label(profile, pair);
}

/* A mark that began before the recording is cut at its start, and keeps its whole time in its data. */
static uint32_t add_whole_time(pf2c_profile *profile, const pf2c_event *event, uint32_t data) {
    if (event->end - event->weight.wall >= event->thread->start) return data;
    char text[sizeof "9223372036854775807"];
    (void)snprintf(text, sizeof text, "%" PRId64, pf2c_clock_microseconds(event->weight.wall));
    pf2c_label pair = {.parent = data, .key = pf2c_profile_intern_text(profile, PF2C_WHOLE_TIME_KEY)};
    pair.value = pf2c_profile_intern_text(profile, text);
    return pf2c_profile_intern_label(profile, pair);
}

static void add_marker(pf2c_builder *builder, const pf2c_record *record, uint32_t node) {
    pf2c_profile *profile = &builder->recording->profile;
    pf2c_marker marker = marker_for(builder, record, record->event.weight.wall);
    if (pf2c_record_is_mark(record->kind)) {
        marker.serial = record->mark_serial;
        marker.is_unfinished = record->kind == PF2C_RECORD_OPEN_MARK;
        pf2c_label_sets_describe_mark(&builder->label_sets, pf2c_record_counted(record)->subject, &marker);
        marker.category = record->kind == PF2C_RECORD_QUEUE ? PF2C_CATEGORY_QUEUE : PF2C_CATEGORY_MARK;
        if (record->kind != PF2C_RECORD_QUEUE) marker.data = add_whole_time(profile, &record->event, marker.data);
        /* A sample belongs whole to one unit, so none may add up the calls of two. */
        pf2c_merger_empty(&builder->merger, builder->recording);
        if (node != PF2C_NO_ID) marker.node = pf2c_own_code_caller(profile, node);
    } else {
        marker.name = pf2c_profile_intern_text(profile, marker_names[record->kind]);
        marker.category = PF2C_CATEGORY_GC;
        if (pf2c_record_counted(record)) marker.data = describe_cause(profile, pf2c_record_counted(record)->kind);
    }
    pf2c_profile_add_marker(profile, marker);
}

static void add_hold(pf2c_builder *builder, const pf2c_record *record, uint32_t node) {
    pf2c_profile *profile = &builder->recording->profile;
    pf2c_marker span = marker_for(builder, record, record->event.weight.wall);
    pf2c_sample hold = {span.start, span.duration, span.thread, .labels = span.labels, .fiber = span.fiber};
    hold.lock = record->event.lock;
    if (record->kind == PF2C_RECORD_STACK_HOLD && node != PF2C_NO_ID) hold.node = pf2c_own_code_caller(profile, node);
    if (!profile->failed) pf2c_profile_add_sample(profile, &hold);
}

pf2c_object pf2c_builder_unknown_class(pf2c_builder *builder, const pf2c_record *record) {
    const pf2c_counted *counted = pf2c_record_is_marker(record->kind) ? NULL : pf2c_record_counted(record);
    bool is_known = !counted || !counted->subject || pf2c_frame_names_find(&builder->names, counted->subject);
    return is_known ? 0 : counted->subject;
}

static uint32_t class_of(pf2c_builder *builder, const pf2c_counted *counted) {
    pf2c_profile *profile = &builder->recording->profile;
    if (!counted->subject) return pf2c_profile_intern_text(profile, counted->kind ? counted->kind : "");
    /* The name may have been forgotten while the record waited for its stack. */
    const pf2c_named_frame *known = pf2c_frame_names_find(&builder->names, counted->subject);
    if (known) return known->frame.name;
    size_t length = 0;
    const char *name = pf2c_vm_string_bytes(counted->subject, &length);
    return pf2c_profile_intern_bytes(profile, name, length);
}

static void add_counted(pf2c_builder *builder, const pf2c_record *record, pf2c_sample sample) {
    pf2c_profile *profile = &builder->recording->profile;
    const pf2c_counted *counted = pf2c_record_counted(record);
    bool is_memory = builder->recording->source_metrics[counted->counts.source] & builder->recording->memory_metrics;
    if (is_memory && pf2c_own_code_is_running(profile, sample.node)) return;
    sample.class_name = class_of(builder, counted);
    sample.start = pf2c_clock_microseconds(record->event.end);
    if (counted->slow_call) {
        pf2c_marker marker = marker_for(builder, record, counted->slow_call);
        marker.name = sample.class_name;
        marker.category = PF2C_CATEGORY_IO;
        marker.node = sample.node;
        pf2c_profile_add_marker(profile, marker);
        sample.start = marker.start;
        sample.duration = marker.duration;
    }
    pf2c_merger_add(&builder->merger, builder->recording, &sample, &counted->counts);
}

static void lose(const pf2c_record *record, pf2c_loss_reason loss) {
    pf2c_event event = record->event;
    event.counted = pf2c_record_counted(record);
    pf2c_records_lose_event(record->kind, &event, loss);
}

/* Labels, markers and the middleware are too quick to time, so their cost is that of the ticks that fall in them. */
static void count_own_time(pf2c_builder *builder, const pf2c_record *record, uint32_t node) {
    if (pf2c_native_frames_are_own(&builder->native_frames, record) ||
        pf2c_own_code_takes_time(&builder->recording->profile, node))
        pf2c_sampler_count(&builder->sampler->sampling_time, record->event.weight.cpu);
}

static void add_sample(pf2c_builder *builder, const pf2c_record *record, uint32_t node, pf2c_object labels) {
    const pf2c_event *event = &record->event;
    if (!event->weight.cpu && !event->weight.wall && !event->counted) return;
    if (node == PF2C_NO_ID) {
        lose(record, PF2C_LOSS_NO_STACK);
        return;
    }
    if (event->weight.cpu && record->kind == PF2C_RECORD_STACK) count_own_time(builder, record, node);
    if (event->leaf) {
        node = pf2c_profile_intern_own_node(&builder->recording->profile, node, leaves[event->leaf].name,
                                            leaves[event->leaf].category);
    }
    node = pf2c_native_frames_extend(&builder->native_frames, record, node);
    if (event->weight.cpu) {
        event->thread->drained.last_running_node = node;
        event->thread->drained.last_running_labels = labels;
    }
    pf2c_sample sample = sample_for(builder, event, node, labels);
    sample.fiber = record->fiber;
    if (event->counted) {
        add_counted(builder, record, sample);
    } else {
        if (event->leaf == PF2C_LEAF_FIBER_WAIT) sample.duration = record->waited_us;
        add_time(builder, event, sample);
    }
}

static void add_waiting_records(pf2c_builder *builder, pf2c_ruby_thread *thread, uint32_t node) {
    pf2c_buffer *waiting = &thread->drained.awaiting_stack;
    for (size_t at = 0; at < waiting->size;) {
        const pf2c_record *record = (const void *)(waiting->bytes + at);
        add_sample(builder, record, node, record->labels);
        at += pf2c_record_size(record);
    }
    pf2c_buffer_free(waiting);
}

void pf2c_builder_add(pf2c_builder *builder, const pf2c_record *record, uint32_t node) {
    pf2c_ruby_thread *thread = record->event.thread;
    pf2c_thread_drained *drained = drained_of(builder, thread);
    if (record->kind == PF2C_RECORD_HOLD || record->kind == PF2C_RECORD_STACK_HOLD) {
        add_hold(builder, record, node);
    } else if (pf2c_record_is_marker(record->kind)) {
        add_marker(builder, record, node);
    } else if (record->event.leaf == PF2C_LEAF_FIBER_WAIT) {
        add_sample(builder, record, node, record->labels);
    } else if (record->kind == PF2C_RECORD_NEXT_STACK) {
        pf2c_buffer_append(&drained->awaiting_stack, record, pf2c_record_size(record));
        if (drained->awaiting_stack.failed) pf2c_builder_refuse(builder, record);
    } else if (record->kind == PF2C_RECORD_NATIVE_STACK) {
        pf2c_profile *profile = &builder->recording->profile;
        node =
            record->event.leaf ? 0 : pf2c_profile_intern_own_node(profile, 0, "[native thread]", PF2C_CATEGORY_OTHER);
        add_sample(builder, record, node, 0);
    } else {
        if (record->kind == PF2C_RECORD_STACK) {
            drained->last_node = node;
            drained->has_lost_stack = false;
        }
        add_waiting_records(builder, thread, drained->last_node);
        if (record->kind == PF2C_RECORD_RUNNING_STACK && drained->last_running_node != PF2C_NO_ID) {
            add_sample(builder, record, drained->last_running_node, drained->last_running_labels);
        } else {
            add_sample(builder, record, drained->last_node, record->labels);
        }
    }
}

void pf2c_builder_refuse(pf2c_builder *builder, const pf2c_record *record) {
    pf2c_ruby_thread *thread = record->event.thread;
    lose(record, PF2C_LOSS_BACKLOG_FULL);
    if (pf2c_record_is_marker(record->kind) || record->event.leaf == PF2C_LEAF_FIBER_WAIT) return;
    drained_of(builder, thread)->last_node = PF2C_NO_ID;
    thread->drained.has_lost_stack = true;
    add_waiting_records(builder, thread, PF2C_NO_ID);
}

static pf2c_sample lost_sample(pf2c_builder *builder, pf2c_ruby_thread *thread) {
    uint32_t node = pf2c_profile_intern_own_node(&builder->recording->profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER);
    return sample_for(builder, &(pf2c_event){.thread = thread}, node, 0);
}

/* With an `heir`, the time moves to that thread, and is added later. */
static void add_lost_time(pf2c_builder *builder, pf2c_ruby_thread *thread, pf2c_ruby_thread *heir) {
    pf2c_profile *profile = &builder->recording->profile;
    for (size_t loss = 0; loss < PF2C_LOSS_COUNT; loss++) {
        pf2c_weight weight = {atomic_exchange(&thread->lost_cpu[loss], 0),
                              atomic_exchange(&thread->lost_wall[loss], 0)};
        if (!weight.cpu && !weight.wall) continue;
        if (heir) {
            pf2c_records_lose(heir, (pf2c_loss_reason)loss, weight);
            continue;
        }
        add_time(builder, &(pf2c_event){.end = pf2c_clock_now(), .weight = weight}, lost_sample(builder, thread));
        pf2c_profile_add_stat(
            profile, 0, loss_names[loss],
            pf2c_clock_microseconds(builder->sampler->settings.records_wall ? weight.wall : weight.cpu));
    }
}

static void update_row(pf2c_builder *builder, pf2c_ruby_thread *thread) {
    uint32_t row = drained_of(builder, thread)->row;
    if (row != PF2C_NO_ID) pf2c_threads_describe(thread, &builder->recording->profile, row);
}

static pf2c_ruby_thread *any_live_thread(void) {
    pf2c_ruby_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)) && !thread->value; index++) continue;
    return thread;
}

static void retire_threads(pf2c_builder *builder) {
    /* While the disk is stuck, even one row for each thread would grow without bound. A live thread takes the losses.
     */
    pf2c_ruby_thread *heir = pf2c_recording_is_overfull(builder->recording) ? any_live_thread() : NULL;
    for (pf2c_ruby_thread *thread = NULL; (thread = pf2c_threads_take_ended());) {
        add_waiting_records(builder, thread, PF2C_NO_ID);
        add_lost_time(builder, thread, heir);
        update_row(builder, thread);
        pf2c_threads_recycle(thread);
    }
}

void pf2c_builder_close_batch(pf2c_builder *builder) {
    retire_threads(builder);
    pf2c_merger_empty(&builder->merger, builder->recording);
    pf2c_label_sets_announce(&builder->label_sets);
}

static void add_lost_counts(pf2c_builder *builder, pf2c_ruby_thread *heir) {
    for (uint32_t source = 0; heir && source < PF2C_MAX_SOURCES; source++) {
        pf2c_counts counts = {.source = source,
                              .count = atomic_exchange(&builder->sampler->lost_counts[source].count, 0),
                              .bytes = atomic_exchange(&builder->sampler->lost_counts[source].bytes, 0),
                              .nanoseconds = atomic_exchange(&builder->sampler->lost_counts[source].nanoseconds, 0)};
        if (!counts.count && !counts.bytes && !counts.nanoseconds) continue;
        pf2c_sample sample = lost_sample(builder, heir);
        sample.start = pf2c_clock_microseconds(pf2c_clock_now());
        pf2c_recording_add_counts(builder->recording, &sample, &counts);
    }
}

void pf2c_builder_settle(pf2c_builder *builder) {
    bool has_losses = atomic_exchange(&builder->sampler->has_losses, false);
    if (has_losses) add_lost_counts(builder, any_live_thread());
    pf2c_ruby_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) {
        if (has_losses) add_lost_time(builder, thread, NULL);
        update_row(builder, thread);
    }
}
