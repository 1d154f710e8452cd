/* The columns of each table in a chunk's body (docs/reference/file-format.md), shared by the encoder and the decoder.
 * Constants only. */
#ifndef PF2C_CORE_STORE_LAYOUT_H
#define PF2C_CORE_STORE_LAYOUT_H

enum { PF2C_MAX_COLUMNS = 11 };

typedef struct {
    const char *key;
    const char *columns[PF2C_MAX_COLUMNS]; /* in the order of the enum beside it; the rest are NULL */
} pf2c_layout;

extern const pf2c_layout pf2c_layout_strings;

enum { PF2C_FRAME_NAME, PF2C_FRAME_FILE, PF2C_FRAME_LINE, PF2C_FRAME_CATEGORY, PF2C_FRAME_LIBRARY, PF2C_FRAME_METHOD };
extern const pf2c_layout pf2c_layout_frames;

enum { PF2C_NODE_PARENT, PF2C_NODE_FRAME, PF2C_NODE_LINE };
extern const pf2c_layout pf2c_layout_nodes;

enum { PF2C_LABEL_PARENT, PF2C_LABEL_KEY, PF2C_LABEL_VALUE };
extern const pf2c_layout pf2c_layout_labels;

enum { PF2C_SOURCE_FILE };
extern const pf2c_layout pf2c_layout_sources;

enum { PF2C_THREAD_SERIAL, PF2C_THREAD_TID, PF2C_THREAD_NAME, PF2C_THREAD_START, PF2C_THREAD_LIFE, PF2C_THREAD_RACTOR };
extern const pf2c_layout pf2c_layout_threads;

enum {
    PF2C_MARKER_THREAD,
    PF2C_MARKER_START,
    PF2C_MARKER_DURATION,
    PF2C_MARKER_NAME,
    PF2C_MARKER_CATEGORY,
    PF2C_MARKER_DATA,
    PF2C_MARKER_LABELS,
    PF2C_MARKER_NODE,
    PF2C_MARKER_FIBER,
    PF2C_MARKER_SERIAL
};
extern const pf2c_layout pf2c_layout_markers;
/* A table of their own, since a reader that cannot replace one version by the next must skip them all. */
extern const pf2c_layout pf2c_layout_unfinished_markers;

enum { PF2C_COUNTER_SERIES, PF2C_COUNTER_TIME, PF2C_COUNTER_VALUE };
extern const pf2c_layout pf2c_layout_counters;

enum { PF2C_FREE_ALLOCATION, PF2C_FREE_TIME };
extern const pf2c_layout pf2c_layout_frees;

enum { PF2C_COLLECTION_START, PF2C_COLLECTION_DURATION };
extern const pf2c_layout pf2c_layout_collections;

enum { PF2C_AMENDMENT_BLOCK, PF2C_AMENDMENT_KEY, PF2C_AMENDMENT_VALUE };
extern const pf2c_layout pf2c_layout_amendments;

enum {
    PF2C_SAMPLE_THREAD,
    PF2C_SAMPLE_STATE,
    PF2C_SAMPLE_LABELS,
    PF2C_SAMPLE_CLASS,
    PF2C_SAMPLE_ALLOCATION,
    PF2C_SAMPLE_FIBER,
    PF2C_SAMPLE_LOCK,
    PF2C_SAMPLE_CLUSTER,
    PF2C_SAMPLE_GAP,
    PF2C_SAMPLE_DURATION,
    PF2C_SAMPLE_NODE
};
extern const pf2c_layout pf2c_layout_samples;

#endif
