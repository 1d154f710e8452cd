/* An edit keeps the blocks in their order, and moves all that follow it by the same number of lines. So the matches are
 * the chain, rising in both lists, that pairs the most blocks with the fewest changes in that shift. Like costs decide
 * between chains that are otherwise as good, as when a block is added among others of its length. */
#include "core/diff/line_matching.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/base/table.h"

/* The search takes time and memory for each pair. Past this many, blocks match only if they have not moved. */
enum { MOST_PAIRS = 1 << 20 };

/* Scores, where a match of two well sampled blocks is worth 1. */
static const double SAME_COST_BONUS = 0.5;
static const double EDIT_PENALTY = 0.45;
static const double LINE_PENALTY = 1e-6;
/* A block with fewer samples may well be missing from the other profile, so its match is worth less. */
static const double ENOUGH_SAMPLES = 20;
/* More than this in one profile do not make up for few in the other. */
static const double MOST_SAMPLES = 200;

/* The best chain of some kind. Pairs are numbered from 1, row by row, and 0 is the empty chain. */
typedef struct {
    double score;
    uint32_t last_pair;
} chain;

typedef struct {
    int64_t shift;
    chain best;
} shifted_chain;

typedef struct {
    pf2c_block_lines before;
    pf2c_block_lines after;
    uint32_t *previous; /* by pair: the one before it in its best chain */
    chain *below;       /* by N: the best chain of the earlier rows that uses only the first N blocks of `after` */
    pf2c_table shifts;  /* the best chain that ends with each shift */
} search;

static chain better(chain left, chain right) {
    return right.score > left.score ? right : left;
}

static double evidence(const pf2c_block_line *block) {
    return log1p(fmin(block->samples, MOST_SAMPLES)) / log1p(ENOUGH_SAMPLES);
}

static double worth(const pf2c_block_line *before, const pf2c_block_line *after) {
    double weight = fmin(1, (evidence(before) + evidence(after)) / 2);
    double likeness = (1 + fmin(before->samples, after->samples)) / (1 + fmax(before->samples, after->samples));
    return weight * (1 + SAME_COST_BONUS * likeness);
}

/* Extends the chains by a match of one block of `before`. False when memory runs out. */
static bool add_row(search *state, size_t row) {
    const pf2c_block_line *block = &state->before.items[row];
    chain earlier = {0};
    for (size_t column = 0; column < state->after.count; column++) {
        const pf2c_block_line *other = &state->after.items[column];
        int64_t shift = (int64_t)other->line - block->line;
        uint32_t id = pf2c_table_intern(&state->shifts, &(shifted_chain){shift, {shift ? -INFINITY : 0, 0}});
        if (id == PF2C_NO_ID) return false;
        shifted_chain *same = pf2c_table_row(&state->shifts, id);

        earlier.score -= EDIT_PENALTY + LINE_PENALTY * fabs((double)shift);
        chain extended = better(same->best, earlier);
        uint32_t pair = (uint32_t)(row * state->after.count + column + 1);
        state->previous[pair] = extended.last_pair;
        same->best = (chain){extended.score + worth(block, other), pair};

        earlier = state->below[column + 1];
        state->below[column + 1] = better(better(earlier, state->below[column]), same->best);
    }
    return true;
}

static void match_unmoved(pf2c_block_lines before, pf2c_block_lines after) {
    size_t other = 0;
    for (size_t at = 0; at < before.count; at++) {
        while (other < after.count && after.items[other].line < before.items[at].line) other++;
        if (other < after.count && after.items[other].line == before.items[at].line)
            before.items[at].match = (uint32_t)other;
    }
}

bool pf2c_line_matching_find(pf2c_block_lines before, pf2c_block_lines after, bool is_file_unchanged) {
    for (size_t at = 0; at < before.count; at++) before.items[at].match = PF2C_NO_ID;
    if (is_file_unchanged || after.count == 0 || before.count > MOST_PAIRS / after.count) {
        match_unmoved(before, after);
        return true;
    }
    search state = {before, after, pf2c_memory_zeroed(before.count * after.count + 1, sizeof *state.previous),
                    pf2c_memory_zeroed(after.count + 1, sizeof *state.below), PF2C_TABLE_KEYED(shifted_chain, best)};
    bool fits = state.previous && state.below;
    for (size_t row = 0; fits && row < before.count; row++) fits = add_row(&state, row);
    for (uint32_t pair = fits ? state.below[after.count].last_pair : 0; pair; pair = state.previous[pair]) {
        before.items[(pair - 1) / after.count].match = (uint32_t)((pair - 1) % after.count);
    }
    pf2c_memory_free(state.previous);
    pf2c_memory_free(state.below);
    pf2c_table_free(&state.shifts);
    return fits;
}
