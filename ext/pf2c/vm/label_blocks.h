/* The labels of one Pf2c.label block, or the data of one mark, as a Ruby object. Making one interns nothing: records
 * pin it as they do frames, and the drain reads it only if a sample needs it. Changing one needs the GVL. */
#ifndef PF2C_VM_LABEL_BLOCKS_H
#define PF2C_VM_LABEL_BLOCKS_H

#include <ruby.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { PF2C_BLOCK_MAX_PAIRS = 64, PF2C_BLOCK_MAX_DEPTH = 64 };

typedef struct {
    VALUE parent;        /* the enclosing block, or nil */
    VALUE name;          /* a mark's, else nil */
    _Atomic VALUE added; /* a block with what has been added to this one, or nil */
    atomic_bool is_open; /* more may be added */
    uint16_t depth;
    uint16_t text_count;

    /* The drain's (vm/label_sets.c). */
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

#endif
