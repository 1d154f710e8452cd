/* Which blocks of a file are the same in two profiles, once lines have been added and removed. A profile has no source,
 * and only the blocks that were sampled. No state. Not for signal handlers. */
#ifndef PF2C_CORE_DIFF_LINE_MATCHING_H
#define PF2C_CORE_DIFF_LINE_MATCHING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double samples;
    uint32_t line;
    uint32_t match; /* the result: an index into the other list, or PF2C_NO_ID */
} pf2c_block_line;

/* In the order of their lines. */
typedef struct {
    pf2c_block_line *items;
    size_t count;
} pf2c_block_lines;

/* Sets the `match` of each block in `before`. False when memory runs out. */
bool pf2c_line_matching_find(pf2c_block_lines before, pf2c_block_lines after, bool is_file_unchanged);

#endif
