/* What a report of time leads with: the application's lines, where the time divides, and the path to the answer. */
#include <string.h>

#include "core/answer/divisions.h"
#include "core/profile/names.h"
#include "reader/report/sections.h"

/* The rows of a brief report, and of one for a program. */
enum { BRIEF_LINES = 5, BRIEF_DIVISIONS = 3, BRIEF_CALLEES = 3, BRIEF_PATH = 4, USUAL_ROWS = 15, LONGEST_PATH = 64 };
/* As one part in this many of the whole: the smallest line, time outside the application and division to show. */
enum { SMALLEST_LINE = 100, SMALLEST_OUTSIDE = 20, BRIEF_PARTS = 12, USUAL_PARTS = 25 };

/* Columns of a terminal. */
enum { ROOM_FOR_METHODS = 120 };

typedef struct {
    pf2c_page *page;
    const pf2c_aggregate *aggregate;
    pf2c_answer answer;
    int64_t *cpu; /* by place, the CPU time in its self; NULL unless the report is of wall time */
    pf2c_text_listings listings;
} lead;

static size_t rows(const pf2c_page *page, size_t if_brief) {
    return pf2c_page_limit(page, pf2c_text_is_brief(page) ? if_brief : USUAL_ROWS);
}

static bool is_narrow(const pf2c_page *page) {
    return page->options->width > 0 && page->options->width < ROOM_FOR_METHODS;
}

static void add_blanks(pf2c_grid *grid, size_t count) {
    while (count-- > 0) pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
}

/* The figure that the rows are ranked by comes first, and has the share. */
static void add_cost_columns(pf2c_grid *grid, bool by_self) {
    pf2c_grid_cost_columns(grid, by_self ? "Self" : "Total");
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, pf2c_page_title(grid->page, by_self ? "Total" : "Self").text);
}

static void add_costs(pf2c_grid *grid, pf2c_cost cost, int64_t whole, bool by_self) {
    int64_t other = by_self ? cost.total : cost.self;
    pf2c_grid_cost(grid, by_self ? cost.self : cost.total, whole, by_self);
    pf2c_grid_words(grid, PF2C_STYLE_FAINT,
                    pf2c_page_is_tight(grid->page) ? PF2C_NO_WORDS : pf2c_page_amount(grid->page, other));
    pf2c_grid_figure_field(grid, by_self ? "total" : "self", pf2c_words_share(other, whole));
}

/* Ruby's names for code outside methods, such as "block in <top (required)>", tell less than its text does. */
static bool is_anonymous(const char *name) {
    return *name && name[strlen(name) - 1] == '>' && strchr(name, '<') && !strchr(name, '#') && !strchr(name, '.');
}

/* Two cells: the line, and its method with its text. */
static bool add_line(lead *state, pf2c_grid *grid, pf2c_place place) {
    const pf2c_page *page = state->page;
    const pf2c_text_listing *listing = pf2c_text_listings_get(&state->listings, page, place.file);
    if (!listing) return false;
    const char *name = pf2c_names_frame(page->profile, pf2c_names_method(page->profile, place.frame));
    uint32_t first_line = pf2c_profile_frame(page->profile, place.frame)->first_line;
    bool has_text = place.line > 0 && place.line <= listing->starts.count;
    bool is_template = strstr(pf2c_profile_text(page->profile, place.file), name) != NULL;
    pf2c_grid_cell(grid, PF2C_STYLE_CYAN, "");
    pf2c_grid_append_location(grid, page->profile, place.frame,
                              place.line || page->options->json ? place.line : first_line);
    if (place.line == 0 && first_line > 0 && !page->options->json) pf2c_grid_append(grid, "+", 1);
    pf2c_grid_field(grid, "method", name, strlen(name));

    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
    if (!page->options->json && (!has_text || !(is_anonymous(name) || is_template || is_narrow(page)))) {
        pf2c_grid_append(grid, name, strlen(name));
        if (has_text) pf2c_grid_append(grid, ": ", 2);
    }
    pf2c_text_listing_append(listing, place.line, false, grid);
    return true;
}

static void add_line_columns(pf2c_grid *grid) {
    pf2c_grid_column(grid, PF2C_COLUMN_NAME, "Line");
    pf2c_grid_column(grid, PF2C_COLUMN_PROSE, "Source");
}

