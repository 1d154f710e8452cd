/* Samples Ruby objects as they are made, at geometric gaps: a fixed gap would favour one of two lines that take turns.
 */
#include "engine/sources/objects.h"

#include <math.h>

#include "core/base/random.h"
#include "core/profile/metrics.h"
#include "engine/cruby/heap.h"
#include "engine/cruby/object_kinds.h"
#include "engine/cruby/versions.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/counted.h"
#include "engine/sources/clusters.h"
#include "engine/sources/object_hook.h"
#include "engine/sources/retention.h"

/* Whoever asks for samples this close together wants every one, more than speed. */
enum { DENSE_INTERVAL = 100 };
/* And whoever asks for them closer than by default wants them from every request. */
enum { CLUSTERED_INTERVAL = 1000 };

extern const pf2c_sample_source pf2c_objects_source;

static struct {
    int64_t interval; /* zero when stopped */
    int64_t sample_weight;
    double log_of_miss;
    uint64_t random;
    uint32_t index;
    bool retains;
    int64_t unseen;        /* objects that the hook has not seen, as far as they have been accounted for */
    uint64_t hook_changes; /* at that moment */
    double hook_cost;      /* in nanoseconds for each object */
    int64_t costed;        /* the objects whose cost has been counted */

    pf2c_clusters clusters;
    uint32_t cluster_weight; /* as pf2c_clusters_weight gives it, but 1 between clusters */
    uint32_t cluster;
    int64_t unseen_before_cluster;
    bool has_collected; /* in the present cluster */
    bool wants_every_unit;
} state;

static const char *const *metrics(const pf2c_settings *settings) {
    static const char *const made[] = {PF2C_METRIC_OBJECTS, PF2C_METRIC_OBJECT_BYTES, NULL};
    static const char *const live[] = {PF2C_METRIC_OBJECTS,          PF2C_METRIC_OBJECT_BYTES,
                                       PF2C_METRIC_RETAINED_OBJECTS, PF2C_METRIC_RETAINED_BYTES,
                                       PF2C_METRIC_LIVE_BYTES,       NULL};
    static const char *const unsized[] = {PF2C_METRIC_OBJECTS, NULL};
    if (settings->retained) return live;
    if (!settings->allocations) return NULL;
    return pf2c_vm.is_unknown ? unsized : made;
}

static int64_t draw_gap(void) {
    return state.interval <= 1 ? state.interval
                               : 1 + (int64_t)(log(pf2c_random_share(&state.random)) / state.log_of_miss);
}

static int64_t count_unseen(void) {
    return pf2c_vm_heap_objects_made() - pf2c_object_hook.seen;
}

/* The objects of a cluster that was not drawn are not lost: those of another stand for them. */
static void excuse_unseen(void) {
    int64_t unseen = count_unseen();
    if (state.cluster_weight == 0) state.unseen += unseen - state.unseen_before_cluster;
    state.unseen_before_cluster = unseen;
}

static void begin_cluster(uint32_t weight) {
    state.has_collected = false;
    if (weight == state.cluster_weight && weight <= 1) return;
    if (weight == 0) pf2c_counted_flag(PF2C_NOTICE_CLUSTERS);
    excuse_unseen();
    state.cluster_weight = weight;
    /* Random, since the clusters of several processes may lie side by side in a file. */
    state.cluster = weight > 1 ? 1 + (uint32_t)pf2c_random_below(&state.random, UINT16_MAX) : 0;
    /* Many samples of one cluster tell little more than a few, so they make up for only a part of those left out. */
    state.sample_weight = state.interval * (int64_t)sqrt(weight);
    if (weight) state.log_of_miss = log1p(-(double)weight / (double)state.sample_weight);
    pf2c_object_hook_listen(&pf2c_objects_source, weight ? draw_gap() : 0);
}

/* A cluster has no use where other Ractors make objects. */
void pf2c_objects_on_unit(void) {
    if (state.interval < CLUSTERED_INTERVAL || !pf2c_vm_is_in_main_ractor(pf2c_vm_current_thread())) return;
    if (state.wants_every_unit || pf2c_vm.has_ractors || !pf2c_object_hook_may_come_and_go()) {
        begin_cluster(1);
    } else if (pf2c_clusters_on_unit(&state.clusters, pf2c_clock_now())) {
        begin_cluster(pf2c_clusters_weight(&state.clusters));
    }
}

