#include "reader/export/viewer_markers.h"

#include <string.h>

enum { MOST_TEXT_BYTES = 32 << 20 };

/* The shortest duration that is shown, and how many markers of just that duration are. */
typedef struct {
    int64_t duration;
    size_t ties;
} cutoff;

static int longest_first(const void *left, const void *right) {
    int64_t one = *(const int64_t *)left;
    int64_t other = *(const int64_t *)right;
    return (one < other) - (one > other);
}

static bool find_cutoff(pf2c_viewer_markers *markers, const pf2c_selection *selection, size_t most, cutoff *found) {
    pf2c_sorter durations = PF2C_SORTER_OF(int64_t, longest_first, selection->profile->spill_limit);
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(selection, &at, &marker); markers->selected++) {
        pf2c_sorter_add(&durations, &marker.duration);
    }
    *found = (cutoff){INT64_MAX, 0};
    for (const int64_t *next; durations.taken < most && (next = pf2c_sorter_next(&durations));) {
        *found = (cutoff){*next, *next == found->duration ? found->ties + 1 : 1};
    }
    pf2c_sorter_free(&durations);
    return !durations.failed;
}

/* These two yield the page's id, or PF2C_NO_ID when memory runs out. */
static uint32_t copy_value(pf2c_viewer_markers *markers, const pf2c_profile *profile, uint32_t value) {
    if (!pf2c_is_deferred(value)) return value;
    pf2c_text_space space;
    const char *text = pf2c_profile_value(profile, value, &space);
    uint32_t id = pf2c_string_pool_find(&markers->strings, text, strlen(text));
    if (id == PF2C_NO_ID) {
        markers->lacks_values |= markers->strings.text.size >= MOST_TEXT_BYTES;
        if (markers->lacks_values) text = "…";
        id = pf2c_string_pool_intern(&markers->strings, text, strlen(text));
    }
    return id == PF2C_NO_ID ? id : (uint32_t)profile->strings.starts.count + id;
}

static uint32_t copy_data(pf2c_viewer_markers *markers, const pf2c_profile *profile, uint32_t set) {
    PF2C_VECTOR(pf2c_label) pairs = {0};
    while (pf2c_is_deferred(set)) {
        pf2c_label label = pf2c_profile_pair(profile, set);
        set = pf2c_vector_push(&pairs, label) ? label.parent : PF2C_NO_ID;
    }
    while (pairs.count > 0 && set != PF2C_NO_ID) {
        pf2c_label label = pairs.items[--pairs.count];
        label = (pf2c_label){set, label.key, copy_value(markers, profile, label.value)};
        uint32_t id = label.value == PF2C_NO_ID ? PF2C_NO_ID : pf2c_table_intern(&markers->labels, &label);
        set = id == PF2C_NO_ID ? id : profile->labels.count + id;
    }
    pf2c_vector_free(&pairs);
    return set;
}

bool pf2c_viewer_markers_build(pf2c_viewer_markers *markers, const pf2c_selection *selection, size_t most) {
    *markers = (pf2c_viewer_markers){.labels = PF2C_TABLE_OF(pf2c_label)};
    cutoff least;
    if (!find_cutoff(markers, selection, most, &least)) return false;
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(selection, &at, &marker);) {
        if (marker.duration < least.duration || (marker.duration == least.duration && least.ties == 0)) continue;
        least.ties -= marker.duration == least.duration;
        marker.data = copy_data(markers, selection->profile, marker.data);
        if (marker.data == PF2C_NO_ID || !pf2c_vector_push(&markers->shown, marker)) return false;
        if (!pf2c_vector_push(&markers->positions, at)) return false;
    }
    return true;
}

void pf2c_viewer_markers_free(pf2c_viewer_markers *markers) {
    pf2c_vector_free(&markers->shown);
    pf2c_vector_free(&markers->positions);
    pf2c_string_pool_free(&markers->strings);
    pf2c_table_free(&markers->labels);
}
