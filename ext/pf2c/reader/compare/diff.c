#include "reader/compare/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/profile/names.h"
#include "reader/report/sections.h"

/* A change is listed from one part in SMALLEST_LISTED of the whole; a method is large from one part in LARGE. */
enum { DIFF_ROWS = 15, SMALLEST_LISTED = 200, LARGE = 20 };

typedef struct {
    pf2c_page page;
    const pf2c_diff *diff;
    pf2c_text_diff_request *request;
    int64_t whole;
    double smallest;
} comparison;

static int64_t size_of(double change) {
    return (int64_t)fmin(fabs(change) + 0.5, 9e18);
}

static pf2c_words signed_share(const comparison *state, double change) {
    return pf2c_words_signed(pf2c_words_share(size_of(change), state->whole), change < 0, "+");
}

typedef struct {
    char text[300];
} row_name;

/* With its place, unless the name is that of one method with a `def` to search for. A route's is such as "App#GET /".
 */
static row_name name_of(const comparison *state, const pf2c_diff_row *row) {
    row_name name;
    const pf2c_frame *frame = pf2c_profile_frame(row->profile, row->frame);
    const char *path = pf2c_page_short_path(&state->page, pf2c_profile_text(row->profile, frame->file));
    const char *own = pf2c_names_frame(row->profile, row->frame);
    bool has_place = row->shares_name || (*path && strchr(own, ' ') && !pf2c_names_is_native(row->profile, row->frame));
    int length = snprintf(name.text, sizeof name.text, "%s%s%s%s", own, has_place ? " at " : "", has_place ? path : "",
                          has_place && frame->first_line ? pf2c_words_format(":%" PRIu32, frame->first_line).text : "");
    /* A text that was cut must not end inside a character. */
    size_t end = sizeof name.text - 2;
    if (length < (int)sizeof name.text) return name;
    while (end > 0 && (name.text[end] & 0xc0) == 0x80) end--;
    name.text[end] = '\0';
    return name;
}

static void write_totals(comparison *state) {
    pf2c_page *page = &state->page;
    const pf2c_diff *diff = state->diff;
    double difference = (double)diff->after - (double)diff->before;
    pf2c_page_fact(page, "before", pf2c_page_amount(page, diff->before));
    pf2c_page_fact(page, "after", pf2c_page_amount(page, diff->after));
    pf2c_page_heading(page, "%s: %s before, %s after (%s)", pf2c_page_metric(page),
                      pf2c_page_quantity(page, diff->before).text, pf2c_page_quantity(page, diff->after).text,
                      signed_share(state, difference).text);
    pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "%s and %s. A change is given as a share of the total before.",
                        pf2c_words_count((int64_t)diff->samples_before).text,
                        pf2c_words_counted((int64_t)diff->samples_after, "sample").text);
    if (state->request->mode == PF2C_DIFF_RELATIVE) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "The changes are those left once both totals are made equal.");
    } else if (fabs(diff->speed - 1) >= 0.02) {
        pf2c_page_paragraph(
            page, PF2C_STYLE_FAINT,
            "The typical method took %s %s time. The changes allow for the machine's speed; --absolute does not.",
            pf2c_words_share(size_of((diff->speed - 1) * 1000), 1000).text, diff->speed > 1 ? "more" : "less");
    }
}

/* The largest first; of equals, the one whose own code changed. */
static bool rank_changes(const comparison *state, pf2c_verdict verdict, pf2c_ranking *ranking) {
    for (size_t at = 0; at < state->diff->rows.count; at++) {
        const pf2c_diff_row *row = &state->diff->rows.items[at];
        const pf2c_change *change = pf2c_diff_headline(row);
        if (change->verdict != verdict || row->inherited || fabs(change->change) < state->smallest) continue;
        pf2c_cost size = {size_of(row->self.change), size_of(change->change)};
        if (!pf2c_vector_push(ranking, (pf2c_rank){(uint32_t)at, size})) return false;
    }
    pf2c_page_rank(&state->page, ranking, PF2C_BY_TOTAL);
    return true;
}

static void add_change(comparison *state, pf2c_grid *grid, const pf2c_diff_row *row) {
    const pf2c_change *change = pf2c_diff_headline(row);
    pf2c_style style = change->change > 0 ? PF2C_STYLE_RED : PF2C_STYLE_GREEN;
    pf2c_grid_words(grid, style, signed_share(state, change->change));
    pf2c_grid_words(grid, PF2C_STYLE_FAINT,
                    pf2c_words_between("±", pf2c_words_share(size_of(change->noise), state->whole), ""));
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_page_amount(&state->page, change->before));
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_page_amount(&state->page, change->after));
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, change == &row->self ? "self" : "total");
    pf2c_grid_frame(grid, row->profile, row->frame);
    pf2c_grid_location(grid, row->profile, row->frame, pf2c_profile_frame(row->profile, row->frame)->first_line);
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT,
                   row->caller == PF2C_NO_ID ? "" : name_of(state, &state->diff->rows.items[row->caller]).text);
}

