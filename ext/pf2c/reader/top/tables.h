/* The tables of the screen, and the sums that they are made of. The holder frees them, whether or not they could be
 * built, and does not move them. Not for signal handlers. */
#ifndef PF2C_READER_TOP_TABLES_H
#define PF2C_READER_TOP_TABLES_H

#include "core/profile/aggregate.h"
#include "core/profile/idle.h"
#include "reader/top/routes.h"

typedef enum {
    PF2C_TOP_OVERVIEW,
    PF2C_TOP_APPLICATION,
    PF2C_TOP_METHODS,
    PF2C_TOP_LINES,
    PF2C_TOP_ROUTES
} pf2c_top_table;

typedef struct {
    pf2c_summary summary;
    pf2c_idle idle;
    pf2c_selection awake;
    pf2c_selection by_cpu;
    pf2c_aggregate shown; /* as in a report, wall time is without that of idle threads */
    pf2c_aggregate cpu;   /* beside wall time; else it has no selection */
    pf2c_units units;
    pf2c_routes_order routes_order;
    bool is_overview;
} pf2c_top_tables;

/* False when memory runs out. */
bool pf2c_top_tables_build(pf2c_top_tables *tables, const pf2c_selection *selection);
void pf2c_top_tables_free(pf2c_top_tables *tables);
/* One table under its heading, or a line that says why there is none. Not for the overview itself. */
bool pf2c_top_tables_write(const pf2c_top_tables *tables, pf2c_page *page, pf2c_top_table table);

#endif
