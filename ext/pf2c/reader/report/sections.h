/* The parts of the reports for people. Each writes to a page, and yields false when memory runs out. No state. */
#ifndef PF2C_READER_REPORT_SECTIONS_H
#define PF2C_READER_REPORT_SECTIONS_H

#include "core/answer/answer.h"
#include "core/profile/ranking.h"
#include "core/profile/summary.h"
#include "core/timeline/percentiles.h"
#include "reader/export/source.h"
#include "reader/report/keys.h"
#include "reader/report/trends.h"

/* A report of time keeps to one screen, unless rows were asked for or a program reads it. */
static inline bool pf2c_text_is_brief(const pf2c_page *page) {
    return page->options->limit == 0 && !page->options->json;
}

/* lead.c. `cpu` is the CPU time of the same samples, for a report of wall time; else NULL. */
bool pf2c_text_lead(pf2c_page *page, const pf2c_aggregate *aggregate, const pf2c_aggregate *cpu);
/* Only the first table of that. */
bool pf2c_text_application_lines(pf2c_page *page, const pf2c_aggregate *aggregate, const pf2c_aggregate *cpu);

/* overview.c */
/* How many collections of each kind began in the selection. */
typedef struct {
    int64_t minor;
    int64_t major;
} pf2c_text_collections;
pf2c_text_collections pf2c_text_count_collections(const pf2c_selection *selection, const pf2c_table *trends);
void pf2c_text_title(pf2c_page *page);
bool pf2c_text_overview(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate);
bool pf2c_text_threads(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate);

/* notes.c */
const pf2c_process *pf2c_text_first_process(const pf2c_profile *profile);
bool pf2c_text_is_starved(const pf2c_summary *summary, const pf2c_selection *selection);
void pf2c_text_notes(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate);
/* What the recording left for its reader. `noted` says whether a note comes just before. */
void pf2c_text_notices(pf2c_page *page, bool noted);
/* Says that nothing weighs anything, and why. */
void pf2c_text_note_emptiness(pf2c_page *page);
/* What else the profile holds, and the flags that show it. */
void pf2c_text_other_views(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate);

/* counted.c */
bool pf2c_text_counted(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate);

/* counters.c; the first adds rows to the overview. */
void pf2c_text_add_trends(pf2c_grid *grid, const pf2c_table *trends);
void pf2c_text_counters(pf2c_page *page, const pf2c_table *trends);
void pf2c_text_rss(pf2c_page *page, const pf2c_summary *summary, const pf2c_table *trends);

/* methods.c */
bool pf2c_text_methods(pf2c_page *page, const char *name, const pf2c_aggregate *aggregate, size_t limit);
/* The same, under a heading that names the aggregate's metric. */
bool pf2c_text_hottest_methods(pf2c_page *page, const pf2c_aggregate *aggregate);

/* Whether waits are so much of the time that is shown that they hide the work. `cpu` may be NULL. */
static inline bool pf2c_text_hides_work(const pf2c_aggregate *shown, const pf2c_aggregate *cpu) {
    return cpu && cpu->total > 0 && cpu->total < shown->total / 10 * 8;
}

/* "... and 12 more", for a table that was cut. */
void pf2c_text_more(pf2c_page *page, size_t count, size_t limit);

/* tree.c */
bool pf2c_text_tree(pf2c_page *page, const pf2c_aggregate *aggregate, const char *title);

/* groups.c */
bool pf2c_text_groups(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_keys keys);

/* labels.c */
bool pf2c_text_labels(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_key key);

/* markers.c */
bool pf2c_text_markers(pf2c_page *page);

/* units.c */
/* The units by name, unless the table of markers says as much. */
bool pf2c_text_units(pf2c_page *page);
/* The columns that tell how long a row's units took, and their cells; `group` is NULL for a row without units. */
typedef struct {
    const pf2c_percentiles *times;
    bool repeats; /* some row has several units, or its percentiles would say the same three times */
} pf2c_text_spread;
void pf2c_text_spread_columns(pf2c_grid *grid);
void pf2c_text_spread_cells(pf2c_grid *grid, pf2c_text_spread spread, const pf2c_time_group *group);
/* A unit's time, to the same precision on every page. */
pf2c_words pf2c_text_unit_time(const pf2c_page *page, int64_t microseconds);

/* detail.c */
bool pf2c_text_details(pf2c_page *page, const pf2c_aggregate *aggregate, const bool *methods);

/* lines.c */
/* The first rows of the ranking, with their source text. */
bool pf2c_text_line_table(pf2c_page *page, const pf2c_line_costs *lines, int64_t whole, size_t limit);
bool pf2c_text_lines(pf2c_page *page, const pf2c_aggregate *aggregate, size_t limit);

/* One source file, cut into lines. A zeroed listing is empty, and its holder frees it. */
typedef struct {
    pf2c_source_status status;
    pf2c_buffer text;
    PF2C_VECTOR(size_t) starts;
} pf2c_text_listing;

bool pf2c_text_listing_read(pf2c_text_listing *listing, const pf2c_page *page, uint32_t file);
/* Adds the line, if there is one, to the grid's last cell. */
void pf2c_text_listing_append(const pf2c_text_listing *listing, uint32_t line, bool indented, pf2c_grid *grid);
void pf2c_text_listing_free(pf2c_text_listing *listing);

/* Reads each file once, however many rows are in it. A zeroed one is empty, and its holder frees it. */
typedef struct {
    pf2c_table files;
} pf2c_text_listings;

/* Valid until the next call; NULL when memory runs out. */
const pf2c_text_listing *pf2c_text_listings_get(pf2c_text_listings *listings, const pf2c_page *page, uint32_t file);
void pf2c_text_listings_free(pf2c_text_listings *listings);

#endif
