/* Where the time of a selection went, whatever its metric: CPU, waits, GC and lost time, in all and by thread.
 * The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_SUMMARY_H
#define PF2C_CORE_PROFILE_SUMMARY_H

#include "core/profile/select.h"

/* All in microseconds, except `samples`. The time that is shown is the selection's metric if a timer sampled that, and
 * else that of the time mode. */
typedef struct {
    int64_t samples; /* that weigh something in the time that is shown */
    int64_t cpu;
    int64_t wall;
    int64_t blocked; /* in wall mode, what is left of the wall time after CPU and the other waits */
    int64_t gvl_wait;
    int64_t cpu_wait;
    int64_t gc;   /* CPU */
    int64_t lost; /* of the time that is shown */
} pf2c_times;

/* What a sample adds if its stack turns out to be in GC, lost, or waiting for a core. */
typedef struct {
    uint32_t node;
    uint32_t part;
    int64_t gc;
    int64_t lost;
    int64_t wall;
} pf2c_summary_pending;

enum { PF2C_SUMMARY_DELAY = 16 };

typedef struct {
    pf2c_times all;
    union {
        pf2c_times *threads;
        pf2c_times *label_sets;
    };
    int64_t counted[PF2C_MAX_METRICS];     /* the totals of the metrics other than CPU and wall time */
    int64_t uncollected[PF2C_MAX_METRICS]; /* the part of each under PF2C_FRAME_UNCOLLECTED */
    uint32_t cpu_metric;
    uint32_t wall_metric;
    uint32_t shown_metric;
    bool has_cpu;
    bool has_wall;
    int64_t duration; /* for which some process was being recorded */

    /* These fields are used only while the summary is being built. */
    uint8_t *kinds;                                   /* by node */
    pf2c_summary_pending pending[PF2C_SUMMARY_DELAY]; /* while their kinds are fetched into the cache */
    size_t added;
    bool by_labels;
    uint32_t time_metrics; /* a bit for each */
    uint32_t uncollected_node;
} pf2c_summary;

/* False when memory runs out; free it all the same. */
bool pf2c_summary_build(pf2c_summary *summary, const pf2c_selection *selection);
/* The same, with `label_sets` in place of `threads`. */
bool pf2c_summary_build_by_labels(pf2c_summary *summary, const pf2c_selection *selection);
void pf2c_summary_free(pf2c_summary *summary);

void pf2c_times_add(pf2c_times *sum, const pf2c_times *times);

/* The steps of a summary by thread, for a caller that walks the samples anyway. */
bool pf2c_summary_begin(pf2c_summary *summary, const pf2c_selection *selection);
void pf2c_summary_add(pf2c_summary *summary, const pf2c_sample *sample);
void pf2c_summary_end(pf2c_summary *summary, const pf2c_selection *selection);

/* The time spent ready with no core. In CPU mode only the whole recording's is known, so under a filter it is zero. */
int64_t pf2c_summary_cpu_wait(const pf2c_summary *summary, const pf2c_selection *selection);
/* A stat of core/profile/stat_names.h, over all processes. No filter applies to these. */
int64_t pf2c_summary_stat(const pf2c_profile *profile, const char *name);

typedef struct {
    const char *reason; /* points into the profile */
    int64_t time;
} pf2c_loss;

enum { PF2C_MAX_LOSSES = 16 };

/* Fills `losses` with why time was lost, and gives their number. The recording knows only its sum for each reason, so
 * under a filter, or in another metric, the selection's lost time is shared out in those proportions. */
size_t pf2c_summary_losses(const pf2c_summary *summary, const pf2c_selection *selection, pf2c_loss *losses);

/* The number of selected processes whose recording breaks off before the selection ends. `first` may be NULL. */
size_t pf2c_summary_unfinished(const pf2c_selection *selection, const pf2c_process **first);

#endif