void pf2c_objects_sample_every_unit(bool is_wanted) {
    state.wants_every_unit = is_wanted;
    if (state.interval && is_wanted) begin_cluster(1);
}

/* A collection ends a cluster too, drawn or not. So no long job, or lull in the requests, hangs on one draw. */
static void mark(void) {
    if (!pf2c_is_sampling || !state.interval || state.cluster_weight == 1) return;
    state.has_collected = true;
    pf2c_sources_request_refresh();
}

static void refresh(bool wants_result) {
    if (state.interval && (state.has_collected || wants_result)) begin_cluster(1);
}

static int64_t on_object(pf2c_object object) {
    if (!state.interval || pf2c_own_calls_are_under_way()) return draw_gap();
    pf2c_counted counted = {.counts = {.source = state.index,
                                       .count = state.sample_weight,
                                       .bytes = state.sample_weight * pf2c_vm_heap_slot_size(object),
                                       .cluster = state.cluster}};
    pf2c_counted_add_cost((int64_t)((double)(pf2c_object_hook.seen - state.costed) * state.hook_cost));
    state.costed = pf2c_object_hook.seen;
    counted.subject = pf2c_object_kinds_name(pf2c_object_kinds_of(object), &counted.kind);
    if (state.retains && pf2c_retention_has_room()) counted.counts.allocation = pf2c_counted_new_allocation();
    if (pf2c_counted_record(&counted, NULL) && counted.counts.allocation)
        pf2c_retention_watch(object, counted.counts.allocation);
    return draw_gap();
}

static void start(pf2c_sampler *sampler) {
    if (!metrics(&sampler->settings)) return;
    state.hook_cost = pf2c_object_hook_measure(); /* first, since memory may run out in it */
    state.sample_weight = state.interval = sampler->settings.allocation_interval;
    state.log_of_miss = log1p(-1.0 / (double)state.interval);
    state.random = pf2c_random_id();
    state.index = pf2c_sources_index(&pf2c_objects_source);
    state.retains = sampler->settings.retained;
    state.costed = pf2c_object_hook.seen;
    state.unseen = count_unseen();
    state.hook_changes = pf2c_object_hook.changes;
    state.clusters = pf2c_clusters_new(pf2c_random_id(), pf2c_clock_now());
    state.cluster_weight = 1;
    state.cluster = 0;
    state.wants_every_unit = false;
    sampler->waits_for_room |= state.interval < DENSE_INTERVAL;
    pf2c_object_hook_listen(&pf2c_objects_source, draw_gap());
}

/* Counts as lost what the hook has missed: in a pause, and on Ruby 3 in other Ractors. */
static void poll(bool has_gvl) {
    if (!has_gvl || !state.interval || !pf2c_counted_is_open()) return;
    bool has_paused =
        pf2c_object_hook.notice && (pf2c_object_hook.is_paused || pf2c_object_hook.changes != state.hook_changes);
    state.hook_changes = pf2c_object_hook.changes;
    if (!has_paused && !(PF2C_RUBY_HOOKS_MISS_RACTORS && pf2c_vm.has_ractors)) return;
    excuse_unseen();
    int64_t missed = count_unseen() - state.unseen;
    if (missed <= 0) return;
    state.unseen += missed;
    pf2c_counted_lose(&(pf2c_counts){.source = state.index, .count = missed});
    pf2c_sampler_add_notice(has_paused ? pf2c_object_hook.notice
                                       : "Ruby 3 hides the objects of other Ractors; their number is under [lost].");
}

/* The hook cannot be taken out here. It goes at the next sample, so a child that is not followed does not pay for it.
 */
static void after_fork_in_child(void) {
    state.interval = 0;
}

static void stop(void) {
    state.interval = 0;
    pf2c_object_hook_listen(&pf2c_objects_source, 0);
}

const pf2c_sample_source pf2c_objects_source = {.metrics = metrics,
                                                .start = start,
                                                .poll = poll,
                                                .refresh = refresh,
                                                .mark = mark,
                                                .stop = stop,
                                                .after_fork_in_child = after_fork_in_child,
                                                .on_object = on_object};
