#include "engine/drain/inheritance.h"

#include "core/profile/roles.h"
#include "engine/cruby/label_blocks.h"

static bool had_ended(pf2c_object block, int64_t time) {
    const pf2c_label_block *labels = pf2c_label_block_of(block);
    return !labels->is_open && time > labels->ended_at;
}

static pf2c_object still_running(pf2c_object block, int64_t time) {
    while (block && had_ended(block, time)) block = pf2c_label_block_of(block)->parent;
    return block;
}

/* The role of the innermost frame that has one, unless any frame is the application's or a unit's. A thread in a block
 * of its own always has the latter. */
static pf2c_role role_of_stack(const pf2c_profile *profile, uint32_t id) {
    pf2c_role innermost = PF2C_ROLE_NONE;
    for (; id != 0; id = pf2c_profile_node(profile, id)->parent) {
        pf2c_role role = pf2c_role_of(profile, pf2c_profile_frame(profile, pf2c_profile_node(profile, id)->frame));
        if (role >= PF2C_ROLE_APPLICATION) return role;
        if (innermost == PF2C_ROLE_NONE) innermost = role;
    }
    return innermost;
}

pf2c_object pf2c_inheritance_of_marker(const pf2c_event *event, pf2c_object block) {
    bool is_outlived = block == event->thread->drained.outlived_labels;
    return is_outlived ? still_running(block, event->end) : pf2c_label_block_in_force(block, event->end);
}

pf2c_object pf2c_inheritance_of_sample(const pf2c_profile *profile, const pf2c_event *event, uint32_t node,
                                       pf2c_object block) {
    /* Running in a block that has not ended is what nearly every sample does, and needs no look at the stack. */
    if (!block || (event->weight.cpu && !had_ended(block, event->end))) return block;
    if (event->counted && !had_ended(block, event->end)) return block;

    pf2c_role role = role_of_stack(profile, node);
    if (role >= PF2C_ROLE_APPLICATION) return pf2c_inheritance_of_marker(event, block);
    if (role == PF2C_ROLE_PARKING && had_ended(block, event->end)) event->thread->drained.outlived_labels = block;
    return role == PF2C_ROLE_PARKING || role == PF2C_ROLE_FIBER_WAIT ? 0 : still_running(block, event->end);
}
