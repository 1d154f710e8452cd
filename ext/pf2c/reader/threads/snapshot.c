#include "reader/threads/snapshot.h"

#include <string.h>

#include "core/profile/dump_terms.h"
#include "core/profile/names.h"
#include "core/profile/roles.h"

/* A dump reads one thread after another. A cycle is real only if all its waits were going on before the first was read,
 * and their starts may be a kernel tick early. */
enum { SETTLED_US = 10000 };
/* A library's own thread waits near its root: Sidekiq's take 35 frames. A server's stack is deeper inside a request. */
enum { DEEPEST_IDLE_STACK = 40 };

typedef struct {
    uint64_t key[2];
    uint32_t value;
} link;

typedef struct {
    pf2c_snapshot *snapshot;
    pf2c_table strands; /* by thread and fiber */
    pf2c_table locks;   /* by process and number: the last hold */
    pf2c_table gvls;    /* by process and Ractor: the hold */
    bool failed;
} builder;

static uint32_t look_up(const pf2c_table *table, uint64_t first, uint64_t second) {
    uint32_t id = pf2c_table_find(table, &(link){{first, second}});
    return id == PF2C_NO_ID ? id : ((const link *)pf2c_table_row(table, id))->value;
}

static void put(builder *state, pf2c_table *table, link row) {
    uint32_t id = pf2c_table_intern(table, &row);
    state->failed |= id == PF2C_NO_ID;
    if (id != PF2C_NO_ID) ((link *)pf2c_table_row(table, id))->value = row.value;
}

uint32_t pf2c_snapshot_ruby_top(const pf2c_profile *profile, uint32_t node) {
    node = pf2c_names_below_native(profile, node);
    const pf2c_node *top = pf2c_profile_node(profile, node);
    pf2c_category category = pf2c_names_category(profile, node);
    return top->parent && (category == PF2C_CATEGORY_OTHER || category == PF2C_CATEGORY_GC) ? top->parent : node;
}

size_t pf2c_snapshot_labels(const pf2c_profile *profile, uint32_t set, pf2c_label pairs[PF2C_MOST_SHOWN_LABELS]) {
    size_t first = PF2C_MOST_SHOWN_LABELS;
    for (pf2c_label pair; set && first > 0; set = pair.parent) {
        pair = pf2c_profile_pair(profile, set);
        size_t at = first;
        while (at < PF2C_MOST_SHOWN_LABELS && pairs[at].key != pair.key) at++;
        if (at == PF2C_MOST_SHOWN_LABELS) pairs[--first] = pair;
    }
    memmove(pairs, pairs + first, (PF2C_MOST_SHOWN_LABELS - first) * sizeof *pairs);
    return PF2C_MOST_SHOWN_LABELS - first;
}

static bool has_class(const pf2c_profile *profile, const pf2c_sample *sample, const char *term) {
    return strcmp(pf2c_profile_text(profile, sample->class_name), term) == 0;
}

static pf2c_doing blocked_doing(const pf2c_profile *profile, const pf2c_sample *sample) {
    if (has_class(profile, sample, PF2C_DUMP_LOCK)) {
        uint32_t frame = pf2c_profile_node(profile, pf2c_snapshot_ruby_top(profile, sample->node))->frame;
        return strstr(pf2c_names_frame(profile, frame), "Monitor#") ? PF2C_DOING_MONITOR_WAIT : PF2C_DOING_MUTEX_WAIT;
    }
    if (has_class(profile, sample, PF2C_DUMP_JOIN) || has_class(profile, sample, PF2C_DUMP_TIMED_JOIN))
        return PF2C_DOING_JOIN;
    if (has_class(profile, sample, PF2C_DUMP_POOL)) return PF2C_DOING_POOL_WAIT;
    return sample->fiber ? PF2C_DOING_SUSPENDED : PF2C_DOING_BLOCKED;
}

static pf2c_doing doing_of(const pf2c_profile *profile, const pf2c_sample *sample) {
    switch (sample->state) {
    case PF2C_STATE_RUNNING:
        if (has_class(profile, sample, PF2C_DUMP_COLLECTING)) return PF2C_DOING_GC;
        return has_class(profile, sample, PF2C_DUMP_ASLEEP) ? PF2C_DOING_ASLEEP : PF2C_DOING_RUBY;
    case PF2C_STATE_RUNNING_WITHOUT_GVL: return PF2C_DOING_C;
    case PF2C_STATE_WAITING_FOR_GVL: return PF2C_DOING_GVL_WAIT;
    default: return blocked_doing(profile, sample);
    }
}

static void add_hold(builder *state, pf2c_table *table, uint64_t process, uint64_t held, uint32_t holder) {
    pf2c_snapshot *snapshot = state->snapshot;
    pf2c_strand_hold hold = {holder, look_up(table, process, held)};
    state->failed |= !pf2c_vector_push(&snapshot->holds, hold);
    if (!state->failed) put(state, table, (link){{process, held}, (uint32_t)snapshot->holds.count - 1});
}

