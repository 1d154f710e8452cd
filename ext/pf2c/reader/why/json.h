/* `pf2c why`, as JSON; docs/reference/why.md has the keys. No state. */
#ifndef PF2C_READER_WHY_JSON_H
#define PF2C_READER_WHY_JSON_H

#include "reader/export/export.h"

pf2c_exporter pf2c_why_write_json;

#endif
