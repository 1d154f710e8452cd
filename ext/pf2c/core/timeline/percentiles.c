#include "core/timeline/percentiles.h"

typedef struct {
    int64_t time;
    uint64_t group;
} grouped_time;

static int by_group_and_time(const void *left_row, const void *right_row) {
    const grouped_time *left = left_row;
    const grouped_time *right = right_row;
    if (left->group != right->group) return left->group < right->group ? -1 : 1;
    return (left->time > right->time) - (left->time < right->time);
}

pf2c_percentiles pf2c_percentiles_new(const pf2c_profile *profile) {
    return (pf2c_percentiles){
        .groups = {.row_size = sizeof(pf2c_time_group), .key_size = sizeof(uint32_t)},
        /* A little more than the limit, so that a million times are one batch. */
        .sorter = PF2C_SORTER_OF(grouped_time, by_group_and_time, profile->spill_limit + profile->spill_limit / 3),
        .times = PF2C_LIST_OF(int64_t, profile->spill_limit),
    };
}

void pf2c_percentiles_free(pf2c_percentiles *percentiles) {
    pf2c_table_free(&percentiles->groups);
    pf2c_sorter_free(&percentiles->sorter);
    pf2c_list_free(&percentiles->times);
}

uint32_t pf2c_percentiles_add(pf2c_percentiles *percentiles, uint32_t key, int64_t time, bool is_unfinished) {
    uint32_t id = pf2c_table_intern(&percentiles->groups, &(pf2c_time_group){.key = key});
    if (id == PF2C_NO_ID) return id;
    pf2c_time_group *group = pf2c_table_row(&percentiles->groups, id);
    group->count++;
    group->unfinished += is_unfinished;
    pf2c_weight_add(&group->total, time);
    pf2c_sorter_add(&percentiles->sorter, &(grouped_time){time, id});
    return percentiles->sorter.failed ? PF2C_NO_ID : id;
}

bool pf2c_percentiles_close(pf2c_percentiles *percentiles, const pf2c_selection *selection) {
    size_t count = 0;
    for (uint32_t id = 0; id < percentiles->groups.count; id++) {
        pf2c_time_group *group = pf2c_table_row(&percentiles->groups, id);
        group->first = count;
        count += group->count;
    }
    for (const grouped_time *next; (next = pf2c_sorter_next(&percentiles->sorter));) {
        if (!pf2c_list_add(&percentiles->times, &next->time)) break;
        if (!pf2c_select_step(selection, percentiles->times.count, count)) break;
    }
    pf2c_sorter_free(&percentiles->sorter);
    return percentiles->times.count == count;
}

int64_t pf2c_percentiles_ranked(const pf2c_percentiles *percentiles, const pf2c_time_group *group, size_t rank) {
    return *(const int64_t *)pf2c_list_row(&percentiles->times, group->first + rank);
}

size_t pf2c_percentiles_share(size_t count, double percent) {
    /* A percentage such as 1.1 is a little more as a double, which must not round 11 in 1,000 up to 12. */
    double share = (double)count * percent / 100 * (1 - 1e-12);
    return share >= (double)count ? count : (size_t)(share > 0 ? share : 0) + 1;
}

int64_t pf2c_percentiles_at(const pf2c_percentiles *percentiles, const pf2c_time_group *group, double percent) {
    return pf2c_percentiles_ranked(percentiles, group, pf2c_percentiles_share(group->count, percent) - 1);
}
