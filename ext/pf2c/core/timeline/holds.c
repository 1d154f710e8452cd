#include "core/timeline/holds.h"

#include <stdlib.h>

#include "core/profile/names.h"

enum {
    MOST_HOLDS = 1 << 20,   /* 120 MB */
    MOST_POOL_FRAMES = 16,  /* between a pool's block method and the checkin at its end */
    MOST_OVERLAPPING = 256, /* holds that one sample is compared with */
    LIKE_REACH = 32,        /* rows, and intervals */
    BRIEF_REACH = 4,        /* intervals */
};

typedef struct pf2c_followed_hold {
    pf2c_hold hold;
    pf2c_span reach;    /* where its samples are sought */
    int64_t latest_end; /* of this row and its fiber's earlier ones */
    double matched;     /* microseconds of samples that lie in it */
    uint32_t scope;     /* the call whose block it lasted for, as a node; or 0 */
    bool is_brief;
} followed;

typedef struct {
    int64_t start;
    int64_t end;
    int64_t seen_at;
    uint32_t row;
    uint32_t node;
    uint32_t labels;
    pf2c_state state;
} match;

static const char *const lock_blocks[] = {"Thread::Mutex#synchronize", "Monitor#synchronize", "Monitor#mon_synchronize",
                                          NULL};
static const char *const pool_blocks[] = {"ConnectionPool#with",
                                          "ActiveRecord::ConnectionAdapters::ConnectionPool#with_connection", NULL};

pf2c_holds pf2c_holds_new(const pf2c_profile *profile) {
    return (pf2c_holds){.profile = profile, .matches = PF2C_LIST_OF(match, profile->spill_limit)};
}

void pf2c_holds_free(pf2c_holds *holds) {
    pf2c_vector_free(&holds->rows);
    pf2c_memory_free(holds->thread_starts);
    pf2c_list_free(&holds->matches);
}

/* The outermost is taken, since a pool's method has blocks of its own. */
static uint32_t scope_of(const pf2c_profile *profile, const pf2c_hold *hold) {
    bool is_pool = hold->lock & PF2C_LOCK_IS_POOL;
    uint32_t scope = 0, node = hold->node;
    for (int depth = 0; node && depth < (is_pool ? MOST_POOL_FRAMES : 1); depth++) {
        if (pf2c_names_category(profile, node) == PF2C_CATEGORY_APPLICATION) break;
        if (pf2c_names_is_among(profile, node, is_pool ? pool_blocks : lock_blocks)) scope = node;
        node = pf2c_profile_node(profile, node)->parent;
    }
    return scope;
}

static int64_t interval_of(const pf2c_profile *profile, uint32_t thread) {
    int64_t interval = pf2c_profile_process(profile, pf2c_profile_thread(profile, thread)->process)->interval;
    return interval < INT32_MAX ? interval : INT32_MAX;
}

bool pf2c_holds_add(pf2c_holds *holds, const pf2c_hold *hold) {
    const pf2c_profile *profile = holds->profile;
    followed row = {.hold = *hold, .reach = {hold->start, hold->end}, .scope = scope_of(profile, hold)};
    int64_t interval = interval_of(profile, hold->thread);
    /* The samples around a brief hold are mostly of other work, and only a block's stack tells them apart. A pool's
     * are taken all the same: a lease tends to last for its request, and to end in the framework. */
    row.is_brief = (hold->whole.to - hold->whole.from) / 2 < interval;
    if (row.is_brief && !row.scope && hold->node && !(hold->lock & PF2C_LOCK_IS_POOL)) return false;
    if (holds->rows.count == MOST_HOLDS) return false;
    /* Few brief holds have a sample in them, so a sample of the same block nearby will do. */
    if (row.is_brief && row.scope)
        row.reach = (pf2c_span){hold->start - BRIEF_REACH * interval, hold->end + BRIEF_REACH * interval};
    holds->failed |= !pf2c_vector_push(&holds->rows, row);
    return true;
}

static int compare(const followed *row, uint32_t thread, uint32_t fiber, int64_t start) {
    if (row->hold.thread != thread) return row->hold.thread < thread ? -1 : 1;
    if (row->hold.fiber != fiber) return row->hold.fiber < fiber ? -1 : 1;
    return (row->reach.from > start) - (row->reach.from < start);
}

static int by_fiber_and_start(const void *left, const void *right) {
    const followed *other = right;
    return compare(left, other->hold.thread, other->hold.fiber, other->reach.from);
}

