/* The stacks of a dump. Each is copied, with its frames' names, while objects cannot move. They become nodes of the
 * dump's recording afterwards, with the drain's modules, since converting text and reading symbols may wait for a disk.
 * The dump owns it. Running out of memory sets the profile's `failed`. */
#ifndef PF2C_ENGINE_ATTACH_DUMP_STACKS_H
#define PF2C_ENGINE_ATTACH_DUMP_STACKS_H

#include "engine/drain/dead_names.h"
#include "engine/sampler/records.h"

typedef struct {
    pf2c_recording *recording;
    pf2c_dead_names names;
    pf2c_table stand_ins; /* by frame, until objects may have moved */
    pf2c_buffer records;
    uint32_t count;
    bool lacks_names; /* of methods that only a Ruby thread can name */
} pf2c_dump_stacks;

void pf2c_dump_stacks_init(pf2c_dump_stacks *stacks, pf2c_recording *recording);
void pf2c_dump_stacks_free(pf2c_dump_stacks *stacks);

/* Room for one walk, for pf2c_dump_stacks_free_room. Its `frames` are NULL when memory runs out. */
pf2c_vm_stack pf2c_dump_stacks_new_room(size_t vm_stack_bytes);
void pf2c_dump_stacks_free_room(pf2c_vm_stack *room);

/* Under the recording lock, held since the walk. Gives the stack's number. `walked` is NULL if the Ruby frames are not
 * known; what it leaves out as unchanged is that of the last stack that was added. `native` may be NULL. */
uint32_t pf2c_dump_stacks_add(pf2c_dump_stacks *stacks, const pf2c_vm_stack *walked, pf2c_leaf leaf,
                              const pf2c_native_stack *native);
/* Before the recording lock is released. */
void pf2c_dump_stacks_forget_objects(pf2c_dump_stacks *stacks);

/* Without that lock. The node of each stack, by its number, for pf2c_memory_free. NULL when memory runs out. */
uint32_t *pf2c_dump_stacks_resolve(pf2c_dump_stacks *stacks, const char *stdlib_directory);

#endif
