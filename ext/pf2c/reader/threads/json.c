#include "reader/threads/json.h"

#include "core/base/json.h"
#include "core/profile/names.h"
#include "reader/threads/phrases.h"

static const char *const states[] = {
    [PF2C_DOING_RUBY] = "running",
    [PF2C_DOING_ASLEEP] = "asleep_with_gvl",
    [PF2C_DOING_GC] = "collecting",
    [PF2C_DOING_C] = "running_without_gvl",
    [PF2C_DOING_GVL_WAIT] = "waiting_for_gvl",
    [PF2C_DOING_MUTEX_WAIT] = "waiting_for_mutex",
    [PF2C_DOING_MONITOR_WAIT] = "waiting_for_monitor",
    [PF2C_DOING_JOIN] = "joining",
    [PF2C_DOING_POOL_WAIT] = "waiting_for_pool",
    [PF2C_DOING_BLOCKED] = "blocked",
    [PF2C_DOING_SUSPENDED] = "suspended",
};

static void write_text(pf2c_sink *sink, const char *before, const char *text) {
    pf2c_sink_text(sink, before);
    pf2c_json_text(sink, text);
}

static void write_number(pf2c_sink *sink, const char *before, int64_t number) {
    pf2c_sink_text(sink, before);
    pf2c_sink_integer(sink, number);
}

static void write_labels(pf2c_sink *sink, const pf2c_profile *profile, uint32_t set) {
    pf2c_label pairs[PF2C_MOST_SHOWN_LABELS];
    pf2c_text_space space;
    pf2c_sink_text(sink, "{");
    for (size_t at = 0, count = pf2c_snapshot_labels(profile, set, pairs); at < count; at++) {
        write_text(sink, at ? "," : "", pf2c_profile_text(profile, pairs[at].key));
        write_text(sink, ":", pf2c_profile_value(profile, pairs[at].value, &space));
    }
    pf2c_sink_text(sink, "}");
}

static void write_identity(pf2c_sink *sink, const pf2c_snapshot *snapshot, const pf2c_strand *strand) {
    const pf2c_thread *thread = pf2c_profile_thread(snapshot->profile, strand->thread);
    pf2c_buffer name = {0};
    pf2c_strand_append_name(&name, snapshot->profile, strand, false);
    write_number(sink, "{\"id\":", strand - snapshot->strands.items);
    pf2c_sink_text(sink, ",\"name\":");
    pf2c_json_bytes(sink, (const char *)name.bytes, name.size);
    sink->failed |= name.failed;
    pf2c_buffer_free(&name);
    if (thread->tid) write_number(sink, ",\"tid\":", thread->tid);
    if (strand->fiber) write_number(sink, ",\"fiber\":", strand->fiber);
    if (thread->ractor)
        write_text(sink, ",\"ractor\":", pf2c_words_format("%llx", (unsigned long long)thread->ractor).text);
}

static void write_strand(pf2c_sink *sink, const pf2c_snapshot *snapshot, const pf2c_strand *strand) {
    write_identity(sink, snapshot, strand);
    if (strand->duration) {
        pf2c_sink_text(sink, ",\"for_ms\":");
        pf2c_json_thousandths(sink, strand->duration);
    }
    pf2c_sink_text(sink, ",\"waits_for\":[");
    for (uint32_t at = strand->first_hold; at != PF2C_NO_ID; at = snapshot->holds.items[at].next)
        write_number(sink, at == strand->first_hold ? "" : ",", snapshot->holds.items[at].holder);
    pf2c_sink_text(sink, "],\"labels\":");
    write_labels(sink, snapshot->profile, strand->labels);
    if (strand->has_unit) {
        write_text(sink, ",\"unit\":{\"name\":", pf2c_profile_text(snapshot->profile, strand->unit.name));
        pf2c_sink_text(sink, ",\"for_ms\":");
        pf2c_json_thousandths(sink, strand->unit.duration);
        pf2c_sink_text(sink, "}");
    }
    pf2c_sink_text(sink, "}");
}

