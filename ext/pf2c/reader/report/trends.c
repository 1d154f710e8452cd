#include "reader/report/trends.h"

#include <string.h>

#include "core/profile/stat_names.h"
#include "core/profile/summary.h"

#define LARGEST_SUM (INT64_C(1) << 58)

typedef struct {
    uint32_t process;
    uint32_t name;
    pf2c_counter first;
    pf2c_counter last;
    int64_t peak;
} series;

static bool add_reading(pf2c_table *all, const pf2c_counter *reading, int64_t from) {
    uint32_t id = pf2c_table_intern(all, &(series){reading->process, reading->name, *reading, *reading, INT64_MIN});
    if (id == PF2C_NO_ID) return false;
    series *own = pf2c_table_row(all, id);
    bool is_before = reading->time <= from;
    bool is_nearer =
        own->first.time <= from ? is_before && reading->time >= own->first.time : reading->time < own->first.time;
    if (is_nearer) own->first = *reading;
    if (reading->time >= own->last.time) own->last = *reading;
    if (!is_before && reading->value > own->peak) own->peak = reading->value;
    return true;
}

static void add_bounded(int64_t *sum, int64_t value) {
    *sum += value;
    if (*sum > LARGEST_SUM) *sum = LARGEST_SUM;
    if (*sum < -LARGEST_SUM) *sum = -LARGEST_SUM;
}

static bool add_series(pf2c_table *trends, const series *own) {
    uint32_t id = pf2c_table_intern(trends, &(pf2c_trend){.name = own->name, .unit = own->last.unit});
    if (id == PF2C_NO_ID) return false;
    pf2c_trend *trend = pf2c_table_row(trends, id);
    trend->processes++;
    add_bounded(&trend->first, own->first.value);
    add_bounded(&trend->last, own->last.value);
    add_bounded(&trend->peak, own->peak > own->first.value ? own->peak : own->first.value);
    return true;
}

bool pf2c_trends_build(pf2c_table *trends, const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    *trends = PF2C_TABLE_KEYED(pf2c_trend, unit);
    bool *is_selected = pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof *is_selected);
    if (!is_selected) return false;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        uint32_t process = pf2c_profile_thread(profile, id)->process;
        is_selected[process] |= pf2c_select_has_thread(selection, id) &&
                                pf2c_profile_process(profile, process)->end >= selection->window.from;
    }

    pf2c_table all = PF2C_TABLE_KEYED(series, first);
    bool fits = true;
    for (size_t at = 0;
         fits && at < profile->counters.count && pf2c_select_step(selection, at, profile->counters.count); at++) {
        const pf2c_counter *reading = pf2c_list_row(&profile->counters, at);
        if (!is_selected[reading->process] || reading->time >= selection->window.to) continue;
        fits = add_reading(&all, reading, selection->window.from);
    }
    for (uint32_t id = 0; fits && id < all.count; id++) fits = add_series(trends, pf2c_table_row(&all, id));
    pf2c_table_free(&all);
    pf2c_memory_free(is_selected);
    return fits;
}

pf2c_trend pf2c_trends_find(const pf2c_table *trends, const pf2c_profile *profile, const char *name) {
    uint32_t key = pf2c_string_pool_find(&profile->strings, name, strlen(name));
    uint32_t id = pf2c_table_find(trends, &key);
    return id == PF2C_NO_ID ? (pf2c_trend){0} : *(const pf2c_trend *)pf2c_table_row(trends, id);
}

int64_t pf2c_trends_own_memory(const pf2c_table *trends, const pf2c_profile *profile) {
    int64_t stat = pf2c_summary_stat(profile, PF2C_STAT_MEMORY_BYTES);
    int64_t peak = pf2c_trends_find(trends, profile, PF2C_COUNTER_OWN_MEMORY).peak;
    return stat > peak ? stat : peak;
}