static bool sum_cpu_time(lead *state, const pf2c_aggregate *cpu) {
    const pf2c_answer *answer = &state->answer;
    state->cpu = pf2c_memory_zeroed(answer->lines.places.count + 1, sizeof(int64_t));
    for (uint32_t id = 1; state->cpu && id < state->page->profile->nodes.count; id++) {
        uint32_t place = answer->lines.place_of[answer->application.sites[id]];
        if (place != PF2C_NO_ID) state->cpu[place] += cpu->nodes[id].self;
    }
    return state->cpu != NULL;
}

static bool has_outside(const lead *state) {
    return state->answer.has_application && state->answer.outside > state->aggregate->total / SMALLEST_OUTSIDE;
}

/* Without a limit, small lines are left out; so are those that are around everything and only hand time on. */
static void choose_lines(lead *state, bool by_self) {
    pf2c_ranking *ranking = &state->answer.lines.ranking;
    int64_t whole = state->aggregate->total;
    int64_t least = pf2c_text_is_brief(state->page) ? whole / SMALLEST_LINE : 0;
    pf2c_page_rank(state->page, ranking, PF2C_BY_SELF);
    size_t most = rows(state->page, BRIEF_LINES);
    /* On a screen, the row of what is outside the application has to fit too. */
    if (most > 1 && most == state->page->screen.most_rows && has_outside(state)) most--;
    size_t kept = 0;
    for (size_t at = 0; at < ranking->count && kept < most; at++) {
        pf2c_cost cost = ranking->items[at].cost;
        bool is_around_all = cost.total >= whole - whole / 20 && cost.self < cost.total / 20;
        bool is_shown = by_self ? cost.self > (kept ? least : 0) : cost.total > least && !is_around_all;
        if (is_shown) ranking->items[kept++] = ranking->items[at];
    }
    ranking->count = kept;
}

static void add_outside(const lead *state, pf2c_grid *grid) {
    int64_t whole = state->aggregate->total;
    int64_t outside = state->answer.outside;
    if (!has_outside(state)) return;
    pf2c_grid_words(grid, PF2C_STYLE_FAINT, pf2c_page_amount(state->page, outside));
    pf2c_grid_words(grid, PF2C_STYLE_FAINT, pf2c_words_share(outside, whole));
    add_blanks(grid, 2);
    pf2c_grid_branch(grid, PF2C_FRAME_OUTSIDE, PF2C_STYLE_FAINT, "");
    pf2c_grid_field(grid, "method", PF2C_FRAME_OUTSIDE, strlen(PF2C_FRAME_OUTSIDE));
    uint32_t leaf = state->page->options->json ? 0 : state->answer.outside_leaf.frame;
    pf2c_grid_branch(grid, leaf ? "much of it in " : "", PF2C_STYLE_FAINT,
                     leaf ? pf2c_names_frame(state->page->profile, leaf) : "");
}

static bool write_lines(lead *state) {
    pf2c_page *page = state->page;
    const pf2c_answer *answer = &state->answer;
    bool by_self = pf2c_page_order(page, PF2C_BY_SELF) == PF2C_BY_SELF;
    choose_lines(state, by_self);
    pf2c_page_fact(page, "total", pf2c_page_amount(page, state->aggregate->total));
    if (answer->has_application) {
        pf2c_page_heading(page, "%s's lines by %s, with the libraries that they call",
                          answer->application.gem[0] ? answer->application.gem : "The application",
                          pf2c_page_metric(page));
    } else {
        pf2c_page_heading(page, "Lines by %s; none is the application's", pf2c_page_metric(page));
    }
    pf2c_grid grid = {.page = page, .name = "application_lines"};
    add_cost_columns(&grid, by_self);
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "CPU ms");
    add_line_columns(&grid);
    bool done = true;
    for (size_t at = 0; done && at < answer->lines.ranking.count; at++) {
        const pf2c_rank *rank = &answer->lines.ranking.items[at];
        add_costs(&grid, rank->cost, state->aggregate->total, by_self);
        pf2c_grid_words(&grid, PF2C_STYLE_FAINT,
                        state->cpu ? pf2c_page_time(page, state->cpu[rank->id]) : PF2C_NO_WORDS);
        done = add_line(state, &grid, answer->lines.places.items[rank->id]);
    }
    if (done) add_outside(state, &grid);
    grid.text.failed |= !done;
    pf2c_grid_write(&grid);
    return done;
}

