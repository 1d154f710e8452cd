/* What the files of the Firefox exporter share. pf2c_firefox_write owns all of it. */
#ifndef PF2C_READER_EXPORT_FIREFOX_PARTS_H
#define PF2C_READER_EXPORT_FIREFOX_PARTS_H

#include "core/base/json.h"
#include "reader/export/export.h"

/* Firefox's categories are the profile's, and then these. */
enum { PF2C_FIREFOX_IDLE = PF2C_CATEGORY_COUNT, PF2C_FIREFOX_JIT };

typedef struct {
    int64_t time;
    uint64_t track;
    uint32_t stack;
    uint32_t weight;
} pf2c_firefox_sample;

/* A stretch in which a thread or fiber waited, or had one label set. */
typedef struct {
    int64_t start;
    int64_t end;
    uint32_t track;
    uint32_t labels; /* 0 for a wait */
    pf2c_state state;
} pf2c_firefox_span;

typedef struct {
    int64_t time;
    int64_t bytes; /* negative for a free */
    uint64_t track;
    uint32_t stack;
    uint32_t identity; /* an object's class, as a string of the profile's; a number that a block shares with its free */
} pf2c_firefox_allocation;

/* One track's part of a list. */
typedef struct {
    size_t first;
    size_t count;
} pf2c_firefox_rows;

/* What Firefox calls a thread. */
typedef struct {
    uint32_t thread;
    uint32_t lane;  /* 0 for the thread itself; its tracks of fibers count from 1 */
    bool is_shared; /* by fibers that live at once */
    pf2c_firefox_rows samples;
    pf2c_firefox_rows objects;
    pf2c_firefox_rows blocks;
} pf2c_firefox_track;

typedef struct {
    uint32_t frame; /* the profile's */
    uint32_t line;
    uint32_t category;
} pf2c_firefox_frame;

typedef struct {
    uint32_t frame;  /* of `frames` */
    uint32_t prefix; /* PF2C_NO_ID at a root */
} pf2c_firefox_stack;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    const pf2c_export_options *options;
    pf2c_sink *sink;
    pf2c_span span; /* its start is the zero of all times */
    bool timed;
    bool failed; /* memory ran out */

    pf2c_string_pool strings;
    pf2c_table frames;
    PF2C_VECTOR(pf2c_firefox_stack) stacks;
    uint32_t *stack_of;      /* by node, plus one; 0 until it is needed */
    uint32_t *idle_stack_of; /* the same, with an idle leaf */
    PF2C_VECTOR(uint32_t) path;

    pf2c_list samples; /* these three are by track, and then by time */
    pf2c_list objects;
    pf2c_list blocks;
    PF2C_VECTOR(pf2c_firefox_track) tracks; /* those of the threads, by id; then those of fibers */
    pf2c_table fibers;
    PF2C_VECTOR(pf2c_firefox_span) spans;
} pf2c_firefox;

/* firefox_tables.c */
uint32_t pf2c_firefox_string(pf2c_firefox *out, const char *text);
uint32_t pf2c_firefox_stack_for(pf2c_firefox *out, uint32_t node, bool idle);
/* `"name":[value,value,...],` */
void pf2c_firefox_write_constant(pf2c_sink *sink, const char *name, const char *value, size_t count);
/* The libraries and the shared tables. Last, since they hold the strings of all the rest. */
void pf2c_firefox_write_shared(pf2c_firefox *out);

/* firefox_tracks.c */
void pf2c_firefox_plan_tracks(pf2c_firefox *out);
uint32_t pf2c_firefox_track_of(const pf2c_firefox *out, uint32_t thread, uint32_t fiber);

/* firefox_samples.c */
void pf2c_firefox_gather(pf2c_firefox *out);
void pf2c_firefox_write_samples(pf2c_firefox *out, const pf2c_firefox_track *track);

/* firefox_allocations.c */
void pf2c_firefox_gather_allocations(pf2c_firefox *out);
/* Each table that has rows, with a comma after it. */
void pf2c_firefox_write_allocations(pf2c_firefox *out, const pf2c_firefox_track *track);

/* firefox_markers.c */
typedef enum { PF2C_FIREFOX_EVENT, PF2C_FIREFOX_WAIT, PF2C_FIREFOX_LABELLED } pf2c_firefox_marker_type;

typedef struct {
    int64_t start;
    int64_t duration;
    uint32_t track;
    uint32_t name; /* of Firefox's strings */
    uint32_t category;
    uint32_t data; /* two label sets */
    uint32_t labels;
    uint32_t node;
    pf2c_firefox_marker_type type;
} pf2c_firefox_marker;

/* The profile's markers and the spans, by track and then by time. */
void pf2c_firefox_gather_markers(pf2c_firefox *out, pf2c_list *markers);
void pf2c_firefox_write_markers(pf2c_firefox *out, const pf2c_list *markers, pf2c_firefox_rows rows);
void pf2c_firefox_write_marker_schema(pf2c_firefox *out);

/* firefox_counters.c; `first_tracks` is by process: the place of its first thread in the file, or PF2C_NO_ID. */
void pf2c_firefox_write_counters(pf2c_firefox *out, const uint32_t *first_tracks, const uint32_t *pid_repeats);
/* Firefox tells processes apart by pid, so the second with one pid is "123.1". */
void pf2c_firefox_write_pid(pf2c_firefox *out, uint32_t process, const uint32_t *pid_repeats);

static inline void pf2c_firefox_write_time(pf2c_firefox *out, int64_t time) {
    pf2c_json_thousandths(out->sink, time - out->span.from);
}

/* For a list whose rows start with their time. */
static inline int64_t pf2c_firefox_time_at(const pf2c_list *list, size_t at) {
    return *(const int64_t *)pf2c_list_row(list, at);
}

/* `"name":[...],` with the statement run for each `at` below `count`. */
#define PF2C_FIREFOX_COLUMN(sink, name, count, at, ...)                                                                \
    do {                                                                                                               \
        pf2c_sink_text((sink), "\"" name "\":[");                                                                      \
        for (size_t at = 0; (at) < (count) && !(sink)->failed; (at)++) {                                               \
            pf2c_json_comma((sink), (at));                                                                             \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        pf2c_sink_text((sink), "],");                                                                                  \
    } while (0)

/* Ends a table of columns. */
static inline void pf2c_firefox_end_table(pf2c_sink *sink, size_t length) {
    pf2c_sink_format(sink, "\"length\":%zu}", length);
}

#endif
