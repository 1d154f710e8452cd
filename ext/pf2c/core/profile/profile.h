/* The model that every source fills and every report reads: interned tables, and the events that point into them.
 * Its holder frees it and keeps other threads out. Not for signal handlers.
 *
 * Ids are dense. Id 0 of strings, frames, nodes and label sets is the empty one. Running out of memory sets `failed`
 * and yields id 0, so a builder checks once, at its end. Times are microseconds: of the monotonic clock while
 * recording, and since the Unix epoch once loaded. */
#ifndef PF2C_CORE_PROFILE_PROFILE_H
#define PF2C_CORE_PROFILE_PROFILE_H

#include "core/base/string_pool.h"
#include "core/base/table.h"
#include "core/profile/deferred.h"
#include "core/profile/frees.h"
#include "core/profile/gc_history.h"
#include "core/profile/metrics.h"
#include "core/profile/samples.h"

enum { PF2C_MAX_STRING_BYTES = 4096, PF2C_DIGEST_BYTES = 32 };

#define PF2C_FRAME_LOST "[lost]"
/* Reading, compiling or linking the frame's file. */
#define PF2C_FRAME_LOAD "[load]"
/* In a live metric, the stack and class of all that has survived no collection. */
#define PF2C_FRAME_UNCOLLECTED "[not yet collected]"
/* Wall time in which a thread was ready to run and had no core. */
#define PF2C_FRAME_CPU_WAIT "[cpu wait]"
/* Wall time in which a scheduler had suspended a fiber. It is no part of the thread's own time, and overlaps that. */
#define PF2C_FRAME_FIBER_WAIT "[fiber wait]"
/* Native frames that stand for the compiled code of the Ruby method beneath them. */
#define PF2C_FRAME_YJIT "[yjit]"
#define PF2C_FRAME_ZJIT "[zjit]"

/* The numbers are stored in profile files; a reader takes one that it does not know as OTHER. */
typedef enum {
    PF2C_CATEGORY_OTHER = 0, /* [truncated], [lost] */
    PF2C_CATEGORY_APPLICATION = 1,
    PF2C_CATEGORY_GEM = 2,
    PF2C_CATEGORY_STDLIB = 3,
    PF2C_CATEGORY_C_METHOD = 4,
    PF2C_CATEGORY_GC = 5,
    PF2C_CATEGORY_GVL_WAIT = 6,
    PF2C_CATEGORY_NATIVE = 7, /* a function in machine code, named by its symbol or by a perf map */
    PF2C_CATEGORY_MARK = 8,   /* the program's own markers */
    PF2C_CATEGORY_IO = 9,
    PF2C_CATEGORY_QUEUE = 10, /* a request's wait before the application got it; it may overlap earlier requests */
    PF2C_CATEGORY_COUNT
} pf2c_category;

/* A method, a block, other code, or a frame of the profiler's own making. */
typedef struct {
    uint32_t name;
    uint32_t file;
    uint32_t first_line; /* 0 if unknown */
    uint32_t category;
    uint32_t library; /* the path of a native function's module; its `file` is its source, if that is known */
    uint32_t method;  /* for a block in a method: that method's frame, which tables show in its place; else 0 */
} pf2c_frame;

/* A stack: its parent stack and one more frame, at a line. A parent's id is below its children's. */
typedef struct {
    uint32_t parent;
    uint32_t frame;
    uint32_t line; /* 0 if unknown */
} pf2c_node;

/* A label set: a smaller set and one more pair, which wins. While recording, a pair with the empty key is a placeholder
 * for what is yet to be added to a block, and its value names that block. A loaded profile has none. */
typedef struct {
    uint32_t parent;
    uint32_t key;
    uint32_t value;
} pf2c_label;

/* A label that Pf2c.add_label added to a running block; it fills that block's placeholder. All three are strings. */
typedef struct {
    uint32_t block;
    uint32_t key;
    uint32_t value;
} pf2c_amendment;

/* The SHA-256 of a file as it was when profiled. Merged profiles may hold several for one path. */
typedef struct {
    uint32_t file;
    uint8_t digest[PF2C_DIGEST_BYTES];
} pf2c_source;

typedef struct {
    uint32_t name;
    uint32_t unit;
    bool is_live; /* a weight counts only until its sample's allocation is freed */
} pf2c_metric;

typedef struct {
    uint64_t key; /* random, and new after fork and exec: pids are reused */
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t command; /* strings */
    uint32_t host;
    uint32_t ruby;
    uint32_t default_metric; /* a string: "cpu" or "wall", after the time mode */
    int64_t interval;
    int64_t start; /* the span in which it was recorded */
    int64_t end;
    bool is_unfinished; /* more was to follow `end`: it is still recording, or was killed, or could not write */
} pf2c_process;