static void add_strand(builder *state, const pf2c_sample *sample) {
    pf2c_snapshot *snapshot = state->snapshot;
    const pf2c_profile *profile = snapshot->profile;
    const pf2c_thread *thread = pf2c_profile_thread(profile, sample->thread);
    pf2c_strand strand = {sample->thread,   sample->fiber, thread->process, doing_of(profile, sample),
                          sample->duration, sample->node,  sample->labels,  .lock = sample->lock};
    bool is_old =
        !sample->duration || sample->start < pf2c_profile_process(profile, thread->process)->start - SETTLED_US;
    strand.is_lasting =
        is_old && (has_class(profile, sample, PF2C_DUMP_LOCK) || has_class(profile, sample, PF2C_DUMP_JOIN));
    strand.first_hold = strand.blocker = strand.deadlock = PF2C_NO_ID;
    uint32_t position = (uint32_t)snapshot->strands.count;
    state->failed |= !pf2c_vector_push(&snapshot->strands, strand);
    if (!state->failed) put(state, &state->strands, (link){{sample->thread, sample->fiber}, position});
    if (sample->state == PF2C_STATE_RUNNING && look_up(&state->gvls, thread->process, thread->ractor) == PF2C_NO_ID)
        add_hold(state, &state->gvls, thread->process, thread->ractor, position);
}

static void read_events(builder *state) {
    pf2c_snapshot *snapshot = state->snapshot;
    const pf2c_profile *profile = snapshot->profile;
    for (pf2c_sample_cursor cursor = {0}; !state->failed && pf2c_samples_next(&profile->samples, &cursor);) {
        if (!pf2c_sample_is_hold(&cursor.sample)) add_strand(state, &cursor.sample);
    }
    for (pf2c_sample_cursor cursor = {0}; !state->failed && pf2c_samples_next(&profile->samples, &cursor);) {
        const pf2c_sample *hold = &cursor.sample;
        uint32_t holder = pf2c_sample_is_hold(hold) ? look_up(&state->strands, hold->thread, hold->fiber) : PF2C_NO_ID;
        if (holder != PF2C_NO_ID)
            add_hold(state, &state->locks, snapshot->strands.items[holder].process, hold->lock, holder);
    }
    for (size_t at = 0; at < profile->markers.count; at++) {
        pf2c_marker unit = pf2c_profile_marker(profile, at);
        uint32_t position = look_up(&state->strands, unit.thread, unit.fiber);
        if (position == PF2C_NO_ID) continue;
        snapshot->strands.items[position].has_unit = true;
        snapshot->strands.items[position].unit = unit;
    }
}

/* A suspended fiber that waits for no lock still needs its thread to come back to the scheduler. */
static void link_strand(const builder *state, pf2c_strand *strand) {
    const pf2c_snapshot *snapshot = state->snapshot;
    if (strand->doing == PF2C_DOING_GVL_WAIT) {
        strand->first_hold =
            look_up(&state->gvls, strand->process, pf2c_profile_thread(snapshot->profile, strand->thread)->ractor);
    } else if (strand->lock) {
        strand->first_hold = look_up(&state->locks, strand->process, strand->lock);
    }
    for (uint32_t at = strand->first_hold; at != PF2C_NO_ID; at = snapshot->holds.items[at].next)
        snapshot->strands.items[snapshot->holds.items[at].holder].waiters += strand->doing != PF2C_DOING_JOIN;
    if (strand->is_lasting) strand->blocker = pf2c_snapshot_first_holder(snapshot, strand);
    if (strand->fiber && strand->blocker == PF2C_NO_ID) strand->blocker = look_up(&state->strands, strand->thread, 0);
}

/* Each strand has one blocker at most, so a path that meets itself has found a cycle. */
static bool find_deadlocks(pf2c_snapshot *snapshot) {
    pf2c_strand *strands = snapshot->strands.items;
    uint32_t *paths = pf2c_memory_zeroed(snapshot->strands.count + 1, sizeof *paths);
    if (!paths) return false;
    for (uint32_t start = 0; start < snapshot->strands.count; start++) {
        uint32_t end = start;
        for (; end != PF2C_NO_ID && !paths[end]; end = strands[end].blocker) paths[end] = start + 1;
        if (end == PF2C_NO_ID) continue;
        for (uint32_t at = end; paths[end] == start + 1 && strands[at].deadlock == PF2C_NO_ID;
             at = strands[at].blocker) {
            strands[at].deadlock = end;
            strands[at].rank = PF2C_RANK_DEADLOCKED;
        }
        for (uint32_t at = start; at != end; at = strands[at].blocker) strands[at].deadlock = strands[end].deadlock;
    }
    pf2c_memory_free(paths);
    return true;
}

