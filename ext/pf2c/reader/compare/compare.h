/* The report of `pf2c diff` (docs/reference/reports.md). No state. */
#ifndef PF2C_READER_COMPARE_COMPARE_H
#define PF2C_READER_COMPARE_COMPARE_H

#include "reader/compare/diff.h"

/* How `after` differs from `before`: by line in a live metric, else by method. */
pf2c_text_comparison pf2c_text_compare;

#endif
