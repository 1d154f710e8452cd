/* The lines at the top of the screen: CPU, GC, RSS and the GVL, and whether the program is idle. No state. */
#ifndef PF2C_READER_TOP_VITALS_H
#define PF2C_READER_TOP_VITALS_H

#include "core/profile/summary.h"
#include "reader/report/page.h"

/* `open_units` had not ended. False when memory runs out. */
bool pf2c_vitals_write(pf2c_page *page, const pf2c_summary *summary, size_t open_units);

#endif