typedef struct {
    uint32_t process;
    uint32_t serial; /* never reused in its process; the main thread is 1 */
    uint32_t tid;
    uint32_t name; /* empty if the program gave it none */
    int64_t start;
    int64_t end;     /* 0 while it lives */
    uint64_t ractor; /* a number that is unique in its process; 0 is the main one */
} pf2c_thread;

/* A named span on a thread's timeline, or an instant. */
typedef struct {
    int64_t start;
    int64_t duration;
    uint32_t thread;
    uint32_t name;
    uint32_t category;
    uint32_t data;   /* a label set, which may be deferred: read it with pf2c_profile_pair */
    uint32_t labels; /* the set that enclosed it */
    uint32_t node;   /* its stack, or 0 */
    uint32_t fiber;  /* as in a sample */
    /* A span that outlasts a flush is written more than once. Its versions share a serial, which is unique in their
     * process, and a loaded profile has only the last. Any other marker has 0. */
    uint32_t serial : 31;
    uint32_t is_unfinished : 1; /* its data says so too */
} pf2c_marker;

enum { PF2C_MAX_MARKER_SERIAL = INT32_MAX };

/* As the duration of a row in `markers`: the marker is in `revised_markers`, at the offset that is the row's start. */
enum { PF2C_MARKER_IS_REVISED = -1 };

/* One reading of a level, such as the resident size. */
typedef struct {
    int64_t time;
    int64_t value;
    uint32_t process;
    uint32_t name;
    uint32_t unit;
} pf2c_counter;

/* A sum that a recording keeps about itself; core/profile/stat_names.h lists them. */
typedef struct {
    uint32_t process;
    uint32_t name;
    int64_t value;
} pf2c_stat;

typedef struct {
    pf2c_string_pool strings; /* all valid UTF-8, without NUL */
    pf2c_table frames;
    pf2c_table nodes;
    pf2c_table labels;
    pf2c_table sources;
    pf2c_table metrics;   /* keyed by name */
    pf2c_table processes; /* keyed by key */
    pf2c_table threads;   /* keyed by process and serial */
    pf2c_table stats;     /* keyed by process and name */
    pf2c_table notices;   /* string ids: what the recording wants its reader to know */
    pf2c_samples samples;
    pf2c_list markers;
    pf2c_spill revised_markers; /* those that a later chunk may replace, which a list does not allow */
    pf2c_list counters;
    pf2c_frees frees;
    pf2c_gc_history gc_history;
    uint32_t uncollected_node;              /* PF2C_FRAME_UNCOLLECTED, once a history has been read; else 0 */
    PF2C_VECTOR(pf2c_amendment) amendments; /* only while recording */
    pf2c_deferred deferred;
    size_t spill_limit;     /* for the events, and for whatever a report gathers from them; 0 for none */
    size_t skipped_samples; /* left out by a filter while the profile was read */
    size_t skipped_markers;
    bool failed;
} pf2c_profile;

/* False when memory runs out; free it all the same. */
bool pf2c_profile_init(pf2c_profile *profile);
void pf2c_profile_free(pf2c_profile *profile);
/* Lets each kind of event take this many bytes, and sends the rest to temporary files. */
void pf2c_profile_spill_after(pf2c_profile *profile, size_t bytes);
/* Forgets samples, markers, counters, stats, frees, collections and amendments, and keeps the tables that they point
 * into. */
void pf2c_profile_clear_events(pf2c_profile *profile);

/* Escapes what is not UTF-8, and cuts at PF2C_MAX_STRING_BYTES. */
uint32_t pf2c_profile_intern_bytes(pf2c_profile *profile, const char *text, size_t length);
uint32_t pf2c_profile_intern_text(pf2c_profile *profile, const char *text);
uint32_t pf2c_profile_intern_frame(pf2c_profile *profile, pf2c_frame frame);
uint32_t pf2c_profile_intern_node(pf2c_profile *profile, pf2c_node node);
/* The stack `parent` with a frame of the profiler's own making on top. */
uint32_t pf2c_profile_intern_own_node(pf2c_profile *profile, uint32_t parent, const char *name, pf2c_category category);
uint32_t pf2c_profile_intern_label(pf2c_profile *profile, pf2c_label label);
/* PF2C_NO_ID past PF2C_MAX_METRICS. */
uint32_t pf2c_profile_intern_metric(pf2c_profile *profile, const char *name, const char *unit);
uint32_t pf2c_profile_intern_live_metric(pf2c_profile *profile, const char *name, const char *unit);
/* These two leave a row that is already there as it is, and yield PF2C_NO_ID when memory runs out. */
uint32_t pf2c_profile_intern_process(pf2c_profile *profile, const pf2c_process *process);
uint32_t pf2c_profile_intern_thread(pf2c_profile *profile, const pf2c_thread *thread);

