#include "reader/top/tables.h"

#include <string.h>

#include "reader/report/sections.h"

static bool build_wall_times(pf2c_top_tables *tables, const pf2c_selection *selection) {
    if (!pf2c_idle_find(&tables->idle, selection)) return false;
    tables->awake = pf2c_idle_select(&tables->idle, selection, false);
    tables->by_cpu = *selection;
    tables->by_cpu.metric = tables->summary.cpu_metric;
    return pf2c_aggregate_build_methods(&tables->shown, &tables->awake) &&
           (!tables->summary.has_cpu || pf2c_aggregate_build_methods(&tables->cpu, &tables->by_cpu));
}

bool pf2c_top_tables_build(pf2c_top_tables *tables, const pf2c_selection *selection) {
    if (!pf2c_summary_build(&tables->summary, selection) || !pf2c_units_build(&tables->units, selection)) return false;
    bool by_wall = strcmp(pf2c_select_metric_name(selection), PF2C_METRIC_WALL) == 0;
    return by_wall ? build_wall_times(tables, selection) : pf2c_aggregate_build_methods(&tables->shown, selection);
}

void pf2c_top_tables_free(pf2c_top_tables *tables) {
    pf2c_units_free(&tables->units);
    pf2c_aggregate_free(&tables->cpu);
    pf2c_aggregate_free(&tables->shown);
    pf2c_idle_free(&tables->idle);
    pf2c_summary_free(&tables->summary);
}

static bool write_routes(const pf2c_top_tables *tables, pf2c_page *page) {
    if (pf2c_units_count(&tables->units) > 0)
        return pf2c_routes_write(page, &tables->units, tables->summary.duration, tables->routes_order);
    pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "No request, job, test or Pf2c.mark block was seen in this time.");
    return true;
}

bool pf2c_top_tables_write(const pf2c_top_tables *tables, pf2c_page *page, pf2c_top_table table) {
    const pf2c_aggregate *shown = &tables->shown;
    const pf2c_aggregate *cpu = tables->cpu.selection ? &tables->cpu : NULL;
    pf2c_page_set_scale(page, shown->total);
    if (table == PF2C_TOP_ROUTES) return write_routes(tables, page);
    if (shown->total == 0) {
        if (table == PF2C_TOP_METHODS || !tables->is_overview)
            pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "No samples of %s in this time.", pf2c_page_metric(page));
        return true;
    }
    if (table == PF2C_TOP_APPLICATION) return pf2c_text_application_lines(page, shown, cpu);
    if (table == PF2C_TOP_LINES) return pf2c_text_lines(page, shown, page->options->limit);
    /* The overview has the waits in its lines, so its methods are those that do the work, if there is much. */
    bool is_working = pf2c_text_hides_work(shown, cpu) && cpu->total > tables->summary.duration / 20;
    return pf2c_text_hottest_methods(page, tables->is_overview && is_working ? cpu : shown);
}
