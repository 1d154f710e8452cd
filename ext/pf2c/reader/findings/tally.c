#include "reader/findings/tally.h"

#include <stdlib.h>

#include "core/profile/select.h"

enum { MOST_ROWS = 1 << 17 };

pf2c_tally pf2c_tally_new(void) {
    return (pf2c_tally){.table = PF2C_TABLE_KEYED(pf2c_tally_row, count)};
}

void pf2c_tally_free(pf2c_tally *tally) {
    pf2c_table_free(&tally->table);
}

void pf2c_tally_add(pf2c_tally *tally, pf2c_tally_row row, int64_t weight) {
    uint32_t id = pf2c_table_find(&tally->table, &row);
    if (id == PF2C_NO_ID) {
        if (tally->table.count >= MOST_ROWS) row.keys[PF2C_BY_LINE] = row.keys[PF2C_BY_DETAIL] = 0;
        bool is_full = tally->table.count >= 2 * MOST_ROWS;
        id = is_full ? pf2c_table_find(&tally->table, &row) : pf2c_table_intern(&tally->table, &row);
        tally->failed |= id == PF2C_NO_ID && !is_full;
        if (id == PF2C_NO_ID) return;
    }
    pf2c_tally_row *sum = pf2c_table_row(&tally->table, id);
    pf2c_weight_add(&sum->weight, weight);
    sum->count += sum->count < UINT32_MAX;
}

#define DEFINE_ORDER(name, key)                                                                                        \
    static int name(const void *left_row, const void *right_row) {                                                     \
        uint32_t left = ((const pf2c_tally_row *)left_row)->keys[key];                                                 \
        uint32_t right = ((const pf2c_tally_row *)right_row)->keys[key];                                               \
        return (left > right) - (left < right);                                                                        \
    }

DEFINE_ORDER(by_fault, PF2C_BY_FAULT)
DEFINE_ORDER(by_role, PF2C_BY_ROLE)
DEFINE_ORDER(by_line, PF2C_BY_LINE)
DEFINE_ORDER(by_group, PF2C_BY_GROUP)
DEFINE_ORDER(by_detail, PF2C_BY_DETAIL)

void pf2c_tally_sort(pf2c_tally_rows rows, pf2c_tally_key key) {
    static int (*const orders[PF2C_TALLY_KEYS])(const void *, const void *) = {by_fault, by_role, by_line, by_group,
                                                                               by_detail};
    if (rows.count > 1) qsort(rows.items, rows.count, sizeof *rows.items, orders[key]);
}

pf2c_tally_rows pf2c_tally_close(pf2c_tally *tally) {
    pf2c_tally_rows rows = {tally->table.rows, tally->table.count};
    pf2c_tally_sort(rows, PF2C_BY_FAULT);
    return rows;
}

pf2c_tally_rows pf2c_tally_take(pf2c_tally_rows *rest, pf2c_tally_key key) {
    pf2c_tally_rows taken = {rest->items, 0};
    while (taken.count < rest->count && taken.items[taken.count].keys[key] == taken.items->keys[key]) taken.count++;
    if (taken.count > 0) *rest = (pf2c_tally_rows){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

int64_t pf2c_tally_sum(pf2c_tally_rows rows, uint32_t roles) {
    int64_t sum = 0;
    for (size_t at = 0; at < rows.count; at++) {
        if (rows.items[at].keys[PF2C_BY_ROLE] & roles) pf2c_weight_add(&sum, rows.items[at].weight);
    }
    return sum;
}

int64_t pf2c_tally_count(pf2c_tally_rows rows, uint32_t roles) {
    int64_t count = 0;
    for (size_t at = 0; at < rows.count; at++) {
        if (rows.items[at].keys[PF2C_BY_ROLE] & roles) count += rows.items[at].count;
    }
    return count;
}

pf2c_tally_rows pf2c_tally_heaviest(pf2c_tally_rows rows, uint32_t roles, pf2c_tally_key key) {
    pf2c_tally_rows heaviest = {0};
    int64_t most = 0;
    pf2c_tally_sort(rows, key);
    for (pf2c_tally_rows part; (part = pf2c_tally_take(&rows, key)).count;) {
        int64_t sum = pf2c_tally_sum(part, roles);
        if (sum <= most) continue;
        most = sum;
        heaviest = part;
    }
    return heaviest;
}

uint32_t pf2c_tally_leader(pf2c_tally_rows rows, uint32_t roles, pf2c_tally_key key, uint32_t otherwise) {
    pf2c_tally_rows heaviest = pf2c_tally_heaviest(rows, roles, key);
    return heaviest.count ? heaviest.items->keys[key] : otherwise;
}

void pf2c_tally_merge_by_line(pf2c_tally_rows rows, uint32_t roles) {
    pf2c_tally_rows rest = rows;
    for (pf2c_tally_rows fault; (fault = pf2c_tally_take(&rest, PF2C_BY_FAULT)).count;) {
        uint32_t line = pf2c_tally_leader(fault, roles, PF2C_BY_LINE, 0);
        if (line == 0) line = pf2c_tally_leader(fault, PF2C_ANY_ROLE, PF2C_BY_LINE, 0);
        for (size_t at = 0; at < fault.count; at++) fault.items[at].keys[PF2C_BY_FAULT] = line;
    }
    pf2c_tally_sort(rows, PF2C_BY_FAULT);
}