/* Whether the table of lines has already said as much about a method. */
static bool is_told(const lead *state, pf2c_rank method) {
    const pf2c_line_costs *lines = &state->answer.lines;
    const pf2c_frame *frame = pf2c_profile_frame(state->page->profile, method.id);
    int64_t told = 0;
    for (size_t at = 0; at < lines->ranking.count; at++) {
        const pf2c_rank *line = &lines->ranking.items[at];
        pf2c_place place = lines->places.items[line->id];
        bool begins_there = place.file == frame->file && place.line == frame->first_line;
        if (begins_there || pf2c_names_method(state->page->profile, place.frame) == method.id)
            pf2c_weight_add(&told, line->cost.total);
    }
    return told >= method.cost.total / 2;
}

static bool find_divisions(const lead *state, const uint32_t *sites, const pf2c_dispatch *dispatch,
                           pf2c_ranking *methods) {
    bool is_brief = pf2c_text_is_brief(state->page);
    if (!pf2c_divisions_find(methods, state->aggregate, sites, dispatch->is_callee,
                             is_brief ? BRIEF_PARTS : USUAL_PARTS))
        return false;
    pf2c_page_rank(state->page, methods, PF2C_BY_TOTAL);
    size_t kept = 0;
    for (size_t at = 0; at < methods->count && kept < rows(state->page, BRIEF_DIVISIONS); at++) {
        if (!is_brief || !is_told(state, methods->items[at])) methods->items[kept++] = methods->items[at];
    }
    methods->count = kept;
    return true;
}

static void add_dispatch(const lead *state, pf2c_grid *grid, const pf2c_dispatch *dispatch) {
    const pf2c_profile *profile = state->page->profile;
    const pf2c_node *caller = pf2c_profile_node(profile, dispatch->caller);
    pf2c_words files =
        pf2c_words_between("[", pf2c_words_counted((int64_t)dispatch->callees.count, "file"), ", called in turn]");
    pf2c_grid_cost(grid, dispatch->total, state->aggregate->total, false);
    add_blanks(grid, 1);
    pf2c_grid_cell(grid, PF2C_STYLE_MAGENTA, files.text);
    pf2c_grid_branch(grid, "from ", PF2C_STYLE_FAINT, "");
    pf2c_grid_append_location(grid, profile, caller->frame, caller->line);
    for (size_t at = 0; at < dispatch->callees.count && at < rows(state->page, BRIEF_CALLEES); at++) {
        const pf2c_rank *callee = &dispatch->callees.items[at];
        uint32_t frame = pf2c_profile_node(profile, callee->id)->frame;
        pf2c_grid_cost(grid, callee->cost.total, state->aggregate->total, false);
        add_blanks(grid, 1);
        /* The class tells these apart, and would be the first part to be cut. */
        const char *name = pf2c_names_frame(profile, frame);
        pf2c_grid_branch(grid, "  in ", pf2c_page_frame_style(pf2c_profile_frame(profile, frame)), "");
        pf2c_grid_append(grid, name, is_narrow(state->page) ? strcspn(name, "#") : strlen(name));
        pf2c_grid_figure_field(grid, "depth", pf2c_words_count(1));
        pf2c_grid_location(grid, profile, frame, pf2c_profile_frame(profile, frame)->first_line);
    }
}

static void write_division_table(const lead *state, const pf2c_ranking *methods, const pf2c_dispatch *dispatch) {
    pf2c_page *page = state->page;
    if (methods->count + dispatch->callees.count == 0) return;
    pf2c_page_heading(page, "Where the %s divides", pf2c_page_metric(page));
    pf2c_grid grid = {.page = page, .name = "divisions"};
    add_cost_columns(&grid, false);
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");
    if (dispatch->callees.count > 0) add_dispatch(state, &grid, dispatch);
    for (size_t at = 0; at < methods->count; at++) {
        uint32_t frame = methods->items[at].id;
        add_costs(&grid, methods->items[at].cost, state->aggregate->total, false);
        pf2c_grid_frame(&grid, page->profile, frame);
        pf2c_grid_location(&grid, page->profile, frame, pf2c_profile_frame(page->profile, frame)->first_line);
    }
    pf2c_grid_write(&grid);
}

