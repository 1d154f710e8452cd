#include "reader/why/setup.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS_SHOWN = 4, LEAST_SHARE = 50 /* a fiftieth */ };

typedef struct {
    uint32_t group;
    uint32_t name;
    uint32_t source_hash; /* since equal texts may have different ids */
    uint32_t step;
    pf2c_why_setup sum;
} step_sum;

pf2c_why_setups pf2c_why_setups_new(const pf2c_profile *profile) {
    return (pf2c_why_setups){profile, pf2c_steps_key(profile, "source"), PF2C_TABLE_KEYED(step_sum, sum),
                             pf2c_innermost_new(profile)};
}

void pf2c_why_setups_add(pf2c_why_setups *setups, const pf2c_marker *marker, pf2c_step step, uint8_t group) {
    if (step != PF2C_STEP_LET && step != PF2C_STEP_HOOK && step != PF2C_STEP_INITIALIZER) return;
    uint32_t source = pf2c_steps_value(setups->profile, marker->data, setups->source_key);
    if (source == PF2C_NO_ID) source = 0;
    pf2c_text_space space;
    const char *text = pf2c_profile_value(setups->profile, source, &space);
    step_sum row = {group, marker->name, pf2c_index_hash(text, strlen(text)), step, {marker->name, source}};
    uint32_t id = pf2c_table_intern(&setups->sums, &row);
    setups->failed |= id == PF2C_NO_ID;
    if (id == PF2C_NO_ID) return;
    ((step_sum *)pf2c_table_row(&setups->sums, id))->sum.count++;
    pf2c_innermost_add(&setups->spans, marker, id);
}

bool pf2c_why_setups_close(pf2c_why_setups *setups, const pf2c_selection *selection) {
    if (setups->failed || !pf2c_innermost_close(&setups->spans, selection)) return false;
    for (size_t at = 0; at < setups->spans.pieces.rows.count; at++) {
        pf2c_marker_piece piece = pf2c_innermost_piece(&setups->spans, at);
        pf2c_weight_add(&((step_sum *)pf2c_table_row(&setups->sums, piece.tag))->sum.time, piece.span.duration);
    }
    return true;
}

static int longest_first(const void *left_row, const void *right_row) {
    const pf2c_why_setup *left = left_row;
    const pf2c_why_setup *right = right_row;
    if (left->time != right->time) return left->time > right->time ? -1 : 1;
    return (left->name > right->name) - (left->name < right->name);
}

/* A hook that runs once for a whole file is in no test, but is a part of the suite. */
static bool counts_in(const step_sum *row, const pf2c_explanation *explanation, const pf2c_why_weights *weights) {
    bool is_between_tests = row->group == 0 && row->step != PF2C_STEP_INITIALIZER;
    return weights->of_group[row->group] == 1 || (explanation->kind == PF2C_EXPLAINS_SUITE && is_between_tests);
}

static bool merge_groups(const pf2c_why_setups *setups, pf2c_table *merged, const pf2c_explanation *explanation,
                         const pf2c_why_weights *weights) {
    for (uint32_t id = 0; id < setups->sums.count; id++) {
        const step_sum *row = pf2c_table_row(&setups->sums, id);
        if (!counts_in(row, explanation, weights)) continue;
        uint32_t own =
            pf2c_table_intern(merged, &(step_sum){0, row->name, row->source_hash, 0, {row->name, row->sum.source}});
        if (own == PF2C_NO_ID) return false;
        pf2c_why_setup *sum = &((step_sum *)pf2c_table_row(merged, own))->sum;
        sum->count += row->sum.count;
        pf2c_weight_add(&sum->time, row->sum.time);
    }
    return true;
}

bool pf2c_why_setups_explain(const pf2c_why_setups *setups, pf2c_explanation *explanation,
                             const pf2c_why_weights *weights, size_t limit) {
    pf2c_table merged = PF2C_TABLE_KEYED(step_sum, sum);
    bool fits = merge_groups(setups, &merged, explanation, weights);
    for (uint32_t id = 0; fits && id < merged.count; id++) {
        const step_sum *row = pf2c_table_row(&merged, id);
        if (row->sum.time > (limit ? 0 : explanation->time / LEAST_SHARE))
            fits = pf2c_vector_push(&explanation->setup, row->sum);
    }
    pf2c_table_free(&merged);
    if (explanation->setup.count > 1)
        qsort(explanation->setup.items, explanation->setup.count, sizeof(pf2c_why_setup), longest_first);
    if (limit == 0) limit = STEPS_SHOWN;
    if (explanation->setup.count > limit) explanation->setup.count = limit;
    return fits;
}

void pf2c_why_setups_free(pf2c_why_setups *setups) {
    pf2c_table_free(&setups->sums);
    pf2c_innermost_free(&setups->spans);
}
