#include "core/store/layout.h"

#define MARKER_COLUMNS "thread", "start", "duration", "name", "category", "data", "labels", "node", "fiber", "serial"

const pf2c_layout pf2c_layout_strings = {"strings", {0}};
const pf2c_layout pf2c_layout_frames = {"frames", {"name", "file", "line", "category", "library", "method"}};
const pf2c_layout pf2c_layout_nodes = {"nodes", {"parent", "frame", "line"}};
const pf2c_layout pf2c_layout_labels = {"labels", {"parent", "key", "value"}};
const pf2c_layout pf2c_layout_sources = {"sources", {"file"}};
const pf2c_layout pf2c_layout_threads = {"threads", {"serial", "tid", "name", "start", "life", "ractor"}};
const pf2c_layout pf2c_layout_markers = {"markers", {MARKER_COLUMNS}};
const pf2c_layout pf2c_layout_unfinished_markers = {"unfinished_markers", {MARKER_COLUMNS}};
const pf2c_layout pf2c_layout_counters = {"counters", {"series", "time", "value"}};
const pf2c_layout pf2c_layout_frees = {"frees", {"allocation", "time"}};
const pf2c_layout pf2c_layout_collections = {"collections", {"start", "duration"}};
const pf2c_layout pf2c_layout_amendments = {"amendments", {"block", "key", "value"}};
const pf2c_layout pf2c_layout_samples = {
    "samples",
    {"thread", "state", "labels", "class", "allocation", "fiber", "lock", "cluster", "gap", "duration", "node"}};