void pf2c_holds_close(pf2c_holds *holds) {
    followed *rows = holds->rows.items;
    size_t count = holds->rows.count, threads = holds->profile->threads.count;
    holds->thread_starts = pf2c_memory_zeroed(threads + 1, sizeof *holds->thread_starts);
    holds->failed |= !holds->thread_starts;
    if (holds->failed || count == 0) return;

    qsort(rows, count, sizeof *rows, by_fiber_and_start);
    for (size_t at = 0; at < count; at++) {
        const pf2c_hold *hold = &rows[at].hold;
        int64_t end = rows[at].reach.to;
        bool follows = at > 0 && rows[at - 1].hold.thread == hold->thread && rows[at - 1].hold.fiber == hold->fiber;
        rows[at].latest_end = follows && rows[at - 1].latest_end > end ? rows[at - 1].latest_end : end;
        holds->thread_starts[hold->thread + 1]++;
    }
    for (size_t thread = 0; thread < threads; thread++)
        holds->thread_starts[thread + 1] += holds->thread_starts[thread];
}

/* The call's own line may differ: a block runs on one, and the release on another. */
static bool is_within(const pf2c_profile *profile, uint32_t node, uint32_t scope) {
    const pf2c_node *call = pf2c_profile_node(profile, scope);
    for (; node > call->parent; node = pf2c_profile_node(profile, node)->parent) {
        const pf2c_node *own = pf2c_profile_node(profile, node);
        if (own->parent == call->parent) return own->frame == call->frame;
    }
    return false;
}

static void try_match(pf2c_holds *holds, size_t at, const pf2c_sample *sample, int64_t end) {
    followed *row = &holds->rows.items[at];
    match found = {sample->start, end, end + sample->lag, (uint32_t)at, sample->node, sample->labels, sample->state};
    pf2c_span reach = sample->labels == row->hold.labels ? row->reach : (pf2c_span){row->hold.start, row->hold.end};
    if (found.start < reach.from) found.start = reach.from;
    if (found.end > reach.to) found.end = reach.to;
    /* A thread that waits for the lock does not hold it. */
    if (found.start >= found.end || sample->lock == row->hold.lock) return;
    if (row->scope && !is_within(holds->profile, sample->node, row->scope)) return;
    /* A sample reaches back from where its stack was taken, which may be after the release. */
    if (!row->scope && row->hold.node && found.seen_at > row->hold.whole.to) return;
    row->matched += (double)(found.end - found.start);
    holds->failed |= !pf2c_list_add(&holds->matches, &found);
}

void pf2c_holds_offer(pf2c_holds *holds, const pf2c_sample *sample) {
    if (holds->failed) return;
    const followed *rows = holds->rows.items;
    size_t first = holds->thread_starts[sample->thread], after = first;
    int64_t end = sample->start + sample->duration;
    for (size_t high = holds->thread_starts[sample->thread + 1]; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (compare(&rows[middle], sample->thread, sample->fiber, end) < 0) {
            after = middle + 1;
        } else {
            high = middle;
        }
    }
    if (after - first > MOST_OVERLAPPING) first = after - MOST_OVERLAPPING;
    for (size_t at = after;
         at-- > first && rows[at].hold.fiber == sample->fiber && rows[at].latest_end > sample->start;)
        try_match(holds, at, sample, end);
}

static bool can_stand_for(const followed *sampled, const pf2c_hold *hold, int64_t reach) {
    const pf2c_hold *own = &sampled->hold;
    return sampled->matched > 0 && sampled->is_brief && own->thread == hold->thread && own->fiber == hold->fiber &&
           own->lock == hold->lock && own->group == hold->group && own->node == hold->node &&
           own->labels == hold->labels && llabs(own->start - hold->start) <= reach;
}

/* The few brief holds that a sample fell in show what the many others did. */
static void pass_to_like_hold(pf2c_holds *holds, size_t at) {
    followed *rows = holds->rows.items;
    int64_t reach = LIKE_REACH * interval_of(holds->profile, rows[at].hold.thread);
    for (size_t step = 2; step / 2 <= LIKE_REACH; step++) {
        size_t other = step % 2 ? at - step / 2 : at + step / 2; /* it wraps round below the first */
        if (other >= holds->rows.count || !can_stand_for(&rows[other], &rows[at].hold, reach)) continue;
        rows[other].hold.waited += rows[at].hold.waited;
        rows[at].hold.waited = 0;
        return;
    }
}

void pf2c_holds_share_out(pf2c_holds *holds, pf2c_holds_visit visit, void *context) {
    for (size_t at = 0; at < holds->rows.count; at++) {
        if (holds->rows.items[at].is_brief && holds->rows.items[at].matched <= 0) pass_to_like_hold(holds, at);
    }
    for (size_t at = 0; at < holds->matches.count; at++) {
        const match *found = pf2c_list_row(&holds->matches, at);
        const followed *row = &holds->rows.items[found->row];
        pf2c_hold part = row->hold;
        part.waited *= (double)(found->end - found->start) / row->matched;
        part.start = found->start;
        part.end = found->end;
        part.seen_at = found->seen_at;
        part.node = found->node;
        part.labels = found->labels;
        part.state = found->state;
        visit(context, &part);
    }
    for (size_t at = 0; at < holds->rows.count; at++) {
        followed row = holds->rows.items[at];
        if (row.scope) row.hold.node = row.scope;
        if (row.matched <= 0 && row.hold.waited > 0) visit(context, &row.hold);
    }
}
