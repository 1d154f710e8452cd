/* What a page writes in place of text when JSON is asked for: one object, with its tables, its notes and its facts
 * (docs/reference/reports.md). Tables are written as they come; the rest waits for the end. Its page frees it. */
#ifndef PF2C_READER_REPORT_PAGE_JSON_H
#define PF2C_READER_REPORT_PAGE_JSON_H

#include "core/base/sink.h"

typedef enum {
    PF2C_FIGURE_NONE,
    PF2C_FIGURE_COUNT,
    PF2C_FIGURE_BYTES,
    PF2C_FIGURE_TIME,  /* in microseconds */
    PF2C_FIGURE_SHARE, /* in thousandths of a percent */
} pf2c_figure_kind;

/* A number before it was rounded for a reader. */
typedef struct {
    pf2c_figure_kind kind;
    int64_t value;
} pf2c_figure;

/* A member of an object: its figure if it has one, else its text. The key of a figure gets its unit, as in self_ms. */
typedef struct {
    const char *key;
    pf2c_figure figure;
    const char *text;
    size_t length;
} pf2c_json_member;

/* A zeroed one is empty. */
typedef struct {
    pf2c_buffer heading; /* the title of the tables that follow it; a note if none does */
    bool has_used_heading;
    pf2c_buffer notes;
    pf2c_buffer facts;
    size_t tables;
} pf2c_page_json;

void pf2c_page_json_member(pf2c_sink *sink, const pf2c_json_member *member);

void pf2c_page_json_heading(pf2c_page_json *json, const char *text);
void pf2c_page_json_note(pf2c_page_json *json, const char *text);
void pf2c_page_json_fact(pf2c_page_json *json, const pf2c_json_member *fact);
/* Opens a table's object, and writes its name and title. The caller adds the rest, and closes it. */
void pf2c_page_json_table(pf2c_page_json *json, pf2c_sink *sink, const char *name);
void pf2c_page_json_end(pf2c_page_json *json, pf2c_sink *sink);
void pf2c_page_json_free(pf2c_page_json *json);

#endif
