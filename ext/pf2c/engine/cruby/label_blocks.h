/* The labels of one Pf2c.label block, or the data of one mark, as a Ruby object. It has its own copy of the text, so
 * records can pin it without keeping anything of the program's alive. The drain reads it only if a sample needs it.
 * Changing one needs the GVL. */
#ifndef PF2C_ENGINE_CRUBY_LABEL_BLOCKS_H
#define PF2C_ENGINE_CRUBY_LABEL_BLOCKS_H

#include <stddef.h>

#include "engine/cruby/facts.h"

enum { PF2C_BLOCK_MAX_PAIRS = 64, PF2C_BLOCK_MAX_DEPTH = 64 };

typedef struct {
    _Atomic int64_t ended_at;  /* zero while it runs, and if it ended with no recording */
    pf2c_object parent;        /* the enclosing block, or zero */
    _Atomic pf2c_object added; /* a block with what has been added to this one, or zero */
    atomic_bool is_open;       /* more may be added */
    atomic_bool has_expired;   /* it was a request's, whose labels no thread keeps after its end */
    uint16_t depth;
    uint16_t text_count;

    /* The drain's (engine/drain/label_sets.c). */
    uint64_t watched_by;
    union {
        uint64_t placeholder;
        struct {
            uint32_t name, data;
        } interned; /* of a mark, which many markers may share */
    };
    uint64_t announced_in; /* the tables that have its additions, or that `interned` points into */
    uint32_t announced_additions;
    _Atomic uint32_t additions;

    /* Keys and values in turn, and last a mark's name, in UTF-8. This is where each ends, and their bytes follow. */
    uint32_t text_ends[];
} pf2c_label_block;

typedef struct {
    const char *bytes;
    size_t length;
} pf2c_label_text;

static inline pf2c_label_text pf2c_label_block_text(const pf2c_label_block *block, size_t at) {
    uint32_t start = at ? block->text_ends[at - 1] : 0;
    return (pf2c_label_text){(const char *)(block->text_ends + block->text_count) + start,
                             block->text_ends[at] - start};
}

void pf2c_label_blocks_init(pf2c_object class);

/* These call to_s on the keys and values of a Hash, and so may raise. `parent` is a block or zero. */
pf2c_object pf2c_label_blocks_open(pf2c_object parent, pf2c_object pairs);
pf2c_object pf2c_label_blocks_new_mark(pf2c_object name, pf2c_object pairs);
/* The same, but it may give a mark that it gave before, which spares the drain its text too. */
pf2c_object pf2c_label_blocks_recent_mark(pf2c_object name, pf2c_object pairs);
/* What stands for that Hash in the others, and is quicker to read. */
pf2c_object pf2c_label_blocks_new_pairs(pf2c_object pairs);
/* Nothing happens to a block that is closed. */
void pf2c_label_blocks_amend(pf2c_object block, pf2c_object pairs);

bool pf2c_label_blocks_is_block(pf2c_object value);

/* These two run wherever the block cannot move. */
pf2c_label_block *pf2c_label_block_of(pf2c_object block);

/* The block or, if it had expired by `time`, the nearest around it that had not. */
static inline pf2c_object pf2c_label_block_in_force(pf2c_object block, int64_t time) {
    for (; block; block = pf2c_label_block_of(block)->parent) {
        const pf2c_label_block *labels = pf2c_label_block_of(block);
        if (!labels->has_expired || time <= labels->ended_at) break;
    }
    return block;
}

#endif