static bool is_background(const pf2c_snapshot *snapshot, const pf2c_strand *strand) {
    const pf2c_profile *profile = snapshot->profile;
    if (snapshot->application.sites[strand->node]) return false;
    size_t depth = 0;
    for (uint32_t id = pf2c_names_below_native(profile, strand->node); id;
         id = pf2c_profile_node(profile, id)->parent) {
        const pf2c_frame *frame = pf2c_profile_frame(profile, pf2c_profile_node(profile, id)->frame);
        bool is_lost = strcmp(pf2c_profile_text(profile, frame->name), PF2C_FRAME_LOST) == 0;
        if (is_lost || pf2c_role_of(profile, frame) == PF2C_ROLE_UNIT) return false;
        depth++;
    }
    return depth <= DEEPEST_IDLE_STACK || (pf2c_profile_thread(profile, strand->thread)->serial == 1 && !strand->fiber);
}

/* No thread waits for work in these, so one that is blocked there may be what is wrong. */
static bool is_in_mid_task(const pf2c_profile *profile, const pf2c_strand *strand) {
    static const char *const calls[] = {"IO#close",
                                        "IO#write",
                                        "IO#flush",
                                        "IO#fsync",
                                        "File#flock",
                                        "IO#wait_writable",
                                        "Socket#connect",
                                        "Kernel#require",
                                        "Kernel#require_relative",
                                        "Addrinfo.getaddrinfo",
                                        "TCPSocket#initialize",
                                        NULL};
    return pf2c_names_is_among(profile, pf2c_snapshot_ruby_top(profile, strand->node), calls);
}

static pf2c_strand_rank rank_of(const pf2c_snapshot *snapshot, const pf2c_strand *strand) {
    if (strand->doing <= PF2C_DOING_GC) return PF2C_RANK_GVL_HOLDER;
    if (strand->waiters) return PF2C_RANK_HOLDER;
    if (strand->has_unit) return PF2C_RANK_UNIT;
    if (strand->deadlock != PF2C_NO_ID || strand->doing == PF2C_DOING_MUTEX_WAIT ||
        strand->doing == PF2C_DOING_MONITOR_WAIT || strand->doing == PF2C_DOING_POOL_WAIT)
        return PF2C_RANK_WAITER;
    bool is_parked = (strand->doing >= PF2C_DOING_BLOCKED || strand->doing == PF2C_DOING_JOIN) &&
                     !is_in_mid_task(snapshot->profile, strand);
    if ((!is_parked && strand->doing != PF2C_DOING_GVL_WAIT) || !is_background(snapshot, strand))
        return PF2C_RANK_OTHER;
    return is_parked ? PF2C_RANK_IDLE : PF2C_RANK_BACKGROUND;
}

static bool rank_strands(pf2c_snapshot *snapshot) {
    uint32_t process_count = snapshot->profile->processes.count;
    pf2c_strand **oldest = (pf2c_strand **)pf2c_memory_zeroed(process_count + 1, sizeof(pf2c_strand *));
    if (!oldest) return false;
    for (size_t at = 0; at < snapshot->strands.count; at++) {
        pf2c_strand *strand = &snapshot->strands.items[at], **record = &oldest[strand->process];
        if (strand->rank != PF2C_RANK_DEADLOCKED) strand->rank = rank_of(snapshot, strand);
        if (strand->has_unit && (!*record || strand->unit.start < (*record)->unit.start)) *record = strand;
    }
    for (uint32_t at = 0; at < process_count; at++) {
        if (oldest[at] && oldest[at]->rank > PF2C_RANK_OLDEST_UNIT) oldest[at]->rank = PF2C_RANK_OLDEST_UNIT;
    }
    pf2c_memory_free((void *)oldest);
    return true;
}

bool pf2c_snapshot_build(pf2c_snapshot *snapshot, const pf2c_profile *profile) {
    *snapshot = (pf2c_snapshot){profile};
    pf2c_table empty = PF2C_TABLE_KEYED(link, value);
    builder state = {snapshot, empty, empty, empty};
    read_events(&state);
    for (size_t at = 0; at < snapshot->strands.count && !state.failed; at++) {
        snapshot->strands.items[at].rank = PF2C_RANK_OTHER;
        link_strand(&state, &snapshot->strands.items[at]);
    }
    pf2c_table_free(&state.strands);
    pf2c_table_free(&state.locks);
    pf2c_table_free(&state.gvls);
    return !state.failed && pf2c_application_find(&snapshot->application, profile) && find_deadlocks(snapshot) &&
           rank_strands(snapshot);
}

void pf2c_snapshot_free(pf2c_snapshot *snapshot) {
    pf2c_application_free(&snapshot->application);
    pf2c_vector_free(&snapshot->strands);
    pf2c_vector_free(&snapshot->holds);
}