static bool write_changes(comparison *state, pf2c_verdict verdict, const char *title, size_t *listed) {
    pf2c_page *page = &state->page;
    pf2c_ranking ranking = {0};
    bool done = rank_changes(state, verdict, &ranking);
    size_t limit = pf2c_page_limit(page, DIFF_ROWS);

    pf2c_words name = pf2c_words_format("%c%s", title[0] - 'A' + 'a', title + 1);
    pf2c_grid grid = {.page = page, .name = name.text};
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Change");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Noise");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, pf2c_page_title(page, "Before").text);
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, pf2c_page_title(page, "After").text);
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "In");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Under");
    for (size_t at = 0; at < ranking.count && at < limit; at++) {
        add_change(state, &grid, &state->diff->rows.items[ranking.items[at].id]);
    }
    if (ranking.count > 0) pf2c_page_heading(page, "%s", title);
    pf2c_grid_write(&grid);
    pf2c_text_more(page, ranking.count, limit);
    *listed += ranking.count;
    pf2c_vector_free(&ranking);
    return done;
}

/* So that "no change" from two short recordings is not taken for proof. */
static void write_sensitivity(comparison *state) {
    double noise = 0;
    row_name name = {""};
    for (size_t at = 0; at < state->diff->rows.count; at++) {
        const pf2c_diff_row *row = &state->diff->rows.items[at];
        if (row->self.before < state->whole / LARGE || row->self.noise <= noise ||
            pf2c_diff_headline(row)->verdict != PF2C_VERDICT_SAME)
            continue;
        noise = row->self.noise;
        name = name_of(state, row);
    }
    double percent = state->whole > 0 ? 100 * noise / (double)state->whole : 0;
    if (percent <= (state->request->gated ? state->request->fail_over : 5)) return;
    pf2c_page_gap(&state->page);
    bool allows_for_speed =
        state->request->mode == PF2C_DIFF_ALLOW_FOR_SPEED && pf2c_select_is_by_timer(state->page.selection);
    pf2c_page_paragraph(&state->page, PF2C_STYLE_YELLOW,
                        "Note: in %s, a change of up to %s could hide in the noise. Record more samples%s.", name.text,
                        pf2c_words_share(size_of(noise), state->whole).text,
                        allows_for_speed ? "; on a quiet machine, compare with --absolute" : "");
}

/* Names the most specific method that is over the limit: one that did not just inherit its growth, if there is one. */
static void judge_gate(comparison *state) {
    pf2c_text_diff_request *request = state->request;
    const pf2c_diff_row *worst = NULL;
    for (size_t at = 0; at < state->diff->rows.count; at++) {
        const pf2c_diff_row *row = &state->diff->rows.items[at];
        const pf2c_change *change = pf2c_diff_headline(row);
        if (change->verdict == PF2C_VERDICT_SAME || change->change <= request->fail_over / 100 * (double)state->whole)
            continue;
        if (!worst || worst->inherited > row->inherited ||
            (worst->inherited == row->inherited && change->change > pf2c_diff_headline(worst)->change)) {
            worst = row;
        }
    }
    request->failed = worst != NULL;
    if (!worst) return;
    bool has_caller = worst->caller != PF2C_NO_ID;
    pf2c_error_set(
        &request->failure, "%s%s%s%s adds %s to the %s", name_of(state, worst).text, has_caller ? " (under " : "",
        has_caller ? name_of(state, &state->diff->rows.items[worst->caller]).text : "", has_caller ? ")" : "",
        pf2c_words_share(size_of(pf2c_diff_headline(worst)->change), state->whole).text,
        pf2c_page_metric(&state->page));
}

static bool write_comparison(comparison *state) {
    size_t listed = 0;
    write_totals(state);
    bool done = write_changes(state, PF2C_VERDICT_GREW, "Grew", &listed) &&
                write_changes(state, PF2C_VERDICT_APPEARED, "Appeared", &listed) &&
                write_changes(state, PF2C_VERDICT_SHRANK, "Shrank", &listed) &&
                write_changes(state, PF2C_VERDICT_VANISHED, "Vanished", &listed);
    if (listed == 0) pf2c_page_heading(&state->page, "No method changed by more than noise.");
    write_sensitivity(state);
    return done;
}

bool pf2c_text_diff(const pf2c_selection *before, const pf2c_selection *after, const pf2c_export_options *options,
                    pf2c_text_diff_request *request, pf2c_sink *sink, pf2c_error *error) {
    pf2c_diff diff;
    bool done = pf2c_diff_build(&diff, before, after, request->mode, error);
    if (done && (diff.before == 0 || diff.after == 0)) {
        done = pf2c_error_set(error, "the %s profile has no %s samples to compare", diff.before ? "second" : "first",
                              pf2c_select_metric_name(after));
    }
    if (done) {
        comparison state = {pf2c_page_open(after, options, sink), &diff, request, diff.before,
                            (double)diff.before / SMALLEST_LISTED};
        pf2c_page_set_scale(&state.page, diff.before > diff.after ? diff.before : diff.after);
        if (request->gated) {
            state.smallest = fmin(state.smallest, request->fail_over / 100 * (double)diff.before);
            judge_gate(&state);
        }
        done = pf2c_page_close(&state.page, write_comparison(&state), error);
    }
    pf2c_diff_free(&diff);
    return done;
}