static void write_frame(pf2c_sink *sink, const pf2c_snapshot *snapshot, uint32_t id) {
    const pf2c_profile *profile = snapshot->profile;
    const pf2c_node *node = pf2c_profile_node(profile, id);
    const pf2c_frame *frame = pf2c_profile_frame(profile, node->frame);
    write_text(sink, "{\"name\":", pf2c_names_frame(profile, node->frame));
    if (frame->file) write_text(sink, ",\"file\":", pf2c_profile_text(profile, frame->file));
    if (node->line) write_number(sink, ",\"line\":", node->line);
    if (frame->library) write_text(sink, ",\"library\":", pf2c_profile_text(profile, frame->library));
    pf2c_sink_text(sink, pf2c_application_has(&snapshot->application, id) ? ",\"application\":true}" : "}");
}

static void write_fold(pf2c_sink *sink, const pf2c_snapshot *snapshot, const pf2c_fold *fold) {
    write_text(sink, "{\"state\":", states[fold->members[0]->doing]);
    pf2c_sink_format(sink, ",\"idle\":%s,\"threads\":[", fold->members[0]->rank == PF2C_RANK_IDLE ? "true" : "false");
    for (size_t at = 0; at < fold->count; at++) {
        pf2c_json_comma(sink, at);
        write_strand(sink, snapshot, fold->members[at]);
    }
    pf2c_sink_text(sink, "],\"stack\":[");
    for (uint32_t id = fold->node; id; id = pf2c_profile_node(snapshot->profile, id)->parent) {
        pf2c_json_comma(sink, id != fold->node);
        write_frame(sink, snapshot, id);
    }
    pf2c_sink_text(sink, "]}");
}

static void write_deadlocks(pf2c_sink *sink, const pf2c_snapshot *snapshot, uint32_t process) {
    const pf2c_strand *strands = snapshot->strands.items;
    for (uint32_t first = 0, count = 0; first < snapshot->strands.count; first++) {
        if (!pf2c_snapshot_begins_deadlock(snapshot, first) || strands[first].process != process) continue;
        write_number(sink, count++ ? ",[" : "[", first);
        for (uint32_t at = strands[first].blocker; at != first; at = strands[at].blocker) write_number(sink, ",", at);
        pf2c_sink_text(sink, "]");
    }
}

static void write_process(pf2c_sink *sink, const pf2c_snapshot *snapshot, const pf2c_fold *folds, size_t count) {
    const pf2c_process *process = pf2c_profile_process(snapshot->profile, folds->members[0]->process);
    write_number(sink, "{\"pid\":", process->pid);
    write_text(sink, ",\"command\":", pf2c_profile_text(snapshot->profile, process->command));
    write_text(sink, ",\"ruby\":", pf2c_profile_text(snapshot->profile, process->ruby));
    pf2c_sink_text(sink, ",\"deadlocks\":[");
    write_deadlocks(sink, snapshot, folds->members[0]->process);
    pf2c_sink_text(sink, "],\"groups\":[");
    for (size_t at = 0; at < count; at++) {
        pf2c_json_comma(sink, at);
        write_fold(sink, snapshot, &folds[at]);
    }
    pf2c_sink_text(sink, "]}");
}

void pf2c_threads_json_write(const pf2c_snapshot *snapshot, const pf2c_folds *folds, pf2c_sink *sink) {
    pf2c_sink_text(sink, "{\"notices\":[");
    for (uint32_t id = 0; id < snapshot->profile->notices.count; id++)
        write_text(sink, id ? "," : "", pf2c_profile_notice(snapshot->profile, id));
    pf2c_sink_text(sink, "],\"processes\":[");
    for (size_t at = 0, count = 0; at < folds->all.count; at += count) {
        count = pf2c_folds_of_process(folds, at);
        pf2c_json_comma(sink, at);
        write_process(sink, snapshot, &folds->all.items[at], count);
    }
    pf2c_sink_text(sink, "]}\n");
}
