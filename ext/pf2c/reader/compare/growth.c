/* The comparison of two profiles in a live metric: what each line holds, before and after. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/profile/counting.h"
#include "reader/compare/diff.h"
#include "reader/report/keys.h"
#include "reader/report/sections.h"

/* A change is real beyond CONFIDENCE standard deviations, and listed from one part in SMALLEST_LISTED of all change. */
enum { GROWTH_ROWS = 15, CONFIDENCE = 3, SMALLEST_LISTED = 200 };
enum { BEFORE, AFTER };
enum { BY_LINE, BY_METHOD, BY_CLASS };

typedef struct {
    uint32_t names[BY_CLASS + 1]; /* the line is its key; the others are those of its largest new sample */
    int64_t largest;
    int64_t weights[2];
    double variance; /* of the difference */
    pf2c_cluster_run runs[2];
} line_change;

typedef struct {
    uint64_t process_key;
    uint64_t allocation;
} allocation_id;

typedef struct {
    pf2c_page page;
    pf2c_text_diff_request *request;
    pf2c_string_pool names;
    pf2c_table lines;
    pf2c_table earlier; /* the allocations that were live before */
    int64_t totals[2];
    int64_t samples[2];
    int64_t smallest;
} growth;

/* An allocation that is live in both snapshots is the same sample in both: it adds no noise to their difference. */
static bool add_sample(growth *state, pf2c_namer *namer, const pf2c_sample *sample, int side, double variance) {
    const pf2c_profile *profile = namer->page->profile;
    int64_t weight = pf2c_sample_weight(sample, namer->page->selection->metric);
    line_change fresh = {0};
    for (size_t at = 0; at < namer->keys.count; at++) fresh.names[at] = pf2c_namer_name(namer, at, sample);
    uint32_t row = pf2c_table_intern(&state->lines, &fresh);
    if (namer->failed || row == PF2C_NO_ID) return false;

    uint32_t process = pf2c_profile_thread(profile, sample->thread)->process;
    allocation_id id = {pf2c_profile_process(profile, process)->key, sample->allocation};
    bool is_in_both = side == AFTER && pf2c_table_find(&state->earlier, &id) != PF2C_NO_ID;
    line_change *line = pf2c_table_row(&state->lines, row);
    variance += pf2c_counting_covariance(&line->runs[side], sample, weight);
    line->variance += is_in_both ? -variance : variance;
    pf2c_weight_add(&line->weights[side], weight);
    if (side == AFTER && !is_in_both && weight > line->largest) {
        line->largest = weight;
        memcpy(line->names, fresh.names, sizeof line->names);
    }
    pf2c_weight_add(&state->totals[side], weight);
    state->samples[side]++;
    return side == AFTER || id.allocation == 0 || pf2c_table_intern(&state->earlier, &id) != PF2C_NO_ID;
}

static bool add_side(growth *state, const pf2c_selection *selection, int side) {
    pf2c_page page = pf2c_page_open(selection, state->page.options, NULL);
    pf2c_keys keys = {3, {{.kind = PF2C_KEY_LINE}, {.kind = PF2C_KEY_LINE_METHOD}, {.kind = PF2C_KEY_CLASS}}};
    pf2c_namer namer = {.page = &page, .keys = keys, .names = &state->names};
    pf2c_counting counting = pf2c_counting_of(selection->profile);
    bool fits = true;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; fits && (sample = pf2c_select_next(selection, &cursor));) {
        int64_t weight = pf2c_sample_weight(sample, selection->metric);
        bool may_be_garbage = sample->node && sample->node == selection->profile->uncollected_node;
        if (weight > 0 && !may_be_garbage)
            fits = add_sample(state, &namer, sample, side, pf2c_counting_variance(counting, sample, weight));
    }
    pf2c_namer_free(&namer);
    return fits;
}

static int64_t change_of(const line_change *line) {
    return line->weights[AFTER] - line->weights[BEFORE];
}

static int64_t noise_of(const line_change *line) {
    return (int64_t)fmin(CONFIDENCE * sqrt(fmax(line->variance, 0)), 9e18);
}

static const char *name_of(const growth *state, const line_change *line, size_t key) {
    return pf2c_string_pool_text(&state->names, line->names[key]);
}

static pf2c_words signed_amount(const growth *state, int64_t change) {
    return pf2c_words_signed(pf2c_page_amount(&state->page, llabs(change)), change < 0, "+");
}

static void add_line(const growth *state, pf2c_grid *grid, const line_change *line) {
    const pf2c_page *page = &state->page;
    int64_t noise = noise_of(line);
    pf2c_grid_words(grid, change_of(line) > 0 ? PF2C_STYLE_RED : PF2C_STYLE_GREEN,
                    signed_amount(state, change_of(line)));
    pf2c_grid_words(grid, PF2C_STYLE_FAINT,
                    noise ? pf2c_words_between("±", pf2c_page_amount(page, noise), "") : PF2C_NO_WORDS);
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_page_amount(page, line->weights[BEFORE]));
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_page_amount(page, line->weights[AFTER]));
    pf2c_keys_cell(grid, PF2C_KEY_LINE, PF2C_STYLE_BOLD, name_of(state, line, BY_LINE));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, name_of(state, line, BY_METHOD));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, name_of(state, line, BY_CLASS));
}

