/* The names of the sums that a recording keeps about itself, and of its counters. They are stored in profile files. */
#ifndef PF2C_CORE_PROFILE_STAT_NAMES_H
#define PF2C_CORE_PROFILE_STAT_NAMES_H

/* Microseconds under [lost], in the recording's default metric. The reason follows the prefix. */
#define PF2C_STAT_LOST_PREFIX "lost_us."
#define PF2C_STAT_LOST_RING_FULL PF2C_STAT_LOST_PREFIX "ring_full"       /* samples came faster than they drained */
#define PF2C_STAT_LOST_BACKLOG_FULL PF2C_STAT_LOST_PREFIX "backlog_full" /* the disk was full or stalled */
#define PF2C_STAT_LOST_NO_STACK PF2C_STAT_LOST_PREFIX "no_stack"         /* no stack could be taken for this time */
#define PF2C_STAT_LOST_DAMAGED PF2C_STAT_LOST_PREFIX "damaged"           /* its stack was in a missing chunk */

#define PF2C_STAT_SAMPLING_US "sampling_us"             /* the profiler's cost on the program's threads */
#define PF2C_STAT_BACKGROUND_US "background_us"         /* CPU of the profiler's own thread */
#define PF2C_STAT_MEMORY_BYTES "memory_bytes"           /* the most that the profiler held */
#define PF2C_STAT_PROCESS_CPU_US "process_cpu_us"       /* by the kernel: threads that run no Ruby too */
#define PF2C_STAT_CPU_WAIT_US "cpu_wait_us"             /* by the kernel: the threads were ready, with no core */
#define PF2C_STAT_FAILED_WALKS "failed_walks"           /* stacks caught half-changed, and thrown away */
#define PF2C_STAT_JOB_DRAINS "job_drains"               /* times that the postponed job emptied the ring */
#define PF2C_STAT_BACKGROUND_DRAINS "background_drains" /* and that the profiler's own thread did */
#define PF2C_STAT_LACKS_JIT "lacks_jit"                 /* above zero if this Ruby was built without YJIT */

/* Counters in bytes. */
#define PF2C_COUNTER_RSS "rss"
#define PF2C_COUNTER_OWN_MEMORY "profiler memory"
#define PF2C_COUNTER_YJIT_CODE "yjit code"
#define PF2C_COUNTER_YJIT_MEMORY "yjit memory"
#define PF2C_COUNTER_ZJIT_CODE "zjit code"
#define PF2C_COUNTER_ZJIT_MEMORY "zjit memory"

/* Counters in PF2C_UNIT_COUNT. */
#define PF2C_COUNTER_HEAP_SLOTS "heap slots"
#define PF2C_COUNTER_LIVE_SLOTS "live slots"
#define PF2C_COUNTER_MINOR_GCS "minor GCs"
#define PF2C_COUNTER_MAJOR_GCS "major GCs"
#define PF2C_COUNTER_JIT_FULL "jit full"   /* 1 while the JIT has no memory left to compile into; none before that */
#define PF2C_COUNTER_CPU_QUOTA "cpu quota" /* in thousandths of a core; recorded only while it throttles */

/* A counter in microseconds: how long a CPU quota held the process's group back since the reading before. */
#define PF2C_COUNTER_THROTTLED "cpu throttled"

/* In the data of the marker that starts a collection: why it began, as GC.latest_gc_info says. That is `major_by` if
 * the collector chose to make it a major one, and else `gc_by`. */
#define PF2C_GC_CAUSE_KEY "by"

#endif
