/* The table of units by name, with their rate. No state. */
#ifndef PF2C_READER_TOP_ROUTES_H
#define PF2C_READER_TOP_ROUTES_H

#include "core/timeline/units.h"
#include "reader/report/page.h"

typedef enum { PF2C_ROUTES_BY_TIME, PF2C_ROUTES_BY_RATE, PF2C_ROUTES_BY_P99 } pf2c_routes_order;

/* `duration` is the time in which the units were seen. False when memory runs out. */
bool pf2c_routes_write(pf2c_page *page, const pf2c_units *units, int64_t duration, pf2c_routes_order order);
/* Those that had not ended. */
size_t pf2c_routes_unfinished(const pf2c_units *units);
/* "12.5": how many there were in a second, or at a time. */
pf2c_words pf2c_routes_ratio(double part, int64_t whole);

#endif
