#include "reader/export/viewer_units.h"

#include "core/base/varint.h"

enum { BINS_IN_A_DECADE = 10, BIN_COUNT = 17 * BINS_IN_A_DECADE };

typedef struct {
    uint32_t position;
    int64_t alone_above; /* a unit that takes longer is a cohort of its own */
} name_plan;

int64_t pf2c_viewer_bin_edge(uint32_t bin) {
    static const int64_t steps[BINS_IN_A_DECADE] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    if (bin == 0) return 0;
    int64_t edge = steps[(bin - 1) % BINS_IN_A_DECADE];
    for (uint32_t decade = (bin - 1) / BINS_IN_A_DECADE; decade > 0; decade--) edge *= 10;
    return edge;
}

static uint32_t bin_of(int64_t time) {
    uint32_t bin = 0;
    for (uint32_t step = 128; step > 0; step /= 2) {
        if (bin + step < BIN_COUNT && pf2c_viewer_bin_edge(bin + step) < time) bin += step;
    }
    return bin;
}

static bool rank_names(pf2c_viewer_units *units) {
    const pf2c_percentiles *by_name = &units->all.by_name;
    for (uint32_t id = 0; id < by_name->groups.count; id++) {
        pf2c_rank rank = {id, {pf2c_percentiles_group(by_name, id)->total, 0}};
        if (!pf2c_vector_push(&units->names, rank)) return false;
    }
    pf2c_ranking_by_self(&units->names);
    if (units->names.count > PF2C_VIEWER_MAX_LISTED) units->names.count = PF2C_VIEWER_MAX_LISTED;
    return true;
}

/* By group. For pf2c_memory_free; NULL when memory runs out. */
static name_plan *plan_names(const pf2c_viewer_units *units) {
    const pf2c_percentiles *by_name = &units->all.by_name;
    name_plan *plans = pf2c_memory_zeroed((size_t)by_name->groups.count + 1, sizeof *plans);
    for (uint32_t id = 0; plans && id < by_name->groups.count; id++) {
        plans[id] = (name_plan){(uint32_t)units->names.count, INT64_MAX};
    }
    for (uint32_t at = 0; plans && at < units->names.count; at++) {
        const pf2c_time_group *times = pf2c_percentiles_group(by_name, units->names.items[at].id);
        size_t listed = PF2C_VIEWER_MAX_LISTED / units->names.count;
        int64_t above = times->count > listed ? pf2c_percentiles_ranked(by_name, times, times->count - listed - 1) : 0;
        plans[units->names.items[at].id] = (name_plan){at, above};
    }
    return plans;
}

static bool form_cohorts(pf2c_viewer_units *units, const pf2c_selection *selection, const name_plan *plans) {
    size_t count = pf2c_units_count(&units->all);
    if (pf2c_table_intern(&units->cohorts, &(pf2c_viewer_cohort){.name = PF2C_NO_ID}) == PF2C_NO_ID) return false;
    for (size_t id = 0; id < count && pf2c_select_step(selection, id, count); id++) {
        pf2c_unit unit = pf2c_units_get(&units->all, id);
        const name_plan *plan = &plans[unit.group];
        int64_t time = pf2c_unit_time(&unit);
        pf2c_viewer_cohort own = {plan->position, bin_of(time), time > plan->alone_above ? id + 1 : 0};
        units->cohort_of[id] = pf2c_table_intern(&units->cohorts, &own);
        if (units->cohort_of[id] == PF2C_NO_ID) return false;
        ((pf2c_viewer_cohort *)pf2c_table_row(&units->cohorts, units->cohort_of[id]))->count++;
    }
    return true;
}

bool pf2c_viewer_units_build(pf2c_viewer_units *units, const pf2c_selection *selection) {
    *units = (pf2c_viewer_units){.cohorts = PF2C_TABLE_KEYED(pf2c_viewer_cohort, count)};
    if (!pf2c_units_build(&units->all, selection) || !rank_names(units)) return false;
    units->cohort_of = pf2c_memory_zeroed(pf2c_units_count(&units->all) + 1, sizeof *units->cohort_of);
    name_plan *plans = plan_names(units);
    bool done = units->cohort_of && plans && form_cohorts(units, selection, plans);
    pf2c_memory_free(plans);
    return done;
}

void pf2c_viewer_units_free(pf2c_viewer_units *units) {
    pf2c_units_free(&units->all);
    pf2c_vector_free(&units->names);
    pf2c_table_free(&units->cohorts);
    pf2c_memory_free(units->cohort_of);
    units->cohort_of = NULL;
}

static void add_names(const pf2c_viewer_units *units, pf2c_viewer_parts *parts) {
    const pf2c_percentiles *by_name = &units->all.by_name;
    pf2c_viewer_table names = {.names = {"unitName.name", "unitName.count", "unitName.unfinished", "unitName.total",
                                         "unitName.p50", "unitName.p95", "unitName.p99", "unitName.longest"}};
    for (size_t at = 0; at < units->names.count; at++) {
        const pf2c_time_group *times = pf2c_percentiles_group(by_name, units->names.items[at].id);
        PF2C_VIEWER_ROW(
            &names, times->key, times->count, times->unfinished, (uint64_t)times->total,
            (uint64_t)pf2c_percentiles_at(by_name, times, 50), (uint64_t)pf2c_percentiles_at(by_name, times, 95),
            (uint64_t)pf2c_percentiles_at(by_name, times, 99), (uint64_t)pf2c_percentiles_at(by_name, times, 100));
    }
    pf2c_viewer_parts_add_table(parts, &names);
}

void pf2c_viewer_units_add_parts(const pf2c_viewer_units *units, int64_t origin, pf2c_viewer_parts *parts) {
    add_names(units, parts);
    pf2c_viewer_table cohorts = {.names = {"cohort.name", "cohort.bin", "cohort.count"}};
    pf2c_viewer_table listed = {.names = {"unit.cohort", "unit.thread", "unit.start", "unit.duration", "unit.queued",
                                          "unit.time", "unit.labels", "unit.unfinished"}};
    uint32_t last_bin = 0;
    for (uint32_t id = 0; id < units->cohorts.count; id++) {
        const pf2c_viewer_cohort *cohort = pf2c_table_row(&units->cohorts, id);
        PF2C_VIEWER_ROW(&cohorts, id ? cohort->name : 0, cohort->bin, (uint64_t)cohort->count);
        if (cohort->bin > last_bin) last_bin = cohort->bin;
        if (!cohort->alone) continue;
        pf2c_unit unit = pf2c_units_get(&units->all, cohort->alone - 1);
        PF2C_VIEWER_ROW(&listed, id, unit.thread, pf2c_zigzag(pf2c_viewer_time_since(unit.start, origin)),
                        (uint64_t)unit.duration, (uint64_t)unit.queued, (uint64_t)pf2c_unit_time(&unit), unit.labels,
                        unit.is_unfinished);
    }
    pf2c_viewer_table bins = {.names = {"bin.edge"}};
    for (uint32_t bin = 0; bin <= last_bin + 1; bin++) PF2C_VIEWER_ROW(&bins, (uint64_t)pf2c_viewer_bin_edge(bin));
    pf2c_viewer_parts_add_table(parts, &cohorts);
    pf2c_viewer_parts_add_table(parts, &listed);
    pf2c_viewer_parts_add_table(parts, &bins);
}
