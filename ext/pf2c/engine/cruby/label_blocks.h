/* The labels of one Pf2c.label block, or the data of one mark, as a Ruby object. Making one interns nothing: records
 * pin it as they do frames, and the drain reads it only if a sample needs it. Changing one needs the GVL. */
#ifndef PF2C_ENGINE_CRUBY_LABEL_BLOCKS_H
#define PF2C_ENGINE_CRUBY_LABEL_BLOCKS_H

#include <ruby.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { PF2C_BLOCK_MAX_PAIRS = 64, PF2C_BLOCK_MAX_DEPTH = 64 };

typedef struct {
    /* Zero, or when a request ended: the threads that it happened to start are not its work for ever. */
    _Atomic int64_t expired_at;
    VALUE parent;        /* the enclosing block, or nil */
    VALUE name;          /* a mark's, else nil */
    _Atomic VALUE added; /* a block with what has been added to this one, or nil */
    atomic_bool is_open; /* more may be added */
    uint16_t depth;
    uint16_t text_count;

    /* The drain's (engine/drain/label_sets.c). */
    uint64_t watched_by;
    uint64_t placeholder;
    uint64_t announced_in;
    uint32_t announced_additions;
    _Atomic uint32_t additions;

    VALUE texts[]; /* frozen strings: keys and values in turn */
} pf2c_label_block;

void pf2c_label_blocks_init(VALUE class);

/* These call to_s on the keys and values of a Hash, and so may raise. `parent` is a block or nil. */
VALUE pf2c_label_blocks_open(VALUE parent, VALUE pairs);
VALUE pf2c_label_blocks_new_mark(VALUE name, VALUE pairs);
/* Nothing happens to a block that is closed. */
void pf2c_label_blocks_amend(VALUE block, VALUE pairs);

bool pf2c_label_blocks_is_block(VALUE value);

/* Anywhere that it cannot move. */
static inline pf2c_label_block *pf2c_label_block_of(VALUE block) {
    return RTYPEDDATA_GET_DATA(block);
}

/* The block or, if it had expired by `time`, the nearest around it that had not. */
static inline VALUE pf2c_label_block_in_force(VALUE block, int64_t time) {
    for (; RTEST(block); block = pf2c_label_block_of(block)->parent) {
        int64_t expired_at = pf2c_label_block_of(block)->expired_at;
        if (!expired_at || time <= expired_at) break;
    }
    return block;
}

#endif
