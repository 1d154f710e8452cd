#include "engine/attach/dump_stacks.h"

#include "engine/drain/native_frames.h"
#include "engine/drain/stack_tree.h"

typedef struct {
    pf2c_object frame;
    pf2c_object stand_in;
} known_frame;

typedef struct {
    pf2c_dump_stacks *stacks;
    pf2c_frame_names names;
    pf2c_stack_tree tree;
    pf2c_native_frames native_frames;
    pf2c_symbol symbol;
} resolver;

void pf2c_dump_stacks_init(pf2c_dump_stacks *stacks, pf2c_recording *recording) {
    stacks->recording = recording;
    stacks->stand_ins = PF2C_TABLE_KEYED(known_frame, stand_in);
}

void pf2c_dump_stacks_free(pf2c_dump_stacks *stacks) {
    pf2c_dead_names_free(&stacks->names);
    pf2c_table_free(&stacks->stand_ins);
    pf2c_buffer_free(&stacks->records);
}

static size_t room_bytes(size_t capacity) {
    return PF2C_MAX_DEPTH * sizeof(pf2c_seen_frame) + capacity * (sizeof(pf2c_object) + sizeof(int));
}

pf2c_vm_stack pf2c_dump_stacks_new_room(size_t vm_stack_bytes) {
    size_t capacity = pf2c_sampler_walk_capacity(vm_stack_bytes);
    pf2c_seen_frame *seen = pf2c_os_map(room_bytes(capacity));
    if (!seen) return (pf2c_vm_stack){0};
    pf2c_object *frames = (pf2c_object *)(seen + PF2C_MAX_DEPTH);
    return (pf2c_vm_stack){frames, (int *)(frames + capacity), (int)capacity, .seen = seen, PF2C_MAX_DEPTH};
}

void pf2c_dump_stacks_free_room(pf2c_vm_stack *room) {
    pf2c_os_unmap(room->seen, room_bytes((size_t)room->capacity));
    *room = (pf2c_vm_stack){0};
}

static pf2c_object stand_in_for(pf2c_dump_stacks *stacks, pf2c_object frame) {
    if (frame == PF2C_TRUNCATED) return frame;
    uint32_t id = pf2c_table_find(&stacks->stand_ins, &frame);
    if (id != PF2C_NO_ID) return ((const known_frame *)pf2c_table_row(&stacks->stand_ins, id))->stand_in;
    stacks->lacks_names |= !pf2c_vm_read_name(frame, false, &stacks->names.scratch);
    known_frame known = {frame, pf2c_dead_names_keep(&stacks->names, &stacks->names.scratch)};
    stacks->recording->profile.failed |= !known.stand_in || pf2c_table_intern(&stacks->stand_ins, &known) == PF2C_NO_ID;
    return known.stand_in;
}

static size_t padded_size(const pf2c_record *record) {
    return (pf2c_record_size(record) + _Alignof(pf2c_record) - 1) & ~(_Alignof(pf2c_record) - 1);
}

uint32_t pf2c_dump_stacks_add(pf2c_dump_stacks *stacks, const pf2c_vm_stack *walked, pf2c_leaf leaf,
                              const pf2c_native_stack *native) {
    pf2c_record header = {.event.leaf = leaf, .kind = walked ? PF2C_RECORD_STACK : PF2C_RECORD_NATIVE_STACK};
    if (walked) {
        header.kept = (uint16_t)walked->unchanged;
        header.added = (uint16_t)((walked->depth < PF2C_MAX_DEPTH ? walked->depth : PF2C_MAX_DEPTH) - header.kept);
    }
    if (native) pf2c_record_expect_native(&header, native);
    pf2c_record *record = (void *)pf2c_buffer_room(&stacks->records, padded_size(&header));
    stacks->recording->profile.failed |= !record;
    if (!record) return 0;

    *record = header;
    if (native) pf2c_record_copy_native(record, native);
    int *lines = (int *)pf2c_record_lines(record);
    for (int at = 0; walked && at < header.added; at++) {
        record->frames[at] = stand_in_for(stacks, pf2c_walked_frame(walked, header.kept + at));
        lines[at] = pf2c_walked_line(walked, header.kept + at);
    }
    stacks->records.size += padded_size(record);
    return stacks->count++;
}

void pf2c_dump_stacks_forget_objects(pf2c_dump_stacks *stacks) {
    pf2c_table_free(&stacks->stand_ins);
}

static uint32_t ruby_node(resolver *state, const pf2c_record *record) {
    pf2c_profile *profile = &state->stacks->recording->profile;
    if (record->kind != PF2C_RECORD_STACK)
        return pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER);
    pf2c_stack_tree_follow(&state->tree, record);
    pf2c_vm_name *name = &state->stacks->names.scratch;
    uint32_t node = 0;
    for (pf2c_object unknown = 0; !profile->failed && (unknown = pf2c_stack_tree_resolve(&state->tree, 0, &node));) {
        pf2c_dead_names_read(&state->stacks->names, unknown, name);
        pf2c_vm_convert_text(&name->owner);
        pf2c_vm_convert_text(&name->label);
        pf2c_vm_convert_text(&name->path);
        pf2c_frame_names_learn(&state->names, unknown, name);
    }
    return node;
}

static uint32_t whole_node(resolver *state, const pf2c_record *record) {
    pf2c_profile *profile = &state->stacks->recording->profile;
    uint32_t node = ruby_node(state, record);
    if (record->event.leaf == PF2C_LEAF_GC)
        node = pf2c_profile_intern_own_node(profile, node, "[gc]", PF2C_CATEGORY_GC);
    if (record->event.leaf == PF2C_LEAF_FIBER_WAIT)
        node = pf2c_profile_intern_own_node(profile, node, PF2C_FRAME_FIBER_WAIT, PF2C_CATEGORY_OTHER);

    pf2c_symbol_options options = {.yjit_is_on = pf2c_vm.yjit_is_on, .zjit_is_on = pf2c_vm.zjit_is_on};
    pf2c_code_address code;
    while (!profile->failed && pf2c_native_frames_find_unknown(&state->native_frames, record, &code)) {
        pf2c_symbols_look_up((uintptr_t)code.address, (uint32_t)code.generation, options, &state->symbol);
        pf2c_native_frames_learn(&state->native_frames, code, &state->symbol);
    }
    return pf2c_native_frames_extend(&state->native_frames, record, node);
}

uint32_t *pf2c_dump_stacks_resolve(pf2c_dump_stacks *stacks, const char *stdlib_directory) {
    resolver *state = pf2c_memory_zeroed(1, sizeof *state);
    if (!state) return NULL;
    state->stacks = stacks;
    pf2c_native_frames_init(&state->native_frames, stacks->recording);
    bool is_ready = pf2c_frame_names_init(&state->names, stacks->recording, stdlib_directory) &&
                    pf2c_stack_tree_init(&state->tree, &state->names);
    uint32_t *nodes = is_ready ? pf2c_memory_zeroed(stacks->count + 1, sizeof *nodes) : NULL;
    for (size_t at = 0, number = 0; nodes && number < stacks->count && !stacks->recording->profile.failed; number++) {
        const pf2c_record *record = (const void *)(stacks->records.bytes + at);
        nodes[number] = whole_node(state, record);
        at += padded_size(record);
    }
    pf2c_stack_tree_free(&state->tree);
    pf2c_frame_names_free(&state->names);
    pf2c_native_frames_free(&state->native_frames);
    pf2c_memory_free(state);
    return nodes;
}
