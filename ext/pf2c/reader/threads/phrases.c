#include "reader/threads/phrases.h"

#include <inttypes.h>
#include <string.h>

#include "core/profile/names.h"

enum { NAMED_HOLDERS = 5 };
static const int64_t SECOND = 1000000;

static const char *const states[] = {
    [PF2C_DOING_RUBY] = "holding the GVL",
    [PF2C_DOING_ASLEEP] = "holding the GVL",
    [PF2C_DOING_GC] = "holding the GVL",
    [PF2C_DOING_C] = "running C code without the GVL",
    [PF2C_DOING_GVL_WAIT] = "waiting for the GVL",
    [PF2C_DOING_MUTEX_WAIT] = "waiting for a Mutex",
    [PF2C_DOING_MONITOR_WAIT] = "waiting for a Monitor",
    [PF2C_DOING_JOIN] = "joining ",
    [PF2C_DOING_POOL_WAIT] = "waiting for a pool's connection",
    [PF2C_DOING_BLOCKED] = "blocked",
    [PF2C_DOING_SUSPENDED] = "suspended",
};

static pf2c_words span(int64_t microseconds) {
    int64_t seconds = microseconds / SECOND;
    if (seconds < 1) return pf2c_words_format("%" PRId64 " ms", microseconds / 1000);
    if (seconds < 120)
        return pf2c_words_format("%" PRId64 ".%" PRId64 " s", seconds, microseconds % SECOND / (SECOND / 10));
    if (seconds < 7200) return pf2c_words_format("%" PRId64 " min", seconds / 60);
    return pf2c_words_format("%" PRId64 " h", seconds / 3600);
}

void pf2c_strand_append_name(pf2c_buffer *out, const pf2c_profile *profile, const pf2c_strand *strand, bool is_exact) {
    const pf2c_thread *thread = pf2c_profile_thread(profile, strand->thread);
    if (strand->fiber) pf2c_buffer_append_text(out, pf2c_words_format("fiber %" PRIu32 " of ", strand->fiber).text);
    pf2c_name_space space;
    if (thread->name || thread->tid || thread->serial == 1) {
        pf2c_buffer_append_text(out, pf2c_names_thread(profile, strand->thread, &space));
    } else {
        /* An M:N thread has no native one while it waits. */
        pf2c_buffer_append_text(out, pf2c_words_format("thread #%" PRIu32, thread->serial).text);
    }
    if (is_exact && thread->name && thread->tid && !strand->fiber)
        pf2c_buffer_append_text(out, pf2c_words_format(" [%" PRIu32 "]", thread->tid).text);
    if (is_exact && thread->ractor) pf2c_buffer_append_text(out, " in a Ractor");
}

void pf2c_strand_append_subject(pf2c_buffer *out, const pf2c_profile *profile, const pf2c_fold *fold) {
    if (fold->count == 1) return pf2c_strand_append_name(out, profile, fold->members[0], true);
    pf2c_buffer_append_text(
        out, pf2c_words_counted((int64_t)fold->count, fold->members[0]->fiber ? "fiber" : "thread").text);
}

static void append_durations(pf2c_buffer *out, const pf2c_fold *fold) {
    int64_t least = INT64_MAX, most = 0;
    for (size_t at = 0; at < fold->count; at++) {
        int64_t duration = fold->members[at]->duration;
        if (duration && duration < least) least = duration;
        if (duration > most) most = duration;
    }
    if (!most) return;
    pf2c_words from = span(least), to = span(most);
    bool is_range = strcmp(from.text, to.text) != 0;
    pf2c_buffer_append_text(
        out, pf2c_words_format(" for %s%s%s", from.text, is_range ? " to " : "", is_range ? to.text : "").text);
}

static void append_holders(pf2c_buffer *out, const pf2c_snapshot *snapshot, const pf2c_strand *strand) {
    int64_t count = 0;
    for (uint32_t at = strand->first_hold; at != PF2C_NO_ID; at = snapshot->holds.items[at].next) {
        if (count++ >= NAMED_HOLDERS) continue;
        if (count > 1) pf2c_buffer_append_text(out, ", ");
        pf2c_strand_append_name(out, snapshot->profile, &snapshot->strands.items[snapshot->holds.items[at].holder],
                                true);
    }
    if (count > NAMED_HOLDERS)
        pf2c_buffer_append_text(out,
                                pf2c_words_between(" and ", pf2c_words_count(count - NAMED_HOLDERS), " more").text);
}

void pf2c_strand_append_state(pf2c_buffer *out, const pf2c_snapshot *snapshot, const pf2c_fold *fold) {
    const pf2c_strand *strand = fold->members[0];
    bool has_holder = strand->first_hold != PF2C_NO_ID, is_join = strand->doing == PF2C_DOING_JOIN;
    pf2c_buffer_append_text(out, states[strand->doing]);
    if (is_join) append_holders(out, snapshot, strand);
    if (is_join && !has_holder) pf2c_buffer_append_text(out, "a thread");
    append_durations(out, fold);
    if (strand->doing == PF2C_DOING_RUBY) pf2c_buffer_append_text(out, ", running");
    if (strand->doing == PF2C_DOING_ASLEEP) pf2c_buffer_append_text(out, ", asleep in C code");
    if (strand->doing == PF2C_DOING_GC) pf2c_buffer_append_text(out, ", collecting garbage");
    if (has_holder && !is_join) {
        pf2c_buffer_append_text(out, ", held by ");
        append_holders(out, snapshot, strand);
    } else if (strand->doing == PF2C_DOING_MUTEX_WAIT || strand->doing == PF2C_DOING_MONITOR_WAIT) {
        pf2c_buffer_append_text(out, ", held by a fiber that is not listed");
    }
}

void pf2c_strand_append_work(pf2c_buffer *out, const pf2c_profile *profile, const pf2c_strand *strand) {
    if (strand->has_unit) {
        pf2c_buffer_append_text(out, "in ");
        pf2c_buffer_append_text(out, pf2c_profile_text(profile, strand->unit.name));
        pf2c_buffer_append_text(out, pf2c_words_between(" for ", span(strand->unit.duration), "").text);
    }
    pf2c_label pairs[PF2C_MOST_SHOWN_LABELS];
    pf2c_text_space space;
    for (size_t at = 0, count = pf2c_snapshot_labels(profile, strand->labels, pairs); at < count; at++) {
        if (at || strand->has_unit) pf2c_buffer_append_text(out, at ? ", " : "; ");
        pf2c_buffer_append_text(out, pf2c_profile_text(profile, pairs[at].key));
        pf2c_buffer_append_text(out, "=");
        pf2c_buffer_append_text(out, pf2c_profile_value(profile, pairs[at].value, &space));
    }
}
