#include "reader/top/routes.h"

#include <inttypes.h>
#include <math.h>

#include "reader/report/sections.h"

pf2c_words pf2c_routes_ratio(double part, int64_t whole) {
    int64_t tenths = whole > 0 ? llround(fmin(10 * part / (double)whole, 1e15)) : 0;
    return pf2c_words_format("%s.%" PRId64, pf2c_words_count(tenths / 10).text, tenths % 10);
}

static pf2c_words rate_of(size_t ended, int64_t duration) {
    return pf2c_routes_ratio((double)ended * 1e6, duration);
}

size_t pf2c_routes_unfinished(const pf2c_units *units) {
    size_t count = 0;
    for (uint32_t id = 0; id < units->by_name.groups.count; id++)
        count += pf2c_percentiles_group(&units->by_name, id)->unfinished;
    return count;
}

static int64_t rank_of(const pf2c_percentiles *times, const pf2c_time_group *group, pf2c_routes_order order) {
    if (order == PF2C_ROUTES_BY_RATE) return (int64_t)(group->count - group->unfinished);
    return order == PF2C_ROUTES_BY_P99 ? pf2c_percentiles_at(times, group, 99) : group->total;
}

static void write_rows(pf2c_page *page, const pf2c_percentiles *times, const pf2c_ranking *ranking, int64_t duration) {
    bool is_wide = !pf2c_page_is_tight(page);
    int64_t whole = 0;
    for (size_t at = 0; at < ranking->count; at++) pf2c_weight_add(&whole, ranking->items[at].cost.total);

    pf2c_grid grid = {.page = page, .name = "units"};
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Count");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Per s");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Time");
    pf2c_text_spread_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Name");
    for (size_t at = 0; at < ranking->count && at < page->options->limit; at++) {
        const pf2c_time_group *group = pf2c_percentiles_group(times, ranking->items[at].id);
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, is_wide ? pf2c_words_count((int64_t)group->count) : PF2C_NO_WORDS);
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, rate_of(group->count - group->unfinished, duration));
        pf2c_grid_words(&grid, pf2c_page_heat(group->total, whole), pf2c_words_share(group->total, whole));
        pf2c_text_spread_cells(&grid, (pf2c_text_spread){times, .repeats = true}, group);
        pf2c_grid_cell(&grid, PF2C_STYLE_CYAN, pf2c_profile_text(page->profile, group->key));
    }
    pf2c_grid_write(&grid);
}

bool pf2c_routes_write(pf2c_page *page, const pf2c_units *units, int64_t duration, pf2c_routes_order order) {
    static const char *const orders[] = {"total time", "rate", "p99"};
    const pf2c_percentiles *times = &units->by_name;
    pf2c_ranking ranking = {0};
    bool fits = true;
    for (uint32_t id = 0; fits && id < times->groups.count; id++) {
        const pf2c_time_group *group = pf2c_percentiles_group(times, id);
        fits = pf2c_vector_push(&ranking, ((pf2c_rank){id, {rank_of(times, group, order), group->total}}));
    }
    pf2c_ranking_by_self(&ranking);
    size_t count = pf2c_units_count(units);
    pf2c_page_heading(page, "Routes and other units by %s (%s in all, %s a second)", orders[order],
                      pf2c_words_count((int64_t)count).text,
                      rate_of(count - pf2c_routes_unfinished(units), duration).text);
    if (fits) write_rows(page, times, &ranking, duration);
    pf2c_vector_free(&ranking);
    return fits;
}
