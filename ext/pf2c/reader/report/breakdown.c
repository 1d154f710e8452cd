#include "reader/report/breakdown.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reader/report/sections.h"

typedef struct {
    size_t key_count;
    uint32_t names[PF2C_MAX_KEYS]; /* the rest are zero */
    pf2c_cluster_run run;
    double covariance;
} clustered_sum;

static clustered_sum clustered_sum_of(const pf2c_slice *slice, size_t key_count) {
    clustered_sum sum = {key_count};
    memcpy(sum.names, slice->names, key_count * sizeof *sum.names);
    return sum;
}

static bool add_to_clustered(pf2c_breakdown *breakdown, const pf2c_sample *sample, const pf2c_slice *own) {
    for (size_t key_count = 0; sample->cluster && key_count <= breakdown->namer.keys.count; key_count++) {
        clustered_sum fresh = clustered_sum_of(own, key_count);
        uint32_t id = pf2c_table_intern(&breakdown->clustered, &fresh);
        if (id == PF2C_NO_ID) return false;
        clustered_sum *sum = pf2c_table_row(&breakdown->clustered, id);
        sum->covariance += pf2c_counting_covariance(&sum->run, sample, own->weight);
    }
    return true;
}

static double covariance_of(const pf2c_breakdown *breakdown, const pf2c_slice *slice, size_t key_count) {
    clustered_sum wanted = clustered_sum_of(slice, key_count);
    uint32_t id = pf2c_table_find(&breakdown->clustered, &wanted);
    return id == PF2C_NO_ID ? 0 : ((const clustered_sum *)pf2c_table_row(&breakdown->clustered, id))->covariance;
}

static void add_to(pf2c_slice *sum, const pf2c_slice *part) {
    pf2c_weight_add(&sum->weight, part->weight);
    pf2c_weight_add(&sum->count, part->count);
    sum->samples += part->samples;
    sum->variance += part->variance;
}

static pf2c_table new_sums(size_t key_count) {
    return (pf2c_table){.row_size = sizeof(pf2c_slice), .key_size = (uint32_t)(key_count * sizeof(uint32_t))};
}

static bool add_to_sums(pf2c_table *sums, const pf2c_slice *part) {
    uint32_t known = sums->count;
    uint32_t id = pf2c_table_intern(sums, part);
    if (id < known) add_to(pf2c_table_row(sums, id), part);
    return id != PF2C_NO_ID;
}

static int heaviest_first(const void *left_row, const void *right_row) {
    const pf2c_slice *left = left_row;
    const pf2c_slice *right = right_row;
    if (left->weight != right->weight) return left->weight > right->weight ? -1 : 1;
    return memcmp(left->names, right->names, sizeof left->names);
}

/* Takes the table's rows, and frees the rest of it. */
static void rank(const pf2c_breakdown *breakdown, pf2c_slices *slices, pf2c_table *sums, size_t key_count) {
    *slices = (pf2c_slices){sums->rows, sums->count, sums->capacity};
    for (size_t at = 0; at < slices->count; at++)
        slices->items[at].covariance = covariance_of(breakdown, &slices->items[at], key_count);
    sums->rows = NULL;
    pf2c_table_free(sums);
    if (slices->count > 1) qsort(slices->items, slices->count, sizeof(pf2c_slice), heaviest_first);
}

bool pf2c_breakdown_build(pf2c_breakdown *breakdown, const pf2c_page *page, pf2c_keys keys) {
    *breakdown = (pf2c_breakdown){.namer = {.page = page, .keys = keys, .names = &breakdown->names},
                                  .clustered = PF2C_TABLE_KEYED(clustered_sum, run)};
    pf2c_counting counting = pf2c_counting_of(page->profile);
    pf2c_table sums = new_sums(keys.count);
    bool fits = true;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; fits && (sample = pf2c_select_next(page->selection, &cursor));) {
        int64_t weight = pf2c_sample_weight(sample, page->selection->metric);
        if (weight == 0) continue;
        pf2c_slice own = {.node = sample->node, .weight = weight, .samples = 1};
        own.count = pf2c_counting_count(counting, sample);
        own.variance = pf2c_counting_variance(counting, sample, weight);
        for (size_t at = 0; at < keys.count; at++) own.names[at] = pf2c_namer_name(&breakdown->namer, at, sample);
        add_to(&breakdown->all, &own);
        fits = !breakdown->namer.failed && add_to_sums(&sums, &own) && add_to_clustered(breakdown, sample, &own);
    }
    breakdown->all.covariance = covariance_of(breakdown, &breakdown->all, 0);
    rank(breakdown, &breakdown->slices, &sums, keys.count);
    return fits;
}

