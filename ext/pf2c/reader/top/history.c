#include "reader/top/history.h"

static bool forget_samples(pf2c_profile *profile, int64_t time) {
    pf2c_samples *all = &profile->samples;
    pf2c_samples kept = {.packed.limit = all->packed.limit};
    uint32_t delays = pf2c_profile_delay_metrics(profile);
    bool fits = true;
    for (pf2c_sample_cursor cursor = {0}; fits && pf2c_samples_next(all, &cursor);) {
        const pf2c_sample *sample = &cursor.sample;
        if (sample->start + sample->duration >= time && !(sample->metrics & delays))
            fits = pf2c_samples_add(&kept, sample);
    }
    pf2c_samples old = *all;
    kept.late_labels = old.late_labels;
    old.late_labels = (pf2c_samples){0}.late_labels;
    pf2c_samples_free(&old);
    *all = kept;
    return fits;
}

/* A later chunk may lengthen a marker that is unfinished. */
static bool keeps_marker(const pf2c_profile *profile, size_t at, int64_t time) {
    pf2c_marker marker = pf2c_profile_marker(profile, at);
    if (marker.start + marker.duration >= time) return true;
    const pf2c_process *process = pf2c_profile_process(profile, pf2c_profile_thread(profile, marker.thread)->process);
    return marker.is_unfinished && process->is_unfinished;
}

static bool keeps_reading(const pf2c_profile *profile, size_t at, int64_t time) {
    return pf2c_profile_counter(profile, at).time >= time;
}

typedef bool row_test(const pf2c_profile *profile, size_t at, int64_t time);

static bool forget_rows(const pf2c_profile *profile, pf2c_list *rows, row_test *keeps, int64_t time) {
    pf2c_list kept = {.row_size = rows->row_size, .packed.limit = rows->packed.limit};
    bool fits = true;
    for (size_t at = 0; fits && at < rows->count; at++) {
        if (keeps(profile, at, time)) fits = pf2c_list_add(&kept, pf2c_list_row(rows, at));
    }
    pf2c_list_free(rows);
    *rows = kept;
    return fits;
}

bool pf2c_history_forget(pf2c_profile *profile, int64_t time) {
    profile->failed |= !forget_samples(profile, time) || !forget_rows(profile, &profile->markers, keeps_marker, time) ||
                       !forget_rows(profile, &profile->counters, keeps_reading, time);
    return !profile->failed;
}