/* Where the application is mostly one call into a library, the time divides in the library. */
static bool write_library_divisions(const lead *state) {
    uint32_t *sites = pf2c_names_sites(state->page->profile);
    pf2c_ranking methods = {0};
    pf2c_dispatch dispatch = {0};
    bool done = sites && pf2c_dispatch_find(&dispatch, state->aggregate, sites);
    if (dispatch.total < state->aggregate->total / 4) pf2c_dispatch_free(&dispatch);
    done = done && find_divisions(state, sites, &dispatch, &methods);
    if (done) write_division_table(state, &methods, &dispatch);
    pf2c_dispatch_free(&dispatch);
    pf2c_vector_free(&methods);
    pf2c_memory_free(sites);
    return done;
}

static bool write_divisions(const lead *state) {
    const pf2c_answer *answer = &state->answer;
    pf2c_ranking methods = {0};
    bool done = find_divisions(state, answer->application.sites, &answer->dispatch, &methods);
    bool is_spread_below = answer->weight > state->aggregate->total / 3 && answer->leaf.frame == 0;
    if (done && methods.count + answer->dispatch.callees.count == 0 && is_spread_below) {
        done = write_library_divisions(state);
    } else if (done) {
        write_division_table(state, &methods, &answer->dispatch);
    }
    pf2c_vector_free(&methods);
    return done;
}

static void add_leaf(const lead *state, pf2c_grid *grid) {
    const pf2c_answer *answer = &state->answer;
    const char *name = pf2c_names_frame(state->page->profile, answer->leaf.frame);
    pf2c_grid_cost(grid, answer->leaf.weight, state->aggregate->total, false);
    add_blanks(grid, 1);
    pf2c_grid_part(grid, PF2C_STYLE_FAINT, state->page->options->json ? "" : name);
    pf2c_grid_field(grid, "method", name, strlen(name));
}

static bool write_path(lead *state) {
    const pf2c_answer *answer = &state->answer;
    uint32_t path[LONGEST_PATH];
    size_t most = rows(state->page, BRIEF_PATH);
    size_t length = pf2c_answer_path(answer, state->page->profile, path, most < LONGEST_PATH ? most : LONGEST_PATH);
    if (length + (answer->leaf.frame != 0) < 2 && pf2c_text_is_brief(state->page)) return true;
    pf2c_page_heading(state->page, "Hot path, from caller to callee");
    pf2c_grid grid = {.page = state->page, .name = "hot_path"};
    pf2c_grid_cost_columns(&grid, "Total");
    add_line_columns(&grid);
    bool done = true;
    while (done && length-- > 0) {
        uint32_t place = answer->lines.place_of[path[length]];
        pf2c_grid_cost(&grid, answer->lines.costs[place].total, state->aggregate->total, false);
        done = add_line(state, &grid, answer->lines.places.items[place]);
    }
    if (done && answer->leaf.frame != 0) add_leaf(state, &grid);
    grid.text.failed |= !done;
    pf2c_grid_write(&grid);
    return done;
}

static bool write_all(lead *state) {
    return write_lines(state) && write_divisions(state) && write_path(state);
}

static bool with_answer(lead state, const pf2c_aggregate *cpu, bool (*write)(lead *state)) {
    bool done = pf2c_answer_find(&state.answer, state.aggregate) && (!cpu || sum_cpu_time(&state, cpu));
    if (done && state.answer.weight > 0) done = write(&state);
    pf2c_text_listings_free(&state.listings);
    pf2c_memory_free(state.cpu);
    pf2c_answer_free(&state.answer);
    return done;
}

bool pf2c_text_lead(pf2c_page *page, const pf2c_aggregate *aggregate, const pf2c_aggregate *cpu) {
    return with_answer((lead){.page = page, .aggregate = aggregate}, cpu, write_all);
}

bool pf2c_text_application_lines(pf2c_page *page, const pf2c_aggregate *aggregate, const pf2c_aggregate *cpu) {
    return with_answer((lead){.page = page, .aggregate = aggregate}, cpu, write_lines);
}