void pf2c_breakdown_free(pf2c_breakdown *breakdown) {
    pf2c_namer_free(&breakdown->namer);
    pf2c_string_pool_free(&breakdown->names);
    pf2c_vector_free(&breakdown->slices);
    pf2c_table_free(&breakdown->clustered);
}

bool pf2c_breakdown_fold(const pf2c_breakdown *breakdown, pf2c_slices *folded, const pf2c_slices *parts,
                         size_t key_count) {
    pf2c_table sums = new_sums(key_count);
    bool fits = true;
    for (size_t at = 0; fits && at < parts->count; at++) {
        pf2c_slice part = parts->items[at];
        part.lead = part.weight;
        fits = add_to_sums(&sums, &part);
    }
    rank(breakdown, folded, &sums, key_count);
    return fits;
}

double pf2c_slice_error(const pf2c_slice *slice) {
    return 2 * sqrt(slice->variance + slice->covariance);
}

pf2c_words pf2c_slice_margin(const pf2c_slice *slice) {
    if (slice->variance <= 0) return (pf2c_words){0};
    int percent = (int)ceil(100 * pf2c_slice_error(slice) / (double)slice->weight);
    pf2c_words margin = pf2c_words_format("±%d%%", percent);
    margin.figure = pf2c_words_share(percent, 100).figure;
    return margin;
}

void pf2c_slice_columns(pf2c_grid *grid) {
    pf2c_grid_cost_columns(grid, "Total");
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "Error");
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "Count");
}

void pf2c_slice_cells(pf2c_grid *grid, const pf2c_slice *slice, int64_t whole, bool is_part) {
    pf2c_style style = is_part ? PF2C_STYLE_FAINT : pf2c_page_heat(slice->weight, whole);
    pf2c_grid_words(grid, style, pf2c_page_amount(grid->page, slice->weight));
    pf2c_grid_words(grid, style, pf2c_words_share(slice->weight, whole));
    pf2c_grid_words(grid, PF2C_STYLE_FAINT, is_part ? PF2C_NO_WORDS : pf2c_slice_margin(slice));
    bool has_count = slice->count > 0 && grid->page->unit != PF2C_PAGE_COUNT;
    pf2c_grid_words(grid, is_part ? PF2C_STYLE_FAINT : PF2C_STYLE_PLAIN,
                    has_count ? pf2c_words_count(slice->count) : PF2C_NO_WORDS);
}

void pf2c_breakdown_write(pf2c_page *page, const pf2c_breakdown *breakdown, size_t limit) {
    const pf2c_keys *keys = &breakdown->namer.keys;
    pf2c_grid grid = {.page = page, .name = "groups"};
    pf2c_slice_columns(&grid);
    for (size_t key = 0; key < keys->count; key++) pf2c_keys_column(&grid, keys->items[key]);
    for (size_t at = 0; at < breakdown->slices.count && at < limit; at++) {
        const pf2c_slice *slice = &breakdown->slices.items[at];
        pf2c_slice_cells(&grid, slice, breakdown->all.weight, false);
        for (size_t key = 0; key < keys->count; key++) {
            pf2c_keys_cell(&grid, keys->items[key].kind, PF2C_STYLE_PLAIN, pf2c_breakdown_name(breakdown, slice, key));
        }
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, breakdown->slices.count, limit);
}
