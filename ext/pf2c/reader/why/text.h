/* `pf2c why`, for people. No state. */
#ifndef PF2C_READER_WHY_TEXT_H
#define PF2C_READER_WHY_TEXT_H

#include "reader/export/export.h"

pf2c_exporter pf2c_why_write_text;

#endif
