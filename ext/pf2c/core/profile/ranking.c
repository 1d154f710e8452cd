#include "core/profile/ranking.h"

#include <stdlib.h>

static int larger_first(int64_t left, int64_t right) {
    return (left < right) - (left > right);
}

static int by_self(const void *left_row, const void *right_row) {
    const pf2c_rank *left = left_row;
    const pf2c_rank *right = right_row;
    int order = larger_first(left->cost.self, right->cost.self);
    if (order == 0) order = larger_first(left->cost.total, right->cost.total);
    return order ? order : larger_first(right->id, left->id);
}

static int by_total(const void *left_row, const void *right_row) {
    const pf2c_rank *left = left_row;
    const pf2c_rank *right = right_row;
    int order = larger_first(left->cost.total, right->cost.total);
    return order ? order : by_self(left, right);
}

bool pf2c_ranking_of_costs(pf2c_ranking *ranking, const pf2c_cost *costs, uint32_t count) {
    for (uint32_t id = 0; id < count; id++) {
        if (costs[id].total > 0 && !pf2c_vector_push(ranking, (pf2c_rank){id, costs[id]})) return false;
    }
    pf2c_ranking_by_self(ranking);
    return true;
}

void pf2c_ranking_by_self(pf2c_ranking *ranking) {
    if (ranking->count > 1) qsort(ranking->items, ranking->count, sizeof(pf2c_rank), by_self);
}

void pf2c_ranking_by_total(pf2c_ranking *ranking) {
    if (ranking->count > 1) qsort(ranking->items, ranking->count, sizeof(pf2c_rank), by_total);
}
