#include <string.h>

#include "core/profile/call_tree.h"
#include "core/profile/names.h"
#include "reader/report/sections.h"

enum { TREE_ROWS = 32, SHORTEST_ELISION = 2, KEPT_AT_CHAIN_END = 2 };

/* In thousandths of the whole. The first that keeps the tree short enough is used. */
static const int64_t thresholds[] = {10, 20, 30, 50, 70, 100, 150, 250, 400, 501};

typedef struct {
    uint32_t call;
    uint32_t elided; /* if not 0, the row stands for this many calls */
    uint32_t level;  /* branchings above it */
    bool opens_branch;
    bool last_branch;
} tree_row;

typedef PF2C_VECTOR(tree_row) tree_rows;

typedef struct {
    const pf2c_call_tree *tree;
    int64_t threshold;
    tree_rows rows;
    tree_rows pending;
} layout;

static const pf2c_call *call_at(const layout *state, uint32_t id) {
    return pf2c_call_tree_call(state->tree, id);
}

static bool is_shown(const layout *state, uint32_t id) {
    return id != 0 && call_at(state, id)->cost.total >= state->threshold;
}

/* The one callee that gets nearly all of a call's time, or 0. */
static uint32_t heir_of(const layout *state, uint32_t id) {
    uint32_t child = call_at(state, id)->first_child;
    if (!is_shown(state, child)) return 0;
    return call_at(state, id)->cost.total - call_at(state, child)->cost.total < (state->threshold + 1) / 2 ? child : 0;
}

/* Lays out the first call of a chain that only hands its time on, and gives the call at which to go on. */
static uint32_t skip_chain(layout *state, const tree_row *first, bool *fits) {
    uint32_t length = 0;
    for (uint32_t id = first->call; (id = heir_of(state, id));) length++;
    if (length < SHORTEST_ELISION + KEPT_AT_CHAIN_END) return first->call;

    tree_row gap = {.elided = length - KEPT_AT_CHAIN_END, .level = first->level, .call = first->call};
    for (uint32_t step = 0; step < gap.elided; step++) gap.call = heir_of(state, gap.call);
    *fits = *fits && pf2c_vector_push(&state->rows, gap);
    return gap.call;
}

/* An only callee stays on its caller's level, so that deep stacks keep to the screen. */
static bool queue_callees(layout *state, uint32_t id, uint32_t level) {
    size_t count = 0;
    for (uint32_t child = call_at(state, id)->first_child; is_shown(state, child);
         child = call_at(state, child)->next_sibling)
        count++;
    if (!pf2c_vector_reserve(&state->pending, state->pending.count + count)) return false;

    bool branches = count > 1;
    uint32_t child = call_at(state, id)->first_child;
    for (size_t left = count; left > 0; left--, child = call_at(state, child)->next_sibling) {
        state->pending.items[state->pending.count + left - 1] =
            (tree_row){.call = child, .level = level + branches, .opens_branch = branches, .last_branch = left == 1};
    }
    state->pending.count += count;
    return true;
}

/* Stops once there are more rows than `limit`. */
static bool lay_out(layout *state, size_t limit) {
    state->rows.count = state->pending.count = 0;
    bool fits = queue_callees(state, 0, 0);
    while (fits && state->pending.count > 0 && state->rows.count <= limit) {
        tree_row row = state->pending.items[--state->pending.count];
        fits = pf2c_vector_push(&state->rows, row);
        uint32_t caller = skip_chain(state, &row, &fits);
        fits = fits && queue_callees(state, caller, row.level);
    }
    return fits;
}

static void add_row(pf2c_grid *grid, const layout *state, const tree_row *row, const char *lines) {
    const pf2c_profile *profile = grid->page->profile;
    const pf2c_call *call = call_at(state, row->call);
    if (row->elided) {
        for (int blank = 0; blank < 3; blank++) pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
        pf2c_words calls = pf2c_words_between("… ", pf2c_words_counted(row->elided, "call"), "");
        pf2c_grid_branch(grid, lines, PF2C_STYLE_FAINT, grid->page->options->json ? "" : calls.text);
        pf2c_grid_figure_field(grid, "skipped_calls", pf2c_words_count(row->elided));
        pf2c_grid_figure_field(grid, "depth", pf2c_words_count(row->level));
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
        return;
    }
    int64_t whole = call_at(state, 0)->cost.total;
    const pf2c_frame *frame = pf2c_profile_frame(profile, call->frame);
    pf2c_grid_cost(grid, call->cost.total, whole, false);
    pf2c_grid_words(grid, pf2c_page_heat(call->cost.self, whole),
                    call->cost.self ? pf2c_words_share(call->cost.self, whole) : PF2C_NO_WORDS);
    pf2c_grid_branch(grid, lines, pf2c_page_frame_style(frame), pf2c_names_frame(profile, call->frame));
    pf2c_grid_location(grid, profile, call->frame, frame->first_line);
    pf2c_grid_figure_field(grid, "depth", pf2c_words_count(row->level));
}

static bool write_rows(pf2c_page *page, const layout *state, size_t count) {
    bool *goes_on = pf2c_memory_zeroed(count + 1, sizeof *goes_on); /* by level: whether a later branch follows */
    if (!goes_on) return false;
    pf2c_grid grid = {.page = page, .name = "call_tree"};
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Self");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");

    pf2c_buffer lines = {0};
    for (size_t at = 0; at < count && !lines.failed; at++) {
        const tree_row *row = &state->rows.items[at];
        if (row->opens_branch) goes_on[row->level] = !row->last_branch;
        lines.size = 0;
        for (uint32_t level = 1; level <= row->level; level++) {
            static const char *const pieces[2][2] = {{"  ", "│ "}, {"└ ", "├ "}};
            pf2c_buffer_append_text(&lines, pieces[row->opens_branch && level == row->level][goes_on[level]]);
        }
        pf2c_buffer_append(&lines, "", 1);
        if (!lines.failed) add_row(&grid, state, row, (const char *)lines.bytes);
    }
    bool done = !lines.failed;
    pf2c_grid_write(&grid);
    pf2c_buffer_free(&lines);
    pf2c_memory_free(goes_on);
    return done;
}

bool pf2c_text_tree(pf2c_page *page, const pf2c_aggregate *aggregate, const char *title) {
    pf2c_call_tree tree;
    layout state = {.tree = &tree};
    size_t limit = page->options->limit > TREE_ROWS ? page->options->limit : TREE_ROWS;
    bool done = pf2c_call_tree_build_folded(&tree, aggregate);
    int64_t thousandths = 0;
    for (size_t at = 0; done && at < PF2C_COUNT_OF(thresholds) && (at == 0 || state.rows.count > limit); at++) {
        thousandths = thresholds[at];
        state.threshold = (int64_t)((double)aggregate->total * (double)thousandths / 1000) + 1;
        done = lay_out(&state, limit);
    }
    if (done && state.rows.count > 0) {
        pf2c_page_heading(page, "%s (calls over %d%% of %s; callees follow their caller)", title,
                          (int)(thousandths / 10), pf2c_page_metric(page));
        done = write_rows(page, &state, state.rows.count < limit ? state.rows.count : limit);
        if (state.rows.count > limit)
            pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "… and deeper; raise --limit to see.");
    }
    pf2c_vector_free(&state.rows);
    pf2c_vector_free(&state.pending);
    pf2c_call_tree_free(&tree);
    return done;
}
