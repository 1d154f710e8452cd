/* Chooses in which stretches of a busy service's work objects are sampled. The VM's cost for a hook on new objects is
 * paid for every one, sampled or not, so the hook is best left out. Pure arithmetic; the caller owns the state.
 *
 * A cluster is what the process does from the start of one request or job to that of the next but one. Of each run of
 * `odds` clusters one is drawn, and stands for them all. No clock ends a cluster: the hook slows the program, so those
 * that are drawn would hold less of its work. */
#ifndef PF2C_ENGINE_SOURCES_CLUSTERS_H
#define PF2C_ENGINE_SOURCES_CLUSTERS_H

#include "core/base/clock.h"
#include "core/base/random.h"

enum { PF2C_CLUSTER_UNITS = 2, PF2C_CLUSTER_MOST_ODDS = 16, PF2C_CLUSTER_MEMORY = 16 };
/* About this often, at the least, one is drawn. */
#define PF2C_CLUSTER_PERIOD (250 * PF2C_MILLISECOND)

typedef struct {
    uint64_t random;
    int64_t began_at;
    int64_t mean_length;
    uint32_t units; /* that have begun in the present one */
    uint32_t odds;
    uint32_t place; /* of the present one in its run */
    uint32_t drawn;
} pf2c_clusters;

static inline pf2c_clusters pf2c_clusters_new(uint64_t seed, int64_t now) {
    return (pf2c_clusters){seed, now, PF2C_CLUSTER_PERIOD, .odds = 1};
}

/* A unit has begun. True if a new cluster begins with it. */
static inline bool pf2c_clusters_on_unit(pf2c_clusters *clusters, int64_t now) {
    if (++clusters->units < PF2C_CLUSTER_UNITS) return false;
    int64_t length = now - clusters->began_at < PF2C_SECOND ? now - clusters->began_at : PF2C_SECOND;
    clusters->mean_length += (length - clusters->mean_length) / PF2C_CLUSTER_MEMORY;
    clusters->began_at = now;
    clusters->units = 0;
    if (++clusters->place < clusters->odds) return true;

    int64_t odds = PF2C_CLUSTER_PERIOD / (clusters->mean_length + 1);
    if (odds > PF2C_CLUSTER_MOST_ODDS) odds = PF2C_CLUSTER_MOST_ODDS;
    clusters->odds = odds > 1 ? (uint32_t)odds : 1;
    clusters->place = 0;
    clusters->drawn = (uint32_t)pf2c_random_below(&clusters->random, clusters->odds);
    return true;
}

/* How many clusters the present one stands for; zero if it is not drawn. */
static inline uint32_t pf2c_clusters_weight(const pf2c_clusters *clusters) {
    return clusters->place == clusters->drawn ? clusters->odds : 0;
}

#endif
