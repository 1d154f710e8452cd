/* A table that fits the terminal: figures keep their width, and the widest text gives way. Piped, it cuts nothing, and
 * a row that is much longer than the others overflows by itself. In JSON each row is an object, whose keys are made
 * from the titles. Cells are added row by row; writing the grid frees it. */
#ifndef PF2C_READER_REPORT_GRID_H
#define PF2C_READER_REPORT_GRID_H

#include "core/base/terminal.h"
#include "core/profile/aggregate.h"
#include "reader/report/page.h"

enum { PF2C_GRID_MAX_COLUMNS = 16 };

typedef enum {
    PF2C_COLUMN_FIGURE, /* to the right, never cut */
    PF2C_COLUMN_NAME,   /* cut at the start */
    PF2C_COLUMN_PATH,   /* the same, and sooner */
    PF2C_COLUMN_PROSE,  /* cut at the end */
} pf2c_column_kind;

typedef struct {
    size_t start;
    size_t length;
    size_t lead; /* bytes at its start that are drawn faint, and are the last to be cut */
    pf2c_style style;
    pf2c_figure figure;
} pf2c_cell;

/* A member of a row that only JSON has. */
typedef struct {
    size_t row;
    const char *key;
    pf2c_cell cell;
} pf2c_field;

typedef struct {
    pf2c_page *page;
    const char *name; /* what programs know the table by */
    pf2c_column_kind kinds[PF2C_GRID_MAX_COLUMNS];
    pf2c_words keys[PF2C_GRID_MAX_COLUMNS]; /* empty where the title makes the key */
    size_t columns;
    pf2c_buffer text;
    PF2C_VECTOR(pf2c_cell) cells;
    pf2c_buffer field_text;
    PF2C_VECTOR(pf2c_field) fields;
} pf2c_grid;

/* The titles are the first row, which is left out if they are all empty. So is a column without any text. */
void pf2c_grid_column(pf2c_grid *grid, pf2c_column_kind kind, const char *title);
/* The last column's key in JSON, where its title makes no good one.  */
void pf2c_grid_key(pf2c_grid *grid, const char *key);
void pf2c_grid_untitled_column(pf2c_grid *grid, pf2c_column_kind kind, const char *key);
/* The two columns that pf2c_grid_cost fills. */
void pf2c_grid_cost_columns(pf2c_grid *grid, const char *title);

void pf2c_grid_cell(pf2c_grid *grid, pf2c_style style, const char *text);
/* Give every figure this way, so that JSON has it unrounded and with its unit. */
void pf2c_grid_words(pf2c_grid *grid, pf2c_style style, pf2c_words words);
/* For JSON, one more member of the last cell's row; or of the table, if there are only titles so far. */
void pf2c_grid_field(pf2c_grid *grid, const char *key, const char *text, size_t length);
void pf2c_grid_figure_field(pf2c_grid *grid, const char *key, pf2c_words words);
/* Adds to the last cell. */
void pf2c_grid_append(pf2c_grid *grid, const char *text, size_t length);
/* The same, after a comma. */
void pf2c_grid_remark(pf2c_grid *grid, const char *text);
/* A cell that opens with the lines of a tree, which JSON leaves out. */
void pf2c_grid_branch(pf2c_grid *grid, const char *lines, pf2c_style style, const char *text);
/* A cell such as "  in gsub", whose row is a part of the one above. */
void pf2c_grid_part(pf2c_grid *grid, pf2c_style style, const char *text);
/* Two cells: the amount, and its share. */
void pf2c_grid_cost(pf2c_grid *grid, int64_t weight, int64_t whole, bool by_heat);
/* Four cells: self and total. A narrow terminal gets only the one that the rows are ranked by. */
void pf2c_grid_self_and_total(pf2c_grid *grid, pf2c_cost cost, int64_t whole, bool by_self);
void pf2c_grid_frame(pf2c_grid *grid, const pf2c_profile *profile, uint32_t frame);
/* A cell such as "app.rb:12"; `line` may be 0, and a frame without a file shows its library. In JSON these are
 * the members file, line and library. */
void pf2c_grid_location(pf2c_grid *grid, const pf2c_profile *profile, uint32_t frame, uint32_t line);
void pf2c_grid_append_location(pf2c_grid *grid, const pf2c_profile *profile, uint32_t frame, uint32_t line);

void pf2c_grid_write(pf2c_grid *grid);

#endif
