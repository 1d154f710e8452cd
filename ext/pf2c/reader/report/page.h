/* What the reports for people share: styles, figures, places in the source, and wrapped paragraphs. The holder closes a
 * page. Running out of memory sets the sink's `failed`. */
#ifndef PF2C_READER_REPORT_PAGE_H
#define PF2C_READER_REPORT_PAGE_H

#include "core/profile/ranking.h"
#include "reader/export/export.h"
#include "reader/report/page_json.h"

typedef enum {
    PF2C_STYLE_PLAIN,
    PF2C_STYLE_BOLD,
    PF2C_STYLE_FAINT,
    PF2C_STYLE_RED,
    PF2C_STYLE_GREEN,
    PF2C_STYLE_YELLOW,
    PF2C_STYLE_MAGENTA,
    PF2C_STYLE_CYAN,
} pf2c_style;

typedef enum { PF2C_PAGE_TIME, PF2C_PAGE_BYTES, PF2C_PAGE_COUNT } pf2c_page_unit;

/* What keeps a page within a screen of fixed height. A zeroed one changes nothing. */
typedef struct {
    const char *filter; /* tables keep only the rows that hold this text, in any case */
    size_t most_rows;   /* of a table, after the filter */
    bool cuts_lines;    /* a paragraph or a heading is cut to one line */
    bool kept_none;     /* set by a table all of whose rows the filter took */
} pf2c_page_screen;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    const pf2c_export_options *options;
    pf2c_sink *sink;
    pf2c_page_unit unit;
    int decimals;  /* of milliseconds */
    size_t indent; /* of paragraphs */
    bool begun;
    pf2c_page_screen screen;
    pf2c_buffer scratch;
    pf2c_page_json json;
} pf2c_page;

/* Returned by value, so that several can go into one printf. */
typedef struct {
    char text[96];
    pf2c_figure figure; /* what the text has rounded, if it is one number */
} pf2c_words;

#define PF2C_NO_WORDS ((pf2c_words){0})

pf2c_page pf2c_page_open(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink);
/* Sets `error` and yields false unless `done`. */
bool pf2c_page_close(pf2c_page *page, bool done, pf2c_error *error);
/* Chooses the precision of times, from the largest that the page will show. */
void pf2c_page_set_scale(pf2c_page *page, int64_t total);
/* The rows that a table may have. */
size_t pf2c_page_limit(const pf2c_page *page, size_t unless_given);

/* Whether it is a screen so narrow that names need the room of the figures that matter least. */
bool pf2c_page_is_tight(const pf2c_page *page);

/* The order that was asked for, else the table's own. */
pf2c_text_order pf2c_page_order(const pf2c_page *page, pf2c_text_order unless_given);
void pf2c_page_rank(const pf2c_page *page, pf2c_ranking *ranking, pf2c_text_order unless_given);
/* For JSON, a member of the report itself. Text says these things in its sentences. */
void pf2c_page_fact(pf2c_page *page, const char *key, pf2c_words words);

/* `text` must be escaped already. */
void pf2c_page_styled(pf2c_page *page, pf2c_style style, const void *text, size_t length);
void pf2c_page_spaces(pf2c_page *page, size_t count);
/* A blank line, unless the page is empty. */
void pf2c_page_gap(pf2c_page *page);
/* These escape their text, and wrap it to the terminal. A heading has a gap before it. */
void pf2c_page_paragraph(pf2c_page *page, pf2c_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void pf2c_page_heading(pf2c_page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

pf2c_words pf2c_words_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "1,204" */
pf2c_words pf2c_words_count(int64_t count);
/* "1204", for a line or a pid */
pf2c_words pf2c_words_number(int64_t number);
/* "1 sample", "1,204 samples" */
pf2c_words pf2c_words_counted(int64_t count, const char *noun);
/* "41.3%" */
pf2c_words pf2c_words_share(int64_t part, int64_t whole);
/* "+1.2 MB" or "-1.2 MB", from the words for its size. `plus` may be empty. */
pf2c_words pf2c_words_signed(pf2c_words size, bool is_negative, const char *plus);
/* The same figure, with more text around it. */
pf2c_words pf2c_words_between(const char *before, pf2c_words words, const char *after);
/* "1.2 MB" */
pf2c_words pf2c_words_bytes(int64_t bytes);
/* Microseconds as milliseconds, without the unit. */
pf2c_words pf2c_page_time(const pf2c_page *page, int64_t microseconds);
/* A weight in the page's metric: for a column, and with its unit for a sentence. */
pf2c_words pf2c_page_amount(const pf2c_page *page, int64_t weight);
pf2c_words pf2c_page_quantity(const pf2c_page *page, int64_t weight);
/* "12 ms of CPU time", "1,204 objects" */
pf2c_words pf2c_page_total(const pf2c_page *page, int64_t weight);
/* The title of a column of amounts: "Self ms". */
pf2c_words pf2c_page_title(const pf2c_page *page, const char *name);
/* "CPU time", "wall time", or the metric's name. */
const char *pf2c_page_metric(const pf2c_page *page);

/* The part of a path that tells a reader which file it is. JSON gets all of it. */
const char *pf2c_page_short_path(const pf2c_page *page, const char *path);
pf2c_style pf2c_page_frame_style(const pf2c_frame *frame);
pf2c_style pf2c_page_heat(int64_t part, int64_t whole);

#endif