/* The largest first. */
static bool rank_lines(const growth *state, int direction, bool real, pf2c_ranking *ranking) {
    for (uint32_t id = 0; id < state->lines.count; id++) {
        const line_change *line = pf2c_table_row(&state->lines, id);
        int64_t size = change_of(line) * direction;
        if (size <= state->smallest || (size > noise_of(line)) != real) continue;
        if (!pf2c_vector_push(ranking, (pf2c_rank){id, {size, size}})) return false;
    }
    pf2c_ranking_by_total(ranking);
    return true;
}

static void write_lines(growth *state, const char *name, const pf2c_ranking *ranking, const char *title, size_t limit) {
    static const char *const titles[] = {"Change", "Noise", "Before", "After", "Line", "Method", "Class"};
    if (ranking->count == 0) return;
    pf2c_grid grid = {.page = &state->page, .name = name};
    for (size_t at = 0; at < PF2C_COUNT_OF(titles); at++) {
        pf2c_grid_column(&grid, at < 4 ? PF2C_COLUMN_FIGURE : PF2C_COLUMN_NAME, titles[at]);
    }
    for (size_t at = 0; at < ranking->count && at < limit; at++) {
        add_line(state, &grid, pf2c_table_row(&state->lines, ranking->items[at].id));
    }
    pf2c_page_heading(&state->page, "%s", title);
    pf2c_grid_write(&grid);
    pf2c_text_more(&state->page, ranking->count, limit);
}

static double gate_of(const growth *state) {
    return state->request->fail_over / 100 * (double)state->totals[BEFORE];
}

static void judge_gate(const growth *state, const line_change *worst) {
    pf2c_text_diff_request *request = state->request;
    request->failed = request->gated && (double)change_of(worst) > gate_of(state);
    pf2c_error_set(&request->failure, "%.300s adds %s to %s", name_of(state, worst, BY_LINE),
                   pf2c_page_amount(&state->page, change_of(worst)).text,
                   pf2c_page_total(&state->page, state->totals[BEFORE]).text);
}

static void choose_smallest(growth *state) {
    int64_t moved = 0;
    for (uint32_t id = 0; id < state->lines.count; id++) {
        pf2c_weight_add(&moved, llabs(change_of(pf2c_table_row(&state->lines, id))));
    }
    state->smallest = moved / SMALLEST_LISTED;
    if (state->request->gated && gate_of(state) < (double)state->smallest) state->smallest = (int64_t)gate_of(state);
}

static bool write_growth(growth *state) {
    enum { DOUBTFUL_ROWS = 3 };
    pf2c_page *page = &state->page;
    pf2c_page_heading(page, "%s: %s before, %s after (%s)", pf2c_page_metric(page),
                      pf2c_page_amount(page, state->totals[BEFORE]).text,
                      pf2c_page_amount(page, state->totals[AFTER]).text,
                      signed_amount(state, state->totals[AFTER] - state->totals[BEFORE]).text);
    pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "Estimates, from %s and %s.",
                        pf2c_words_count(state->samples[BEFORE]).text,
                        pf2c_words_counted(state->samples[AFTER], "sample").text);
    pf2c_page_fact(page, "before", pf2c_page_amount(page, state->totals[BEFORE]));
    pf2c_page_fact(page, "after", pf2c_page_amount(page, state->totals[AFTER]));
    choose_smallest(state);
    pf2c_ranking grown = {0};
    pf2c_ranking shrunk = {0};
    pf2c_ranking doubtful = {0};
    bool done = rank_lines(state, 1, true, &grown) && rank_lines(state, -1, true, &shrunk) &&
                rank_lines(state, 1, false, &doubtful);
    write_lines(state, "grew", &grown, "Grew", pf2c_page_limit(page, GROWTH_ROWS));
    if (grown.count == 0) pf2c_page_heading(page, "No line grew by more than noise.");
    write_lines(state, "shrank", &shrunk, "Shrank", pf2c_page_limit(page, GROWTH_ROWS));
    write_lines(state, "within_noise", &doubtful,
                "Within the noise; a later snapshot or a shorter sampling interval would tell",
                pf2c_page_limit(page, DOUBTFUL_ROWS));
    if (grown.count > 0) judge_gate(state, pf2c_table_row(&state->lines, grown.items[0].id));
    pf2c_vector_free(&grown);
    pf2c_vector_free(&shrunk);
    pf2c_vector_free(&doubtful);
    return done;
}

bool pf2c_text_growth(const pf2c_selection *before, const pf2c_selection *after, const pf2c_export_options *options,
                      pf2c_text_diff_request *request, pf2c_sink *sink, pf2c_error *error) {
    growth state = {.page = pf2c_page_open(after, options, sink),
                    .request = request,
                    .lines = {.row_size = sizeof(line_change), .key_size = sizeof(uint32_t)},
                    .earlier = PF2C_TABLE_OF(allocation_id)};
    bool done = add_side(&state, before, BEFORE) && add_side(&state, after, AFTER) && write_growth(&state);
    pf2c_table_free(&state.lines);
    pf2c_table_free(&state.earlier);
    pf2c_string_pool_free(&state.names);
    return pf2c_page_close(&state.page, done, error);
}
