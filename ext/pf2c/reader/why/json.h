/* `pf2c why`, as JSON; docs/reference/why.md has the keys. No state. */
#ifndef PF2C_READER_WHY_JSON_H
#define PF2C_READER_WHY_JSON_H

#include "reader/export/export.h"
#include "reader/why/answer.h"

pf2c_exporter pf2c_why_write_json;
/* The same for the viewer, which also gets the node of each site, the id of each thread and each finding's title. */
bool pf2c_why_write_linked_json(const pf2c_selection *selection, size_t limit, pf2c_sink *sink, pf2c_error *error);

const char *pf2c_why_cause_name(pf2c_cause_kind kind);

#endif
