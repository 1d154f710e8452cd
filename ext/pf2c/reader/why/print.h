/* `pf2c why`, for people and as JSON. No state. */
#ifndef PF2C_READER_WHY_PRINT_H
#define PF2C_READER_WHY_PRINT_H

#include "reader/export/export.h"

/* In print_text.c and print_json.c. */
pf2c_exporter pf2c_why_print_text, pf2c_why_print_json;

#endif
