#include "reader/top/top.h"

#include "reader/report/sections.h"
#include "reader/top/vitals.h"

/* In lines: what a table takes before its rows, the least that is worth a table, and a screen with room for gaps. */
enum { TABLE_HEAD = 2, LEAST_TABLE = TABLE_HEAD + 2, ROOMY_SCREEN = 32, MOST_ALERT = 3 };
/* The rows that a filter searches. */
enum { MOST_SEARCHED = 20000 };

/* The parts of the screen, from its top. */
typedef enum { TITLE, ALERT, VITALS, FIRST_TABLE, METHODS, ROUTES, FOOTER, PART_COUNT } part_id;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_top_request *request;
    pf2c_top_tables tables;
    pf2c_buffer parts[PART_COUNT];
    size_t room; /* the lines that are still free */
    size_t gap;  /* the blank lines before a table */
    bool failed;
} screen;

/* A part while it is being written. */
typedef struct {
    pf2c_buffer *text;
    pf2c_export_options options;
    pf2c_sink sink;
    pf2c_page page;
} part;

static pf2c_page *begin(screen *state, part *own, part_id id) {
    own->text = &state->parts[id];
    own->options = state->request->text;
    own->sink = pf2c_sink_to_buffer(own->text);
    own->page = pf2c_page_open(state->selection, &own->options, &own->sink);
    own->page.screen.cuts_lines = id != ALERT;
    return &own->page;
}

/* Keeps up to `most` lines of the part, and takes them from the room. Gives how many it kept. */
static size_t end(screen *state, part *own, size_t most) {
    pf2c_error error;
    state->failed |= !pf2c_page_close(&own->page, true, &error);
    state->failed |= !pf2c_sink_close(&own->sink);
    size_t lines = 0;
    size_t size = 0;
    while (size < own->text->size && lines < most && lines < state->room) lines += own->text->bytes[size++] == '\n';
    own->text->size = size;
    state->room -= lines;
    return lines;
}

static void add_text(screen *state, part_id id, pf2c_style style, const char *text) {
    if (!text || !*text) return;
    part own;
    pf2c_page_paragraph(begin(state, &own, id), style, "%s", text);
    end(state, &own, state->request->height ? MOST_ALERT : SIZE_MAX);
}

static void add_title(screen *state) {
    const pf2c_profile *profile = state->selection->profile;
    const pf2c_process *process = pf2c_text_first_process(profile);
    const char *command = process ? pf2c_profile_text(profile, process->command) : "";
    part own;
    pf2c_page_paragraph(begin(state, &own, TITLE), PF2C_STYLE_BOLD, "%s%s%s",
                        state->request->title ? state->request->title : "", *command ? ": " : "", command);
    end(state, &own, 1);
}

/* On a low screen they give way to one table. */
static void add_vitals(screen *state) {
    part own;
    size_t open_units = pf2c_routes_unfinished(&state->tables.units);
    state->failed |= !pf2c_vitals_write(begin(state, &own, VITALS), &state->tables.summary, open_units);
    end(state, &own, state->room > LEAST_TABLE ? state->room - LEAST_TABLE : 0);
}

static void add_table(screen *state, part_id id, pf2c_top_table table, size_t lines) {
    const pf2c_top_request *request = state->request;
    size_t rows = lines > state->gap + TABLE_HEAD ? lines - state->gap - TABLE_HEAD : 1;
    if (request->height == 0) rows = request->text.limit;
    part own;
    pf2c_page *page = begin(state, &own, id);
    page->screen.filter = request->filter;
    page->screen.most_rows = request->height || request->filter ? rows : SIZE_MAX;
    own.options.limit = (uint32_t)(request->filter && rows < MOST_SEARCHED ? MOST_SEARCHED : rows);
    state->failed |= !pf2c_top_tables_write(&state->tables, page, table);
    if (page->screen.kept_none) pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "No row holds \"%s\".", request->filter);
    if (end(state, &own, lines - state->gap) > 0) state->room -= state->gap;
}

/* Methods come last, since there are always enough of them to take what the other two leave. */
static void add_overview(screen *state) {
    size_t least = LEAST_TABLE + state->gap;
    if (state->room >= 3 * least && pf2c_units_count(&state->tables.units) > 0)
        add_table(state, ROUTES, PF2C_TOP_ROUTES, state->room / 3);
    size_t lines = state->room >= 2 * least ? state->room - state->room / 2 : state->room;
    add_table(state, FIRST_TABLE, PF2C_TOP_APPLICATION, lines);
    if (state->room > state->gap + TABLE_HEAD) add_table(state, METHODS, PF2C_TOP_METHODS, state->room);
}

static void add_figures(screen *state) {
    state->tables.routes_order = state->request->routes_order;
    state->tables.is_overview = state->request->table == PF2C_TOP_OVERVIEW;
    state->failed |= !pf2c_top_tables_build(&state->tables, state->selection);
    if (!state->failed) add_vitals(state);
    if (!state->failed && state->room > state->gap) {
        if (state->tables.is_overview) {
            add_overview(state);
        } else {
            add_table(state, FIRST_TABLE, state->request->table, state->room);
        }
    }
    pf2c_top_tables_free(&state->tables);
}

bool pf2c_top_write(const pf2c_selection *selection, const pf2c_top_request *request, pf2c_sink *sink,
                    pf2c_error *error) {
    screen state = {selection, request, .room = request->height ? request->height : SIZE_MAX};
    state.gap = state.room >= ROOMY_SCREEN;
    add_title(&state);
    add_text(&state, FOOTER, PF2C_STYLE_CYAN, request->footer);
    add_text(&state, ALERT, PF2C_STYLE_YELLOW, request->alert);
    pf2c_span span = pf2c_select_span(selection);
    if (span.to > span.from) add_figures(&state);

    for (part_id id = 0; id < PART_COUNT; id++) {
        pf2c_buffer *text = &state.parts[id];
        size_t blanks = id >= FIRST_TABLE && text->size > 0 ? state.gap : 0;
        if (id == FOOTER) blanks = request->height ? state.room : 0;
        while (blanks-- > 0) pf2c_sink_text(sink, "\n");
        if (text->size > 0) pf2c_sink_write(sink, text->bytes, text->size);
        pf2c_buffer_free(text);
    }
    return !state.failed || pf2c_error_no_memory(error);
}
