/* Turns the ring's stacks of Ruby frames into nodes of a recording's stack tree, naming each frame once. It pins the
 * frames that it knows. The drain owns it and calls it under its lock. */
#ifndef PF2C_ENGINE_DRAIN_STACK_TREE_H
#define PF2C_ENGINE_DRAIN_STACK_TREE_H

#include "engine/drain/frame_names.h"
#include "engine/recording/recording.h"
#include "engine/sampler/records.h"

typedef struct pf2c_stack_tree pf2c_stack_tree;

/* What to do about a new frame. */
typedef enum {
    PF2C_NAMING_KNOWN_ONLY, /* stop: the caller has the GVL, and names it outside the lock */
    PF2C_NAMING_EXACT,      /* name it without the GVL, or stop */
    PF2C_NAMING_STAND_IN,   /* name it as far as that goes */
} pf2c_naming;

/* NULL when memory runs out. */
pf2c_stack_tree *pf2c_stack_tree_new(pf2c_recording *recording, const char *stdlib_directory);
void pf2c_stack_tree_free(pf2c_stack_tree *tree);

/* Makes the record's stack that of its lane. Every stack record comes here, in order; twice does no harm. */
void pf2c_stack_tree_follow(pf2c_stack_tree *tree, const pf2c_record *record);
/* The node of a lane's stack. Returns the frame at which it stopped, or zero. */
VALUE pf2c_stack_tree_resolve(pf2c_stack_tree *tree, size_t lane, pf2c_naming naming, uint32_t *node);
void pf2c_stack_tree_name(pf2c_stack_tree *tree, VALUE frame, const pf2c_frame_text *text);

void pf2c_stack_tree_unpin(pf2c_stack_tree *tree);
void pf2c_stack_tree_mark(const pf2c_stack_tree *tree);

#endif
