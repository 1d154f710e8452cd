/* One screen of `pf2c top`, as lines of text that fit the terminal. It moves no cursor. No state. */
#ifndef PF2C_READER_TOP_TOP_H
#define PF2C_READER_TOP_TOP_H

#include "reader/top/tables.h"

/* Its texts are escaped when they are written, and any may be NULL. */
typedef struct {
    pf2c_export_options text; /* `limit` is the rows of each table, where there is no height */
    uint32_t height;          /* the screen has just this many lines; 0 for as many as it needs */
    pf2c_top_table table;
    pf2c_routes_order routes_order;
    const char *filter; /* tables keep only the rows that hold this text */
    const char *title;  /* the program's name follows it */
    const char *alert;  /* under the title */
    const char *footer;
} pf2c_top_request;

/* As an exporter does. */
bool pf2c_top_write(const pf2c_selection *selection, const pf2c_top_request *request, pf2c_sink *sink,
                    pf2c_error *error);

#endif
