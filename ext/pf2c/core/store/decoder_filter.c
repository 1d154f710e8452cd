/* Leaves out, while reading, the events that a selection with the same times and labels would never yield. */
#include "core/store/decoding.h"

bool pf2c_decode_is_wanted_text(const pf2c_decoding *decoding, msgpack_object_str text) {
    const pf2c_read_filter *filter = &decoding->decoder->filter;
    return filter->labels.count > 0 && pf2c_string_pool_find(&filter->texts, text.ptr, text.size) != PF2C_NO_ID;
}

static int64_t after(int64_t start, int64_t offset) {
    return offset > INT64_MAX - start ? INT64_MAX : start + offset;
}

/* The start can only turn out to be earlier, which moves the window's end earlier too: what is past the end now stays
 * past it. What is before the window may turn out to be in it, so the start that was assumed is noted. */
bool pf2c_decode_is_in_window(pf2c_decoding *decoding, int64_t start, int64_t end) {
    pf2c_read_filter *filter = &decoding->decoder->filter;
    if (start >= after(filter->start, filter->times.to)) return false;
    int64_t assumed = filter->times.start < filter->start ? filter->times.start : filter->start;
    if (filter->times.from == 0 || end >= after(assumed, filter->times.from)) return true;
    if (assumed > filter->assumed_start) filter->assumed_start = assumed;
    return false;
}

static int64_t end_of_window(const pf2c_decoding *decoding) {
    return after(decoding->decoder->filter.start, decoding->decoder->filter.times.to);
}

/* The first collection after the window tells what was live at its end, so it and its frees are the last needed. */
bool pf2c_decode_needs_collection(const pf2c_decoding *decoding, pf2c_collection collection) {
    pf2c_collection_list list = pf2c_gc_history_of(&decoding->profile->gc_history, decoding->process);
    size_t last = pf2c_gc_history_find(list, end_of_window(decoding));
    return last == list.count || collection.start < list.items[last].start;
}

int64_t pf2c_decode_last_needed_free(const pf2c_decoding *decoding) {
    pf2c_collection_list list = pf2c_gc_history_of(&decoding->profile->gc_history, decoding->process);
    if (list.count == 0) return end_of_window(decoding) - 1;
    size_t last = pf2c_gc_history_find(list, end_of_window(decoding));
    return last < list.count ? list.items[last].end : INT64_MAX;
}

static uint32_t id_in_profile(const pf2c_decoding *decoding, uint32_t text) {
    const pf2c_string_pool *texts = &decoding->decoder->filter.texts;
    return pf2c_string_pool_find(&decoding->profile->strings, pf2c_string_pool_text(texts, text),
                                 pf2c_string_pool_length(texts, text));
}

void pf2c_decode_find_wanted_labels(pf2c_decoding *decoding) {
    pf2c_read_filter *filter = &decoding->decoder->filter;
    for (size_t at = 0; at < filter->labels.count; at++) {
        pf2c_wanted_label *label = &filter->labels.items[at];
        label->key = id_in_profile(decoding, label->key_text);
        label->value = id_in_profile(decoding, label->value_text);
    }
}

static bool has_label(const pf2c_profile *profile, uint32_t set, const pf2c_wanted_label *wanted) {
    while (set != 0) {
        pf2c_label label = pf2c_profile_pair(profile, set);
        if (label.key == wanted->key) return label.value == wanted->value;
        set = label.parent;
    }
    return false;
}

/* A late set passes, since a later chunk may add the label to it. */
static bool has_wanted_labels(const pf2c_decoding *decoding, uint32_t set) {
    const pf2c_read_filter *filter = &decoding->decoder->filter;
    if (filter->labels.count == 0 || pf2c_decode_is_late(decoding, set)) return true;
    for (size_t at = 0; at < filter->labels.count; at++) {
        if (!has_label(decoding->profile, set, &filter->labels.items[at])) return false;
    }
    return true;
}

bool pf2c_decode_passes(pf2c_decoding *decoding, int64_t start, int64_t duration, uint32_t labels) {
    return !decoding->decoder->filter.is_set ||
           (has_wanted_labels(decoding, labels) && pf2c_decode_is_in_window(decoding, start, start + duration));
}

/* A unit that reaches into the window keeps its whole time. A part of that may lie outside: in the versions of its
 * marker that other files of a series hold, and in the queue before it. */
bool pf2c_decode_keeps_marker(pf2c_decoding *decoding, pf2c_marker *marker) {
    if (marker->serial || pf2c_decode_passes(decoding, marker->start, marker->duration, marker->labels)) return true;
    bool is_wanted_queue = marker->category == PF2C_CATEGORY_QUEUE && marker->start < end_of_window(decoding) &&
                           has_wanted_labels(decoding, marker->labels);
    bool may_name_holder = decoding->decoder->filter.keeps_holders && marker->category == PF2C_CATEGORY_MARK &&
                           pf2c_decode_is_in_window(decoding, marker->start, marker->start + marker->duration);
    if (!is_wanted_queue && !may_name_holder) return false;
    marker->labels = 0; /* those of every earlier request could overflow the table */
    return true;
}

/* Delays are shared out among all holders, wanted or not, and among those a little outside the window too. */
bool pf2c_decode_keeps_sample(pf2c_decoding *decoding, pf2c_sample *sample, uint32_t wall_metric) {
    const int64_t margin = 2000000;
    if (pf2c_decode_passes(decoding, sample->start, sample->duration, sample->labels)) return true;
    if (!decoding->decoder->filter.keeps_holders || !(sample->lock || pf2c_sample_weight(sample, wall_metric)) ||
        !pf2c_decode_is_in_window(decoding, sample->start - margin, sample->start + sample->duration + margin)) {
        return false;
    }
    if (!has_wanted_labels(decoding, sample->labels)) sample->labels = 0; /* they could overflow the table */
    return true;
}