void pf2c_profile_add_source(pf2c_profile *profile, const pf2c_source *source);
void pf2c_profile_add_sample(pf2c_profile *profile, const pf2c_sample *sample);
void pf2c_profile_add_marker(pf2c_profile *profile, pf2c_marker marker);
/* Returns its offset in `revised_markers`, where it may be overwritten. */
uint64_t pf2c_profile_add_revised_marker(pf2c_profile *profile, pf2c_marker marker);
void pf2c_profile_add_counter(pf2c_profile *profile, pf2c_counter counter);
/* A free may be added before or after the sample of its allocation, or without one. */
void pf2c_profile_add_free(pf2c_profile *profile, pf2c_free freed);
void pf2c_profile_add_collection(pf2c_profile *profile, uint32_t process, pf2c_collection collection);
/* Of the values for one key of a block, the last counts. */
void pf2c_profile_amend_labels(pf2c_profile *profile, uint32_t block, uint32_t key, uint32_t value);
void pf2c_profile_add_stat(pf2c_profile *profile, uint32_t process, const char *name, int64_t amount);
void pf2c_profile_add_notice(pf2c_profile *profile, const char *notice);

/* PF2C_NO_ID if the profile has no such metric. */
uint32_t pf2c_profile_find_metric(const pf2c_profile *profile, const char *name);
/* Bit N: metric N is a delay. A sample with one of those lies over a holder's own, and is no time of its thread. */
uint32_t pf2c_profile_delay_metrics(const pf2c_profile *profile);

/* Pointers are valid until their table next grows. */
static inline const char *pf2c_profile_text(const pf2c_profile *profile, uint32_t id) {
    return pf2c_string_pool_text(&profile->strings, id);
}

static inline const pf2c_frame *pf2c_profile_frame(const pf2c_profile *profile, uint32_t id) {
    return (const pf2c_frame *)profile->frames.rows + id;
}

static inline const pf2c_node *pf2c_profile_node(const pf2c_profile *profile, uint32_t id) {
    return (const pf2c_node *)profile->nodes.rows + id;
}

static inline const pf2c_label *pf2c_profile_label(const pf2c_profile *profile, uint32_t id) {
    return (const pf2c_label *)profile->labels.rows + id;
}

/* Room for a string that may have to be fetched. */
typedef struct {
    char text[PF2C_MAX_STRING_BYTES + 1];
} pf2c_text_space;

/* These two take deferred ids as well. A key is never deferred. */
pf2c_label pf2c_profile_pair(const pf2c_profile *profile, uint32_t set);
const char *pf2c_profile_value(const pf2c_profile *profile, uint32_t value, pf2c_text_space *space);

/* All zeros if it cannot be read back, which counts as a spill's fault. */
pf2c_marker pf2c_profile_revised_marker(const pf2c_profile *profile, uint64_t offset);

static inline pf2c_marker pf2c_profile_marker(const pf2c_profile *profile, size_t at) {
    pf2c_marker marker = *(const pf2c_marker *)pf2c_list_row(&profile->markers, at);
    if (marker.duration == PF2C_MARKER_IS_REVISED)
        marker = pf2c_profile_revised_marker(profile, (uint64_t)marker.start);
    marker.data = pf2c_samples_labels(&profile->samples, marker.data);
    marker.labels = pf2c_samples_labels(&profile->samples, marker.labels);
    return marker;
}

static inline pf2c_counter pf2c_profile_counter(const pf2c_profile *profile, size_t at) {
    return *(const pf2c_counter *)pf2c_list_row(&profile->counters, at);
}

static inline const pf2c_source *pf2c_profile_source(const pf2c_profile *profile, uint32_t id) {
    return (const pf2c_source *)profile->sources.rows + id;
}

static inline const pf2c_metric *pf2c_profile_metric(const pf2c_profile *profile, uint32_t id) {
    return (const pf2c_metric *)profile->metrics.rows + id;
}

static inline pf2c_process *pf2c_profile_process(const pf2c_profile *profile, uint32_t id) {
    return (pf2c_process *)profile->processes.rows + id;
}

static inline pf2c_thread *pf2c_profile_thread(const pf2c_profile *profile, uint32_t id) {
    return (pf2c_thread *)profile->threads.rows + id;
}

/* When the sample's allocation was freed, or PF2C_NEVER_FREED. */
static inline int64_t pf2c_profile_freed_at(const pf2c_profile *profile, const pf2c_sample *sample) {
    if (sample->allocation == 0) return PF2C_NEVER_FREED;
    return pf2c_frees_find(&profile->frees, pf2c_profile_thread(profile, sample->thread)->process, sample->allocation);
}

static inline const pf2c_stat *pf2c_profile_stat(const pf2c_profile *profile, uint32_t id) {
    return (const pf2c_stat *)profile->stats.rows + id;
}

static inline const char *pf2c_profile_notice(const pf2c_profile *profile, uint32_t id) {
    return pf2c_profile_text(profile, ((const uint32_t *)profile->notices.rows)[id]);
}

#endif
