/* The data of the viewer's page, which lib/pf2c/viewer/payload.js reads. It is not a public format: the page and its
 * data always come from the same version. No state.
 *
 * * One line of JSON holds the small tables, and lists the name and size of each part that follows it. A part is a
 * column of varints, or the text of a source file. Ids are the profile's, so they keep their meaning while a profile
 * grows. Times are microseconds after the profile's start. */
#ifndef PF2C_READER_EXPORT_VIEWER_H
#define PF2C_READER_EXPORT_VIEWER_H

#include "reader/export/export.h"
#include "reader/export/source.h"

pf2c_exporter pf2c_viewer_export;
/* For the other side of a diff: the same, merged over all of its time, and without markers, units, counters or source.
 */
pf2c_exporter pf2c_viewer_export_base;

/* The moment from which the page counts its times. */
int64_t pf2c_viewer_origin(const pf2c_profile *profile);
/* The word by which the page knows what became of a source file. */
const char *pf2c_viewer_source_status(pf2c_source_status status);

#endif
